"""The Extensions tab, its screens and its dialogs, on the sandbox's invented content."""

from dataclasses import replace

import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.errors import Forbidden, NotServed
from kubyl_tui.app import KubylApp
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.sandbox.sample_deployments import deployment_objects
from kubyl_tui.sandbox.sample_extensions import extension_crds, extension_objects
from kubyl_tui.shell.session import Session
from tests.support.brisk import brisk_keys as brisk_keys
from tests.support.screens import NOW, app_on_dump, burst, checked, loaded, select, shows

WIDE, NARROW = (120, 36), (80, 24)


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def samples():
    """Beacon is one hop before the version that drops a CRD, and has a history."""
    objects = [*extension_crds(), *extension_objects(NOW)]
    named = {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}
    beacon = named["ClusterExtension", "beacon"]
    beacon["spec"]["source"]["catalog"]["version"] = "1.1.1"
    beacon["status"]["install"]["bundle"] = {"name": "beacon.v1.1.1", "version": "1.1.1"}
    deployment, *revisions = list(deployment_objects(NOW))[:4]
    owned = named.pop(("ClusterObjectDeployment", "beacon"))
    deployment["metadata"]["ownerReferences"] = owned["metadata"]["ownerReferences"]
    return [*named.values(), deployment, *revisions]


def on_samples(objects=None):
    """Dialogs open as on a cluster, but stop short of the server's dry run."""
    app = app_on_dump(samples() if objects is None else objects, tab="extensions")

    async def allowed(*permissions):
        pass

    async def prepare(pilot):
        await loaded(pilot)
        host = app.host
        propose = host.propose
        host.require, host.session.writer = allowed, lambda: host.session.source
        host.propose = lambda plan, *args, **options: propose(
            replace(plan, steps=()), *args, **options
        )

    return app, prepare


def steps(row, *keys_and_texts):
    async def run(pilot):
        await select(pilot, row)
        for key, text in keys_and_texts:
            await (burst(pilot, key[5:]) if key.startswith("type ") else pilot.press(key))
            if text.startswith("confirm "):
                await checked(pilot)
            await shows(pilot, text.removeprefix("confirm "))
        for widget in pilot.app.screen.query("Input, TextArea"):
            widget.cursor_blink = False
        await pilot.pause()

    return run


NEW, PORTHOLE = ("n", "New ClusterExtension"), ("type porthole", "porthole.v0.5.0")
YAML = ("enter", "kind: ClusterExtension")
SCREENS = {
    "tab": (WIDE, steps("beacon")),
    "upgrade_failing": (NARROW, steps("sextant")),
    "unsupported_bundle": ((200, 60), steps("mooring")),
    "revisions": (WIDE, steps("beacon", ("enter", "storefront-3"))),
    "no_revisions": (NARROW, steps("mooring", ("enter", "may be partial"))),
    "review": (WIDE, steps("beacon", ("d", "deletes 1 CRD"))),
    "upgrade": (NARROW, steps("beacon", ("u", "confirm will be deleted"))),
    "pin": (NARROW, steps("compass", ("p", "confirm extension stays"))),
    "unpin": (NARROW, steps("beacon", ("p", "Unpin beacon"))),
    "channels": (NARROW, steps("sextant", ("c", "package has: stable"))),
    "edit": (NARROW, steps("beacon", ("e", "packageName"))),
    "delete": (NARROW, steps("beacon", ("ctrl+d", "confirm 3 instances"))),
    "new": (NARROW, steps("beacon", NEW, PORTHOLE)),
    "new_refused": (
        NARROW,
        steps("beacon", NEW, ("type mooring", "cannot install"), ("enter", "Refused")),
    ),
    "new_yaml": (NARROW, steps("beacon", NEW, PORTHOLE, YAML)),
    "new_review": (WIDE, steps("beacon", NEW, PORTHOLE, YAML, ("ctrl+s", "confirm UNCHECKED"))),
}


@pytest.mark.parametrize(("size", "run"), SCREENS.values(), ids=SCREENS)
def test_screen(snap_compare, monkeypatch, size, run):
    monkeypatch.setattr(Session, "read_only", False)
    app, prepare = on_samples()

    async def prepared(pilot):
        await prepare(pilot)
        await run(pilot)

    assert snap_compare(app, terminal_size=size, run_before=prepared)


FAILURES = {
    "not_installed": lambda resource: NotServed(str(resource)),
    "catalogs_forbidden": lambda resource: (
        resource == kinds.CLUSTER_CATALOGS and Forbidden(403, "Forbidden", "cannot list them")
    ),
}


@pytest.mark.parametrize("error", FAILURES.values(), ids=FAILURES)
def test_failure(snap_compare, error):
    class Refusing(Dump):
        async def list_all(self, resource, *args, **options):
            if refusal := error(resource):
                raise refusal
            return await super().list_all(resource, *args, **options)

    session = Session(Refusing(samples()), "sample", locked=True)
    app = KubylApp(session, tab="extensions", now=lambda: NOW)
    assert snap_compare(app, terminal_size=NARROW, run_before=loaded)
