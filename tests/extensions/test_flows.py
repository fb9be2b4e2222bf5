"""Extensions by key presses under each upstream set of CRDs. The test plays the controller."""

import asyncio
from datetime import UTC, datetime

import pytest

from kubyl_kube.client import Client
from kubyl_kube.documents import read_file
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import Resource, dig, name_of, new
from kubyl_tui.features.extensions.subject import SUBJECT
from kubyl_tui.features.revisions.revision import EXTENSION_REVISIONS
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.sandbox import extension_stand_in
from kubyl_tui.sandbox.crds import OPEN, crd
from kubyl_tui.sandbox.loader import backdate, load_objects
from kubyl_tui.sandbox.sample_extensions import extension_crds, extension_objects
from kubyl_tui.shell.editor import EditorScreen
from kubyl_tui.shell.forms import Form
from kubyl_tui.shell.session import Session
from reconciler import api, crds
from tests.extensions.builders import (
    RESTING,
    as_lines,
    catalog_object,
    conditions,
    owned_by,
    real_records,
)
from tests.support.cluster import eventually
from tests.support.screens import app_on_cluster, burst, checked, on, screen_text, select, shows
from tests.support.shared import corpus

NAME = "kepler-operator"
REF = kinds.CLUSTER_EXTENSIONS.ref(NAME)
GROUP = "kepler.system.sustainable.computing.io"
KEPLERS = Resource(GROUP, "v1alpha1", "keplers", "Kepler")
MONITORS = Resource(GROUP, "v1alpha1", "powermonitors", "PowerMonitor")
PACKAGES = NAME, "cat-facts-operator", "rabbitmq-messaging-topology-operator"
SIZE = 120, 50


def crds_of(release):
    """The corpus has only 1.6's revision CRD. Its extension CRD also required the account."""
    folders = ["standard", release] if release == "v1.6.0" else [release]
    crds = [o for f in folders for p in corpus(f"crds/olm-v1/{f}").iterdir() for o in read_file(p)]
    for each in crds:
        if release == "v1.6.0" and name_of(each) == str(kinds.CLUSTER_EXTENSIONS):
            schema = each["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
            schema["properties"]["spec"]["required"].append("serviceAccount")
    return crds


async def remove_crds(client, fields=""):
    old = await client.list_all(CRDS, fields=fields)
    await asyncio.gather(*(client.delete(CRDS.ref_to(each)) for each in old))

    async def gone():
        return not await client.list_all(CRDS, fields=fields)

    await eventually(gone)


async def set_up(client, gateway, release):
    await remove_crds(client)
    records = real_records("community-v4.20", *PACKAGES)
    gateway.catalogs["community"] = as_lines(records)
    await load_objects(
        client, [*crds_of(release), catalog_object("community", records)], apply=True
    )
    await backdate(client, new(CRDS, str(kinds.CLUSTER_EXTENSIONS)))


async def asked(client, ref=REF):
    return dig(await client.find(ref), "spec", "source", "catalog", default={})


async def report(client, version, *said):
    generation = (await client.get(REF))["metadata"]["generation"]
    status = {
        "install": {"bundle": {"name": f"{NAME}.v{version}", "version": version}},
        "conditions": conditions(*(said or RESTING), generation=generation),
    }
    await client.patch(REF, {"status": status}, status=True)


async def fill(pilot, **values):
    form = await on(pilot, Form)
    for name, value in values.items():
        form.query_one(f"#{name}").focus()
        await pilot.press("end", "ctrl+u")
        await burst(pilot, value)
        await eventually(lambda name=name, value=value: form.values[name] == value)
    return form


async def agree(pilot, *texts, word=""):
    dialog = await checked(pilot)
    assert (dialog.word, dialog.passed) == (word, True), screen_text(pilot.app)
    await shows(pilot, *texts)
    await burst(pilot, f"{word}\r" if word else "y")


async def settled(pilot, text):
    def idle():
        assert not pilot.app.host._actions, screen_text(pilot.app)
        return True

    await eventually(idle, 30)
    await shows(pilot, text)


REVISIONS = {
    "experimental": (api.OBJECT_SETS, {"lifecycleState": "Active", "collisionProtection": "None"}),
    "v1.6.0": (EXTENSION_REVISIONS, {"phases": []}),
}


@pytest.mark.parametrize("release", ["standard", "experimental", "v1.6.0"])
async def test_life_of_an_extension(client, gateway, release):
    await set_up(client, gateway, release)
    async with app_on_cluster(gateway, tab="extensions").run_test(size=SIZE) as pilot:
        await shows(pilot, "no ClusterExtensions")
        await pilot.press("n")
        form = await fill(pilot, package="cat-facts-operator")
        assert form.fields["watch"].hidden == (release != "experimental")
        if form.fields["watch"].hidden:
            await pilot.press("enter")
            await shows(pilot, "Refused", "Does not support AllNamespaces")
        form = await fill(pilot, package=NAME)
        assert (form.values["channels"], form.values["version"]) == ("alpha", "0.24.0")
        assert form.fields["account"].hidden == (release != "v1.6.0")
        await fill(pilot, version="0.20.0", namespace=f"power-{release[0]}")
        await pilot.press("enter")
        await on(pilot, EditorScreen)
        await pilot.press("ctrl+s")
        await agree(pilot, "kepler-operator 0.20.0, from community", "create Namespace")
        await settled(pilot, "Reconciling")
        made = Extension(await client.get(REF))
        assert (made.wanted, made.channels) == ("0.20.0", ("alpha",))
        assert made.account == ("kepler-operator-installer" if release == "v1.6.0" else "")
        assert await client.find(NAMESPACES.ref(made.namespace))

        owned = [owned_by(NAME, crd(kind, {"v1alpha1": OPEN})) for kind in (KEPLERS, MONITORS)]
        instances = [new(kind, "main", made.namespace) for kind in (KEPLERS, MONITORS)]
        await load_objects(client, [*owned, *instances], apply=True)
        await report(client, "0.20.0")
        await shows(pilot, "✓ Installed", "4 hops to 0.24.0", "0.20.0 → 0.21.0  (skips, alpha)")

        # The real 0.21.0 no longer has the kind Kepler.
        await pilot.press("u")
        await agree(pilot, "1 CRD and 1 instance will be deleted", str(KEPLERS), word=NAME)
        await settled(pilot, "pinned 0.21.0")
        assert (await asked(client))["version"] == "0.21.0"
        failure = "Progressing", "True", "Retrying", 'validating upgrade for CRD "x"'
        await report(client, "0.20.0", RESTING[0], failure)
        await shows(pilot, "✗ Upgrade failing", "failed the safety check")
        await remove_crds(client, f"metadata.name={KEPLERS}")
        await report(client, "0.21.0")
        await shows(pilot, "3 hops to 0.24.0")

        await pilot.press("p")
        await on(pilot, Form)
        await pilot.press("enter")
        await agree(pilot, "0.21.0 → 0.22.0 → 0.23.0 → 0.24.0", "by itself")
        await settled(pilot, "auto")
        assert "version" not in await asked(client)
        await report(client, "0.24.0")
        await shows(pilot, "No upgrade from 0.24.0")
        await pilot.press("p")
        await agree(pilot, "The extension stays at 0.24.0")
        await settled(pilot, "pinned at 0.24.0")

        await pilot.press("c")
        await fill(pilot, channels="")
        await pilot.press("enter")
        await agree(pilot, "alpha → all")
        await settled(pilot, "Reconciling")
        assert (await asked(client)).keys() & {"version", "channels"} == {"version"}

        if release in REVISIONS:
            resource, spec = REVISIONS[release]
            revisions = [
                new(resource, f"{n}-1", spec=spec | {"revision": 1}) for n in (NAME, "other")
            ]
            for each in revisions:
                each["metadata"]["labels"] = {kinds.OWNER_NAME_LABEL: name_of(each)[:-2]}
            await load_objects(client, revisions, apply=True)
        await pilot.press("enter")
        await shows(pilot, f"└ {NAME}-1" if release in REVISIONS else "has no revisions")
        assert "other" not in screen_text(pilot.app)
        await pilot.press("escape")
        await settled(pilot, "No upgrade from")

        await pilot.press("ctrl+d")
        await checked(pilot)
        await load_objects(client, [new(MONITORS, "late", made.namespace)], apply=True)
        await agree(pilot, "1 CRD and 1 instance", word=NAME)
        await eventually(lambda: any("out of date" in n.message for n in pilot.app._notifications))
        await settled(pilot, "No upgrade from")
        assert await client.find(REF)
        await pilot.press("ctrl+d")
        await agree(pilot, "1 CRD and 2 instances", word=NAME)
        await settled(pilot, "no ClusterExtensions")
        assert await client.find(REF) is None


async def test_edited_yaml_is_checked_again(client, gateway):
    await set_up(client, gateway, "experimental")
    async with app_on_cluster(gateway, tab="extensions").run_test(size=SIZE) as pilot:
        await shows(pilot, "no ClusterExtensions")
        await pilot.press("n")
        await fill(pilot, package="cat-facts-operator")
        await shows(pilot, "Technology Preview")
        await pilot.press("enter")
        editor = await on(pilot, EditorScreen)
        sound = editor.area.text
        ineligible = sound.replace("packageName: cat-facts-operator", f"packageName: {PACKAGES[2]}")
        editor.area.text = ineligible.replace("version: 1.1.2", "version: 1.19.2")
        await pilot.press("ctrl+s")
        await shows(pilot, "cannot install this", "rabbitmq-cluster-operator", "version: 1.19.2")
        (await on(pilot, EditorScreen)).area.text = sound
        await pilot.press("ctrl+s")
        await agree(pilot)
        await settled(pilot, "Reconciling")
        (made,) = map(Extension, await client.list_all(kinds.CLUSTER_EXTENSIONS))
        assert made.watch_namespace == made.namespace

        await select(pilot, "cat-facts")
        await pilot.press("e")
        editor = await on(pilot, EditorScreen)
        editor.area.text += "progressDeadlineMinutes: 5\n"
        await pilot.press("ctrl+s")
        await shows(pilot, "dry run failed", "progressDeadlineMinutes")


async def test_the_samples_load_and_the_stand_in_follows_a_pin(plane, client):
    await remove_crds(client)
    objects = [*extension_crds(), *crds.manifests(), *extension_objects(datetime.now(UTC))]
    await load_objects(client, objects, apply=True)
    async with Session.connect(plane.target) as session:

        async def listed():
            await SUBJECT.load(cache := session.new_cache())
            rows = [(e.extension.status.word, len(e.outlook.path)) for e in SUBJECT.rows(cache)]
            return rows == [
                ("Installed", 2),
                ("Installed", 0),
                ("Retrying", 0),
                ("Upgrade failing", 2),
            ]

        await eventually(listed)
    ref, own = kinds.CLUSTER_EXTENSIONS.ref("beacon"), Client.connect(plane.target)
    playing = asyncio.create_task(extension_stand_in.run(own))
    await client.patch(ref, {"spec": {"source": {"catalog": {"version": "1.1.1"}}}})

    async def upgraded():
        return Extension(await client.get(ref)).version == "1.1.1"

    await eventually(upgraded)
    playing.cancel()
    await asyncio.wait([playing])
    await own.close()
    assert "samples/beacon:1.1.1" in str(await client.get(api.DEPLOYMENTS.ref("beacon")))
