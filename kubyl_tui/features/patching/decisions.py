"""What the user of the app has accepted: by `--accept`, and in the files that the app writes."""

from collections.abc import Sequence
from datetime import date

from kubyl_kube.access import user_of
from kubyl_kube.cache import Cache
from kubyl_kube.errors import BadInput
from kubyl_tui.domain.findings import Level
from kubyl_tui.features.review.acceptance import (
    Acceptance,
    Accepted,
    add_acceptances,
    file_named,
)
from kubyl_tui.features.review.record import PlanRecord, SharedFinding, shared_findings
from kubyl_tui.features.review.report import SUPERSEDED
from kubyl_tui.shell.session import Session

USUAL_FILE = "kubyl-accept.toml"


def read_accepted(cache: Cache) -> Accepted:
    """From the files as they are now, since git may have changed them."""
    cache.shared[Accepted] = Accepted()
    found = cache.shared[Accepted] = Accepted.from_flag(Session.of(cache).accept)
    return found


def accepted_in(cache: Cache) -> Accepted:
    """As last read. A file that cannot be read accepts nothing; an approval then says why."""
    try:
        found: Accepted = cache.shared.get(Accepted) or read_accepted(cache)
    except BadInput:
        return Accepted()
    return found


def undecided(records: Sequence[PlanRecord], accepted: Accepted) -> list[SharedFinding]:
    """What could be accepted, and is not yet."""
    return [
        each
        for each in shared_findings(records)
        if each.finding.level != Level.BLOCKER and each.finding.check != SUPERSEDED
        if not accepted.of(each.id, each.finding)
    ]


def file_in_use(session: Session) -> str:
    parts = map(str.strip, reversed(session.accept.split(",")))
    return next((part[1:] for part in parts if part.startswith("@")), USUAL_FILE)


async def accept(
    cache: Cache, findings: Sequence[SharedFinding], reason: str, file: str, today: date
) -> None:
    if not reason:
        raise BadInput("Give a reason. It is saved with each entry, for whoever reads the file.")
    if not file or "," in file:
        raise BadInput("Give a file whose name has no comma, which --accept could not take.")
    session = Session.of(cache)
    by = await user_of(session.client) if session.client else ""
    entries = [
        Acceptance(id, reason, f"{finding.subject}: {finding.message}", by, today.isoformat())
        for id, _, finding, _ in findings
    ]
    add_acceptances(file_named(file), entries)
    if file != file_in_use(session) or "@" not in session.accept:
        session.accept = ",".join(filter(None, [session.accept, f"@{file}"]))
    read_accepted(cache)
