"""The OperatorHub tab."""

import time
from collections.abc import Hashable
from functools import lru_cache, partial

from textual.app import ComposeResult

from kubyl_kube.documents import to_yaml
from kubyl_tui.features.hub.icons import icon_of
from kubyl_tui.features.hub.offers import HubRow, offers
from kubyl_tui.features.hub.search import FACETS, choices, search, with_filter
from kubyl_tui.features.hub.subject import SUBJECT
from kubyl_tui.features.hub.ui.details import describe
from kubyl_tui.olm.packages.fetching import whole_manifest
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.forms import choose, choose_if_many
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import LiveScreen
from kubyl_tui.shell.pane import Pane, Picture
from kubyl_tui.shell.text import TextScreen
from kubyl_tui.shell.waiting import waiting_for
from widgets.details import Block
from widgets.icon import PAUSE_SECONDS, Icon


async def show_manifest(host: Host, row: HubRow) -> None:
    package, listing = row.package, Packages.of(host.cache).listing
    if row.origin:
        title, shown = f"Summary of {package.name}", row.manifest()["status"]
    else:
        title = f"PackageManifest {package.name}"
        namespace = listing.namespace if listing else ""
        fetch = partial(whole_manifest, host.cache.source, package, namespace)
        shown = await waiting_for(host, fetch, f"Fetching {title}…")
    await host.show(TextScreen(f"{title} · {package.catalog_name}", to_yaml(shown), "yaml"))


async def narrow(host: Host) -> None:
    bar, facets = host.app.base(LiveScreen).view.filter_bar, list(FACETS)
    while (picked := await choose(host, "Narrow by", [f.title() for f in facets])) is not None:
        facet = facets[picked]
        found = choices(offers(host.cache), bar.value, facet)
        labels = ["Any", *(f"{value} ({count:,})" for value, count in found)]
        if (chosen := await choose(host, facet.title(), labels)) is not None:
            bar.value = with_filter(bar.value, facet, found[chosen - 1][0] if chosen else "")
            bar.display, bar.cursor_position = bool(bar.value), len(bar.value)
            return


async def sort(host: Host) -> None:
    view = host.app.base(LiveScreen).view
    titles = [column.title for column in view.columns]
    if (chosen := await choose(host, "Sort by (again to reverse)", titles)) is not None:
        view.action_sort(titles[chosen])


class _Picture(Picture[HubRow]):
    DEFAULT_CSS = "_Picture { width: 7; height: 3; }"

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host, self.icon = host, Icon()

    def compose(self) -> ComposeResult:
        yield self.icon

    def show_row(self, row: HubRow) -> None:
        listing = Packages.of(self.host.cache).listing
        fetch = partial(icon_of, self.host.cache.source, row, listing.namespace if listing else "")
        self.icon.show((SUBJECT.key(row), row.package.version), row.package.title, fetch)


@lru_cache(maxsize=1)
def _reached_at(key: Hashable) -> float:
    return time.monotonic()


def _details(host: Host, row: HubRow) -> list[Block]:
    """A long description takes several frames to lay out, so it waits until the cursor rests."""
    reached = _reached_at(SUBJECT.key(row))
    return describe(row, host.cache.namespace, brief=time.monotonic() - reached < PAUSE_SECONDS)


async def _install(host: Host, row: HubRow) -> None:
    package = row.package
    if row.origin:
        from kubyl_tui.features.extensions.ui.new import new_extension

        await new_extension(host, package.catalog, package.name)
    else:
        from kubyl_tui.features.install.ui.install import install

        await install(host, package.catalog_namespace, package.catalog, package.name)


async def _show_graph(host: Host, row: HubRow) -> None:
    from kubyl_tui.features.hub import origins
    from kubyl_tui.features.lookahead.ui.screen import open_graph

    if not (found := origins.installed(host.cache, row)):
        first = partial(origins.first_install, host.cache, row)
        await open_graph(host, await waiting_for(host, first))
    elif (chosen := await choose_if_many(host, "Which install", list(found))) is not None:
        await open_graph(host, list(found.values())[chosen])


PANE: Pane[HubRow] = Pane(
    SUBJECT,
    details=_details,
    documents=lambda row: [row.manifest()],
    actions=(
        Action("hub.install", "i", "Install", _install, "Install this package", writes=True),
        Action("hub.review", "d", "Review", _show_graph, "See its versions, and review one"),
        Action(
            "hub.yaml",
            "y",
            "YAML",
            show_manifest,
            "Fetch and show the whole PackageManifest",
        ),
    ),
    tab_actions=(
        Action(
            "hub.narrow",
            "f",
            "Narrow",
            lambda host, _: narrow(host),
            "Filter by category, capability level, provider, catalog or status",
        ),
        Action(
            "hub.sort",
            "s",
            "Sort",
            lambda host, _: sort(host),
            "Sort by any column",
        ),
    ),
    search=search,
    picture=_Picture,
)
