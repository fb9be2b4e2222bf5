"""What OLM v1 will do once an extension's spec is saved, as far as that can be told."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from kubyl_kube.objects import Identity, Json, dig, group_kind
from kubyl_kube.source import Source
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.deletion import NAMESPACE, Account, holds_data
from kubyl_tui.domain.findings import (
    Finding,
    Level,
    Section,
    Unread,
    Verdict,
    gravest_first,
    verdict_of,
)
from kubyl_tui.domain.instances import InstanceCount
from kubyl_tui.features.extensions.removal import taken_along
from kubyl_tui.features.extensions.rollout import RollingRevision, rollout_of
from kubyl_tui.features.lookahead.v1 import entry_checks
from kubyl_tui.features.lookahead.v1.entry_checks import kind_of, provided
from kubyl_tui.features.lookahead.v1.holdings import CRD_DELETED, holdings, loss_finding, owned_crds
from kubyl_tui.features.lookahead.v1.hops import review_hops
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.paths.v1 import hops_of
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.eligibility import Support, watch_problem
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.resolution import ResolvedBundle, course, offers, resolve, selected

TAKEN_ALONG = "taken-along"
_SAVE_FIRST = "Save a copy of the object first."
_FIXES = {
    "account": "Make sure that the service account exists and has those rights.",
    "channel": "Choose a channel that the package has.",
    "crd-safety": "Turn the check on again after this upgrade.",
    "namespace": "Check by hand that the namespace exists.",
    "object-deleted": _SAVE_FIRST,
    "resolution": "Choose a version that the catalog offers from the installed one.",
    "rolling-out": "Wait until that revision has succeeded.",
    "self-certified": "Go back to CatalogProvided after this upgrade.",
    "settings": "Watch the operator's pods after you save.",
    "under-way": "Wait until the extension has settled, and review again.",
    "unpinned": "Pin one version to review each upgrade.",
    "watch-namespace": "Choose a watch namespace that exists and that the bundle supports.",
    TAKEN_ALONG: _SAVE_FIRST,
}


@dataclass
class ChangeReview:
    extension: Extension
    """With the spec that is to be saved."""
    catalogs: list[ClusterCatalog] | None = None
    """The ClusterCatalogs that the extension selects. None unless all of them could be read."""
    moves: list[ResolvedBundle] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    dropped: list[Crd] = field(default_factory=list)
    losses: list[InstanceCount] = field(default_factory=list)
    """Of `dropped`: OLM v1 deletes what a new bundle no longer has."""
    losses_unknown: bool = False
    rollout: RollingRevision | Unread | None = None
    """This rollout runs to its end before any of `moves`."""
    account: Account = field(default_factory=Account)
    """What goes besides `losses`."""

    @property
    def start(self) -> Extension:
        """The extension as it will be when OLM v1 next looks at its version."""
        if isinstance(self.rollout, RollingRevision) and self.rollout.bundle.version:
            return self.extension.once_at(self.rollout.bundle)
        return self.extension

    @property
    def dropped_others(self) -> list[Json]:
        return self.rollout.dropped_others if isinstance(self.rollout, RollingRevision) else []

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    @property
    def needs_typing(self) -> bool:
        lost = self.losses or self.losses_unknown or self.account.needs_typed_name
        grave = any(holds_data(obj) or group_kind(obj) == NAMESPACE for obj in self.dropped_others)
        return bool(lost or grave or self.verdict == Verdict.BLOCKED)

    async def taken_along(self, source: Source) -> Account:
        return await taken_along(source, self.extension, self.dropped, self.dropped_others)

    def note(self, level: Level, check: str, message: str) -> None:
        name, fix = self.extension.name, "" if level == Level.INFO else _FIXES.get(check, "")
        self.findings.append(Finding(Section.PLAN, level, check, name, message, fix=fix))


async def review_change(
    source: Source,
    extension: Extension,
    catalogs: Sequence[ClusterCatalog] | Unread,
    support: Support,
    progress: Callable[[str], None] = lambda doing: None,
    before: Extension | None = None,
    reader: CatalogReader | None = None,
) -> ChangeReview:
    """Raises only for a version that is no range. What cannot be read is `unchecked`.

    Without a `reader`, no registry is contacted.
    """
    review = ChangeReview(extension, rollout=await rollout_of(source, extension))
    _about_rollout(review)
    await asyncio.to_thread(_plot, review, catalogs, support)
    if before:
        _other_settings(review, before)
    if review.moves or (isinstance(review.rollout, RollingRevision) and review.rollout.dropped):
        progress("Reading its CRDs")
        live = await owned_crds(source, extension)
        await _count_losses(source, review, live)
        if review.moves:
            reader = reader or CatalogReader(source, cached_only=True)
            await _inspect(source, reader, review, support, progress)
    # A hop's review repeats some findings, with its version added to what they cover.
    distinct = {replace(each, covers=()): each for each in review.findings}
    review.findings = gravest_first(distinct.values())
    return review


def _about_rollout(review: ChangeReview) -> None:
    rollout, name = review.rollout, review.extension.name
    if isinstance(rollout, Unread):
        what = "which revision is rolling out. OLM v1 finishes it first, whatever the spec asks for"
        review.findings.append(rollout.finding(Section.PLAN, "rolling-out", name, what))
        review.losses_unknown = True
    elif rollout:
        version = rollout.bundle.version or "its bundle"
        message = (
            f"Revision {rollout.revision} is rolling out {version}, and this change does not stop"
            " it. OLM v1 ignores the spec's version and channels until that revision succeeds."
        )
        review.note(Level.WARNING, "rolling-out", message)
        if rollout.doubt:
            what = (
                f"what revision {rollout.revision} drops. That revision may yet take over a CRD "
                "listed here"
            )
            review.findings.append(rollout.doubt.finding(Section.CRDS, "rolling-out", name, what))
            review.losses_unknown = True
        for obj in rollout.dropped_others:
            message = f"OLM v1 will delete {Identity.of(obj)} when {rollout.revision} succeeds."
            review.note(Level.WARNING, "object-deleted", message)


def _plot(
    review: ChangeReview, catalogs: Sequence[ClusterCatalog] | Unread, support: Support
) -> None:
    extension = review.start
    if not extension.pinned:
        within = f" within {extension.wanted}" if extension.wanted else ""
        message = (
            f"OLM v1 will install every later upgrade{within} by itself, with no approval or "
            "review."
        )
        review.note(Level.WARNING, "unpinned", message)
    busy = extension.installed and extension.status.word in ("Upgrading", "Reconciling")
    if busy and not review.rollout:
        message = (
            f"The extension is {extension.status.word.lower()}, and may move on from "
            f"{extension.version} before this change takes effect."
        )
        review.note(Level.WARNING, "under-way", message)
    offered = offers(extension, catalogs)
    if isinstance(offered, Unread):
        stays = extension.wanted == extension.version
        what = (
            "that a catalog still offers the package"
            if stays
            else "what OLM v1 will install or delete"
        )
        review.findings.append(offered.finding(Section.PLAN, "catalog", extension.name, what))
        review.losses_unknown |= bool(extension.installed) and not (stays and extension.pinned)
        return
    assert not isinstance(catalogs, Unread)
    review.catalogs = selected(extension, catalogs)
    known = {channel for _, package in offered for channel in package.channels}
    for channel in (each for each in extension.channels if offered and each not in known):
        review.note(Level.WARNING, "channel", f"No catalog has the channel {channel}.")
    moves, refusal = course(extension, offered)
    for choice in moves:
        review.moves.append(choice)
        if entry_checks.obstacles(extension, choice.bundle, support):
            return  # The resolver does not fall back to an older bundle.
    if not (moves or refusal) and isinstance(
        same := resolve(extension, offered, extension.installed), ResolvedBundle
    ):
        modes = same.bundle.traits.modes
        if problem := watch_problem(modes, extension.namespace, extension.watch_namespace):
            review.note(Level.BLOCKER, "watch-namespace", problem)
    if refusal:
        hop = f" and is {extension.version} or one hop from it"
        edges = extension.installed and not (extension.self_certified or refusal.tied)
        review.note(Level.BLOCKER, "resolution", f"OLM v1 will fail: {refusal}{hop * bool(edges)}.")


def _other_settings(review: ChangeReview, before: Extension) -> None:
    after = review.extension
    if after.self_certified and not before.self_certified:
        message = (
            "With SelfCertified, OLM v1 ignores upgrade edges, and may even install a lower "
            "version."
        )
        review.note(Level.WARNING, "self-certified", message)
    if before.checks_crds and not after.checks_crds:
        message = "With the CRD safety check off, a change that loses data is applied too."
        review.note(Level.WARNING, "crd-safety", message)
    # Another catalog can hold another bundle under the same version.
    for path in ("spec.config", "spec.serviceAccount", "spec.source.catalog.selector"):
        if dig(before.obj, *path.split(".")) != dig(after.obj, *path.split(".")):
            message = f"Could not check what the operator does after the change to {path}."
            review.note(Level.UNCHECKED, "settings", message)


async def _count_losses(source: Source, review: ChangeReview, live: list[Crd] | Unread) -> None:
    extension, findings = review.start, review.findings
    if isinstance(live, Unread):
        review.losses_unknown |= bool(extension.installed)
        findings.append(entry_checks.crds_unread(live, extension))
    else:
        findings += _dropped(review, live)
        review.losses = await holdings(source, review.dropped)
    findings += map(loss_finding, review.losses)
    if review.moves and extension.installed and not extension.namespace:
        unnamed = Unread("the bundle chooses the name")
        what = (
            "that the extension keeps its namespace. If not, OLM v1 deletes the old one with all "
            "it holds"
        )
        findings.append(unnamed.finding(Section.PLAN, "namespace", extension.name, what))
        review.losses_unknown = True
    review.account = await review.taken_along(source)
    for line in review.account.lines():
        review.note(Level.WARNING, TAKEN_ALONG, f"Kubernetes will also delete {line}.")
    for gap in review.account.unknown:
        review.note(Level.UNCHECKED, TAKEN_ALONG, gap)


async def _inspect(
    source: Source,
    reader: CatalogReader,
    review: ChangeReview,
    support: Support,
    progress: Callable[[str], None],
) -> None:
    catalogs = (choice.catalog for choice in review.moves)
    contents = {("", c.name): Catalog(c.name, c.packages or {}, obj=c.obj) for c in catalogs}
    hops = hops_of(review.start, review.moves)
    reviews = await review_hops(source, reader, contents, review.start, hops, support, progress)
    # The losses that the catalog's entries show have been counted, with all that goes with them.
    counted = {crd.name for crd in review.dropped}
    for each in reviews:
        at = f"At {each.hop.bundle.version}: " if reviews[1:] else ""
        for finding in each.review.findings:
            if finding.check != CRD_DELETED or finding.subject not in counted:
                lead = "" if finding.check in (CRD_DELETED, "deprecated") else at
                review.findings.append(replace(finding, message=lead + finding.message))
                review.losses_unknown |= finding.check == CRD_DELETED and bool(each.hop.start)


def _dropped(review: ChangeReview, live: list[Crd]) -> Iterator[Finding]:
    rolled_away = (
        review.rollout.dropped_crds if isinstance(review.rollout, RollingRevision) else set()
    )
    review.dropped += [crd for crd in live if crd.name in rolled_away]
    if not review.moves:
        return
    installed = review.start.installed
    before = review.moves[0].package.bundles.get(installed.name if installed else "")
    kept = [provided(choice.bundle) for choice in review.moves]
    for crd in live:
        if crd.name in rolled_away or all(kind_of(crd) in kinds_kept for kinds_kept in kept):
            continue
        if before and kind_of(crd) not in provided(before):
            review.losses_unknown = True
            unlisted = Unread("the catalog does not list it for the installed version either")
            yield unlisted.finding(Section.CRDS, "crd-deleted", crd.name, "whether it is kept")
        else:
            review.dropped.append(crd)
