"""The order of waves, how an approval's progress is read, and when a verdict is current."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.cache import Cache
from kubyl_kube.dump import Dump
from kubyl_kube.errors import Unreachable
from kubyl_tui.domain.findings import Finding, Level, Section
from kubyl_tui.domain.rehearsal.outcomes import Cause, Refusal, State
from kubyl_tui.features.patching.approvals import Approval, stuck_operators, waves
from kubyl_tui.features.review.report import Review
from kubyl_tui.features.review.verdicts import Verdicts
from kubyl_tui.olm import queries
from kubyl_tui.olm.following import Approved, UpgradePhase
from kubyl_tui.olm.join import Inventory, join
from kubyl_tui.olm.plans import Move
from kubyl_tui.shell.session import Session
from tests.patching.estate import upgrade
from tests.review.invented import only
from tests.support import builders
from tests.support.screens import NOW
from tests.support.shared import objects_at, recording


def moving(package):
    return Move(package, f"{package}.v2.0.0", "2.0.0", f"{package}.v1.0.0", "1.0.0")


def planned(names, packages=lambda name: ["kiln"], **options):
    approvals = [
        Approval(Session(None, name, prod="prod" in name), Approved("", [moving(p)]), Review([]))
        for name in names
        for p in packages(name)
    ]
    return waves(approvals, **options)


def test_one_cluster_goes_alone_and_so_does_the_first_of_prod():
    names = ["prod1", "a", "prod2", "b", "prod3", "c"]
    found = [[own[0].session.name for own in wave] for wave in planned(names)]
    assert found == [["a"], ["b", "c"], ["prod1"], ["prod2", "prod3"]]


@given(
    clusters=st.dictionaries(
        st.sampled_from(["a", "b", "c", "d", "prod1", "prod2", "prod3"]),
        st.lists(st.sampled_from(["kiln", "loom", "mill"]), min_size=1, unique=True),
    ),
    in_order=st.booleans(),
)
def test_waves_keep_the_order_and_try_each_upgrade_on_one_cluster_first(clusters, in_order):
    found = planned(clusters, clusters.get, in_order=in_order)
    order = list(clusters) if in_order else sorted(clusters, key=lambda name: "prod" in name)
    flat = [each for wave in found for own in wave for each in own]
    wanted = [(name, package) for name in order for package in clusters[name]]
    assert [(each.session.name, each.subject.moves[0].package) for each in flat] == wanted
    tried = set()
    for wave in found:
        brought = {(each.upgrade, each.session.prod) for own in wave for each in own}
        assert len(wave) == 1 or brought <= tried
        assert len({prod for _, prod in brought}) == 1
        tried |= brought


def new(phase, version="2.0.0", **status):
    return builders.csv("kiln", version, phase=phase, status=status, replaces="kiln.v1.0.0")


OLD = builders.csv("kiln", "1.0.0")
HELD = {"reason": "OperatorConditionNotUpgradeable", "message": "busy"}
ENDS = {
    "the approval has not shown yet": ("RequiresApproval", [OLD], UpgradePhase.UNDER_WAY),
    "only the old version runs": ("Complete", [OLD], UpgradePhase.UNDER_WAY),
    "the new version starts": ("Complete", [OLD, new("Installing")], UpgradePhase.UNDER_WAY),
    "it runs, but steps remain": ("Installing", [OLD, new("Succeeded")], UpgradePhase.UNDER_WAY),
    "it runs, but a later step failed": ("Failed", [OLD, new("Succeeded")], UpgradePhase.FAILING),
    "the old version holds it": ("Complete", [OLD, new("Pending", **HELD)], UpgradePhase.FAILING),
    "it fails": (
        "Complete",
        [OLD, new("Failed", reason="InstallCheckFailed")],
        UpgradePhase.FAILING,
    ),
    "it runs": ("Complete", [OLD, new("Succeeded")], UpgradePhase.HEALTHY),
}


@pytest.mark.parametrize("name", ENDS)
def test_only_the_new_version_running_after_a_whole_plan_is_healthy(name):
    phase, csvs, expected = ENDS[name]
    plan = builders.install_plan("install-2", ["kiln.v2.0.0"], phase=phase)
    status = {"currentCSV": "kiln.v2.0.0", "installPlanRef": {"name": "install-2"}}
    found = join(Inventory([builders.subscription("kiln", "1.0.0", status=status)], csvs, [plan]))
    approved = Approved("operators", [moving("kiln")], "install-2")
    assert approved.progress(found, plan).phase is expected
    both = Approved("operators", [moving("kiln"), moving("loom")], "install-2")
    assert both.progress(found, plan).phase is not UpgradePhase.HEALTHY


@pytest.mark.parametrize("change", ["plan", "csv", "outage", "time"])
async def test_a_verdict_goes_the_moment_that_it_may_be_out_of_date(change):
    objects = upgrade("loom")
    cache = Cache(Dump(objects, version="v1.34.3"))
    cache.now, verdicts = lambda: NOW, Verdicts.of(cache)
    await cache.load(verdicts.queries)
    await verdicts.refresh()
    assert [each.text for each in verdicts.current().values()] == ["clean*"]
    if change == "plan":
        plan = only(objects, "InstallPlan")
        newer = plan | {"metadata": plan["metadata"] | {"resourceVersion": "9"}}
        cache[queries.INSTALL_PLANS].put("MODIFIED", newer)
    elif change == "csv":
        failed = only(objects, "ClusterServiceVersion") | {"status": {"phase": "Failed"}}
        cache[queries.CSVS].put("MODIFIED", failed)
    elif change == "outage":
        cache[queries.CSVS].error = Unreachable("no answer")
    else:
        cache.source.live, cache.now = True, lambda: NOW + timedelta(minutes=1)
    assert [each.text for each in verdicts.current().values()] == ["reviewing"]


async def test_the_doctor_names_why_a_recorded_operator_stays_installing():
    dump = Dump(objects_at(recording("stuck-deployment-installing")))
    ((key, trouble),) = (await stuck_operators(dump, "")).items()
    assert ("turbine" in key, "its image cannot be pulled" in trouble.message) == (True, True)


async def test_a_rehearsals_blocker_outlasts_reviews_that_send_no_dry_run():
    cache = Cache(Dump(upgrade("loom"), version="v1.34.3"))
    cache.source.live, cache.now, verdicts = True, lambda: NOW, Verdicts.of(cache)
    await verdicts.refresh()
    ((key, browsed),) = verdicts.current().items()
    (loom,) = browsed.review.operators
    refusal = Refusal(Cause.DENIED, "a policy denies it")
    refused = replace(loom.outcomes[0], state=State.REFUSED, refusal=refusal)
    blocker = Finding(Section.WORKLOAD, Level.BLOCKER, Cause.DENIED, "loom", refusal.message)
    loom = replace(loom, findings=[blocker], outcomes=[refused])
    verdicts.record(Review([loom], browsed.review.plan))
    cache.now = lambda: NOW + timedelta(minutes=10)
    await verdicts.refresh()
    await verdicts.close()
    assert (verdicts.current()[key].text, verdicts.current()[key].at) == ("blocked", NOW)


async def test_nothing_is_kept_of_a_plan_that_has_gone_or_of_its_earlier_surroundings():
    cache = Cache(Dump(upgrade("loom"), version="v1.34.3"))
    verdicts = Verdicts.of(cache)
    await verdicts.refresh()
    (subscription,) = cache.objects(queries.SUBSCRIPTIONS)
    for generation in (7, 8, 9):
        subscription["metadata"]["generation"] = generation
        await verdicts.catch_up()
    assert len(verdicts._rehearsals._histories) == 1
    cache[queries.INSTALL_PLANS].objects.clear()
    await verdicts.catch_up()
    await verdicts.close()
    assert not verdicts._rehearsals._histories
