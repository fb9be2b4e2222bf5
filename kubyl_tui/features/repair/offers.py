"""Which repairs a review has, in the order in which they can succeed."""

from dataclasses import dataclass
from functools import partial

from kubyl_kube.client import Client
from kubyl_tui.features.doctor.repairing import Finder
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
    """Those whose findings it removes."""
    find: Finder


def offers_in(client: Client, review: Review, package: str) -> list[Offer | Correction]:
    crds = [old.name for old, _ in dropping(review)]
    corrections = corrections_in(review)
    urgent = [
        each
        for each in corrections
        if each.pair.name in crds or any(problem.check == INVALID for problem in each.problems)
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
