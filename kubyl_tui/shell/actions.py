"""An action is declared once; key, footer, help, palette and read-only hiding derive from it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from kubyl_kube.access import Permission
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import Row

__all__ = ["Action", "Host", "Permission", "why_read_only"]


@dataclass(frozen=True)
class Action(Generic[Row]):
    id: str
    """What the settings file remaps it by."""
    key: str
    label: str
    run: Callable[[Host, Row], Awaitable[object]]
    """Runs in a worker, so it can wait for dialogs. A `KubeError` becomes a message."""
    help: str = ""
    when: Callable[[Row], object] = lambda row: True
    writes: bool = False
    in_footer: bool = True
    needs: Callable[[Host, Row], Sequence[Permission]] = lambda host, row: ()
    """Asked of the server first, so that nobody fills in a form only to be refused."""
    unless: str | Callable[[Row], str] = ""
    """Why the action's key does nothing, for a row that fails `when`."""
    on_marked: Callable[[Host, Sequence[Row]], Awaitable[bool]] | None = None
    """Runs instead while rows are marked, in the order of marking. True clears the marks."""

    def offered(self, host: Host) -> bool:
        return not (self.writes and host.session.read_only)

    def why_not(self, host: Host, row: Row) -> str:
        return self.reason(row) if self.offered(host) else why_read_only(host, self.label)

    def reason(self, row: Row) -> str:
        return self.unless(row) if callable(self.unless) else self.unless

    def start(self, host: Host, row: Row) -> None:
        async def permitted() -> None:
            await host.require(*self.needs(host, row))
            await self.run(host, row)

        host.start(permitted)


def why_read_only(host: Host, label: str) -> str:
    session = host.session
    if not session.client:
        return f"{label} writes to a cluster, and this is a dump."
    way_out = "Start without --read-only to write." if session.locked else "L lifts the mark."
    return f"{label} writes, and context {session.name} is read-only. {way_out}"
