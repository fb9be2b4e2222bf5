"""An operator's APIs, each with the number of its instances."""

from dataclasses import dataclass

from kubyl_kube.cache import Cache
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.feed import Feed, Query
from kubyl_kube.objects import text_at
from kubyl_kube.steps import several_at_once
from kubyl_tui.daytwo.apis import Api, apis_of
from kubyl_tui.operators.join import Operator
from kubyl_tui.subjects import Column, Lookup, Subject, Tone


@dataclass(frozen=True)
class Count:
    number: int | None = None
    scope: str = ""
    """Where it was counted, if there may be more elsewhere."""
    error: str = ""

    def __str__(self) -> str:
        if self.number is None:
            return "unknown" if self.error else "counting"
        return f"{self.number:,} in {self.scope}" if self.scope else f"{self.number:,}"

    @property
    def tone(self) -> Tone:
        return "unknown" if self.error else "busy" if self.number is None else ""


@dataclass(frozen=True)
class ApiRow:
    api: Api
    count: Count


class InstanceCounts(Lookup):
    """Listed and not watched: some operators own more kinds than there are connections."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.counts: dict[Api, Count] = {}

    def want(self, apis: list[Api]) -> None:
        self.counts = dict.fromkeys(apis, Count())
        self.nudge()

    async def catch_up(self) -> None:
        counts = self.counts

        async def count(api: Api) -> None:
            counts[api] = await self._count(api)
            self.changed()

        await several_at_once(list(counts), count)

    async def _count(self, api: Api) -> Count:
        source = self.cache.source
        try:
            resource = await api.resolve(source)
        except KubeError as error:
            return Count(error=str(error))
        query = Query(
            resource,
            self.cache.namespace if resource.namespaced else "",
            metadata_only=True,
            fallback_namespace=source.context.namespace if isinstance(source, Client) else "",
        )
        feed = Feed(source, query)
        await feed.load()
        if feed.error:
            return Count(error=str(feed.error))
        whole = source.is_complete(resource, feed.namespace)
        return Count(len(feed.objects), feed.namespace if whole else "the dump")


def apis_subject(op: Operator) -> Subject[ApiRow]:
    apis = apis_of(op.csv)

    def rows(cache: Cache) -> list[ApiRow]:
        counts = InstanceCounts.of(cache).counts
        return [ApiRow(api, counts.get(api, Count())) for api in apis]

    return Subject(
        lookups=(InstanceCounts,),
        rows=rows,
        key=lambda row: row.api.key,
        columns=(
            Column("Name", lambda row: row.api.kind + (" (internal)" if row.api.internal else "")),
            Column(
                "Instances",
                lambda row: str(row.count),
                tone=lambda row: row.count.tone,
                order=lambda row: row.count.number or 0,
            ),
            Column("Versions", lambda row: ", ".join(row.api.versions), optional=True),
            Column("Group", lambda row: row.api.group),
            Column("About", lambda row: text_at(row.api.described, "description"), optional=True),
        ),
        empty=f"{op.package} provides no APIs.",
    )
