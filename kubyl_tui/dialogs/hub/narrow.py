"""Picks a filter or an order from lists. A filter becomes part of the search text."""

from typing import TYPE_CHECKING, cast

from kubyl_tui.dialogs.forms import choose
from kubyl_tui.host import Host
from kubyl_tui.hub.offers import Offer, offers
from kubyl_tui.hub.search import FACETS, choices, with_filter
from kubyl_tui.panes.view import PaneView

if TYPE_CHECKING:
    from kubyl_tui.app import KubylApp


def _view(host: Host) -> PaneView[Offer]:
    return cast("KubylApp", host.app).workspace.view


async def narrow(host: Host) -> None:
    bar, facets = _view(host).filter_bar, list(FACETS)
    while (picked := await choose(host, "Narrow by", [f.title() for f in facets])) is not None:
        facet = facets[picked]
        found = choices(offers(host.cache), bar.value, facet)
        labels = ["Any", *(f"{value} ({count:,})" for value, count in found)]
        if (chosen := await choose(host, facet.title(), labels)) is not None:
            bar.value = with_filter(bar.value, facet, found[chosen - 1][0] if chosen else "")
            bar.display, bar.cursor_position = bool(bar.value), len(bar.value)
            return


async def sort(host: Host) -> None:
    view = _view(host)
    titles = [column.title for column in view.columns]
    if (chosen := await choose(host, "Sort by (again to reverse)", titles)) is not None:
        view.action_sort(titles[chosen])
