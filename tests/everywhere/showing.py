"""Works out all that a tab or a read-only screen would show of some objects, with no terminal."""

import json
from copy import copy
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch

from kubyl_kube.dump import Dump
from kubyl_tui.domain.lookups import frozen
from kubyl_tui.features.doctor.ui.pane import explain
from kubyl_tui.features.readiness.releases import PlatformRelease, Product
from kubyl_tui.features.readiness.survey import Survey
from kubyl_tui.features.readiness.ui import screens
from kubyl_tui.features.readiness.ui import screens as readiness
from kubyl_tui.features.review import output
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.ui import cards
from kubyl_tui.features.revisions.comparison import compare_revisions, compare_with_live
from kubyl_tui.features.revisions.contents import read_contents, read_live
from kubyl_tui.features.revisions.rollout import rollout_of
from kubyl_tui.features.revisions.subject import families_in
from kubyl_tui.features.tabs import TABS
from kubyl_tui.olm.plans import awaits_approval
from kubyl_tui.shell.pane import notices
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.sheet import Sheet, Sort
from kubyl_tui.shell.subjects import table
from tests.review.invented import page_of
from tests.support.screens import NOW
from widgets.details import Card

PANES = {name: import_module(tab.pane).PANE for name, tab in TABS.items()} | {
    f"readiness {name}": getattr(readiness, name)
    for name in ("CLUSTER_UPGRADE", "OLM_V1", "HUB_PACKAGES")
}


def host_on(objects):
    session = Session(Dump(objects, version="v1.34.3"), "sample", locked=True)
    cache = session.new_cache()
    cache.now = lambda: NOW
    stopped = SimpleNamespace(controller=None)
    return SimpleNamespace(session=session, cache=cache, now=cache.now, reconciler=stopped)


def check_blocks(blocks):
    for block in blocks:
        pairs = [block.lines] if isinstance(block, Card) else block.pairs
        texts = [block.title, *(text for pair in pairs for text in pair)]
        assert all(isinstance(text, str) for text in texts), block


def lookups_in(cache):
    return {
        (kind, name): copy(value) if isinstance(value, dict | list | set) else value
        for kind, held in cache.shared.items()
        for name, value in vars(held).items()
    }


async def show_pane(host, pane):
    subject, cache = pane.subject, host.cache
    if pane is screens.CLUSTER_UPGRADE or pane is screens.OLM_V1:
        target = PlatformRelease.parse(Product.KUBERNETES, "1.35")
        Survey.of(cache).aim_at(target if pane is screens.CLUSTER_UPGRADE else None)
    await subject.load(cache)
    still = frozen(cache)
    before = lookups_in(still)
    sheet = Sheet.of(subject, still, pane.family)
    assert lookups_in(still).items() >= before.items(), "making rows changed a lookup"
    for at in range(len(sheet.columns)):
        sheet.sort(sheet.filtered(""), Sort(at))
    assert table(sheet.columns, sheet.rows).replace("\n", "").isprintable()
    check_blocks(
        [*pane.banner(host, sheet.rows), *notices(host, pane, len(sheet.rows), len(sheet.rows))]
    )
    if pane.search:
        pane.search(sheet.rows, "a")
    for row in sheet.rows:
        json.dumps(subject.to_json(row))
        check_blocks(pane.details(host, row))
        for column in sheet.columns:
            assert not column.tone or isinstance(column.tone(row), str)
        if pane.documents:
            pane.documents(row)
        for action in pane.actions:
            if action.when(row):
                action.needs(host, row)
    return sheet


async def show_reviews(host, objects):
    waiting = [obj for obj in objects if obj["kind"] == "InstallPlan" and awaits_approval(obj)]
    reviews = [await review_plan(host.session.source, plan) for plan in waiting]
    for review in reviews:
        check_blocks([cards.verdict_card(review), *cards.reason_cards(review)])
        check_blocks([cards.moves_facts(review), cards.outline_facts(review, {})])
        json.dumps(output.as_json(review))
        assert "\x1b" not in output.as_text(review) + page_of(review)
    return reviews


async def show_rollouts(host):
    source = host.session.source
    await PANES["revisions"].subject.load(host.cache)
    for family in families_in(host.cache):
        for revision in family.revisions:
            contents = await read_contents(source, revision.entries)
            rollout_of(family, revision, contents, await read_live(source, contents.items))
            pairs = await compare_revisions(source, family.revisions[-1], revision)
            for pair in [*pairs, *await compare_with_live(source, revision)]:
                pair.diff(reveal=False)


async def show_why(host, obj):
    opened = []

    async def open_pane(host, title, pane):
        opened.append(pane)

    host.tell = lambda message: None
    with patch("kubyl_tui.features.doctor.ui.pane.open_pane", open_pane):
        await explain(host, [obj])
    for pane in opened:
        await show_pane(host, pane)
