"""The OLM tabs' rows and details, on odd objects and on very many."""

import cProfile
from copy import deepcopy
from types import SimpleNamespace

import pytest

from kubyl_kube.cache import Cache
from kubyl_kube.dump import Dump
from kubyl_kube.objects import new
from kubyl_tui.features.catalogs.ui import pane as catalogs
from kubyl_tui.features.operators import subject
from kubyl_tui.features.operators.ui import install_plans, subscriptions
from kubyl_tui.features.operators.ui import pane as operators
from kubyl_tui.olm import kinds, queries
from kubyl_tui.sandbox.samples import sample_objects
from tests.support.screens import NOW
from tests.support.spoiling import places
from widgets.details import Card

PANES = [module.PANE for module in (operators, subscriptions, install_plans, catalogs)]
SAMPLES = sample_objects(NOW)


async def cache_of(objects):
    cache = Cache(Dump(objects))
    await cache.load({q for pane in PANES for q in pane.subject.queries + pane.subject.extras})
    return cache


def texts(cache):
    """Every cell, and the details of each tab's first row."""
    host = SimpleNamespace(session=SimpleNamespace(name="sample"), cache=cache, now=lambda: NOW)
    for pane in PANES:
        rows = pane.subject.rows(cache)
        yield from (column.text(row, NOW) for row in rows for column in pane.subject.columns)
        for block in pane.details(host, rows[0]) if rows else ():
            yield from block.lines if isinstance(block, Card) else (v for _, v in block.pairs)


@pytest.mark.parametrize("odd", [None, 7, "x", [None, [1]], {"a": [1]}], ids=repr)
async def test_any_field_may_hold_anything(odd):
    objects = deepcopy([o for o in SAMPLES if o["metadata"].get("namespace") == "caching"])
    cache = await cache_of(objects)
    for obj in (obj for obj in objects if obj["apiVersion"].startswith(kinds.GROUP)):
        for part in (obj.get("spec"), obj.get("status"), obj["metadata"].get("annotations")):
            for parent, key in list(places(part)):
                usual, parent[key] = parent[key], odd
                cache._derived.clear()  # A feed never changes an object in place.
                assert all(isinstance(text, str) for text in texts(cache)), key
                parent[key] = usual


async def test_a_change_joins_only_its_namespace_again_and_misses_nothing():
    cache = await cache_of(SAMPLES)
    for query in subject.SUBJECT.queries + subject.SUBJECT.extras:
        for obj in cache.objects(query):
            for event in ("DELETED", "ADDED"):
                before = subject.operators(cache)
                cache[query].put(event, obj)
                after = subject.operators(cache)
                renewed = {op.namespace for op in after if id(op) not in map(id, before)}
                assert renewed <= {obj["metadata"]["namespace"]}
                cache._derived.clear()
                assert after == subject.operators(cache)
    cache[queries.CSVS].loaded = False
    assert {op.status for op in subject.operators(cache)} == {"Unknown"}


def crowded(count):
    """One namespace where each operator has a plan, and one more plan moves them all."""

    def plan(name, generation, moved):
        spec = {"clusterServiceVersionNames": moved, "generation": generation}
        lookups = [{"identifier": csv} for csv in moved]
        status = {"phase": "RequiresApproval", "bundleLookups": lookups}
        return new(kinds.INSTALL_PLANS, name, "n", spec=spec, status=status)

    names = [f"op{number}" for number in range(count)]
    yield plan("all", count, [f"{name}.v2.0.0" for name in names])
    for number, name in enumerate(names):
        spec = {"name": name, "installPlanApproval": "Manual" if number % 2 else "Automatic"}
        status = {"installedCSV": f"{name}.v1.0.0", "currentCSV": f"{name}.v2.0.0"}
        yield new(kinds.SUBSCRIPTIONS, name, "n", spec=spec, status=status)
        yield new(kinds.CSVS, f"{name}.v1.0.0", "n", status={"phase": "Succeeded"})
        yield plan(name, number, [f"{name}.v2.0.0"])
        yield new(kinds.CATALOG_SOURCES, name, "n")


async def test_work_grows_with_the_input_and_no_faster():
    calls = []
    for count in (50, 500):
        cache = await cache_of(crowded(count))
        with cProfile.Profile() as profile:
            assert list(texts(cache)).count("Superseded") == count
        calls.append(sum(entry.callcount for entry in profile.getstats()))
    assert calls[1] < 15 * calls[0]  # 10 times if linear, 100 if quadratic.
