"""Predicts refusals from the objects alone, without the server.

This covers writes that got no dry run, and what no single dry run can see, such as a quota that
only several writes together exceed.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kubyl_kube.kinds import PRIORITY_CLASSES, SERVICE_ACCOUNTS
from kubyl_kube.objects import Identity, Json, dig, mappings_at, resource_version_of
from kubyl_tui.domain.drift import as_declared
from kubyl_tui.domain.patches import merged
from kubyl_tui.domain.rehearsal.answers import lacking
from kubyl_tui.domain.rehearsal.immutable import has_immutable_fields, immutable_changes
from kubyl_tui.domain.rehearsal.live_state import Limits, LiveState, imagined_state
from kubyl_tui.domain.rehearsal.outcomes import BlindSpot, Cause, Outcome, Refusal, Rehearsal, State
from kubyl_tui.domain.rehearsal.pod_security import pod_security_refusals
from kubyl_tui.domain.rehearsal.pods import pod_write, replicas_of
from kubyl_tui.domain.rehearsal.quotas import Ledger
from kubyl_tui.domain.rehearsal.validity import invalid_fields
from kubyl_tui.domain.rehearsal.writes import Verb, Write


def predict(writes: Iterable[Write]) -> Rehearsal:
    """For when there is no cluster at all."""
    cluster = imagined_state(with_pods(writes))
    return Rehearsal(ruled(cluster.outcomes, cluster))


def with_pods(writes: Iterable[Write]) -> list[Write]:
    return [each for write in writes for each in (write, pod_write(write)) if each]


def ruled(outcomes: Sequence[Outcome], cluster: LiveState) -> list[Outcome]:
    ledger, decided = Ledger(cluster), dict[Write, Outcome]()
    for outcome in outcomes:
        workload = decided[outcome.write.workload] if outcome.write.workload else None
        if not (workload and _keeps_its_pods(workload)):
            decided[outcome.write] = _ruled(outcome, workload, cluster, ledger)
    return list(decided.values())


def _keeps_its_pods(workload: Outcome) -> bool:
    before, body = workload.before or {}, workload.write.body
    was, now = (dig(side, "spec", "template") for side in (before, body))
    return as_declared(was, now) == now and replicas_of(body) <= replicas_of(before)


def _ruled(
    outcome: Outcome, workload: Outcome | None, cluster: LiveState, ledger: Ledger
) -> Outcome:
    refusal, over_quota = outcome.refusal, ledger.charge(outcome, workload)
    if refusal and not over_quota and _room_is_made(outcome, refusal, workload, cluster, ledger):
        why = "what is in their way is deleted first"
        outcome, refusal = replace(outcome, state=State.CURED, why=why), None
    if refusal and refusal.cause == Cause.IMMUTABLE:
        # The rule can say what the value was, which the server does not.
        refusal = next(_changes(outcome), refusal)
    if not refusal and outcome.state != State.ACCEPTED:
        refusal = next(_as_the_server_would(outcome, cluster), None)
    refusal = refusal or over_quota or next(_beyond_a_dry_run(outcome), None)
    blind_spots = () if refusal else tuple(_blind_spots(outcome, workload, cluster, ledger))
    unsaved = cluster.limits.get(outcome.ref.namespace, Limits()).unsaved
    return replace(outcome, refusal=refusal, blind_spots=blind_spots, unsaved=unsaved)


def _blind_spots(
    outcome: Outcome, workload: Outcome | None, cluster: LiveState, ledger: Ledger
) -> Iterator[BlindSpot]:
    limits = cluster.limits.get(outcome.ref.namespace, Limits())
    home = f"Namespace {outcome.ref.namespace}"
    if limits.quotas_failure and ledger.needs_quotas(outcome, workload):
        yield BlindSpot(
            Cause.QUOTA, home, "that its ResourceQuotas have room", limits.quotas_failure
        )
    if outcome.state == State.ACCEPTED:
        return
    if workload and (unread := limits.ranges_failure):
        yield BlindSpot(Cause.QUOTA, home, "that its LimitRanges allow the new pod", unread)
    if workload and (unread := limits.namespace_failure):
        yield BlindSpot(Cause.POD_SECURITY, home, "that Pod Security allows the new pod", unread)
    # What the installed version declares can stand in for the live object.
    if (
        (unread := outcome.unseen)
        and not outcome.before
        and has_immutable_fields(outcome.write.kind)
    ):
        yield BlindSpot(Cause.IMMUTABLE, outcome.subject, "that no immutable field changes", unread)


def _room_is_made(
    outcome: Outcome, refusal: Refusal, workload: Outcome | None, cluster: LiveState, ledger: Ledger
) -> bool:
    if refusal.cause == Cause.TAKEN:
        own = (old for old in cluster.deleted if Identity.of(old) == outcome.write.identity)
        return any(_addresses(old) & _addresses(outcome.write.body) for old in own)
    return refusal.message.startswith("exceeded quota") and ledger.frees_room(outcome, workload)


def _as_the_server_would(outcome: Outcome, cluster: LiveState) -> Iterator[Refusal]:
    write = outcome.write
    if write.workload:
        limits = cluster.limits.get(outcome.ref.namespace, Limits())
        planned = cluster.planned.get(Identity("", "Namespace", "", outcome.ref.namespace), {})
        yield from pod_security_refusals(write.body, merged(limits.namespace, planned))
    else:
        yield from invalid_fields(write.body)
        yield from _changes(outcome)


def _changes(outcome: Outcome) -> Iterator[Refusal]:
    before, write = outcome.before, outcome.write
    if before and (sent := write.sent_over(before)):
        if write.verb == Verb.APPLY and not write.previous:
            sent = merged(before, sent)
        yield from immutable_changes(before, sent)


def _beyond_a_dry_run(outcome: Outcome) -> Iterator[Refusal]:
    write = outcome.write
    for needed, unread in outcome.wants:
        if not unread and needed.kind in (SERVICE_ACCOUNTS.kind, PRIORITY_CLASSES.kind):
            yield lacking(needed)
    if not write.creates_first:
        return
    if resource_version_of(write.body):
        field = "metadata.resourceVersion"
        yield Refusal(Cause.INVALID, f"{field} must not be set on an object to be created", field)
    for field, value in sorted(_addresses(outcome.before or {}) & _addresses(write.body)):
        message = f"{field} {value} is held by the live Service, and a create is tried first"
        yield Refusal(Cause.TAKEN, message, field)


def _addresses(service: Json) -> set[tuple[str, str]]:
    if service.get("kind") != "Service":
        return set()
    held = [
        ("spec.ports.nodePort", p.get("nodePort")) for p in mappings_at(service, "spec", "ports")
    ]
    held.append(("spec.clusterIP", dig(service, "spec", "clusterIP")))
    return {(field, str(value)) for field, value in held if value and value != "None"}
