"""A change's review, and a deletion's losses, as cards."""

from collections import defaultdict
from collections.abc import Sequence

from kubyl_tui.daytwo.edits import describe, merge_patch
from kubyl_tui.dialogs.review.cards import LEVEL_TONES, VERDICT_TONES
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.extensions.holdings import Holding
from kubyl_tui.extensions.review import ChangeReview
from kubyl_tui.review.findings import Finding, Level, Unread, Verdict
from kubyl_tui.review.report import MEANING
from widgets.counts import counted
from widgets.details import Block, Card, Facts

MOST_ALIKE = 3
_MEANING = MEANING | {Verdict.BLOCKED: "OLM v1 will not complete this, and keeps retrying."}
_HEADINGS = {Level.BLOCKER: "Blockers", Level.WARNING: "Warnings", Level.UNCHECKED: "Unchecked"}


def verdict_card(review: ChangeReview) -> Card:
    extension, verdict = review.extension, review.verdict
    versions = [choice.bundle.version for choice in review.moves]
    if versions:
        moves = " → ".join(filter(None, [extension.version, *versions]))
        said = f"{extension.package} {moves}, from {review.moves[-1].catalog.name}"
    else:
        known = review.catalogs is not None and extension.version
        said = f"It stays at {extension.version}." if known else ""
    title = f"{verdict.upper()}: {_MEANING[verdict]}"
    return Card(title, [said] if said else [], VERDICT_TONES[verdict])


def review_cards(review: ChangeReview, before: Extension | None = None) -> list[Block]:
    """What is lost comes first, so that no scrolling is needed to see it."""
    cards: list[Block] = [verdict_card(review)]
    if review.losses:
        cards += loss_cards(review.losses)
    losses = {loss.crd for loss in review.losses}
    alike: dict[tuple[Level, str], list[Finding]] = defaultdict(list)
    for finding in review.findings:
        if not (finding.check == "crd-deleted" and finding.subject in losses):
            alike[finding.level, finding.check].append(finding)
    own = review.extension.name, review.extension.package
    for level in Level:
        lines = []
        for found in (found for (of, _), found in alike.items() if of == level):
            for each in found[:MOST_ALIKE]:
                lines.append(
                    f"• {'' if each.subject in own else each.subject + ': '}{each.message}"
                )
            lines += [f"  And {len(found) - MOST_ALIKE:,} more like it."] * bool(found[MOST_ALIKE:])
        if lines:
            cards.append(Card(_HEADINGS.get(level, "Notes"), lines, LEVEL_TONES[level]))
    if before:
        cards.insert(1 + bool(review.losses), _differences(before, review.extension))
    return cards


def _differences(before: Extension, after: Extension) -> Facts:
    asked = {
        "Version": [each.wanted or "any" for each in (before, after)],
        "Channels": [", ".join(each.channels) or "all" for each in (before, after)],
    }
    old, new = (each.asking_for("", ()).obj["spec"] for each in (before, after))
    rest = [("Field", ": ".join(change)) for change in describe(merge_patch(old, new), old)]
    return Facts("", [*((name, f"{a} → {b}") for name, (a, b) in asked.items() if a != b), *rest])


def loss_cards(losses: Sequence[Holding] | Unread) -> list[Block]:
    if isinstance(losses, Unread):
        lines = ["Its CRDs and all their instances will be deleted.", losses.why]
        return [Card("What will be lost could not be counted", lines, "error")]
    if not losses:
        return [Card("No CRD carries this extension's owner labels", tone="muted")]
    counts = [loss.instances for loss in losses if isinstance(loss.instances, int)]
    instances = counted(sum(counts), "instance")
    if len(counts) < len(losses):
        instances = f"at least {instances}" if any(counts) else "an unknown number of instances"
    title = f"{counted(len(losses), 'CRD')} and {instances} will be deleted, in every namespace"
    cards: list[Block] = [Card(title, list(map(str, losses)), "error")]
    if held := sum(loss.with_finalizers for loss in losses):
        advice = "With no operator to finish them they can hang. Delete them first, while it runs."
        cards.append(Card(f"Finalizers hold {counted(held, 'instance')}", [advice], "warning"))
    return cards
