"""Pods, events, logs, holds and copies, from real recordings and from odd objects."""

from copy import deepcopy
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.dump import Dump
from kubyl_kube.objects import name_of, namespace_of
from kubyl_tui.features.manage import cautions, logs
from kubyl_tui.features.manage.apis import apis_of
from kubyl_tui.features.manage.conditions import OperatorConditionRow, conditions_subject
from kubyl_tui.features.manage.events import events_about, events_subject
from kubyl_tui.features.manage.examples import examples_of
from kubyl_tui.features.manage.subscription import SubscriptionState, effects
from kubyl_tui.features.manage.ui.activity import events_pane
from kubyl_tui.features.manage.ui.condition import condition_pane
from kubyl_tui.features.manage.ui.instances import apis_pane, instances_pane
from kubyl_tui.olm import upgradeable
from kubyl_tui.olm.copies import copied_operators
from kubyl_tui.olm.workloads import containers_of, is_made_by, pods_of
from kubyl_tui.shell.session import Session
from tests.manage import invented as kiln
from tests.support.screens import NOW
from tests.support.shared import objects_at, recording
from tests.support.spoiling import places
from widgets.details import Card

OP = kiln.operator(kiln.installed("ns"))


async def rows_of(subject, objects):
    cache = Session(Dump(objects), "sample").new_cache()
    await subject.load(cache)
    return subject.rows(cache)


async def test_both_pods_of_a_recorded_upgrade_are_found_with_their_states():
    objects = objects_at(recording("stuck-upgrade-deployment-timed-out"))
    pods = await pods_of(Dump(objects), kiln.operator(objects))
    assert [c.state for pod in pods for c in containers_of(pod)] == ["ImagePullBackOff", "Running"]
    assert all(is_made_by("rocket-operator", "Pod", name_of(pod)) for pod in pods)


async def test_a_neighbour_with_the_same_selector_keeps_its_pods():
    pods = [kiln.pod("ns", f"{name}-6d9f7c58b4-x7k2p") for name in ("kiln", "kiln-agent")]
    for pod in pods:
        owner = {"kind": "ReplicaSet", "name": name_of(pod)[:-6], "controller": True}
        pod["metadata"]["ownerReferences"] = [owner]
    assert await pods_of(Dump(pods), OP) == pods[:1]


@given(st.integers(1, 70))
def test_a_pod_is_known_by_its_name_however_that_was_cut_short(length):
    deployment = ("operator-" * 8)[:length]
    name = f"{deployment}-6d9f7c58b4-"[:58] + "x7k2p"
    assert is_made_by(deployment, "Pod", name)
    assert not is_made_by("x" + deployment[1:], "Pod", name)


def test_events_are_matched_by_kind_and_name_and_sorted_by_their_last_repeat():
    repeated = {"series": {"count": 4, "lastObservedTime": "2027-03-01T11:30:00.000000Z"}}
    events = [
        kiln.event("ns", "Subscription", "kiln", "A"),
        kiln.event("ns", "ReplicaSet", "kiln-6d9f7c58b4", "B", **repeated),
        kiln.event("ns", "InstallPlan", "install-next", "C", lastTimestamp="2027-03-01T10:00:00Z"),
        kiln.event("ns", "Service", "kiln", "NotOurs"),
        kiln.event("ns", "Pod", "kiln-agent-x7k2p", "NotOurs"),
    ]
    subscription = kiln.subscription("ns")
    subscription["status"]["currentCSV"] = "kiln.v1.1.0"
    op = kiln.operator([subscription, kiln.csv("ns")])
    found = events_about(op, events, [kiln.waiting_plan("ns")])
    assert [(e.text("reason"), e.count) for e in found] == [("B", 4), ("A", 1), ("C", 1)]


@given(st.text("a界\n\r\t\x1b[m"), st.integers(1, 5))
def test_a_log_is_plain_and_the_same_however_it_arrives(text, size):
    whole, pieces, data = logs.Log(), logs.Log(), text.encode()
    whole.take(data)
    for start in range(0, len(data), size):
        pieces.take(data[start : start + size])
    assert pieces.lines() == whole.lines()
    assert len(whole.lines()) >= text.count("\n")
    assert all(line.isprintable() for line in whole.lines())


def test_a_line_without_end_is_cut():
    log = logs.Log()
    for chunk in [*[b"x" * 2**16] * 100, b"\nnext\n"]:
        log.take(chunk)
    assert log.lines() == ["x" * logs.LONGEST_LINE + logs.CUT, "next"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("upgradeable-awaiting-approval", (True, "")),
        ("upgradeable-held", (True, "1.1.0")),
        ("upgradeable-overridden", (False, "")),
    ],
)
async def test_recorded_holds(name, expected):
    objects = objects_at(recording(name))
    first = (await rows_of(conditions_subject(kiln.operator(objects)), objects))[0]
    assert name_of(first.obj) == "vault-operator.v1.0.0"
    assert (first.held, first.held_version) == expected


async def test_conditions_and_events_follow_an_operator_that_upgrades_while_they_are_open():
    upgraded, held = kiln.subscription("ns"), kiln.holder("ns")
    upgraded["status"] = dict.fromkeys(upgraded["status"], "kiln.v2.0.0")
    held["metadata"]["name"] = "kiln.v2.0.0"
    event = kiln.event("ns", "ClusterServiceVersion", "kiln.v2.0.0", "InstallCheckFailed")
    objects = [upgraded, kiln.csv("ns", "2.0.0"), held, event]
    assert [row.held for row in await rows_of(conditions_subject(OP), objects)] == [True]
    assert [row.obj for row in await rows_of(events_subject(OP), objects)] == [event]


def test_clearing_a_hold_says_that_the_waiting_upgrade_starts():
    holding = kiln.holder("ns", [kiln.HOLD]) | {"status": {}}
    row = OperatorConditionRow(holding, kiln.csv("ns", "1.1.0", "Pending"))
    found = cautions.on_overriding(row, patch := upgradeable.clearing_patch(holding))
    assert patch == {"spec": {"overrides": None}}
    assert found[0].title == "The upgrade to 1.1.0 starts at once"


def test_a_recorded_copy_is_one_row_and_so_are_the_two_of_an_upgrade():
    objects = objects_at(recording("all-namespaces-copied-csvs"))
    seen = [o for o in objects if (o["kind"], namespace_of(o)) == (OP.csv["kind"], "team-a")]
    seen += [kiln.copy_of(csv, "team-a") for csv in kiln.held_upgrade("crafts")[1:3]]
    assert [(o.package, o.version, o.target, o.copied_from) for o in copied_operators(seen)] == [
        ("beacon-operator", "1.0.0", "", "operators"),
        ("kiln", "1.0.0", "1.1.0", "crafts"),
    ]


@pytest.mark.parametrize("odd", [None, 7, "[b]界\x1b[2J", [None, [1]], {"a": [1]}], ids=repr)
async def test_any_field_may_hold_anything(odd):
    ready = {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]}
    objects = deepcopy(
        [
            *kiln.held_upgrade("ns", overrides=[kiln.OTHER_OVERRIDE]),
            kiln.event("ns", "Pod", kiln.POD, "BackOff", count=3, source={"component": "kubelet"}),
            kiln.oven("big", "ns", ready),
            package := kiln.package("ns"),
            pod := kiln.pod("ns"),
        ]
    )
    cache = Session(Dump(objects), "sample").new_cache()
    host, op = SimpleNamespace(cache=cache, now=lambda: NOW), kiln.operator(objects)
    lists = [
        condition_pane(op),
        events_pane(op),
        instances_pane(op, apis_of(op.csv)[1], kiln.OVENS),
    ]
    for pane in lists:
        await pane.subject.load(cache)
        assert pane.subject.rows(cache)
    for obj in objects:
        body = {key: part for key, part in obj.items() if key not in ("kind", "metadata")}
        for parent, key in list(places(body)):
            holder = obj if parent is body else parent
            kept, holder[key] = holder[key], odd
            for pane in [*lists, apis_pane(op)]:
                for row in pane.subject.rows(cache):
                    assert all(isinstance(c.text(row, NOW), str) for c in pane.subject.columns)
                    for block in pane.details(host, row):
                        texts = block.lines if isinstance(block, Card) else sum(block.pairs, ())
                        assert all(isinstance(text, str) for text in (block.title, *texts))
            assert all(example.text("ns") for example in examples_of(op.csv))
            assert all(map(str, containers_of(pod)))
            assert effects(
                SubscriptionState(op.subscription, [], [], package), "other", "Automatic"
            )
            assert copied_operators([op.csv | {"metadata": kiln.copy_of(OP.csv, "b")["metadata"]}])
            holder[key] = kept
