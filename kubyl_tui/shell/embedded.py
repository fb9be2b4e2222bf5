"""The reconciler as a worker on the app's event loop."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual.app import App

from kubyl_kube.client import Client

if TYPE_CHECKING:
    from textual.worker import Worker

    from reconciler.controller import Controller


class EmbeddedReconciler:
    def __init__(self, app: App[Any], on_change: Callable[[], None]) -> None:
        self.controller: Controller | None = None
        """None while the reconciler is off."""
        self._app = app
        self._on_change = on_change
        self._worker: Worker[None] | None = None
        self._ended = asyncio.Event()
        self._ended.set()

    @property
    def mode(self) -> str:
        return str(self.controller.state.mode.value) if self.controller else "off"

    @property
    def lacks_crds(self) -> bool:
        from reconciler.election import WAITING_FOR_CRDS

        return self.controller is not None and self.controller.state == WAITING_FOR_CRDS

    def start(self, client: Client) -> None:
        from reconciler.controller import Controller

        if self.controller:
            return
        controller = self.controller = Controller(client, on_state=lambda _: self._on_change())

        async def run() -> None:
            self._ended.clear()
            try:
                await controller.run()
            finally:
                self._ended.set()

        self._worker = self._app.run_worker(run, "reconciler", "reconciler", exit_on_error=False)
        self._on_change()

    async def stop(self) -> None:
        """Returns once the Lease has been released."""
        # A second cancellation would interrupt the release.
        if self._worker and not self._worker.is_cancelled:
            self._worker.cancel()
        await self._ended.wait()
        self.controller = self._worker = None
        self._on_change()
