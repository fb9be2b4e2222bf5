"""Three clusters with a clean, a risky and a blocked upgrade each, and a player of OLM's part."""

import asyncio
from contextlib import asynccontextmanager

from kubyl_kube.client import Client
from kubyl_kube.feed import Feed
from kubyl_kube.objects import name_of, namespace_of
from kubyl_tui.olm import kinds, plans, queries
from kubyl_tui.sandbox.loader import load_objects
from tests.review.invented import bundle, rule, waiting
from tests.support import builders

NEW = {
    "loom": {},
    "kiln": {"cluster": [rule("get", "secrets")]},
    "forge": {"minKubeVersion": "99.0.0"},
}
"""Clean, risky and blocked. Each runs in a namespace of its name."""


def upgrade(package, namespace="", **new):
    move = bundle("1.0.0", package=package), bundle("2.0.0", package=package, **new)
    return waiting(move, namespace=namespace or package)


def package_in(namespace):
    """A second install of loom is in loom-too."""
    return namespace.removesuffix("-too")


class Estate:
    def __init__(self, planes):
        self.clients = {name: Client.connect(plane.target) for name, plane in planes.items()}
        self.events = []
        """(what, cluster, package), in the order that they happened."""
        self.broken, self.stalled = set(), set()
        """The (cluster, package) whose new version fails, and those where it never starts."""
        self.before_start = None

    async def stage(self, name, *packages):
        client = self.clients[name]
        for kind in (kinds.INSTALL_PLANS, kinds.SUBSCRIPTIONS, kinds.CSVS):
            found = await client.list_all(kind)
            await asyncio.gather(*(client.delete(kind.ref_to(obj)) for obj in found))
        objects = [obj for package in packages for obj in upgrade(package, **NEW[package])]
        await load_objects(client, objects, apply=True)

    async def approved(self):
        return {
            (name, namespace_of(plan))
            for name, client in self.clients.items()
            for plan in await client.list_all(kinds.INSTALL_PLANS)
            if plans.is_approved(plan)
        }

    async def start(self, name, home):
        """The new version comes up, and replaces the old."""
        client, package = self.clients[name], package_in(home)
        new = f"{package}.v2.0.0"
        self.events.append(("healthy", name, home))
        running = {"status": {"phase": "Succeeded", "reason": "InstallSucceeded"}}
        await client.patch(kinds.CSVS.ref(new, home), running, status=True)
        await client.delete(kinds.CSVS.ref(f"{package}.v1.0.0", home))
        installed = {"status": {"installedCSV": new, "state": "AtLatestKnown"}}
        await client.patch(kinds.SUBSCRIPTIONS.ref(package, home), installed, status=True)

    async def _run(self, name, plan):
        client, home = self.clients[name], namespace_of(plan)
        package = package_in(home)
        self.events.append(("approved", name, home))
        broken = (name, package) in self.broken
        failure = {"reason": "InstallCheckFailed", "message": "install timeout: the pod crashes"}
        csv = builders.csv(
            package,
            "2.0.0",
            home,
            "Failed" if broken else "Installing",
            status=failure if broken else {},
            replaces=f"{package}.v1.0.0",
        )
        await load_objects(client, [csv])
        done = {"status": {"phase": "Complete"}}
        await client.patch(kinds.INSTALL_PLANS.ref(name_of(plan), home), done, status=True)
        if self.before_start:
            await self.before_start(name, package)
        if not broken and (name, package) not in self.stalled:
            await self.start(name, home)

    @asynccontextmanager
    async def playing_olm(self):
        tasks = []

        def watch(name):
            def changed(before, after):
                if before and after and plans.is_approved(after) > plans.is_approved(before):
                    tasks.append(asyncio.create_task(self._run(name, after)))

            return Feed(self.clients[name], queries.INSTALL_PLANS, changed)

        feeds = list(map(watch, self.clients))
        tasks += [asyncio.create_task(feed.run()) for feed in feeds]
        await asyncio.gather(*(feed.settled.wait() for feed in feeds))
        try:
            yield self
        finally:
            for task in tasks:
                task.cancel()
            ended = await asyncio.gather(*tasks, return_exceptions=True)
            await asyncio.gather(*(client.close() for client in self.clients.values()))
        assert [each for each in ended if isinstance(each, Exception)] == []
