"""Puts a recorded stuck state on a real API server, in a namespace of its own."""

import itertools
import json
import re

from kubyl_kube.kinds import CONFIG_MAPS, CRDS
from kubyl_kube.objects import name_of, namespace_of
from kubyl_tui.features.doctor import evidence
from kubyl_tui.olm import kinds
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from tests.doctor.builders import grave, package, report_on
from tests.support.shared import corpus, objects_at, recording

SECRET = "hunter2-in-the-env"
CONFIG = {"env": [{"name": "TOKEN", "value": SECRET}], "nodeSelector": {"pool": "ops"}}
_NOT_NEEDED = re.compile("Pod|ReplicaSet|.*Role.*|ServiceAccount|Operator|OLMConfig")
_numbers = itertools.count()


async def install_olm(client):
    if not await client.find(CRDS.ref(str(kinds.INSTALL_PLANS))):
        packages = [crd for crd in olm_crds() if name_of(crd) == str(kinds.PACKAGE_MANIFESTS)]
        await load_objects(client, [*objects_at(corpus("crds/olm-v0")), *packages])


async def stage(client, name, *, finalizers=False, versions=("3.0.0", "2.0.0", "1.1.0", "1.0.0")):
    """The namespace. With no OLM to clear them, CSVs keep their finalizers only if asked."""
    objects = [obj for obj in objects_at(recording(name)) if not _NOT_NEEDED.fullmatch(obj["kind"])]
    home = next(namespace_of(obj) for obj in objects if obj["kind"] == "Subscription")
    namespace = f"{home}-{next(_numbers)}"
    objects = json.loads(re.sub(rf"(?<![\w.-]){home}(?![\w.-])", namespace, json.dumps(objects)))
    for obj in list(objects):
        if obj["kind"] == "Subscription":
            obj["spec"]["config"] = CONFIG
            obj["metadata"]["annotations"] = {"team": "blue", "olm.generated-by": "install-old"}
            if obj["spec"]["name"] != "lighthouse-operator":
                offer = package(obj["spec"]["name"], {"stable": versions}, "demo-catalog")
                offer["metadata"]["namespace"] = namespace
                objects.append(offer)
        if obj["kind"] == "Job":  # The server makes its own selector.
            del obj["spec"]["selector"], obj["spec"]["template"]["metadata"]
        if not finalizers:
            obj["metadata"].pop("finalizers", None)
    await load_objects(client, objects, apply=True)
    return namespace


async def finding_in(client, namespace, check=""):
    """The one finding above a note, or the one of that check."""
    found = grave((await report_on(client, namespace)).findings)
    (finding,) = [each for each in found if check in ("", each.check)]
    return finding


async def contents(client, namespace):
    """What repairs write, by kind and name."""
    olm = [query.resource for query in evidence.OLM_V0] + [kinds.OPERATOR_CONDITIONS]
    found = [obj for resource in olm for obj in await client.list_all(resource, namespace)]
    found += [
        obj for each in (evidence.JOBS, CONFIG_MAPS) for obj in await client.list_all(each, "olm")
    ]
    return {(obj["kind"], name_of(obj)): obj for obj in found}
