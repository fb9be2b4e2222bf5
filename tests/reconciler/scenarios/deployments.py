"""How a deployment makes, adopts, reports on and prunes its revisions."""

import json

from reconciler import api
from tests.reconciler import steps as s
from tests.reconciler.builders import MANAGED, config_map, deployment, gate, revision
from tests.reconciler.vectors import EMPTY_PHASE, HASHES

A, B, OTHER = config_map("settings", "A"), config_map("settings", "B"), config_map("other")
UID = "configmap/settings", "metadata", "uid"
COMPLETED_AT = "revision/app-1", "status", "completedAt"
ONE_MINUTE = {"progressDeadlineMinutes": 1}
STRANGER = "namespace/default"
EMPTY = deployment(spec={"template": json.loads(EMPTY_PHASE)})
EMPTY_LABELS = MANAGED | {api.TEMPLATE_HASH_LABEL: HASHES[EMPTY_PHASE]}


def roll_out(number, *parts, **options):
    return [s.apply(deployment(*parts, **options)), s.rolled_out(f"app-{number}")]


def history(*numbers):
    return [step for n in numbers for step in roll_out(n, config_map("settings", str(n)))]


OVERDUE = [
    s.apply(deployment(gate("gate"), spec=ONE_MINUTE)),
    s.ready("app-1", "ObjectsNotReady"),
    s.rolling_out(),
    s.quiet(),
    s.minutes_pass(1),
    s.progressing(False, "ProgressDeadlineExceeded"),
]
FOREIGN_ON_TOP = [
    *roll_out(1, A),
    s.create(revision(3, gate("gate")), controller=STRANGER),
    s.progressing(False, "OwnerConflict", "app-3 is controlled by Namespace default (v1, UID"),
    s.apply(deployment(B)),
    s.progressing(False, "OwnerConflict"),
    s.revisions(active=[1, 3]),
]

SCENARIOS = {
    "04 the first rollout": [
        *roll_out(1, A, labels={"tier": "web"}),
        s.available(True, "Available"),
        s.ready("app-1"),
        s.controlled_by("revision/app-1", "cod/app"),
        s.has("revision/app-1", "metadata", "labels", "tier", value="web"),
        s.has(
            *("revision/app-1", "metadata", "labels", "apps.kubernetes.io/managed-by"),
            value="object-controller",
        ),
        s.has("revision/app-1", "metadata", "finalizers", value=[f"{api.GROUP}/teardown"]),
        s.controlled_by("configmap/settings", "revision/app-1"),
        s.has(
            *("configmap/settings", "metadata", "labels"),
            value={"app.kubernetes.io/managed-by": "olm.operatorframework.io"},
        ),
        s.has(
            *("configmap/settings", "metadata", "annotations"),
            value={"olm.operatorframework.io/revision": "1"},
        ),
        s.written_by("configmap/settings", ("cos-group/app", "Apply")),
    ],
    "05 A, B and A again": [
        *roll_out(1, A),
        s.note(*UID),
        *roll_out(2, B),
        s.says("settings", "B"),
        s.controlled_by("configmap/settings", "revision/app-2"),
        *roll_out(3, A),
        s.says("settings", "A"),
        s.ready("app-1", "Archived"),
        s.ready("app-2", "Archived"),
        s.revisions(active=[3], archived=[1, 2]),
        s.controlled_by("configmap/settings", "revision/app-3"),
        s.unchanged(*UID),
    ],
    "06 only the template makes revisions": [
        *roll_out(1, A, OTHER),
        *roll_out(1, A, OTHER),
        s.patch("cod/app", metadata={"labels": {"team": "blue"}}),
        *roll_out(1, A, OTHER, spec=ONE_MINUTE),
        *roll_out(1, A, OTHER, spec={"revisionHistoryLimit": 9}),
        s.revisions(active=[1]),
        *roll_out(2, A, OTHER, labels={"tier": "web"}),
        *roll_out(3, OTHER, A, labels={"tier": "web"}),
    ],
    "07 a malformed template label": [
        s.apply(deployment(A, labels={"not a key": "x"})),
        s.progressing(False, "InvalidSpecification", "not a key"),
        s.available(False, "NoActiveRevision"),
        s.revisions(),
        *roll_out(1, A),
    ],
    "08 the history limit": [
        s.create(revision(1, state="Archived"), controller=STRANGER),
        *history(2, 3, 4, 5, 6),
        s.revisions(active=[6], archived=[1, 2, 3, 4, 5]),
        s.patch("cod/app", spec={"revisionHistoryLimit": 2}),
        s.revisions(active=[6], archived=[1, 4, 5]),
        s.quiet(),
        s.revisions(active=[6], archived=[1, 4, 5]),
        s.patch("cod/app", spec={"revisionHistoryLimit": 0}),
        s.revisions(active=[6], archived=[1]),
    ],
    "09 the old revision serves while the new one is stuck": [
        *roll_out(1, A),
        s.apply(deployment(gate("gate"))),
        s.ready("app-2", "ObjectsNotReady"),
        s.quiet(),
        s.rolling_out(),
        s.available(True, "Available"),
        s.says("settings", "A"),
    ],
    "10 a collision outranks the deadline": [
        s.create(B),
        s.apply(deployment(A, spec=ONE_MINUTE)),
        s.progressing(False, "RevisionObjectCollision", "app-1"),
        s.minutes_pass(2),
        s.quiet(),
        s.progressing(False, "RevisionObjectCollision"),
        s.delete("configmap/settings"),
        s.rolled_out("app-1"),
        s.says("settings", "A"),
    ],
    "11 a half-finished handoff": [
        *roll_out(1, A),
        s.create(OTHER),
        s.apply(deployment(B, OTHER)),
        s.ready("app-2", "ObjectCollision"),
        s.ready("app-1", "Superseded"),
        s.phases("app-1", "Superseded"),
        s.available(False, "Unavailable"),
        s.revisions(active=[1, 2]),
        s.delete("configmap/other"),
        s.ready("app-1", "Archived"),
        s.rolled_out("app-2"),
    ],
    "12 the deadline fires with no event": [*OVERDUE, s.ready("app-1", "ObjectsNotReady")],
    "13 the deadline is not final": [
        *OVERDUE,
        s.set_deadline(30),
        s.rolling_out(),
        s.set_deadline(1),
        s.progressing(False, "ProgressDeadlineExceeded"),
        s.set_deadline(None),
        s.rolling_out(),
        s.set_deadline(1),
        s.progressing(False, "ProgressDeadlineExceeded"),
        s.open_gate("gate"),
        s.rolled_out("app-1"),
    ],
    "14 falling ill after completion": [
        s.apply(deployment(gate("gate"), spec=ONE_MINUTE)),
        s.exists("configmap/gate"),
        s.open_gate("gate"),
        s.rolled_out("app-1"),
        s.note(*COMPLETED_AT),
        s.minutes_pass(2),
        s.open_gate("gate", "no"),
        s.available(False, "Unavailable"),
        s.rolled_out("app-1"),
        s.open_gate("gate"),
        s.available(True, "Available"),
        s.unchanged(*COMPLETED_AT),
    ],
    "15a a foreign revision on top, archived": [
        *FOREIGN_ON_TOP,
        s.archive("app-3"),
        s.rolled_out("app-4"),
    ],
    "15b a foreign revision on top, deleted": [
        *FOREIGN_ON_TOP,
        s.delete("revision/app-3"),
        s.rolled_out("app-2"),
    ],
    "16 an unlabelled revision is left until it is labelled": [
        s.create(revision(1, A)),
        s.apply(deployment(A)),
        s.progressing(False, "UnmanagedRevision", "app-1"),
        s.revisions(active=[1]),
        s.patch("revision/app-1", metadata={"labels": MANAGED}),
        s.rolled_out("app-2"),
        s.controlled_by("revision/app-1", "cod/app"),
    ],
    "17 a labelled revision with the right hash is adopted": [
        s.create(revision(1, metadata={"labels": EMPTY_LABELS})),
        s.apply(EMPTY),
        s.rolled_out("app-1"),
        s.controlled_by("revision/app-1", "cod/app"),
        s.revisions(active=[1]),
    ],
    "18 numbers count the whole group, and end": [
        s.create(revision(3, state="Archived"), controller=STRANGER),
        *roll_out(4, A),
        s.create(revision(8, state="Archived"), controller=STRANGER),
        *roll_out(9, B),
        s.create(revision(api.MAX_REVISION, state="Archived"), controller=STRANGER),
        s.apply(deployment(A)),
        s.progressing(True, "NewClusterObjectSetProgressing", "no revision can be made"),
        s.revisions(active=[9], archived=[3, 4, 8, api.MAX_REVISION]),
    ],
    "19 deployments keep to themselves": [
        *roll_out(1, A),
        s.apply(deployment(OTHER, name="app-1")),
        s.rolled_out("app-1-1"),
        *roll_out(2, B),
        s.ready("app-1", "Archived"),
        s.delete("cod/app"),
        s.absent("revision/app-1", "revision/app-2", "configmap/settings"),
        s.ready("app-1-1"),
        s.controlled_by("configmap/other", "revision/app-1-1"),
    ],
}
