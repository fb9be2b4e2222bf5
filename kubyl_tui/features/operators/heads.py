"""How many versions each operator is behind the head of its channel."""

import time
from contextlib import suppress

from kubyl_kube.cache import Cache
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, text_at
from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.domain.versions import order
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import offer_of, offering_catalog, places_for
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import PACKAGE_MANIFESTS
from kubyl_tui.olm.packages.package import Channel, channels_of

FRESH_SECONDS = 300
MOST_PACKAGES = 200
"""Each is a request to the package server. Those with an upgrade under way go first."""
_Offer = tuple[str, ...]
"""A package, and its catalog's namespace and name."""


def behind(op: Operator, channel: Channel | None) -> str:
    """Empty where that is not known."""
    if not (channel and op.version and channel.version):
        return ""
    has, head = order(op.version), order(channel.version)
    if has >= head:
        return "0"
    between = {each.version for each in channel.entries if has < order(each.version) <= head}
    return str(len(between)) if between else "1+"  # Old package servers list no entries.


class Heads(Lookup):
    scans = True
    read_by_cells = False

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.channels: dict[_Offer, dict[str, Channel]] = {}
        """By name, and the default one under the empty name too."""
        self._asked: dict[_Offer, tuple[float, frozenset[str]]] = {}
        self._seen_at: tuple[int, float] | None = None

    def channel_of(self, op: Operator) -> Channel | None:
        known = self.channels.get(op.offer)
        return known.get(text_at(op.subscription, "spec", "channel")) if known else None

    def on_screen(self) -> None:
        self.nudge()

    async def reload(self) -> None:
        self._asked, self._seen_at = {}, None
        await self.catch_up()

    async def catch_up(self) -> None:
        now = time.monotonic()
        moment = self.cache.changes([queries.SUBSCRIPTIONS]), now // FRESH_SECONDS
        if moment == self._seen_at:
            return
        self._seen_at = moment
        subscribed: dict[_Offer, list[Json]] = {}
        for each in sorted(self.cache.objects(queries.SUBSCRIPTIONS), key=_is_settled):
            if len(subscribed) < MOST_PACKAGES:
                subscribed.setdefault(offer_of(each), []).append(each)
        before = dict(self.channels)
        for offer, own in subscribed.items():
            # A new upgrade shows that the catalog has changed.
            wanted = frozenset(text_at(each, "status", "currentCSV") for each in own)
            asked_at, asked_for = self._asked.get(offer, (now, None))
            if wanted != asked_for or now - asked_at > FRESH_SECONDS:
                self._asked[offer] = now, wanted
                self.channels[offer] = await self._read(offer, own[0])
        if self.channels != before:
            self.changed()

    async def _read(self, offer: _Offer, subscription: Json) -> dict[str, Channel]:
        source = self.cache.source
        for namespace in places_for(subscription):
            with suppress(KubeError):
                fields = f"metadata.name={offer[0]}"
                for each in await source.list_all(PACKAGE_MANIFESTS, namespace, fields=fields):
                    if offering_catalog(each) == offer[1:]:
                        found = channels_of(each)
                        default = found.get(text_at(each, "status", "defaultChannel"))
                        return found | ({"": default} if default else {})
        return {}


def _is_settled(subscription: Json) -> bool:
    return text_at(subscription, "status", "state") == "AtLatestKnown"
