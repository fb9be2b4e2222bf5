"""A revision's phases and objects as they are on the cluster now."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.objects import (
    Identity,
    Json,
    controller_of,
    is_deleting,
    kind_and_name,
    mappings_at,
    text_at,
    texts_at,
)
from kubyl_tui.domain.drift import as_declared, declared_by
from kubyl_tui.domain.manifests import Live
from kubyl_tui.features.revisions.contents import Contents, PhaseObject
from kubyl_tui.features.revisions.revision import Family, PhaseEntry, Revision
from kubyl_tui.features.revisions.standing import Standing, repeating_jobs
from reconciler import api, probes
from reconciler.content import guessed_address
from reconciler.ownership import Claim, claim_on


@dataclass(frozen=True)
class ObjectProgress:
    title: str
    entry: PhaseEntry
    standing: Standing
    manifest: Json | None = field(default=None, repr=False)


@dataclass(frozen=True)
class PhaseProgress:
    name: str
    reported: str
    """The controller's word for it. The older shapes have none."""
    message: str
    objects: tuple[ObjectProgress, ...]

    @property
    def standing(self) -> Standing:
        """The standing of the worst object, which was read later than the controller's report."""
        standings = [obj.standing for obj in self.objects]
        # An object that waits is no cause for alarm, but its phase is not ready either.
        worst = min(standings, key=lambda s: (s.word == "Ready", s.urgency), default=None)
        ready = sum(standing.word == "Ready" for standing in standings)
        word = worst.word if worst else "Ready"
        counted = f"{ready} of {len(standings)} ready"
        reported = f"reported as {self.reported}" if self.reported not in ("", word) else ""
        return Standing(word, " · ".join(filter(None, (counted, reported, self.message))))


def would_take(live: Json, protection: str) -> bool:
    """Whether a revision takes over an object that none of its family controls."""
    return claim_on(live, {}, protection, by_sibling=False) is Claim.SEIZE


def holder_of(live: Json) -> str:
    if controller := controller_of(live):
        return f"controlled by {kind_and_name(controller)}"
    return "left by an orphaned revision" if api.annotated_revision(live) else "with no controller"


def object_standing(family: Family, revision: Revision, item: PhaseObject, live: Live) -> Standing:
    if isinstance(live, KubeError):
        return Standing("Not served" if isinstance(live, NotServed) else "Unknown", str(live))
    if live is None:
        if not revision.live:
            return Standing("Removed")
        return Standing("Missing" if revision.completed else "Waiting", "not on the cluster")
    holder = family.controlling(live)
    if holder and holder.uid != revision.uid:
        if holder.number > revision.number or not revision.live:
            return Standing("Superseded", f"now in revision {holder.number}")
        return Standing("Waiting", f"still in revision {holder.number}")
    if not holder:
        if not revision.live:
            return Standing("Released", holder_of(live))
        if would_take(live, item.entry.protection):
            return Standing("Waiting", f"{holder_of(live)}; to be taken over")
        return Standing("Collision", f"exists already, {holder_of(live)}")
    if is_deleting(live) or not revision.live:
        return Standing("Deleting")
    if failures := probes.failures(revision.probes, live):
        return Standing("Not ready", "; ".join(failures))
    declared = declared_by(item.manifest)
    if as_declared(live, declared) != declared:
        return Standing("Differs", "a declared field has another value on the cluster")
    return Standing("Ready")


def _reported(observed: Json, item: PhaseObject) -> str:
    """The controller knows what a read cannot show, such as a write that the server refused."""
    identity = item.identity
    kinds = (identity.kind, guessed_address(item.manifest).resource.plural, identity.kind.lower())
    for detail in mappings_at(observed, "objectDetails"):
        place = tuple(text_at(detail, key) for key in ("group", "namespace", "name"))
        kind = text_at(detail, "resource") or text_at(detail, "kind")
        if place == (identity.group, identity.namespace, identity.name) and kind in kinds:
            return "; ".join(texts_at(detail, "messages"))
    return ""


def rollout_of(
    family: Family, revision: Revision, contents: Contents, live: Mapping[Identity, Live]
) -> list[PhaseProgress]:
    observed = revision.observed_phases
    objects = [
        ObjectProgress(str(lost), lost.entry, Standing("Unknown", str(lost.error)))
        for lost in contents.unreadable
    ]
    for item in contents.items:
        standing = object_standing(family, revision, item, live[item.identity])
        reported = _reported(observed.get(item.entry.phase, {}), item)
        if reported and standing.word != "Collision":
            standing = Standing(
                "Not ready" if standing.word == "Ready" else standing.word, reported
            )
        if revision.live and (repeating := repeating_jobs([item.manifest])):
            word = "Repeats" if standing.word in ("Ready", "Missing") else standing.word
            standing = Standing(word, "; ".join(filter(None, (standing.why, *repeating))))
        objects.append(ObjectProgress(str(item.identity), item.entry, standing, item.manifest))
    return [
        PhaseProgress(
            name,
            text_at(observed, name, "status"),
            text_at(observed, name, "message"),
            tuple(obj for obj in objects if obj.entry.phase == name),
        )
        for name in revision.phase_names
    ]
