"""Whether a ServiceAccount may make the writes that an installer sends in its name."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES
from kubyl_kube.objects import (
    Json,
    Key,
    Ref,
    Resource,
    dig,
    mappings_at,
    namespace_of,
    qualified,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.foresight import Foreseen
from kubyl_tui.domain.grants import Allowance, Grant, grants_of
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, Refusal
from kubyl_tui.domain.rehearsal.writes import Verb
from widgets.words import several

_GROUP = "authorization.k8s.io"
_REVIEWS = Resource(_GROUP, "v1", "subjectaccessreviews", "SubjectAccessReview", False)
_LOCAL_REVIEWS = Resource(_GROUP, "v1", "localsubjectaccessreviews", "LocalSubjectAccessReview")


async def with_rights(
    source: Source, client: Client | None, outcomes: Sequence[Outcome]
) -> list[Outcome]:
    """`client` is the source, if it may be sent access reviews."""
    planned = {outcome.ref: outcome.write.body for outcome in outcomes}
    accounts = {
        key: _Account(source, None if _is_bound_later(source, key) else client, key, planned)
        for key in _senders(outcomes)
    }

    async def judged(outcome: Outcome) -> Outcome:
        if outcome.refusal or not (key := outcome.write.account):
            return outcome
        lacks = await accounts[key].lacks(outcome)
        if isinstance(lacks, Unread):
            return replace(outcome, rights=lacks)
        message = f"ServiceAccount {qualified(*key)} may not {lacks}"
        return replace(outcome, refusal=Refusal(Cause.RIGHTS, message)) if lacks else outcome

    return await asyncio.gather(*map(judged, outcomes))


def _is_bound_later(source: Source, account: Key) -> bool:
    """The API server answers for today's bindings, so those to come must be read instead."""
    written = filter(None, source.changes.values()) if isinstance(source, Foreseen) else ()
    subjects = (subject for obj in written for subject in mappings_at(obj, "subjects"))
    return any((each.get("namespace"), each.get("name")) == account for each in subjects)


def _senders(outcomes: Sequence[Outcome]) -> set[Key]:
    return {outcome.write.account for outcome in outcomes if outcome.write.account}


class _Account:
    def __init__(
        self, source: Source, client: Client | None, key: Key, planned: dict[Ref, Json]
    ) -> None:
        self._source, self._client, self._key, self._planned = source, client, key, planned
        self._user = "system:serviceaccount:{}:{}".format(*key)
        self._groups = ["system:authenticated", "system:serviceaccounts"]
        self._groups.append(f"system:serviceaccounts:{key[0]}")
        self._bound: dict[str, asyncio.Task[tuple[Allowance, Unread | None]]] = {}
        self._asking = asyncio.Semaphore(8)

    async def lacks(self, outcome: Outcome) -> str | Unread:
        """What the ServiceAccount may not do, in words; empty if nothing is denied."""
        ref = outcome.ref
        denied = await self._denied(list(_requests(outcome)), ref.namespace)
        if isinstance(denied, Unread):
            return denied
        if denied:
            where = f" in the namespace {ref.namespace}" if ref.namespace else ""
            return f"{', '.join(grant.verb for grant in denied)} {ref.resource}{where}"
        return await self._escalation(outcome)

    async def _escalation(self, outcome: Outcome) -> str | Unread:
        """Nobody may write or bind a role with rights that they lack, but by a special verb."""
        ref, role, verb = outcome.ref, outcome.write.body, "escalate"
        if ref.resource in (ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS):
            verb, ref = "bind", _role_of(role, ref.namespace)
            found = self._planned.get(ref) or await find(self._source, ref)
            if isinstance(found, Unread):
                return found
            role = found or {}
        elif ref.resource not in (ROLES, CLUSTER_ROLES):
            return ""
        namespace = outcome.ref.namespace
        # A create has no name in its path, so a right to one name does not cover it.
        name = ref.name if verb == "bind" else ""
        special = await self._denied([_grant(verb, ref.resource, name)], namespace)
        if not special:
            return ""
        granted = set(grants_of(mappings_at(role, "rules"), cluster_wide=True))
        denied = await self._denied(sorted(granted), namespace)
        if isinstance(denied, Unread):
            return denied
        if not denied:
            return ""
        if isinstance(special, Unread):
            return special
        return f"grant rights that it lacks: {several([f'{g.verb} {g.target}' for g in denied])}"

    async def _denied(self, grants: list[Grant], namespace: str) -> list[Grant] | Unread:
        """RBAC is read first. The server has the last word, as it may have other authorizers."""
        if namespace not in self._bound:
            self._bound[namespace] = asyncio.create_task(self._read_bound(namespace))
        allowance, unread = await self._bound[namespace]
        doubted = [grant for grant in grants if not allowance.allows(grant)]
        answers = await asyncio.gather(*(self._ask(grant, namespace) for grant in doubted))
        decisive = (False,) if unread else (False, None)
        denied = [g for g, answer in zip(doubted, answers, strict=True) if answer in decisive]
        return unread if unread and None in answers and not denied else denied

    async def _read_bound(self, namespace: str) -> tuple[Allowance, Unread | None]:
        read: list[object] = [await list_in(self._source, CLUSTER_ROLE_BINDINGS, "")]
        if namespace:
            read.append(await list_in(self._source, ROLE_BINDINGS, namespace))
        bindings = [each for listed in read if isinstance(listed, list) for each in listed]
        refs = {_role_of(each, namespace) for each in bindings if self._is_bound_by(each)}
        roles = await asyncio.gather(*(find(self._source, ref) for ref in refs))
        rules = [rule for role in roles for rule in mappings_at(role, "rules")]
        unread = next((each for each in [*read, *roles] if isinstance(each, Unread)), None)
        if self._source.is_foreign_dump:
            unread = Unread("the dump may lack some of its roles and bindings")
        return Allowance(grants_of(rules, cluster_wide=True)), unread

    def _is_bound_by(self, binding: Json) -> bool:
        for subject in mappings_at(binding, "subjects"):
            kind, name = text_at(subject, "kind"), text_at(subject, "name")
            home = text_at(subject, "namespace") or namespace_of(binding)
            if kind == "ServiceAccount" and (home, name) == self._key:
                return True
            if (kind, name) == ("User", self._user) or (kind == "Group" and name in self._groups):
                return True
        return False

    async def _ask(self, grant: Grant, namespace: str) -> bool | None:
        if not self._client:
            return None
        resource, _, subresource = grant.resource.partition("/")
        spec: Json = {"user": self._user, "groups": self._groups}
        if grant.resource.startswith("/"):
            namespace = ""
            spec["nonResourceAttributes"] = {"verb": grant.verb, "path": grant.resource}
        else:
            spec["resourceAttributes"] = {
                "verb": grant.verb,
                "group": grant.group,
                "name": grant.name,
                "resource": resource,
                "subresource": subresource,
                "namespace": namespace,
            }
        # A namespace's admin may ask about that namespace alone.
        reviews = _LOCAL_REVIEWS if namespace else _REVIEWS
        body = {"metadata": {"namespace": namespace}, "spec": spec}
        try:
            async with self._asking:
                answer = await self._client.create(reviews, body)
        except KubeError:
            return None
        return bool(dig(answer, "status", "allowed"))


def _grant(verb: str, resource: Resource, name: str = "") -> Grant:
    """Each allowance is for one namespace already, so none needs a scope."""
    return Grant(True, resource.group, resource.plural, name, verb)


def _role_of(binding: Json, namespace: str) -> Ref:
    resource = ROLES if text_at(binding, "roleRef", "kind") == ROLES.kind else CLUSTER_ROLES
    return resource.ref(text_at(binding, "roleRef", "name"), namespace)


def _requests(outcome: Outcome) -> Iterator[Grant]:
    write, ref, before = outcome.write, outcome.ref, outcome.before
    if write.creates_first or not before:
        yield _grant("create", ref.resource)
    if write.verb == Verb.APPLY:
        yield _grant("patch", ref.resource, ref.name)
    elif before and write.sent_over(before):
        yield from (_grant(verb, ref.resource, ref.name) for verb in ("get", write.verb.value))
    for verb in write.also_needs:
        yield _grant(verb, ref.resource, "" if verb == "list" else ref.name)
