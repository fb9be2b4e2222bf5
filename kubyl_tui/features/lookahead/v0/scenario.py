"""Reads a namespace for OLM v0's resolver, and only those catalogs that a path needs."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, Key, key_of, name_of, number_at, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Finding, Section, Unread
from kubyl_tui.domain.reading import attempt, list_in, permission_to
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.csvs import COPIED_FROM
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.kinds import CATALOG_SOURCES, CSVS, OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.olm.paths.namespace import NOT_READ, OperatorNamespace, Subscription
from kubyl_tui.olm.paths.path import HEAD, UpgradePath
from kubyl_tui.olm.paths.v0 import path_of
from kubyl_tui.olm.queries import GLOBAL_CATALOG_NAMESPACES

_NAME_IT = "Name the catalog's image or folder, as in `review PACKAGE --catalog IMAGE`."


@dataclass
class Scenario:
    """A namespace as it is, with whatever changes are asked about."""

    namespace: OperatorNamespace
    catalog_sources: dict[Key, Json] = field(default_factory=dict, repr=False)
    contents: dict[Key, Catalog] = field(default_factory=dict)
    changed: list[Json] = field(default_factory=list, repr=False)
    """Subscriptions as they would be saved."""
    gaps: list[Finding] = field(default_factory=list)

    @classmethod
    async def read(cls, source: Source, name: str) -> "Scenario":
        """Raises `KubeError` if the namespace's Subscriptions or CSVs cannot be listed."""
        subscriptions, groups, installed = await asyncio.gather(
            list_in(source, SUBSCRIPTIONS, name),
            list_in(source, OPERATOR_GROUPS, name),
            attempt(
                source.list_all(CSVS, name, labels=f"!{COPIED_FROM}"),
                permission_to("list", CSVS, name),
            ),
        )
        subscriptions, installed = _known(subscriptions, name), _known(installed, name)
        named = set(map(catalog_of, subscriptions))
        homes = sorted({name, *GLOBAL_CATALOG_NAMESPACES, *(home for home, _ in named if home)})
        listed = await asyncio.gather(*(list_in(source, CATALOG_SOURCES, home) for home in homes))
        found = {key_of(o): o for each in listed if not isinstance(each, Unread) for o in each}
        groups = [] if isinstance(groups, Unread) else groups
        namespace = OperatorNamespace.of(name, subscriptions, installed, found.values(), groups)
        for home, each in zip(homes, listed, strict=True):
            hidden = [key for key in named if key[0] == home and key not in found]
            if isinstance(each, Unread):
                for key in hidden or [(home, "*")]:
                    namespace = namespace.with_catalog(key, replace(each, fix=_NAME_IT))
            elif not source.is_complete(CATALOG_SOURCES, home):
                for key in hidden:
                    absent = Unread("the dump does not hold it", fix=_NAME_IT)
                    namespace = namespace.with_catalog(key, absent)
        return cls(namespace, found, gaps=list(_missing_csvs(subscriptions, installed)))

    def subscribe(self, subscription: Json) -> None:
        """A new Subscription, or a changed one."""
        self.changed.append(subscription)
        self.namespace = self.namespace.with_subscription(Subscription.of(subscription))

    def publish(self, catalog_source: Json) -> None:
        """A new CatalogSource, or a changed one. Its image is read if a path needs it."""
        key, priority = key_of(catalog_source), number_at(catalog_source, "spec", "priority")
        self.catalog_sources[key] = catalog_source
        self.contents.pop(key, None)
        self.namespace = self.namespace.with_catalog(key, NOT_READ, priority or 0)

    def serve(self, key: Key, content: Catalog) -> None:
        """As if that CatalogSource served this content."""
        self.contents[key] = content
        self.namespace = self.namespace.with_catalog(key, content.packages)

    def package(self, key: Key, name: str) -> CatalogPackage | None:
        """None too if that catalog has not been read."""
        return self.contents[key].packages.get(name) if key in self.contents else None

    async def path(self, reader: CatalogReader, package: str, to: str = HEAD) -> UpgradePath:
        """Raises `BadInput` for a version that the catalog lacks."""
        while True:
            path = await asyncio.to_thread(path_of, self.namespace, package, to)
            wanted = (key for key, why in path.unread.items() if why is NOT_READ)
            # One at a time: the first may have the dependency, and each can be a gigabyte.
            if (key := next(wanted, None)) is None:
                return path
            await self.load(reader, key)

    async def load(self, reader: CatalogReader, key: Key) -> None:
        content = await reader.catalog(self.catalog_sources[key])
        if isinstance(content, Unread):
            why = content.why.removeprefix(f"{CATALOG_SOURCES.kind} {key[1]}: ")
            self.namespace = self.namespace.with_catalog(key, Unread(why, fix=_NAME_IT))
        else:
            self.serve(key, content)

    @property
    def notes(self) -> list[Finding]:
        """Doubts that what was read is what OLM sees."""
        return [*self.gaps, *(note for each in self.contents.values() for note in each.notes)]


def _missing_csvs(subscriptions: list[Json], installed: list[Json]) -> Iterator[Finding]:
    present = {"", *map(name_of, installed)}
    for each in subscriptions:
        if (name := text_at(each, "status", "installedCSV")) not in present:
            absent = Unread("that CSV was not found, so the path takes it for not installed")
            subject = f"Subscription {name_of(each)}"
            yield absent.finding(Section.PLAN, "path-uncertain", subject, f"its installed {name}")


def _known(listed: list[Json] | Unread, namespace: str) -> list[Json]:
    if isinstance(listed, Unread):
        raise KubeError(f"cannot tell what is installed in {namespace}: {listed.why}")
    return listed
