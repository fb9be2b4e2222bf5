"""Drift, the inbox and the choice of contexts."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.dump import Dump
from kubyl_kube.errors import BadInput, Forbidden
from kubyl_tui.domain.lookups import frozen
from kubyl_tui.features.fleet.grid import Cluster, ClusterReach, FleetInstall, inbox, packages
from kubyl_tui.features.fleet.member import FleetMember
from kubyl_tui.features.fleet.members import Fleet
from kubyl_tui.features.fleet.subject import SUBJECT, cell_text, titles
from kubyl_tui.features.fleet.ui import inbox as fleet_inbox
from kubyl_tui.features.fleet.ui import pane
from kubyl_tui.olm import queries
from kubyl_tui.olm.status import Status
from kubyl_tui.shell.session import Session, chosen
from tests.fleet.worlds import damaged, operator
from tests.readiness.samples import extension
from tests.support.shared import objects_at, recording

NAMES = ["dev", "prod-eu", "prod-us", "odd[1]"]


def cluster(name, *versions, state=ClusterReach.READ):
    installs = [
        FleetInstall("app", "ns", version, "", Status.SUCCEEDED, "") for version in versions
    ]
    return Cluster(name, state, installs=installs)


async def read(objects):
    it = FleetMember("it", Dump(objects), "")
    await it.read_once()
    return it.cluster


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["prod-us", "dev"], ["prod-us", "dev"]),
        (["prod-us", "prod-*"], ["prod-us", "prod-eu"]),
        (["odd[1]"], ["odd[1]"]),
        ([], []),
    ],
)
def test_contexts_come_as_asked_for(patterns, expected):
    assert chosen(patterns, NAMES) == expected


def test_one_bad_pattern_among_good_ones_is_refused():
    with pytest.raises(BadInput, match=r"'stage-\*'.*prod-eu"):
        chosen(["dev", "stage-*"], NAMES)


def test_versions_are_ordered_as_versions():
    (row,) = packages([cluster("a", "1.9.0"), cluster("b", "1.10.0", "odd"), cluster("c")])
    assert row.versions == ["1.10.0", "1.9.0", "odd"]
    assert [cell_text(each, row) for each in row.clusters] == ["1.9.0", "1.10.0, odd", "absent"]


@given(st.lists(st.tuples(st.sampled_from(ClusterReach), st.sampled_from(["", "1.0.0", "2.0.0"]))))
def test_no_agreement_or_absence_is_claimed_for_what_was_not_read(drawn):
    clusters = [
        cluster(str(number), *[version][: bool(version and state.shows_installs)], state=state)
        for number, (state, version) in enumerate(drawn)
    ]
    clusters.append(cluster("known", "1.0.0"))
    (row,) = packages(clusters)
    unread = [each for each in clusters if each.state is not ClusterReach.READ]
    differs = any(i.version == "2.0.0" for each in clusters for i in each.installs)
    assert row.drift is (True if differs else None if unread else False)
    assert all(cell_text(each, row) != "absent" for each in unread)
    assert all(
        cell["operators"] != [] or cell["state"] == "read"
        for cell in SUBJECT.to_json(row)["clusters"]
    )
    assert [item.cluster for item in inbox(clusters)] == [
        each for each in unread if each.state is not ClusterReach.LOADING
    ]


INBOX = {
    "lifecycle-1-install-awaiting-approval": ["Approval required"],
    "lifecycle-4-replacing": [],
    "lifecycle-5-just-upgraded": [],
    "shared-plan-awaiting-approval": ["Upgrade available"] * 2,
    "stored-version-failed": ["Failed"],
    "upgradeable-held": ["Held"],
    "stuck-missing-package": ["Failed", "Upgrades blocked"],
    "stuck-no-group": ["Failed"],
}


@pytest.mark.parametrize("name", INBOX)
async def test_the_inbox_of_a_recording(name):
    found = inbox([await read(objects_at(recording(name)))])
    assert [item.trouble for item in found if item.install] == INBOX[name]


async def test_an_extension_and_an_operator_of_one_package_share_a_row():
    on_v0, on_v1 = await read(operator("app", "1.0.0")), await read(extension("app", "2.0.0"))
    (row,) = packages([on_v0, Cluster("other", on_v1.state, installs=on_v1.installs)])
    assert (row.drift, row.versions) == (True, ["2.0.0", "1.0.0"])


async def test_a_dump_without_operators_is_not_an_empty_cluster():
    assert (await read([])).state is ClusterReach.UNREADABLE


async def test_a_dump_without_subscriptions_may_hide_approvals():
    assert (await read(operator("app", "1.0.0")[1:])).state is ClusterReach.PARTLY_READ


async def test_a_namespace_filter_is_named_and_covers_extensions_too():
    objects = [*operator("app", "1.0.0", "mine"), *extension("elsewhere", "1.0.0")]
    cache = Session(Dump(objects), "it", "mine").new_cache()
    await SUBJECT.load(cache)
    assert [row.name for row in SUBJECT.rows(cache)] == ["app"]
    narrowed, partial = SUBJECT.notes(cache)
    assert "Only namespace mine" in narrowed and "may be partial" in partial


async def test_a_frozen_fleet_misses_a_later_change_and_the_live_one_does_not():
    cache = Session(Dump(operator("app", "1.0.0")), "it").new_cache()
    await (fleet := Fleet.of(cache)).refresh()
    still = Fleet.of(frozen(cache))
    [it] = fleet._connected()
    it.cache[queries.CSVS].put("MODIFIED", operator("app", "1.0.0", phase="Failed")[1])
    assert still.clusters()[0].installs[0].status is Status.SUCCEEDED
    assert fleet.clusters()[0].installs[0].status is Status.FAILED


async def test_rights_that_are_taken_away_leave_no_old_versions():
    it = FleetMember("it", source := Dump(operator("app", "1.0.0")), "")
    await it.read_once()

    async def refuse(*args, **options):
        raise Forbidden(403, "Forbidden", "no longer")

    source.list_all = refuse
    await it.read_once()
    assert (it.cluster.state, it.cluster.installs) == (ClusterReach.FORBIDDEN, ())


async def test_the_inbox_has_an_operator_whose_csv_is_gone():
    objects = [*operator("sound", "1.0.0"), operator("app", "1.0.0")[0]]
    assert [item.trouble for item in inbox([await read(objects)])] == ["Unknown"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["prod-eu", "prod-us"], ["prod-eu", "prod-us"]),
        (
            ["default/api-east-example-com:6443/admin", "default/api-west-example-com:6443/admin"],
            ["…east", "…west"],
        ),
        (["a-very-long-cluster-name", "a-very-long-cluster-name-2"], ["…name", "…name-2"]),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, expected):
    assert titles(names) == expected


@given(st.data())
def test_a_damaged_object_costs_no_other_row(data):
    victims = [*operator("app", "1.0.0", waiting="2.0.0"), *extension("ext", "1.0.0")]
    clusters = [asyncio.run(read([*operator("sound", "1.0.0"), *damaged(data, victims)]))]
    rows = {row.name: row for row in packages(clusters)}
    assert cell_text(clusters[0], rows["sound"]) == "1.0.0"
    assert all(pane.PANE.details(None, row) and SUBJECT.to_json(row) for row in rows.values())
    assert all(fleet_inbox.PANE.details(None, item) for item in inbox(clusters))
