"""OLM v1's objects, rendered and tried on a real API server."""

from copy import deepcopy

import pytest

from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import Identity, labels_of, new
from kubyl_tui.features.review.folders import read_bundle
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.kinds import OWNER_KIND_LABEL, OWNER_NAME_LABEL
from kubyl_tui.olm.v1.rehearsing import rehearsal_findings, rehearse_bundle
from kubyl_tui.olm.v1.rendering import objects_of
from kubyl_tui.sandbox.loader import load_objects
from tests.review.invented import bundle, rule, thing
from tests.support.shared import corpus, objects_at

HOOK = {
    "type": "ValidatingAdmissionWebhook",
    "generateName": "v.kiln.example.com",
    "deploymentName": "kiln",
    "sideEffects": "None",
    "admissionReviewVersions": ["v1"],
}
OLD = bundle("1.0.0", local=[rule("get", "pods")], pod={"serviceAccountName": "kiln"})


def edited(*files, change=lambda deployment: None, **spec):
    csv = deepcopy(OLD[0])
    csv["metadata"]["name"] = "kiln.v2.0.0"
    csv["spec"] |= spec
    change(csv["spec"]["install"]["spec"]["deployments"][0]["spec"])
    return [csv, *files]


def relabel(deployment):
    deployment["selector"] = {"matchLabels": {"app": "oven"}}
    deployment["template"]["metadata"] = {"labels": {"app": "oven"}}


def bundled(files):
    return Bundle.of("kiln", [("kiln", file) for file in files])


def extension(namespace, installed):
    status = {"install": {"bundle": {"name": "kiln.v1.0.0", "version": "1.0.0"}}}
    spec = {"namespace": namespace}
    return Extension(thing("v1", "", "kiln", spec=spec, status=status if installed else {}))


async def grave(client, asked, files, old=None):
    rehearsal = await rehearse_bundle(client, asked, bundled(files), old)
    found = rehearsal_findings(rehearsal, asked, bundled(files), [])
    return {finding.check for finding in found if finding.level != "info"}


UPGRADES = {
    "nothing but the name": (edited(), set()),
    "a webhook": (edited(webhookdefinitions=[HOOK]), set()),
    "Recreate": (edited(change=lambda d: d.update(strategy={"type": "Recreate"})), set()),
    "a selector": (edited(change=relabel), {"immutable-field"}),
    "a bad webhook": (
        edited(webhookdefinitions=[HOOK | {"timeoutSeconds": 99}]),
        {"invalid-object"},
    ),
    "an unserved kind": (
        edited(thing("absent.example.com/v1", "PodMonitor", "m")),
        {"missing-api"},
    ),
    "an unsupported kind": (edited(thing("v1", "Pod", "p")), {"unsupported-kind"}),
    "a user's object": (edited(thing("v1", "ConfigMap", "theirs")), {"collision"}),
}


async def test_upgrades(client):
    asked = extension("rehearsed", installed=True)
    marks = {OWNER_KIND_LABEL: "ClusterExtension", OWNER_NAME_LABEL: "kiln"}
    running = [
        obj | {"metadata": obj["metadata"] | {"labels": marks}}
        for obj in objects_of(bundled(OLD), asked)
    ]
    theirs = thing("v1", "ConfigMap", "theirs", "rehearsed")
    await load_objects(client, [new(NAMESPACES, "rehearsed"), theirs, *running])
    for old in (bundled(OLD), None):
        found = {name: await grave(client, asked, up, old) for name, (up, _) in UPGRADES.items()}
        assert found == {name: checks for name, (_, checks) in UPGRADES.items()}


async def test_a_first_install_brings_its_namespace(client):
    assert await grave(client, extension("to-come", installed=False), edited()) == set()
    assert await client.find(NAMESPACES.ref("to-come")) is None


@pytest.mark.parametrize(
    ("recording", "package"),
    [("std-kepler-upgraded", "kepler-operator"), ("box-keycloak-upgraded", "keycloak-operator")],
)
def test_the_objects_are_those_that_the_controller_made(recording, package):
    objects = objects_at(corpus(f"olm-v1/{recording}.yaml.gz"))
    extensions = (Extension(obj) for obj in objects if obj["kind"] == "ClusterExtension")
    (asked,) = (each for each in extensions if each.package == package)
    made = {Identity.of(o) for o in objects if labels_of(o).get(OWNER_NAME_LABEL) == asked.name}
    installed = read_bundle(corpus(f"bundles/{package}/{asked.version}"))
    rendered = set(map(Identity.of, objects_of(installed, asked)))
    compared = {each.kind for each in rendered} & {each.kind for each in made}
    assert "Deployment" in compared
    assert {e for e in rendered if e.kind in compared} == {e for e in made if e.kind in compared}
