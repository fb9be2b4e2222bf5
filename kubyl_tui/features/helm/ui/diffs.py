"""The per-object diff, of two revisions or of a change that is about to be made."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from kubyl_tui.features.helm.comparison import Comparison, compare
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.storage import Release, ReleaseRevision
from kubyl_tui.features.helm.subject import ReleaseRow
from kubyl_tui.shell.diff_screen import PairsScreen
from kubyl_tui.shell.forms import choose, waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.text import REVEAL
from widgets.details import Block, Card, Details
from widgets.diff_model import FileDiff


class DiffScreen(PairsScreen[bool]):
    """True if the user wants to go on."""

    BINDINGS: ClassVar[list[BindingType]] = [REVEAL]
    DEFAULT_CSS = "DiffScreen > Details { height: auto; max-height: 45%; background: $panel; }"
    AUTO_FOCUS = "DiffView"

    def __init__(
        self,
        title: str,
        comparison: Comparison,
        blocks: Sequence[Block] = (),
        more: Sequence[FileDiff] = (),
    ) -> None:
        super().__init__(Details([Card(title, ["Comparing…"], "busy")]))
        self.heading, self.comparison, self._blocks, self._more = title, comparison, blocks, more

    def on_mount(self) -> None:
        self.run_worker(self.draw(), exclusive=True)

    async def draw(self, keep_place: bool = False) -> None:
        diffs = await self.diffs_of(self.comparison.differing)
        parts = [self.comparison.tally] if diffs else ["No differences", self.comparison.tally]
        if self.has_secrets:
            parts.append(f"values are {'REVEALED' if self.revealed else 'hidden'}")
        self.banner.show([Card(self.heading, [" · ".join(parts)]), *self._blocks])
        self.view.show([*diffs, *self._more], keep_place=keep_place)

    def action_go_on(self) -> None:
        self.dismiss(True)


class RevisionsDiff(DiffScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "go_on", "Compare", id="helm.compare_with", tooltip="Choose two revisions"),
        Binding("escape,q", "dismiss(False)", "Close", id="close"),
    ]


def revision_label(revision: ReleaseRevision) -> str:
    made = f"  {revision.created:%Y-%m-%d %H:%M} UTC" if revision.created else ""
    return f"{revision.number}  {revision.status}{made}"


async def _compared(host: Host, old: ReleaseRevision | None, new: ReleaseRevision) -> RevisionsDiff:
    async def side(revision: ReleaseRevision | None) -> tuple[Payload, str]:
        if revision is None:
            return Payload({}), "nothing earlier"
        payload = await revision.read(host.session.source)
        return payload, f"revision {revision.number} ({payload.summary.version})"

    (before, was), (after, now) = await asyncio.gather(side(old), side(new))
    comparison = await asyncio.to_thread(compare, before, after, new.address.namespace)
    return RevisionsDiff(f"{new.address}: {was} → {now}", comparison)


async def _choose_two(
    host: Host, release: Release
) -> tuple[ReleaseRevision, ReleaseRevision] | None:
    chosen: list[ReleaseRevision] = []
    for title in ("Compare revision", "with revision"):
        offered = [each for each in release.revisions if each not in chosen]
        if (
            not offered
            or (at := await choose(host, title, [*map(revision_label, offered)])) is None
        ):
            return None
        chosen.append(offered[at])
    old, new = sorted(chosen, key=lambda revision: revision.number)
    return old, new


async def open_diff(host: Host, line: ReleaseRow) -> None:
    new = line.revision
    sides = next((each for each in line.release.revisions if each.number < new.number), None), new
    while await host.show(await waiting_for(host, partial(_compared, host, *sides), "Reading…")):
        sides = await _choose_two(host, line.release) or sides
