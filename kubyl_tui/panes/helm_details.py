"""What the Helm tab says about a release, and above its table."""

import shutil

from kubyl_kube.errors import KubeError
from kubyl_tui.helm.storage import Release
from kubyl_tui.helm.subject import Line
from kubyl_tui.host import Host
from kubyl_tui.subjects import age
from widgets.details import Block, Card, Facts

MOST_REVISIONS = 10


def _way_out(release: Release) -> str:
    if release.newest.status != "uninstalling" and release.last_good:
        return f"roll back to revision {release.last_good.number} (b)"
    return "uninstall it (ctrl+d)"


def _status_card(host: Host, line: Line) -> Card:
    release, status = line.release, line.revision.status
    lines = [line.summary.description] if line.summary and line.summary.description else []
    if line.unfinished:
        status += f" for {age(line.updated, host.now())}" if line.updated else ""
        if line.stuck:
            status = f"Stuck: {status}"
            lines = ["Its helm was probably killed. Helm refuses upgrades until this is cleared."]
        else:
            lines = ["A helm may still be working on it."]
        lines.append(f"If none is running, {_way_out(release)}.")
    elif line.revision is release.newest and release.running is not release.newest:
        lines.append(f"Revision {release.running.number} is the last that was deployed.")
    return Card(status, lines, line.tone)


def revision_details(host: Host, line: Line) -> list[Block]:
    blocks: list[Block] = [_status_card(host, line)]
    if isinstance(line.read, KubeError):
        blocks.append(Card("Its chart is unknown", [str(line.read)], "unknown"))
    summary, updated = line.summary, line.updated
    facts = [
        ("Chart", f"{summary.chart} {summary.version}" if summary else ""),
        ("App", summary.app_version if summary else ""),
        ("Updated", f"{updated:%Y-%m-%d %H:%M:%S %Z}" if updated else ""),
        ("Stored in", str(line.revision.ref)),
        ("About", summary.about if summary else ""),
    ]
    return [*blocks, Facts("", facts)]


def release_details(host: Host, line: Line) -> list[Block]:
    history = [(str(each.number), each.status) for each in line.release.revisions[:MOST_REVISIONS]]
    return [*revision_details(host, line), Facts("History (h)", history)]


def banner(host: Host) -> list[Block]:
    if not host.session.live or shutil.which("helm"):
        return []
    lacking = "Reading works. Charts and every change to a release need Helm 3.13 or newer."
    return [Card("helm is not on the PATH", [lacking], "muted")]
