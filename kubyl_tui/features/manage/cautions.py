"""What the user should know before an instance or an override is written."""

from typing import NamedTuple

from kubyl_kube.objects import (
    Json,
    condition,
    controller_of,
    dig,
    kind_and_name,
    namespace_of,
    text_at,
)
from kubyl_tui.domain import patches
from kubyl_tui.features.manage.apis import ignores
from kubyl_tui.features.manage.conditions import OperatorConditionRow
from kubyl_tui.features.manage.instances import finalizers_of
from kubyl_tui.olm import csvs, upgradeable
from kubyl_tui.olm.join import Operator
from widgets.tones import Tone
from widgets.words import counted


class Caution(NamedTuple):
    title: str
    lines: tuple[str, ...]
    tone: Tone


def _idle(op: Operator, obj: Json) -> str:
    """Why the operator may not act on this object."""
    if not csvs.is_running(op.csv):
        return f"{op.package} is not running: its CSV is {csvs.phase_of(op.csv) or 'not started'}."
    return ignores(op, namespace_of(obj))


def _controlled(obj: Json, outcome: str) -> list[Caution]:
    if not (owner := controller_of(obj)):
        return []
    title = f"{kind_and_name(owner)} controls it"
    return [Caution(title, (outcome,), "warning")]


def on_writing(op: Operator, obj: Json) -> list[Caution]:
    why = _idle(op, obj)
    return [Caution("No operator may act on this instance", (why,), "warning")] if why else []


def on_overwriting(patch: Json, opened: Json, now: Json) -> list[Caution]:
    fields = tuple(patches.overwritten(patch, opened, now))
    return (
        [Caution("You overwrite what changed while you edited", fields, "error")] if fields else []
    )


def on_editing(patch: Json, opened: Json, now: Json) -> list[Caution]:
    found = [*on_overwriting(patch, opened, now), *_controlled(now, "Your change may be reverted.")]
    if "finalizers" in patch.get("metadata", {}):
        why = "Without its finalizer, the operator does not clean up when this is deleted."
        found.append(Caution("The finalizers change", (why,), "warning"))
    return found


def on_deleting(op: Operator, obj: Json) -> list[Caution]:
    what = "The operator may also delete what it made for this instance, such as stored data."
    found = [Caution("This cannot be undone", (what,), "error")]
    if finalizers := finalizers_of(obj):
        lines = (f"The deletion waits for {finalizers}.", why := _idle(op, obj))
        title = (
            "The deletion may never finish" if why else "The instance stays until it is cleaned up"
        )
        found.append(Caution(title, tuple(filter(None, lines)), "warning" if why else "muted"))
    return found + _controlled(obj, "The instance may be created again.")


def on_overriding(holder: OperatorConditionRow, patch: Json) -> list[Caution]:
    after = holder.obj | {"spec": {"overrides": dig(patch, "spec", "overrides")}}
    override, (held, why) = upgradeable.override_of(after), upgradeable.decide(after)
    said = condition(holder.obj, upgradeable.UPGRADEABLE)
    found = []
    if holder.held_version and not held:
        starts = f"The upgrade to {holder.held_version} starts at once"
        found.append(Caution(starts, ("That cannot be undone.",), "error"))
    if not override:
        found.append(Caution("The operator decides again", (why,), "warning" if held else "good"))
    elif held:
        limit = "Plans are still made and can be approved, and approval updates the CRDs at once."
        found.append(
            Caution("No new version starts until the override is cleared", (limit,), "warning")
        )
    else:
        lines = ["The override lasts until it is cleared, or this version is replaced."]
        if said.get("status") == "False":
            lines.insert(0, f'The operator says: "{text_at(said, "message") or "not upgradeable"}"')
        found.append(
            Caution("OLM will upgrade even when the operator objects", (*lines,), "warning")
        )
    if others := len(upgradeable.overrides_of(after)) - bool(override):
        found.append(
            Caution(f"The OperatorCondition keeps {counted(others, 'other override')}", (), "muted")
        )
    return found
