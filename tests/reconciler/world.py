"""A real cluster with a controller on it, and a clock that a test moves."""

import asyncio
import time
from contextlib import suppress
from datetime import timedelta

from kubyl_kube import kinds
from kubyl_kube.client import Client
from kubyl_kube.errors import NotFound
from kubyl_kube.objects import Resource, resource_version_of
from reconciler import api
from reconciler.clock import Clock
from reconciler.controller import Controller, Mode
from tests.support.cluster import eventually

KINDS = {
    "cod": api.DEPLOYMENTS,
    "revision": api.OBJECT_SETS,
    "configmap": kinds.CONFIG_MAPS,
    "secret": kinds.SECRETS,
    "workload": kinds.DEPLOYMENTS,
    "namespace": kinds.NAMESPACES,
    "pod": Resource("", "v1", "pods", "Pod"),
}


class MovableClock(Clock):
    def __init__(self):
        self.ahead = timedelta()
        self.slept = 0

    def now(self):
        return super().now() + self.ahead

    async def sleep_until(self, moment):
        while self.now() < moment:
            await asyncio.sleep(0.02)

    def mark(self):
        return time.time() + self.slept, time.monotonic() + self.slept


def _versions(objects):
    return set(map(resource_version_of, objects))


class Running:
    """A controller with its own connection."""

    def __init__(self, client, clock):
        self.client = client
        self.states = []
        self.controller = Controller(self.client, on_state=self.states.append, clock=clock)
        self.task = asyncio.create_task(self.controller.run())

    async def reaches(self, mode, detail=""):
        def check():
            state = self.controller.state
            assert (state.mode, detail in state.detail) == (mode, True), self.states
            return state

        return await eventually(check)

    async def is_at_rest(self, reader, *, with_no_retries=False):
        """It has heard of every change that `reader` sees, and has made the passes for them."""
        if not (leading := self.controller._election._term):
            return True
        term, queue = leading[0], leading[0]._queue
        watches = (watch.feed for watch in term._watches._watches.values())
        for feed in (term._deployments, term._revisions, *watches):
            listed = await reader.list_all(feed.query.resource, labels=feed.query.labels)
            if _versions(listed) != _versions(feed.objects.values()):
                return False
            if queue._passes or any(due.is_set() for due in queue._due.values()):
                return False
        return not (with_no_retries and queue._due)

    async def stop(self):
        self.task.cancel()
        with suppress(asyncio.CancelledError):
            await self.task
        await self.client.close()


class World:
    def __init__(self, plane, client):
        self.plane = plane
        self.client = client
        self.clock = MovableClock()
        self.notes = {}
        self.started = []

    def launch(self, client=None):
        self.started.append(Running(client or Client.connect(self.plane.target), self.clock))
        return self.started[-1]

    async def start(self):
        running = self.launch()
        await running.reaches(Mode.LEADING)
        return running

    def log(self, group="app"):
        journals = (running.controller.journal for running in self.started)
        return [entry.message for journal in journals for entry in journal.entries(group)]

    @staticmethod
    def ref(path):
        """`kind/name`, in the default namespace, or `kind/namespace/name`."""
        kind, *namespace, name = path.split("/")
        return KINDS[kind].ref(name, *namespace or ["default"])

    async def get(self, path):
        found = await self.client.find(self.ref(path))
        assert found, f"there is no {path}"
        return found

    async def create(self, obj):
        return await self.client.create(
            await self.client.resolve(obj["apiVersion"], obj["kind"]), obj
        )

    async def clear(self):
        for running in self.started:
            await running.stop()
        for resource in (*KINDS.values(), kinds.LEASES):
            if resource == kinds.NAMESPACES:
                continue
            fields = f"metadata.name={api.LEASE_NAME}" if resource == kinds.LEASES else ""
            namespace = "" if fields else "default"
            for obj in await self.client.list_all(resource, namespace, fields=fields):
                with suppress(NotFound):
                    if obj["metadata"].get("finalizers"):
                        await self.client.patch(
                            resource.ref_to(obj), {"metadata": {"finalizers": []}}
                        )
                    await self.client.delete(resource.ref_to(obj))
