"""What a dump that others made does not hold may still be in the cluster."""

import json

import pytest

from kubyl_tui.cli import main
from tests.review.invented import (
    NUMBER,
    alarms,
    bundle,
    crd,
    instance,
    record,
    reviewed,
    thing,
    version,
    waiting,
    without,
)
from tests.support.shared import corpus

SMALL = crd(version(spec=record(size=NUMBER | {"maximum": 5})))
POT = crd(kind="Pot")
CONVERTED = crd(version(), version("v2", storage=False), conversion={"strategy": "Webhook"})
NAMED = record(spec=record(size=NUMBER), metadata=record(name={"type": "string", "maxLength": 4}))
SHORT_NAMES = crd(version() | {"schema": {"openAPIV3Schema": NAMED}})


def upgrade(old, new):
    move = bundle("1.0.0", *old), bundle("2.0.0", *new)
    return [*waiting(move), instance("a", size=1), instance("p", "Pot")]


ANOTHER_CONDITION = thing("operators.coreos.com/v2", "OperatorCondition", "oven.v1", "works")
LACKS = {
    "instances that would be refused": (upgrade([crd()], [SMALL]), "instances"),
    "instances that would lose a field": (
        upgrade([crd()], [crd(version(spec=record(other=NUMBER)))]),
        "instances",
    ),
    "instances that would be left behind": (upgrade([crd(), POT], [crd()]), "instances"),
    "instances whose name would be too long": (upgrade([crd()], [SHORT_NAMES]), "instances"),
    "an answer of the conversion webhook": (upgrade([CONVERTED], [CONVERTED]), "instances"),
    "a CRD of the running CSV": (
        [*without(upgrade([crd()], [SMALL]), "CustomResourceDefinition"), POT],
        "instances",
    ),
    "its OperatorCondition": (
        [*without(upgrade([], []), "OperatorCondition"), ANOTHER_CONDITION],
        "upgradeable",
    ),
}


@pytest.mark.parametrize(("objects", "check"), LACKS.values(), ids=LACKS)
async def test_what_it_may_lack_is_unchecked(objects, check):
    whole, foreign = await reviewed(objects), await reviewed(objects, foreign=True)
    assert ("unchecked", check) in alarms(foreign) - alarms(whole)


@pytest.mark.parametrize("old", [[SMALL], [POT]], ids=["a wider schema", "a new CRD"])
async def test_where_instances_do_not_matter_it_is_a_note(old):
    review = await reviewed(upgrade(old, [crd(), POT]), foreign=True)
    notes = [f.subject for f in review.findings if "instances may be missing" in f.message]
    assert (review.verdict, "kilns.example.com" in notes) == ("clean", True)


def test_accepting_warnings_does_not_pass_a_partial_dump(capsys):
    path = str(corpus("reports/partial-dump.json"))
    status = main(["review", "queue-operator", "--from", path, "--accept", "warning", "-o", "json"])
    findings = json.loads(capsys.readouterr().out)["findings"]
    [doubt] = [f for f in findings if "instances may be missing" in f["message"]]
    assert (status, doubt["level"]) == (1, "unchecked")
