"""Where an operator stands in its catalog, and every place that OLM can take it from there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from kubyl_kube.objects import Key
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.versions import order
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage
from kubyl_tui.olm.paths.namespace import OperatorNamespace, Subscription
from kubyl_tui.olm.paths.path import HEAD, Hop, UpgradePath
from kubyl_tui.olm.paths.requirements import Candidate
from kubyl_tui.olm.paths.resolver import channels_for
from kubyl_tui.olm.paths.v0 import package_for, path_of
from kubyl_tui.olm.paths.v1 import extension_path
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension, Installed
from kubyl_tui.olm.v1.resolution import offers, selected

Plans = Sequence[Sequence[Hop]]
CatalogsOrUnread = Mapping[Key, Catalog | Unread]


class Position(ABC):
    name: str
    """The package."""

    @property
    @abstractmethod
    def channel(self) -> str: ...

    @property
    @abstractmethod
    def bundle(self) -> CatalogBundle: ...

    @property
    @abstractmethod
    def catalogs(self) -> list[Key]:
        """Those that it may be upgraded from."""

    @property
    @abstractmethod
    def package(self) -> CatalogPackage | Unread | None:
        """None if its catalog lacks it."""

    @abstractmethod
    def path(self) -> UpgradePath:
        """To the head of its channel."""

    @abstractmethod
    def following(self, channel: str) -> "Position": ...

    @abstractmethod
    def after(self, plans: Plans) -> "Position": ...

    @abstractmethod
    def served(self, contents: CatalogsOrUnread) -> "Position":
        """As if those catalogs had that content."""


@dataclass(frozen=True)
class Subscribed(Position):
    name: str
    namespace: OperatorNamespace

    @property
    def subscription(self) -> Subscription:
        found = self.namespace.subscription_to(self.name)
        assert found
        return found

    @property
    def channel(self) -> str:
        return self.subscription.channel

    @property
    def bundle(self) -> CatalogBundle:
        running = self.namespace.running(self.subscription)
        assert running
        return running.bundle

    @property
    def catalogs(self) -> list[Key]:
        return [self.subscription.catalog]

    @property
    def package(self) -> CatalogPackage | Unread | None:
        if self.subscription.catalog not in self.namespace.catalogs:
            return Unread(f"its CatalogSource {self.subscription.catalog[1]} was not found")
        return package_for(self.namespace, self.subscription)

    def path(self) -> UpgradePath:
        """A neighbour that stops the whole namespace has a step of its own, which comes first."""
        subscriptions = self.namespace.subscriptions
        kept = (each for each in subscriptions if each.package == self.name or self.resolves(each))
        return path_of(replace(self.namespace, subscriptions=tuple(kept)), self.name)

    def resolves(self, neighbour: Subscription) -> bool:
        package = package_for(self.namespace, neighbour)
        if isinstance(package, CatalogPackage):
            return bool(channels_for(neighbour, package))
        return bool(package) or neighbour.catalog not in self.namespace.catalogs

    def following(self, channel: str) -> "Subscribed":
        if channel == self.channel:
            return self
        changed = self.subscription._replace(channel=channel, planned="")
        others = (each for each in self.namespace.subscriptions if each.name != changed.name)
        return replace(self, namespace=replace(self.namespace, subscriptions=(changed, *others)))

    def after(self, plans: Plans) -> "Subscribed":
        namespace = self.namespace
        for plan in plans:
            moved = [Candidate(h.package.name, h.bundle, h.catalog, h.channel) for h in plan]
            namespace = namespace.after(moved)
        return replace(self, namespace=namespace)

    def served(self, contents: CatalogsOrUnread) -> "Subscribed":
        namespace = self.namespace
        for key in contents.keys() & namespace.catalogs.keys():
            content = contents[key]
            packages = content if isinstance(content, Unread) else content.packages
            namespace = namespace.with_catalog(key, packages)
        return replace(self, namespace=namespace)


@dataclass(frozen=True)
class Extended(Position):
    name: str
    extension: Extension
    offering: Sequence[ClusterCatalog]

    @property
    def channel(self) -> str:
        return ", ".join(self.extension.channels)

    @property
    def bundle(self) -> CatalogBundle:
        assert self.extension.installed
        name, version = self.extension.installed
        listed = self.package.bundles if isinstance(self.package, CatalogPackage) else {}
        return listed.get(name, CatalogBundle(name, version))

    @property
    def catalogs(self) -> list[Key]:
        return [("", each.name) for each in selected(self.extension, self.offering)]

    @property
    def package(self) -> CatalogPackage | Unread | None:
        offered = offers(self.extension, self.offering)
        if isinstance(offered, Unread):
            return offered
        return max(offered, key=lambda each: each[0].priority)[1] if offered else None

    def path(self) -> UpgradePath:
        return extension_path(self.extension, offers(self.extension, self.offering), HEAD)

    def following(self, channel: str) -> "Extended":
        if channel == self.channel:
            return self
        return replace(self, extension=self.extension.asking_for(self.extension.wanted, (channel,)))

    def after(self, plans: Plans) -> "Extended":
        last = plans[-1][0].bundle
        return replace(self, extension=self.extension.once_at(Installed(last.name, last.version)))

    def served(self, contents: CatalogsOrUnread) -> "Extended":
        def holding(catalog: ClusterCatalog) -> ClusterCatalog:
            content = contents.get(("", catalog.name))
            if isinstance(content, Unread):
                return ClusterCatalog(catalog.obj, None, content.why)
            return ClusterCatalog(catalog.obj, content.packages) if content else catalog

        return replace(self, offering=list(map(holding, self.offering)))


class Route(NamedTuple):
    end: Position
    plans: tuple[Sequence[Hop], ...] = ()
    doubts: tuple[str, ...] = ()
    beyond: str = ""
    """The version that OLM goes on to, unless it is stopped."""


def channels_from(position: Position) -> list[str]:
    """Its own first, then those whose heads are newer, the nearest first."""
    package, version = position.package, order(position.bundle.version)
    if not isinstance(package, CatalogPackage):
        return []
    heads = {name: order(best.version) for name in package.channels if (best := package.best(name))}
    others = (name for name in heads if name != position.channel and heads[name] >= version)
    return [position.channel, *sorted(others, key=lambda name: (heads[name], name))]


def routes(start: Position, can_run: Callable[[Hop], bool]) -> Iterator[Route]:
    """One to each version that can be reached, those with the fewest channel changes first."""
    waiting, seen = [Route(start)], {start.bundle.name}
    for origin in waiting:
        for channel in channels_from(origin.end):
            route = origin._replace(end=origin.end.following(channel))
            path = route.end.path()
            unread = (f"CatalogSource {key[1]} was not read." for key in path.unread)
            doubts = tuple(dict.fromkeys([*origin.doubts, *path.doubts, *unread]))
            last = None
            for plan in path.plans:
                if not all(map(can_run, plan)):
                    break
                end = route.end.after([plan])
                beyond = path.end.version if path.end and path.end != end.bundle else ""
                route = Route(end, (*route.plans, plan), doubts, beyond)
                if end.bundle.name not in seen:
                    seen.add(end.bundle.name)
                    last = route
                    yield route
            # Its own channel is followed to the end before any other is tried.
            waiting += [last] if last else []
