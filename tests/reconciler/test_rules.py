"""The pure decisions: probes, ownership, and the limits of a status."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.kinds import CONFIG_MAPS
from reconciler import api, probes
from reconciler.conditions import clip
from reconciler.deployment_rules import decide
from reconciler.names import metadata_problems
from reconciler.ownership import Claim, claim_on
from reconciler.reports import ObjectReport, PhaseReport
from reconciler.revision_status import rollout_status
from tests.reconciler.builders import config_map, deployment, manifest, probe, revision, secret

NOW, LATER = datetime(2027, 1, 1, tzinfo=UTC), datetime(2027, 1, 2, tzinfo=UTC)
WIDGETS = {"groupKind": {"group": "example.com", "kind": "Widget"}}
READY = probe(WIDGETS, conditionEqual={"type": "Ready", "status": "True"})
SAME = probe(WIDGETS, fieldsEqual={"fieldA": "status.a", "fieldB": "status.b"})
ONE = probe(WIDGETS, fieldValue={"fieldPath": "status.a", "value": "1"})


def widget(**status):
    metadata = {"generation": 2, "labels": {"tier": "web"}}
    return manifest("Widget", "w", "example.com/v9", metadata=metadata, status=status)


def labelled(operator, *values, key="tier"):
    term = {"key": key, "operator": operator, "values": list(values)}
    return ONE | {"selector": {"type": "Label", "label": {"matchExpressions": [term]}}}


def ready(status, **more):
    return widget(conditions=[{"type": "Ready", "status": status, **more}])


PROBES = {
    "no probes, so not even staleness": (None, widget(observedGeneration=1), ""),
    "stale, though not selected": (labelled("In", "db"), widget(observedGeneration=1), "caught up"),
    "a generation that is no integer": (ONE, widget(observedGeneration="1", a="1"), ""),
    "another kind": (READY, config_map("a"), ""),
    "condition met": (READY, ready("True", observedGeneration=2), ""),
    "condition not met": (READY, ready("False"), 'is "False", not True'),
    "condition stale": (READY, ready("True", observedGeneration=1), "older generation"),
    "conditions malformed": (READY, widget(conditions="Ready"), "not reported"),
    "fields equal in depth": (SAME, widget(a={"x": [1], "y": 2}, b={"y": 2, "x": [1]}), ""),
    "fields both missing": (SAME, widget(), "status.a is missing"),
    "true is not 1": (SAME, widget(a=True, b=1), "status.a is true"),
    "value matches": (ONE, widget(a="1"), ""),
    "a number is not its text": (ONE, widget(a=1), 'is 1, not "1"'),
    "In selects": (labelled("In", "web"), widget(), "missing"),
    "NotIn passes over": (labelled("NotIn", "web"), widget(), ""),
    "NotIn selects the unlabelled": (labelled("NotIn", "x", key="k"), widget(), "missing"),
    "Exists selects": (labelled("Exists"), widget(), "missing"),
    "DoesNotExist passes over": (labelled("DoesNotExist"), widget(), ""),
}


@pytest.mark.parametrize(("wanted", "obj", "message"), PROBES.values(), ids=PROBES)
def test_probes(wanted, obj, message):
    found = probes.failures([wanted] if wanted else [], obj)
    assert [message in failure for failure in found] == ([True] if message else [])


def test_a_probe_does_not_quote_a_secret():
    secrets = {"groupKind": {"group": "", "kind": "Secret"}}
    wanted = probe(secrets, fieldValue={"fieldPath": "data.a", "value": "x"})
    assert probes.failures([wanted], secret(a=b"hunter2")) == ["data.a is (hidden), not (hidden)"]


@pytest.mark.parametrize(
    "bad",
    [labelled("In"), labelled("Exists", "a"), labelled("In", "a b"), labelled("Exists", key="")],
)
def test_a_bad_selector_cannot_be_built(bad):
    assert len(probes.problems([READY, labelled("In", "web"), bad])) == 1


def held(by=None, annotation=None):
    owners = [{"uid": by, "controller": True}] if by else [{"uid": "bystander"}]
    annotations = {api.REVISION_ANNOTATION: annotation} if annotation else {}
    return config_map("a", ownerReferences=owners, annotations=annotations)


OWNERSHIP = {  # For revision 5, under Prevent, IfNoController and None.
    "absent": (None, "ABSENT ABSENT ABSENT"),
    "ours": (held("self", "5"), "OURS OURS OURS"),
    "an older sibling's": (held("sibling", "4"), "INHERIT INHERIT INHERIT"),
    "a sibling's, unannotated": (held("sibling"), "INHERIT INHERIT INHERIT"),
    "a newer sibling's": (held("sibling", "10"), "SUPERSEDED SUPERSEDED SUPERSEDED"),
    "a sibling's, with our number": (held("sibling", "5"), "COLLISION COLLISION COLLISION"),
    "a stranger's": (held("stranger", "4"), "COLLISION COLLISION SEIZE"),
    "nobody's": (held(), "COLLISION SEIZE SEIZE"),
    "orphaned": (held(None, "4"), "COLLISION COLLISION COLLISION"),
}


@pytest.mark.parametrize(("live", "expected"), OWNERSHIP.values(), ids=OWNERSHIP)
def test_ownership(live, expected):
    fifth = revision(5, metadata={"uid": "self"})
    claims = [
        claim_on(live, fifth, protection, by_sibling="'sibling'" in str(live)).name
        for protection in ("Prevent", "IfNoController", "None")
    ]
    assert claims == expected.split()


def member(number, owner_uid="now", kind=api.DEPLOYMENTS, **metadata):
    owner = api.controller_reference(kind, {"metadata": {"name": "app", "uid": owner_uid}})
    return revision(number, metadata={"ownerReferences": [owner] if owner_uid else [], **metadata})


LEAVING = {"deletionTimestamp": "2027-01-01T00:00:00Z"}
GROUPS = {
    "an earlier deployment's": ([member(1, "before")], "NewClusterObjectSetProgressing", None),
    "a namesake of another kind": ([member(1, "x", CONFIG_MAPS)], "OwnerConflict", None),
    "the later spelling of the label": (
        [member(1, "", labels={api.MANAGED_BY_LABEL: api.REVISION_MANAGER})],
        "NewClusterObjectSetProgressing",
        None,
    ),
    "a foreign one below ours": ([member(1, "x"), member(2)], "NewClusterObjectSetProgressing", 3),
    "one that is slow to go still counts": (
        [member(7, "x", finalizers=["example.com/hold"], **LEAVING)],
        "NewClusterObjectSetProgressing",
        8,
    ),
}


@pytest.mark.parametrize(("group", "reason", "number"), GROUPS.values(), ids=GROUPS)
def test_next_revision(group, reason, number):
    decision = decide(deployment() | {"metadata": {"name": "app", "uid": "now"}}, group, "h", NOW)
    created = decision.create and api.revision_number(decision.create)
    assert (decision.progressing.reason, created) == (reason, number)


def test_metadata_rules():
    assert not metadata_problems({"example.com/a_b": ""}, {"Example.com/Note": "any text"})
    assert len(metadata_problems({"/a": "x", "a": "-"}, {"a/b/c": "", "big": "x" * 2**18})) == 4


@given(st.text(min_size=1), st.integers(1, 600))
def test_a_message_is_clipped_to_whole_characters(text, times):
    clipped = clip(text * times)
    assert 0 < len(clipped.encode()) <= 1024
    assert (text * times).startswith(clipped.removesuffix("…"))


def test_a_status_keeps_its_limits_and_its_times():
    def status_after(before, now, *problems):
        report = ObjectReport(CONFIG_MAPS.ref("a", "default"), Claim.OURS, True, problems)
        phases = [PhaseReport("main", (report,), its_turn=True)]
        return rollout_status(revision(1) | {"status": before}, {"main": "sha256:0"}, phases, now)

    done = status_after({}, NOW)
    assert status_after(done, LATER) == done
    ill = status_after(done, LATER, *map(str, range(30)))
    [phase] = ill["observedPhases"]
    assert ill["completedAt"] == phase["completedAt"] == "2027-01-01T00:00:00Z"
    assert phase["lastTransitionTime"] == "2027-01-02T00:00:00Z"
    messages = [*map(str, range(17)), "and 13 more"]
    place = {"resource": "configmaps", "namespace": "default", "name": "a"}
    assert phase["objectDetails"] == [place | {"messages": messages}]
