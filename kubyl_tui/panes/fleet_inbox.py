"""The fleet's inbox: what waits for a person, on every cluster."""

from kubyl_tui.fleet.grid import Item, State, inbox
from kubyl_tui.fleet.members import Fleet
from kubyl_tui.fleet.subject import STATE_TONES
from kubyl_tui.host import Host
from kubyl_tui.operators.status import Status
from kubyl_tui.panes.pane import Pane
from kubyl_tui.subjects import Column, Subject, Tone
from widgets.details import Block, Card, Facts

_LOGIN = "If its login has to prompt, Enter switches to this context and lets it."
_TONES: dict[Status, Tone] = {Status.FAILED: "error", Status.UNKNOWN: "unknown"}


def _tone(item: Item) -> Tone:
    if item.install is None:
        return STATE_TONES.get(item.cluster.state, "error")
    return _TONES.get(item.install.status, "warning")


def _key(item: Item) -> object:
    install = item.install
    return item.cluster.name, install and (install.tab, install.namespace, install.package)


def _details(host: Host, item: Item) -> list[Block]:
    lines, facts = [item.reason], [("Cluster", item.cluster.label)]
    if install := item.install:
        facts += [("Package", install.package), ("Namespace", install.namespace)]
        facts.append(("Version", install.versions))
    else:
        lines.append("Its approvals and failures may be missing here. R tries it again.")
        lines += [_LOGIN] if item.cluster.state is State.SIGNED_OUT else []
    return [Card(item.trouble, lines, _tone(item)), Facts("", facts)]


PANE: Pane[Item] = Pane(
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
