"""The lines that always say where the user is and how far to trust the screen."""

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from kubyl_kube.errors import is_outage, is_signed_out
from kubyl_tui.shell.host import Host, host_of
from kubyl_tui.shell.subjects import age
from widgets.plain import plain
from widgets.tones import COLOURS, GLYPHS, Tone

_RECONCILER: dict[str, Tone] = {"off": "muted", "leading": "good", "failed": "error"}
_LABEL = COLOURS["muted"]


def connection(host: Host) -> tuple[str, Tone]:
    if not host.session.source.live:
        return "dump", "muted"
    feeds = [host.cache[query] for query in host.watched if query.watchable]
    for feed in feeds:
        if is_signed_out(feed.error):
            return "signed out", "error"
        if is_outage(feed.error):
            since = f" {age(feed.stale_since, host.now())}" if feed.stale_since else ""
            return f"offline{since}", "error"
    if any(feed.stale_since for feed in feeds):
        return "stale", "error"
    if any(feed.settled.is_set() for feed in feeds):
        return "live", "good"
    # The fleet has connections of its own, and needs none to this context.
    return ("not in use", "muted") if host.followed and not feeds else ("connecting", "busy")


def _toned(text: str, tone: Tone) -> Content:
    return Content.styled(GLYPHS[tone] + text, COLOURS[tone])


def _tail(text: str, room: int) -> str:
    """Long context names, such as ARNs, differ at the end."""
    text = plain(text)
    return text if len(text) <= room else "…" + text[len(text) - room + 1 :]


def _header_line(host: Host, width: int) -> Content:
    session, mode = host.session, host.reconciler.mode
    badges = Content.assemble(
        (" PROD ", "bold reverse $text-error") if session.prod else "",
        (" READ-ONLY ", "bold reverse $text-primary") if session.read_only else "",
    )
    states = _toned(*connection(host)) + " "
    if host.reconciler.controller or host.presence.has_cods(host.cache):
        colour = COLOURS[_RECONCILER.get(mode, "warning")]
        states += Content.assemble((" reconciler ", _LABEL), (mode, colour), " ")
    room = width - badges.cell_length - states.cell_length - len("   ns  ")
    namespace = _tail(session.namespace or "all", max(3, room // 2, room - len(session.name)))
    context = _tail(session.name, max(3, room - len(namespace)))
    where = Content.assemble(badges, " ", (context, "bold"), ("  ns ", _LABEL), namespace)
    return where + " " * max(1, width - where.cell_length - states.cell_length) + states


class Header(Widget):
    """The top line of every full screen."""

    DEFAULT_CSS = """
    Header { height: 1; background: $panel; text-wrap: nowrap; }
    Header.-prod { background: $error 35%; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._host = host_of(self)
        self._line = Content()

    def on_mount(self) -> None:
        self.set_interval(1, self.update)
        self.update()

    def on_resize(self) -> None:
        self.update()

    def update(self) -> None:
        self.set_class(self._host.session.prod, "-prod")
        if not (line := _header_line(self._host, self.app.size.width)).is_same(self._line):
            self._line = line
            self.refresh()

    def render(self) -> Content:
        return self._line


def status_lines(host: Host) -> Content:
    lines = []
    if host.session.sandbox:
        lines.append(Content.styled(" " + plain(host.session.sandbox), _LABEL))
    controller = host.reconciler.controller
    if controller and host.reconciler.mode != "leading":
        tone = _RECONCILER.get(host.reconciler.mode, "warning")
        lines.append(Content(" ") + _toned(plain(f"Reconciler {controller.state}"), tone))
    if host.session.reconcile and host.session.read_only and not host.session.sandbox:
        why = "The reconciler is off, because this context is read-only."
        lines.append(Content(" ") + _toned(why, "warning"))
    return Content("\n").join(lines)


class Title(Static):
    DEFAULT_CSS = """
    Title {
        height: 1; padding: 0 1; background: $panel; text-style: bold;
        text-wrap: nowrap; text-overflow: ellipsis;
    }
    """

    def __init__(self, text: str) -> None:
        super().__init__(Content(plain(text)), id="title")
