"""Whole clusters: who blocks, and what leads out."""

import asyncio
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.documents import read_file
from kubyl_kube.dump import Dump
from kubyl_kube.dump_files import read_dump
from kubyl_kube.objects import new
from kubyl_tui.domain.findings import Level
from kubyl_tui.features.readiness import assessment
from kubyl_tui.features.readiness.assessment import BLOCKED, UNKNOWN, Basis
from kubyl_tui.features.readiness.releases import Platform
from kubyl_tui.features.readiness.subjects import HUB_PACKAGES, OLM_V1
from kubyl_tui.features.readiness.ui.screens import details
from kubyl_tui.features.readiness.ways_out import Blockage, extension_ways
from kubyl_tui.olm import kinds
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogChannel, CatalogPackage, ChannelEntry
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.shell.session import Session
from tests.fleet.worlds import damaged
from tests.readiness.samples import (
    MAX_KUBERNETES,
    assessed,
    authored,
    channel,
    extension,
    installed,
    modes,
    offered,
    openshift,
    release,
    resolved,
    showcase,
)
from tests.support.shared import corpus, objects_at, recording

SKIPS = {"olm.skipRange": ">=1.0.0 <2.0.0"}
FITS = authored("4.22")


def head(annotations, name="stable", versions=("2.0.0",), **spec):
    return offered("app", channel("app", name, versions, annotations, **spec))


WAYS = {
    "an edge and a limit": (head(FITS | SKIPS), {}, "2.0.0 (stable)", "takes 1.0.0 in"),
    "another channel": (head(FITS | SKIPS, "fast"), {}, "2.0.0 (fast)", "change of channel"),
    "no edge": (head(FITS), {}, "maybe 2.0.0 (stable)", "Nothing shows an upgrade edge"),
    "entries are no edges": (
        head(FITS, versions=["2.0.0", "1.0.0"]),
        {},
        "maybe 2.0.0 (stable)",
        "edges are not shown",
    ),
    "no limit is no proof": (head(SKIPS), {}, "maybe 2.0.0 (stable)", "may still not fit"),
    "another kind of limit": (
        head(SKIPS | {MAX_KUBERNETES: "1.40"}),
        {},
        "maybe 2.0.0 (stable)",
        "may still not fit",
    ),
    "too new to go first": (
        head(FITS | SKIPS, minKubeVersion="1.34.0"),
        {},
        "maybe 2.0.0 (stable)",
        "needs Kubernetes 1.34.0 first",
    ),
    "blocked as well": (head(authored("4.20") | SKIPS), {}, "none seen", "Only heads"),
    "no downgrade": (head(FITS, versions=["0.9.0"]), {}, "none seen", "Only heads"),
    "not in its catalog": (offered("other", channel("o", "s", ["2.0.0"])), {}, "none seen", "olm/"),
    "no catalog to read": (openshift("4.20.1"), {}, "unknown", "could not be read"),
    "a waiting plan": (
        head({}),
        {"waiting": "1.1.0", "planned": resolved("4.21")},
        "1.1.0 (stable)",
        "install-app awaits approval",
    ),
    "a plan is the edge, and the head the limit": (
        head(FITS),
        {"waiting": "2.0.0", "planned": resolved()},
        "2.0.0 (stable)",
        "install-app awaits approval",
    ),
    "a plan shows what the head hides": (
        head(SKIPS),
        {"waiting": "2.0.0", "planned": resolved("4.20")},
        "none seen",
        "",
    ),
}


@pytest.mark.parametrize("name", WAYS)
async def test_way_out(name):
    package, options, expected, said = WAYS[name]
    objects = [*installed("app", "1.0.0", resolved("4.20"), **options), package]
    row = (await assessed(objects, "4.21"))["app"]
    assert (row.status, row.way_out) == (BLOCKED, expected)
    assert said in (row.ways[0].message if row.ways else row.no_way_out)
    assert len(row.ways) == len({(way.version, way.channel) for way in row.ways})


@pytest.mark.parametrize(
    ("old", "new_", "way_out"), [("4.20", "4.22", "2.0.0 (stable)"), ("4.22", "4.20", "unknown")]
)
async def test_both_csvs_of_an_upgrade_in_flight_count(old, new_, way_out):
    before = installed("app", "1.0.0", resolved(old), phase="Replacing")[1]
    after = installed("app", "2.0.0", resolved(new_), {"replaces": "app.v1.0.0"}, phase="Pending")
    (row,) = (await assessed([before, *after], "4.21")).values()
    assert (row.version, row.status, row.way_out) == ("1.0.0", BLOCKED, way_out)


async def test_two_operators_of_one_package_and_namespace_are_two_rows():
    objects = [*installed("app", "1.0.0"), installed("app", "2.0.0")[1]]
    cache = Session(Dump(objects), "it").new_cache()
    await OLM_V1.load(cache)
    assert len(set(map(OLM_V1.key, OLM_V1.rows(cache)))) == 2


async def test_extensions_are_judged_by_their_deployments_or_called_unknown():
    objects = [
        *extension("held", "1.0.0", authored("4.20")),
        *extension("silent", "1.0.0", {}),
        *extension("unseen", "1.0.0"),
    ]
    rows = await assessed(objects, "4.21")
    assert {name: row.status for name, row in rows.items()} == {
        "held": BLOCKED,
        "unseen": UNKNOWN,
        "silent": Basis.NO_LIMIT,
    }
    assert "OLM holds" in rows["held"].reasons[0].message
    assert rows["held"].way_out == "unknown"


def test_an_extensions_way_out_is_the_nearest_version_along_its_edges():
    limits = {"4.0.0": "4.23", "3.0.0": "4.21", "2.0.0": "4.20", "1.0.0": "4.20"}
    bundles = {
        f"app.v{v}": CatalogBundle(f"app.v{v}", v, properties=authored(m)["olm.properties"])
        for v, m in limits.items()
    }
    entries = tuple(map(ChannelEntry, bundles, [*list(bundles)[1:], ""]))
    package = CatalogPackage(
        "app", "stable", {"stable": CatalogChannel("stable", entries)}, bundles
    )
    reason = assessment.reason(Level.BLOCKER, "max-openshift-version", "")
    block = Blockage([reason], release("4.21"), Platform("v1.33.4", "4.20.6"))
    (way,) = extension_ways(Extension(extension("app", "1.0.0")[0]), package, block)
    assert str(way) == "3.0.0 (stable)"
    assert "2 hops" in way.message


async def test_a_real_bundle_with_a_limit():
    def csv(version):
        (path,) = corpus(f"bundles/hawtio-operator/{version}").rglob("*clusterserviceversion.yaml")
        return read_file(path)[:1]

    assert (await assessed(csv("0.3.0"), "4.9"))["hawtio-operator"].status == BLOCKED
    assert (await assessed(csv("0.3.0"), "4.8"))["hawtio-operator"].status == Basis.WITHIN_LIMIT
    assert (await assessed(csv("0.4.0"), "4.9"))["hawtio-operator"].status == Basis.NO_LIMIT


async def test_a_subscription_whose_csv_is_not_in_the_dump_is_unknown():
    rows = await assessed(read_dump(corpus("dumps/must-gather-metal")), "4.10")
    assert [row.status for row in rows.values()] == [*[UNKNOWN] * 2, Basis.NO_LIMIT]


RECORDED = {
    "all-namespaces-copied-csvs": ("beacon-operator", Basis.NO_KNOWN_BLOCKER, "passes"),
    "dependency-installed": ("shop-operator", BLOCKED, "Requires"),
    "upgradeable-awaiting-approval": ("vault-operator", UNKNOWN, "Pin the version"),
    "lifecycle-2-installed": ("keycloak-operator", UNKNOWN, "watch namespace"),
    "lifecycle-1-install-awaiting-approval": (
        "keycloak-operator",
        Basis.NOT_INSTALLED,
        "no CSV",
    ),
}


@pytest.mark.parametrize("name", RECORDED)
async def test_olm_v1_on_recordings(name):
    package, verdict, said = RECORDED[name]
    row = (await assessed(objects_at(recording(name))))[package]
    assert row.status == verdict
    assert said in row.reasons[0].message


async def test_a_head_is_a_way_to_olm_v1_only_for_what_heads_show():
    needs = [{"type": "olm.package.required", "value": {"packageName": "other"}}]
    narrow = installed("app", "1.0.0", spec={"installModes": modes("MultiNamespace")})
    dependent = installed("app", "1.0.0", resolved(more=needs))
    assert (await assessed([*narrow, head({})]))["app"].way_out == "maybe 2.0.0 (stable)"
    assert (await assessed([*dependent, head({})]))["app"].way_out == "none seen"


async def test_no_real_hub_package_is_cleared_from_its_head_alone():
    packages = objects_at(corpus("recordings/packagemanifests.json.gz"))
    cache = Session(Dump([*packages, new(kinds.CATALOG_SOURCES, "a", "olm")]), "it").new_cache()
    await HUB_PACKAGES.load(cache)
    rows = HUB_PACKAGES.rows(cache)
    assert len(rows) == 55
    assert {row.status for row in rows} == {BLOCKED, UNKNOWN}
    topology = next(row for row in rows if row.name == "rabbitmq-messaging-topology-operator")
    assert "RabbitmqCluster" in topology.reasons[0].message


@given(st.data(), st.sampled_from(["4.21", "1.34", None]))
def test_a_damaged_object_costs_no_other_row(data, target):
    planned = installed("app", "1.0.0", resolved("4.20"), waiting="2.0.0", planned=resolved("4.21"))
    victims = [*planned, head(FITS | SKIPS), *extension("ext", "1.0.0", authored("4.20"))]
    objects = [*deepcopy(showcase()), *damaged(data, victims)]
    rows = asyncio.run(assessed(objects, target))
    assert rows["telegraph"].status == BLOCKED
    assert all(details(None, row) and row.to_json() for row in rows.values())
