"""The OperatorHub tab."""

from functools import partial

from textual.app import ComposeResult

from kubyl_tui.actions import Action, Host, lazily
from kubyl_tui.hub.icons import icon_of
from kubyl_tui.hub.offers import Offer
from kubyl_tui.hub.packages import Packages
from kubyl_tui.hub.search import search
from kubyl_tui.hub.subject import SUBJECT
from kubyl_tui.panes.hub_details import describe
from kubyl_tui.panes.pane import Pane, Picture
from widgets.icon import Icon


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
    details=lambda host, row: describe(row, host.cache.namespace),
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
