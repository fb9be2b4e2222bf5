"""Packages, what is said of them, and what finds them."""

from copy import deepcopy
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubyl_kube.errors import Forbidden, Unreachable
from kubyl_tui.features.hub.offers import HubRow
from kubyl_tui.features.hub.prose import sections
from kubyl_tui.features.hub.search import FACETS, choices, search, with_filter
from kubyl_tui.features.hub.subject import SUBJECT
from kubyl_tui.features.hub.ui.details import describe
from kubyl_tui.olm import queries
from kubyl_tui.olm.packages import store
from kubyl_tui.olm.packages.package import package_from
from kubyl_tui.olm.v1.kinds import CATALOGS
from kubyl_tui.sandbox.sample_extensions import extension_objects
from kubyl_tui.sandbox.samples import sample_objects
from tests.hub.support import manifest, names, read, rows_of, source
from tests.support.screens import NOW, app_on_dump, shows
from tests.support.shared import real_manifests
from widgets.details import Card

SAMPLES = [obj for obj in sample_objects(NOW) if "olm.operatorframework" not in obj["apiVersion"]]
ORCHARD = next(o for o in SAMPLES if o["metadata"]["name"] == "orchard")


def offer(item):
    return HubRow(package_from(item), "catalog", (), "")


def text_of(row):
    lines = []
    for block in describe(row, ""):
        lines += (
            block.title,
            *(block.lines if isinstance(block, Card) else map(" ".join, block.pairs)),
        )
    return "\n".join(lines)


def row_named(rows, name, catalog=""):
    return next(r for r in rows if r.package.name == name and catalog in r.package.catalog)


async def test_statuses_follow_the_operators():
    rows = await rows_of(SAMPLES)
    assert {row.package.name: row.status[0] for row in rows if row.status[0]} == {
        "almanac": "Installed",
        "drawbridge": "Upgrade blocked",
        "granary": "Upgrade available",
        "lighthouse": "Installed",
        "pantry": "Upgrade available",
        "semaphore": "Approval required",
        "telegraph": "Deprecated",
        "windmill": "Installing",
    }
    assert "Upgrade available: 3.8.2 in databases" in text_of(row_named(rows, "granary"))
    assert "Not installed" in text_of(row_named(rows, "orchard"))


async def test_a_namesake_is_its_own_row_and_says_whose_install_it_is():
    rows = await rows_of([*SAMPLES, manifest("almanac", "research/team-catalog")])
    twins = [row for row in rows if row.package.name == "almanac"]
    assert [row.status[0] for row in twins] == ["Installed", "From another catalog"]
    assert len({SUBJECT.key(row) for row in rows}) == len(rows)
    assert "from olm/sample-catalog" in text_of(twins[1])


async def test_catalogs_of_one_name_are_told_apart():
    rows = await rows_of([manifest("a", "olm/main"), manifest("a", "team/main")])
    assert [row.catalog_label for row in rows] == ["olm/main", "team/main"]


async def test_unread_subscriptions_are_not_taken_for_none():
    cache = await read(SAMPLES)
    cache[queries.SUBSCRIPTIONS].error = Forbidden(403, "Forbidden", "no")
    row = row_named(SUBJECT.rows(cache), "orchard")
    assert (row.status[0], SUBJECT.to_json(row)["installed"]) == ("Unknown", None)
    assert "Not installed" not in text_of(row)
    assert not search([row], "status:not")
    (unsaved,) = await rows_of([manifest("a")])
    assert unsaved.status[0] == "Unknown"


async def test_a_namespace_of_a_dump_sees_its_own_and_the_global_catalogs():
    objects = [manifest("a"), manifest("b", "one/x"), manifest("c", "two/x")]
    cache = await read(objects, namespace="one")
    assert names(SUBJECT.rows(cache)) == ["a", "b"]
    assert SUBJECT.notes(cache) == [
        "Status leaves out Subscriptions outside namespace one.",
        "The dump may be partial, so more may be installed than Status says.",
    ]


async def test_only_a_403_on_cluster_catalogs_passes_for_a_whole_list():
    cache = await read([manifest("a")])
    cache[CATALOGS].error = Forbidden(403, "Forbidden", "admins only")
    assert not SUBJECT.failures(cache)
    cache[CATALOGS].error = Unreachable("no answer")
    assert SUBJECT.failures(cache) == ["no answer"]


async def test_a_failing_catalog_is_named_since_its_packages_just_vanish():
    cache = await read([manifest("a"), source("main"), source("down", state="TRANSIENT_FAILURE")])
    assert SUBJECT.notes(cache)[1:] == ["Catalog olm/down: Unreachable. Its packages are missing."]


async def test_cluster_catalogs_join_with_their_eligibility():
    cache = await read([*SAMPLES, manifest("beacon"), *extension_objects(NOW)])
    rows = SUBJECT.rows(cache)
    v0, v1 = (row for row in rows if row.package.name == "beacon")
    assert (v0.eligibility, v0.status[0]) == (None, "From another catalog")
    assert "by OLM v1" in text_of(v0)
    assert (v1.status[0], SUBJECT.to_json(v1)["olm"]) == ("Installed 1.0.0", "v1")
    assert v1.channels()[v1.package.default_channel].version == v1.package.version
    assert row_named(rows, "sextant").status[0] == "Upgrade failing"
    blocked = next(row for row in rows if row.eligibility and row.eligibility.blockers)
    assert blocked.eligibility.blockers[0] in text_of(blocked)
    assert "v1 blockers" in [column.title for column in SUBJECT.all_columns(cache)]
    assert len(SUBJECT.all_columns(await read(SAMPLES))) == len(SUBJECT.all_columns(cache)) - 1


def test_recorded_heads_and_deprecations():
    rows = [offer(item) for item in real_manifests()]
    said = text_of(row_named(rows, "kepler-operator", "team"))
    for expected in (
        "Use the community catalog's kepler-operator.",
        "Channel alpha: This channel gets no more updates.",
        "0.18.0: 0.18.0 is no longer supported.",
        "PowerMonitor",
        "AllNamespaces",
        "1.24.0 or newer",
    ):
        assert expected in said
    assert "OwnNamespace" not in said
    (channel,) = row_named(rows, "gitops-operator").channels().values()
    assert channel.entries[0].version != channel.version
    assert f"{channel.version} (default)" in text_of(row_named(rows, "gitops-operator"))


def test_the_large_recording_shrinks_and_can_all_be_described():
    rows = [offer(item) for item in real_manifests("packagemanifests-large")]
    assert len(rows) == 333
    assert sum(len(row.package.packed) for row in rows) < 3_348_890 / 2
    assert all(describe(row, "")[0].title.startswith(row.package.title) for row in rows)
    assert names(search(rows, "strimzi"))[0] == "strimzi-kafka-operator"


async def test_a_long_description_is_whole_once_the_cursor_rests():
    item = manifest("a")
    item["status"]["channels"][0]["currentCSVDesc"]["description"] = "Word.\n" * 300 + "\nThe end."
    assert "The end." not in str(describe(offer(item), "", brief=True))
    async with app_on_dump([item], tab="hub").run_test(size=(140, 70)) as pilot:
        await shows(pilot, "The end.")


def test_a_display_name_can_deprecate():
    package = package_from(manifest("a", title="[DEPRECATED] Abacus"))
    assert (package.title, bool(package.deprecation)) == ("Abacus", True)


def paths(value, here=()):
    inner = value.items() if isinstance(value, dict) else ()
    for key, each in enumerate(value) if isinstance(value, list) else inner:
        yield (*here, key)
        yield from paths(each, (*here, key))


HOSTILE = "[bold]\x1b[2J\u202e漢字\ud800\n[/]"
JUNK = st.sampled_from([None, 7, 10**30, True, "", HOSTILE, [], [None, 1, {}], {}, {"name": []}])


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(list(paths(ORCHARD))), JUNK), min_size=1, max_size=4))
def test_a_damaged_manifest_costs_its_own_row_at_most(damage):
    item = deepcopy(ORCHARD)
    for path, junk in sorted(damage, key=lambda each: -len(each[0])):
        holder = item
        for step in path[:-1]:
            holder = holder[step]
        holder[path[-1]] = deepcopy(junk)
    if package_from(item) is None:
        assert any(path[0] == "metadata" for path, _ in damage)
        return
    row = offer(item)
    cells = "".join(column.text(row, NOW) for column in SUBJECT.columns)
    assert not set(cells + text_of(row)) & set("\x1b\u202e\ud800")
    assert SUBJECT.to_json(row)["name"] == row.package.name
    assert all(column.order(row) is not None for column in SUBJECT.columns if column.order)


PACKAGES = [
    offer(item)
    for item in (
        manifest("a-queue", keywords=["kafka"], categories="Streaming, Big Data"),
        manifest("amq-kafka", provider="Red Fox", capabilities="Auto Pilot"),
        manifest("kafka-ui", "team/own", provider="Red Fox Labs", categories=" big data ,"),
        manifest("strimzi", title="Kafka", capabilities="Basic Install", categories="Database"),
        manifest("zoo", description="Keeps animals", provider='The "Ark"'),
    )
]
SEARCHES = {
    "exact, prefix, part, other": ("KAFKA", ["strimzi", "kafka-ui", "amq-kafka", "a-queue"]),
    "every word": ("kafka labs", ["kafka-ui"]),
    "summary": ("animals", ["zoo"]),
    "inverted": ("!kafka", ["zoo"]),
    "part of a value": ("provider:fox", ["amq-kafka", "kafka-ui"]),
    "whole value": ('provider:"red fox"', ["amq-kafka"]),
    "quote still open": ('provider:"red fox', ["amq-kafka", "kafka-ui"]),
    "alternatives": ("category:stream category:database", ["a-queue", "strimzi"]),
    "both filters": ('category:"big data" catalog:team', ["kafka-ui"]),
    "filter and word": ("capability:auto kafka", ["amq-kafka"]),
    "no value yet": ("category: zoo", ["zoo"]),
    "installed is not a part of its opposite": ("status:installed", []),
}


@pytest.mark.parametrize(("text", "expected"), SEARCHES.values(), ids=SEARCHES)
def test_search(text, expected):
    assert names(search(PACKAGES, text)) == expected


def test_owned_kinds_are_searched():
    assert names(search([*PACKAGES, offer(ORCHARD)], "picker")) == ["orchard"]


def test_choices_merge_spellings_and_rise_in_capability():
    assert choices(PACKAGES, "", "category") == [("Big Data", 2), ("Database", 1), ("Streaming", 1)]
    assert choices(PACKAGES, "", "capability") == [("Basic Install", 1), ("Auto Pilot", 1)]


WORDS = ["kafka", "a", '"', "provider:fox", 'category:"big', 'data"', "catalog:olm", "status:"]


@given(st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join), st.sampled_from(list(FACETS)))
def test_a_choice_finds_as_many_as_it_says_and_inverting_finds_the_rest(text, facet):
    for value, count in choices(PACKAGES, text, facet):
        assert len(search(PACKAGES, with_filter(text, facet, value))) == count
    if text:
        assert sorted(names(search(PACKAGES, text) + search(PACKAGES, f"!{text}"))) == names(
            PACKAGES
        )


def test_markdown_becomes_plain_text():
    markdown = (
        "Runs **fast** &amp; `safe`,\nsee [docs](https://d.example) or <https://e.example>."
        " ![logo](https://l.example)\n\n## Steps\n\n3. one\n   * inner\n4. two\n\n"
        "| a | b |\n|---|---|\n| 1 | 2 |\n\n```\nx: 1\n```\n\n<p>Raw <b>HTML</b></p>"
    )
    assert sections(markdown) == [
        ("", ["Runs fast & safe, see docs (https://d.example) or https://e.example."]),
        (
            "Steps",
            ["3. one", "  • inner", "4. two", "", "a | b", "1 | 2", "", "  x: 1", "", "Raw HTML"],
        ),
    ]


def test_a_saved_list_comes_back_whole_or_not_at_all(private_cache):
    listing = store.PackageList(
        [row.package for row in PACKAGES], datetime.now(UTC), "team", 1, "abc"
    )
    store.save("list", listing)
    assert store.load("list") == listing
    [path] = private_cache.iterdir()
    assert path.stat().st_mode & 0o077 == 0
    whole = path.read_bytes()
    for damaged in (b"", whole[:-1], whole[: len(whole) // 2], b"\xff" + whole[1:]):
        path.write_bytes(damaged)
        assert store.load("list") is None


def test_only_so_many_lists_are_kept(private_cache, monkeypatch):
    monkeypatch.setattr(store.CACHE, "most", 2)
    for number in range(4):
        store.save(str(number), store.PackageList([], NOW))
    assert len(list(private_cache.iterdir())) == 2
