"""Picks a filter or an order from lists. A filter becomes part of the search text."""

from kubyl_tui.dialogs.forms import choose
from kubyl_tui.host import Host
from kubyl_tui.hub.offers import offers
from kubyl_tui.hub.search import FACETS, choices, with_filter
from kubyl_tui.panes.screen import LiveScreen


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
