"""What OLM does with a Subscription's fields that their names do not suggest."""

from kubyl_kube.objects import name_of, text_at
from kubyl_tui.domain.findings import Level, quoted
from kubyl_tui.features.lookahead.gate.changes import Change
from kubyl_tui.olm.paths.namespace import OperatorNamespace
from widgets.words import several

_APPROVAL, _STARTING = "spec.installPlanApproval", "spec.startingCSV"


def only_holds(change: Change) -> bool:
    """Turning Manual on moves nothing, and must stay possible when the next hop is blocked."""
    return change.fields == [_APPROVAL] and _approval(change) == "Manual"


def _approval(change: Change) -> str:
    return text_at(change.after, *_APPROVAL.split("."))


def note_subscription(change: Change, was: OperatorNamespace, now: OperatorNamespace) -> None:
    own = next(each for each in now.subscriptions if each.name == name_of(change.after))
    others = [each for each in now.subscriptions if each is not own]
    if _approval(change) not in ("", "Manual", "Automatic"):
        message = f"OLM reads the approval {quoted(_approval(change))} as Automatic."
        change.note(Level.WARNING, "approval", message, "Write Manual or Automatic.")
    if change.before is None or change.touches(_APPROVAL):
        if own.automatic and not now.is_automatic:
            manual = several([each.package for each in others if not each.automatic])
            message = f"Its plans still wait for approval, because {manual} is Manual there."
            change.note(Level.INFO, "approval", message)
        elif now.is_automatic and not was.is_automatic:
            waits = any(each.planned for each in now.subscriptions)
            message = f"From now on OLM upgrades the operators in {now.name} without approval."
            message += " The plan that waits already must still be approved." if waits else ""
            change.note(Level.INFO, "approval", message)
        elif was.is_automatic and not own.automatic:
            held = [own.package, *(each.package for each in others if each.automatic)]
            message = f"From now on the plans of {several(held)} wait for approval."
            change.note(Level.INFO, "approval", message)
    if own.installed and change.touches("spec.name"):
        message = f"OLM does not remove {own.installed} for a Subscription to another package."
        fix = "Uninstall the old package, and give the new one a Subscription of its own."
        change.note(Level.WARNING, "package-changed", message, fix)
    if own.installed and own.starting not in ("", own.installed) and change.touches(_STARTING):
        message = f"startingCSV neither pins nor moves an operator: {own.installed} is installed."
        fix = "To stop at a version, keep approval Manual and approve only the plans up to it."
        change.note(Level.WARNING, "starting-csv", message, fix)
