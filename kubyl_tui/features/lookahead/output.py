"""Reviews of paths as terminal text, as JSON and as Markdown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from kubyl_kube.objects import Json
from kubyl_tui.domain.findings import Finding, Level, Section, Verdict, gravest, gravity, verdict_of
from kubyl_tui.features.lookahead.report import HopReview, PathReview
from kubyl_tui.features.review import output
from kubyl_tui.features.review.acceptance import Accepted
from kubyl_tui.features.review.outline import headlines, tally
from kubyl_tui.features.review.output import MARKS, hanging
from kubyl_tui.features.review.record import PlanRecord
from kubyl_tui.features.review.report import MEANING, FindingGroup, OperatorReview, Review
from kubyl_tui.features.review.ticket import ticket
from widgets.plain import plain
from widgets.words import counted


def verdict_on(reviews: Sequence[PathReview]) -> Verdict:
    return verdict_of(finding for each in reviews for finding in each.review.findings)


def as_json(reviews: Sequence[PathReview]) -> Json:
    findings: list[tuple[Finding, str, str | None]] = []
    for each in reviews:
        findings += ((finding, each.path.package, None) for finding in each.of_path)
        for done in each.hops:
            move = done.hop.move
            findings += ((finding, move.package, move.version) for finding in done.review.findings)
    return {
        "verdict": verdict_on(reviews).value,
        "operators": [operator for each in reviews for operator in _operators(each)],
        "findings": [
            output.finding_json(finding, operator) | {"version": version}
            for finding, operator, version in sorted(findings, key=lambda each: gravity(each[0]))
        ],
    }


def _operators(review: PathReview) -> Iterator[Json]:
    """The package that was asked about, then those that move with it."""
    path = review.path
    for name in dict.fromkeys([path.package, *(each.hop.package.name for each in review.hops)]):
        hops, asked = review.hops_of(name), name == path.package
        start = hops[0].hop.start if hops else path.start
        end = hops[-1].hop.bundle if hops else start
        yield {
            "name": name,
            "from": start.version if start else None,
            "to": end.version if end else None,
            "target": path.target.version if asked and path.target else None,
            "hops": [
                {"version": h.hop.bundle.version, "edge": h.hop.edge, "verdict": h.verdict.value}
                for h in hops
            ],
            "stopsBecause": plain(path.stop.message) if asked and path.stop else None,
        }


def title(review: PathReview) -> str:
    path = review.path
    where = f" in {review.place}" if review.place else ""
    start, end = (each.version if each else "not installed" for each in (path.start, path.end))
    way = f"{start} → {end}, {counted(len(path.hops), 'hop')}" if path.hops else f"{start}, no hop"
    short = path.stop and path.target and path.target != path.end
    aim = f"; the target is {path.target.version}" if short and path.target else ""
    return plain(f"{path.package}{where}: {way}{aim}")


def _coverage(review: PathReview) -> list[str]:
    rehearsal = review.review.rehearsal
    return hanging("", rehearsal.coverage) if rehearsal.outcomes else []


def _label(review: PathReview, done: HopReview) -> str:
    move = done.hop.move
    return move.version if move.package == review.path.package else f"{move.package} {move.version}"


def summed_up(done: HopReview) -> OperatorReview:
    """A bundle that was not read is one reason, however many checks it stops."""
    if not (unread := done.unread):
        return done.review
    whole = unread.finding(Section.PLAN, "bundle", done.hop.bundle.name, "this bundle")
    rest = [each for each in done.review.findings if plain(unread.why) not in each.message]
    return replace(done.review, findings=[whole, *rest])


def reasons_of(review: PathReview) -> list[tuple[str, FindingGroup]]:
    """Each with the hops that it is found at. Those on the path itself have none."""
    found: dict[tuple[str, str], tuple[list[str], FindingGroup]] = {}
    for finding in review.of_path:
        found[finding.subject, finding.message] = [], FindingGroup(review.path.package, finding, [])
    for done in review.hops:
        for group in headlines(Review([summed_up(done)])):
            labels, _ = found.setdefault((group.first.subject, group.message), ([], group))
            labels.append(_label(review, done))
    ranked = sorted(found.values(), key=lambda each: gravity(each[1].first))
    return [(f"At {', '.join(labels)}: " if labels else "", group) for labels, group in ranked]


def _read(reviews: Sequence[PathReview]) -> list[HopReview]:
    """The summary says all there is to say of the others."""
    return [done for review in reviews for done in review.hops if not done.unread]


def _found(done: HopReview) -> str:
    return tally([each for each in done.review.findings if each.level != Level.INFO])


def as_text(reviews: Sequence[PathReview]) -> str:
    verdict = verdict_on(reviews)
    lines = [f"{verdict.upper()}: {MEANING[verdict]}"]
    lines += (line for review in reviews for line in path_text(review, title(review)))
    return "\n".join([*lines, *hops_text(reviews)]) + "\n"


def path_text(review: PathReview, heading: str) -> list[str]:
    lines = ["", heading, *_coverage(review)]
    width = max((len(_label(review, done)) for done in review.hops), default=0)
    for done in review.hops:
        mark, label = MARKS[gravest(done.review.findings)], _label(review, done)
        row = f"  {mark} {label:<{width}}  {done.hop.edge:<9}  {done.verdict:<9}  {_found(done)}"
        lines.append(plain(row.rstrip()))
    for at, reason in reasons_of(review):
        lines += ["", *output.reason_lines(reason, at)]
    return lines


def hops_text(reviews: Sequence[PathReview]) -> list[str]:
    return [line for done in _read(reviews) for line in output.operator_text(done.review)]


def as_markdown(
    reviews: Sequence[PathReview],
    cluster: str,
    accepted: Accepted | None = None,
    *,
    now: datetime,
    details: bool = False,
) -> str:
    """`cluster` is empty where none was read."""
    records = [PlanRecord(cluster, each.review) for each in reviews]
    return ticket(records, accepted, now=now, details=details, paths=list(map(title, reviews)))
