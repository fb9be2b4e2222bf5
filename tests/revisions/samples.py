"""Invented deployments and revisions, in every shape."""

import json
from datetime import timedelta

from kubyl_kube.objects import format_time
from kubyl_tui.features.revisions.phasing import USUAL_PROBES
from reconciler import api
from tests.support import builders
from tests.support.builders import encoded
from tests.support.screens import NOW

API_VERSION = api.DEPLOYMENTS.api_version
PASSWORD = "correct-horse"


def manifest(kind, name, namespace="default", api_version="v1", **fields):
    return builders.manifest(api_version, kind, name, namespace, **fields)


def config_map(name, message="A", namespace="default"):
    return builders.config_map(name, namespace, message=message)


def secret(name, password=PASSWORD, namespace="default"):
    return builders.secret(name, namespace, user="admin", password=password)


def workload(name, image, namespace="default"):
    spec = {"replicas": 2, **builders.deployment_spec(name, image, "app")}
    return manifest("Deployment", name, namespace, "apps/v1", spec=spec)


def content(probes=(), **phases):
    """A template's spec. A phase lists manifests, or `secretRef`s."""

    def entry(obj):
        if "key" in obj:
            return {"type": "SecretReference", "secretRef": obj}
        return {"type": "InlineManifest", "inlineManifest": obj}

    listed = [{"name": name, "objects": list(map(entry, objs))} for name, objs in phases.items()]
    spec = {"collisionProtection": "Prevent", "phases": listed}
    return spec | ({"progressionProbes": list(probes)} if probes else {})


def stored(name, obj):
    """A Secret that holds a manifest, and the reference to it."""
    holder = manifest("Secret", name, immutable=True, data={"object": encoded(json.dumps(obj))})
    return holder, {"name": name, "namespace": "default", "key": "object"}


def deployment(name, spec, **limits):
    return manifest(
        api.DEPLOYMENTS.kind, name, "", API_VERSION, spec={"template": {"spec": spec}, **limits}
    )


def condition(kind, status, reason, message="", generation=1):
    when = {"observedGeneration": generation, "lastTransitionTime": format_time(NOW)}
    return builders.condition(kind, status, reason, message, **when)


def saved(obj, minutes=600, owner=None, status=None, **metadata):
    """`obj` as a cluster would hold it."""
    metadata = obj["metadata"] | metadata
    metadata.setdefault("generation", 1)
    metadata["uid"] = f"uid-{obj['kind']}-{metadata['name']}"
    metadata["creationTimestamp"] = format_time(NOW - timedelta(minutes=minutes))
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata["ownerReferences"] = [reference | {"controller": True}]
    return obj | {"metadata": metadata} | ({"status": status} if status else {})


def revision(parent, number, spec, reason, *, minutes=600, ready=None, **status):
    name, archived = parent["metadata"]["name"], reason in ("Archived", "Archiving")
    state = {
        "group": name,
        "revision": number,
        "lifecycleState": "Archived" if archived else "Active",
    }
    obj = manifest(api.OBJECT_SETS.kind, f"{name}-{number}", "", API_VERSION, spec=spec | state)
    status["conditions"] = [condition("Ready", reason == "AllObjectsReady", reason)]
    if ready is not None:
        status["objectCounts"] = {"ready": ready}
    if reason in ("AllObjectsReady", "Archived"):
        status["completedAt"] = format_time(NOW - timedelta(minutes=minutes))
    return saved(obj, minutes, parent, status)


def reporting(obj, progressing, available=True, **metadata):
    rolling = progressing in ("NewClusterObjectSetProgressing", "RevisionPreconditionsNotMet")
    conditions = [
        condition("Available", available, "Available" if available else "Unavailable"),
        condition("Progressing", rolling, progressing),
    ]
    return saved(obj, status={"conditions": conditions}, **metadata)


def extension_revision(number, objects, *conditions, state="Active", labelled=True, **metadata):
    """As operator-controller 1.6 makes them."""
    spec = {
        "revision": number,
        "lifecycleState": state,
        "phases": [{"name": "deploy", "objects": [{"object": obj} for obj in objects]}],
        "previous": [{"name": f"ledger-{n}", "uid": f"u{n}"} for n in range(1, number)],
    }
    obj = manifest("ClusterExtensionRevision", f"ledger-{number}", "", API_VERSION, spec=spec)
    notes = {f"{api.GROUP}/package-name": "ledger", f"{api.GROUP}/bundle-version": f"0.{number}.0"}
    labels = {f"{api.GROUP}/owner": "ledger"} if labelled else {}
    status = {"conditions": list(conditions)}
    return saved(obj, 9000 // number, status=status, annotations=notes, labels=labels, **metadata)


def _held_up(phase, status, resource, name, message, group=""):
    detail = {"group": group, "resource": resource, "namespace": "default", "name": name}
    return {"name": phase, "status": status, "objectDetails": [detail | {"messages": [message]}]}


def _shop():
    holder, reference = stored("shop-9f2c", secret("shop-db", "battery-staple"))
    settings, web = config_map("shop-settings", "Spring sale"), workload("shop", "shop:1.5.0")
    route = manifest("Service", "shop-canary", spec={"ports": [{"port": 80}]})
    first = content(
        config=[config_map("shop-settings")], workloads=[workload("shop", "shop:1.3.2")]
    )
    second = content(
        USUAL_PROBES,
        config=[
            config_map("shop-settings", "Welcome"),
            config_map("shop-legacy"),
            secret("shop-db"),
        ],
        workloads=[workload("shop", "shop:1.4.0")],
    )
    third = content(USUAL_PROBES, config=[settings, reference], workloads=[web], publish=[route])
    shop = deployment("shop", third, progressDeadlineMinutes=10)
    shop = reporting(shop, "NewClusterObjectSetProgressing", available=False)
    probe = "status.updatedReplicas is 1, but status.replicas is 3"
    phases = [
        {"name": "config", "status": "Ready"},
        _held_up("workloads", "Stabilizing", "deployments", "shop", probe, "apps"),
        _held_up("publish", "Pending", "services", "shop-canary", "not created yet"),
    ]
    head = revision(shop, 3, third, "ObjectsNotReady", minutes=3, ready=2, observedPhases=phases)
    rolling = {"replicas": 3, "updatedReplicas": 1}
    return [
        shop,
        revision(shop, 1, first, "Archived"),
        revision(shop, 2, second, "Superseded", minutes=200, ready=1),
        head,
        holder,
        saved(config_map("shop-settings", "Edited by hand"), owner=head),
        saved(secret("shop-db", "battery-staple"), owner=head),
        saved(web, owner=head, status=rolling),
        saved(manifest("Service", "kubernetes")),
    ]


def _others():
    quota = content(config=[config_map("quotas"), secret("quota-token")])
    quotas = reporting(deployment("quotas", quota), "NewClusterObjectSetProgressed")
    dns = content(config=[config_map("dns")])
    resolver = reporting(deployment("resolver", dns), "RevisionObjectCollision", available=False)
    clash = _held_up("config", "Reconciling", "configmaps", "dns", "controlled by Addon core-dns")
    addon = saved(manifest("Addon", "core-dns", "", "example.com/v1"))
    ledger = extension_revision(
        2, [config_map("ledger", "B")], condition("Available", True, "Available")
    )
    return [
        quotas,
        revision(quotas, 1, quota, "AllObjectsReady", ready=2),
        resolver,
        revision(resolver, 1, dns, "ObjectCollision", minutes=40, ready=0, observedPhases=[clash]),
        saved(config_map("dns"), owner=addon),
        extension_revision(1, [config_map("ledger")], state="Archived"),
        ledger,
        saved(config_map("ledger", "B"), owner=ledger),
    ]


def world():
    """A rollout that waits on a probe, a settled one, a collision and an older shape."""
    return [*_shop(), *_others()]
