import random

import pytest
import semver

from kubyl_tui.domain.versions import Version, parse
from kubyl_tui.olm.fbc import store
from kubyl_tui.olm.v1 import kinds, resolution
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.eligibility import Support, judge
from kubyl_tui.olm.v1.extension import Installed
from kubyl_tui.olm.v1.outlook import outlook_of
from kubyl_tui.olm.v1.resolution import Edges, course, offers
from tests.extensions.builders import catalog, extension, indexed, kite, real_records

CHAIN = {"1.0.0": "", "1.1.0": "1.0.0", "1.2.0": "1.1.0"}
SKIPPING = CHAIN | {"1.3.0": {"replaces": "kite.v1.2.0", "skips": ["kite.v1.1.0"]}}
DEAD_END = {"stable": CHAIN | {"2.0.0": "1.2.0"}, "lts": {"1.0.0": "", "1.5.0": "1.0.0"}}
PATHS = {
    "replaces": (kite(stable=CHAIN), {}, "1.1.0 replaces, 1.2.0 replaces"),
    "skips": (kite(stable=SKIPPING), {}, "1.1.0 replaces, 1.3.0 skips"),
    "skipRange": (kite(stable=CHAIN | {"2.0.0": {"skipRange": "<2.0.0"}}), {}, "2.0.0 skipRange"),
    "bad skipRange": (kite(stable={"1.0.0": "", "2.0.0": {"skipRange": "<2"}}), {}, ""),
    "from a bundle that has gone": (kite(stable={"1.1.0": "1.0.0"}), {}, "1.1.0 replaces"),
    "round a dead end": (kite(**DEAD_END), {}, "1.1.0 replaces, 1.2.0 replaces, 2.0.0 replaces"),
    "in its channels": (kite(**DEAD_END), {"channels": ["lts"]}, "1.5.0 replaces"),
    "not to a deprecated end": (kite(stable=CHAIN, deprecated=["1.2.0"]), {}, "1.1.0 replaces"),
    "a cycle": (kite(stable={"1.0.0": "1.1.0", "1.1.0": "1.0.0"}), {}, "1.1.0 replaces"),
}


@pytest.mark.parametrize(("records", "asked", "expected"), PATHS.values(), ids=PATHS)
def test_path(records, asked, expected):
    path = outlook_of(extension("1.0.0", **asked), [catalog(records)]).path
    assert ", ".join(f"{hop.bundle.version} {hop.edge}" for hop in path) == expected


@pytest.mark.parametrize("reach", [1, 10**6], ids=["narrow ranges", "broad ranges"])
def test_ten_times_the_versions_are_not_a_hundred_times_the_work(monkeypatch, reach):
    compared = []

    class Counted(Version):
        def __ge__(self, other):
            compared[-1] += 1
            return super().__ge__(other)

    monkeypatch.setattr(resolution, "parse", lambda text: Counted(*parse(text)))
    for size in (50, 500):
        ranges = {
            f"1.{n}.0": {"skipRange": f">=1.{max(0, n - reach)}.0 <1.{n}.0"} for n in range(size)
        }
        compared.append(0)
        path = Edges(indexed(kite(stable=ranges))["kite"], ()).path_from(Installed("", "1.0.0"))
        assert path[-1].bundle.version == f"1.{size - 1}.0"
    assert compared[1] < 20 * compared[0]


def test_an_unread_catalog_makes_the_path_unknown_only_if_selected():
    unread = ClusterCatalog(catalog([], "other").obj, None, "403")
    catalogs = [catalog(kite(stable=CHAIN)), unread]
    assert outlook_of(extension("1.0.0"), catalogs).unknown.endswith("other is unknown: 403")
    selector = {"matchLabels": {kinds.CATALOG_NAME_LABEL: "main"}}
    assert len(outlook_of(extension("1.0.0", selector=selector), catalogs).path) == 2


ONE = [catalog(kite(stable=CHAIN))]
COURSES = {
    "a first install takes the highest": (extension(), ONE, "main/1.2.0"),
    "unpinned goes hop by hop": (extension("1.0.0"), ONE, "main/1.1.0 main/1.2.0"),
    "a range stops it": (extension("1.0.0", version="<1.2"), ONE, "main/1.1.0"),
    "a pin stays": (extension("1.0.0", version="1.0.0"), ONE, ""),
    "a pin two hops away fails": (extension("1.0.0", version="1.2.0"), ONE, "none"),
    "unless self-certified": (
        extension("1.2.0", version="1.0.0", upgradeConstraintPolicy="SelfCertified"),
        ONE,
        "main/1.0.0",
    ),
    "a channel without it fails": (
        extension("1.2.0", version="1.2.0", channels=["lts"]),
        [catalog(kite(**DEAD_END))],
        "none",
    ),
    "the highest hop, even to a dead end": (
        extension("1.0.0"),
        [catalog(kite(**DEAD_END))],
        "main/1.5.0",
    ),
    "priority beats version": (
        extension(),
        [*ONE, catalog(kite(stable={"0.1.0": ""}), "team", 5)],
        "team/0.1.0",
    ),
    "deprecation beats priority": (
        extension(),
        [*ONE, catalog(kite(stable={"2.0.0": ""}, deprecated=["2.0.0"]), "team", 5)],
        "main/1.2.0",
    ),
    "a tie fails": (extension(), [*ONE, catalog(kite(stable=CHAIN), "team")], "main+team"),
}


@pytest.mark.parametrize(("asking", "catalogs", "expected"), COURSES.values(), ids=COURSES)
def test_what_the_controller_will_do(asking, catalogs, expected):
    moves, refusal = course(asking, offers(asking, catalogs))
    told = [f"{move.catalog.name}/{move.bundle.version}" for move in moves]
    told += ["+".join(refusal.tied) or "none"] if refusal else []
    assert " ".join(told) == expected


REAL = {"community-v4.20": (37, 85, 803), "okderators": (16, 16, 25)}


@pytest.mark.parametrize("name", REAL)
def test_a_real_catalog_in_any_order_and_through_the_cache(name):
    records = real_records(name)
    packages = indexed(records)
    counts = [sum(len(getattr(p, of)) for p in packages.values()) for of in ("channels", "bundles")]
    assert (len(packages), *counts) == REAL[name]
    store.remember("sha256:1", indexed(random.Random(1).sample(records, len(records))))
    assert list(map(vars, store.recall("sha256:1").values())) == list(map(vars, packages.values()))


def test_real_dependencies_block():
    packages = indexed(real_records("community-v4.20")).values()
    rules = [
        reason.check
        for package in packages
        for bundle in package.bundles.values()
        for reason in judge(bundle.traits, Support.standard()).reasons
    ]
    assert (rules.count("required-api"), rules.count("required-package")) == (18, 8)


def _in_range(version, text):
    """A second reading of the ranges that the corpus has, by the semver package."""
    try:
        terms = text.replace(">= ", ">=").replace("< ", "<").replace(".x", ".0").split()
        return bool(terms) and all(semver.Version.parse(version).match(term) for term in terms)
    except ValueError:
        return False


@pytest.mark.parametrize("name", REAL)
def test_every_real_path_is_a_shortest_one_to_the_highest_version_in_reach(name):
    records = real_records(name)
    for package in indexed(records).values():
        channels = [r for r in records if r.get("package") == package.name and "entries" in r]
        version = {bundle.name: bundle.version for bundle in package.bundles.values()}
        after = {
            old: {
                entry["name"]
                for channel in channels
                for entry in channel["entries"]
                if old in (entry.get("replaces"), *entry.get("skips", ()))
                or ("skipRange" in entry and _in_range(version[old], entry["skipRange"]))
            }
            for old in version
        }
        edges = Edges(package, ())
        for start in version:
            distance, waiting = {start: 0}, [start]
            for name in waiting:
                waiting += (fresh := after[name] - distance.keys())
                distance |= dict.fromkeys(fresh, distance[name] + 1)
            best = max(distance, key=lambda name: semver.Version.parse(version[name]))
            path = [hop.bundle.name for hop in edges.path_from(Installed(start, version[start]))]
            assert ([start, *path][-1], len(path)) == (best, distance[best])
            assert all(new in after[old] for old, new in zip([start, *path], path, strict=False))


def test_a_real_edge_to_a_lower_version_is_told_apart():
    okd = catalog(real_records("okderators", "gitops-operator"))
    found = outlook_of(extension("4.15.0-2024-04-14-112847", package="gitops-operator"), [okd])
    assert (found.path, found.lower) == ((), "1.13.0-2024-08-09-135916")
