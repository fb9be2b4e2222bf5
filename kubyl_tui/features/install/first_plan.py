"""The approval of an install's first plan, if that is the one announced."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from kubyl_kube import changes
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, Outdated
from kubyl_kube.objects import Json, dig, is_deleting, text_at, uid_of
from kubyl_tui.domain.findings import Level, Section
from kubyl_tui.features.install.request import InstallRequest
from kubyl_tui.features.review.approval import approval
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.features.review.report import Review
from kubyl_tui.olm import groups, plans
from kubyl_tui.olm.kinds import OPERATOR_GROUPS, SUBSCRIPTIONS


async def approve_if_as_shown(
    client: Client,
    request: InstallRequest,
    subscription_uid: str,
    plan: Json,
    before_write: Callable[[], None] = lambda: None,
) -> list[str]:
    """Why the plan was not approved, or "". Raises `Changed` if a newer plan is to come."""
    if doubts := departures(request, plan):
        return doubts
    review = await review_plan(client, plan)
    if review.superseded:
        raise Changed(review.superseded.message)
    if doubts := surprises(review) or await _alterations(client, request, subscription_uid):
        return doubts
    reviewed = approval(client, plan, review)
    unaltered = changes.Precondition(partial(_alterations, client, request, subscription_uid))
    # The reviews keep the plain client: to them, a dry run that was held back has no verdict.
    writer, relies_on = client.guarded(before_write), (*reviewed.relies_on, unaltered)
    try:
        await changes.execute(replace(reviewed, client=writer, relies_on=relies_on))
    except plans.Superseded:
        raise
    except Outdated as error:  # No newer plan will come of this, so the user must be told.
        return [f"The cluster changed meanwhile, so {error}"]
    return []


async def _alterations(client: Client, request: InstallRequest, subscription_uid: str) -> list[str]:
    """What others have made of the install's objects. The group decides how far its rights go."""
    subscription, found = await asyncio.gather(
        client.find(SUBSCRIPTIONS.ref(request.package, request.namespace)),
        client.list_all(OPERATOR_GROUPS, request.namespace),
    )
    if not subscription or is_deleting(subscription) or uid_of(subscription) != subscription_uid:
        return ["The Subscription was deleted or replaced."]
    doubts = [
        f"The Subscription's {field} is no longer {value}."
        for field, value in request.subscription_spec.items()
        if dig(subscription, "spec", field) != value
    ]
    if list(map(groups.targets_of, found)) != [request.targets]:
        watched = groups.describe(request.targets)
        doubts.append(f"{request.namespace} no longer has one OperatorGroup, for {watched}.")
    return doubts


def departures(request: InstallRequest, plan: Json) -> list[str]:
    """How `plan` differs from installing that version, from that catalog, and nothing else."""
    moves, steps, package = plans.moves(plan), plans.steps_of(plan), request.offer.package
    ours = [
        move for move in moves if (move.csv, move.package) == (request.entry.name, request.package)
    ]
    found = [] if ours and steps else [f"The plan does not install {request}."]
    if others := [str(move) for move in moves if move not in ours]:
        found.append(f"The plan {'also ' if ours else ''}moves {', '.join(others)}.")
    moved = {move.csv for move in moves}
    for step in steps:
        kind, name, catalog, home = (
            text_at(step, "resource", field)
            for field in ("kind", "name", "sourceName", "sourceNamespace")
        )
        resolving = text_at(step, "resolving")
        if resolving not in moved or (kind == SUBSCRIPTIONS.kind and not others):
            found.append(f"The plan also writes {kind} {name}.")
        elif resolving == request.entry.name and (home, catalog) != package.catalog_key:
            found.append(f"The plan takes {request} from the catalog {home}/{catalog}.")
    return list(dict.fromkeys(found))


def surprises(review: Review) -> list[str]:
    """What the review found that the install's summary could not have shown.

    Every grant is new in a first install, so a warning of one is no surprise.
    """
    replaced = (op.move.from_csv for op in review.operators if op.move.from_csv)
    return [f"The plan replaces the CSV {name}, which is installed." for name in replaced] + [
        f"{reason.first.subject}: {reason.message}"
        for reason in review.reasons
        if (reason.first.level, reason.first.section) != (Level.WARNING, Section.RBAC)
    ]
