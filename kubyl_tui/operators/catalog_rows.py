"""The Catalogs list: sources, their health and their packages."""

from collections import defaultdict
from dataclasses import dataclass, field

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, Key, created_at, key_of, labels_of, name_of, text_at
from kubyl_tui.operators import queries
from kubyl_tui.subjects import Column, Subject, Tone

_HEALTH: dict[str, tuple[str, Tone]] = {
    "READY": ("Ready", "good"),
    "IDLE": ("Idle", "muted"),
    "CONNECTING": ("Connecting", "busy"),
    "TRANSIENT_FAILURE": ("Unreachable", "error"),
    "SHUTDOWN": ("Shut down", "error"),
    "": ("Unknown", "muted"),
}


@dataclass(frozen=True)
class Catalog:
    obj: Json = field(repr=False)
    packages: list[str] | None
    why_uncounted: str

    @property
    def health(self) -> tuple[str, Tone]:
        state = connection_state(self.obj)
        if not state and text_at(self.obj, "status", "reason"):
            return "Failed", "error"
        return _HEALTH.get(state, (state, "warning"))

    @property
    def source(self) -> str:
        return self.spec("image") or self.spec("address") or self.spec("configMap")

    def spec(self, name: str) -> str:
        return text_at(self.obj, "spec", name)


def connection_state(catalog: Json) -> str:
    return text_at(catalog, "status", "connectionState", "lastObservedState")


def outdates_packages(before: Json | None, after: Json | None) -> bool:
    """Whether this change is one of a CatalogSource that may now offer other packages."""

    def offer(obj: Json | None) -> object:
        polled = text_at(obj, "status", "latestImageRegistryPoll")
        return obj and (obj.get("spec"), connection_state(obj), polled)

    kind = (before or after or {}).get("kind")
    return kind == queries.CATALOG_SOURCES.resource.kind and offer(before) != offer(after)


def _catalog_of(package: Json) -> Key:
    # A namespaced list rewrites `metadata.namespace`, so that cannot identify the catalog.
    labels = labels_of(package)
    return (
        text_at(package, "status", "catalogSourceNamespace")
        or text_at(labels, "catalog-namespace"),
        text_at(package, "status", "catalogSource") or text_at(labels, "catalog"),
    )


def catalogs(cache: Cache) -> list[Catalog]:
    feed = cache[queries.PACKAGES]
    offered = defaultdict(list)
    for package in feed.objects.values():
        offered[_catalog_of(package)].append(name_of(package))

    def row(obj: Json) -> Catalog:
        if feed.error or not feed.loaded:
            return Catalog(obj, None, str(feed.error or "still loading"))
        if packages := offered.get(key_of(obj)):
            return Catalog(obj, sorted(packages), "")
        # The package server drops a failing catalog's packages without a word.
        if connection_state(obj) != "READY":
            return Catalog(obj, None, "the catalog is not ready")
        if not feed.covers(key_of(obj)[0]):
            return Catalog(obj, None, "its namespace's packages are forbidden")
        return Catalog(obj, [], "")

    found = cache.objects(queries.CATALOG_SOURCES)
    return [row(obj) for obj in sorted(found, key=lambda obj: key_of(obj)[::-1])]


def _to_json(row: Catalog) -> Json:
    return {
        "name": name_of(row.obj),
        "namespace": key_of(row.obj)[0],
        "displayName": row.spec("displayName") or None,
        "publisher": row.spec("publisher") or None,
        "source": row.source or None,
        "status": row.health[0],
        "state": connection_state(row.obj) or None,
        "packages": None if row.packages is None else len(row.packages),
    }


SUBJECT: Subject[Catalog] = Subject(
    queries=(queries.CATALOG_SOURCES,),
    extras=(queries.PACKAGES,),
    rows=catalogs,
    key=lambda row: key_of(row.obj),
    columns=(
        Column("Name", lambda row: name_of(row.obj)),
        Column("Namespace", lambda row: key_of(row.obj)[0]),
        Column("Status", lambda row: row.health[0], tone=lambda row: row.health[1]),
        Column(
            "Packages",
            lambda row: "unknown" if row.packages is None else str(len(row.packages)),
            order=lambda row: -1 if row.packages is None else len(row.packages),
        ),
        Column("Publisher", lambda row: row.spec("publisher"), optional=True),
        Column("Age", lambda row: created_at(row.obj), optional=True),
        Column("Source", lambda row: row.source, optional=True),
    ),
    to_json=_to_json,
    empty="There are no CatalogSources here.",
    not_installed=queries.NO_OLM,
)
