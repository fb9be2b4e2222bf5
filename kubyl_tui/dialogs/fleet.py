"""Picking the fleet's contexts, and the ways from the fleet to one cluster."""

from dataclasses import replace

from kubyl_kube.client import Client
from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.kubeconfig import Kubeconfig
from kubyl_tui.actions import Action
from kubyl_tui.dialogs.forms import Field, Values, ask, choose_if_many
from kubyl_tui.dialogs.listing import PaneScreen
from kubyl_tui.fleet.choice import chosen
from kubyl_tui.fleet.grid import Cluster, Install, Item, Package
from kubyl_tui.fleet.members import Fleet
from kubyl_tui.fleet.subject import cell_text
from kubyl_tui.host import Host
from kubyl_tui.panes import fleet_inbox
from kubyl_tui.review.findings import shorten
from kubyl_tui.workspace import Workspace
from widgets.counts import counted
from widgets.details import Block, Card, Facts

LONGEST_LIST = 280


async def _switch(host: Host, cluster: Cluster, install: Install | None) -> None:
    tab = install.tab if install else "operators"
    if _is_open(host, cluster.name):
        await host.app.base(Workspace).action_tab(tab)
    else:
        await host.switch_context(cluster.name, tab)
    if install:
        workspace = host.app.base(Workspace)
        workspace.call_later(_show_only, workspace, tab, install.package)


def _is_open(host: Host, name: str) -> bool:
    """A kubeconfig can be rewritten, so a name alone may not lead to the cluster in the grid."""
    client, shown = host.session.source, Fleet.of(host.cache).server_of(name)
    if not (shown and isinstance(client, Client)):
        return name == host.session.name
    if (name, shown) == (client.context.name, client.context.server):
        return True
    if Kubeconfig(client.transport.target.kubeconfig).context(name).server != shown:
        raise KubeError(f"Context {name} now names another server. Press R to reload the fleet.")
    return False


def _show_only(workspace: Workspace, tab: str, package: str) -> None:
    """Otherwise the next key would act on whichever operator is first in that cluster."""
    bar = workspace.views[tab].filter_bar
    bar.value, bar.display = package, True


async def open_inbox(host: Host) -> None:
    async def pick(host: Host, item: Item) -> None:
        inbox.dismiss(item)

    switch = Action("fleet.switch", "enter", "Switch", pick, "To this row's cluster")
    pane = replace(fleet_inbox.PANE, actions=(switch,))
    inbox = PaneScreen(host, "Fleet inbox: approvals and failures", pane)
    if picked := await inbox.open():
        await _switch(host, picked.cluster, picked.install)


async def choose_cluster(host: Host, package: Package) -> None:
    clusters = sorted(package.clusters, key=lambda cluster: not package.on(cluster))
    width = max(len(cluster.label) for cluster in clusters)
    labels = [f"{each.label:{width}}  {cell_text(each, package)}" for each in clusters]
    index = await choose_if_many(host, f"{package.name}: switch to", labels)
    if index is not None:
        await _switch(host, clusters[index], next(iter(package.on(clusters[index])), None))


async def pick_contexts(host: Host) -> None:
    client = host.session.source
    if not isinstance(client, Client):
        raise KubeError("A dump holds one cluster, so it has no other contexts.")
    names = Kubeconfig(client.transport.target.kubeconfig).context_names

    def patterns(values: Values) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, values["contexts"].split(","))))

    def preview(values: Values) -> list[Block]:
        try:
            picked = chosen(patterns(values), names)
        except BadInput:
            picked = []
        others = ", ".join(name for name in names if name not in picked)
        title = f"{counted(len(picked), 'context')}; each may start a login"
        cards = [Card(title, [shorten(", ".join(picked), LONGEST_LIST)])] if picked else []
        return [*cards, Facts("", [("Not picked", shorten(others, LONGEST_LIST))])]

    async def attempt(values: Values) -> None:
        chosen(patterns(values), names)
        host.session.contexts = patterns(values)
        Fleet.of(host.cache).nudge()

    fields = {"contexts": Field("Contexts", "Names or globs, such as dev,prod-*", names)}
    values = {"contexts": ",".join(host.session.contexts)}
    await ask(host, "Contexts of the fleet", fields, values, attempt, notes=preview, submit="open")
