"""Invented operators, as bundle folders and as the objects that OLM makes of them."""

import gzip
import json
from base64 import b64encode
from datetime import UTC, datetime

from kubyl_kube.documents import files_at, read_file, to_yaml
from kubyl_kube.dump import Dump
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from kubyl_tui.features.review.record import PlanRecord
from kubyl_tui.features.review.ticket import ticket
from tests.support.builders import manifest as thing

OLM = "operators.coreos.com"
MODES = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def version(name="v1", spec=None, *, served=True, storage=True):
    schema = {"openAPIV3Schema": record(spec=spec or record(size=NUMBER))}
    return {"name": name, "served": served, "storage": storage, "schema": schema}


def crd(*versions, kind="Kiln", stored=(), **spec):
    plural = kind.lower() + "s"
    spec = {
        "group": "example.com",
        "names": {"kind": kind, "plural": plural},
        "scope": "Namespaced",
        "versions": list(versions) or [version()],
    } | spec
    status = {"status": {"storedVersions": list(stored)}} if stored else {}
    name = f"{plural}.example.com"
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec, **status)


def instance(name, /, kind="Kiln", namespace="works", api="v1", **spec):
    return thing(f"example.com/{api}", kind, name, namespace, spec=spec)


def rule(verbs, resources, groups="", **more):
    lists = {"verbs": verbs.split(), "resources": resources.split()}
    return lists | {"apiGroups": groups.split() or [""], **more}


def bundle(number, *files, package="kiln", cluster=(), local=(), modes=MODES, pod=(), **spec):
    """A CSV, then `files`."""
    labels = {"app": package}
    containers = [{"name": "manager", "image": f"registry.example.com/{package}:{number}"}]
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers, **dict(pod)}}
    install = {
        "deployments": [
            {"name": package, "spec": {"selector": {"matchLabels": labels}, "template": template}}
        ],
        "clusterPermissions": [{"serviceAccountName": package, "rules": list(cluster)}],
        "permissions": [{"serviceAccountName": package, "rules": list(local)}],
    }
    owned = [
        {
            "name": file["metadata"]["name"],
            "kind": file["spec"]["names"]["kind"],
            "version": file["spec"]["versions"][-1]["name"],
        }
        for file in files
        if file["kind"] == "CustomResourceDefinition"
    ]
    metadata = {"annotations": spec.pop("annotations", {})}
    spec = {
        "displayName": package.title(),
        "version": number,
        "install": {"strategy": "deployment", "spec": install},
        "installModes": [{"type": mode, "supported": mode in modes} for mode in MODES],
        "customresourcedefinitions": {"owned": owned},
    } | spec
    name = f"{package}.v{number}"
    csv = thing(f"{OLM}/v1alpha1", "ClusterServiceVersion", name, spec=spec, metadata=metadata)
    return [csv, *files]


def csv_and_crds(folder):
    """A bundle folder in the form that `bundle` gives, less its other files."""
    documents = [
        document for file in files_at(folder / "manifests") for document in read_file(file)
    ]
    crds = [d | {"status": {}} for d in documents if d["kind"] == "CustomResourceDefinition"]
    return [only(documents, "ClusterServiceVersion"), *crds]


def write_bundle(folder, files):
    (folder / "manifests").mkdir(parents=True)
    for number, file in enumerate(files):
        (folder / "manifests" / f"{number}.yaml").write_text(to_yaml(file))
    return folder


def waiting(*moves, namespace="works", targets=None, generation=2):
    """A namespace with one plan that awaits approval. Each move is an old bundle and a new one."""
    group_spec = {"targetNamespaces": [namespace] if targets is None else targets}
    plan_name = f"install-{generation}"
    objects = [
        thing("v1", "Namespace", namespace),
        thing(f"{OLM}/v1", "OperatorGroup", "group", namespace, spec=group_spec),
    ]
    steps = []
    for old, new in moves:
        objects += [*_installed(old, namespace), _unpacked(new, namespace)]
        objects.append(_subscription(old, new, namespace, plan_name))
        steps += _steps(old, new, namespace)
    spec = {
        "approval": "Manual",
        "approved": False,
        "generation": generation,
        "clusterServiceVersionNames": [_name(new) for _, new in moves],
    }
    status = {"phase": "RequiresApproval", "catalogSources": ["shelf"], "plan": steps}
    plan = thing(f"{OLM}/v1alpha1", "InstallPlan", plan_name, namespace, spec=spec, status=status)
    return [*objects, plan]


def _name(files):
    return files[0]["metadata"]["name"] if files else ""


def _package(files):
    return files[0]["metadata"]["name"].partition(".")[0]


def _installed(files, namespace):
    if not files:
        return []
    csv = files[0] | {"status": {"phase": "Succeeded"}}
    csv["metadata"] = csv["metadata"] | {"namespace": namespace}
    condition = thing(f"{OLM}/v2", "OperatorCondition", _name(files), namespace, spec={})
    return [csv, condition, *files[1:]]


def _subscription(old, new, namespace, plan_name):
    spec = {
        "name": _package(new),
        "channel": "stable",
        "source": "shelf",
        "sourceNamespace": namespace,
        "installPlanApproval": "Manual",
    }
    status = {
        "installedCSV": _name(old),
        "currentCSV": _name(new),
        "state": "UpgradePending",
        "installPlanRef": {"name": plan_name, "namespace": namespace},
        "lastUpdated": "2027-02-01T00:00:00Z",
    }
    return thing(
        f"{OLM}/v1alpha1", "Subscription", _package(new), namespace, spec=spec, status=status
    )


def _unpacked(files, namespace):
    data = {
        f"{number}.yaml": b64encode(b64encode(gzip.compress(to_yaml(file).encode()))).decode()
        for number, file in enumerate(files)
    }
    metadata = {"annotations": {"olm.contentEncoding": "gzip+base64"}}
    return thing("v1", "ConfigMap", _name(files), namespace, metadata=metadata, binaryData=data)


def _steps(old, new, namespace):
    package = {"packageName": _package(new), "version": new[0]["spec"]["version"]}
    reference = {
        "kind": "ConfigMap",
        "name": _name(new),
        "namespace": namespace,
        "catalogSourceName": "shelf",
        "catalogSourceNamespace": namespace,
        "replaces": _name(old),
        "properties": json.dumps({"properties": [{"type": "olm.package", "value": package}]}),
    }
    for file in new:
        group, _, api = file["apiVersion"].rpartition("/")
        resource = {
            "group": group,
            "version": api,
            "kind": file["kind"],
            "name": file["metadata"]["name"],
            "sourceName": "shelf",
            "sourceNamespace": namespace,
            "manifest": json.dumps(reference),
        }
        yield {"resolving": _name(new), "status": "Unknown", "resource": resource}


def only(objects, kind):
    (found,) = (obj for obj in objects if obj["kind"] == kind)
    return found


def without(objects, kind):
    return [obj for obj in objects if obj["kind"] != kind]


async def reviewed(objects, package="kiln", server="v1.34.3", *, foreign=False):
    """Unless `foreign`, the objects stand for all that the cluster has."""
    offered = thing("packages.operators.coreos.com/v1", "PackageManifest", "another", "works")
    dump = Dump([*objects, offered], version=server)
    dump.is_foreign_dump = foreign
    return await review_plan(dump, await waiting_plan(dump, package))


def page_of(review, details=True):
    return ticket([PlanRecord("", review)], now=datetime(2027, 3, 1, tzinfo=UTC), details=details)


def said(review, check):
    """The level and subject of each finding of one check."""
    return [(f.level, f.subject) for f in review.findings if f.check == check]


def alarms(review):
    return {(f.level, f.check) for f in review.findings if f.level != "info"}
