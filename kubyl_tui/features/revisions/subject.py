"""The Revisions list: each deployment, with its revisions beneath it."""

from dataclasses import dataclass
from functools import cached_property

from kubyl_kube.cache import Cache
from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, created_at, format_time, text_at
from kubyl_tui.features.revisions.revision import EXTENSION_REVISIONS, Family, Revision, families
from kubyl_tui.features.revisions.standing import (
    Standing,
    family_standing,
    repeating_jobs,
    revision_standing,
)
from kubyl_tui.shell.subjects import Column, Subject
from reconciler import api

DEPLOYMENTS = Query(api.DEPLOYMENTS)
REVISIONS = (Query(api.OBJECT_SETS), Query(EXTENSION_REVISIONS))


@dataclass(frozen=True)
class RevisionRow:
    """A row for one revision or, with none, for its family."""

    family: Family
    revision: Revision | None = None

    @property
    def name(self) -> str:
        return self.revision.name if self.revision else self.family.name

    @property
    def obj(self) -> Json | None:
        return self.revision.obj if self.revision else self.family.deployment

    @property
    def kind(self) -> str:
        return text_at(self.obj, "kind") or self.family.kind

    @property
    def shown(self) -> Revision | None:
        """The revision whose progress the row gives."""
        return self.revision or self.family.head

    @cached_property
    def standing(self) -> Standing:
        return revision_standing(self.revision) if self.revision else family_standing(self.family)

    @cached_property
    def repeating_jobs(self) -> list[str]:
        """Among the inline manifests. Those stored in Secrets are read only by the drill-down."""
        entries = self.shown.entries if self.shown and self.shown.live else []
        return repeating_jobs(entry.inline for entry in entries if entry.inline)

    @property
    def message(self) -> str:
        return self.standing.why or " ".join(self.repeating_jobs)


def families_in(cache: Cache) -> list[Family]:
    revisions = [obj for query in REVISIONS for obj in cache.objects(query)]
    return families(cache.objects(DEPLOYMENTS), revisions)


def lines(cache: Cache) -> list[RevisionRow]:
    return [
        RevisionRow(family, revision)
        for family in families_in(cache)
        for revision in (None, *family.revisions)
    ]


def progress_bar(ready: int, total: int, width: int) -> str:
    filled = width * min(ready, total) // total if total else width
    return "━" * filled + "┄" * (width - filled)


def _name(line: RevisionRow) -> str:
    if not line.revision:
        return line.name
    return f"{'└' if line.revision is line.family.revisions[-1] else '├'} {line.name}"


def _ready(line: RevisionRow) -> str:
    if not line.shown or not line.shown.live:
        return ""
    ready, total = line.shown.ready_count, len(line.shown.entries)
    return f"?/{total}" if ready is None else f"{progress_bar(ready, total, 6)} {ready}/{total}"


def _to_json(line: RevisionRow) -> Json:
    shown = line.shown
    deadline = line.family.deadline_of(shown)
    return {
        "kind": line.kind,
        "name": line.name,
        "group": line.family.name,
        "revision": shown.number if shown else None,
        "lifecycleState": line.revision.lifecycle if line.revision else None,
        "status": line.standing.word,
        "message": line.message or None,
        "objects": len(shown.entries) if shown else None,
        "ready": shown.ready_count if shown else None,
        "deadline": format_time(deadline) if deadline else None,
    }


SUBJECT: Subject[RevisionRow] = Subject(
    queries=(DEPLOYMENTS, *REVISIONS),
    rows=lines,
    key=lambda line: (line.family.name, line.kind, line.name),
    columns=(
        Column("Name", _name),
        Column(
            "Rev",
            lambda line: str(line.shown.number) if line.shown else "",
            order=lambda line: line.shown.number if line.shown else 0,
            optional=True,
        ),
        Column(
            "Status",
            lambda line: line.standing.word,
            tone=lambda line: line.standing.tone,
            order=lambda line: line.standing.urgency,
        ),
        Column("Ready", _ready),
        Column("Age", lambda line: created_at(line.obj or {}), optional=True),
        Column("Note", lambda line: line.message or (line.shown.bundle if line.shown else "")),
    ),
    to_json=_to_json,
    empty="There are no ClusterObjectDeployments or revisions here.",
    not_installed=(
        "This cluster serves no ClusterObjectDeployments, ClusterObjectSets or"
        " ClusterExtensionRevisions. Turning the reconciler on installs the first two: press"
        " ctrl+r in the app, or run: kubyl-tui controller --install-crds"
    ),
)
