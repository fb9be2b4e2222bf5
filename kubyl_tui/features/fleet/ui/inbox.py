"""The fleet's inbox, its choice of contexts, and the ways from the fleet to one cluster."""

from dataclasses import replace

from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.kubeconfig import Kubeconfig
from kubyl_tui.domain.findings import shorten
from kubyl_tui.features.fleet.grid import (
    Cluster,
    ClusterReach,
    FleetInstall,
    FleetPackage,
    InboxItem,
    inbox,
)
from kubyl_tui.features.fleet.members import Fleet
from kubyl_tui.features.fleet.subject import STATE_TONES, cell_text
from kubyl_tui.olm.status import Status
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.forms import Field, Values, ask, choose_if_many
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import PaneScreen, TabbedScreen
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.session import chosen
from kubyl_tui.shell.subjects import Column, Subject, Tone
from widgets.details import Block, Card, Facts
from widgets.words import counted

_LOGIN = "If its login has to prompt, Enter switches to this context and lets it."
_TONES: dict[Status, Tone] = {Status.FAILED: "error", Status.UNKNOWN: "unknown"}
LONGEST_LIST = 280


def _tone(item: InboxItem) -> Tone:
    if item.install is None:
        return STATE_TONES.get(item.cluster.state, "error")
    return _TONES.get(item.install.status, "warning")


def _key(item: InboxItem) -> object:
    install = item.install
    return item.cluster.name, install and (install.tab, install.namespace, install.package)


def _details(host: Host, item: InboxItem) -> list[Block]:
    lines, facts = [item.reason], [("Cluster", item.cluster.label)]
    if install := item.install:
        facts += [("Package", install.package), ("Namespace", install.namespace)]
        facts.append(("Version", install.versions))
    else:
        lines.append("Its approvals and failures may be missing here. R tries it again.")
        lines += [_LOGIN] if item.cluster.state is ClusterReach.SIGNED_OUT else []
    return [Card(item.trouble, lines, _tone(item)), Facts("", facts)]


PANE: Pane[InboxItem] = Pane(
    Subject(
        lookups=(Fleet,),
        rows=lambda cache: inbox(Fleet.of(cache).clusters()),
        key=_key,
        columns=(
            Column("Cluster", lambda item: item.cluster.label),
            Column("Name", lambda item: item.install.package if item.install else ""),
            Column("Status", lambda item: item.trouble, _tone, order=lambda item: item.urgency),
            Column("Version", lambda item: item.install.versions if item.install else ""),
            Column(
                "Namespace",
                lambda item: item.install.namespace if item.install else "",
                optional=True,
            ),
            Column("Reason", lambda item: item.reason, optional=True),
        ),
        empty="Nothing waits for approval and nothing has failed, on any of these clusters.",
    ),
    _details,
    documents=lambda item: item.install.documents if item.install else (),
)


async def _switch(host: Host, cluster: Cluster, install: FleetInstall | None) -> None:
    tab = install.tab if install else "operators"
    if _is_open(host, cluster.name):
        await host.app.base(TabbedScreen).action_tab(tab)
    else:
        await host.switch_context(cluster.name, tab)
    if install:
        # Otherwise the next key would act on whichever operator is first in that cluster.
        workspace = host.app.base(TabbedScreen)
        workspace.call_later(workspace.show_only, tab, install.package)


def _is_open(host: Host, name: str) -> bool:
    """A kubeconfig can be rewritten, so a name alone may not lead to the cluster in the grid."""
    client, shown = host.session.client, Fleet.of(host.cache).server_of(name)
    if not (shown and client):
        return name == host.session.name
    if (name, shown) == (client.context.name, client.context.server):
        return True
    if Kubeconfig(client.transport.target.kubeconfig).context(name).server != shown:
        raise KubeError(f"Context {name} now names another server. Press R to reload the fleet.")
    return False


async def open_inbox(host: Host) -> None:
    async def pick(host: Host, item: InboxItem) -> None:
        screen.dismiss(item)

    switch = Action("fleet.switch", "enter", "Switch", pick, "To this row's cluster")
    pane = replace(PANE, actions=(switch,))
    screen = PaneScreen(host, "Fleet inbox: approvals and failures", pane)
    if picked := await screen.open():
        await _switch(host, picked.cluster, picked.install)


async def choose_cluster(host: Host, package: FleetPackage) -> None:
    clusters = sorted(package.clusters, key=lambda cluster: not package.on(cluster))
    width = max(len(cluster.label) for cluster in clusters)
    labels = [f"{each.label:{width}}  {cell_text(each, package)}" for each in clusters]
    index = await choose_if_many(host, f"{package.name}: switch to", labels)
    if index is not None:
        await _switch(host, clusters[index], next(iter(package.on(clusters[index])), None))


async def pick_contexts(host: Host) -> None:
    client = host.session.client
    if not client:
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
