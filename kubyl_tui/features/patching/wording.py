"""A rollout in words, for its command and its dialogs."""

from collections.abc import Iterator, Sequence

from kubyl_tui.features.patching.approvals import Approval
from kubyl_tui.features.review.record import Ending
from kubyl_tui.features.review.verdicts import verdict_text
from widgets.tones import GLYPHS, Tone

_TONES: dict[Ending, Tone] = {
    Ending.HEALTHY: "good",
    Ending.APPROVED: "good",
    Ending.FAILED: "error",
    Ending.UNCONFIRMED: "unknown",
    Ending.NOT_APPROVED: "muted",
}


def state_of(each: Approval) -> str:
    if each.doing:
        return each.doing
    if each.outcome:
        return ": ".join(filter(None, [each.outcome.ending, each.outcome.detail]))
    if not each.review:
        return each.objection or "approved earlier"
    return verdict_text(each.review) + (f"; {each.objection}" if each.objection else "")


def tone_of(each: Approval) -> Tone:
    if each.doing:
        return "busy"
    if each.error or each.objection:
        return "error"
    return _TONES[each.outcome.ending] if each.outcome else "muted"


def line_of(each: Approval) -> str:
    label = each.session.name + (" (PROD)" if each.session.prod else "")
    what = f"{each.upgrade} in {each.subject.namespace}"
    return f"{GLYPHS[tone_of(each)]}{label}: {what}: {state_of(each)}"


def wave_lines(waves: Sequence[list[list[Approval]]]) -> Iterator[tuple[str, list[str]]]:
    """Each wave's title and plans."""
    number = 0
    for wave in waves:
        if wave[0][0].review:
            number += 1
            who = f"{len(wave)} clusters at once" if wave[1:] else wave[0][0].session.name
            title = f"Wave {number}: {who}"
        else:
            title = "Approved earlier, and must be healthy first"
        yield title, [line_of(each) for cluster in wave for each in cluster]
