"""How a revision writes, hands over and removes its objects."""

import gzip
import json

from reconciler import api
from tests.reconciler import steps as s
from tests.reconciler import vectors
from tests.reconciler.builders import (
    MANAGED,
    config_map,
    deployment,
    gate,
    inline,
    manifest,
    phase,
    revision,
    secret,
    stored,
    workload,
)

A, B, OTHER = config_map("settings", "A"), config_map("settings", "B"), config_map("other")
UID = "configmap/settings", "metadata", "uid"
VERSION = "configmap/settings", "metadata", "resourceVersion"
UNMET = "PreconditionsNotMet"
WORKLOAD_UP = {"conditions": [{"type": "Available", "status": "True"}]}
POKE = s.patch("revision/app-1", metadata={"labels": {"poked": "yes"}})

DEMO = manifest("Namespace", "demo", namespace="")
_, [GREETING] = vectors.first_phase(vectors.ONE_CONFIG_MAP)
DIGEST = vectors.FIRST_PHASE_DIGESTS[vectors.ONE_CONFIG_MAP]
GREETING_VERSION = "configmap/demo/greeting", "metadata", "resourceVersion"


def replace_secret(**fields):
    return [s.delete("secret/content"), s.create(secret(**fields))]


@s.action
async def settled_by_another_controller(world):
    template, then = json.loads(vectors.ONE_CONFIG_MAP), "2026-01-01T00:00:00Z"
    labels = MANAGED | {api.TEMPLATE_HASH_LABEL: vectors.HASHES[vectors.ONE_CONFIG_MAP]}
    theirs = revision(1, phase("config", GREETING), probes=(), metadata={"labels": labels})
    await s.create(deployment(spec={"template": template}))(world)
    await s.create(theirs, controller="cod/app")(world)
    observed = {"name": "config", "digest": DIGEST, "status": "Ready", "lastTransitionTime": then}
    await s.patch("revision/app-1", status={"completedAt": then, "observedPhases": [observed]})(
        world
    )
    owner = api.controller_reference(api.OBJECT_SETS, await world.get("revision/app-1"))
    marks = {
        "labels": {"app.kubernetes.io/managed-by": "olm.operatorframework.io"},
        "annotations": {"olm.operatorframework.io/revision": "1"},
        "ownerReferences": [owner],
    }
    await s.apply(GREETING | {"metadata": GREETING["metadata"] | marks}, "cos-group/app")(world)


SCENARIOS = {
    "20 each phase waits for the one before": [
        s.create(revision(1, phase("a", gate("a")), phase("b", gate("b")), phase("c", A))),
        s.phases("app-1", "Stabilizing", "Pending", "Pending"),
        s.absent("configmap/b", "configmap/settings"),
        s.open_gate("a"),
        s.phases("app-1", "Ready", "Stabilizing", "Pending"),
        s.delete("configmap/b"),
        s.exists("configmap/b"),
        s.quiet(),
        s.absent("configmap/settings"),
        s.open_gate("b"),
        s.phases("app-1", "Ready", "Ready", "Ready"),
        s.says("settings", "A"),
    ],
    "21 the counts": [
        s.create(revision(1, phase("a", workload("web")), phase("b", A))),
        s.counts("app-1", 2, 1, 1, 0),
        s.ready("app-1", "ObjectsNotReady", "condition Available"),
        s.patch("workload/web", status=WORKLOAD_UP),
        s.counts("app-1", 2, 2, 2, 2),
    ],
    "22a collision protection against an unowned object": [
        s.create(B, OTHER),
        s.note(*VERSION),
        s.create(revision(1, A)),
        s.ready("app-1", "ObjectCollision", "1 collision in phase main"),
        s.counts("app-1", 1, 0, 0, 0),
        s.unchanged(*VERSION),
        s.create(revision(1, A, group="free", protection="IfNoController")),
        s.controlled_by("configmap/settings", "revision/free-1"),
        s.create(revision(1, OTHER, group="any", protection="None")),
        s.controlled_by("configmap/other", "revision/any-1"),
    ],
    "22b object beats phase beats spec": [
        s.create(B, OTHER),
        s.create(
            revision(
                1,
                phase(
                    "a", OTHER, inline(A, collisionProtection="Prevent"), collisionProtection="None"
                ),
            )
        ),
        s.ready("app-1", "ObjectCollision"),
        s.controlled_by("configmap/other", "revision/app-1"),
        s.says("settings", "B"),
    ],
    "23 another group's object": [
        s.create(revision(1, A), controller="namespace/default"),
        s.ready("app-1"),
        s.create(revision(2, B, group="strict"), controller="namespace/default"),
        s.create(revision(2, B, group="free", protection="IfNoController")),
        s.ready("strict-2", "ObjectCollision", "ClusterObjectSet app-1"),
        s.ready("free-2", "ObjectCollision"),
        s.says("settings", "A"),
        s.create(revision(1, B, group="any", protection="None"), controller="namespace/default"),
        s.controlled_by("configmap/settings", "revision/any-1"),
        s.ready("app-1", "ObjectCollision"),
    ],
    "24 standalone revisions hand over": [
        s.create(revision(1, A, OTHER), controller="namespace/default"),
        s.ready("app-1"),
        s.note(*UID),
        s.create(revision(2, B)),
        s.ready("app-1", "Archived"),
        s.absent("configmap/other"),
        s.unchanged(*UID),
        s.written_by("configmap/settings", ("cos-group/app", "Apply")),
    ],
    "25 drift is repaired, and additions survive": [
        s.create(revision(1, A)),
        s.ready("app-1"),
        s.patch("configmap/settings", data={"message": "edited", "extra": "mine"}),
        s.has("configmap/settings", "data", value={"message": "A", "extra": "mine"}),
        s.patch("configmap/settings", metadata={"labels": None}),
        s.has("configmap/settings", "metadata", "labels", api.MANAGED_BY_LABEL, value=api.GROUP),
    ],
    "26 the dry run refuses": [
        s.create(revision(1, A, config_map("lost", namespace="later"))),
        s.create(revision(1, manifest("Pod", "hollow", spec={}), group="pod")),
        s.ready("app-1", UNMET, '"later" not found'),
        s.ready("pod-1", UNMET, "containers"),
        s.phases("pod-1", "InvalidSpecification"),
        s.absent("configmap/settings"),
        s.create(manifest("Namespace", "later", namespace="")),
        s.ready("app-1"),
    ],
    "27 static checks": [
        s.create(revision(1, phase("a", OTHER, A), phase("b", B))),
        s.ready("app-1", UNMET, "listed 2 times"),
        s.create(
            revision(
                1,
                OTHER,
                config_map(
                    "owned",
                    ownerReferences=[{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"}],
                ),
                group="owned",
            )
        ),
        s.ready("owned-1", UNMET, "ownerReferences"),
        s.absent("configmap/other", "configmap/settings", "configmap/owned"),
    ],
    "28 manifests in a Secret": [
        s.apply(DEMO),
        s.create(secret(plain=A, zipped=gzip.compress(json.dumps(GREETING).encode()))),
        s.create(revision(1, phase("config", stored("zipped")))),
        s.create(revision(1, stored("plain"), group="plain")),
        s.has("configmap/demo/greeting", "data", value={"text": "hello"}),
        s.says("settings", "A"),
        s.phases("app-1", DIGEST, field="digest"),
        s.archive("app-1"),
        s.absent("configmap/demo/greeting"),
    ],
    "29 a Secret that cannot be used": [
        s.create(secret(immutable=False, a=A)),
        s.apply(deployment(stored("a"))),
        s.ready("app-1", UNMET, "not immutable: Secret default/content"),
        s.progressing(True, "RevisionPreconditionsNotMet", "app-1"),
        *replace_secret(a=A, yaml=b"kind: ConfigMap"),
        s.rolled_out("app-1"),
        s.create(revision(1, stored("b"), group="keyless")),
        s.create(revision(1, stored("yaml"), group="garbled")),
        s.ready("keyless-1", UNMET, "has no key b"),
        s.ready("garbled-1", UNMET, "not a JSON object"),
    ],
    "30 a Secret whose content was swapped": [
        s.create(secret(a=A), revision(1, stored("a"))),
        s.ready("app-1"),
        *replace_secret(a=B),
        POKE,
        s.ready("app-1", UNMET, "main"),
        s.says("settings", "A"),
        *replace_secret(a=A),
        s.ready("app-1"),
    ],
    "31 a Secret that is missing": [
        s.create(revision(1, stored("a"))),
        s.ready("app-1", "Pending", "not found"),
        s.create(secret(a=A)),
        s.ready("app-1"),
        s.delete("secret/content"),
        POKE,
        s.logs("not found", times=3),
        s.ready("app-1"),
    ],
    "32 teardown runs backwards, and keeps the finalizer until the end": [
        s.create(revision(1, phase("a", A), phase("b", OTHER))),
        s.ready("app-1"),
        s.patch("configmap/other", metadata={"finalizers": ["example.com/hold"]}),
        s.archive("app-1"),
        s.ready("app-1", "Archiving", "example.com/hold"),
        s.phases("app-1", "Pending", "Archiving"),
        s.counts("app-1", 2, 2, 0, 0),
        s.exists("configmap/settings"),
        s.has("revision/app-1", "metadata", "finalizers", value=[api.TEARDOWN_FINALIZER]),
        s.patch("configmap/other", metadata={"finalizers": None}),
        s.has("revision/app-1", "metadata", "finalizers", value=None),
        s.ready("app-1", "Archived"),
        s.phases("app-1", "Archived", "Archived"),
        s.counts("app-1", 2, 0, 0, 0),
        s.absent("configmap/settings", "configmap/other"),
    ],
    "33 taking over a settled deployment changes nothing": [
        s.stop_controller(),
        s.apply(DEMO),
        settled_by_another_controller(),
        s.note(*GREETING_VERSION),
        s.start_controller(),
        s.ready("app-1"),
        s.rolled_out("app-1"),
        s.revisions(active=[1]),
        s.unchanged(*GREETING_VERSION),
    ],
}
