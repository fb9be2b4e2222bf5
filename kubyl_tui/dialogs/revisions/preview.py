"""Shows a proposal, deletions first, and carries it out if the user agrees."""

import asyncio

from kubyl_tui.host import Host
from kubyl_tui.revisions.comparison import SETTINGS
from kubyl_tui.revisions.losses import Losses
from kubyl_tui.revisions.proposals import Proposal
from widgets.details import Block, Card

_SIGNS = {"added": "+", "changed": "~", "unknown": "?"}


def _loss_cards(losses: Losses) -> list[Block]:
    cards: list[Block] = []
    if losses.unknown:
        cards.append(Card("What else will be deleted is unknown", losses.unknown, "error"))
    names = [*map(str, losses.objects), *(f"{r.obj['kind']} {r.name}" for r in losses.revisions)]
    if names:
        title = f"{len(names):,} object{'s' * (len(names) > 1)} will be deleted"
        cards.append(Card(title, names, "error" if losses.objects else "warning"))
    return cards or [Card("Nothing will be deleted", tone="good")]


def summary_of(proposal: Proposal) -> list[Block]:
    verdicts = [(pair.verdict, pair.title) for pair in proposal.pairs]
    changes = [
        f"{_SIGNS[verdict]} {title}"
        for verdict, title in verdicts
        if verdict in _SIGNS and (verdict, title) != ("added", SETTINGS)
    ]
    blocks = _loss_cards(proposal.losses)
    if proposal.warnings:
        first, *rest = proposal.warnings
        blocks.append(Card(first, rest, "warning"))
    return [*blocks, Card(proposal.summary, changes)]


async def offer(host: Host, proposal: Proposal) -> bool:
    summary = await asyncio.to_thread(summary_of, proposal)
    word = proposal.name if proposal.losses.need_typing else ""
    return await host.propose(proposal.plan, summary, prod_word=proposal.name, word=word)
