"""The Helm tab by key presses, with a real helm and API server."""

import json
import re

import pytest

from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.objects import name_of
from kubyl_tui.features.helm.ui.preview import PreviewScreen
from kubyl_tui.sandbox.chart_repository import repository_files, serving
from kubyl_tui.shell.editor import EditorScreen
from kubyl_tui.shell.forms import Form
from tests.helm.charts import CONFIG, chart
from tests.support.cluster import eventually, kubectl
from tests.support.screens import app_on_cluster, burst, checked, loaded, screen_text, select, shows

SIZE = (140, 50)
MINE = {"greeting": "hi", "auth": {"password": "hunter2"}}


async def opened(pilot, kind):
    await eventually(lambda: isinstance(pilot.app.screen, kind) and pilot.app.screen.focused)
    return pilot.app.screen


async def fill(pilot, **fields):
    """Tabs to each field, and types over its text or steps to its option."""
    form = await opened(pilot, Form)
    for name, value in fields.items():
        while form.focused.id != name:
            await pilot.press("tab")
        if form.fields[name].options:
            while not form.focused.value.startswith(value):
                await pilot.press("right")
        else:
            await pilot.press("end", "ctrl+u")
            await burst(pilot, value)
    await pilot.press("enter")


async def type_values(pilot, text):
    await opened(pilot, EditorScreen)
    await burst(pilot, text)
    await pilot.press("ctrl+s")


async def confirm(pilot, word=""):
    assert (await checked(pilot)).word == word
    await burst(pilot, f"{word}\r" if word else "y")
    await eventually(lambda: not pilot.app.host._actions, 30)


async def preview(pilot, *texts):
    await opened(pilot, PreviewScreen)
    assert "hunter2" not in await shows(pilot, *texts)
    await pilot.press("enter")


async def test_install_upgrade_diff_roll_back_and_uninstall(plane, client, helm):
    async def config_maps():
        return sorted(map(name_of, await client.list_all(CONFIG_MAPS, helm.namespace)))

    app = app_on_cluster(plane, tab="helm", namespace=helm.namespace)
    async with app.run_test(size=SIZE) as pilot:
        await shows(pilot, "No Helm releases")
        await pilot.press("i")
        await fill(pilot, chart="samples/web", version="1.0.0")
        await type_values(pilot, "{greeting: hi, auth: {password: hunter2}}")
        await preview(pilot, "Install web 1.0.0", "4 added", "will be created")
        await checked(pilot)
        await pilot.press("ctrl+y")
        assert "hunter2" not in await shows(pilot, "# Values of the Helm release")
        await pilot.press("v")
        await shows(pilot, "password: hunter2")
        await pilot.press("escape")
        assert await helm.listed() == []
        await confirm(pilot)
        assert await helm.listed() == [("web", 1, "deployed", "web-1.0.0")]
        assert await helm.values("web") == MINE

        await select(pilot, "deployed 1 web 1.0.0")
        await pilot.press("u")
        await fill(pilot, version="1.1.0")
        await preview(pilot, "1 added, 1 removed", "1 object will be deleted", "ConfigMap web-old")
        await confirm(pilot)
        assert await helm.listed() == [("web", 2, "deployed", "web-1.1.0")]
        assert await helm.values("web") == MINE
        assert await config_maps() == ["web", "web-kept", "web-new"]

        await select(pilot, "deployed 2 web 1.1.0")
        await pilot.press("u")
        await fill(pilot, values="reset")
        await preview(pilot, "values are dropped", "auth, greeting", "(hidden, changed)")
        await confirm(pilot, "web")
        assert await helm.listed() == [("web", 3, "deployed", "web-1.1.0")]
        assert await helm.values("web") == {}

        await select(pilot, "deployed 3")
        await pilot.press("d")
        assert "hunter2" not in await shows(pilot, "revision 2 (1.1.0) → revision 3", "3 changed")
        await pilot.press("v")
        await shows(pilot, "REVEALED", "hunter2")
        await pilot.press("c")
        await shows(pilot, "Compare revision")
        await pilot.press("enter")
        await shows(pilot, "with revision")
        await pilot.press("j", "enter")
        assert "hunter2" not in await shows(pilot, "revision 1 (1.0.0) → revision 3", "1 removed")
        await pilot.press("escape")

        await pilot.press("b")
        await fill(pilot, revision="1")
        await preview(pilot, "back to revision 1", "ConfigMap web-new")
        await confirm(pilot)
        assert await helm.listed() == [("web", 4, "deployed", "web-1.0.0")]
        assert await helm.values("web") == MINE

        app.host.session.prod = True
        await select(pilot, "deployed 4")
        await pilot.press("ctrl+d")
        await fill(pilot)
        await shows(pilot, "3 objects will be deleted", "web-kept: This object stays")
        await confirm(pilot, "web")
        assert await helm.listed() == []
        assert await config_maps() == ["web-kept"]
        await shows(pilot, "No Helm releases")


@pytest.mark.parametrize("major", [4])
async def test_reading_needs_no_helm_and_hides_values(plane, helm, monkeypatch):
    await helm.install("web", values=json.dumps(MINE), env=["HELM_DRIVER=configmap"])
    monkeypatch.setenv("PATH", "")
    app = app_on_cluster(plane, tab="helm", namespace=helm.namespace)
    async with app.run_test(size=SIZE) as pilot:
        await select(pilot, "deployed 1 web 1.0.0")
        await shows(pilot, "helm is not on the PATH", "ConfigMap " + helm.namespace)
        for key, title in {
            "v": "Your values",
            "V": "All values",
            "m": "Manifest",
            "M": "Notes",
        }.items():
            await pilot.press(key)
            assert "hunter2" not in await shows(pilot, f"{title} of", "(hidden)")
            await pilot.press("v")
            await shows(pilot, "hunter2")
            await pilot.press("escape")
        await kubectl(plane, "delete", "configmap", "web-old", "-n", helm.namespace)
        await pilot.press("o")
        assert re.search(r"web-old +✗ missing", await shows(pilot, "web-old", "✓ present"))
        await pilot.press("escape", "h")
        await shows(pilot, "History of", "Install complete")
        await pilot.press("escape", "X")
        await eventually(lambda: app.clipboard.startswith("HELM_DRIVER=configmap helm status web"))
        await pilot.press("u")
        await eventually(lambda: any("install Helm 3.13" in n.message for n in app._notifications))

        app.host.session.source.transport.read_only = True
        view = await loaded(pilot)
        offered = {action.id for action in view._actions() if view._applies(action)}
        assert not offered & {"helm.install", "helm.upgrade", "helm.rollback", "helm.uninstall"}


@pytest.mark.parametrize("major", [3])
async def test_repositories_and_the_browser(plane, helm):
    app = app_on_cluster(plane, tab="helm", namespace=helm.namespace)
    with serving(repository_files([chart("other", "2.0.0", config=CONFIG % "")])) as url:
        async with app.run_test(size=SIZE) as pilot:
            await loaded(pilot)
            await pilot.press("B")
            await shows(pilot, "samples/web", "1.1.0")
            await pilot.press("e")
            await shows(pilot, "1 chart in its saved index")
            await pilot.press("n")
            await fill(pilot, name="more", url=f"{url}/nothing")
            await shows(pilot, "404 Not Found")
            await fill(pilot, url=url)
            await eventually(
                lambda: len(getattr(app.screen, "view", app.workspace.view).shown) == 2
            )
            await pilot.press("g", "ctrl+d")
            await checked(pilot)
            await pilot.press("y")
            await eventually(lambda: "samples" not in screen_text(app))
            listed = json.loads(await helm("repo", "list", "-o", "json"))
            assert listed == [{"name": "more", "url": url}]
            await pilot.press("escape")
            await shows(pilot, "more/other")
            await pilot.press("enter")
            await shows(pilot, "Default values")
            await pilot.press("j", "enter")
            await shows(pilot, "greeting: hello")
