"""An action is declared once; key, footer, help, palette and read-only hiding derive from it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic

from kubyl_tui.host import Host
from kubyl_tui.subjects import Row

__all__ = ["Action", "Host"]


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
