"""Rules that the numbered scenarios do not reach."""

from kubyl_kube.objects import dig
from reconciler import api
from tests.reconciler import steps as s
from tests.reconciler.builders import (
    config_map,
    custom_kind,
    deployment,
    gate,
    manifest,
    phase,
    probe,
    revision,
    secret,
    stored,
    workload,
)

A, B, OTHER = config_map("settings", "A"), config_map("settings", "B"), config_map("other")
UID = "configmap/settings", "metadata", "uid"
UNMET = "PreconditionsNotMet"
WORKLOAD_VERSION = "workload/web", "metadata", "resourceVersion"
BAD_SELECTOR = probe(
    {"label": {"matchExpressions": [{"key": "a", "operator": "Near"}]}},
    fieldValue={"fieldPath": "a", "value": "b"},
)
AGGREGATED_ROLE = manifest(
    *("ClusterRole", "viewer", "rbac.authorization.k8s.io/v1", ""),
    aggregationRule={
        "clusterRoleSelectors": [
            {"matchLabels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}
        ]
    },
    rules=[],
)


@s.expectation
async def rules_are_filled_in(world):
    roles = await world.client.resolve(AGGREGATED_ROLE["apiVersion"], "ClusterRole")
    assert dig(await world.client.find(roles.ref("viewer")), "rules")


def credentials(**texts):
    return manifest("Secret", "login", stringData=texts)


@s.action
async def never_shown(world, text):
    revisions = await world.client.list_all(api.OBJECT_SETS)
    shown = [(r["status"], world.log(api.group_of(r))) for r in revisions]
    shown += [each.get("status") for each in await world.client.list_all(api.DEPLOYMENTS)]
    assert text not in repr(shown)


def pod(password):
    container = {"name": "main", "image": "example.invalid/app"}
    container["env"] = [{"name": "DB_PASSWORD", "value": password}]
    return {"restartPolicy": "Never", "containers": [container]}


def job(password):
    return manifest("Job", "migrate", "batch/v1", spec={"template": {"spec": pod(password)}})


SCENARIOS = {
    "a CRD and its instance share a revision": [
        s.apply(
            deployment(
                phase("kinds", custom_kind("Comet")),
                phase("instances", manifest("Comet", "halley", "example.com/v1")),
            )
        ),
        s.rolled_out("app-1"),
        s.counts("app-1", 2, 2, 2, 2),
    ],
    "a kind that is not served is named, and does not block teardown": [
        s.create(revision(1, manifest("Policy", "p", "nowhere.example.com/v1"))),
        s.ready("app-1", UNMET, "does not serve Policy"),
        s.phases("app-1", UNMET),
        s.archive("app-1"),
        s.ready("app-1", "Archived"),
    ],
    "an object that cannot be addressed is refused": [
        s.create(
            secret(odd=config_map("a/b", namespace="Not A Namespace"), nameless={"kind": "X"})
        ),
        s.create(revision(1, config_map("homeless", namespace=""))),
        s.create(revision(1, stored("odd"), group="odd")),
        s.create(revision(1, stored("nameless"), group="nameless")),
        s.ready("app-1", UNMET, "needs a namespace"),
        s.ready("odd-1", UNMET, "not a valid name"),
        s.ready("nameless-1", UNMET, "has no apiVersion"),
        *(s.archive(name) for name in ("app-1", "odd-1", "nameless-1")),
        *(s.ready(name, "Archived") for name in ("app-1", "odd-1", "nameless-1")),
    ],
    "a misspelt field is refused": [
        s.create(revision(1, A | {"dtaa": {}})),
        s.ready("app-1", UNMET, "dtaa"),
    ],
    "a probe that cannot be built": [
        s.apply(deployment(A, probes=[BAD_SELECTOR])),
        s.progressing(False, "RevisionInvalidSpecification", "Near"),
        s.absent("configmap/settings"),
    ],
    "fields that a later revision drops are removed": [
        s.create(
            revision(1, A | {"data": {"message": "A", "old": "x"}}, credentials(a="1", b="2"))
        ),
        s.ready("app-1"),
        s.create(revision(2, A, credentials(a="1"))),
        s.ready("app-2"),
        s.has("configmap/settings", "data", value={"message": "A"}),
        s.has("secret/login", "data", value={"a": "MQ=="}),
    ],
    "a value that the server rewrites is not drift": [
        s.create(revision(1, workload("web", resources={"limits": {"cpu": "0.5"}}), probes=())),
        s.ready("app-1"),
        s.note(*WORKLOAD_VERSION),
        s.stop_controller(),
        s.patch("revision/app-1", status={"objectCounts": None}),
        s.start_controller(),
        s.counts("app-1", 1, 1, 1, 1),
        s.unchanged(*WORKLOAD_VERSION),
    ],
    "the rules of an aggregated role are left to the control plane": [
        s.create(revision(1, AGGREGATED_ROLE)),
        rules_are_filled_in(),
        s.quiet(),
        never_shown("repaired"),
    ],
    "an addition inside an atomic field is drift": [
        s.create(revision(1, workload("web", args=["a"]), probes=())),
        s.ready("app-1"),
        s.note("workload/web", "spec"),
        s.apply(workload("web", args=["a", "b"])),
        s.logs("repaired Deployment default/web"),
        s.unchanged("workload/web", "spec"),
    ],
    "a later phase is only observed while an earlier one is unready": [
        s.create(revision(1, phase("a", gate("gate")), phase("b", A))),
        s.exists("configmap/gate"),
        s.open_gate("gate"),
        s.ready("app-1"),
        s.open_gate("gate", "no"),
        s.phases("app-1", "Stabilizing", "Ready"),
        s.patch("configmap/settings", data={"message": "edited"}),
        s.phases("app-1", "Stabilizing", "Pending"),
        s.says("settings", "edited"),
        s.open_gate("gate"),
        s.says("settings", "A"),
    ],
    "a collision in a later phase shows at once": [
        s.create(B, revision(1, phase("a", gate("gate")), phase("b", A))),
        s.ready("app-1", "ObjectCollision", "phase b"),
    ],
    "a superseded revision repairs what it still controls": [
        s.create(revision(1, A, OTHER, protection="None")),
        s.ready("app-1"),
        s.create(revision(2, B, gate("gate"))),
        s.ready("app-1", "Superseded"),
        s.patch("configmap/other", data={"message": "edited"}),
        s.says("other", "A"),
        s.says("settings", "B"),
    ],
    "an orphaned revision is adopted by a new deployment": [
        s.apply(deployment(A)),
        s.rolled_out("app-1"),
        s.note(*UID),
        s.delete("cod/app", "Orphan"),
        s.absent("cod/app"),
        s.apply(deployment(A)),
        s.rolled_out("app-1"),
        s.revisions(active=[1]),
        s.unchanged(*UID),
    ],
    "an orphaned object collides even with no protection": [
        s.create(revision(1, A)),
        s.ready("app-1"),
        s.delete("revision/app-1", "Orphan"),
        s.absent("revision/app-1"),
        s.create(revision(2, B, protection="None")),
        s.ready("app-2", "ObjectCollision", "orphaned"),
        s.archive("app-2"),
        s.ready("app-2", "Archived"),
        s.says("settings", "A"),
    ],
    "a hash from an unknown variant makes no revision": [
        s.apply(deployment(A)),
        s.rolled_out("app-1"),
        s.patch("revision/app-1", metadata={"labels": {api.TEMPLATE_HASH_LABEL: "theirs"}}),
        s.logs("under another hash"),
        s.quiet(),
        s.revisions(active=[1]),
        s.apply(deployment(B)),
        s.rolled_out("app-2"),
    ],
    "no refusal quotes a pod template": [
        s.apply(deployment(job("sesame-old"))),
        s.rolled_out("app-1"),
        s.apply(deployment(job("sesame"))),
        s.ready("app-2", UNMET, "spec.template: Invalid value: (withheld): field is immutable"),
        s.logs("field is immutable"),
        never_shown("sesame"),
        never_shown("DB_PASSWORD"),
    ],
    "no refusal quotes a difference or a single value": [
        s.apply(deployment(manifest("Pod", "one", spec=pod("sesame-old")))),
        s.rolled_out("app-1"),
        s.apply(deployment(manifest("Pod", "one", spec=pod("sesame")))),
        s.ready("app-2", UNMET, "pod updates may not change fields"),
        s.create(revision(1, workload("web", imagePullPolicy="sesame"), group="enum")),
        s.ready("enum-1", UNMET, "imagePullPolicy: Unsupported value: (withheld)"),
        s.create(revision(1, workload("web", args="sesame"), group="typed")),
        s.ready("typed-1", UNMET, "args"),
        never_shown("sesame"),
    ],
    "no refusal quotes a Secret": [
        s.create(secret(env=workload("web", imagePullPolicy="hunter2"))),
        s.create(revision(1, stored("env"))),
        s.create(revision(1, credentials(password=["hunter2"]), group="typed")),
        s.ready("app-1", UNMET, "imagePullPolicy"),
        s.ready("typed-1", UNMET, "withheld"),
        never_shown("hunter2"),
    ],
}
