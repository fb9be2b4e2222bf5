"""Following an install, and which first plans are approved without a second look."""

import pytest

from kubyl_tui.features.install.first_plan import (
    departures,
    surprises,
)
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.olm.following import UpgradePhase, progress_of
from tests.install.worlds import Whole, assessed, manifest_for, of_kind, one, operator_in, recorded

FIRST = "lifecycle-1-install-awaiting-approval"
STATES = {
    FIRST: ("keycloak", 2, UpgradePhase.AWAITS_APPROVAL),
    "lifecycle-2-installed": ("keycloak", 5, UpgradePhase.HEALTHY),
    "lifecycle-3-upgrade-awaiting-approval": ("keycloak", 5, UpgradePhase.HEALTHY),
    "lifecycle-4-replacing": ("keycloak", 5, UpgradePhase.HEALTHY),
    "stuck-unpack-pending": ("kettle", 1, UpgradePhase.UNDER_WAY),
    "stuck-unpack-failed": ("kettle", 1, UpgradePhase.FAILING),
    "stuck-missing-dependency": ("portal", 1, UpgradePhase.FAILING),
    "stuck-install-mode": ("compass", 4, UpgradePhase.FAILING),
    "stuck-deployment-installing": ("turbine", 4, UpgradePhase.UNDER_WAY),
    "stuck-deployment-timed-out": ("turbine", 4, UpgradePhase.FAILING),
}


@pytest.mark.parametrize("name", STATES)
def test_how_far_it_has_come(name):
    package, reached, outcome = STATES[name]
    found = progress_of(operator_in(recorded(name), f"{package}-operator"))
    assert (found.reached, found.phase) == (reached, outcome)


def test_a_plan_that_is_not_the_subscriptions_or_has_no_steps_yet_is_waited_out():
    for part, field in (("Subscription", "installPlanRef"), ("InstallPlan", "plan")):
        objects = recorded(FIRST)
        one(objects, part)["status"][field] = {"name": "another"} if part == "Subscription" else []
        assert (
            progress_of(operator_in(objects, "keycloak-operator")).phase == UpgradePhase.UNDER_WAY
        )


def test_a_subscription_that_vanishes_is_a_failure():
    assert progress_of(None).phase == UpgradePhase.UNDER_WAY
    assert progress_of(None, seen_before=True).phase == UpgradePhase.FAILING


async def request_for(package, version, catalog):
    csv = {"metadata": {"name": f"{package}.v{version}"}, "spec": {"version": version}}
    return (await assessed([], manifest_for(csv, package, catalog))).request


DEPARTURES = {
    "exactly it": (FIRST, "keycloak", "26.5.7", "community-catalog", ""),
    "another version": (FIRST, "keycloak", "26.6.0", "community-catalog", "does not install"),
    "another catalog": (FIRST, "keycloak", "26.5.7", "demo-catalog", "olm/community-catalog"),
    "a dependency": (
        *("dependency-awaiting-approval", "shop", "1.0.0", "demo-catalog"),
        "also moves database-operator 1.2.0",
    ),
    "a neighbour's upgrade": (
        *("shared-plan-awaiting-approval", "cache", "1.1.0", "demo-catalog"),
        "also moves mailer-operator 0.3.0 → 0.4.0",
    ),
}


@pytest.mark.parametrize("case", DEPARTURES)
async def test_departures(case):
    name, package, version, catalog, said = DEPARTURES[case]
    plan = next(p for p in of_kind(recorded(name), "InstallPlan") if not p["spec"]["approved"])
    found = " ".join(departures(await request_for(f"{package}-operator", version, catalog), plan))
    assert said in found if said else not found


@pytest.mark.parametrize(("resolving", "kind"), [("other.v1", "Role"), (None, "Subscription")])
async def test_a_step_that_belongs_to_nothing_listed_is_a_departure(resolving, kind):
    plan = one(recorded(FIRST), "InstallPlan")
    step = plan["status"]["plan"][-1]
    step["resolving"], step["resource"]["kind"] = resolving or step["resolving"], kind
    request = await request_for("keycloak-operator", "26.5.7", "community-catalog")
    assert f"also writes {kind}" in departures(request, plan)[0]


async def test_a_plan_that_replaces_an_installed_csv_is_no_first_install():
    objects = recorded("lifecycle-3-upgrade-awaiting-approval")
    plan = next(p for p in of_kind(objects, "InstallPlan") if not p["spec"]["approved"])
    said = surprises(await review_plan(Whole(objects), plan))
    assert "replaces the CSV keycloak-operator.v26.5.7" in said[0]


async def test_the_review_stops_what_the_catalog_could_not_tell():
    objects = recorded(FIRST)
    plan = one(objects, "InstallPlan")
    assert surprises(await review_plan(Whole(objects), plan)) == []
    assert "403" in surprises(await review_plan(Whole(objects, [("configmaps", "*")]), plan))[0]
    del one(objects, "OperatorGroup", "keycloak")["spec"]["targetNamespaces"]
    assert (
        "needs the install mode AllNamespaces"
        in surprises(await review_plan(Whole(objects), plan))[0]
    )
