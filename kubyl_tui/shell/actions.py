"""An action is declared once; key, footer, help, palette and read-only hiding derive from it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from kubyl_kube.access import Permission
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.subjects import Row

__all__ = ["Action", "Host", "Permission"]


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

    def offered(self, host: Host) -> bool:
        return not (self.writes and host.session.read_only)

    def start(self, host: Host, row: Row) -> None:
        async def permitted() -> None:
            await host.require(*self.needs(host, row))
            await self.run(host, row)

        host.start(permitted)
