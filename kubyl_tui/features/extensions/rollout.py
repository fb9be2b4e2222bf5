"""A revision that is rolling out. Until it succeeds, OLM v1 does not look at `spec.version`."""

from dataclasses import dataclass, field

from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import (
    Json,
    annotations_of,
    controller_of,
    group_kind,
    mappings_at,
    name_of,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.deletion import CRD
from kubyl_tui.domain.findings import Unread
from kubyl_tui.features.revisions.contents import read_contents
from kubyl_tui.features.revisions.revision import EXTENSION_REVISIONS, Revision
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.extension import Extension, Installed
from reconciler import api

_LABELLED = (
    (api.OBJECT_SETS, kinds.OWNER_NAME_LABEL),
    (EXTENSION_REVISIONS, kinds.OWNER_NAME_LABEL),
    (EXTENSION_REVISIONS, f"{kinds.GROUP}/owner"),
)


@dataclass(frozen=True)
class RollingRevision:
    revision: str
    bundle: Installed
    dropped: list[Json] = field(default_factory=list, repr=False, compare=False)
    """What earlier revisions have and this one lacks. It goes when this one succeeds."""
    doubt: Unread | None = field(default=None, compare=False)
    """Set when the manifests cannot be read. `dropped` then has the CRDs not yet taken over."""

    @property
    def dropped_crds(self) -> set[str]:
        return {name_of(obj) for obj in self.dropped if group_kind(obj) == CRD}

    @property
    def dropped_others(self) -> list[Json]:
        return [obj for obj in self.dropped if group_kind(obj) != CRD]


async def rollout_of(source: Source, extension: Extension) -> RollingRevision | Unread | None:
    if not extension.obj.get("status"):
        return None
    try:
        active = await _active_revisions(source, extension)
    except KubeError as error:
        unread = Unread.of(error, f"list {api.OBJECT_SETS}")
        return unread if _may_be_rolling_out(extension) else None
    if not active and _may_be_rolling_out(extension):
        return Unread("the revisions that its status names were not found")
    unfinished = [revision for revision in active if not revision.completed]
    if not unfinished:
        return None
    newest = unfinished[-1]
    notes = annotations_of(newest.obj)
    bundle = Installed(*(text_at(notes, f"{kinds.GROUP}/bundle-{k}") for k in ("name", "version")))
    earlier = [entry for each in active if each.number < newest.number for entry in each.entries]
    if not earlier:
        return RollingRevision(newest.name, bundle)
    old, new = await read_contents(source, earlier), await read_contents(source, newest.entries)
    if unreadable := (*old.unreadable, *new.unreadable):
        doubt = Unread.of(unreadable[0].error, "get secrets in OLM v1's namespace")
        return RollingRevision(
            newest.name, bundle, await _not_taken_over(source, extension, newest), doubt
        )
    dropped = [item.manifest for key, item in old.by_identity.items() if key not in new.by_identity]
    return RollingRevision(newest.name, bundle, dropped)


async def _active_revisions(source: Source, extension: Extension) -> list[Revision]:
    """Oldest first. A cluster serves one of the two kinds, or with the Helm runtime neither."""
    found: list[Json] = []
    for resource, label in _LABELLED:
        try:
            found = await source.list_all(resource, labels=f"{label}={extension.name}")
        except NotServed:
            continue
        if found:
            break
    return sorted((r for r in map(Revision, found) if r.live), key=lambda r: r.number)


def _may_be_rolling_out(extension: Extension) -> bool:
    """The Helm runtime names no revisions, and it always follows the spec."""
    named = mappings_at(extension.obj, "status", "activeRevisions")
    at_rest = extension.status.word in ("Installed", "Unavailable")
    return bool(named[1:] if at_rest else named)


async def _not_taken_over(source: Source, extension: Extension, revision: Revision) -> list[Json]:
    try:
        crds = await source.list_all(CRDS, labels=extension.owner_labels)
    except KubeError:
        return []  # The rollout's doubt says already that its losses are unknown.
    return [crd for crd in crds if text_at(controller_of(crd), "uid") != revision.uid]
