"""The Doctor list."""

import time

from kubyl_kube.cache import Cache
from kubyl_kube.feed import Query
from kubyl_tui.domain.findings import RANK
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.evidence import Answer, CachedCatalog, Question, Rerun
from kubyl_tui.features.doctor.examination import Report, examine
from kubyl_tui.features.doctor.findings import Diagnosis, Level, to_json
from kubyl_tui.olm import queries
from kubyl_tui.shell.subjects import Column, Lookup, Subject, Tone

FRESH_SECONDS = 10
"""How long what is not watched, such as pods, is trusted."""
COSTLY_SECONDS = 60
STALE_SECONDS = 30
"""A report this old, as when the tab was left, is shown only as one that is being renewed."""
_EXAMINING = "Examining…"
TONES: dict[Level, Tone] = {
    Level.BLOCKER: "error",
    Level.WARNING: "warning",
    Level.UNCHECKED: "unknown",
    Level.INFO: "muted",
}


def _is_costly(question: Question) -> bool:
    if isinstance(question, Query):
        return question.resource == evidence.PACKAGES.resource and bool(question.labels)
    return isinstance(question, Rerun | CachedCatalog)


class Doctor(Lookup):
    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.report = Report([], 0, [])
        self.loading = _EXAMINING
        self._answers: dict[Question, Answer] = {}
        self._answered_at = self._costly_at = time.monotonic()

    def older_than(self, seconds: int) -> bool:
        live = self.cache.source.taken_at is None
        return live and time.monotonic() - self._answered_at > seconds

    async def catch_up(self) -> None:
        if not all(self.cache[query].settled.is_set() for query in evidence.ALWAYS):
            self.loading = _EXAMINING
            return
        afresh = not self._answers or self.older_than(FRESH_SECONDS)
        answers = self._lasting() if afresh else self._answers
        self.report = await examine(self.cache, answers, self._progress)
        if afresh:  # Counted from the end, or a slow cluster would be read without a pause.
            self._answers, self._answered_at = answers, time.monotonic()
        self.loading, self.notes = "", self.report.notes
        self.changed()

    def on_screen(self) -> None:
        if self.older_than(STALE_SECONDS):
            self.loading = self.loading or _EXAMINING
        if self.older_than(FRESH_SECONDS):  # Only while its rows are shown does it read again.
            self.nudge()

    def _lasting(self) -> dict[Question, Answer]:
        """Dry runs and whole package manifests cost the cluster too much to repeat so often."""
        if time.monotonic() - self._costly_at > COSTLY_SECONDS:
            self._costly_at = time.monotonic()
            return {}
        return {asked: answer for asked, answer in self._answers.items() if _is_costly(asked)}

    def _progress(self, doing: str) -> None:
        if self.loading:
            self.loading = doing
            self.changed()

    async def reload(self) -> None:
        self._answers = {}
        await self.catch_up()


def findings(cache: Cache) -> list[Diagnosis]:
    return Doctor.of(cache).report.findings


def _name(finding: Diagnosis) -> str:
    kind, _, name = finding.culprit
    return finding.operators[0].package if len(finding.operators) == 1 else name or kind


SUBJECT: Subject[Diagnosis] = Subject(
    queries=evidence.ALWAYS,
    lookups=(Doctor,),
    rows=findings,
    key=lambda finding: finding.key,
    columns=(
        Column(
            "Status",
            lambda finding: finding.level,
            tone=lambda finding: TONES[finding.level],
            order=lambda finding: RANK[finding.level],
        ),
        Column("Name", _name),
        Column("Namespace", lambda finding: finding.namespace),
        Column("Check", lambda finding: finding.check + ("" if finding.certain else "?")),
        Column("Blocks", lambda f: str(len(f.blocks) or ""), order=lambda f: len(f.blocks)),
        Column("Cause", lambda finding: finding.message, optional=True),
    ),
    to_json=to_json,
    empty="No problem found.",
    empty_if_partial="No problem found in what the dump holds.",
    not_installed=queries.NO_OLM,
    ages_in_seconds=FRESH_SECONDS // 2,
)
