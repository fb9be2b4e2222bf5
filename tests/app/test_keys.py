"""Keys that work the same on every tab, pressed on the sample dump."""

import subprocess
import sys
from copy import deepcopy

import pytest

from kubyl_kube.objects import name_of
from kubyl_tui.arguments import parse_args
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.samples import sample_objects
from kubyl_tui.shell.settings import settings_path
from tests.support.cluster import eventually
from tests.support.screens import (
    NOW,
    app_on_cluster,
    app_on_dump,
    burst,
    checked,
    loaded,
    screen_text,
    select,
    shows,
)
from widgets.confirm import ConfirmDialog

SAMPLES = sample_objects(NOW)


def names(view):
    return [row.package for row in view.shown]


async def test_filter_invert_and_clear():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        view = await loaded(pilot)
        await pilot.press(*"/upgrade avail")
        assert names(view) == ["granary", "pantry"]
        await pilot.press("home", "!", "enter")
        assert len(view.shown) == 5
        await pilot.press("escape")
        assert len(view.shown) == 7


async def test_sorting_keeps_the_cursor_on_its_operator():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        view = await loaded(pilot)
        await select(pilot, "pantry")
        await pilot.press("S")
        assert names(view)[:3] == ["windmill", "drawbridge", "semaphore"]
        await pilot.press("N", "N")
        assert names(view) == sorted(names(view), reverse=True)
        assert view.row.package == "pantry"


async def test_jumping_to_a_tab_and_a_namespace():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await loaded(pilot)
        await pilot.press(*":sub", "enter")
        await shows(pilot, "APPROVAL")
        await pilot.press(*":ns caching", "enter")
        assert "granary" not in await shows(pilot, "ns caching", "1 of 1")


async def test_text_typed_in_one_burst_goes_to_its_prompt():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        view = await loaded(pilot)
        await burst(pilot, "/pantry\r")
        assert names(view) == ["pantry"]
        await burst(pilot, "//:")
        assert view.filter_bar.value == "pantry/:"
        await pilot.press("escape")
        await burst(pilot, ":catalogs\r\rx")
        await shows(pilot, "PACKAGES")
        assert pilot.app.screen is pilot.app.workspace


async def test_a_key_right_after_a_filter_acts_on_the_filtered_row():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        view = await loaded(pilot)
        await burst(pilot, "/windmill\ry")
        await shows(pilot, "Subscription windmill")
        assert view.filter_bar.value == "windmill"


async def test_a_key_pressed_twice_opens_one_screen():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await select(pilot, "pantry")
        await burst(pilot, "ddy")
        await eventually(lambda: pilot.app.screen is not pilot.app.workspace)
        await pilot.press("escape")
        assert pilot.app.screen is pilot.app.workspace


async def test_a_second_enter_closes_nothing_more():
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await loaded(pilot)
        answers = []
        pilot.app.push_screen(ConfirmDialog("Sure?", [], word="ok"), answers.append)
        field = (await checked(pilot)).query_one("Input")
        for _ in range(2):
            field.post_message(field.Submitted(field, "ok"))
        await pilot.pause()
        assert (answers, pilot.app.screen) == ([True], pilot.app.workspace)


async def test_y_confirms_nothing_until_the_keyboard_has_been_still(monkeypatch):
    monkeypatch.setattr("widgets.confirm.QUIET_SECONDS", 3600)
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await loaded(pilot)
        answers = []
        await pilot.app.push_screen(dialog := ConfirmDialog("Sure?", []), answers.append)
        for _ in range(3):
            earlier = dialog._stillness
            await burst(pilot, "y")
            assert dialog._stillness is not earlier, "each key starts the wait again"
            assert earlier._task is None, "and stops the earlier wait"
        monkeypatch.setattr("widgets.confirm.QUIET_SECONDS", 0.01)
        await burst(pilot, "y")
        await shows(pilot, "y confirm")
        assert not answers
        await pilot.press("y")
        assert answers == [True]


async def test_read_only_hides_writes_from_footer_help_and_palette():
    async with app_on_dump(SAMPLES).run_test(size=(100, 40)) as pilot:
        app = pilot.app
        await select(pilot, "pantry")
        assert "Approve" not in await shows(pilot, "d Review")
        titles = [command.title for command in app.get_system_commands(app.screen)]
        assert "Review" in titles
        assert not {"Approve", "Reconciler", "Read-only"} & set(titles)
        await pilot.press("a", "ctrl+r")
        assert app.screen is app.workspace
        await pilot.press("?")
        assert "Approve" not in await shows(pilot, "Review: See what")


async def test_keys_are_remapped_by_id():
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text('[keys]\nyaml = "v"')
    async with app_on_dump(SAMPLES).run_test() as pilot:
        await loaded(pilot)
        await shows(pilot, "v YAML")
        await pilot.press("v")
        await shows(pilot, "kind: Subscription")


async def test_cluster_text_stays_text():
    hostile = "[/x] [b]ok[/b] $y \x1b]0;title\x07"
    objects = deepcopy(SAMPLES)
    csv = next(obj for obj in objects if name_of(obj) == "almanac.v0.9.0")
    csv["spec"]["displayName"] = "A" + hostile
    csv["status"] |= {"phase": "Failed", "message": hostile}
    async with app_on_dump(objects).run_test(size=(140, 30)) as pilot:
        await loaded(pilot)
        assert screen_text(pilot.app).count("[/x] [b]ok[/b] $y ]0;title") == 2
        pilot.app.host.tell(hostile)
        await pilot.press("y")
        assert "\x1b" not in await shows(pilot, "kind: Subscription")


def test_connection_flags_go_before_or_after_the_command():
    args = parse_args(["--context", "a", "--read-only", "get", "operators", "-n", "b"])
    assert (args.context, args.read_only, args.namespace) == ("a", True, "b")
    assert parse_args(["--as-group", "g", "get", "operators"]).as_groups == ["g"]


def test_namespace_all_means_every_namespace():
    assert parse_args(["-n", "all"]).namespace == parse_args(["-A"]).namespace


@pytest.mark.parametrize("flag", ["--context", "-n", "--as", "--as-group", "--kubeconfig"])
def test_an_unset_shell_variable_is_refused(capsys, flag):
    with pytest.raises(SystemExit, match="2"):
        parse_args(["get", "operators", flag, ""])
    assert "is empty" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("kubyl_tui.cli", "asyncio"),
        ("kubyl_tui.launch", "kubernetes"),
        ("kubyl_tui.launch", "reconciler"),
        ("kubyl_tui.get", "textual"),
    ],
)
def test_heavy_libraries_load_only_when_needed(module, unwanted):
    script = f"import sys, {module}; print({unwanted!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


async def test_a_key_that_does_not_apply_says_why():
    app = app_on_dump(SAMPLES, opens_on="granary")
    async with app.run_test() as pilot:
        assert (await loaded(pilot)).row.package == "granary"
        await select(pilot, "almanac")
        await pilot.press("K", "K", "a", "P", "z", "/", *"dzzz", "enter", "w")
        await pilot.pause()
        assert [note.message for note in app._notifications] == [
            "No InstallPlan of almanac waits for approval.",
            "Approve writes to a cluster, and this is a dump.",
            "A dump takes no writes, so it needs no PROD mark.",
            "That key acts on a row, and this list has none.",
        ]


async def test_details_start_on_one_line_on_every_tab():
    async with app_on_dump(SAMPLES).run_test(size=(100, 30)) as pilot:
        places = set()
        for key in "12345":
            await pilot.press(key)
            places.add((await loaded(pilot)).about.region)
        assert len(places) == 1


async def test_the_frame_follows_what_the_cluster_has(plane, client):
    def dimmed():
        line = app.workspace._lines["tabs"]
        return [line.plain[s.start + 1] for s in line.spans if "italic" in str(s.style)]

    app = app_on_cluster(plane)
    async with app.run_test(size=(120, 30)) as pilot:
        await eventually(lambda: app.is_running and dimmed() == list("1234567"))
        await load_objects(client, olm_crds())
        await pilot.press("R")
        assert "reconciler" not in await shows(pilot, "Press 6 for OperatorHub")
        await eventually(lambda: dimmed() == ["5", "7"])
