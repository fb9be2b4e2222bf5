"""The hub's search text: words to rank by, and filters such as `category:database`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from kubyl_tui.features.hub.offers import HubRow
from kubyl_tui.olm.packages.package import capability_rank

FACETS: dict[str, Callable[[HubRow], Sequence[str]]] = {
    "category": lambda offer: offer.package.categories,
    "capability": lambda offer: (offer.package.capability,),
    "provider": lambda offer: (offer.package.provider,),
    "catalog": lambda offer: (offer.package.catalog_name,),
    "status": lambda offer: offer.marks,
}
_FILTER = re.compile(rf'(?<!\S)({"|".join(FACETS)}):(?:"([^"]*)("?)|(\S*))', re.IGNORECASE)


class _Wanted(NamedTuple):
    text: str
    whole: bool
    """The term was in quotes. Otherwise a part will do, as it must while the user is typing."""


def search(offers: Sequence[HubRow], text: str) -> list[HubRow]:
    """Every word must occur. Filters of one kind are alternatives. A leading `!` inverts."""
    query = text.removeprefix("!").lower()
    if not query.strip():
        return list(offers)
    found, words = list(offers), _FILTER.sub(" ", query).split()
    for word in words:
        found = [offer for offer in found if word in offer.package.words]
    for facet, wanted in _filters(query).items():
        found = _having(found, facet, wanted)
    if text.startswith("!"):
        matched = set(map(id, found))
        return [offer for offer in offers if id(offer) not in matched]
    return _ranked(found, " ".join(words)) if words else found


def _filters(query: str) -> dict[str, list[_Wanted]]:
    filters: dict[str, list[_Wanted]] = {}
    for facet, quoted, closed, bare in _FILTER.findall(query):
        if facet in FACETS and (quoted or bare):
            filters.setdefault(facet, []).append(_Wanted(quoted or bare, bool(closed)))
    return filters


def _having(offers: list[HubRow], facet: str, wanted: list[_Wanted]) -> list[HubRow]:
    @cache
    def fits(value: str) -> bool:
        value = _typable(value).lower()
        # "installed" is a part of "not installed", and means its opposite.
        part_of = value.startswith if facet == "status" else value.__contains__
        return any(value == text if whole else part_of(text) for text, whole in wanted)

    values = FACETS[facet]
    return [offer for offer in offers if any(map(fits, values(offer)))]


def _ranked(offers: list[HubRow], phrase: str) -> list[HubRow]:
    ranks: list[list[HubRow]] = [[], [], [], []]
    exact, prefix, part, other = ranks
    for offer in offers:
        name, title = offer.package.name.lower(), offer.package.title.lower()
        if phrase not in name and phrase not in title:
            other.append(offer)
        elif phrase in (name, title):
            exact.append(offer)
        else:
            (prefix if name.startswith(phrase) or title.startswith(phrase) else part).append(offer)
    return [offer for rank in ranks for offer in rank]


def _typable(value: str) -> str:
    return value.replace('"', "'")


def with_filter(text: str, facet: str, value: str) -> str:
    """`text` with that one value for the facet, or with none if `value` is empty."""
    inversion, query = "!" * text.startswith("!"), text.removeprefix("!")
    rest = _FILTER.sub(lambda found: "" if found[1].lower() == facet else found[0], query).strip()
    # It goes first, as the rest may end in an open quote.
    added = f'{facet}:"{_typable(value)}" ' if value else ""
    return inversion + added + rest


def choices(offers: Sequence[HubRow], text: str, facet: str) -> list[tuple[str, int]]:
    """The facet's values among what the rest of the search finds, each with its count."""
    found = search(offers, with_filter(text.removeprefix("!"), facet, ""))
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for offer in found:
        values = filter(None, FACETS[facet](offer))
        counts.update({spellings.setdefault(_typable(each).lower(), each) for each in values})
    rank = capability_rank if facet == "capability" else lambda value: 0
    return sorted(counts.items(), key=lambda pair: (rank(pair[0]), pair[0].lower()))
