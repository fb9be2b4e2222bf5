"""The OperatorHub tab."""

import time
from collections.abc import Hashable
from functools import lru_cache, partial

from textual.app import ComposeResult

from kubyl_tui.actions import Action, Host, lazily
from kubyl_tui.hub.icons import icon_of
from kubyl_tui.hub.offers import Offer
from kubyl_tui.hub.packages import Packages
from kubyl_tui.hub.search import search
from kubyl_tui.hub.subject import SUBJECT
from kubyl_tui.panes.hub_details import describe
from kubyl_tui.panes.pane import Pane, Picture
from widgets.details import Block
from widgets.icon import PAUSE_SECONDS, Icon


class _Picture(Picture[Offer]):
    DEFAULT_CSS = "_Picture { width: 7; height: 3; }"

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host, self.icon = host, Icon()

    def compose(self) -> ComposeResult:
        yield self.icon

    def show_row(self, row: Offer) -> None:
        listing = Packages.of(self.host.cache).listing
        fetch = partial(icon_of, self.host.cache.source, row, listing.namespace if listing else "")
        self.icon.show((SUBJECT.key(row), row.package.version), row.package.title, fetch)


@lru_cache(maxsize=1)
def _reached_at(key: Hashable) -> float:
    return time.monotonic()


def _details(host: Host, row: Offer) -> list[Block]:
    """A long description takes several frames to lay out, so it waits until the cursor rests."""
    reached = _reached_at(SUBJECT.key(row))
    return describe(row, host.cache.namespace, brief=time.monotonic() - reached < PAUSE_SECONDS)


async def _install(host: Host, row: Offer) -> None:
    package = row.package
    if row.origin:
        from kubyl_tui.dialogs.extensions.new import new_extension

        await new_extension(host, package.catalog, package.name)
    else:
        from kubyl_tui.dialogs.install import install

        await install(host, package.catalog_namespace, package.catalog, package.name)


PANE: Pane[Offer] = Pane(
    SUBJECT,
    details=_details,
    documents=lambda row: [row.manifest()],
    actions=(
        Action("hub.install", "i", "Install", _install, "Install this package", writes=True),
        Action(
            "hub.yaml",
            "y",
            "YAML",
            lazily("hub.manifest", "show_manifest"),
            "Fetch and show the whole PackageManifest",
        ),
    ),
    tab_actions=(
        Action(
            "hub.narrow",
            "f",
            "Narrow",
            lazily("hub.narrow", "narrow"),
            "Filter by category, capability level, provider, catalog or status",
        ),
        Action("hub.sort", "s", "Sort", lazily("hub.narrow", "sort"), "Sort by any column"),
    ),
    search=search,
    picture=_Picture,
)
