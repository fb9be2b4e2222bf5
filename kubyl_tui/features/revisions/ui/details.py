"""What there is to read of a deployment or a revision: details, YAML and the reconciler's log."""

from collections.abc import Callable
from datetime import datetime

from kubyl_kube.objects import Json, conditions_of, controller_of, dig, kind_and_name, text_at
from kubyl_tui.features.revisions.revision import Family, Revision, is_stale
from kubyl_tui.features.revisions.standing import Standing, hold_ups
from kubyl_tui.features.revisions.subject import RevisionRow, progress_bar
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.text import TextScreen, show_yaml
from reconciler import api
from widgets.details import Block, Card, Facts
from widgets.words import counted, first_of

BAR_WIDTH = 20
MOST_HOLD_UPS = 5
LOG_PAUSE_SECONDS = 0.5


def _span(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}h {minutes % 60:02}m" if minutes >= 60 else f"{minutes}m {rest:02}s"


def _progress(family: Family, revision: Revision, now: datetime, ready: int | None) -> str:
    total, parts = len(revision.entries), []
    if revision.live and ready is not None:
        parts.append(f"{progress_bar(ready, total, BAR_WIDTH)} {ready} of {total} ready")
    if deadline := family.deadline_of(revision):
        left = (deadline - now).total_seconds()
        parts.append(f"{_span(left)} to the deadline" if left > 0 else f"{_span(-left)} overdue")
    return " · ".join(parts)


def headline(line: RevisionRow, now: datetime, ready: int | None = None) -> Card:
    """`ready` is a count of the live objects, which is newer than the controller's report."""
    standing, revision = line.standing, line.shown
    lines = [standing.why]
    if revision:
        ready_count = revision.ready_count if ready is None else ready
        if standing.tone == "good" and ready is not None and ready < len(revision.entries):
            standing = Standing(f"reported as {standing.word}, but some objects are not ready")
        reported = hold_ups(revision) if revision.live and standing.tone != "muted" else []
        others = [text for text in reported if text != standing.why]
        lines = [
            _progress(line.family, revision, now, ready_count),
            *lines,
            *first_of(others, MOST_HOLD_UPS),
        ]
    return Card(f"{line.name}: {standing.word}", list(filter(None, lines)), standing.tone)


def _conditions(obj: Json) -> Facts:
    def described(found: Json) -> str:
        stale = " (stale: about an earlier generation)" if is_stale(found, obj) else ""
        parts = (text_at(found, key) for key in ("status", "reason", "message"))
        return " · ".join(filter(None, parts)) + stale

    return Facts("Conditions", [(text_at(c, "type"), described(c)) for c in conditions_of(obj)])


def _phases(revision: Revision) -> Facts:
    def described(name: str) -> str:
        count = sum(entry.phase == name for entry in revision.entries)
        status = text_at(revision.observed_phases, name, "status")
        return counted(count, "object") + (f" · {status}" if status else "")

    title = f"Phases of revision {revision.number}"
    return Facts(title, [(name, described(name)) for name in revision.phase_names])


def _revision_facts(family: Family, revision: Revision) -> list[tuple[str, str]]:
    owner = controller_of(revision.obj)
    foreign = " (not this deployment)" if family.deployment and not family.owns(revision) else ""
    return [
        ("Lifecycle", revision.lifecycle),
        ("Owner", (kind_and_name(owner) if owner else "none") + foreign),
        ("Bundle", revision.bundle),
        ("Previous", ", ".join(revision.previous)),
        ("Collisions", ", ".join(sorted({entry.protection for entry in revision.entries}))),
        ("Completed", text_at(revision.obj, "status", "completedAt")),
    ]


def _deployment_facts(deployment: Json) -> list[tuple[str, str]]:
    minutes = dig(deployment, "spec", "progressDeadlineMinutes")
    return [
        ("Deadline", f"{minutes} min" if minutes else "none"),
        ("History limit", str(api.history_limit(deployment))),
    ]


def _without_deployment(family: Family) -> Card:
    owner = controller_of(family.revisions[0].obj)
    if owner is None:
        return Card(
            "No deployment", [f"A new deployment named {family.name} would adopt these revisions."]
        )
    if not api.refers_to(owner, api.DEPLOYMENTS):
        return Card(f"Managed by {kind_and_name(owner)}")
    doom = (
        "If the deployment was deleted, Kubernetes is about to delete these revisions and their "
        "objects."
    )
    name = text_at(owner, "name")
    return Card(f"Their deployment {name} is gone or unreadable", [doom], "warning")


def describe(line: RevisionRow, now: datetime) -> list[Block]:
    family = line.family
    blocks: list[Block] = [headline(line, now)]
    if line.repeating_jobs:
        blocks.append(Card("A Job never stops running", line.repeating_jobs, "warning"))
    if extension := family.extension or (family.older_shape and family.name):
        advice = f"Make changes there: kubectl edit clusterextension {extension}"
        blocks.append(Card(f"Managed by ClusterExtension {extension}", [advice]))
    elif not family.deployment:
        blocks.append(_without_deployment(family))
    if line.shown:
        blocks.append(_phases(line.shown))
    if line.revision:
        blocks.append(Facts(line.kind, _revision_facts(family, line.revision)))
    elif family.deployment:
        blocks.append(Facts(line.kind, _deployment_facts(family.deployment)))
    return [*blocks, _conditions(line.obj or {})]


async def open_yaml(host: Host, line: RevisionRow) -> None:
    await show_yaml(host, line.obj or {})


class ReconcilerLogScreen(TextScreen):
    """Follows the end of the log, unless the reader has scrolled away from it."""

    def __init__(self, title: str, read: Callable[[], str]) -> None:
        super().__init__(title, read())
        self._read = read

    def on_mount(self) -> None:
        self.call_after_refresh(self.view.action_bottom)
        self.set_interval(LOG_PAUSE_SECONDS, self._catch_up)

    def _catch_up(self) -> None:
        if (text := self._read()) != self.view.text:
            following = self.view.is_vertical_scroll_end
            self.view.show(text)
            if following:
                self.view.action_bottom()


async def open_log(host: Host, line: RevisionRow) -> None:
    name = line.family.name

    def read() -> str:
        if not (controller := host.reconciler.controller):
            return (
                "The embedded reconciler is off, so there is no log here.\n"
                "A controller that runs elsewhere writes its log to its own standard error."
            )
        lines = [
            f"{entry.time.astimezone():%H:%M:%S}  {entry.level:<7}  {entry.message}"
            for entry in controller.journal.entries(name)
        ]
        return "\n".join(lines) or f"Nothing is logged for {name}. Reconciler: {controller.state}"

    await host.show(ReconcilerLogScreen(f"Reconciler log of {name}", read))
