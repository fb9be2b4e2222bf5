"""Rehearses a plan: reads what its writes meet, dry-runs them, and applies rules to the rest."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import replace

from kubyl_kube.client import Client, client_of
from kubyl_kube.kinds import CRDS, PRIORITY_CLASSES, SERVICE_ACCOUNTS
from kubyl_kube.objects import Identity, Json, dig, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.foresight import Foreseen, today_of
from kubyl_tui.domain.reading import find
from kubyl_tui.domain.rehearsal.dry_runs import tried
from kubyl_tui.domain.rehearsal.immutable import immutable_changes
from kubyl_tui.domain.rehearsal.large_crds import judged_by_create
from kubyl_tui.domain.rehearsal.live_state import AT_ONCE, LiveState, read_live_state
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, Refusal, Rehearsal, State
from kubyl_tui.domain.rehearsal.rights import with_rights
from kubyl_tui.domain.rehearsal.rules import ruled, with_pods
from kubyl_tui.domain.rehearsal.writes import Write

_LOOKED_UP = {
    SERVICE_ACCOUNTS.kind: ("serviceAccountName", "serviceAccount"),
    PRIORITY_CLASSES.kind: ("priorityClassName", "priority", "preemptionPolicy"),
    "RuntimeClass": ("runtimeClassName",),
}
"""The fields by which a pod names an object that admission looks up."""
_OF_THE_OBJECT = (Cause.IMMUTABLE, Cause.TAKEN, Cause.QUOTA)
"""Refusals that depend on what the object is before the write."""
_CHANGED_FIRST = "an earlier hop changes the cluster first"
_SETTLED_BY = {Cause.POD_SECURITY: {"Namespace"}, Cause.QUOTA: {"ResourceQuota", "LimitRange"}}


async def rehearse(
    source: Source, writes: Iterable[Write], *, send: bool = True, gone: Collection[Identity] = ()
) -> Rehearsal:
    """Persists nothing, and raises nothing. The objects in `gone` count as deleted beforehand."""
    client = client_of(today_of(source)) if send else None
    why = "a dump has no API server" if send else "no dry run was asked for"
    if client and client.transport.read_only:
        client, why = None, "read-only mode sends no dry run"
    cluster = await read_live_state(source, with_pods(writes), gone)
    outcomes = [replace(outcome, why=why) for outcome in cluster.outcomes]
    slots = asyncio.Semaphore(AT_ONCE)

    async def send_one(server: Client, outcome: Outcome, create_only: bool) -> Outcome:
        async with slots:
            if isinstance(source, Foreseen):
                return await _tried_ahead(server, source, outcome, cluster)
            return await _tried(server, outcome, cluster, create_only)

    if client:
        quick = await judged_by_create(client, outcomes)
        outcomes = await asyncio.gather(*(send_one(client, o, o.write in quick) for o in outcomes))
    outcomes = await asyncio.to_thread(ruled, outcomes, cluster)
    return Rehearsal(await with_rights(source, client, outcomes))


async def _tried_ahead(
    client: Client, source: Foreseen, unsent: Outcome, cluster: LiveState
) -> Outcome:
    """The server knows only today's objects, so only some of its answers hold for later."""
    written = source.writes(unsent.ref)
    today = replace(unsent, live=await find(source.today, unsent.ref)) if written else unsent
    outcome = replace(await _tried(client, today, cluster), live=unsent.live)
    refusal, before = outcome.refusal, unsent.before
    if refusal and not unsent.refusal:
        outdated = refusal.cause in _OF_THE_OBJECT and written
        missing = refusal.missing and source.changes.get(refusal.missing)
        if outdated or missing or (refusal.cause == Cause.UNSERVED and source.changes):
            return replace(unsent, why=_CHANGED_FIRST)
    elif (
        written
        and before
        and any(immutable_changes(before, unsent.write.sent_over(before) or before))
    ):
        return replace(unsent, why=_CHANGED_FIRST)
    return outcome


async def _tried(
    client: Client, unsent: Outcome, cluster: LiveState, create_only: bool = False
) -> Outcome:
    body = unsent.write.body
    if unsent.refusal:
        outcome = replace(unsent, state=State.REFUSED, why="")
    else:
        outcome = await tried(client, unsent, body, create_only=create_only)
    while outcome.refusal and (cure := _cure(outcome, outcome.refusal, cluster)):
        # Admission stops at its first objection, so ask again without what the plan will supply.
        fields = _LOOKED_UP.get(cure.kind, ())
        spec: Json = {k: v for k, v in dig(body, "spec", default={}).items() if k not in fields}
        if spec == body.get("spec", {}):
            why = f"the plan must first write a {cure.kind}"
            return replace(unsent, state=State.CURED, why=why, refusal=None)
        body = body | {"spec": spec}
        outcome = await tried(client, unsent, body, create_only=create_only)
    return outcome


def _cure(outcome: Outcome, refusal: Refusal, cluster: LiveState) -> Identity | None:
    """The object whose write, earlier in the plan, removes the reason for `refusal`."""
    if missing := refusal.missing:
        # A controller gives every namespace this account.
        is_default = (missing.kind, missing.name) == (SERVICE_ACCOUNTS.kind, "default")
        return missing if is_default or missing in cluster.planned else None
    resource, namespace = outcome.ref.resource, outcome.ref.namespace
    for identity in sorted(cluster.changing):
        if identity.kind == CRDS.kind and refusal.cause in (Cause.UNSERVED, Cause.INVALID):
            spec = cluster.planned[identity].get("spec")
            defined = text_at(spec, "group"), text_at(spec, "names", "kind")
            if defined == (resource.group, resource.kind):
                return identity
        is_at_home = namespace == (identity.namespace or identity.name)
        if is_at_home and identity.kind in _SETTLED_BY.get(refusal.cause, ()):
            return identity
    return None
