"""The reconciler as one coroutine, shared by the app and by `kubyl-tui controller`."""

import asyncio
from collections.abc import Callable, Iterable

from kubyl_kube.access import Permission
from kubyl_kube.changes import Create, Step
from kubyl_kube.client import Client
from kubyl_kube.kinds import LEASES
from reconciler import api
from reconciler.clock import Clock
from reconciler.election import ControllerState, Election, Mode
from reconciler.journal import Journal, describe_crash
from reconciler.lease import LEASE

__all__ = ["Controller", "ControllerState", "Mode"]

FIRST_RESTART_SECONDS = 1.0
LONGEST_RESTART_SECONDS = 60.0


class Controller:
    def __init__(
        self,
        client: Client,
        *,
        on_state: Callable[[ControllerState], None] = lambda state: None,
        clock: Clock | None = None,
    ) -> None:
        self._clock = clock or Clock()
        self._on_state = on_state
        self.state = ControllerState()
        self.journal = Journal(self._clock)
        self._election = Election(client, self._clock, self.journal, self._show)

    @property
    def identity(self) -> str:
        """The controller's name as the Lease's holder."""
        return self._election.lease.identity

    async def run(self) -> None:
        """Runs until cancelled, and then gives up the Lease. Restarts after a crash."""
        pause = FIRST_RESTART_SECONDS
        try:
            while True:
                started = self._clock.mark()
                self._show(ControllerState(Mode.STANDING_BY, "starting"))
                try:
                    # In a task of its own, since a task group that is handling a crash
                    # swallows a cancellation, and miscounts them on older Pythons.
                    await asyncio.create_task(self._election.run())
                except Exception as crash:
                    self._show(
                        ControllerState(
                            Mode.FAILED, f"crashed ({describe_crash(crash)}); restarting"
                        )
                    )
                    if (task := asyncio.current_task()) and task.cancelling():
                        raise asyncio.CancelledError from crash
                if self._clock.since(started) > LONGEST_RESTART_SECONDS:
                    pause = FIRST_RESTART_SECONDS
                await asyncio.sleep(pause)
                pause = min(pause * 2, LONGEST_RESTART_SECONDS)
        finally:
            self._show(ControllerState())

    def _show(self, state: ControllerState) -> None:
        if state != self.state:
            self.state = state
            self.journal.add("", "error" if state.mode is Mode.FAILED else "info", str(state))
            self._on_state(state)


def permissions_needed(installing: Iterable[Step]) -> list[Permission]:
    """The controller's own permissions. Those for managed objects depend on each rollout."""
    return [
        *(Permission("create", step.resource) for step in installing if isinstance(step, Create)),
        Permission("update", LEASES, LEASE.namespace, LEASE.name),
        Permission("create", api.OBJECT_SETS),
        Permission("update", api.OBJECT_SETS, subresource="status"),
        Permission("update", api.DEPLOYMENTS, subresource="status"),
    ]
