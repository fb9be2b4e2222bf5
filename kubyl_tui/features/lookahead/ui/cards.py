"""The review of a path as cards, for the graph and for the dialogs that lead to a write."""

from collections.abc import Sequence
from itertools import groupby

from kubyl_tui.domain.findings import Level
from kubyl_tui.features.lookahead import output
from kubyl_tui.features.lookahead.report import HopReview, PathReview
from kubyl_tui.features.review.outline import tally
from kubyl_tui.features.review.report import MEANING, FindingGroup
from kubyl_tui.features.review.ui.cards import LEVEL_TONES, VERDICT_TONES, card_of, fix_lines
from widgets.details import Block, Card
from widgets.tones import GLYPHS
from widgets.words import counted, first_of

MOST_HOPS = 8
_HARMS = {
    "crd-removed": ("removes {}", "CRD"),
    "crd-deleted": ("deletes {}", "CRD"),
    "instance-orphaned": ("leaves {} behind", "instance"),
    "instance-invalid": ("rejects {}", "instance"),
}


def gist(step: Sequence[HopReview]) -> str:
    """What hops do to CRDs and instances; else how much was found."""
    findings = [each for done in step for each in done.review.findings]
    harms = [
        words.format(counted(len(subjects), noun))
        for check, (words, noun) in _HARMS.items()
        if (subjects := {each.subject for each in findings if each.check == check})
    ]
    if any(done.unread for done in step):
        harms.append("bundle not read")
    return ", ".join(harms) or tally([each for each in findings if each.level != Level.INFO])


def hop_line(done: HopReview) -> str:
    said = ": ".join(filter(None, [done.verdict, gist([done])]))
    return f"{GLYPHS[VERDICT_TONES[done.verdict]]}{done.hop.move}, {said}"


def verdict_card(reviews: Sequence[PathReview]) -> Card:
    verdict = output.verdict_on(reviews)
    hops = [hop_line(done) for review in reviews for done in review.hops]
    lines = first_of(hops, MOST_HOPS) or [output.title(review) for review in reviews]
    return card_of(verdict, MEANING[verdict], lines)


def reason_cards(review: PathReview) -> list[Block]:
    """The gravest first, under the hops that they are found at."""
    reasons = output.reasons_of(review)
    # Each bundle has an image of its own, though one cause most often stops them all.
    unread = [each for each in reasons if each[1].first.check == "bundle"][1:]
    more = Card(f"{counted(len(unread), 'more bundle')} could not be read", tone="unknown")
    found: list[Block] = [
        Card(
            at.removesuffix(": ") or f"The path of {review.path.package}",
            [line for _, reason in alike for line in _lines(reason)],
            LEVEL_TONES[level],
        )
        for (at, level), alike in groupby(
            (each for each in reasons if each not in unread),
            lambda each: (each[0], each[1].first.level),
        )
    ]
    return [*found, more] if unread else found


def _lines(reason: FindingGroup) -> list[str]:
    first = reason.first
    on_path = first.check.startswith(("path-", "support"))
    return [f"• {'' if on_path else f'{first.subject}: '}{reason.message}", *fix_lines(first)]
