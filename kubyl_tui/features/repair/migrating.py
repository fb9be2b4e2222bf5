"""The repair for a waiting plan that drops a stored version."""

from collections.abc import Iterator
from dataclasses import replace

from kubyl_kube.client import Client
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import Changed
from kubyl_kube.kinds import CRDS
from kubyl_tui.domain.crd import Crd
from kubyl_tui.features.doctor import journal
from kubyl_tui.features.doctor.edits import Doubt, Refused, Repair
from kubyl_tui.features.doctor.stored_versions import (
    Migration,
    dropped_versions,
    migrating,
)
from kubyl_tui.features.review.report import Review
from widgets.words import several


def dropping(review: Review) -> Iterator[tuple[Crd, Crd]]:
    """Each installed CRD that has a stored version which the new one lacks, and the new one."""
    for pair in (pair for operator in review.operators for pair in operator.crds):
        old, new = pair.old, pair.new
        if isinstance(old, Crd) and isinstance(new, Crd) and dropped_versions(old, new):
            yield old, new


async def migration_for(client: Client, review: Review) -> tuple[Repair, list[Doubt]]:
    """On the CRDs as they are now. The review gives only the new ones."""
    new_crds = [new for _, new in dropping(review)]
    live = await several_at_once([CRDS.ref(new.name) for new in new_crds], client.get)
    migrations, refusals = [], []
    for obj, new in zip(live, new_crds, strict=True):
        if not dropped_versions(old := Crd.of(obj), new):
            continue
        if migration := Migration.towards(obj, new):
            migrations.append(migration)
        else:
            refusals.append(_nothing_in_common(old, new))
    if refusals:
        raise Refused(refusals)
    if not migrations:
        raise Changed("no stored version is in the way any more; review again")
    repair = migrating(migrations)
    return replace(repair, saved_as=_interrupted(client, repair)), []


def _nothing_in_common(old: Crd, new: Crd) -> str:
    return (
        f"The installed CRD {old.name} has {several(list(old.versions))} and the new one has"
        f" {several(list(new.versions))}, so there is no version in common to store the instances"
        " in. First upgrade to a release that has one of each, if there is one."
    )


def _interrupted(client: Client, repair: Repair) -> str:
    """The file of an earlier run of this repair, which holds the instances as they were first."""
    wanted = {(edit.verb, edit.ref) for edit in repair.edits}
    for record in journal.unfinished(client):
        if not record.running and wanted <= {(edit.verb, edit.ref) for edit in record.edits}:
            return str(record.backup)
    return ""
