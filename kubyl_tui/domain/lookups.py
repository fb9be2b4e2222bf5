"""What a tab needs besides its feeds, such as decoded releases or other clusters."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from copy import copy
from typing import ClassVar, Self

from kubyl_kube.cache import Cache
from kubyl_kube.errors import KubeError
from kubyl_kube.feed import Query
from kubyl_tui.domain.log import report_bug

Spawn = Callable[[Callable[[], Awaitable[None]]], object]
OBJECTS_A_SECOND = 4_000
"""How fast a lookup may scan, on average: about a hundredth of a core."""


class Lookup(ABC):
    """There is one of each subclass for a cache, so tabs that list the same one share it."""

    reloadable: ClassVar[bool] = True
    """False where the lookup only watches, so that `R` has nothing to fetch."""
    scans: ClassVar[bool] = False
    """`catch_up` reads every row, so on a large cluster it runs once for many events."""
    read_by_cells: ClassVar[bool] = True
    """False where rows hold all that they show of it, so that an equal row has equal cells."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.loading = ""
        """What the lookup is busy with, shown as progress."""
        self.failures: list[str] = []
        """Why rows may be missing or wrong. `get` prints its rows, then exits 2."""
        self.notes: list[str] = []
        """Shown quietly above the table; `get` prints them to standard error."""
        self.queries: tuple[Query, ...] = ()
        """More feeds that the lookup needs. The app watches them; a command must load them."""
        self.spawn: Spawn | None = None
        """In the app, starts work that ends with the cache. A command has none."""
        self.version = 0
        self._behind = asyncio.Event()
        self._busy = asyncio.Lock()
        self._raised: list[str] = []

    @classmethod
    def of(cls, cache: Cache) -> Self:
        if cls not in cache.shared:
            cache.shared[cls] = cls(cache)
        found: Self = cache.shared[cls]
        return found

    @abstractmethod
    async def catch_up(self) -> None:
        """Runs when the tab opens, which may be before its feeds settle, and after they change.

        A command runs it once, with the feeds loaded. A `KubeError` joins `failures`.
        """

    async def reload(self) -> None:
        """The user asked for fresh data."""
        await self.catch_up()

    def on_screen(self) -> None:  # noqa: B027 (most need no more than `catch_up`)
        """The lookup's rows are about to be made for a pane that is shown."""

    def frozen(self, cache: Cache) -> Self:
        """A copy for reading in a thread. What its collections hold must not change in place."""
        still = copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict | list | set):
                setattr(still, name, value.copy())
        still.cache = cache
        return still

    async def close(self) -> None:  # noqa: B027 (most hold nothing open)
        """The cache is being dropped."""

    def changed(self) -> None:
        """Tells the panes to make their rows again."""
        self.version += 1
        self.cache.listener(None, None)

    async def refresh(self, *, afresh: bool = False) -> None:
        """`catch_up` or `reload`, never two at a time."""
        async with self._busy:
            raised: list[str] = []
            try:
                await (self.reload() if afresh else self.catch_up())
            except KubeError as error:
                raised, self.loading = [str(error)], ""
            except Exception as error:
                raised, self.loading = [report_bug(error)], ""
            if raised or self._raised:
                kept = [failure for failure in self.failures if failure not in self._raised]
                self.failures, self._raised = [*kept, *raised], raised
                self.changed()

    @property
    def at_rest(self) -> bool:
        return not (self._behind.is_set() or self._busy.locked())

    def nudge(self) -> None:
        self._behind.set()

    async def follow(self) -> None:
        """Catches up after each nudge, until cancelled."""
        while await self._behind.wait():
            self._behind.clear()
            await self.refresh()
            if self.scans:
                objects = sum(len(feed.objects) for feed in self.cache.feeds.values())
                await asyncio.sleep(min(objects / OBJECTS_A_SECOND, 1))


def frozen(cache: Cache) -> Cache:
    """The feeds and lookups as they are now, for reading in a thread."""
    still = cache.frozen()
    still.shared = {
        kind: held.frozen(still) if isinstance(held, Lookup) else held
        for kind, held in cache.shared.items()
    }
    return still


async def close_lookups(cache: Cache) -> None:
    for held in list(cache.shared.values()):
        if isinstance(held, Lookup):
            await held.close()
