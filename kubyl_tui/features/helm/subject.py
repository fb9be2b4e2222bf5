"""The rows of the Helm tab, and of a release's history."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from kubyl_kube.cache import Cache
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, format_time
from kubyl_tui.features.helm.payload import Summary
from kubyl_tui.features.helm.storage import (
    QUERIES,
    UNFINISHED,
    History,
    Release,
    ReleaseRevision,
    Summaries,
    releases,
)
from kubyl_tui.shell.subjects import Column, Subject, Tone

STUCK_AFTER = timedelta(minutes=15)
"""Three times Helm's usual timeout: for hooks, for the wait, and for a rollback."""
_TONES: dict[str, Tone] = {
    "deployed": "good",
    "failed": "error",
    "superseded": "muted",
    "uninstalled": "muted",
}


@dataclass(frozen=True, slots=True)
class ReleaseRow:
    release: Release
    revision: ReleaseRevision
    read: Summary | KubeError | None
    """None until the revision has been read."""
    now: datetime = field(compare=False)

    @property
    def summary(self) -> Summary | None:
        return self.read if isinstance(self.read, Summary) else None

    @property
    def updated(self) -> datetime | None:
        since = (self.summary and self.summary.updated) or self.revision.created
        # An uninstall changes the newest revision, which may be years old.
        return (self.revision.status == "uninstalling" and self.revision.modified) or since

    @property
    def unfinished(self) -> bool:
        return self.revision.status in UNFINISHED and self.revision is self.release.newest

    @property
    def stuck(self) -> bool:
        return self.unfinished and self.now - (self.updated or self.now) > STUCK_AFTER

    @property
    def tone(self) -> Tone:
        if self.revision.status in UNFINISHED:
            return "error" if self.stuck else "busy" if self.unfinished else "muted"
        return _TONES.get(self.revision.status, "unknown")


def _of_summary(text: Callable[[Summary], str]) -> Callable[[ReleaseRow], str]:
    return lambda line: text(line.summary) if line.summary else "?" if line.read else "…"


def _lines(cache: Cache) -> list[ReleaseRow]:
    known, now = Summaries.of(cache).known, cache.now()
    lines = [
        ReleaseRow(each, each.newest, known.get(each.newest.stamp), now) for each in releases(cache)
    ]
    return sorted(lines, key=lambda line: not line.stuck)


def _history(cache: Cache) -> list[ReleaseRow]:
    history, now = History.of(cache), cache.now()
    release = history.release
    if not release:
        return []
    return [
        ReleaseRow(release, each, history.known.get(each.stamp), now) for each in release.revisions
    ]


def _to_json(line: ReleaseRow) -> Json:
    address, summary = line.release.address, line.summary
    return {
        "name": address.name,
        "namespace": address.namespace,
        "revision": line.revision.number,
        "status": line.revision.status,
        "stuck": line.stuck,
        "chart": summary and summary.chart,
        "version": summary and summary.version,
        "appVersion": summary and summary.app_version,
        "updated": line.updated and format_time(line.updated),
        "description": summary and summary.description,
        "driver": address.driver,
    }


_NUMBER = Column[ReleaseRow](
    "Rev", lambda line: str(line.revision.number), order=lambda line: line.revision.number
)
_STATUS = Column[ReleaseRow]("Status", lambda line: line.revision.status, lambda line: line.tone)
_VERSION = Column("Version", _of_summary(lambda summary: summary.version))
_APP = Column("App", _of_summary(lambda summary: summary.app_version), optional=True)
_AGE = Column[ReleaseRow]("Age", lambda line: line.updated)

SUBJECT: Subject[ReleaseRow] = Subject(
    queries=tuple(QUERIES.values()),
    rows=_lines,
    key=lambda line: line.release.address,
    columns=(
        Column("Name", lambda line: line.release.address.name),
        Column("Namespace", lambda line: line.release.address.namespace),
        _STATUS,
        _NUMBER,
        Column("Chart", _of_summary(lambda summary: summary.chart), optional=True),
        _VERSION,
        _APP,
        _AGE,
    ),
    to_json=_to_json,
    empty="No Helm releases.",
    not_installed="The cluster serves neither Secrets nor ConfigMaps.",
    lookups=(Summaries,),
    ages_in_seconds=30,
)

HISTORY: Subject[ReleaseRow] = replace(
    SUBJECT,
    rows=_history,
    key=lambda line: line.revision.number,
    columns=(
        _NUMBER,
        _STATUS,
        _VERSION,
        _APP,
        _AGE,
        Column("Description", _of_summary(lambda summary: summary.description[:100])),
    ),
    empty="The release is gone.",
    lookups=(History,),
)
