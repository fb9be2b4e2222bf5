"""Takes a dump by running the tabs, the doctor and each review, and keeping what they read."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from kubyl_kube.client import Client
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.dump_index import Answer, IndexedDump, Read, indexed_list
from kubyl_kube.errors import (
    ApiError,
    KubeError,
    NotFound,
    NotInDump,
    NotServed,
    api_error,
)
from kubyl_kube.feed import Query
from kubyl_kube.json_text import check_depth
from kubyl_kube.kinds import SECRETS
from kubyl_kube.limits import TOO_DEEP
from kubyl_kube.objects import Json, Ref, Resource, key_of, mapping_at, name_of, split_api_version
from kubyl_kube.source import Remembering, Source, list_widest
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Level
from kubyl_tui.domain.judgements import Judge
from kubyl_tui.domain.lookups import close_lookups
from kubyl_tui.domain.validation import UnusableSchema
from kubyl_tui.features.doctor import evidence as doctor
from kubyl_tui.features.dumps.bulk import BulkReads
from kubyl_tui.features.dumps.masking import UNREADABLE, Masker
from kubyl_tui.features.readiness import subjects as readiness
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.report import Review
from kubyl_tui.features.tabs import TABS, subject_named
from kubyl_tui.olm import csvs, plans, queries
from kubyl_tui.olm.content.cluster import mirrors_of
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.shell.session import Session
from widgets.words import counted

AT_ONCE = 8
Progress = Callable[[str, int, int], None]
_LEFT_OUT = ("helm", "fleet")
"""Releases are Secrets, and the fleet is other clusters."""
_WITHHELD = "masking their values would change the review. To save them, pass --keep-values"
_STAGES = 4


class Recorder(Remembering):
    """Each question goes to the cluster once, and one about Secrets never does."""

    def __init__(self, client: Client, version: str) -> None:
        self.answers: dict[Read, Answer] = {}
        self._client, self._version = client, version
        self._bulk = BulkReads(client)
        self._locks: dict[Read, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._metadata_only: set[Read] = set()
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def _answer(self, read: Read, ask: Callable[[], Awaitable[list[Json]]]) -> list[Json]:
        if (read.api_version, read.kind) == ("v1", SECRETS.kind) and not read.discovery:
            raise NotInDump("the dump holds no Secret objects")
        async with self._locks[read]:
            if read in self._metadata_only and not read.metadata_only:
                # The two reads are equal as keys, but metadata cannot stand in for whole objects.
                self._metadata_only.remove(read)
                self.answers.pop(read, None)
            if read not in self.answers:
                if read.metadata_only:
                    self._metadata_only.add(read)
                try:
                    async with self._slots:
                        self.answers[read] = await ask()
                except KubeError as error:
                    self.answers[read] = error
        answer = self.answers[read]
        if isinstance(answer, KubeError):
            raise answer
        return answer

    async def listed(self, query: Query) -> list[Json]:
        resource, labels, fields = query.resource, query.labels, query.fields
        namespace = query.namespace if resource.namespaced else ""

        async def ask() -> list[Json]:
            if not query.metadata_only:
                return await self._bulk.list_in(resource, namespace, labels, fields)
            found, _ = await self._client.list_cached(
                resource, namespace, labels=labels, fields=fields, metadata_only=True
            )
            return found

        kind = resource.api_version, resource.kind
        read = Read(*kind, namespace, labels, fields, metadata_only=query.metadata_only)
        return await self._answer(read, ask)

    async def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> AsyncIterator[list[Json]]:
        yield await self.listed(Query(resource, namespace, labels, fields))

    async def list_cached(
        self,
        resource: Resource,
        namespace: str = "",
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
        known: str = "",
    ) -> tuple[list[Json], str]:
        query = Query(resource, namespace, labels, fields, metadata_only=metadata_only)
        return await self.listed(query), ""

    async def get(self, ref: Ref) -> Json:
        async def ask() -> list[Json]:
            found = await self._bulk.find(ref)
            return [found] if found else []

        read = Read(ref.resource.api_version, ref.resource.kind, ref.namespace, name=ref.name)
        for obj in await self._answer(read, ask):
            return obj
        raise NotFound(404, "NotFound", f"{ref} was not found")

    async def resolve(self, api_version: str, kind: str) -> Resource:
        async def ask() -> list[Json]:
            resource = await self._client.resolve(api_version, kind)
            return [{"plural": resource.plural, "namespaced": resource.namespaced}]

        [served] = await self._answer(Read(api_version, kind, discovery=True), ask)
        return Resource(
            *split_api_version(api_version), served["plural"], kind, served["namespaced"]
        )

    async def server_version(self) -> str:
        return self._version

    async def close(self) -> None:
        """The client is its caller's."""


@dataclass(frozen=True)
class Taken:
    document: Json
    namespace: str
    gaps: list[str]
    """What could not be saved, and why."""


async def take_dump(
    client: Client, namespace: str, progress: Progress, *, keep_values: bool = False
) -> Taken:
    progress("Connecting", 0, _STAGES)
    recorder = Recorder(client, await client.server_version())
    recorder.taken_at = now = datetime.now(UTC).replace(microsecond=0)
    progress("Listing operators", 1, _STAGES)
    namespace = await _reach(recorder, namespace, client.context.namespace)
    reviewed = []
    with suppress(KubeError):
        found = await recorder.listed(replace(queries.INSTALL_PLANS, namespace=namespace))
        # The doctor reviews a failed plan to find what failed it.
        reviewed = [p for p in found if plans.awaits_approval(p) or csvs.phase_of(p) == "Failed"]
    progress(f"Running the doctor and {counted(len(reviewed), 'review')}", 2, _STAGES)
    session = Session(recorder, client.context.name, namespace, locked=True)
    # The reviews keep this process busy while the server makes the long lists.
    reviews, _ = await asyncio.gather(_reviews(recorder, reviewed), _load_tabs(recorder, session))
    version, answers, withheld = await recorder.server_version(), _readable(recorder.answers), []
    if not keep_values:
        progress("Masking values", 3, _STAGES)
        answers = _masked(answers, reviews)
    document = indexed_list(answers, version, now, namespace)
    if not keep_values:
        index, *objects = document["items"]
        withheld = await _withhold_altered(IndexedDump(index, objects, ""), objects, reviews)
    return Taken(document, namespace, _gaps(answers) + withheld)


async def _reach(recorder: Recorder, namespace: str, fallback: str) -> str:
    """Like `get`, falls back to the context's namespace. Raises if nothing can be had."""

    async def try_in(scope: str) -> str:
        recorder.answers.clear()
        with suppress(NotServed):  # OLM v1, or revisions, may be there all the same.
            await recorder.listed(replace(queries.SUBSCRIPTIONS, namespace=scope))
        return scope

    reached, _ = await list_widest(try_in, queries.SUBSCRIPTIONS.resource, namespace, fallback)
    return reached


async def _list_ahead(recorder: Recorder, namespace: str) -> None:
    """What is worth having though nothing asks for it today. Others' workloads are not."""
    wanted = [doctor.PACKAGES, doctor.CRD_NAMES, doctor.CONDITIONS, *doctor.ALWAYS]
    wanted += [query for query in doctor.ON_DEMAND if query.labels]

    async def keep(query: Query) -> None:
        with suppress(KubeError):
            await recorder.listed(replace(query, namespace=namespace))

    await asyncio.gather(*map(keep, wanted), mirrors_of(recorder))
    # Readers take a dump's packages from all namespaces, as each is saved in its catalog's.
    packages = Read(doctor.PACKAGES.resource.api_version, doctor.PACKAGES.resource.kind)
    recorder.answers[packages] = recorder.answers[replace(packages, namespace=namespace)]


async def _load_tabs(recorder: Recorder, session: Session) -> None:
    await _list_ahead(recorder, session.namespace)
    cache = session.new_cache()
    try:
        subjects = [subject_named(name) for name in TABS if name not in _LEFT_OUT]
        subjects += [readiness.CLUSTER_UPGRADE, readiness.OLM_V1, readiness.HUB_PACKAGES]
        await asyncio.gather(*(subject.load(cache) for subject in subjects))
    finally:
        await close_lookups(cache)


async def _reviews(source: Source, reviewed: list[Json]) -> list[Review]:
    return await several_at_once(reviewed, partial(review_plan, source))


def _readable(answers: dict[Read, Answer]) -> dict[Read, Answer]:
    """One object that is nested too deeply would keep the file from opening."""
    readable = dict(answers)
    for read, answer in answers.items():
        try:
            check_depth([{"items": answer if isinstance(answer, list) else []}])
        except (ValueError, RecursionError):
            readable[read] = KubeError(TOO_DEEP)
    return readable


def _masked(answers: dict[Read, Answer], reviews: list[Review]) -> dict[Read, Answer]:
    masker, masked = Masker(), dict(answers)
    copies_by_id: dict[int, Json] = {}

    def copy_of(obj: Json) -> Json:
        """One object can be in the answers to several reads."""
        if id(obj) not in copies_by_id:
            copies_by_id[id(obj)] = masker.masked(obj)
        return copies_by_id[id(obj)]

    for read, answer in answers.items():
        if isinstance(answer, list) and not read.discovery:
            try:
                masked[read] = list(map(copy_of, answer))
            except RecursionError:  # JSON inside a text can be nested to any depth.
                masked[read] = KubeError(TOO_DEEP)
    masker.restore_messages()
    for read, answer in answers.items():
        if isinstance(answer, ApiError):
            masked[read] = api_error(answer.status, answer.reason, masker.message(answer.message))
        elif isinstance(answer, KubeError):
            masked[read] = type(answer)(masker.message(str(answer)))
    for read, schema in _coming_schemas(reviews):
        instances, copies, judge = answers.get(read), masked.get(read), Judge(schema)
        if isinstance(instances, list) and isinstance(copies, list):
            with suppress(UnusableSchema):  # The review of the dump finds that by itself.
                for instance, copy in zip(instances, copies, strict=True):
                    judge.record(instance, copy, masker.with_keys_masked)
    return masked


def _coming_schemas(reviews: list[Review]) -> Iterator[tuple[Read, Json]]:
    """Each list of instances that a plan would validate, with the schema that it would use."""
    for pair in (pair for review in reviews for op in review.operators for pair in op.crds):
        if isinstance(pair.old, Crd) and isinstance(pair.new, Crd):
            for version in pair.new.served:
                resource = pair.old.resource(version)
                yield Read(resource.api_version, resource.kind), pair.new.schema(version)


async def _withhold_altered(dump: Source, objects: list[Json], reviews: list[Review]) -> list[str]:
    """Takes the manifests out of each plan whose review masking has changed.

    That happens when a check reads a field that the allow-list lacks. The plan is then `unchecked`,
    which is better than wrong.
    """
    saved = defaultdict(list)
    for obj in objects:
        if obj["kind"] == INSTALL_PLANS.kind:
            saved[key_of(obj)].append(obj)
    pairs = [(live, copies) for live in reviews if (copies := saved[key_of(live.plan or {})])]
    replayed, withheld = await _reviews(dump, [copies[0] for _, copies in pairs]), []
    for (live, copies), again in zip(pairs, replayed, strict=True):
        if _alarms(again) != _alarms(live):
            for step in (step for plan in copies for step in plans.steps_of(plan)):
                mapping_at(step, "resource")["manifest"] = UNREADABLE
            withheld.append(f"the manifests of InstallPlan {name_of(copies[0])}: {_WITHHELD}")
    return withheld


def _alarms(review: Review) -> set[tuple[Level, str]]:
    return {(each.level, each.check) for each in review.findings if each.level != Level.INFO}


def _gaps(answers: dict[Read, Answer]) -> list[str]:
    causes: dict[str, str] = {}
    for read, answer in answers.items():
        if isinstance(answer, KubeError) and not isinstance(answer, NotServed):
            causes.setdefault(read.kind, str(answer))
    return [f"{kind}: {cause}" for kind, cause in sorted(causes.items())]
