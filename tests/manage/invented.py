"""An invented operator, kiln, with everything that the screens for managing it read."""

import json

from kubyl_kube.kinds import EVENTS, NAMESPACES, PODS
from kubyl_kube.objects import Resource, new
from kubyl_tui.olm import kinds
from kubyl_tui.olm.join import Inventory, join
from kubyl_tui.sandbox.crds import OPEN, crd
from tests.support import builders

GROUP = "kiln.example.com"
OVENS = Resource(GROUP, "v1", "ovens", "Oven")
GLAZES = Resource(GROUP, "v1", "glazes", "Glaze", namespaced=False)
SELECTOR = {"control-plane": "controller-manager"}
POD = "kiln-6d9f7c58b4-x7k2p"
THEN = "2027-03-01T11:00:00Z"
HOLD = {"type": "Upgradeable", "status": "False", "reason": "Firing", "lastTransitionTime": THEN}
HOLD["message"] = "A batch is still in the oven."
OTHER_OVERRIDE = {"type": "Audited", "status": "True", "reason": "Policy", "message": "Checked."}


def crds():
    fields = {"heat": {"type": "integer", "maximum": 1400}, "fuel": {"type": "string"}}
    spec = {"type": "object", "properties": fields}
    schema = {"type": "object", "properties": {"spec": spec, "status": OPEN}}
    glazes = crd(GLAZES, {"v1": schema})
    glazes["spec"]["scope"] = "Cluster"
    return [crd(OVENS, {"v1": schema}), glazes]


def oven(name, namespace, status=None, **metadata):
    obj = new(OVENS, name, namespace, spec={"heat": 900, "fuel": "gas"})
    obj["metadata"] |= metadata
    return obj | ({"status": status} if status else {})


def csv(namespace, version="1.0.0", phase="Succeeded", replaces="", watches=None):
    owned = [
        {"name": str(kind), "kind": kind.kind, "version": "v1", "description": about}
        for kind, about in ((OVENS, "Fires one batch at a time."), (GLAZES, "A shared recipe."))
    ]
    deployment = {"name": "kiln", "spec": {"selector": {"matchLabels": SELECTOR}}}
    spec = {"displayName": "Kiln", "replaces": replaces}
    spec["customresourcedefinitions"] = {"owned": owned}
    spec["install"] = {"strategy": "deployment", "spec": {"deployments": [deployment]}}
    obj = builders.csv("kiln", version, namespace, phase, **spec)
    obj["metadata"]["annotations"] = {
        "alm-examples": json.dumps([oven("example", "placeholder")]),
        "olm.targetNamespaces": namespace if watches is None else watches,
    }
    return obj


def copy_of(original, namespace):
    copy = json.loads(json.dumps(original))
    home = copy["metadata"]["namespace"]
    copy["metadata"] |= {"namespace": namespace, "labels": {"olm.copiedFrom": home}}
    del copy["metadata"]["annotations"]["olm.targetNamespaces"]
    copy["status"]["reason"] = "Copied"
    return copy


def subscription(namespace, approval="Manual", name="kiln", channel="stable"):
    spec = {"source": "crafts", "sourceNamespace": namespace, "installPlanApproval": approval}
    return builders.subscription(name, "1.0.0", namespace, channel=channel, **spec)


def package(namespace):
    channels = (
        builders.channel("kiln", "stable", ["1.0.0"]),
        builders.channel("kiln", "fast", ["1.2.0", "1.0.0"]),
        builders.channel("kiln", "next", ["2.0.0"]),
        builders.channel(
            "kiln", "legacy", ["0.9.0"], deprecation={"message": "It gets no more fixes."}
        ),
    )
    metadata = {"labels": {"catalog": "crafts", "catalog-namespace": namespace}}
    return builders.package_manifest(
        "kiln", *channels, source="crafts", namespace=namespace, metadata=metadata
    )


def waiting_plan(namespace):
    spec = {"clusterServiceVersionNames": ["kiln.v1.1.0"], "approved": False, "generation": 2}
    status = {"phase": "RequiresApproval"}
    return new(kinds.INSTALL_PLANS, "install-next", namespace, spec=spec, status=status)


def holder(namespace, overrides=(), observed=1):
    spec = {"conditions": [HOLD], "deployments": ["kiln"], "serviceAccounts": ["kiln", "kiln"]}
    spec |= {"overrides": list(overrides)} if overrides else {}
    status = {"conditions": [HOLD | {"observedGeneration": observed}]}
    obj = new(kinds.OPERATOR_CONDITIONS, "kiln.v1.0.0", namespace, spec=spec, status=status)
    obj["metadata"]["generation"] = 1
    return obj


def held_upgrade(namespace, **options):
    return [
        subscription(namespace),
        csv(namespace, phase="Replacing"),
        csv(namespace, "1.1.0", "Pending", replaces="kiln.v1.0.0"),
        holder(namespace, **options),
    ]


def event(namespace, kind, name, reason, message="", **more):
    about = {"kind": kind, "name": name, "namespace": namespace}
    fields = {"type": "Normal", "reason": reason, "message": message, "lastTimestamp": THEN} | more
    return new(EVENTS, f"{name}.{reason.lower()}", namespace, involvedObject=about, **fields)


def pod(namespace, name=POD, containers=("proxy", "manager"), node="stand-in"):
    listed = [{"name": each, "image": "registry.example.com/kiln:1"} for each in containers]
    running = {"ready": True, "imageID": "", "state": {"running": {}}}
    statuses = [
        each | running | {"restartCount": int(each["name"] == "manager")} for each in listed
    ]
    spec = {"containers": listed} | ({"nodeName": node} if node else {})
    obj = new(PODS, name, namespace, spec=spec, status={"containerStatuses": statuses})
    obj["metadata"]["labels"] = dict(SELECTOR)
    return obj


def installed(namespace, approval="Manual", **options):
    return [subscription(namespace, approval), csv(namespace, **options), package(namespace)]


def operator(objects):
    subscriptions, csvs = (
        [obj for obj in objects if obj["kind"] == kind.kind]
        for kind in (kinds.SUBSCRIPTIONS, kinds.CSVS)
    )
    return join(Inventory(subscriptions, csvs, []))[0]


def namespace_object(name):
    return new(NAMESPACES, name)
