"""Reads what a plan's writes will meet: live objects, and the limits of their namespaces."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from kubyl_kube import kinds
from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.objects import (
    Identity,
    Json,
    Ref,
    Resource,
    annotations_of,
    name_of,
    namespace_of,
    split_api_version,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.drift import as_declared, declared_by
from kubyl_tui.domain.findings import NO_CLUSTER, Unread, failure_in
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, Refusal
from kubyl_tui.domain.rehearsal.pods import needs
from kubyl_tui.domain.rehearsal.writes import Write

AT_ONCE = 16
_BUILT_IN = {
    (each.api_version, each.kind): each for each in vars(kinds).values() if type(each) is Resource
}
_SERVING_CERT = "service.beta.openshift.io/serving-cert-secret-name"


@dataclass(frozen=True)
class Limits:
    """What a namespace holds its objects to. What could not be read is left out."""

    namespace: Json = field(default_factory=dict)
    quotas: Sequence[Json] = ()
    ranges: Sequence[Json] | None = None
    namespace_failure: Unread | None = None
    quotas_failure: Unread | None = None
    ranges_failure: Unread | None = None
    unsaved: tuple[str, ...] = ()
    """The limits that a dump does not hold, by the names that a user knows."""


@dataclass(frozen=True)
class LiveState:
    outcomes: Sequence[Outcome]
    """One for each write, with nothing sent yet."""
    limits: dict[str, Limits] = field(default_factory=dict)
    deleted: Sequence[Json] = ()
    """The live objects that will be deleted before the plan creates them again."""

    @cached_property
    def planned(self) -> dict[Identity, Json]:
        return {identity_of(outcome.ref): outcome.write.body for outcome in self.outcomes}

    @cached_property
    def changing(self) -> set[Identity]:
        return {
            identity_of(outcome.ref)
            for outcome in self.outcomes
            if as_declared(outcome.live, new := declared_by(outcome.write.body)) != new
        }

    def unplanned_needs(self, write: Write) -> list[Ref]:
        if not write.workload:
            return []
        # On OpenShift, an annotation on a Service or the like has a controller make a Secret.
        issued = {
            annotations_of(body).get(_SERVING_CERT) or text_at(body, "spec", "secretName")
            for body in self.planned.values()
        }
        return [
            ref
            for ref in needs(write.body)
            if identity_of(ref) not in self.planned
            and not (ref.resource == kinds.SECRETS and ref.name in issued)
        ]


def identity_of(ref: Ref) -> Identity:
    return Identity(ref.resource.group, ref.resource.kind, ref.namespace, ref.name)


def imagined_state(writes: Sequence[Write]) -> LiveState:
    """With no cluster, what the installed version declares stands for what is there."""
    cluster = LiveState(
        [Outcome(w, _ref(w, _guessed(w)), NO_CLUSTER, why=NO_CLUSTER.why) for w in writes]
    )
    return LiveState(
        [
            replace(
                o,
                wants=tuple((identity_of(r), NO_CLUSTER) for r in cluster.unplanned_needs(o.write)),
            )
            for o in cluster.outcomes
        ]
    )


async def read_live_state(
    source: Source, writes: Sequence[Write], gone: Collection[Identity]
) -> LiveState:
    namespaces = sorted({namespace_of(write.body) for write in writes} - {""})
    slots = asyncio.Semaphore(AT_ONCE)

    async def meet(write: Write) -> Outcome:
        async with slots:
            return await _meet(source, write)

    met, limits = await asyncio.gather(
        asyncio.gather(*map(meet, writes)),
        asyncio.gather(*(_limits(source, namespace) for namespace in namespaces)),
    )
    going = [outcome for outcome in met if identity_of(outcome.ref) in gone]
    cluster = LiveState(
        [replace(outcome, live=None) if outcome in going else outcome for outcome in met],
        dict(zip(namespaces, limits, strict=True)),
        [outcome.live for outcome in going if isinstance(outcome.live, dict)],
    )

    async def with_wants(outcome: Outcome) -> Outcome:
        wants = []
        for ref in cluster.unplanned_needs(outcome.write):
            found = None if identity_of(ref) in gone else await _needed(source, ref)
            wants += [] if isinstance(found, dict) else [(identity_of(ref), found)]
        return replace(outcome, wants=tuple(wants))

    return replace(cluster, outcomes=await asyncio.gather(*map(with_wants, cluster.outcomes)))


async def _meet(source: Source, write: Write) -> Outcome:
    api_version = text_at(write.body, "apiVersion")
    try:
        resource = _BUILT_IN.get((api_version, write.kind))
        resource = resource or await source.resolve(api_version, write.kind)
    except NotServed as error:
        refusal = Refusal(Cause.UNSERVED, str(error))
        return Outcome(write, _ref(write, _guessed(write)), refusal=refusal)
    except KubeError as error:
        unread = Unread.of(error, f"read the discovery of {api_version}")
        return Outcome(write, _ref(write, _guessed(write)), unread)
    if not source.live and resource.plural == write.kind.lower():
        # A dump may have no discovery, and quotas and RBAC rules name the plural.
        resource = replace(resource, plural=_guessed(write).plural)
    ref = _ref(write, resource)
    live = await find(source, ref) if name_of(write.body) else None
    if live is None and write.previous and not write.workload and source.is_foreign_dump:
        live = Unread("the dump does not hold it")
    return Outcome(write, ref, live)


def _ref(write: Write, resource: Resource) -> Ref:
    return resource.ref(write.identity.name, write.identity.namespace)


def _guessed(write: Write) -> Resource:
    api_version, kind = text_at(write.body, "apiVersion"), write.kind
    plural, namespaced = f"{kind.lower()}s", bool(namespace_of(write.body))
    guess = Resource(*split_api_version(api_version), plural, kind, namespaced)
    return _BUILT_IN.get((api_version, kind), guess)


async def _needed(source: Source, ref: Ref) -> Json | Unread | None:
    found = await find(source, ref)
    if found is None and source.is_foreign_dump:
        # Whoever saved a namespace's default account saved its other accounts too.
        witness = await find(source, replace(ref, name="default"))
        if ref.resource != kinds.SERVICE_ACCOUNTS or not isinstance(witness, dict):
            return Unread("the dump does not hold it")
    return found


async def _limits(source: Source, name: str) -> Limits:
    namespace, quotas, ranges = await asyncio.gather(
        find(source, kinds.NAMESPACES.ref(name)),
        list_in(source, kinds.RESOURCE_QUOTAS, name),
        list_in(source, kinds.LIMIT_RANGES, name),
    )
    # Another tool's dump may hold other namespaces, and not this one.
    labelled = Unread("not saved") if namespace is None and source.is_foreign_dump else namespace
    reads = {"Pod Security": labelled, "ResourceQuotas": quotas, "LimitRanges": ranges}
    unsaved = (what for what, read in reads.items() if isinstance(read, Unread) and not read.failed)
    return Limits(
        namespace if isinstance(namespace, dict) else {},
        [] if isinstance(quotas, Unread) else quotas,
        None if isinstance(ranges, Unread) else ranges,
        failure_in(namespace),
        failure_in(quotas),
        failure_in(ranges),
        tuple(unsaved) if source.is_dump else (),
    )
