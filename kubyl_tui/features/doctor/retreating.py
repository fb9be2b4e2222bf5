"""An interrupted migration that cannot be finished must not leave the storage version moved.

Until it is moved back, any write of an instance loses the values that only the old version has.
"""

from dataclasses import replace

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import uid_of
from kubyl_tui.features.doctor import journal
from kubyl_tui.features.doctor.edits import Edit, Refused, Repair
from kubyl_tui.features.doctor.rewriting import STAYS_MOVED, retreat
from kubyl_tui.features.doctor.stored_versions import Migration
from widgets.words import counted, several


async def resumed_or_undone(client: Client, repair: Repair) -> Repair:
    """The repair, knowing what an interrupted run has moved; or else the one that moves it back."""
    if not any(edit.verb == "migrate" for edit in repair.edits):
        return repair
    edits, saved = list(repair.edits), ""
    for record in (each for each in journal.unfinished(client) if not each.running):
        for index, edit in enumerate(edits):
            if moved := next(filter(None, (_moved_by(each, edit) for each in record.edits)), None):
                edits[index], saved = moved.edit, str(record.backup)
    try:
        migrations = [Migration.of(each) for each in edits if each.verb == "migrate"]
        ways, objections = await retreat(client, migrations)
    except KubeError:
        ways, objections = [], []  # The repair's own checks report that.
    back = list(filter(None, ways))
    if len(back) < len(ways):
        # The record stays open, so that the doctor goes on reporting the interruption.
        objections, saved = [*objections, STAYS_MOVED], ""
    if back:
        return _undoing(back, objections, saved)
    if objections:
        raise Refused(objections)
    return replace(repair, edits=edits)


def _moved_by(earlier: Edit, edit: Edit) -> Migration | None:
    if not (earlier.verb == edit.verb == "migrate" and uid_of(earlier.obj) == uid_of(edit.obj)):
        return None
    then, now = Migration.of(earlier), Migration.of(edit)
    # Any other change, such as an upgrade, makes the storage version somebody else's choice.
    is_ours = then.moves_storage and not now.moves_storage and now.versions == then.versions
    return replace(now, moved_from=then.crd.storage) if is_ours else None


def _undoing(back: list[Migration], objections: list[str], saved: str) -> Repair:
    was = several(sorted({each.target for each in back}))
    return Repair(
        f"Move the storage version back to {was}",
        [Edit("patch", CRDS, each.obj, {"spec": {"versions": each.versions}}) for each in back],
        [
            f"The interrupted repair cannot be finished, so {was} is again the storage version of"
            f" {counted(len(back), 'CRD')}. No instance is rewritten.",
            "The upgrade stays blocked. Correct the instances, then repair again.",
        ],
        objections,
        undoes=True,
        saved_as=saved,
    )
