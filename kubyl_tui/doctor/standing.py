"""How an operator stands, as the checks ask it and as their findings word it."""

from kubyl_kube.objects import Json, dig, name_of, text_at
from kubyl_tui.doctor.scene import Scene
from kubyl_tui.operators import csvs
from kubyl_tui.operators.join import Operator


def wanted_csv(op: Operator) -> str:
    return text_at(op.subscription, "status", "currentCSV")


def is_settled(op: Operator) -> bool:
    """Its newest CSV has succeeded, and is the one that its Subscription wants."""
    arrived = wanted_csv(op) in ("", name_of(op.newest_csv))
    return arrived and csvs.phase_of(op.newest_csv) == "Succeeded"


def is_half_upgraded(op: Operator) -> bool:
    return op.csv is not op.newest_csv and bool(op.csv)


def heading(op: Operator) -> str:
    """The operator's name, with its version or its move."""
    versions = " → ".join(dict.fromkeys(filter(None, (op.version, op.target))))
    return f"{op.package} {versions}".strip()


def still_runs(op: Operator) -> str:
    runs = op.target and csvs.is_running(op.csv)
    return f" {op.version} still runs." if runs else ""


def csv_state(scene: Scene, csv: Json) -> str:
    status = dig(csv, "status")
    reason, message = text_at(status, "reason"), text_at(status, "message")
    state = f"{csvs.phase_of(csv) or 'without a phase'}{f' ({reason})' if reason else ''}"
    since = scene.lasting(dig(status, "lastTransitionTime"))
    return f"CSV {name_of(csv)} is {state}{since}{f': {message}' if message else ''}" if csv else ""
