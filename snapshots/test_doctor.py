"""The Doctor tab, the answer to `w`, and a repair's preview."""

from pathlib import Path

import pytest

from kubyl_kube.changes import Plan
from kubyl_kube.dump import Dump
from kubyl_tui.app import KubylApp
from kubyl_tui.features.doctor.repairing import RepairPlan
from kubyl_tui.features.doctor.ui.preview import summary
from kubyl_tui.sandbox.samples import sample_objects
from kubyl_tui.shell.session import Session
from tests.doctor.builders import catalog, csv, group, planned, running, said, subscription
from tests.support.screens import NOW, checked, loaded, select, shows

SMALL, WIDE = (80, 24), (200, 40)
TYPO = said(
    "ResolutionFailed",
    "constraints not satisfiable: no operators found in package toastre in the catalog referenced"
    " by subscription toastre, subscription toastre exists",
)
REFUSAL = (
    'error validating existing CRs against new CRD\'s schema for "loaves.example.com": error'
    ' validating example.com/v1, Kind=Loaf "bakery/rye": updated validation is too restrictive:'
    " [].spec.slices: Invalid value: 40: must be at most 24"
)


def troubled():
    oven = subscription("oven", "2.0.0", namespace="bakery")
    new = {"replaces": "oven.v1.0.0"}
    return [
        *sample_objects(NOW),
        *(catalog(), group(), group("bakery"), group("lab"), group("lab", "second")),
        *running("mixer", TYPO),
        subscription("toastre", "", TYPO),
        subscription("scales", namespace="lab"),
        oven,
        planned(oven, "2.0.0", "Failed", REFUSAL),
        csv("oven", "1.0.0", "Replacing", "BeingReplaced", namespace="bakery"),
        csv("oven", "2.0.0", "Pending", "RequirementsNotMet", namespace="bakery", spec=new),
    ]


def doctor_on(objects, tab="doctor"):
    dump = Dump(objects)
    dump.taken_at = NOW
    return KubylApp(Session(dump, "sample", locked=True), tab=tab, now=lambda: NOW)


@pytest.mark.parametrize("size", [SMALL, WIDE], ids=["small", "wide"])
def test_tab(snap_compare, size):
    async def run(pilot):
        await shows(pilot, "Culprit")

    assert snap_compare(doctor_on(troubled()), terminal_size=size, run_before=run)


def test_nothing_wrong(snap_compare):
    async def run(pilot):
        await shows(pilot, "No problem found")

    app = doctor_on([catalog(), group(), *running("mixer")])
    assert snap_compare(app, terminal_size=SMALL, run_before=run)


def test_why_a_neighbour_is_blocked(snap_compare):
    async def run(pilot):
        await select(pilot, "mixer")
        await pilot.press("w")
        await shows(pilot, "Culprit")

    assert snap_compare(doctor_on(troubled(), "operators"), terminal_size=SMALL, run_before=run)


def test_preview(snap_compare):
    async def run(pilot):
        await shows(pilot, "Culprit")
        repair, host = (await loaded(pilot)).row.repairs[0], pilot.app.host
        backup = Path("~/.local/state/kubyl-tui/repairs/sample-1f0c/20270301-120000-oven.yaml")
        proposal = RepairPlan(Plan(None, repair.label, ()), repair, repair.cautions, backup)
        host.start(lambda: host.confirm(repair.label, summary(proposal), word=repair.word))
        dialog = await checked(pilot)
        dialog.query_one("Input").cursor_blink = False

    assert snap_compare(doctor_on(troubled()), terminal_size=SMALL, run_before=run)
