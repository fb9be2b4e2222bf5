"""The live list of an operator's events."""

from kubyl_tui.features.manage.events import Event, events_subject
from kubyl_tui.olm.join import Operator
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import age
from widgets.details import Block, Card, Facts


def _details(host: Host, event: Event) -> list[Block]:
    first, last = (t and f"{age(t, host.now())} ago" for t in (event.first_seen, event.last_seen))
    repeats = f"; {event.count:,} times since {first}" if event.count > 1 and first else ""
    facts = [
        ("About", " ".join(event.about)),
        ("Type", event.text("type")),
        ("Seen", f"{last}{repeats}" if last else ""),
        ("From", event.text("source", "component") or event.text("reportingComponent")),
    ]
    return [Card(event.text("reason"), [event.text("message")], event.tone), Facts("", facts)]


def events_pane(op: Operator) -> Pane[Event]:
    return Pane(events_subject(op), _details, documents=lambda event: [event.obj])


async def show_events(host: Host, op: Operator) -> None:
    await open_pane(host, f"Events of {op.package} in {op.namespace}", events_pane(op))
