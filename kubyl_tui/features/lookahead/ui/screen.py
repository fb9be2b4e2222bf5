"""The upgrade graph's screen. The graph shows at once, and each verdict as it is reached."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen

from kubyl_kube.errors import KubeError
from kubyl_tui.domain.log import report_bug
from kubyl_tui.features.lookahead import output
from kubyl_tui.features.lookahead.origin import Origin, review_from
from kubyl_tui.features.lookahead.report import PathReview
from kubyl_tui.features.lookahead.ui import cards
from kubyl_tui.features.lookahead.ui.drawing import Drawing
from kubyl_tui.features.lookahead.ui.upgrading import open_hop, upgrade_to
from kubyl_tui.features.review.ui.cards import VERDICT_TONES
from kubyl_tui.olm.paths.path import HEAD
from kubyl_tui.shell.actions import why_read_only
from kubyl_tui.shell.forms import choose
from kubyl_tui.shell.header import Header
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.registries import reader_for
from kubyl_tui.shell.waiting import waiting_for
from widgets.banner import Banner
from widgets.details import Block, Card, Details
from widgets.graph import Graph
from widgets.graph_view import GraphView
from widgets.key_line import KeyLine

Pin = Callable[[Origin, str], Awaitable[bool]]
"""Offers to pin an extension at a version."""
SIDE_BY_SIDE = 140


class GraphScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "GraphView"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,d", "review", "Review", id="graph.review", tooltip="Open this hop's review"),
        Binding(
            "u",
            "upgrade",
            "Upgrade to here",
            id="graph.upgrade",
            tooltip="Approve each hop to this version, while it is the one reviewed",
        ),
        Binding(
            "c", "channel", "Channels", id="graph.channel", tooltip="Show another channel's path"
        ),
        Binding("tab", "app.focus_next", "Details", id="graph.details", tooltip="Scroll them"),
        Binding("R", "again", "Review again", show=False, id="review.again"),
        Binding("escape,q", "dismiss", "Close", id="close"),
    ]
    DEFAULT_CSS = """
    GraphScreen {
        Details { padding: 0 0 0 1; }
        Details:focus { background: $surface; }
        .-wide { layout: horizontal; }
        .-wide GraphView { width: 11fr; padding-top: 1; }
        .-wide Details { width: 9fr; padding: 1 0 0 1; border-left: solid $foreground 20%; }
    }
    """

    def __init__(self, host: Host, origin: Origin, pin: Pin | None = None) -> None:
        super().__init__()
        self.host, self.origin, self._pin = host, origin, pin
        self.view, self.details = GraphView("channels"), Details()
        self.drawing: Drawing | None = None
        self.review: PathReview | None = None
        """Once every hop has been reviewed."""
        self.has_written = False
        self._channel, self._doing = "", ""
        self.failure: Card | None = None
        self._outcome: Card | None = None
        self._settled = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield Header()
        yield Banner()
        yield Container(self.view, self.details, id="body")
        yield KeyLine()

    def on_mount(self) -> None:
        self.action_again()

    def on_resize(self) -> None:
        """Above the details, a graph takes no more lines than it needs."""
        is_wide, graph = self.size.width >= SIDE_BY_SIDE, self.view.graph
        self.query_one("#body").set_class(is_wide, "-wide")
        lines = len(graph.nodes) + len(graph.lanes) + 1
        self.view.styles.height = "1fr" if is_wide else min(lines, self.size.height // 2 + 1)

    def action_again(self) -> None:
        self._look(self._channel)

    def _look(self, channel: str, to: str = HEAD) -> None:
        self._channel, self.review, self.drawing, self.failure = channel, None, None, None
        self._settled = asyncio.Event()
        self._progress("Reading the catalog")
        self._make_review(to, self._settled)

    @work(exclusive=True)
    async def _make_review(self, to: str, settled: asyncio.Event) -> None:
        source, reader = self.host.session.source, reader_for(self.host, self._progress)
        try:
            self.origin = await self.origin.afresh(source)
            origin = self.origin.following(self._channel)
            self.review = await review_from(source, reader, origin, to, self._progress, self._grown)
            self._grown(self.review)
        except Exception as error:
            why = str(error) if isinstance(error, KubeError) else report_bug(error)
            self.failure = Card("The path is unknown", [why, "R tries again."], "unknown")
            self.drawing = None
            self.view.show(Graph())
            self._describe()
        finally:
            settled.set()

    def _progress(self, doing: str) -> None:
        self._doing = doing or self._doing
        if self.is_attached:
            self._describe()

    def _grown(self, review: PathReview) -> None:
        origin, is_new_path = self.origin, self.drawing is None
        every = review.package.channels if review.package else ()
        shown = origin.following(self._channel).channels or tuple(every)
        followed = (origin.channels or tuple(every)) if review.path.start else ()
        if not (origin.is_subscription or origin.is_extension or review.path.target):
            shown = followed = ()
        drawing = self.drawing = Drawing(review, followed, shown, self.host.now().date())
        start = drawing.installed or next(iter(drawing.hops), "")
        cursor = self.view.node.key if self.view.node else start
        self.view.show(drawing.graph, cursor if is_new_path else "")
        self.on_resize()
        self._describe()

    def on_graph_view_moved(self) -> None:
        self._outcome = None
        self.details.scroll_home(animate=False)
        self._describe()

    def _describe(self) -> None:
        drawing, node = self.drawing, self.view.node
        blocks: list[Block] = [self.failure or Card(f"{self._doing}…", tone="busy")]
        if drawing:
            blocks = drawing.details(node.key) if node else cards.reason_cards(drawing.review)
        self.details.show([*filter(None, [self._outcome]), *blocks])
        title = output.title(drawing.review) if drawing else self.origin.package
        if self.origin.following(self._channel) is not self.origin:
            title += f", if it followed {self._channel}"
        banner = self.query_one(Banner)
        if self.review:
            verdict = self.review.review.verdict
            banner.show(verdict.upper(), VERDICT_TONES[verdict], title)
        elif self.failure:
            banner.show("UNCHECKED", "unknown", title)
        else:
            banner.show("REVIEWING", "busy", title, self._doing if drawing else "")
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "upgrade":
            return not self.why_not("graph.upgrade")
        return action not in ("review", "channel") or not self.why_not(f"graph.{action}")

    def why_not(self, action_id: str) -> str:
        drawing, node, origin = self.drawing, self.view.node, self.origin
        if action_id == "graph.upgrade" and self.host.session.read_only:
            return why_read_only(self.host, "Upgrade to here")
        if not (drawing and node and drawing.review.package):
            return "The catalog has not been read."
        if not (origin.is_subscription or origin.is_extension or node.key in drawing.hops):
            return "No Subscription of this operator is in this namespace."
        if action_id == "graph.channel":
            return "" if len(drawing.package.channels) > 1 else "The package has one channel."
        if action_id == "graph.review":
            is_last = node.key == drawing.installed and not drawing.hops
            return "No hop leads on from the installed version." if is_last else ""
        if not (origin.is_saved and drawing.installed):
            return f"{origin.package} is not installed here."
        if origin.following(self._channel) is not origin or not (
            origin.is_subscription or self._pin
        ):
            return f"{origin.package} does not follow this path. Change its channel first."
        return "" if node.key in drawing.hops else "Choose a version on the path."

    def action_channel(self) -> None:
        async def pick(names: list[str]) -> None:
            if (chosen := await choose(self.host, "Show the path in channel", names)) is not None:
                self._look(names[chosen])

        if self.drawing:
            self.host.start(partial(pick, [lane.name for lane in self.drawing.graph.lanes]))

    def action_review(self) -> None:
        if self.drawing and (node := self.view.node):
            self.host.start(partial(self._open_review, self.drawing, node.key))

    async def _open_review(self, drawing: Drawing, name: str) -> None:
        if name == drawing.installed and name not in drawing.hops:
            name = drawing.review.path.hops[0].bundle.name
        version = drawing.bundles[name].version
        if name not in drawing.hops:
            # A Subscription has no target, so only another channel can lead elsewhere.
            is_free = self.origin.is_extension or not drawing.installed
            channel = drawing.channel_for(name)
            if is_free or channel not in drawing.shown:
                channel = self._channel if channel in drawing.shown else channel
                self._look(channel, name if is_free else HEAD)
        if not (self.drawing and self.drawing.step_to(name)):
            await self._wait()
        if not (self.drawing and (step := self.drawing.step_to(name))):
            self.host.tell(f"OLM's path does not lead to {version}.", "warning")
        elif await open_hop(self.host, self.origin.following(self._channel), step):
            self._written(None)

    async def _wait(self) -> None:
        if not self._settled.is_set():
            await waiting_for(self.host, self._settled.wait, "Reviewing each hop")

    def action_upgrade(self) -> None:
        async def upgrade(name: str) -> None:
            self.host.session.writer()
            await self._wait()
            if not self.review or self.why_not("graph.upgrade"):
                return
            if not self._pin:
                if outcome := await upgrade_to(self.host, self.origin, self.review, name):
                    self._written(outcome)
            elif await self._pin(self.origin, self.review.path.hops[0].bundle.version):
                self._written(Card("Pinned one hop further", ["R shows where it is."], "good"))

        if node := self.view.node:
            self.host.start(partial(upgrade, node.key))

    def _written(self, outcome: Card | None) -> None:
        self.has_written, self._outcome = True, outcome
        self.action_again()


async def open_graph(host: Host, origin: Origin, pin: Pin | None = None) -> bool:
    """Whether a plan may have been approved there."""
    screen = GraphScreen(host, origin, pin)
    await host.show(screen)
    return screen.has_written
