"""Reviews every plan that waits on a cluster, in one pass that shares its reads."""

import asyncio
from dataclasses import dataclass, field

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json
from kubyl_kube.shared_reads import sharing_reads
from kubyl_tui.features.patching.clusters import await_answer
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.record import PlanRecord
from kubyl_tui.olm import plans, queries
from kubyl_tui.shell.session import Session

AT_ONCE = 4
"""Plans of one cluster: enough to hide the time that each answer takes."""


@dataclass(frozen=True)
class ClusterReviews:
    context: str
    records: list[PlanRecord] = field(default_factory=list)
    unread: str = ""
    """Why plans may be missing."""
    partial: bool = False
    """It is a dump that does not say what was collected."""


async def survey(name: str, session: Session | KubeError, *, rehearse: bool) -> ClusterReviews:
    if isinstance(session, KubeError):
        return ClusterReviews(name, unread=str(session))
    source, cache = sharing_reads(session.source), session.new_cache()
    try:
        await await_answer(source)
    except KubeError as error:
        return ClusterReviews(name, unread=str(error))
    await cache.load([queries.INSTALL_PLANS, queries.SUBSCRIPTIONS])
    subscriptions, slots = cache.objects(queries.SUBSCRIPTIONS), asyncio.Semaphore(AT_ONCE)

    async def record_of(plan: Json) -> PlanRecord:
        async with slots:
            review = await review_plan(source, plan, send=rehearse)
        return PlanRecord(name, review, session.prod)

    waiting = plans.waiting(cache.objects(queries.INSTALL_PLANS), subscriptions)
    unread = queries.why_unsure(cache, queries.INSTALL_PLANS)
    records = await asyncio.gather(*map(record_of, waiting))
    return ClusterReviews(name, records, unread, session.source.is_foreign_dump)
