"""A review's repairs: those for blockers first, in the order in which they can succeed."""

from dataclasses import dataclass
from functools import partial

from kubyl_kube.client import Client
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.schemas import Place, pruned
from kubyl_tui.features.doctor.repairing import Finder
from kubyl_tui.features.doctor.stored_versions import common_version
from kubyl_tui.features.repair.corrections import INVALID, Correction, corrections_in
from kubyl_tui.features.repair.migrating import dropping, migration_for
from kubyl_tui.features.repair.replacing import Replacement, label_for, obstacles_in
from kubyl_tui.features.review.report import Review
from widgets.words import counted

STORED_VERSION = "stored-version"


@dataclass(frozen=True)
class Offer:
    label: str
    checks: set[str]
    """The checks whose findings this repair removes."""
    find: Finder


def offers_in(client: Client, review: Review, package: str) -> list[Offer | Correction]:
    crds = [old.name for old, _ in dropping(review)]
    corrections = corrections_in(review)
    urgent = [
        each
        for each in corrections
        if any(problem.check == INVALID for problem in each.problems)
        or (each.pair.name in crds and _holds_up_the_rewrite(each))
    ]
    offers: list[Offer | Correction] = [*urgent]
    if crds:
        label = f"Rewrite the instances of {counted(len(crds), 'CRD')}, and trim storedVersions"
        offers.append(Offer(label, {STORED_VERSION}, partial(migration_for, client, review)))
    if review.plan and (obstacles := obstacles_in(review)):
        checks = {str(each.refusal.cause) for each in obstacles if each.refusal}
        offers.append(
            Offer(label_for(obstacles), checks, Replacement(client, review.plan, package))
        )
    first = set(map(id, urgent))
    return offers + [each for each in corrections if id(each) not in first]


def _holds_up_the_rewrite(correction: Correction) -> bool:
    """The rewrite is refused if its target version lacks a field that the instance sets."""
    old, new, facts = correction.old, correction.pair.new, correction.pair.instances
    assert isinstance(new, Crd)
    if not facts or old.has_webhook or not old.prunes or not (target := common_version(old, new)):
        return False
    key = correction.ref.namespace, correction.ref.name
    places = (f.place for f in facts.lost if (f.instance.namespace, f.instance.name) == key)
    return any(any(pruned(_with_a_value_at(place), old.schema(target))) for place in places)


def _with_a_value_at(place: Place) -> object:
    value: object = True
    for step in reversed(place):
        value = [value] if isinstance(step, int) else {step: value}
    return value
