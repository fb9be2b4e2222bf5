"""CRDs that a bundle brings, and that something else has put on the cluster already."""

from collections.abc import Sequence

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import labels_of, name_of
from kubyl_kube.source import Source
from kubyl_kube.steps import several_at_once
from kubyl_tui.extensions import kinds
from kubyl_tui.extensions.entry_checks import kind_of, provided
from kubyl_tui.extensions.resolution import Choice
from kubyl_tui.review.crd import Crd
from kubyl_tui.review.findings import Finding, Level, Section, Unread


async def collisions(source: Source, moves: Sequence[Choice], live: Sequence[Crd]) -> list[Finding]:
    async def collision(api: tuple[str, str, str]) -> Finding | None:
        group, kind, version = api
        try:
            resource = await source.resolve(f"{group}/{version}", kind)
            found = await source.find(CRDS.ref(str(resource)))
        except NotServed:
            return None
        except KubeError as error:
            unread = Unread.of(error, f"get {CRDS}")
            return unread.finding(Section.CRDS, "collision", kind, "who installed this kind")
        if not found:
            return None
        other = labels_of(found).get(kinds.OWNER_NAME_LABEL)
        whose = f"extension {other}" if other else "another installer, such as OLM v0 or Helm"
        message = f"Exists already and belongs to {whose}. OLM v1 will not take it over."
        return Finding(Section.CRDS, Level.BLOCKER, "collision", name_of(found), message)

    ours = set(map(kind_of, live))
    new = {
        (*kind, version)
        for choice in moves
        for kind, versions in provided(choice.bundle).items()
        for version in versions
        if kind not in ours and isinstance(source, Client)
    }
    return [found for found in await several_at_once(sorted(new), collision) if found]
