"""The one owner of the screen stack.

Left to itself, Textual lets `dismiss` pop whichever screen is on top, never answers whoever waits
for a popped screen, and gives keys to, or tears down, a screen that has only half its widgets.
Keys, clicks and workers arrive in any order, so here:

- `dismiss` closes the screen that it is called on, once. A covered screen goes when uncovered.
- The base screen is only ever replaced.
- Whoever waits for a screen is answered when it goes, with None if it gave no answer.
- A widget that is still mounting gets no input, and is not removed.
"""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeVar

from textual import events
from textual.app import App
from textual.await_complete import AwaitComplete
from textual.await_remove import AwaitRemove
from textual.dom import DOMNode
from textual.errors import NoWidget
from textual.screen import Screen
from textual.widget import Widget
from textual.worker import Worker
from textual.worker_manager import WorkerManager

Result = TypeVar("Result")
Returned = TypeVar("Returned")
Base = TypeVar("Base", bound=Screen[Any])
BASE = 1
"""The place of the first screen that is pushed. Under it lies Textual's blank one."""


class _Workers(WorkerManager):
    def add_worker(self, worker: Worker[Any], start: bool = True, exclusive: bool = True) -> None:
        """A closed screen still handles the messages that it had queued, but starts no work."""
        super().add_worker(worker, start, exclusive)
        if isinstance(screen := worker.node, Screen) and screen not in screen.app.screen_stack:
            worker.cancel()


class StackApp(App[Returned]):
    def __init__(self) -> None:
        super().__init__()
        self._answers: dict[Screen[Any], object] = {}
        """Those of dismissed screens that are still covered."""
        self._overlays: dict[Screen[Any], asyncio.Event] = {}
        """Each event is set when its overlay has gone."""

    @cached_property
    def workers(self) -> WorkerManager:
        return _Workers(self)

    def base(self, kind: type[Base]) -> Base:
        """The screen that all the others lie on."""
        screen = self.screen_stack[BASE]
        assert isinstance(screen, kind)
        return screen

    def push_screen(self, screen: Any, *arguments: Any, **options: Any) -> Any:
        # Set on the instance, so that it also holds for Textual's own screens.
        screen.dismiss = partial(self._dismiss, screen)
        return super().push_screen(screen, *arguments, **options)

    def push_overlay(
        self, screen: Screen[Result], then: Callable[[Result | None], Any] | None = None
    ) -> None:
        """Opens something that the user asked for in passing, such as help or a prompt."""
        self._overlays[screen] = asyncio.Event()
        self.push_screen(screen, then)

    async def show(self, screen: Screen[Result]) -> Result | None:
        """Opens a screen and waits until it goes. Only for use in a worker.

        It waits for overlays to close first, or what is being typed there would act on it.
        """
        while gone := self._overlays.get(self.screen):
            await gone.wait()
        answer: asyncio.Future[Result | None] = self.push_screen(screen, wait_for_dismiss=True)
        return await asyncio.shield(answer)

    def pop_screen(self) -> AwaitComplete:
        return self._dismiss(self.screen)

    def replace_base(self, screen: Screen[Any]) -> None:
        """Every screen that lies on the old base goes with it."""
        for above in self.screen_stack[BASE + 1 :]:
            self._dismiss(above)
        self.workers.cancel_node(self.screen)
        screen.dismiss = partial(self._dismiss, screen)  # type: ignore[method-assign]
        self.switch_screen(screen)

    def _dismiss(self, screen: Screen[Any], result: object = None) -> AwaitComplete:
        removal = AwaitComplete()
        if not self.is_running or screen not in self.screen_stack[BASE + 1 :]:
            return removal
        self._answers.setdefault(screen, result)
        while (top := self.screen) in self._answers:
            top._result_callbacks[-1](self._answers.pop(top))
            if gone := self._overlays.pop(top, None):
                gone.set()
            # Textual removes the widgets first, and a worker that then looks for one crashes.
            self.workers.cancel_node(top)
            removal = super().pop_screen()
        return removal

    async def on_event(self, event: events.Event) -> None:
        while isinstance(event, events.InputEvent) and _mounting([self.screen], deep=False):
            await _mounted([self.screen])
        if isinstance(event, events.MouseDown | events.MouseMove):
            # A removed widget stays in the layout until the next frame.
            with suppress(NoWidget):
                if not self.get_widget_at(event.x, event.y)[0].is_attached:
                    return
        await super().on_event(event)

    # Textual stops composing a widget that is being removed, or whose app is ending, and yet calls
    # its `on_mount`. So each of the ways to that waits for mounting to end.

    def _prune(self, *nodes: Widget, parent: DOMNode | None = None) -> AwaitRemove:
        if not _mounting(nodes):
            return super()._prune(*nodes, parent=parent)

        async def once_mounted() -> None:
            await _mounted(nodes)
            await self._prune(*nodes, parent=parent)

        removal = AwaitRemove([asyncio.create_task(once_mounted())])
        self.call_next(removal)
        return removal

    def exit(self, *arguments: Any, **options: Any) -> None:
        super().exit(*arguments, **options)
        self._exit = not self.is_running

    async def _process_messages_loop(self) -> None:
        await super()._process_messages_loop()
        await _mounted(self._nodes)
        self._exit = True

    async def _shutdown(self) -> None:
        await _mounted(self._nodes)
        for screen in self.screen_stack:
            self.workers.cancel_node(screen)
        await super()._shutdown()


def _mounting(nodes: Iterable[Widget], *, deep: bool = True) -> Widget | None:
    """One of them, or of their descendants, that has begun to mount and not finished."""
    for node in nodes:
        for widget in node.walk_children(Widget, with_self=True) if deep else [node]:
            if not widget.is_mounted and widget._task and not widget._task.done():
                return widget
    return None


async def _mounted(nodes: Iterable[Widget]) -> None:
    while widget := _mounting(nodes):
        await widget._mounted_event.wait()
