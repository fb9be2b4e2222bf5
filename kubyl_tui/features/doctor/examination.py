"""Reads what the checks ask for, until they ask for nothing more."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from kubyl_kube.cache import Cache
from kubyl_kube.client import client_of
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import KubeError, NotInDump, NotServed
from kubyl_kube.feed import Feed, Query
from kubyl_kube.objects import Ref
from kubyl_kube.source import PartlyRead, Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.features.doctor import evidence, journal
from kubyl_tui.features.doctor.diagnosis import diagnose
from kubyl_tui.features.doctor.evidence import (
    Answer,
    CachedCatalog,
    ClusterState,
    Content,
    Question,
    Rerun,
)
from kubyl_tui.features.doctor.findings import Diagnosis
from kubyl_tui.features.doctor.forecasts import forecast
from kubyl_tui.olm import queries
from kubyl_tui.olm.join import operators
from kubyl_tui.shell.subjects import narrowing

_SKIPPED = {
    "ConfigMap": "the bundles that OLM has unpacked",
    "Deployment": "OLM's own Deployments",
    "Pod": "OLM's own pods",
    "Job": "the Jobs that unpack bundles",
    "APIService": "APIServices",
    "PackageManifest": "the catalogs' newer versions",
}


@dataclass(frozen=True)
class Report:
    findings: list[Diagnosis]
    operators: int
    notes: list[str]
    """How far a dump can be trusted, and what was passed over for lack of rights."""


async def examine(
    cache: Cache,
    answers: dict[Question, Answer] | None = None,
    progress: Callable[[str], None] = lambda doing: None,
) -> Report:
    """`cache` has `evidence.ALWAYS` loaded. `answers` are reused, and added to."""
    source, answers = cache.source, {} if answers is None else answers
    cluster = _cluster_state(cache, answers)
    entries = list(journal.unfinished(client)) if (client := client_of(source)) else []
    while True:
        findings = await asyncio.to_thread(diagnose, cluster, entries)
        if not (questions := list(cluster.unanswered)):
            return Report(
                findings, len(cluster.operators) + len(cluster.extensions), _notes(source, cluster)
            )
        progress(f"Reading {', '.join(sorted({each.resource.plural for each in questions}))}…")
        found = await several_at_once(questions, lambda question: _answer(source, question))
        answers.update(zip(questions, found, strict=True))
        cluster.unanswered.clear()


async def examine_afresh(source: Source, namespace: str) -> Report:
    cache = Cache(source, namespace)
    await cache.load(evidence.ALWAYS)
    return await examine(cache)


def _cluster_state(cache: Cache, answers: dict[Question, Answer]) -> ClusterState:
    source, feeds = cache.source, {query: cache[query] for query in evidence.ALWAYS}
    reach = {query: feed.namespace for query, feed in feeds.items() if _is_whole(feed)}

    def is_complete(query: Query, namespace: str) -> bool:
        return reach.get(query) in ("", namespace) and source.is_complete(query.resource, namespace)

    listed = {
        query: Answer(
            cache.objects(query),
            complete=isinstance(feed.error, NotServed),
            refusal=_refusal(feed) or narrowing(cache, [query]),
            unsaved=isinstance(feed.error, NotInDump),
        )
        for query, feed in feeds.items()
    }
    live = source.live
    now = cache.now() if live else source.taken_at
    skipped = source.skipped
    return ClusterState(
        cache.namespace, now, live, operators(cache), listed, is_complete, skipped, answers
    )


def _is_whole(feed: Feed) -> bool:
    return feed.loaded and not feed.error


def _refusal(feed: Feed) -> str:
    if isinstance(feed.error, PartlyRead):
        return ""  # The damaged file is named once, and not for each kind that it may hold.
    where = f" in {feed.query.namespace}" if feed.query.namespace else ""
    permission = f"list {feed.query.resource}{where}"
    return Unread.of(feed.error, permission).why if feed.error and not feed.absent else ""


async def _answer(source: Source, question: Question) -> Answer:
    if isinstance(question, Rerun):
        return await forecast(source, question.plan)
    if isinstance(question, CachedCatalog):
        from kubyl_tui.olm.content.reader import CatalogReader  # Seldom needed, and slow to import.

        content = await CatalogReader(source, cached_only=True).catalog(question.obj)
        return Content(catalog=None if isinstance(content, Unread) else content)
    complete = source.is_complete(question.resource, question.namespace)
    if isinstance(question, Ref):
        try:
            found = await source.find(question)
        except (NotInDump, NotServed):
            return Answer()
        except KubeError as error:
            return Answer(refusal=Unread.of(error, f"get {question.resource}").why)
        return Answer([found] if found else [], complete)
    feed = Feed(source, question)
    await feed.load()
    return Answer(list(feed.objects.values()), complete and _is_whole(feed), _refusal(feed))


def _notes(source: Source, cluster: ClusterState) -> list[str]:
    refused = {each.resource.kind for each in cluster.optional if cluster.answers[each].refusal}
    notes = [
        f"Not checked, as they could not be read: {_SKIPPED[kind]}." for kind in sorted(refused)
    ]
    offers = [
        cluster.answers[each]
        for each in cluster.optional
        if each.resource == evidence.PACKAGES.resource
    ]
    if not source.live and offers and not any(each.objects or each.refusal for each in offers):
        notes.append(
            "Not checked, as the dump has no PackageManifest for them: upgrades that OLM withholds"
            " with no plan and no error."
        )
    if source.is_complete(queries.SUBSCRIPTIONS.resource, cluster.namespace):
        return notes
    lacking = [query.resource.kind for query, answer in cluster.listed.items() if answer.unsaved]
    kinds = f" It holds no {', no '.join(lacking)}." if lacking else ""
    return [f"The dump may be partial; only what it holds was checked.{kinds}", *notes]
