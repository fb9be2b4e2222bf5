"""What a terminal user expects: pickers, mouse, copy, pager, themes, completion and a log."""

import re
import shlex
import stat
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest
from textual.widgets import Static

from kubyl_kube.documents import to_yaml
from kubyl_kube.dump import Dump
from kubyl_kube.errors import BadInput
from kubyl_tui.app import KubylApp
from kubyl_tui.domain.log import log_path
from kubyl_tui.features.operators.ui import pane
from kubyl_tui.sandbox.samples import sample_objects
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.settings import Settings, settings_path
from tests.support.cluster import eventually, kubyl
from tests.support.screens import NOW, app_on_dump, loaded, screen_text, select, shows
from tests.support.terminal import OnTerminal

SAMPLES = sample_objects(NOW)
KUBYL = [sys.executable, "-m", "kubyl_tui"]


def save_settings(text):
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text(text)


async def click_on(pilot, text, times=1):
    lines = screen_text(pilot.app).split("\n")
    y = next(y for y, line in enumerate(lines) if text in line)
    await pilot.click(offset=(lines[y].index(text), y), times=times)
    await pilot.pause()


async def test_the_mouse_picks_tabs_rows_headings_and_keys():
    async with app_on_dump(SAMPLES).run_test(size=(140, 36)) as pilot:
        await loaded(pilot)
        await click_on(pilot, "Subscriptions")
        view = await loaded(pilot)
        await click_on(pilot, "NAMESPACE")
        await shows(pilot, "NAMESPACE ↑")
        await click_on(pilot, "pantry", times=2)
        await eventually(lambda: view.has_class("-enlarged"))
        assert view.row.operator.package == "pantry"
        await click_on(pilot, "YAML")
        await shows(pilot, "kind: Subscription")


async def test_copying_a_row_and_a_text_and_paging_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PAGER", f"cat > {shlex.quote(str(tmp_path / 'paged'))}")
    async with app_on_dump(SAMPLES).run_test(size=(140, 36)) as pilot:
        await select(pilot, "pantry")
        await pilot.press("Y")
        assert pilot.app.clipboard.split("\t")[:2] == ["pantry", "caching"]
        await pilot.press("y")
        await shows(pilot, "kind: Subscription")
        await pilot.press("Y", "vertical_line")
        assert "kind: ClusterServiceVersion" in pilot.app.clipboard
        await eventually(lambda: (tmp_path / "paged").exists())
        await eventually(lambda: (tmp_path / "paged").read_text() == pilot.app.clipboard)


async def test_a_namespace_is_picked_from_a_list():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await loaded(pilot)
        await pilot.press("ctrl+n")
        await shows(pilot, "─ Namespace")
        await pilot.press("j", "enter")
        assert "pantry" not in await shows(pilot, "ns alerting", "semaphore")


@pytest.mark.parametrize("key", ["enter", "escape"])
async def test_a_theme_is_previewed_and_saved_only_when_chosen(key):
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await loaded(pilot)
        pilot.app.action_change_theme()
        await shows(pilot, "─ Theme")
        await pilot.press("j")
        await eventually(lambda: pilot.app.theme == "textual-light")
        await pilot.press(key)
        kept = "textual-light" if key == "enter" else ""
        await eventually(lambda: pilot.app.theme == (kept or "textual-dark"))
        assert Settings.load().theme == kept


async def test_the_settings_file_changes_a_themes_colours():
    save_settings('theme = "textual-light"\n[colours]\nerror = "#aa00aa"\n')
    async with app_on_dump(SAMPLES).run_test() as pilot:
        assert pilot.app.get_css_variables()["error"].lower() == "#aa00aa"
        assert not pilot.app.current_theme.dark


def test_a_colour_that_is_none_is_named():
    save_settings('[colours]\nerror = "reddish"\n')
    with pytest.raises(BadInput, match="'reddish' is not a colour"):
        app_on_dump(SAMPLES)


@pytest.mark.parametrize("no_colour", ["1", None])
def test_no_color_leaves_only_greys(tmp_path, no_colour):
    (tmp_path / "dump.yaml").write_text("---\n".join(map(to_yaml, SAMPLES)))
    env = {"COLORTERM": "truecolor"} | ({"NO_COLOR": no_colour} if no_colour else {})
    with OnTerminal([*KUBYL, "--from", tmp_path / "dump.yaml"], env) as terminal:
        terminal.expect("▲ Upgrade available")
        used = re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)[;m]", terminal.output)
    assert any(len(set(colour)) > 1 for colour in used) == (not no_colour)


async def test_version_and_completion():
    assert re.fullmatch(r"kubyl-tui \d+\.\d+\.\d+\n", (await kubyl("--version")).stdout)
    ask = "COMP_WORDS=(kubyl-tui get h); COMP_CWORD=2; _shtab_kubyl_tui; echo ${COMPREPLY[@]}"
    script = (await kubyl("completion", "bash")).stdout + "\n" + ask
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["hub", "helm"]


async def test_the_log_is_private():
    await kubyl("get", "operators")
    assert stat.S_IMODE(log_path().stat().st_mode) == 0o600


def leak(*_):
    token = "hunter" + str(2)
    raise ValueError(token)


async def test_an_error_of_our_own_costs_its_action_or_row_and_shows_no_value(bugs, monkeypatch):
    monkeypatch.setattr(pane, "PANE", replace(pane.PANE, details=leak))
    async with app_on_dump(SAMPLES).run_test(size=(140, 36), notifications=True) as pilot:
        await shows(pilot, "pantry", "This row cannot be described")
        pilot.app.host.start(leak)
        await eventually(lambda: pilot.app._notifications)
        assert "hunter2" not in screen_text(pilot.app)
    assert "in leak" in bugs[0]
    assert "hunter2" not in str(bugs)
    bugs.clear()


async def test_a_crash_report_shows_no_value(bugs, capsys):
    with pytest.raises(ValueError, match="hunter2"):
        async with app_on_dump(SAMPLES).run_test() as pilot:
            await loaded(pilot)
            pilot.app.screen.query_one(Static).call_later(leak)
            await pilot.pause()
    report = capsys.readouterr().err
    assert "in leak" in report
    assert "hunter2" not in report + str(bugs)
    bugs.clear()


async def test_an_age_has_room_to_grow():
    moments = [NOW - timedelta(days=12, seconds=-9)]
    app = KubylApp(Session(Dump(SAMPLES), "sample"), tab="catalogs", now=lambda: moments[-1])
    async with app.run_test(size=(140, 30)) as pilot:
        await shows(pilot, " 9s ")
        moments.append(moments[0] + timedelta(minutes=110))
        await shows(pilot, " 110m ")
