"""The fleet's inbox, its choice of contexts, and the ways from the fleet to one cluster."""

from collections.abc import Iterable, Sequence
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
from kubyl_tui.features.patching.ui.cards import gravest, verdict_cards
from kubyl_tui.features.review.verdicts import NO_VERDICT, PlanVerdict
from kubyl_tui.olm.status import Status
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.forms import Field, Values, ask, choose_if_many
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import PaneScreen, TabbedScreen
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.session import chosen
from kubyl_tui.shell.subjects import Column, Subject, Tone
from widgets.details import Block, Card, Facts
from widgets.words import counted, several

_LOGIN = "If the login needs a prompt, press Enter to switch to this context and log in."
_NO_PLAN = "No InstallPlan waits in this row."
_TONES: dict[Status, Tone] = {Status.FAILED: "error", Status.UNKNOWN: "unknown"}
LONGEST_LIST = 280
MOST_NAMED = 3


def _tone(item: InboxItem) -> Tone:
    if item.places:
        return "warning"
    if item.install is None:
        return STATE_TONES.get(item.cluster.state, "error")
    return _TONES.get(item.install.status, "warning")


def _key(item: InboxItem) -> object:
    install = item.install
    own = item.cluster.name, install and (install.tab, install.namespace, install.package)
    return item.upgrade or own


def _joined(values: Iterable[str]) -> str:
    return several(list(dict.fromkeys(values)), MOST_NAMED)


def _where(item: InboxItem) -> str:
    return f"{len(item.clusters)} clusters" if item.clusters[1:] else item.cluster.label


def _verdict(item: InboxItem) -> PlanVerdict:
    return gravest([verdict for _, verdict in item.verdicts]) if item.places else NO_VERDICT


def _verdict_text(item: InboxItem) -> str:
    worst, every = _verdict(item), [verdict for _, verdict in item.verdicts]
    alike = sum(each.rank == worst.rank for each in every)
    return worst.text + (f" on {alike}" if alike < len(every) else "")


def _details(host: Host, item: InboxItem) -> list[Block]:
    if item.places:
        plans = [
            (cluster.label, f"{each.package} {each.versions} in {each.namespace}: {each.reason}")
            for cluster, each in item.places
        ]
        return [*verdict_cards(host, item.verdicts), Facts("", plans)]
    lines, facts = [item.reason], [("Cluster", item.cluster.label)]
    if install := item.install:
        facts += [("Package", install.package), ("Namespace", install.namespace)]
        facts.append(("Version", install.versions))
    else:
        lines.append("This cluster's approvals and failures may be missing. Press R to retry.")
        lines += [_LOGIN] if item.cluster.state is ClusterReach.SIGNED_OUT else []
    return [Card(item.trouble, lines, _tone(item)), Facts("", facts)]


async def _approve(host: Host, items: Sequence[InboxItem]) -> bool:
    from kubyl_tui.features.fleet.ui.approving import approve_everywhere

    return await approve_everywhere(host, items)


async def _accept(host: Host, items: Sequence[InboxItem]) -> bool:
    from kubyl_tui.features.patching.ui.accepting import accept_shown

    await accept_shown(host, [each for item in items for each in item.verdicts])
    return False  # The marks stay, for the approval.


PANE: Pane[InboxItem] = Pane(
    Subject(
        lookups=(Fleet,),
        rows=lambda cache: inbox(Fleet.of(cache).clusters()),
        key=_key,
        columns=(
            Column("Cluster", _where),
            Column("Name", lambda item: _joined(each.package for each in item.installs)),
            Column(
                "Status",
                lambda item: "To approve" if item.places else item.trouble,
                _tone,
                order=lambda item: item.urgency,
            ),
            Column("Version", lambda item: _joined(each.versions for each in item.installs)),
            Column(
                "Verdict",
                _verdict_text,
                lambda item: _verdict(item).tone,
                order=lambda item: _verdict(item).rank,
            ),
            Column("Rehearsed", lambda item: _verdict(item).rehearsed, optional=True),
            Column(
                "Namespace",
                lambda item: _joined(each.namespace for each in item.installs),
                optional=True,
            ),
            Column("Reason", lambda item: "" if item.places else item.reason, optional=True),
        ),
        empty="Nothing waits for approval and nothing has failed, on any of these clusters.",
    ),
    _details,
    documents=lambda item: [obj for each in item.installs for obj in each.documents],
    actions=(
        Action(
            "approve",
            "a",
            "Approve",
            lambda host, item: _approve(host, [item]),
            "Approve this upgrade, or the marked ones, on all their clusters in waves",
            when=lambda item: item.places,
            unless=_NO_PLAN,
            writes=True,
            on_marked=_approve,
        ),
        Action(
            "accept",
            "K",
            "Accept",
            lambda host, item: _accept(host, [item]),
            "Accept its warnings on every cluster, with a reason, in a file for git",
            when=lambda item: item.places,
            unless=_NO_PLAN,
            on_marked=_accept,
        ),
    ),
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
    pane = replace(PANE, actions=(switch, *PANE.actions))
    screen = PaneScreen(host, "Fleet inbox: approvals and failures", pane)
    if picked := await screen.open():
        places = picked.places or [(picked.cluster, picked.install)]
        # The gravest first, since that is the one to look into.
        ranked = sorted(places, key=lambda place: place[1].verdict.rank if place[1] else 0)
        labels = [f"{at.label}  {each.package} {each.cell}" if each else "" for at, each in ranked]
        if (index := await choose_if_many(host, "Switch to", labels)) is not None:
            await _switch(host, *ranked[index])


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
