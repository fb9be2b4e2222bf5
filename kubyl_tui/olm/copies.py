"""Operators that run elsewhere, as a user who is confined to one namespace sees them."""

from kubyl_kube.cache import Cache
from kubyl_kube.errors import Forbidden
from kubyl_kube.feed import Feed, Query
from kubyl_kube.objects import Json, Key, created_at, name_of, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.olm import csvs, kinds, queries
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.status import Status

_STATUSES = {
    "Succeeded": Status.SUCCEEDED,
    "Failed": Status.FAILED,
    "Deleting": Status.DELETING,
    "Unknown": Status.UNKNOWN,
    "": Status.UNKNOWN,
}


class CopiedCsvs(Lookup):
    """Whoever can list across namespaces sees the originals, so for them this lists nothing."""

    reloadable = False

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self._feed: Feed | None = None
        self._decided = False
        self.copies: dict[Key, Json] = {}

    @property
    def operators(self) -> list[Operator]:
        return copied_operators(list(self.copies.values()))

    async def catch_up(self) -> None:
        originals, source = self.cache[queries.CSVS], self.cache.source
        narrowed = originals.loaded and originals.namespace
        if self._decided or not narrowed or not source.live:
            return
        confined = not originals.query.namespace or not await _lists_across_namespaces(source)
        self._decided = True
        if confined:
            query = Query(kinds.CSVS, originals.namespace, labels=csvs.COPIED_FROM)
            self._feed = Feed(source, query, lambda before, after: self._heard())
            self._heard()
            if self.spawn:
                self.spawn(self._feed.run)
            else:
                await self._feed.load()

    def _heard(self) -> None:
        assert self._feed
        self.copies, error = self._feed.objects, self._feed.error
        self.loading = "" if self._feed.settled.is_set() else "Looking for global operators"
        self.failures = [f"copied CSVs could not be read: {error}"] if error else []
        self.changed()


async def _lists_across_namespaces(source: Source) -> bool:
    """Tried with a list that matches nothing, since read-only refuses to post an access review."""
    try:
        await source.list_cached(kinds.CSVS, fields="metadata.name=-")
    except Forbidden:
        return False
    return True


def copied_operators(copies: list[Json]) -> list[Operator]:
    """One for each operator, though during an upgrade both of its CSVs are copied."""
    lineages = csvs.Lineages(copies, copies=True)
    found: list[Operator] = []
    claimed: set[str] = set()
    for name in sorted(lineages.by_name):
        if name not in claimed:
            lineage = lineages.through(name)
            claimed.update(map(name_of, lineage))
            found.append(_operator(csvs.running_in(lineage), lineage[-1]))
    return found


def _operator(running: Json, newest: Json) -> Operator:
    home = (
        text_at(newest, "metadata", "labels", csvs.COPIED_FROM)
        or text_at(newest, "metadata", "annotations", "olm.operatorNamespace")
        or "another namespace"
    )
    package = csvs.package_of(newest)
    return Operator(
        package=package,
        namespace=namespace_of(newest),
        display_name=text_at(newest, "spec", "displayName") or package,
        version=csvs.version_of(running),
        target="" if newest is running else csvs.version_of(newest),
        status=_STATUSES.get(csvs.phase_of(newest), Status.INSTALLING),
        reason=f"installed in {home}; this is a read-only copy",
        created=created_at(running),
        subscription={},
        csv=running,
        newest_csv=newest,
        plan={},
        copied_from=home,
    )
