"""What an operator is doing: its live events, and one container's log as it grows."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.worker import Worker

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_tui.features.manage.events import Event, events_subject
from kubyl_tui.features.manage.logs import MOST_LINES, Log, read_log
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.workloads import Container, containers_of, deployments_of, pods_of
from kubyl_tui.shell.forms import choose, waiting_for
from kubyl_tui.shell.header import Header, Title
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.subjects import age
from widgets.details import Block, Blocks, Card, Facts
from widgets.key_line import KeyLine
from widgets.log_view import LogView

DRAW_SECONDS = 0.1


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


class ContainerLogScreen(Screen[bool]):
    """Dismissed with True when the user wants another container."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "follow", "Follow", id="logs.follow", tooltip="Pause, or follow again"),
        Binding("p", "previous", "Previous run", id="logs.previous", tooltip="Before the restart"),
        Binding("c", "dismiss(True)", "Container", id="logs.container", tooltip="Pick another"),
        Binding("escape,q", "dismiss(False)", "Close", id="close"),
    ]
    DEFAULT_CSS = "ContainerLogScreen Blocks { padding: 0 1; max-height: 6; }"

    def __init__(self, client: Client, container: Container) -> None:
        super().__init__()
        self.client, self.container = client, container
        self.view, self.banner = LogView(), Blocks()
        self.previous, self.following = False, True
        self._log = Log()
        self._drawn: tuple[Log, int] | None = None

    def compose(self) -> ComposeResult:
        yield Header()
        yield Title(str(self.container))
        yield self.banner
        yield self.view
        yield KeyLine()

    def on_mount(self) -> None:
        self.set_interval(DRAW_SECONDS, self._draw)
        self._start()

    def _start(self) -> None:
        self._log = Log()
        self._reading: Worker[None] = self.run_worker(self._read, exclusive=True)

    async def _read(self) -> None:
        container, log = self.container, self._log
        if not container.scheduled:
            self.banner.show([Card("There is no log: the pod is not on a node", tone="muted")])
            return
        follow = self.following = not self.previous
        self.banner.show([Card("Following" if follow else "Reading the previous run", tone="busy")])
        try:
            await read_log(self.client, container, log, previous=self.previous, follow=follow)
        except KubeError as error:
            card = Card("The log could not be read", [str(error)], "error")
        else:
            ended = "The log has ended; f reads it again" if follow else "The previous run"
            card = Card(ended, tone="muted")
        self.following = False
        self.banner.show([card])

    def _draw(self) -> None:
        log = self._log
        if self._drawn != (log, log.version):
            fresh, self._drawn = not self._drawn or self._drawn[0] is not log, (log, log.version)
            self.view.limit = f"the last {MOST_LINES:,} only" if log.total >= MOST_LINES else ""
            self.view.show_lines(log.lines(), log.dropped, from_end=fresh)

    def action_follow(self) -> None:
        if self.following and self.container.scheduled:
            self.following = False
            self._reading.cancel()
            self.banner.show([Card("Paused", tone="muted")])
        else:
            self.previous = False
            self._start()

    def action_previous(self) -> None:
        self.previous = not self.previous
        self._start()


async def show_logs(host: Host, op: Operator) -> None:
    if not (client := host.session.client):
        raise KubeError("Logs are read from a live cluster, and this is a dump.")
    again = False
    while container := await _pick(host, client, op, always_ask=again):
        if not (again := bool(await host.show(ContainerLogScreen(client, container)))):
            return


async def _pick(host: Host, client: Client, op: Operator, *, always_ask: bool) -> Container | None:
    pods = await waiting_for(host, lambda: pods_of(client, op), "Finding the operator's pods…")
    containers = [container for pod in pods for container in containers_of(pod)]
    if not containers:
        names = ", ".join(deployments_of(op))
        why = (
            f"Deployment {names} has no pod in {op.namespace}"
            if names
            else "The CSV has no Deployment"
        )
        sandbox = " No pod runs in the sandbox." if host.session.sandbox else ""
        raise KubeError(f"{op.package} has no logs. {why}.{sandbox}")
    if len(containers) == 1 and not always_ask:
        return containers[0]
    chosen = await choose(host, f"Logs of {op.package}", list(map(str, containers)))
    return None if chosen is None else containers[chosen]
