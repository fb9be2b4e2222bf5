"""Rehearses a plan that has run, to see how it would fare after a repair."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from kubyl_kube import kinds
from kubyl_kube.objects import Json, kind_and_name, owners_of, uid_of
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.findings import Finding, Level, Section
from kubyl_tui.domain.rehearsal.findings import REPLACED
from kubyl_tui.domain.rehearsal.live_state import identity_of
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, State
from kubyl_tui.features.doctor.edits import Doubt
from kubyl_tui.features.doctor.evidence import Forecast
from kubyl_tui.features.doctor.findings import MOST_NAMED
from kubyl_tui.features.doctor.stored_versions import Migration, dropped_versions
from kubyl_tui.olm.kinds import CSVS, made_by_olm

if TYPE_CHECKING:
    from kubyl_tui.features.review.report import Review

_HOLD_DATA = (kinds.CONFIG_MAPS, kinds.SECRETS)
REPLACEABLE = {
    each.kind: each
    for each in (
        kinds.DEPLOYMENTS,
        kinds.SERVICES,
        kinds.ROLE_BINDINGS,
        kinds.CLUSTER_ROLE_BINDINGS,
        kinds.PRIORITY_CLASSES,
        *_HOLD_DATA,
    )
}
"""Kinds with immutable fields, whose deleted objects OLM creates again. Never a CRD."""
_CAUSES = frozenset(Cause)
_OF_THE_CLUSTER = (Section.CRDS, Section.INSTANCES)


def goes_with(obj: Json, deleted: Sequence[Json]) -> bool:
    """Kubernetes deletes an object once all its owners are gone."""
    owners = {owner.get("uid") for owner in owners_of(obj)}
    return bool(owners) and owners <= set(map(uid_of, deleted))


async def forecast(source: Source, plan: Json) -> Forecast:
    """OLM names only the first thing that it refuses. The review finds them all."""
    try:
        review = await _review(source, plan)
        replaceable = list(filter(is_replaceable, review.rehearsal.refused))
        foreign = [finding for each in replaceable for finding in claims_on(each, review)]
        if obstacles := [each for each in replaceable if not claims_on(each, review)]:
            review = await _review(source, plan, obstacles)
    except (TypeError, AttributeError, LookupError):  # An edited dump must not cost the others.
        return Forecast(refusal=f"{kind_and_name(plan)} is malformed, and cannot be reviewed")
    replaced = {each.ref: each.live for each in obstacles if isinstance(each.live, dict)}
    unchecked = unchecked_in(review)
    return Forecast(
        list(replaced.values()),
        # A dump cannot be repaired, and only shows what would be offered on its cluster.
        complete=not unchecked or (source.is_dump and bool(replaced)),
        blockers=_texts(foreign, Level.WARNING) + _texts(review.findings, Level.BLOCKER),
        foreign=bool(foreign),
        unchecked=unchecked,
        migrations=migrations_in(review),
    )


def migrations_in(review: "Review") -> list[Migration]:
    """For each CRD of which the plan drops a stored version, if the two share a version."""
    live = {o.ref.name: o.live for o in review.rehearsal.outcomes if o.ref.resource == kinds.CRDS}
    return [
        migration
        for op in review.operators
        for pair in op.crds
        if isinstance(pair.old, Crd) and isinstance(pair.new, Crd)
        if dropped_versions(pair.old, pair.new) and isinstance(obj := live.get(pair.name), dict)
        if (migration := Migration.towards(obj, pair.new))
    ]


async def way_back(plan: Json, start: str, doomed: list[Json], source: Source) -> list[Doubt]:
    """Rehearses the plan that once installed `start`. Only a certain failure refuses the repair."""
    review = await _review(source, plan)
    going = [
        each
        for each in review.rehearsal.outcomes
        if isinstance(each.live, dict) and goes_with(each.live, doomed)
    ]
    review = await _review(source, plan, going) if going else review
    # The other checks are of the CSVs that the repair deletes.
    found = [
        finding
        for op in review.operators
        for finding in op.findings
        if op.move.csv == start and (finding.section in _OF_THE_CLUSTER or finding.check in _CAUSES)
    ]
    if blockers := _texts(found, Level.BLOCKER):
        lead = f"{start} would not install again, and nothing would run."
        return [Doubt(f"{lead} {text}", refuses=True) for text in blockers[:MOST_NAMED]]
    unchecked = _texts(found, Level.UNCHECKED) + _unsent(review)
    doubts = [f"Reinstalling {start} was not fully rehearsed. {text}" for text in unchecked]
    return [Doubt(text) for text in doubts[:MOST_NAMED]]


async def _review(source: Source, plan: Json, gone: Collection[Outcome] = ()) -> "Review":
    from kubyl_tui.features.review.plan_review import review_plan

    return await review_plan(source, plan, gone={identity_of(each.ref) for each in gone})


def is_replaceable(outcome: Outcome) -> bool:
    live, refusal, resource = outcome.live, outcome.refusal, outcome.ref.resource
    if not (refusal and isinstance(live, dict) and resource.kind in REPLACEABLE):
        return False
    shipped = made_by_olm(live) or any(each.get("kind") == CSVS.kind for each in owners_of(live))
    return refusal.cause in (Cause.IMMUTABLE, Cause.TAKEN) and (
        shipped or resource not in _HOLD_DATA
    )


def claims_on(obstacle: Outcome, review: "Review") -> list[Finding]:
    """The findings that say that the live object is someone else's. No repair deletes that."""
    return [f for f in review.findings if f.check == REPLACED and f.subject == obstacle.subject]


def unchecked_in(review: "Review") -> list[str]:
    return _texts(review.findings, Level.UNCHECKED) + _unsent(review)


def _texts(findings: Sequence[Finding], level: Level) -> list[str]:
    return [f"{each.subject}: {each.message}" for each in findings if each.level == level]


def _unsent(review: "Review") -> list[str]:
    rehearsal = review.rehearsal
    lacking = any(each.state != State.CURED for each in rehearsal.unrehearsed)
    return [rehearsal.coverage] if lacking or not rehearsal.outcomes else []
