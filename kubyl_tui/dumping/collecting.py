"""Takes a dump by running the tabs, the doctor and each review, and keeping what they read."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from kubyl_kube.client import Client
from kubyl_kube.dump_index import Answer, IndexedDump, Read, indexed_list
from kubyl_kube.errors import ApiError, Forbidden, KubeError, NotServed, api_error
from kubyl_kube.feed import Query
from kubyl_kube.json_text import check_depth
from kubyl_kube.limits import TOO_DEEP
from kubyl_kube.objects import Json, name_of
from kubyl_kube.source import Source
from kubyl_tui.doctor import reading as doctor
from kubyl_tui.dumping.recorder import Recorder
from kubyl_tui.dumping.redaction import redacted, redacted_text
from kubyl_tui.lookups import close_lookups
from kubyl_tui.operators import csvs, plans, queries
from kubyl_tui.readiness import subjects as readiness
from kubyl_tui.review.findings import Section
from kubyl_tui.review.plan_review import review_plan
from kubyl_tui.session import Session
from kubyl_tui.subjects import subject_named
from kubyl_tui.tabs import TABS

Progress = Callable[[str, int, int], None]
_LEFT_OUT = ("helm", "fleet")
"""Releases are Secrets, and the fleet is other clusters."""
_WITHHELD = "the dump leaves them out, as hiding their credentials would change the review"
_STAGES = 5


@dataclass(frozen=True)
class Taken:
    document: Json
    namespace: str
    gaps: list[str]
    """What could not be saved, and why."""


async def take_dump(client: Client, namespace: str, progress: Progress) -> Taken:
    progress("Connecting", 0, _STAGES)
    recorder = Recorder(client, await client.server_version())
    recorder.taken_at = now = datetime.now(UTC).replace(microsecond=0)
    progress("Listing operators and packages", 1, _STAGES)
    namespace = await _reach(recorder, namespace, client.context.namespace)
    await _list_ahead(recorder, namespace)
    progress("Running the doctor", 2, _STAGES)
    await _load_tabs(Session(recorder, client.context.name, namespace, locked=True))
    reviewed = []
    with suppress(KubeError):
        found = await recorder.listed(replace(queries.INSTALL_PLANS, namespace=namespace))
        # The doctor reviews a failed plan to find what failed it.
        reviewed = [p for p in found if plans.awaits_approval(p) or csvs.phase_of(p) == "Failed"]
    progress(f"Reviewing {', '.join(map(name_of, reviewed))}", 3, _STAGES)
    live = await _instance_findings(recorder, reviewed)
    progress("Hiding credentials", 4, _STAGES)
    version = await recorder.server_version()
    answers = {read: _redacted(read, answer) for read, answer in recorder.answers.items()}
    document = indexed_list(answers, version, now, namespace)
    # A schema may judge a hidden value otherwise than the true one. Unknown is better than wrong.
    index, *objects = document["items"]
    if altered := live ^ await _instance_findings(IndexedDump(index, objects, ""), reviewed):
        kinds = {subject.partition(" ")[0] for _, _, subject in altered}
        for read, answer in answers.items():
            if read.kind in kinds and isinstance(answer, list) and not read.discovery:
                answers[read] = KubeError(_WITHHELD)
        document = indexed_list(answers, version, now, namespace)
    return Taken(document, namespace, _gaps(answers))


async def _reach(recorder: Recorder, namespace: str, fallback: str) -> str:
    """Like `get`, falls back to the context's namespace. Raises if nothing can be had."""
    try:
        await recorder.listed(replace(queries.SUBSCRIPTIONS, namespace=namespace))
    except Forbidden:
        if namespace:
            raise
        recorder.answers.clear()
        return await _reach(recorder, fallback, fallback)
    except NotServed:
        pass  # OLM v1, or revisions, may be there all the same.
    return namespace


async def _list_ahead(recorder: Recorder, namespace: str) -> None:
    """What is worth having though nothing asks for it today. Others' workloads are not."""
    wanted = [doctor.PACKAGES, doctor.CRD_NAMES, doctor.CONDITIONS, *doctor.ALWAYS]
    wanted += [query for query in doctor.ON_DEMAND if query.labels]

    async def keep(query: Query) -> None:
        with suppress(KubeError):
            await recorder.listed(replace(query, namespace=namespace))

    await asyncio.gather(*map(keep, wanted))
    # Readers take a dump's packages from all namespaces, as each is saved in its catalog's.
    packages = Read(doctor.PACKAGES.resource.api_version, doctor.PACKAGES.resource.kind)
    recorder.answers[packages] = recorder.answers[replace(packages, namespace=namespace)]


async def _load_tabs(session: Session) -> None:
    cache = session.new_cache()
    try:
        subjects = [subject_named(name) for name in TABS if name not in _LEFT_OUT]
        subjects += [readiness.CLUSTER_UPGRADE, readiness.OLM_V1, readiness.HUB_PACKAGES]
        await asyncio.gather(*(subject.load(cache) for subject in subjects))
    finally:
        await close_lookups(cache)


async def _instance_findings(source: Source, reviewed: list[Json]) -> set[tuple[str, str, str]]:
    reviews = await asyncio.gather(*(review_plan(source, plan) for plan in reviewed))
    return {
        (finding.level, finding.check, finding.subject)
        for review in reviews
        for finding in review.findings
        if finding.section == Section.INSTANCES
    }


def _redacted(read: Read, answer: Answer) -> Answer:
    if isinstance(answer, ApiError):
        return api_error(answer.status, answer.reason, redacted_text(answer.message, "message"))
    if isinstance(answer, KubeError):
        return type(answer)(redacted_text(str(answer), "message"))
    if read.discovery:
        return answer
    try:
        check_depth([{"items": answer}])  # One such object would keep the file from opening.
        return [*map(redacted, answer)]
    except (ValueError, RecursionError):
        return KubeError(TOO_DEEP)


def _gaps(answers: dict[Read, Answer]) -> list[str]:
    causes: dict[str, str] = {}
    for read, answer in answers.items():
        if isinstance(answer, KubeError) and not isinstance(answer, NotServed):
            causes.setdefault(read.kind, str(answer))
    return [f"{kind}: {cause}" for kind, cause in sorted(causes.items())]
