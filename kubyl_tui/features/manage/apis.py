"""The APIs that an operator provides, and where it acts on them."""

from dataclasses import dataclass, field

from kubyl_kube.cache import Cache
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.documents import parse, unpack_lists
from kubyl_kube.errors import BadInput, KubeError, NotServed
from kubyl_kube.feed import Feed, Query
from kubyl_kube.objects import Json, Resource, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import maturity
from kubyl_tui.olm import csvs, groups
from kubyl_tui.olm.join import Operator
from kubyl_tui.shell.subjects import Column, Lookup, Subject, Tone

INTERNAL = "operators.operatorframework.io/internal-objects"


@dataclass(frozen=True)
class ProvidedApi:
    group: str
    kind: str
    versions: tuple[str, ...]
    """The most mature first."""
    internal: bool
    """The operator's author says that users should not make these."""
    described: Json = field(repr=False, compare=False)

    @property
    def key(self) -> tuple[str, str]:
        return self.group, self.kind

    async def resolve(self, source: Source) -> Resource:
        """By discovery, since a user who may handle the instances often may not read the CRD."""
        for version in self.versions:
            try:
                return await source.resolve(f"{self.group}/{version}", self.kind)
            except NotServed:
                continue
        versions = ", ".join(self.versions)
        raise NotServed(f"the cluster does not serve {self.kind} in {self.group} {versions}")


def json_annotation(csv: Json, name: str) -> list[object]:
    """The members of an annotation that holds JSON. Bad JSON has none."""
    try:
        text = text_at(csv, "metadata", "annotations", name)
        return list(unpack_lists(parse(text, f"{name}.json", last_key_wins=True)))
    except BadInput:
        return []


def apis_of(csv: Json) -> list[ProvidedApi]:
    """A CSV lists a kind once for each version; here each kind is there once."""
    listed: dict[tuple[str, str], list[Json]] = {}
    for owned in csvs.api_entries(csv.get("spec")):
        listed.setdefault((csvs.api_group(owned), text_at(owned, "kind")), []).append(owned)
    internal = set(map(str, json_annotation(csv, INTERNAL)))
    apis = []
    for (group, kind), entries in listed.items():
        entries.sort(key=lambda entry: maturity(text_at(entry, "version")), reverse=True)
        versions = tuple(dict.fromkeys(text_at(entry, "version") for entry in entries))
        if group and kind:
            hidden = text_at(entries[0], "name") in internal
            apis.append(ProvidedApi(group, kind, versions, hidden, entries[0]))
    return sorted(apis, key=lambda api: (api.internal, api.kind, api.group))


def ignores(op: Operator, namespace: str) -> str:
    """Why the operator will not act on an instance in that namespace, if it will not."""
    watched = groups.watched_by(op.csv)
    if namespace and watched and not groups.covers(watched, namespace):
        return f"{op.package} watches {groups.describe(watched)}, and not {namespace}."
    return ""


def home_for_instances(op: Operator, *preferred: str) -> str:
    """The first namespace that it watches of the `preferred` ones, its own, and the rest."""
    watched = groups.watched_by(op.csv) or (op.namespace,)
    candidates = filter(None, (*preferred, op.namespace, *watched))
    return next((each for each in candidates if groups.covers(watched, each)), "")


@dataclass(frozen=True)
class Count:
    number: int | None = None
    scope: str = ""
    """Where the instances were counted, if there may be more elsewhere."""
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
    api: ProvidedApi
    count: Count


class InstanceCounts(Lookup):
    """Listed and not watched: some operators own more kinds than there are connections."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.counts: dict[ProvidedApi, Count] = {}

    def want(self, apis: list[ProvidedApi]) -> None:
        self.counts = dict.fromkeys(apis, Count())
        self.nudge()

    async def catch_up(self) -> None:
        counts = self.counts

        async def count(api: ProvidedApi) -> None:
            counts[api] = await self._count(api)
            self.changed()

        await several_at_once(list(counts), count)

    async def _count(self, api: ProvidedApi) -> Count:
        source = self.cache.source
        try:
            resource = await api.resolve(source)
        except KubeError as error:
            return Count(error=str(error))
        confined = self.cache.namespace if resource.namespaced else ""
        query = Query(resource, confined, metadata_only=True)
        feed = Feed(source, query, fallback=source.default_namespace)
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
