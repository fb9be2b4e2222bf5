"""What a write will delete. An object is listed as lost unless it is known to be safe."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import (
    Identity,
    Json,
    controller_of,
    kind_and_name,
    labels_of,
    namespace_of,
    owners_of,
    uid_of,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.deletion import Account, account_for, holds_data
from kubyl_tui.domain.instances import count_instances
from kubyl_tui.domain.manifests import Live
from kubyl_tui.features.revisions.contents import Contents, PhaseObject, read_contents, read_live
from kubyl_tui.features.revisions.revision import Family, PhaseEntry, Revision, entries_in
from kubyl_tui.features.revisions.rollout import holder_of, would_take
from reconciler import api
from reconciler.hashing import template_hash

REACH = {
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "with all its instances",
    ("", "Namespace"): "with everything in it",
    ("", "PersistentVolumeClaim"): "and perhaps its volume's data",
    (api.GROUP, api.DEPLOYMENTS.kind): "with all the objects that it manages",
    (api.GROUP, api.OBJECT_SETS.kind): "with all the objects that it manages",
}


@dataclass(frozen=True)
class LostObject:
    identity: Identity
    remark: str = ""
    unforeseen_data: bool = False

    @property
    def grave(self) -> bool:
        return self.unforeseen_data or self.identity[:2] in REACH

    def __str__(self) -> str:
        return f"{self.identity}, {self.remark}" if self.remark else str(self.identity)


@dataclass
class Losses:
    objects: list[LostObject] = field(default_factory=list)
    revisions: list[Revision] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """Why the list may be incomplete."""
    account: Account = field(default_factory=Account)
    """What Kubernetes deletes in turn."""

    @property
    def need_typing(self) -> bool:
        grave = any(loss.grave for loss in self.objects)
        return grave or bool(self.unknown) or self.account.needs_typed_name

    def gravest_first(self) -> "Losses":
        self.objects.sort(key=lambda loss: (not loss.grave, loss.identity[1:]))
        return self

    def beyond(self, shown: "Losses") -> list[str]:
        """What these add to those that were shown."""
        named = {loss.identity for loss in shown.objects} | {r.uid for r in shown.revisions}
        more = [str(loss.identity) for loss in self.objects if loss.identity not in named]
        more += [str(revision) for revision in self.revisions if revision.uid not in named]
        unknown = [doubt for doubt in self.unknown if doubt not in shown.unknown]
        in_turn = self.account.beyond(shown.account)
        return [*(f"{name} would be deleted too" for name in more), *unknown, *in_turn]


async def replacing_template(source: Source, family: Family, kept: Contents) -> Losses:
    """What goes once a revision with the contents `kept` completes, and archives all before it."""
    # Whoever owns them, all live revisions are archived. The present template counts too, since
    # its revision may be made at any moment.
    entries = [
        entry for revision in family.revisions if revision.live for entry in revision.entries
    ]
    entries += entries_in(family.template.get("spec", {}))
    revisions = pruned(family, api.history_limit(family.deployment or {}), True)
    return await _archiving(source, family, entries, kept, revisions)


async def keeping_template(source: Source, family: Family, revisions: list[Revision]) -> Losses:
    """What goes with `revisions`, and by the rollout and the teardowns that are under way."""
    live = [revision for revision in family.revisions if revision.live]
    entries = [entry for revision in live[1:] for entry in revision.entries]
    unsettled = live and (entries or _tearing_down(family) or revisions)
    kept = await read_contents(source, live[0].entries) if unsettled else Contents()
    return await _archiving(source, family, entries, kept, revisions)


async def _archiving(
    source: Source,
    family: Family,
    entries: list[PhaseEntry],
    kept: Contents,
    revisions: list[Revision],
) -> Losses:
    losses = Losses(revisions=revisions)
    items = await _declared(source, entries, losses)
    losses.unknown += [
        f"{lost} of the new template cannot be read, so what it keeps is unknown: {lost.error}"
        for lost in kept.unreadable
    ]
    staying = kept.by_identity
    going = await _torn_down(source, family, kept, losses)
    # A namespace on a cluster-scoped manifest means nothing, so it makes no other object.
    unscoped = {identity._replace(namespace="") for identity in staying}
    listed = {loss.identity for loss in losses.objects} | staying.keys()
    dropped = [item for item in items if item.identity not in listed]
    live = await read_live(source, dropped)
    for item in dropped:
        found = live[item.identity]
        if isinstance(found, dict) and not namespace_of(found) and Identity.of(found) in unscoped:
            continue
        ours = isinstance(found, dict) and family.controlling(found)
        if (doubt := "" if ours else _doubt(item, found)) is not None:
            going.append(_add(losses, item, found, doubt))
    # A revision that is still live gives up its objects before it is pruned.
    going += [revision.obj for revision in revisions if revision.torn_down]
    manifests = [item.manifest for item in kept.items]
    losses.account = await account_for(source, going, staying=manifests)
    return losses.gravest_first()


def _tearing_down(family: Family) -> list[Revision]:
    return [r for r in family.revisions if not r.live and not r.torn_down]


async def _torn_down(source: Source, family: Family, kept: Contents, losses: Losses) -> list[Json]:
    """Adds what unfinished teardowns have yet to delete. A new template does not call them off."""
    leaving = _tearing_down(family)
    items = await _declared(source, [entry for r in leaving for entry in r.entries], losses)
    live, going = await read_live(source, items), []
    for item in items:
        found = live[item.identity]
        holder = family.controlling(found) if isinstance(found, dict) else None
        if holder in leaving or isinstance(found, KubeError):
            whose = f"revision {holder.number}" if holder else "an archived revision"
            remark = f"by the unfinished teardown of {whose}"
            if isinstance(found, KubeError):
                remark += f", if it exists ({found})"
            elif item.identity in kept.by_identity:
                remark += ", unless the new revision takes it over first"
            going.append(_add(losses, item, found, remark, holds_data(item.manifest)))
    return going


async def deleting_deployment(source: Source, family: Family) -> Losses:
    """What garbage collection takes: it follows every owner reference, controller or not."""
    deployment = family.deployment or {}
    uid = uid_of(deployment)
    owned = [r for r in family.revisions if any(o.get("uid") == uid for o in owners_of(r.obj))]
    doomed = {revision.uid for revision in owned}
    coming = entries_in(family.template.get("spec", {}))
    coming += [entry for revision in owned if not revision.torn_down for entry in revision.entries]
    losses = Losses(revisions=owned)
    items = await _declared(source, coming, losses)
    live = await read_live(source, items)
    going = [deployment, *(revision.obj for revision in owned)]
    for item in items:
        found = live[item.identity]
        owners = owners_of(found) if isinstance(found, dict) else []
        others = [owner for owner in owners if owner.get("uid") not in doomed]
        if len(others) < len(owners):
            named = " or ".join(kind_and_name(o) for o in others)
            going.append(_add(losses, item, found, named and f"unless its owner {named} stays"))
        elif (doubt := _doubt(item, found)) is not None:
            going.append(_add(losses, item, found, doubt))
    losses.account = await account_for(source, going)
    return losses.gravest_first()


def pruned(family: Family, limit: int, after_rollout: bool = False) -> list[Revision]:
    """The revisions that a history limit removes, counting those on their way to the archive."""
    # One with no controller may be adopted, as when a deployment is made again after an orphaning.
    ours = [r for r in family.revisions if family.owns(r) or not controller_of(r.obj)]
    head = family.head
    current = head and labels_of(head.obj).get(api.TEMPLATE_HASH_LABEL)
    replaced = after_rollout or current != template_hash(family.template)
    return [r for r in ours if replaced or r is not head][limit:]


async def _declared(
    source: Source, entries: Sequence[PhaseEntry], losses: Losses
) -> list[PhaseObject]:
    contents = await read_contents(source, entries)
    losses.unknown += dict.fromkeys(
        f"{lost} cannot be read, and may be any object: {lost.error}"
        for lost in contents.unreadable
    )
    # Of an object's listings, the one most willing to take it over decides.
    willingness = {"IfNoController": 1, "None": 2}
    ranked = sorted(contents.items, key=lambda item: willingness.get(item.entry.protection, 0))
    return list({item.identity: item for item in ranked}.values())


def _doubt(item: PhaseObject, found: Live) -> str | None:
    """How an object that is not known to be ours may yet go. None if it is safe."""
    if isinstance(found, KubeError):
        return f"if it exists ({found})"
    if found is None:
        return "if it is made in the meantime"
    if would_take(found, item.entry.protection):
        return f"if it is taken over in the meantime (now {holder_of(found)})"
    return None


def _add(losses: Losses, item: PhaseObject, found: Live, remark: str, data: bool = False) -> Json:
    """The object to account for."""
    reach = REACH.get(item.identity[:2], "")
    losses.objects.append(LostObject(item.identity, ", ".join(filter(None, (reach, remark))), data))
    return found if isinstance(found, dict) else item.manifest


async def instances_now(source: Source, crd: Json) -> str:
    count = (await count_instances(source, crd)).instances
    return f" ({count:,} now)" if isinstance(count, int) else " (they could not be counted)"
