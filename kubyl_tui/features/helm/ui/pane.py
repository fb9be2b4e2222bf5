"""The Helm tab, and a release's history."""

import shutil
from collections.abc import Callable
from functools import partial

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json
from kubyl_tui.features.helm.storage import History, Release
from kubyl_tui.features.helm.subject import HISTORY, SUBJECT, ReleaseRow
from kubyl_tui.features.helm.ui import charts, diffs, reading, writes
from kubyl_tui.shell.actions import Action, Permission
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import age
from widgets.details import Block, Card, Facts

MOST_REVISIONS = 10


def _way_out(release: Release) -> str:
    if release.newest.status != "uninstalling" and release.last_good:
        return f"roll back to revision {release.last_good.number} (b)"
    return "uninstall it (ctrl+d)"


def _status_card(host: Host, line: ReleaseRow) -> Card:
    release, status = line.release, line.revision.status
    lines = [line.summary.description] if line.summary and line.summary.description else []
    if line.unfinished:
        status += f" for {age(line.updated, host.now())}" if line.updated else ""
        if line.stuck:
            status = f"Stuck: {status}"
            lines = [
                "The helm process was probably killed. Helm refuses upgrades until this is cleared."
            ]
        else:
            lines = ["A helm process may still be working on this release."]
        lines.append(f"If none is running, {_way_out(release)}.")
    elif line.revision is release.newest and release.running is not release.newest:
        lines.append(f"Revision {release.running.number} is the last that was deployed.")
    return Card(status, lines, line.tone)


def revision_details(host: Host, line: ReleaseRow) -> list[Block]:
    blocks: list[Block] = [_status_card(host, line)]
    if isinstance(line.read, KubeError):
        blocks.append(Card("The release's chart is unknown", [str(line.read)], "unknown"))
    summary, updated = line.summary, line.updated
    facts = [
        ("Chart", f"{summary.chart} {summary.version}" if summary else ""),
        ("App", summary.app_version if summary else ""),
        ("Updated", f"{updated:%Y-%m-%d %H:%M:%S %Z}" if updated else ""),
        ("Stored in", str(line.revision.ref)),
        ("About", summary.about if summary else ""),
    ]
    return [*blocks, Facts("", facts)]


def release_details(host: Host, line: ReleaseRow) -> list[Block]:
    history = [(str(each.number), each.status) for each in line.release.revisions[:MOST_REVISIONS]]
    return [*revision_details(host, line), Facts("History (h)", history)]


def banner(host: Host, _: object) -> list[Block]:
    if not host.session.source.live or shutil.which("helm"):
        return []
    lacking = "Reading works. Charts and every change to a release need Helm 3.13 or newer."
    return [Card("helm is not on the PATH", [lacking], "muted")]


def storage_object(line: ReleaseRow) -> list[Json]:
    """Leaves out the release's payload, which a dump may have, and which holds the values."""
    return [{key: line.revision.obj.get(key) for key in ("apiVersion", "kind", "metadata")}]


def _on_storage(*verbs: str) -> Callable[[Host, ReleaseRow], list[Permission]]:
    def needs(host: Host, line: ReleaseRow) -> list[Permission]:
        ref = line.revision.ref
        return [Permission(verb, ref.resource, ref.namespace) for verb in verbs]

    return needs


DIFF = Action[ReleaseRow](
    "helm.diff",
    "d",
    "Diff",
    diffs.open_diff,
    "Compare any two revisions",
)
READING: tuple[Action[ReleaseRow], ...] = (
    Action(
        "helm.values",
        "v",
        "Values",
        reading.show_values,
        "The values that you gave",
    ),
    Action(
        "helm.all_values",
        "V",
        "All values",
        partial(reading.show_values, everything=True),
        "Your values, over the chart's defaults",
        in_footer=False,
    ),
    Action(
        "helm.manifest",
        "m",
        "Manifest",
        reading.show_manifest,
    ),
    Action("helm.notes", "M", "Notes", reading.show_notes),
    Action(
        "helm.resources",
        "o",
        "Resources",
        reading.open_resources,
        "The release's live objects",
    ),
)
ROLL_BACK = Action[ReleaseRow](
    "helm.rollback",
    "b",
    "Roll back",
    writes.roll_back,
    when=lambda line: line.release.rollback_targets,
    unless="This release has no earlier revision to go back to.",
    writes=True,
    needs=_on_storage("create", "update"),
)

HISTORY_PANE = Pane(HISTORY, revision_details, storage_object, (DIFF, *READING, ROLL_BACK))


async def open_history(host: Host, line: ReleaseRow) -> None:
    History.of(host.cache).address = line.release.address
    await open_pane(host, f"History of {line.release.address}", HISTORY_PANE)


PANE: Pane[ReleaseRow] = Pane(
    SUBJECT,
    release_details,
    storage_object,
    actions=(
        Action(
            "helm.upgrade",
            "u",
            "Upgrade",
            writes.upgrade,
            "To another version, or with other values",
            when=lambda line: not line.unfinished and line.revision.status != "uninstalled",
            unless=lambda line: (
                "Helm has not finished with this release. Wait, or roll it back."
                if line.unfinished
                else "This release is uninstalled. Roll it back, or install it again."
            ),
            writes=True,
            needs=_on_storage("create", "update"),
        ),
        ROLL_BACK,
        DIFF,
        Action(
            "helm.history",
            "h",
            "History",
            open_history,
        ),
        *READING,
        Action(
            "helm.uninstall",
            "ctrl+d",
            "Uninstall",
            writes.uninstall,
            writes=True,
            needs=_on_storage("update", "delete"),
        ),
        Action(
            "helm.copy",
            "X",
            "Copy command",
            reading.copy_command,
            "The helm command that reaches this release",
            in_footer=False,
        ),
    ),
    tab_actions=(
        Action(
            "helm.install",
            "i",
            "Install",
            writes.install,
            writes=True,
        ),
        Action(
            "helm.charts",
            "B",
            "Charts",
            lambda host, _: charts.browse(host),
            "Charts and repositories",
        ),
    ),
    banner=banner,
)
