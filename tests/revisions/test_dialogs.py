"""The tab's writes, by key press, on a real cluster."""

import shlex
import sys
from contextlib import asynccontextmanager

import pytest

from kubyl_kube.kinds import CONFIG_MAPS, SECRETS
from kubyl_kube.objects import new
from kubyl_tui.shell.editor import EditorScreen
from reconciler import api
from tests.revisions import samples
from tests.revisions.cluster import deployed, reconciling, standing_at, write_manifests
from tests.revisions.samples import PASSWORD, config_map, content, manifest, secret
from tests.support.builders import encoded
from tests.support.cluster import eventually
from tests.support.screens import app_on_cluster, burst, checked, screen_text, select, shows


@pytest.fixture(autouse=True)
async def controller(client):
    async with reconciling(client):
        yield


@asynccontextmanager
async def opened(plane, row, **session):
    async with app_on_cluster(plane, tab="revisions", **session).run_test(size=(120, 50)) as pilot:
        await select(pilot, row)
        yield pilot


async def editor_with(pilot, *texts):
    await shows(pilot, "Preview and save", *texts)
    assert isinstance(pilot.app.screen, EditorScreen)
    return pilot.app.screen.area


async def agree(pilot):
    await checked(pilot)
    await pilot.press("y")


async def message_of(client, name):
    return (await client.get(CONFIG_MAPS.ref(name, "default")))["data"]["message"]


async def test_a_rejected_edit_comes_back_and_secrets_survive_unseen(plane, client):
    await deployed(client, "alpha", content(one=[config_map("alpha"), secret("alpha")]))
    async with opened(plane, "alpha") as pilot:
        await pilot.press("e")
        area = await editor_with(pilot)
        assert encoded(PASSWORD) not in area.text
        mine = area.text.replace("message: A", "message: B  # mine").replace("Prevent", "Never")
        area.text = mine
        await pilot.press("ctrl+c", "ctrl+s")
        area = await editor_with(pilot, "not saved", 'Unsupported value: "Never"')
        assert area.text == mine

        await client.patch(api.DEPLOYMENTS.ref("alpha"), {"spec": {"revisionHistoryLimit": 9}})
        area.text = mine.replace("Never", "Prevent")
        await pilot.press("ctrl+s")
        await editor_with(pilot, "changed after it was shown")
        await pilot.press("ctrl+s")
        await agree(pilot)
        family = await standing_at(client, "alpha", 2)
    assert family.deployment["spec"]["revisionHistoryLimit"] == 9
    assert await message_of(client, "alpha") == "B"
    assert (await client.get(SECRETS.ref("alpha", "default")))["data"] == secret("")["data"]


EDITOR = """
import pathlib, sys
file = pathlib.Path(sys.argv[1])
text = file.read_text()
if "Unsupported value" in text:
    file.write_text(text.replace("Protection: Never", "Protection: Prevent"))
else:
    file.write_text(text.replace("message: A", "message: B").replace("Prevent", "Never"))
"""


async def test_the_outside_editor_gets_the_refusal_too(plane, client, monkeypatch):
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", EDITOR]))
    await deployed(client, "bravo", content(one=[config_map("bravo")]))
    async with opened(plane, "bravo") as pilot:
        await pilot.press("E")
        await agree(pilot)
        await standing_at(client, "bravo", 2)
        assert await message_of(client, "bravo") == "B"

        await select(pilot, "bravo-1")
        await shows(pilot, "Roll back")
        await pilot.press("b")
        await agree(pilot)
        await standing_at(client, "bravo", 3)
        assert await message_of(client, "bravo") == "A"


GIVES_UP = """
import pathlib, sys
file = pathlib.Path(sys.argv[2])
file.write_text(file.read_text().replace("Protection: Prevent", "Protection: Never"))
sys.exit(int(sys.argv[1]))
"""


@pytest.mark.parametrize(("status", "why"), [("0", "not saved yet"), ("3", "with status 3")])
async def test_text_left_in_the_outside_editor_is_kept(plane, client, monkeypatch, status, why):
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", GIVES_UP, status]))
    await deployed(client, f"charlie{status}", content(one=[]))
    async with opened(plane, f"charlie{status}") as pilot:
        await pilot.press("E")
        assert "Protection: Never" in (await editor_with(pilot, why)).text


async def test_deleting_a_nested_deployment_takes_the_typed_name(plane, client):
    inner = new(api.DEPLOYMENTS, "inner", spec={"template": {"spec": content(one=[])}})
    await deployed(client, "outer", content(one=[inner]))
    async with opened(plane, "outer") as pilot:
        await pilot.press("ctrl+d")
        await checked(pilot)
        await shows(pilot, "inner, with all the objects that it manages", "Type outer")


async def test_deleting_a_namespace_takes_the_typed_name(plane, client):
    await deployed(client, "delta", content(one=[manifest("Namespace", "delta", "")]))
    async with opened(plane, "delta") as pilot:
        await pilot.press("ctrl+d")
        await checked(pilot)
        await shows(pilot, "Namespace delta, with everything in it", "Type delta")
        await pilot.press("y", "enter")
        await shows(pilot, "does not match")
        assert await client.find(api.DEPLOYMENTS.ref("delta"))
        await pilot.press("backspace", *"delta", "enter")
        await shows(pilot, "deployment delta is gone")
    assert await client.find(api.DEPLOYMENTS.ref("delta")) is None


async def test_on_prod_any_write_takes_the_name_and_read_only_offers_none(plane, client):
    await deployed(client, "echo", content(one=[]))
    async with opened(plane, "echo", prod=True) as pilot:
        await pilot.press("t")
        await shows(pilot, "Limits of echo")
        await pilot.press("0", "enter")
        await shows(pilot, "from 1 to 720")
        await burst(pilot, "9\r\r")
        assert (await checked(pilot)).word == "echo"
        await pilot.press(*"echo", "enter")
        await shows(pilot, "Deadline       9 min")

        pilot.app.host.session.source.transport.read_only = True
        await eventually(lambda: "Edit" not in screen_text(pilot.app))
        await pilot.press(*"eEutnOC", "ctrl+d")
        await pilot.pause()
        assert pilot.app.screen is pilot.app.workspace


async def test_a_new_deployment_is_followed_live(plane, client, tmp_path):
    await deployed(client, "other", content(one=[]))
    await client.create(CONFIG_MAPS, config_map("golf"))
    file = write_manifests(tmp_path, config_map("golf", namespace=""), samples.secret("golf"))
    async with opened(plane, "other") as pilot:
        await pilot.press("n")
        await shows(pilot, "New deployment")
        pilot.app.screen.query_one("#path").value = str(file)
        await pilot.press(*"golf", "enter")
        await shows(pilot, "names no namespace")
        await pilot.press("tab", "tab", *"default", "enter")
        await checked(pilot)
        assert encoded(PASSWORD) not in await shows(pilot, "the rollout will stop at it")
        await pilot.press("y")
        await select(pilot, "golf-1")
        await pilot.press("enter")
        await shows(pilot, "ConfigMap default/golf: Collision", "1 of 2 ready")
        await client.delete(CONFIG_MAPS.ref("golf", "default"))
        await shows(pilot, "golf-1: Ready", "ConfigMap default/golf: Ready")
