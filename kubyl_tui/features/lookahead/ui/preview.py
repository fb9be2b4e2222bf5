"""The review that is shown before a Subscription is created or changed."""

from collections.abc import Sequence
from typing import NamedTuple

from kubyl_kube.errors import KubeError
from kubyl_tui.domain.findings import Verdict
from kubyl_tui.features.lookahead import output
from kubyl_tui.features.lookahead.origin import Origin, review_saving
from kubyl_tui.features.lookahead.ui import cards
from kubyl_tui.features.review.ui.cards import card_of
from kubyl_tui.olm.paths.path import HEAD
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.registries import with_reader
from kubyl_tui.shell.waiting import Cancelled
from widgets.details import Block, Card


class PathPreview(NamedTuple):
    verdict: Card
    reasons: list[Block]
    is_blocked: bool = False

    def around(self, summary: Sequence[Block]) -> list[Block]:
        """The verdict comes after the first block, which says what is changed."""
        return [*summary[:1], self.verdict, *summary[1:], *self.reasons]


async def preview(host: Host, origin: Origin, to: str = HEAD) -> PathPreview:
    """A review that fails or is cancelled is unchecked, and stands in the way of nothing."""
    source = host.session.source
    try:
        reviews = await with_reader(
            host,
            lambda reader, report: review_saving(source, reader, origin, to, report),
            f"Reviewing what OLM would do with {origin.package}",
        )
    except KubeError as error:
        why = "You cancelled the review." if isinstance(error, Cancelled) else str(error)
        return PathPreview(
            card_of(Verdict.UNCHECKED, "What OLM would install is unknown.", [why]), []
        )
    reasons = [card for review in reviews for card in cards.reason_cards(review)]
    is_blocked = output.verdict_on(reviews) == Verdict.BLOCKED
    return PathPreview(cards.verdict_card(reviews), reasons, is_blocked)
