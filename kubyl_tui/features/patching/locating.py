"""Finds, on each cluster, what is left to do for one version of a package."""

import asyncio
from collections.abc import Sequence

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, namespace_of, uid_of
from kubyl_tui.features.patching.approvals import Approval, approved_earlier, previewed
from kubyl_tui.features.patching.clusters import await_answer
from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.plan_review import NothingWaits, waiting_plan
from kubyl_tui.olm import plans, queries
from kubyl_tui.olm.join import operators
from kubyl_tui.shell.session import Session

_NEEDED = (queries.SUBSCRIPTIONS, queries.CSVS, queries.INSTALL_PLANS)


class NoSuchUpgrade(KubeError):
    """The cluster was read, and has no plan for that version to approve."""


async def approvals_on_all(
    sessions: Sequence[Session],
    package: str,
    version: str,
    accepted: Accepted,
    *,
    follows: bool,
    fleet: bool,
) -> tuple[list[Approval], list[str]]:
    """Each previewed, and the names of the clusters that lack the package."""

    async def on(session: Session) -> list[Approval]:
        if fleet:
            await await_answer(session.source)
        earlier, left = list[Approval](), [session.namespace]
        if follows:
            earlier, left = await _standing(session, package, version)
        if left and not fleet:
            left = [session.namespace]  # On one cluster, the command approves one plan.
        found = [await _plan_for(session, package, version, home, left) for home in left]
        return [*earlier, *[await previewed(session, plan, accepted) for plan in found]]

    results = await asyncio.gather(*map(on, sessions), return_exceptions=True)
    found: list[Approval] = []
    absent: list[str] = []
    faults: dict[str, KubeError] = {}
    for session, result in zip(sessions, results, strict=True):
        if isinstance(result, KubeError) and fleet:
            faults[session.name] = result
        elif isinstance(result, BaseException):
            raise result
        else:
            found += result
            absent += [] if result else [session.name]
    if faults:
        kind = (
            NoSuchUpgrade
            if all(isinstance(each, NoSuchUpgrade) for each in faults.values())
            else KubeError
        )
        said = "; ".join(f"on {name}, {error}" for name, error in faults.items())
        raise kind(f"{said}. Nothing was written; leave such a context out of --contexts")
    if not found:
        raise KubeError(f"{package} is not installed on {', '.join(absent)}")
    return once_each(found), absent


async def _standing(
    session: Session, package: str, version: str
) -> tuple[list[Approval], list[str]]:
    """What an earlier run has approved, and the namespaces where the package is still to do."""
    cache = session.new_cache()
    await cache.load(_NEEDED)
    if unsure := queries.why_unsure(cache, *_NEEDED):
        raise KubeError(unsure)
    installs = [op for op in operators(cache) if op.package == package]
    listed = cache.objects(queries.INSTALL_PLANS)
    found = (approved_earlier(op, version, listed) for op in installs)
    earlier = [Approval(session, approved) for approved in found if approved]
    waiting = plans.waiting(listed, cache.objects(queries.SUBSCRIPTIONS))
    # A dependency has no Subscription until its plan has run. That plan also installs an operator
    # that the user did not name, so it counts only where nothing else can be meant.
    if not installs and any(move.package == package for p in waiting for move in plans.moves(p)):
        return [], [session.namespace]
    homes = {op.namespace for op in installs}
    return earlier, sorted(homes - {each.subject.namespace for each in earlier})


async def _plan_for(
    session: Session, package: str, version: str, home: str, homes: list[str]
) -> Json:
    try:
        return await _waiting_in(session, package, version, home)
    except (NoSuchUpgrade, NothingWaits) as error:
        if not homes[1:]:
            raise
        where = f"{package} is installed in {', '.join(homes)}, and not all can be approved"
        raise type(error)(f"{where}: {error}; choose one with -n") from None


async def _waiting_in(session: Session, package: str, version: str, namespace: str) -> Json:
    try:
        plan = await waiting_plan(session.source, package, namespace)
    except plans.Superseded as error:
        raise NoSuchUpgrade(str(error)) from None
    offered = next(move.version for move in plans.moves(plan) if move.package == package)
    if offered.removeprefix("v") != version.removeprefix("v"):
        home = namespace_of(plan)
        raise NoSuchUpgrade(
            f"the waiting plan is for {package} {offered}, not {version}, in {home}"
        )
    return plan


def once_each(found: list[Approval]) -> list[Approval]:
    """Two contexts may name one cluster. It is then approved through the stricter, or the first."""
    kept: dict[object, Approval] = {}
    for each in found:
        plan = each.review and each.review.plan
        server = each.session.client and each.session.client.context.server
        key = (server, uid_of(plan)) if plan else each
        if key not in kept or each.session.prod > kept[key].session.prod:
            kept[key] = each
    return list(kept.values())
