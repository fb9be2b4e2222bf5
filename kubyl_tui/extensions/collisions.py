"""CRDs that a bundle brings, and that something else has put on the cluster already."""

from collections.abc import Sequence

from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import name_of, text_at
from kubyl_kube.source import Source
from kubyl_kube.steps import several_at_once
from kubyl_tui.extensions.entry_checks import kind_of, provided
from kubyl_tui.extensions.resolution import Choice
from kubyl_tui.lifecycle.claims import extension_of
from kubyl_tui.lifecycle.sight import look
from kubyl_tui.review.crd import Crd
from kubyl_tui.review.findings import Finding, Level, Section, Unread
from kubyl_tui.review.reading import find


async def collisions(source: Source, moves: Sequence[Choice], live: Sequence[Crd]) -> list[Finding]:
    """Goes by the CRDs themselves: discovery misses one that serves only other versions."""
    new = {kind for choice in moves for kind in provided(choice.bundle)} - set(map(kind_of, live))
    if not new:
        return []

    def unchecked(unread: Unread, subject: str) -> Finding:
        return unread.finding(Section.CRDS, "collision", subject, "for another installer's CRDs")

    async def collision(name: str) -> Finding | None:
        found = await find(source, CRDS.ref(name))
        if isinstance(found, Unread):
            return unchecked(found, name)
        if not found or (_group(name), text_at(found, "spec", "names", "kind")) not in new:
            return None
        other = extension_of(found)
        whose = f"extension {other}" if other else "another installer, such as OLM v0 or Helm"
        message = f"Exists already and belongs to {whose}. OLM v1 will not take it over."
        return Finding(Section.CRDS, Level.BLOCKER, "collision", name, message)

    listed, groups = await look(source, CRDS), {group for group, _ in new}
    others = set(map(name_of, listed.objects)) - {crd.name for crd in live}
    near = sorted(name for name in others if _group(name) in groups)
    findings = list(filter(None, await several_at_once(near, collision)))
    if listed.unread or not source.is_complete(CRDS):
        unread = listed.unread or Unread("the dump may not hold every CRD")
        findings.append(unchecked(unread, moves[0].package.name))
    return findings


def _group(crd_name: str) -> str:
    return crd_name.partition(".")[2]
