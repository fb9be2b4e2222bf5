"""The Helm tab, its screens and its dialogs, on the sandbox's sample releases."""

import json
from types import SimpleNamespace

import pytest

from kubyl_kube.changes import Plan
from kubyl_kube.dump import Dump
from kubyl_kube.errors import Forbidden
from kubyl_tui.app import KubylApp
from kubyl_tui.features.helm import cautions, consequences, crds
from kubyl_tui.features.helm.change import Preview
from kubyl_tui.features.helm.charts import Chart
from kubyl_tui.features.helm.comparison import compare
from kubyl_tui.features.helm.manifest import Manifest
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.program import Helm
from kubyl_tui.features.helm.ui.preview import offer, offer_removal
from kubyl_tui.sandbox.sample_charts import CHARTS
from kubyl_tui.sandbox.sample_releases import release_json, release_objects
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.session import Session
from tests.support.brisk import brisk_keys as brisk_keys
from tests.support.screens import NOW, app_on_dump, checked, loaded, select, shows

WIDE, NARROW = (120, 36), (80, 24)
SHOP = "storefront shop"


def on_samples():
    return app_on_dump(release_objects(NOW), tab="helm")


async def settle(pilot):
    for field in pilot.app.screen.query("Input, TextArea"):
        field.cursor_blink = False
    await pilot.pause()


def steps(row, *keys_and_texts):
    """Selects a row, then presses each key and waits for the text after it."""

    async def run(pilot):
        await select(pilot, row)
        for key, text in keys_and_texts:
            await pilot.press(key)
            await shows(pilot, text)
        await settle(pilot)

    return run


DIFF = ("d", "changes ·")
READING = {
    "tab_stuck": (NARROW, steps("mailroom")),
    "tab_failed": ((200, 60), steps("failed")),
    "values": (NARROW, steps(SHOP, ("v", "(hidden)"))),
    "manifest": (WIDE, steps(SHOP, ("m", "(hidden)"))),
    "notes": (NARROW, steps(SHOP, ("M", "Reach it"))),
    "history": (NARROW, steps(SHOP, ("h", "Install complete"))),
    "resources": (NARROW, steps("failed", ("o", "ready"))),
    "diff": (WIDE, steps(SHOP, DIFF)),
    "diff_choice": (NARROW, steps(SHOP, DIFF, ("c", "Compare revision"))),
}


@pytest.mark.parametrize(("size", "run"), READING.values(), ids=READING)
def test_reading(snap_compare, size, run):
    assert snap_compare(on_samples(), terminal_size=size, run_before=run)


def test_forbidden_and_without_helm(snap_compare, monkeypatch):
    class Refusing(Dump):
        async def list_all(self, resource, *args, **options):
            raise Forbidden(403, "Forbidden", f"cannot list {resource.plural}")

    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(Dump, "live", True)
    app = KubylApp(Session(Refusing(), "sample", locked=True), tab="helm")
    assert snap_compare(app, terminal_size=NARROW, run_before=loaded)


@pytest.fixture
def writable(monkeypatch):
    """Lets the dialogs open on a dump. What they then do is tested with a real helm."""

    async def answer(self, arguments, **options):
        if arguments[0] == "repo":
            return json.dumps([{"name": "samples", "url": "https://charts.example"}])
        charts = reversed(CHARTS.values())
        if "--versions" not in arguments:
            charts = sorted({c.name: c for c in CHARTS.values()}.values(), key=lambda c: c.name)
        about = (
            {
                "name": f"samples/{c.name}",
                "app_version": c.app_version,
                "version": c.version,
                "description": c.description,
            }
            for c in charts
        )
        return json.dumps(list(about))

    async def find():
        return Helm("helm", (4, 0))

    async def fetch(helm, reference, version):
        return Chart.of(CHARTS["guestbook 0.1.0"].archive(), reference)

    async def allow(*arguments):
        pass

    monkeypatch.setattr(Dump, "context", SimpleNamespace(namespace="default"), raising=False)
    monkeypatch.setattr(Session, "read_only", False)
    monkeypatch.setattr(Session, "writer", lambda self: self.source)
    monkeypatch.setattr(Host, "require", allow)
    monkeypatch.setattr(Helm, "find", find)
    monkeypatch.setattr(Helm, "run", answer)
    monkeypatch.setattr("kubyl_tui.features.helm.previews.check_name_is_free", allow)
    for dialog in ("writes", "charts"):
        monkeypatch.setattr(f"kubyl_tui.features.helm.ui.{dialog}.fetch_chart", fetch)


BROWSE = ("B", "samples/library")
INSTALL, REPOSITORIES = ("i", "CRDs in crds/"), ("e", "saved index")
DIALOGS = {
    "tab": steps(SHOP),
    "charts": steps(SHOP, BROWSE),
    "chart": steps(SHOP, BROWSE, ("enter", "Default values")),
    "chart_versions": steps(SHOP, BROWSE, ("G", "4 of 4"), ("c", "(app 3.1)")),
    "chart_address": steps(SHOP, BROWSE, ("o", "Open a chart")),
    "repositories": steps(SHOP, BROWSE, REPOSITORIES),
    "add_repository": steps(SHOP, BROWSE, REPOSITORIES, ("n", "Password")),
    "log_in": steps(SHOP, BROWSE, REPOSITORIES, ("ctrl+l", "Password")),
    "install": steps(SHOP, BROWSE, INSTALL),
    "install_values": steps(SHOP, BROWSE, INSTALL, ("enter", "The defaults of")),
    "upgrade": steps(SHOP, ("u", "keep mine")),
    "roll_back": steps("mailroom", ("b", "To revision")),
    "uninstall": steps(SHOP, ("ctrl+d", "kept history")),
}


@pytest.mark.parametrize("run", DIALOGS.values(), ids=DIALOGS)
def test_dialog(snap_compare, writable, run):
    assert snap_compare(on_samples(), terminal_size=NARROW, run_before=run)


async def preview_of(host, line, title, new):
    source, namespace = host.session.source, line.release.address.namespace
    old = await line.revision.read(source)
    sides = [Manifest.of(side.manifest, namespace) for side in (old, new)]
    losses = (await consequences.removals(source, *sides, namespace)).losses
    findings = list(cautions.about_values(old, new)) if new.json else []
    findings += await crds.if_applied(source, await crds.crd_pairs(source, sides[1].crds))
    name, plan = line.release.address.name, Plan(None, title, ())
    return Preview(name, plan, compare(old, new, namespace), losses, findings, [], [])


def upgraded(chart, namespace, values):
    name = chart.split()[0]
    return Payload(release_json(CHARTS[chart], namespace, name, 9, "pending-upgrade", values, NOW))


SHOP_2 = (
    "Upgrade shop/storefront from 1.1.0 to 2.0.0",
    upgraded("storefront 2.0.0", "shop", {"replicas": 4}),
)
LIBRARY = (
    "Upgrade books/library from 0.4.0 to 0.5.0",
    upgraded("library 0.5.0", "books", {"replicas": 3}),
)
PREVIEWS = {
    "upgrade": (NARROW, SHOP, offer, SHOP_2, False),
    "upgrade_confirmation": (NARROW, SHOP, offer, SHOP_2, True),
    "crd_change": (WIDE, "library", offer, LIBRARY, False),
    "uninstall": (NARROW, "library", offer_removal, ("Uninstall books/library", Payload({})), True),
}


@pytest.mark.parametrize(
    ("size", "row", "show", "change", "to_the_end"), PREVIEWS.values(), ids=PREVIEWS
)
def test_preview(snap_compare, writable, size, row, show, change, to_the_end):
    async def run(pilot):
        await select(pilot, row)
        host, line = pilot.app.host, pilot.app.workspace.view.row
        host.start(lambda: show(host, lambda: preview_of(host, line, *change)))
        if show is offer:
            await shows(pilot, "changes ·")
            await pilot.press(*["enter"] * to_the_end)
        if to_the_end:
            await checked(pilot)
        await settle(pilot)

    assert snap_compare(on_samples(), terminal_size=size, run_before=run)
