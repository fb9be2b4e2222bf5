"""From the inbox's rows to one rollout over their clusters."""

from collections.abc import Sequence
from contextlib import AsyncExitStack

from kubyl_kube.errors import KubeError
from kubyl_kube.kubeconfig import Kubeconfig
from kubyl_kube.objects import key_of
from kubyl_tui.features.fleet.grid import ClusterReach, InboxItem
from kubyl_tui.features.fleet.members import Fleet
from kubyl_tui.features.patching.approvals import Approval, approved_earlier
from kubyl_tui.features.patching.clusters import connect
from kubyl_tui.features.patching.ui.rolling_out import Pick, roll_out
from kubyl_tui.olm.following import UpgradePhase
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.session import Session


async def approve_everywhere(host: Host, items: Sequence[InboxItem]) -> bool:
    """The fleet's own connections are read-only, so each cluster gets one with its own guards."""
    fleet, sessions = Fleet.of(host.cache), dict[str, Session]()
    clusters, own = fleet.clusters(), host.session.writer()
    places = [place for item in items for place in item.places]
    wanted = {(install.package, install.target) for _, install in places}

    def session_of(name: str) -> Session:
        shown = fleet.server_of(name)
        if not shown or (name, shown) == (own.context.name, own.context.server):
            return host.session
        if name not in sessions:
            target = own.transport.target
            context = Kubeconfig(target.kubeconfig).context(name)
            if context.server != shown:
                raise KubeError(f"Context {name} now names another server. Press R to reload.")
            sessions[name] = connect(target, context, "", locked=host.session.locked)
            opened.push_async_callback(sessions[name].source.close)
        return sessions[name]

    async with AsyncExitStack() as opened:
        order = [cluster.name for cluster in clusters]
        picks = {
            (cluster.name, key_of(install.plan)): Pick(
                session_of(cluster.name), install.plan, fleet.verdicts_of(cluster.name)
            )
            for cluster, install in sorted(places, key=lambda place: order.index(place[0].name))
        }
        # An earlier run may have stopped at one of these, and a second must not pass over it.
        earlier = [
            Approval(session_of(cluster.name), approved)
            for cluster in clusters
            for package, version in sorted(wanted)
            for install in cluster.by_package.get(package, ())
            if (op := install.operator) and version in (op.version, op.target)
            if (approved := approved_earlier(op, version))
            if approved.progress([op], op.plan if approved.plan else {}).phase
            is not UpgradePhase.HEALTHY
        ]
        unread = [
            f"{each.name} is {each.state}{each.why and ': '}{each.why}"
            for each in clusters
            if each.state is not ClusterReach.READ
        ]
        return await roll_out(host, list(picks.values()), earlier, unread)
