"""Whether the running operator will hold its own upgrade, through its OperatorCondition."""

from collections.abc import Iterator

from kubyl_kube.objects import Json, condition, dig, text_at
from kubyl_tui.review.findings import Finding, Level, Section, Unread
from kubyl_tui.review.upgrade import Surroundings, Upgrade

_UPGRADEABLE = "Upgradeable"
_CONSEQUENCE = "Approval updates the CRDs at once; the new version starts when the hold ends."


def hold_findings(upgrade: Upgrade, around: Surroundings) -> Iterator[Finding]:
    if upgrade.old is None:
        return
    subject = f"OperatorCondition {upgrade.move.from_csv}"
    if isinstance(around.condition, Unread):
        what = "whether the running operator will hold the upgrade"
        yield around.condition.finding(Section.CONDITION, "upgradeable", subject, what)
        return
    held, why = _decide(around.condition or {})
    level, message = (Level.WARNING, f"{why} {_CONSEQUENCE}") if held else (Level.INFO, why)
    yield Finding(Section.CONDITION, level, "upgradeable", subject, message)


def _decide(obj: Json) -> tuple[bool, str]:
    for override in dig(obj, "spec", "overrides", default=[]):
        if override.get("type") == _UPGRADEABLE:
            held = override.get("status") != "True"
            return held, f"An override {'holds' if held else 'allows'} the upgrade{_says(override)}"
    said = condition(obj, _UPGRADEABLE)
    if said and said.get("observedGeneration", 0) != dig(obj, "metadata", "generation", default=0):
        return True, f"OLM will hold the upgrade, as the condition is out of date{_says(said)}"
    if said.get("status") == "False":
        return True, f"The running operator will hold the upgrade{_says(said)}"
    return False, "The running operator does not hold the upgrade."


def _says(said: Json) -> str:
    message = text_at(said, "message") or text_at(said, "reason")
    return f': "{message}"' if message else "."
