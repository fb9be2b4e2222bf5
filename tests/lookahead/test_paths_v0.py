from dataclasses import replace
from itertools import product

import pytest
import yaml

from kubyl_kube.errors import BadInput
from kubyl_tui.domain.findings import Unread
from kubyl_tui.olm.paths.channels import chain_of, edge_to, edges_in
from kubyl_tui.olm.paths.namespace import NOT_READ, OperatorNamespace, VisibleCatalog
from kubyl_tui.olm.paths.path import StopCause
from kubyl_tui.olm.paths.requirements import Candidate
from kubyl_tui.olm.paths.resolver import resolve
from kubyl_tui.olm.paths.v0 import path_of
from tests.extensions.builders import indexed
from tests.lookahead.graphs import (
    EXTRA,
    MAIN,
    content,
    namespace,
    needs,
    needs_api,
    package,
    provides,
    random_packages,
)
from tests.support.shared import corpus, objects_at


def versions(path):
    return " ".join(hop.bundle.version for hop in path.hops)


RECORDED = {
    "chain": ("anchor", "", "1.1.0 1.2.0 2.0.0", None),
    "skips": ("beacon", "", "1.2.0 1.3.0", None),
    "range-in-the-middle": ("cleat", "", "1.3.0 2.0.0", None),
    "head-is-not-highest": ("davit", "", "1.5.0 2.0.0 1.5.0", StopCause.CIRCLE),
    "channel-switch": ("ensign", "v2", "2.0.0 2.1.0", None),
    "channel-switch-no-edge": ("fender", "v2", "", StopCause.NO_EDGE),
    "dependency-missing": ("galley", "", "2.0.0", StopCause.HELD),
    "held-by-a-dependent": ("hawser", "", "1.1.0", StopCause.HELD),
}


@pytest.mark.parametrize("folder", RECORDED)
def test_a_recorded_graph_gives_the_hops_that_olm_took(folder):
    name, channel, hops, cause = RECORDED[folder]
    objects = objects_at(corpus(f"graphs/{folder}/cluster.yaml.gz"))
    records = yaml.safe_load_all(corpus(f"graphs/{folder}/catalog.yaml").read_text())
    kinds = "Subscription", "ClusterServiceVersion", "CatalogSource"
    there = OperatorNamespace.of(
        folder, *([obj for obj in objects if obj["kind"] == k] for k in kinds)
    )
    subscription = there.subscription_to(f"{name}-operator")
    there = there.with_subscription(subscription._replace(channel=channel or subscription.channel))
    path = path_of(there.with_catalog(MAIN, content(list(records))), subscription.package)
    assert (versions(path), path.stop and path.stop.cause) == (hops, cause)
    assert not path.doubts and not path.unread


CHAIN = "1.0.0; 1.1.0; 2.0.0"
KITE = package("kite", stable=CHAIN)
CEL = "olm.constraint", {"cel": {"rule": "properties.exists(p, p.type == 'certified')"}}
CASES = {
    "nearest the head wins, not the highest": (
        package("kite", stable="1.0.0; 3.0.0 range=<1.1.0; 2.0.0 range=<1.1.0"),
        ["kite 1.0.0"],
        ("2.0.0", ""),
    ),
    "a skipped entry is never picked": (
        package("kite", stable="1.0.0; 1.1.0; 2.0.0 skips=1.1.0"),
        ["kite 1.0.0"],
        ("", "never picks that entry, because kite.v2.0.0 skips it"),
    ),
    "a range that holds its own version is no hop": (
        package("kite", stable="1.0.0; 1.1.0 range=<=1.1.0"),
        ["kite 1.0.0"],
        ("1.1.0", ""),
    ),
    "the installed version was pruned": (
        package("kite", stable="1.1.0 replaces=1.0.0; 2.0.0"),
        ["kite 1.0.0"],
        ("1.1.0 2.0.0", ""),
    ),
    "an invalid range": (
        package("kite", stable="2.0.0 range=>=1.0_<2.0"),
        ["kite 1.0.0"],
        ("", "ignores the invalid skipRange '>=1.0 <2.0' of kite.v2.0.0"),
    ),
    "two heads": (
        package("kite", stable="1.0.0; 1.1.0; 2.0.0 replaces=1.0.0"),
        ["kite 1.0.0"],
        ("", "more than one head: kite.v1.1.0, kite.v2.0.0"),
    ),
    "no head": (
        package("kite", stable="1.0.0 replaces=1.1.0; 1.1.0"),
        ["kite 1.0.0"],
        ("", "has no head"),
    ),
    "a circle of replaces below the head": (
        package("kite", stable="1.0.0 replaces=1.1.0; 1.1.0; 2.0.0"),
        ["kite 1.0.0"],
        ("", "`replaces` leads in a circle"),
    ),
    "a neighbour's package is gone": (
        KITE,
        ["kite 1.0.0", "string 1.0.0"],
        ("", "is installed or upgraded: Subscription string names the package string"),
    ),
    "a neighbour needs an API that the head drops": (
        package("kite", dict.fromkeys(["1.0.0", "1.1.0"], (provides("Tail"),)), stable=CHAIN)
        + package("string", {"1.0.0": [needs_api("Tail")]}, stable="1.0.0"),
        ["kite 1.0.0", "string 1.0.0"],
        ("1.1.0", "string 1.0.0 requires the API Tail (example.com/v1), but kite 2.0.0 does not"),
    ),
    "a neighbour provides the same API": (
        package("kite", {"2.0.0": [provides("Tail")]}, stable=CHAIN)
        + package("string", {"1.0.0": [provides("Tail")]}, stable="1.0.0"),
        ["kite 1.0.0", "string 1.0.0"],
        ("1.1.0", "both provide the API Tail"),
    ),
    "a dependency's dependency is missing": (
        package("kite", {"1.1.0": [needs("string", ">=1.0.0")]}, stable=CHAIN)
        + package("string", {"1.0.0": [needs("reel", "1.x")]}, stable="1.0.0"),
        ["kite 1.0.0"],
        ("", "but string 1.0.0 requires reel 1.x, which no catalog offers"),
    ),
    "olm.deprecated forbids a bundle": (
        package("kite", {"2.0.0": [("olm.deprecated", {})]}, stable=CHAIN),
        ["kite 1.0.0"],
        ("1.1.0", "olm.deprecated"),
    ),
    "a first install takes the head": (KITE, ["kite"], ("2.0.0", "")),
    "a first install wedges on the version that its entry replaces": (
        package("kite", stable="2.0.0 range=<2.0.0; 1.1.0"),
        ["kite"],
        ("1.1.0 2.0.0", "in a circle, 2.0.0 → 1.1.0 → 2.0.0"),
    ),
    "a first install falls back": (
        package("kite", {"2.0.0": [needs("reel", "1.x")]}, stable=CHAIN),
        ["kite"],
        ("1.1.0", "It withholds 2.0.0"),
    ),
}


@pytest.mark.parametrize(("records", "subscribed", "expected"), CASES.values(), ids=CASES)
def test_the_path_to_the_head(records, subscribed, expected):
    path = path_of(namespace(records, *subscribed), "kite")
    assert versions(path) == expected[0]
    assert expected[1] in path.stop.message if expected[1] else path.stop is None


TARGETS = {
    "on the way": ("1.1.0", "1.1.0", None),
    "with a v": ("v2.0.0", "1.1.0 2.0.0", None),
    "what is installed": ("1.0.0", "", None),
    "passed over": ("1.2.0", "1.1.0", "goes from 1.1.0 straight to 2.0.0, by its skipRange"),
    "older": ("0.9.0", "", "older than 1.0.0"),
    "in another channel": ("3.0.0", "1.1.0 2.0.0", "not in channel stable"),
}


@pytest.mark.parametrize(("to", "hops", "why"), TARGETS.values(), ids=TARGETS)
def test_the_path_to_a_version(to, hops, why):
    stable = "0.9.0; 1.0.0; 1.1.0; 1.2.0; 2.0.0 range=>=1.1.0_<2.0.0"
    records = package("kite", stable=stable, fast="2.0.0; 3.0.0")
    path = path_of(namespace(records, "kite 1.0.0"), "kite", to)
    assert versions(path) == hops
    assert why in path.stop.message if why else path.stop is None


def test_an_unknown_version_is_refused():
    with pytest.raises(BadInput, match=r"no version 1\.5\.0 of kite; it has 2\.0\.0, 1\.1\.0"):
        path_of(namespace(KITE, "kite 1.0.0"), "kite", "1.5.0")


def test_only_automatic_approval_goes_past_the_target():
    for automatic, beyond in ((True, ["2.0.0"]), (False, [])):
        path = path_of(namespace(KITE, "kite 1.0.0", automatic=automatic), "kite", "1.1.0")
        assert [hop.bundle.version for hop in path.beyond] == beyond


def test_a_first_install_can_start_at_a_version():
    assert versions(path_of(namespace(KITE, "kite"), "kite", "1.1.0")) == "1.1.0"
    assert (
        versions(path_of(namespace(KITE, "kite", starting="kite.v1.1.0"), "kite")) == "1.1.0 2.0.0"
    )


def test_with_no_channel_every_channel_counts():
    records = package("kite", stable="1.0.0; 1.1.0", fast="1.1.0; 2.0.0")
    path = path_of(namespace(records, "kite 1.0.0", channel=""), "kite")
    assert (versions(path), path.stop) == ("1.1.0 2.0.0", None)


def test_a_plan_that_waits_is_the_first_hop_even_if_the_catalog_has_moved_on():
    records = package("kite", stable="1.0.0; 1.1.0; 2.0.0 range=<2.0.0")
    waiting = namespace(records, "kite 1.0.0", planned="kite.v1.1.0")
    assert versions(path_of(waiting, "kite")) == "1.1.0 2.0.0"


def test_a_hop_waits_for_a_neighbour_and_brings_its_dependency():
    wants = {"1.1.0": [needs("string", ">=2.0.0"), needs_api("Reel")]}
    records = package("kite", wants, stable=CHAIN) + package("string", stable=CHAIN)
    records += package("reel", {"1.0.0": [provides("Reel")]}, stable="1.0.0")
    path = path_of(namespace(records, "kite 1.0.0", "string 1.0.0"), "kite", "1.1.0")
    assert [[str(hop.move) for hop in plan] for plan in path.plans] == [
        ["string 1.0.0 → 1.1.0"],
        ["kite 1.0.0 → 1.1.0", "string 1.1.0 → 2.0.0", "reel 1.0.0 (new)"],
    ]


def test_another_catalog_is_wanted_only_when_the_own_one_lacks_a_dependency():
    records = package("kite", {"2.0.0": [needs("reel", "1.x")]}, stable=CHAIN)
    reel = package("reel", stable="1.0.0")
    assert not path_of(
        namespace(records + reel, "kite 1.0.0").with_catalog(EXTRA, NOT_READ), "kite"
    ).unread
    lacking = namespace(records, "kite 1.0.0").with_catalog(EXTRA, NOT_READ)
    assert path_of(lacking, "kite").unread == {EXTRA: NOT_READ}
    assert versions(path_of(lacking.with_catalog(EXTRA, content(reel)), "kite")) == "1.1.0 2.0.0"


def test_a_dependency_comes_from_the_catalog_with_the_highest_priority():
    there = namespace(
        package("kite", {"2.0.0": [needs("reel", "1.x")]}, stable=CHAIN), "kite 1.1.0"
    )
    reel = content(package("reel", stable="1.0.0"))
    others = {
        ("olm", name): VisibleCatalog(("olm", name), reel, rank)
        for name, rank in (("a", 0), ("b", 5))
    }
    path = path_of(replace(there, catalogs=there.catalogs | others), "kite")
    assert path.plans[0][1].catalog == ("olm", "b")


def test_what_cannot_be_known_is_said():
    forbidden = namespace(KITE, "kite 1.0.0").with_catalog(MAIN, Unread("403"))
    assert path_of(forbidden, "kite").stop.cause == StopCause.UNKNOWN
    ruled = path_of(
        namespace(package("kite", {"2.0.0": [CEL]}, stable=CHAIN), "kite 1.0.0"), "kite"
    )
    assert versions(ruled) == "1.1.0 2.0.0" and "CEL" in ruled.doubts[0]
    rival = package("string", {"2.0.0": [needs("kite", "<2.0.0")]}, stable="1.0.0; 2.0.0")
    raced = path_of(namespace(KITE + rival, "kite 1.1.0", "string 1.0.0"), "kite")
    assert "at random" in raced.doubts[0]


def test_many_neighbours_do_not_multiply_the_search():
    names = [f"n{number}" for number in range(60)]
    records = [record for name in names for record in package(name, stable=CHAIN)]
    records += package("kite", {"2.0.0": [needs("reel", "1.x")]}, stable=CHAIN)
    there = namespace(records, "kite 1.0.0", *(f"{name} 1.0.0" for name in names))
    assert path_of(there, "kite").stop.cause == StopCause.HELD


def test_a_channel_has_edges_from_other_channels():
    kite = indexed(package("kite", stable="1.0.0", fast="2.0.0 range=<2.0.0; 2.1.0"))["kite"]
    assert [(e.start.version, e.end.version, e.field) for e in edges_in(kite, "fast")] == [
        ("1.0.0", "2.0.0", "skipRange"),
        ("2.0.0", "2.1.0", "replaces"),
    ]


def coexist(chosen):
    if any(each.has("olm.deprecated") for each in chosen):
        return False
    apis = [api for each in chosen for api in each.bundle.apis]
    needed = (requirement for each in chosen for requirement in each.requirements)
    return len(apis) == len(set(apis)) and all(any(map(r.met_by, chosen)) for r in needed)


def test_the_search_finds_the_first_solution_that_trying_everything_finds():
    solved = 0
    for seed in range(300):
        records = [record for listed in random_packages(seed).values() for record in listed]
        packages = indexed(records)
        oldest = {name: each.versions("stable")[-1] for name, each in packages.items()}
        there = namespace(records, *(f"{name} {each.version}" for name, each in oldest.items()))
        options = [
            [
                Candidate(name, packages[name].bundles[entry.name])
                for entry in chain_of(packages[name], "stable")
                if edge_to(entry, start)
            ]
            + [Candidate(name, start)]
            for name, start in oldest.items()
        ]
        best, found = next(filter(coexist, product(*options)), None), resolve(there)
        assert (best is None) == bool(found.failure), seed
        if best:
            assert set(there.after(found.plan).installed) == set(best), seed
            solved += 1
    assert 200 < solved < 300
