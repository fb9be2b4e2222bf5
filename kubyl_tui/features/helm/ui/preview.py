"""Shows what helm would do, object by object, and has it done if the user agrees."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import groupby
from typing import ClassVar

from textual.binding import Binding, BindingType

from kubyl_kube.changes import Stopped
from kubyl_tui.domain.crd_diff import diff_of
from kubyl_tui.domain.findings import Level, gravest_first
from kubyl_tui.features.helm.change import Preview
from kubyl_tui.features.helm.operations import StillRunning
from kubyl_tui.features.helm.ui.diffs import differences_of
from kubyl_tui.features.revisions.ui.preview import loss_cards
from kubyl_tui.shell.diff_screen import DiffScreen
from kubyl_tui.shell.forms import waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.proposing import Caveat
from kubyl_tui.shell.text import REVEAL
from widgets.details import Block, Card
from widgets.diff_model import FileDiff
from widgets.tones import Tone
from widgets.words import counted, first_of

MOST_FINDINGS = 40
_LEVELS: dict[Level, tuple[str, Tone]] = {
    Level.BLOCKER: ("blocker", "error"),
    Level.WARNING: ("warning", "warning"),
    Level.UNCHECKED: ("unchecked point", "unknown"),
    Level.INFO: ("note", ""),
}


class PreviewScreen(DiffScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        REVEAL,
        Binding(
            "enter", "go_on", "Go on", id="helm.go_on", tooltip="To the confirmation", priority=True
        ),
        Binding("escape,q", "dismiss(False)", "Back", id="close"),
    ]


def consequences(preview: Preview) -> list[Block]:
    losses = preview.losses
    cards = loss_cards(losses) if losses.objects or losses.unknown else []
    for level, group in groupby(gravest_first(preview.findings), lambda finding: finding.level):
        lines = [f"• {each.subject}: {each.message} {each.fix}".rstrip() for each in group]
        noun, tone = _LEVELS[level]
        cards.append(Caveat(counted(len(lines), noun), first_of(lines, MOST_FINDINGS), tone))
    if preview.hooks:
        cards.append(Card(f"{counted(len(preview.hooks), 'hook')} will run", preview.hooks))
    return cards


def _changes(preview: Preview) -> Card:
    lines = [
        f"{pair.title}: {pair.verdict}"
        for pair in preview.comparison.differing
        if pair.verdict != "removed"
    ]
    return Card(preview.comparison.tally, lines)


def _shipped_diffs(preview: Preview) -> list[FileDiff]:
    diffs = (
        diff_of(pair, descriptions=False) for pair in preview.shipped if pair.state != "unchanged"
    )
    return [replace(diff, title=f"{diff.title} (crds/, against the cluster's)") for diff in diffs]


async def _confirmed(host: Host, preview: Preview, summary: list[Block]) -> bool:
    word = preview.name if preview.need_typing else ""
    try:
        return await host.propose(preview.plan, summary, prod_word=preview.name, word=word)
    except Stopped as stopped:
        if not isinstance(stopped.__cause__, StillRunning):
            raise
        host.tell(str(stopped.__cause__))  # It has not failed, so the form does not come back.
        return True


async def offer(host: Host, work_out: Callable[[], Awaitable[Preview]]) -> bool:
    """Whether the change was carried out."""

    async def prepare() -> tuple[Preview, list[FileDiff]]:
        preview = await work_out()
        return preview, await asyncio.to_thread(_shipped_diffs, preview)

    preview, shipped = await waiting_for(host, prepare)
    cards = consequences(preview)
    shown = differences_of(preview.plan.title, preview.comparison)
    while await host.show(PreviewScreen(replace(shown, blocks=cards, more=shipped))):
        if await _confirmed(host, preview, [*cards, _changes(preview)]):
            return True
    return False


async def offer_removal(host: Host, work_out: Callable[[], Awaitable[Preview]]) -> bool:
    """The summary names every object, so there is no diff to read first."""
    preview = await waiting_for(host, work_out)
    return await _confirmed(host, preview, consequences(preview))
