"""What a write will delete. A doubt puts an object on the list; it never takes one off."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from kubyl_kube.crds import address_of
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
from kubyl_tui.revisions.contents import Contents, Item, Live, read_contents, read_live
from kubyl_tui.revisions.families import Family
from kubyl_tui.revisions.revision import Entry, Revision, entries_in
from kubyl_tui.revisions.rollout import holder_of, would_take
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
class Loss:
    identity: Identity
    remark: str = ""

    @property
    def grave(self) -> bool:
        return self.identity[:2] in REACH

    def __str__(self) -> str:
        return f"{self.identity}, {self.remark}" if self.remark else str(self.identity)


@dataclass
class Losses:
    objects: list[Loss] = field(default_factory=list)
    revisions: list[Revision] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """Why the list may be incomplete."""

    @property
    def need_typing(self) -> bool:
        return bool(self.unknown) or any(loss.grave for loss in self.objects)

    def gravest_first(self) -> "Losses":
        self.objects.sort(key=lambda loss: (not loss.grave, loss.identity[1:]))
        return self

    def beyond(self, shown: "Losses") -> list[str]:
        """What these add to those that were shown."""
        named = {loss.identity for loss in shown.objects} | {r.uid for r in shown.revisions}
        more = [str(loss.identity) for loss in self.objects if loss.identity not in named]
        more += [str(revision) for revision in self.revisions if revision.uid not in named]
        unknown = [doubt for doubt in self.unknown if doubt not in shown.unknown]
        return [*(f"{name} would be deleted too" for name in more), *unknown]


async def replacing_template(source: Source, family: Family, kept: Contents) -> Losses:
    """What goes once a revision with the contents `kept` completes, and archives all before it."""
    # Whoever owns them, all live revisions are archived. The present template counts too, since
    # its revision may be made at any moment.
    entries = [
        entry for revision in family.revisions if revision.live for entry in revision.entries
    ]
    losses = Losses(revisions=pruned(family, api.history_limit(family.deployment or {}), True))
    items = await _declared(
        source, [*entries, *entries_in(family.template.get("spec", {}))], losses
    )
    losses.unknown += [
        f"{lost} of the new template cannot be read, so what it keeps is unknown: {lost.error}"
        for lost in kept.unreadable
    ]
    staying = kept.by_identity
    # A namespace on a cluster-scoped manifest means nothing, so it makes no other object.
    unscoped = {identity._replace(namespace="") for identity in staying}
    dropped = [item for item in items if item.identity not in staying]
    live = await read_live(source, dropped)
    for item in dropped:
        found = live[item.identity]
        if isinstance(found, dict) and not namespace_of(found) and Identity.of(found) in unscoped:
            continue
        if isinstance(found, dict) and family.controlling(found):
            await _add(source, losses, item, found, "")
        elif (doubt := _doubt(item, found)) is not None:
            await _add(source, losses, item, found, doubt)
    return losses.gravest_first()


async def deleting_deployment(source: Source, family: Family) -> Losses:
    """What garbage collection takes: it follows every owner reference, controller or not."""
    uid = uid_of(family.deployment or {})
    owned = [r for r in family.revisions if any(o.get("uid") == uid for o in owners_of(r.obj))]
    doomed = {revision.uid for revision in owned}
    coming = entries_in(family.template.get("spec", {}))
    coming += [entry for revision in owned if revision.live for entry in revision.entries]
    leaving = [e for r in owned if not r.live and not r.torn_down for e in r.entries]
    losses = Losses(revisions=owned)
    items = await _declared(source, coming + leaving, losses)
    live = await read_live(source, items)
    for item in items:
        found = live[item.identity]
        owners = owners_of(found) if isinstance(found, dict) else []
        others = [owner for owner in owners if owner.get("uid") not in doomed]
        if len(others) < len(owners):
            named = " or ".join(kind_and_name(o) for o in others)
            await _add(source, losses, item, found, named and f"unless its owner {named} stays")
        elif (doubt := _doubt(item, found)) is not None:
            await _add(source, losses, item, found, doubt)
    return losses.gravest_first()


def pruned(family: Family, limit: int, after_rollout: bool = False) -> list[Revision]:
    """The revisions that a history limit removes, counting those on their way to the archive."""
    # One with no controller may be adopted, as when a deployment is made again after an orphaning.
    ours = [r for r in family.revisions if family.owns(r) or not controller_of(r.obj)]
    head = family.head
    current = head and labels_of(head.obj).get(api.TEMPLATE_HASH_LABEL)
    replaced = after_rollout or current != template_hash(family.template)
    return [r for r in ours if replaced or r is not head][limit:]


async def _declared(source: Source, entries: Sequence[Entry], losses: Losses) -> list[Item]:
    contents = await read_contents(source, entries)
    losses.unknown += dict.fromkeys(
        f"{lost} cannot be read, and may be any object: {lost.error}"
        for lost in contents.unreadable
    )
    # Of an object's listings, the one most willing to take it over decides.
    willingness = {"IfNoController": 1, "None": 2}
    ranked = sorted(contents.items, key=lambda item: willingness.get(item.entry.protection, 0))
    return list({item.identity: item for item in ranked}.values())


def _doubt(item: Item, found: Live) -> str | None:
    """How an object that is not known to be ours may yet go. None if it is safe."""
    if isinstance(found, KubeError):
        return f"if it exists ({found})"
    if found is None:
        return "if it is made in the meantime"
    if would_take(found, item.entry.protection):
        return f"if it is taken over in the meantime (now {holder_of(found)})"
    return None


async def _add(source: Source, losses: Losses, item: Item, found: Live, doubt: str) -> None:
    reach = REACH.get(item.identity[:2], "")
    if item.identity.kind == "CustomResourceDefinition" and isinstance(found, dict):
        reach += await instances_now(source, found)
    losses.objects.append(Loss(item.identity, ", ".join(filter(None, (reach, doubt)))))


async def instances_now(source: Source, crd: Json) -> str:
    if resource := address_of(crd):
        with suppress(KubeError):
            return f" ({sum([len(page) async for page in source.pages(resource)]):,} now)"
    return " (they could not be counted)"
