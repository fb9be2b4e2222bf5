"""The chart and description of revisions, which only their payloads hold."""

import asyncio
from collections.abc import Iterable

from kubyl_kube.cache import Cache
from kubyl_kube.errors import BadInput, KubeError, NotFound, is_outage
from kubyl_kube.steps import several_at_once
from kubyl_tui.helm.payload import Payload, Summary
from kubyl_tui.helm.storage import QUERIES, Address, Release, Revision, releases
from kubyl_tui.lookups import Lookup
from widgets.counts import counted

RETRY_SECONDS = 5
MOST_NAMED = 3
REDRAWS = 10
SMALLEST_BATCH = 64


class Summaries(Lookup):
    """Reads each release's newest revision, once for as long as it does not change."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.known: dict[object, Summary | KubeError] = {}

    def wanted(self) -> Iterable[Revision]:
        return (release.newest for release in releases(self.cache))

    async def catch_up(self) -> None:
        if not all(self.cache[query].settled.is_set() for query in QUERIES.values()):
            return
        wanted = {revision.stamp: revision for revision in self.wanted()}
        self.known = {stamp: self.known[stamp] for stamp in wanted if stamp in self.known}
        lacking = [
            r for s, r in wanted.items() if not isinstance(self.known.get(s), Summary | BadInput)
        ]
        # Making the rows costs as much as there are releases, so it is done only a few times.
        size = max(len(lacking) // REDRAWS, SMALLEST_BATCH)
        for start in range(0, len(lacking), size):
            await several_at_once(lacking[start : start + size], self._read)
            self.changed()
        errors = [each for each in self.known.values() if isinstance(each, KubeError)]
        failures = []
        if errors:
            causes = "; ".join(list(dict.fromkeys(map(str, errors)))[:MOST_NAMED])
            failures = [f"{counted(len(errors), 'revision')} could not be read: {causes}"]
        if failures != self.failures:
            self.failures = failures
            self.changed()
        if self.spawn and any(is_outage(error) for error in errors):
            asyncio.get_running_loop().call_later(RETRY_SECONDS, self.nudge)

    async def _read(self, revision: Revision) -> None:
        try:
            obj = await self.cache.source.get(revision.ref)
            summary = await asyncio.to_thread(lambda: Payload.stored_in(obj).summary)
            self.known[revision.stamp] = summary
        except NotFound:
            pass  # It has just been removed, and the feed will say so.
        except KubeError as error:
            self.known[revision.stamp] = error

    async def reload(self) -> None:
        self.known = {}
        await self.catch_up()


class History(Summaries):
    """Reads every revision of the release whose history was opened last."""

    address: Address | None = None

    @property
    def release(self) -> Release | None:
        return next((each for each in releases(self.cache) if each.address == self.address), None)

    def wanted(self) -> Iterable[Revision]:
        return release.revisions if (release := self.release) else ()
