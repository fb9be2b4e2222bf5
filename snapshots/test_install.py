"""The install and uninstall dialogs, on the sandbox's invented objects."""

from functools import partial

import pytest

from kubyl_kube.objects import Resource, new
from kubyl_tui.app import KubylApp
from kubyl_tui.features.install.first_plan import departures
from kubyl_tui.features.install.offer import survey
from kubyl_tui.features.install.removal import Reach, account_of
from kubyl_tui.features.install.ui import uninstall
from kubyl_tui.features.install.ui.following import Following
from kubyl_tui.features.install.ui.form import InstallForm
from kubyl_tui.features.install.ui.install import summary
from kubyl_tui.features.install.unused_crds import read_unused_crds
from kubyl_tui.sandbox.stand_in import settle
from kubyl_tui.shell.config_fields import EDIT
from kubyl_tui.shell.forms import ask, choose
from kubyl_tui.shell.session import Session
from tests.install.keys import fill
from tests.install.worlds import (
    Whole,
    assessed,
    footprint_in,
    installed_again,
    of_kind,
    offer_of,
    one,
    operator_in,
    sample_manifest,
    samples,
)
from tests.support.screens import NOW, checked, loaded, shows

WIDE, NARROW = (120, 36), (80, 24)
OLDER = {"version": "2.0.0", "namespace": "operators"}
SILOS = Resource("granary.example.com", "v1", "silos", "Silo")
GROVES = Resource("orchard.example.com", "v1", "groves", "Grove")


def app_on(objects=(), **session):
    return KubylApp(Session(Whole(objects), "sample", locked=True, **session), now=lambda: NOW)


async def opened(pilot, dialog):
    await loaded(pilot)
    pilot.app.host.start(partial(dialog, pilot.app.host))


async def showing(pilot, text):
    await shows(pilot, text)


FORMS = {
    "defaults": ({}, "Creates: Namespace"),
    "older_version": (OLDER, "The preview has"),
    "pod_config": ({"config": EDIT, "limits": "memory=1Gi"}, "no requests"),
    "refused": ({"namespace": "caching"}, "watches caching"),
    "several_namespaces": ({"mode": "MultiNamespace", "watch": "batch, Caching"}, "Cannot install"),
}


@pytest.mark.parametrize(("values", "text"), FORMS.values(), ids=FORMS)
def test_form(snap_compare, values, text):
    async def run(pilot):
        offer = offer_of(sample_manifest("orchard"))
        form = InstallForm(offer, await survey(Whole(samples()), offer, "default"))
        await opened(
            pilot, lambda host: ask(host, form.title, form.fields, {}, None, notes=form.notes)
        )
        await fill(pilot, **values, channel="stable")
        await showing(pilot, text)

    assert snap_compare(app_on(), terminal_size=NARROW, run_before=run)


@pytest.mark.parametrize("older", [False, True], ids=["new_namespace", "older_on_prod"])
def test_install_summary(snap_compare, older):
    async def run(pilot):
        found = await assessed(samples(), sample_manifest("orchard"), **(OLDER if older else {}))
        title, blocks = f"Install {found.request}", summary(found, approves=True)
        await opened(pilot, lambda host: host.confirm(title, blocks, word="sample" * older))
        await checked(pilot)
        pilot.app.screen.query("Input").set(disabled=True)  # Its cursor blinks.

    size = WIDE if older else NARROW
    assert snap_compare(app_on(prod=older), terminal_size=size, run_before=run)


FOLLOWED = {
    "under_way": ("windmill", {"namespace": "batch"}, "waiting for deployment"),
    "running": ("lighthouse", {"namespace": "operators"}, "is running"),
    "held": ("telegraph", {"namespace": "alerting"}, "A Manual Subscription"),
    "not_as_shown": ("telegraph", {"namespace": "caching", "approval": "Manual"}, "not approved"),
    "failing": ("inkwell", {"namespace": "batch"}, "is failing"),
}


@pytest.mark.parametrize(("package", "values", "text"), FOLLOWED.values(), ids=FOLLOWED)
def test_following(snap_compare, package, values, text):
    app = app_on()

    async def run(pilot):
        objects = samples()
        found = await assessed(objects, sample_manifest(package), mode="OwnNamespace", **values)
        if "subscribed" not in [each.check for each in found.findings]:
            objects = settle([*objects, found.creates[-1].body], NOW)
        await loaded(pilot)
        screen = Following(app.host, found.request, approves=False)
        screen.watcher.cache.source = Whole(objects)
        if "approval" in values:
            screen.doubts = departures(found.request, operator_in(objects, package).plan)
        await opened(pilot, lambda host: host.show(screen))
        await showing(pilot, text[1:])

    assert snap_compare(app, terminal_size=NARROW, run_before=run)


def test_uninstall_choice(snap_compare):
    async def run(pilot):
        labels = list(uninstall.choices(await footprint_in(samples(), "granary")).values())
        await opened(pilot, lambda host: choose(host, "Uninstall granary", labels))
        await showing(pilot, "its 2 instances")

    assert snap_compare(app_on(), terminal_size=NARROW, run_before=run)


def shared():
    objects = samples()
    csv = one(objects, "ClusterServiceVersion", "granary.v3.8.2")
    silos = [new(SILOS, f"s{n}", ("databases", "batch")[n % 2], spec={}) for n in range(12)]
    return [*objects, installed_again(csv, "batch", "batch"), *silos]


REMOVALS = {
    "operator_only": (samples, Reach.OPERATOR, []),
    "everything": (samples, Reach.CRDS, []),
    "shared_crd": (shared, Reach.CRDS, []),
    "forbidden": (samples, Reach.OPERATOR, [("silos", "*"), ("clusterserviceversions", "")]),
}


@pytest.mark.parametrize(("objects", "reach", "forbidden"), REMOVALS.values(), ids=REMOVALS)
def test_uninstall_summary(snap_compare, objects, reach, forbidden):
    async def run(pilot):
        footprint = await footprint_in(objects(), "granary", "databases", forbidden)
        account = await account_of(Whole(objects(), forbidden), footprint, reach)
        blocks = uninstall.summary(footprint, reach, account)
        word = "granary" if reach > Reach.OPERATOR or account.needs_typed_name else ""
        await opened(pilot, lambda h: h.confirm("Uninstall", blocks, word=word, danger=bool(word)))
        await checked(pilot)
        pilot.app.screen.query("Input").set(disabled=True)  # Its cursor blinks.

    assert snap_compare(app_on(), terminal_size=NARROW, run_before=run)


def test_leftover_crds(snap_compare):
    async def run(pilot):
        found = await assessed(samples(), sample_manifest("orchard"), namespace="operators")
        objects = settle([*samples(), found.creates[-1].body], NOW)
        crds = of_kind(objects, "CustomResourceDefinition")
        (unused,) = await read_unused_crds(Whole([*crds, new(GROVES, "east", "batch")]), "orchard")
        blocks = uninstall.unused_crds_summary(unused)
        await opened(pilot, lambda h: h.confirm("Clean up", blocks, word="orchard", danger=True))
        await checked(pilot)
        pilot.app.screen.query("Input").set(disabled=True)  # Its cursor blinks.

    assert snap_compare(app_on(), terminal_size=NARROW, run_before=run)
