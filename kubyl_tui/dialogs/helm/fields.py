"""The fields that helm's forms share."""

from collections.abc import Sequence

from kubyl_tui.dialogs.forms import Field, Values
from kubyl_tui.helm.operations import Options, Wait
from kubyl_tui.helm.repositories import Offer

CHART_HINT = "repository/name, oci://host/name or ./path"
TIMEOUT = Field("Timeout", "For each hook, and for the wait", default="5m")
HOOKS = Field("Hooks", options=["run", "skip"])
DESCRIPTION = Field("Description", "Optional; it is shown in the history")


def wait_field(*, can_undo: bool) -> Field:
    return Field("When applied", options=[w.value for w in Wait if can_undo or w != Wait.UNDO])


def version_field(offers: Sequence[Offer], reference: str, default: str) -> Field:
    known = [offer.version for offer in offers if offer.reference == reference]
    hint = f"Newest first: {', '.join(known[:5])}" if known else "Empty takes the newest"
    return Field("Version", hint, suggestions=known, default=default)


def options_in(typed: Values) -> Options:
    return Options(
        Wait(typed["wait"]),
        typed["timeout"],
        hooks=typed.get("hooks") != "skip",
        description=typed.get("description", ""),
        skip_crds=typed.get("crds") == "skip",
        keep_history=typed.get("history") == "keep",
    )
