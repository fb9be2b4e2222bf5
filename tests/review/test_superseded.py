"""A plan that OLM has replaced waits for nobody, wherever it is met."""

import pytest

from kubyl_kube.dump import Dump
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from kubyl_tui.olm.join import Inventory, join
from kubyl_tui.olm.plans import Superseded
from kubyl_tui.olm.status import Status
from tests.review.invented import bundle, only, waiting
from tests.support.screens import app_on_dump, screen_text, select

KILN = bundle("1.0.0"), bundle("2.0.0")
OVEN = [], bundle("1.0.0", package="oven")


def later(move, phase):
    plan = only(waiting(move, generation=3), "InstallPlan")
    plan["status"]["phase"], plan["spec"]["approved"] = phase, phase != "RequiresApproval"
    return plan


def operator(objects):
    kinds = "Subscription", "ClusterServiceVersion", "InstallPlan"
    [row] = join(Inventory(*([o for o in objects if o["kind"] == kind] for kind in kinds)))
    return row


@pytest.mark.parametrize("phase", ["Installing", "Complete", "Failed"])
@pytest.mark.parametrize("move", [KILN, OVEN], ids=["its own", "a neighbour's"])
async def test_a_later_plan_leaves_none_waiting(move, phase):
    objects = [*waiting(KILN), later(move, phase)]
    with pytest.raises(Superseded, match="works/install-2 is superseded by install-3"):
        await waiting_plan(Dump(objects), "kiln")
    row = operator(objects)
    assert row.plan == (objects[-1] if move is KILN else {})
    assert row.status not in (Status.UPGRADE_AVAILABLE, Status.APPROVAL_REQUIRED)


def test_an_operator_that_the_later_plan_left_out_is_not_called_fine():
    row = operator([*waiting(KILN), later(OVEN, "RequiresApproval")])
    assert (row.status, "superseded by install-3" in row.reason) == (Status.BLOCKED, True)


async def test_a_later_plan_that_was_deleted_still_supersedes():
    objects = waiting(KILN)
    status = only(objects, "Subscription")["status"]
    status |= {"installPlanGeneration": 3, "installPlanRef": {"name": "install-3"}}
    with pytest.raises(Superseded, match="by install-3"):
        await waiting_plan(Dump(objects), "kiln")
    assert (await review_plan(Dump(objects), only(objects, "InstallPlan"))).superseded


async def test_a_superseded_plan_elsewhere_does_not_make_the_package_ambiguous():
    elsewhere = waiting(KILN, namespace="yard")
    dump = Dump([*waiting(KILN), later(KILN, "Complete"), *elsewhere])
    assert await waiting_plan(dump, "kiln") == only(elsewhere, "InstallPlan")


async def test_the_app_offers_no_review_of_a_superseded_plan():
    app = app_on_dump([*waiting(KILN), later(OVEN, "RequiresApproval")])
    async with app.run_test(size=(140, 40)) as pilot:
        await pilot.press("3")
        await select(pilot, "install-3")
        assert "Review" in screen_text(app)
        await select(pilot, "Superseded")
        await pilot.press("d")
        assert app.screen is app.workspace
        assert "Review" not in screen_text(app)
