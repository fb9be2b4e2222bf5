"""Which bundle operator-controller will choose for an extension."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from kubyl_tui.extensions.contents import Catalog
from kubyl_tui.extensions.extension import Extension, Installed
from kubyl_tui.extensions.packages import CatalogBundle, Package, preference
from kubyl_tui.extensions.paths import Edges
from kubyl_tui.extensions.ranges import version_range
from kubyl_tui.extensions.versions import order, parse
from kubyl_tui.review.findings import Unread

edges_of = lru_cache(maxsize=128)(Edges)


@dataclass(frozen=True)
class Choice:
    catalog: Catalog
    package: Package
    bundle: CatalogBundle

    def is_the(self, installed: Installed | None) -> bool:
        return installed is not None and order(self.bundle.version) == order(installed.version)


@dataclass(frozen=True)
class Refusal:
    """Resolution fails, and the controller retries for ever."""

    tied: tuple[str, ...] = ()
    """The catalogs that offer it equally. Empty when none offers it."""

    def __str__(self) -> str:
        if self.tied:
            return f"the catalogs {' and '.join(self.tied)} offer it with the same priority"
        return "no selected catalog has a bundle that fits its version and channels"


def selected(extension: Extension, catalogs: Iterable[Catalog]) -> list[Catalog]:
    return [each for each in catalogs if each.enabled and extension.selects(each.obj)]


def offers(
    extension: Extension, catalogs: Sequence[Catalog] | Unread
) -> list[tuple[Catalog, Package]] | Unread:
    """The extension's package in each catalog that it selects. One unread catalog may hide it."""
    if isinstance(catalogs, Unread):
        return catalogs
    asked = selected(extension, catalogs)
    for each in asked:
        if each.packages is None:
            return Unread(f"the content of ClusterCatalog {each.name} is unknown: {each.unread}")
    return [(c, found) for c in asked if (found := (c.packages or {}).get(extension.package))]


def resolve(
    extension: Extension, offered: Sequence[tuple[Catalog, Package]], installed: Installed | None
) -> Choice | Refusal:
    """Raises `BadInput` for a version that is no range."""
    found = [
        Choice(catalog, package, max(bundles, key=preference))
        for catalog, package in offered
        if (bundles := _candidates(extension, package, installed))
    ]

    def rank(choice: Choice) -> tuple[bool, int]:
        return not choice.bundle.deprecation, choice.catalog.priority

    highest = max(map(rank, found), default=None)
    best = [choice for choice in found if rank(choice) == highest]
    return best[0] if len(best) == 1 else Refusal(tuple(each.catalog.name for each in best))


def _candidates(
    extension: Extension, package: Package, installed: Installed | None
) -> list[CatalogBundle]:
    allowed = version_range(extension.wanted)
    if installed and not extension.self_certified:
        edges = edges_of(package, extension.channels)
        bundles = [*edges.at(installed.version), *(h.bundle for h in edges.successors(installed))]
    else:
        bundles = package.versions(*extension.channels)
    return [each for each in bundles if (version := parse(each.version)) and allowed(version)]


def course(
    extension: Extension, offered: Sequence[tuple[Catalog, Package]]
) -> tuple[list[Choice], Refusal | None]:
    """Every move that the controller will make by itself, and the refusal that ends them."""
    moves: list[Choice] = []
    installed, passed = extension.installed, set()
    while isinstance(choice := resolve(extension, offered, installed), Choice):
        if choice.is_the(installed) or choice.bundle.name in passed:
            return moves, None
        moves.append(choice)
        passed.add(choice.bundle.name)
        installed = Installed(choice.bundle.name, choice.bundle.version)
    return moves, choice
