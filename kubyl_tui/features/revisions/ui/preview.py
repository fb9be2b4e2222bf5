"""Shows a proposal, deletions first, and carries it out if the user agrees."""

import asyncio
from collections.abc import Awaitable, Callable

from kubyl_tui.domain.manifests import Pair
from kubyl_tui.features.revisions.comparison import SETTINGS
from kubyl_tui.features.revisions.losses import Losses
from kubyl_tui.features.revisions.proposals import Proposal
from kubyl_tui.shell.deletion import account_cards
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.waiting import waiting_for
from widgets.details import Block, Card
from widgets.words import counted

MOST_LINES = 8
LONGEST_LINE = 200


def loss_cards(losses: Losses) -> list[Block]:
    cards: list[Block] = []
    if losses.unknown:
        cards.append(Card("What else will be deleted is unknown", losses.unknown, "error"))
    names = [*map(str, losses.objects), *map(str, losses.revisions)]
    if names:
        title = f"{counted(len(names), 'object')} will be deleted"
        cards.append(Card(title, names, "error" if losses.objects else "warning"))
    cards += account_cards(losses.account)
    return cards or [Card("Nothing will be deleted", tone="good")]


def described(pair: Pair, verdict: str) -> list[str]:
    """An object that the write adds or changes, with the changed lines if they are few."""
    lines = []
    if verdict == "changed":
        diff = pair.diff(reveal=False)
        for change in diff.changes:
            lines += [f"    - {diff.old[at].strip()[:LONGEST_LINE]}" for at in change.old]
            lines += [f"    + {diff.new[at].strip()[:LONGEST_LINE]}" for at in change.new]
        if len(lines) > MOST_LINES:
            lines = [f"    {diff.added:,} lines added and {diff.removed:,} removed"]
    return [f"{pair.title}: {verdict}", *lines]


def summary_of(proposal: Proposal) -> list[Block]:
    judged = [(pair, pair.verdict) for pair in proposal.pairs]
    changes = [
        line
        for pair, verdict in judged
        if verdict not in ("unchanged", "removed") and (verdict, pair.title) != ("added", SETTINGS)
        for line in described(pair, verdict)
    ]
    blocks = loss_cards(proposal.losses)
    if proposal.warnings:
        first, *rest = proposal.warnings
        blocks.append(Card(first, rest, "warning"))
    return [*blocks, Card(proposal.summary, changes)]


async def offer(host: Host, propose: Callable[[], Awaitable[Proposal]]) -> bool:
    """Whether the change was made. Raises a `KubeError` from preparing it, or from the write."""

    async def prepare() -> tuple[Proposal, list[Block]]:
        proposal = await propose()
        return proposal, await asyncio.to_thread(summary_of, proposal)

    proposal, summary = await waiting_for(host, prepare)
    word = proposal.name if proposal.losses.need_typing else ""
    return await host.propose(proposal.plan, summary, prod_word=proposal.name, word=word)
