"""The verdicts on one upgrade as cards: each finding once, with the clusters that differ."""

from collections.abc import Sequence

from kubyl_tui.features.review.verdicts import LEVEL_TONES, UNREHEARSED, PlanVerdict
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import age
from widgets.details import Block, Card
from widgets.words import several

MOST_FINDINGS = 12
Shown = Sequence[tuple[str, PlanVerdict | None]]
"""Each cluster's name, and the verdict there."""


def gravest(verdicts: Sequence[PlanVerdict]) -> PlanVerdict:
    """Only a blocker is known to be the worst while some are still being reviewed."""
    return min(verdicts, key=lambda each: (each.rank if each.review else 0.5, each.rehearsed))


def verdict_cards(host: Host, shown: Shown) -> list[Block]:
    known = [(name, verdict) for name, verdict in shown if verdict and verdict.text]
    if not known:
        return []
    worst = gravest([verdict for _, verdict in known])
    clusters: dict[str, dict[str, None]] = {}
    for name, verdict in sorted(known, key=lambda each: each[1].rank):
        clusters.setdefault(verdict.text, {})[name] = None
    lines = [f"{text} on {several(list(names), 10)}" for text, names in clusters.items()]
    lines = lines if known[1:] else []
    if any(text.endswith(UNREHEARSED) for text in clusters):
        lines.append(f"{UNREHEARSED} Not yet rehearsed: browsing sends no dry run.")
    times = [verdict.at for _, verdict in known if verdict.at and host.session.source.live]
    when = f", {age(min(times), host.now())} ago" if times and worst.review else ""
    return [Card(f"Verdict: {worst.text}{when}", lines, worst.tone), *finding_cards(host, shown)]


def finding_cards(host: Host, shown: Shown) -> list[Block]:
    reviews = [(name, each.review) for name, each in shown if each and each.review]
    if not any(review.concerns for _, review in reviews):
        return []
    # These load the review's checks, which a list must not wait for.
    from kubyl_tui.features.patching.decisions import accepted_in
    from kubyl_tui.features.review.record import PlanRecord, shared_findings

    found = shared_findings(PlanRecord(name, review) for name, review in reviews)
    accepted, everywhere = accepted_in(host.cache), {name for name, _ in shown}
    found.sort(key=lambda each: bool(accepted.of(each.id, each.finding)))
    cards: list[Block] = []
    for id, _, finding, contexts in found[:MOST_FINDINGS]:
        only = "" if set(contexts) == everywhere else f", only on {several(contexts, 10)}"
        entry = accepted.of(id, finding)
        lines = [finding.message, *([f"Accepted: {entry.reason or entry.id}"] if entry else [])]
        tone = "muted" if entry else LEVEL_TONES[finding.level]
        cards.append(Card(finding.subject + only, lines, tone))
    if more := len(found[MOST_FINDINGS:]):
        cards.append(Card(f"And {more:,} more findings", tone="muted"))
    return cards
