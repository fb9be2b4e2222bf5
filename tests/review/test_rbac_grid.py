"""The grid of resource by verb."""

import pytest

from kubyl_tui.features.review.rbac import VERBS
from kubyl_tui.features.review.rbac_grid import grid_rows
from tests.review.invented import bundle, reviewed, rule, waiting


async def grid(old, new):
    review = await reviewed(waiting((bundle("1.0.0", **old), bundle("2.0.0", **new))))
    return grid_rows(("kiln", finding) for finding in review.findings)


CASES = {
    "gained, lost and kept": ("get list", "get create", "· -   +        ", ""),
    "a wildcard is gained": ("get", "*", "· + + + + + + +", "+*: is a wildcard"),
    "a wildcard is narrowed": ("*", "get list", "· · - - - - - -", "-*"),
    "a verb with no column": ("get", "get use", "·              ", "+use"),
}


@pytest.mark.parametrize(("old", "new", "cells", "remark"), CASES.values(), ids=CASES)
async def test_a_row(old, new, cells, remark):
    (row,) = await grid({"cluster": [rule(old, "pods")]}, {"cluster": [rule(new, "pods")]})
    assert (" ".join(row.marks.get(verb, " ") for verb in VERBS), row.remark) == (cells, remark)


async def test_the_gravest_come_first_and_scopes_stay_apart():
    old = {"local": [rule("get", "pods")]}
    new = {"cluster": [rule("get", "events pods secrets")], "local": [rule("list", "events")]}
    rows = [(row.resource, row.holder.partition(", ")[2]) for row in await grid(old, new)]
    assert rows == [
        ("secrets", "cluster-wide"),
        ("pods", "cluster-wide"),
        ("events", "cluster-wide"),
        ("events", "in its namespaces"),
    ]
