"""The per-object diff, of two revisions or of a change that is about to be made."""

import asyncio
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from kubyl_tui.features.helm.comparison import Comparison, compare
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.storage import Release, ReleaseRevision
from kubyl_tui.features.helm.subject import ReleaseRow
from kubyl_tui.shell.diff_screen import CLOSE, Differences, DiffScreen
from kubyl_tui.shell.forms import choose, waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.text import REVEAL


def differences_of(title: str, comparison: Comparison) -> Differences:
    return Differences(title, comparison.differing, [comparison.tally], secrets="values")


class RevisionsDiff(DiffScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        REVEAL,
        Binding("c", "go_on", "Compare", id="helm.compare_with", tooltip="Choose two revisions"),
        CLOSE,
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
    return RevisionsDiff(differences_of(f"{new.address}: {was} → {now}", comparison))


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
