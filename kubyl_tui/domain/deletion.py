"""What else a deletion deletes. An object is listed as lost unless it is known to be safe.

Kubernetes deletes an object once all of its owners have gone, everything in a deleted Namespace,
and every instance of a deleted CRD. Each of those deletions can set off more.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import Forbidden, KubeError
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import (
    Identity,
    Json,
    annotations_of,
    group_kind,
    is_deleting,
    kind_and_name,
    name_of,
    namespace_of,
    owners_of,
    qualified,
    split_api_version,
    text_at,
    texts_at,
    uid_of,
)
from kubyl_kube.source import Source
from kubyl_kube.steps import Precondition
from kubyl_tui.domain.census import Census, some_of

NAMESPACE = NAMESPACES.group, NAMESPACES.kind
CRD = CRDS.group, CRDS.kind
MOST_DATA_NAMED, MOST_OTHERS_NAMED = 20, 3
_DATA_KINDS = {"ConfigMap", "PersistentVolume", "PersistentVolumeClaim", "Secret"}
_BUILT_IN_GROUPS = {"apps", "autoscaling", "batch", "policy"} | {
    f"{name}.k8s.io"
    for name in (
        *("admissionregistration", "apiextensions", "apiregistration", "certificates"),
        *("coordination", "discovery", "flowcontrol.apiserver", "networking", "node"),
        *("rbac.authorization", "resource", "scheduling", "storage"),
    )
}
_IN_EVERY_NAMESPACE = {"kube-root-ca.crt", "openshift-service-ca.crt"}
_ISSUED_BY_THE_CLUSTER = {
    "service.beta.openshift.io/originating-service-name",
    "kubernetes.io/service-account.name",
    "openshift.io/internal-registry-auth-token.service-account",
}


def holds_data(obj: Json) -> bool:
    """Volumes, Secrets, ConfigMaps and custom resources, but for those the cluster makes itself."""
    group, kind = group_kind(obj)
    if group:
        return group not in _BUILT_IN_GROUPS
    if kind == "ConfigMap" and name_of(obj) in _IN_EVERY_NAMESPACE:
        return False
    return kind in _DATA_KINDS and _ISSUED_BY_THE_CLUSTER.isdisjoint(annotations_of(obj))


@dataclass(frozen=True)
class Loss:
    """An object that goes although nobody named it."""

    obj: Json = field(repr=False)
    """The object may have only `apiVersion`, `kind` and `metadata`."""
    why: str
    """Follows the object's name, as in "with Namespace shop"."""
    data: bool
    """The object holds data, and the caller's `foreseen` did not pick it."""
    under_way: bool = False
    """The object is deleted whether or not the caller deletes anything."""

    @property
    def identity(self) -> Identity:
        return Identity.of(self.obj)

    def __str__(self) -> str:
        return f"{self.identity}, {self.why}"


@dataclass(frozen=True)
class Account:
    losses: list[Loss] = field(default_factory=list)
    """Data first. The objects that the caller deletes are not among them."""
    not_staying: list[Loss] = field(default_factory=list)
    """Objects that the caller meant to keep, and that are deleted. They are in `losses` too."""
    unknown: list[str] = field(default_factory=list)
    """Sentences on why `losses` may be incomplete."""

    @property
    def needs_typed_name(self) -> bool:
        return bool(self.unknown or self.not_staying) or any(loss.data for loss in self.losses)

    def lines(self) -> list[str]:
        """The losses for a preview, with objects of one kind and one cause on one line."""
        alike: dict[tuple[bool, str, str], list[str]] = defaultdict(list)
        for loss in self.losses:
            _, kind, namespace, name = loss.identity
            alike[loss.data, kind, loss.why].append(qualified(namespace, name))
        lines = []
        for (data, kind, why), names in alike.items():
            named = some_of(names, MOST_DATA_NAMED if data else MOST_OTHERS_NAMED)
            many = f"{len(names):,} {kind} objects, each {why}: {named}"
            lines.append(many if names[1:] else f"{kind} {named}, {why}")
        return lines

    def beyond(self, shown: "Account") -> list[str]:
        """Objections for a `Precondition`. Pods and the like come and go, so only data counts."""
        named = {loss.identity for loss in shown.losses}
        grave = [*self.not_staying, *(loss for loss in self.losses if loss.data)]
        more = dict.fromkeys(loss.identity for loss in grave if loss.identity not in named)
        return [
            *(f"{identity} would be deleted too" for identity in more),
            *(gap for gap in self.unknown if gap not in shown.unknown),
        ]


async def account_for(
    source: Source,
    deleted: Iterable[Json],
    *,
    staying: Iterable[Json] = (),
    foreseen: Callable[[Json], bool] = lambda obj: False,
) -> Account:
    """What else goes when `deleted` do. It never raises: what cannot be read is `unknown`.

    `deleted` and `staying` are live objects, or manifests that have their namespace. Give as
    `deleted` also what a teardown that is under way has yet to delete. `staying` are those that the
    preview would say are kept; they need not exist yet. `foreseen` picks the losses that are a
    matter of course for this installer, which are listed but do not count as data.
    """
    deleted, staying = list(deleted), list(staying)
    if not deleted and not staying:
        return Account()
    try:
        cascade = _Cascade(Census(source, await source.discover()))
    except KubeError as error:
        return Account(unknown=[f"What else would be deleted is unknown: {error}"])
    await cascade.check(staying)
    under_way = set(cascade.going)
    named = await cascade.start(deleted)
    await cascade.spread()
    unkept = await cascade.check(staying)
    losses = [
        Loss(obj, why, holds_data(obj) and not foreseen(obj), identity in under_way)
        for identity, (obj, why) in cascade.going.items()
        if identity not in named
    ]
    losses.sort(key=lambda loss: (not loss.data, loss.identity[1:]))
    not_staying = [loss for loss in losses if loss.identity in unkept]
    return Account(losses, not_staying, [*sorted(cascade.unknown), *cascade.census.gaps])


async def account_and_precondition(
    source: Source, deleted: list[Json], foreseen: Callable[[Json], bool] = lambda obj: False
) -> tuple[Account, Precondition]:
    """The account for a preview, and the precondition that no more data goes by the write."""
    shown = await account_for(source, deleted, foreseen=foreseen)

    async def objections() -> list[str]:
        return (await account_for(source, deleted, foreseen=foreseen)).beyond(shown)

    return shown, Precondition(objections)


class _Cascade:
    def __init__(self, census: Census) -> None:
        self.census = census
        self.going: dict[Identity, tuple[Json, str]] = {}
        self.unknown: set[str] = set()
        self._uids: set[str] = set()
        self._unfollowed: list[Json] = []

    def _take(self, obj: Json, why: str) -> None:
        identity = self.census.placed(Identity.of(obj))
        if identity not in self.going:
            if namespace_of(obj) != identity.namespace:
                obj = obj | {"metadata": obj["metadata"] | {"namespace": ""}}
            self.going[identity] = obj, why
            self._uids |= {uid_of(obj)} - {""}
            self._unfollowed.append(obj)

    async def _live(self, obj: Json) -> Json | None:
        """The manifest itself stands in for an object that cannot be read."""
        try:
            return obj if uid_of(obj) else await self.census.find(Identity.of(obj))
        except KubeError as error:
            self.unknown.add(
                f"{Identity.of(obj)} cannot be read, so whether it will be deleted is unknown: "
                f"{error}"
            )
            return obj

    async def _is_there(self, obj: Json) -> bool:
        with suppress(KubeError):
            return bool(await self.census.find(Identity.of(obj)))
        return True

    async def start(self, deleted: list[Json]) -> set[Identity]:
        present = list(filter(None, await several_at_once(deleted, self._live)))
        for obj in present:
            self._take(obj, "")
        return {self.census.placed(Identity.of(obj)) for obj in present}

    async def spread(self) -> None:
        while self._unfollowed:
            wave, self._unfollowed = self._unfollowed, []
            namespaces = [name_of(obj) for obj in wave if group_kind(obj) == NAMESPACE]
            await self.census.read([*map(namespace_of, wave), *namespaces])
            for obj in wave:
                await self._follow(obj)

    async def _follow(self, obj: Json) -> None:
        inside = []
        if group_kind(obj) == NAMESPACE:
            inside = self.census.contents_of(name_of(obj))
        elif group_kind(obj) == CRD:
            inside = self.census.instances_of(name_of(obj))
            if not self.census.serves(name_of(obj)) and await self._is_there(obj):
                self.unknown.add(f"{Identity.of(obj)} is not served, so its instances are unknown.")
        for each in inside:
            self._take(each, f"with {Identity.of(obj)}")
        for dependent in self.census.dependents_of(obj):
            if Identity.of(dependent) not in self.going:
                doubts = await self._without_owners(dependent, frozenset())
                if doubts is not None:
                    self._take(dependent, f"with its owner {Identity.of(obj)}{doubts}")

    async def _without_owners(self, obj: Json, asking: frozenset[str]) -> str | None:
        """None if an owner stays. Otherwise a clause on the owners that could not be read."""
        unread = []
        for reference in owners_of(obj):
            uid = text_at(reference, "uid")
            if uid in self._uids:
                continue
            group = split_api_version(text_at(reference, "apiVersion"))[0]
            kind, name = text_at(reference, "kind"), text_at(reference, "name")
            identity = Identity(group, kind, namespace_of(obj), name)
            resource = self.census.resource_of(identity)
            # The garbage collector leaves an object whose owner it has no way to look up.
            if resource and resource.namespaced and not identity.namespace:
                return None
            try:
                owner = await self.census.find(identity)
            except KubeError:
                owner = resource = None
            if resource is None:
                unread.append(kind_and_name(reference))
            elif owner and uid_of(owner) == uid:
                orphans = "orphan" in texts_at(owner, "metadata", "finalizers")
                if orphans or uid in asking or not await self._fate(owner, asking | {uid}):
                    return None
        if len(unread) == len(owners_of(obj)):
            return None  # Nothing says that any of them goes.
        return f", unless its owner {' or '.join(unread)} stays" if unread else ""

    async def _fate(self, obj: Json, asking: frozenset[str]) -> str:
        """Why the object will be deleted, found through its owners, Namespace and CRD."""
        if is_deleting(obj):
            return "being deleted already"
        for holder in self._holders(obj):
            if holder in self.going:
                return f"with {holder}"
            if await self._is_deleting(holder):
                return f"with {holder}, which is being deleted already"
        if owners_of(obj) and (doubts := await self._without_owners(obj, asking)) is not None:
            return f"with its owner {' and '.join(map(kind_and_name, owners_of(obj)))}{doubts}"
        return ""

    def _holders(self, obj: Json) -> list[Identity]:
        """The object's Namespace and CRD."""
        identity = self.census.placed(Identity.of(obj))
        holders = [Identity(*NAMESPACE, "", identity.namespace)] if identity.namespace else []
        resource = self.census.resource_of(identity)
        if resource and resource.group and resource.group not in _BUILT_IN_GROUPS:
            holders.append(Identity(*CRD, "", str(resource)))
        return holders

    async def _is_deleting(self, holder: Identity) -> bool:
        try:
            return is_deleting(await self.census.find(holder) or {})
        except Forbidden:
            pass  # Its teardown marks each object inside it as deleted, which can be seen.
        except KubeError as error:
            self.unknown.add(f"Whether {holder} is being deleted is unknown: {error}")
        return False

    async def check(self, staying: list[Json]) -> set[Identity]:
        """The objects of `staying` that will be deleted."""
        holders = {holder for obj in staying for holder in self._holders(obj)}
        await several_at_once(holders, self._is_deleting)  # Read ahead, several at a time.
        for meant, live in zip(staying, await several_at_once(staying, self._live), strict=True):
            if why := await self._fate(live or meant, frozenset()):
                self._take(live or meant, why)
        await self.spread()
        return {self.census.placed(Identity.of(obj)) for obj in staying} & self.going.keys()
