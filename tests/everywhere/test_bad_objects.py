"""Every tab and read-only screen, given objects with fields missing, null, mistyped or hostile."""

import random

import pytest

from kubyl_kube.objects import key_of
from kubyl_tui.features.tabs import TABS
from kubyl_tui.sandbox.samples import all_samples
from tests.everywhere.damage import HOSTILE, VALUES, damaged, paths_in
from tests.everywhere.showing import (
    PANES,
    host_on,
    show_pane,
    show_reviews,
    show_rollouts,
    show_why,
)
from tests.support.screens import NOW, app_on_dump, loaded, screen_text

ROUNDS = 40


@pytest.fixture
def samples(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return all_samples(NOW)


def damage(chance, obj):
    paths = list(paths_in(obj))
    # A schema has more fields than all the rest, and its own tests.
    weights = [0.1 if "openAPIV3Schema" in path else 1 for path in paths]
    return chance.choices(paths, weights)[0], chance.choice(VALUES)


async def test_nothing_crashes_however_many_objects_are_bad(samples):
    chance = random.Random(1)
    for turn in range(ROUNDS):
        share = (0.15, 0.4, 0.9)[turn % 3]
        objects = [
            each
            for obj in samples
            for each in (damaged(obj, *damage(chance, obj)) if chance.random() < share else [obj])
        ]
        host = host_on(objects)
        for pane in PANES.values():
            await show_pane(host, pane)
        await show_reviews(host, objects)
        await show_rollouts(host)
        await show_why(host, chance.choice([o for o in objects if o["kind"] == "Subscription"]))


async def test_a_plan_step_may_resolve_anything(samples):
    for plan in (obj for obj in samples if obj["kind"] == "InstallPlan"):
        for step in plan["status"]["plan"]:
            step["resolving"] = ["a list"]
    assert await show_reviews(host_on(samples), samples)


def identity(obj):
    return obj.get("kind"), key_of(obj)


async def test_one_bad_object_costs_its_own_rows_at_most(samples):
    chance, sound = random.Random(2), host_on(samples)
    before = {name: await show_pane(sound, PANES[name]) for name in TABS}
    for obj in chance.sample(samples, 2 * ROUNDS):
        path, value = damage(chance, obj)
        host = host_on([*(o for o in samples if o is not obj), *damaged(obj, path, value)])
        for name, sheet in before.items():
            pane, after = PANES[name], await show_pane(host, PANES[name])
            own = sum(identity(obj) in map(identity, pane.documents(row)) for row in sheet.rows)
            lost = len(sheet.rows) - len(after.rows)
            told = pane.subject.failures(host.cache) or pane.subject.notes(host.cache)
            assert lost <= max(own, 1) or told, (name, identity(obj), path, value)


def with_hostile_text(value, key=""):
    if isinstance(value, dict):
        return {key: with_hostile_text(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_hostile_text(inner, key) for inner in value]
    free = key in ("message", "displayName", "description", "publisher", "channel", "reason")
    return HOSTILE if free and isinstance(value, str) else value


async def test_markup_and_escapes_reach_no_terminal(samples):
    async with app_on_dump(with_hostile_text(samples)).run_test(size=(200, 40)) as pilot:
        await loaded(pilot)
        screens = []
        for name in TABS:
            await pilot.app.workspace.action_tab(name)
            await loaded(pilot)
            screens.append(screen_text(pilot.app))
    assert not set("".join(screens)) & set("\x1b\x07\u202e\t")
    assert sum("[bold red]x[/]" in text for text in screens) >= len(TABS) // 2
