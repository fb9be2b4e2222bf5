"""The Fleet tab."""

from collections import Counter
from functools import partial

from kubyl_tui.features.fleet.grid import Cluster, ClusterReach, FleetPackage
from kubyl_tui.features.fleet.members import Fleet
from kubyl_tui.features.fleet.subject import SUBJECT
from kubyl_tui.features.fleet.ui import inbox
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.pane import Pane
from widgets.details import Block, Card, Facts
from widgets.words import counted


def _summary(host: Host, _: object) -> list[Block]:
    fleet = Fleet.of(host.cache)
    if not (clusters := fleet.clusters()):
        return []
    troubles = sum((cluster.troubles for cluster in clusters), Counter[str]())
    said = ", ".join(f"{count:,} {trouble}" for trouble, count in sorted(troubles.items()))
    whole = all(cluster.state is ClusterReach.READ for cluster in clusters)
    size = counted(len(clusters), "cluster")
    if fleet.first_column:
        size += f", shown from number {fleet.first_column + 1}"
    nothing = "empty" if whole else "nothing from those that were read"
    return [Facts("", [(f"{size}. Inbox:", said or nothing)])]


def _described(package: FleetPackage, cluster: Cluster) -> str:
    lines = [
        f"{each.versions or 'no version'} in {each.namespace}: {each.trouble or each.status}"
        + (f" ({each.reason})" if each.trouble else "")
        for each in package.on(cluster)
    ]
    if cluster.state is not ClusterReach.READ:
        lines.append(": ".join(filter(None, [cluster.state, cluster.why])))
    return "\n".join(lines) or cluster.why or "not installed"


def _headline(package: FleetPackage) -> Card:
    running = {
        version: [c.name for c in package.clusters if version in (i.version for i in package.on(c))]
        for version in package.versions
    }
    if package.drift:
        lines = [f"{version} on {', '.join(names)}" for version, names in running.items()]
        return Card(f"{package.name} runs in {len(running)} versions", lines, "warning")
    where = "".join(f"{v} on {counted(len(names), 'cluster')}" for v, names in running.items())
    title = f"{package.name} runs {where or 'nowhere yet'}"
    if package.drift is None:
        return Card(f"{title}, as far as could be read", tone="unknown")
    return Card(title, tone="good" if where and not package.failed else "muted")


def _details(host: Host, package: FleetPackage) -> list[Block]:
    pairs = [(cluster.label, _described(package, cluster)) for cluster in package.clusters]
    return [_headline(package), Facts("", pairs)]


async def _shift(step: int, host: Host, _: None) -> None:
    fleet = Fleet.of(host.cache)
    fleet.first_column = max(0, min(fleet.first_column + step, len(fleet.clusters()) - 1))
    fleet.changed()


PANE: Pane[FleetPackage] = Pane(
    SUBJECT,
    _details,
    documents=lambda package: [obj for each in package.installs for obj in each.documents],
    actions=(
        Action(
            "fleet.switch",
            "enter",
            "Switch",
            inbox.choose_cluster,
            "To one of these clusters",
        ),
    ),
    tab_actions=(
        Action(
            "fleet.inbox",
            "I",
            "Inbox",
            lambda host, _: inbox.open_inbox(host),
            "Pending approvals and failures of every cluster",
        ),
        Action(
            "fleet.contexts",
            "c",
            "Contexts",
            lambda host, _: inbox.pick_contexts(host),
            "Pick the contexts of the fleet",
        ),
        Action(
            "fleet.previous",
            "left_square_bracket",
            "Previous cluster",
            partial(_shift, -1),
            "Scroll the clusters' columns back",
            in_footer=False,
        ),
        Action(
            "fleet.next",
            "right_square_bracket",
            "More clusters",
            partial(_shift, 1),
            "Scroll the clusters' columns on; [ goes back",
        ),
    ),
    banner=_summary,
)
