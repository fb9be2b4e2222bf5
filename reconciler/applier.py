"""Examines and writes single objects on behalf of one revision."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace

from kubyl_kube.client import Client
from kubyl_kube.errors import ApiError, Conflict, NotFound
from kubyl_kube.objects import Json, Ref, controller_of, name_of, resource_version_of, uid_of
from reconciler import api, ownership, probes
from reconciler.content import DeclaredObject
from reconciler.journal import Journal
from reconciler.ownership import Claim
from reconciler.reports import ObjectReport
from reconciler.writes import patch_metadata

ATTEMPTS = 4
_DONE = {
    Claim.ABSENT: "created",
    Claim.OURS: "repaired",
    Claim.INHERIT: "took over",
    Claim.SEIZE: "adopted",
}


@dataclass(frozen=True)
class Examined:
    declared: DeclaredObject
    ref: Ref
    live: Json | None = field(repr=False)
    body: Json = field(repr=False)
    claim: Claim
    synced: bool = False

    @property
    def needs_write(self) -> bool:
        return self.claim in _DONE and not self.synced


class Applier:
    """Made anew for each pass, because it caches which siblings are live."""

    def __init__(self, client: Client, journal: Journal, revision: Json) -> None:
        self._client = client
        self._journal = journal
        self._revision = revision
        self._manager = api.field_manager(revision)
        self._siblings: dict[str, bool] = {}
        self._reading_sibling = asyncio.Lock()

    async def examine(self, declared: DeclaredObject, ref: Ref) -> Examined:
        return await self._judge(declared, ref, await self._client.find(ref))

    async def shortcut(
        self, declared: DeclaredObject, ref: Ref, heard: Json | None
    ) -> Examined | None:
        """One dry run, with no read, both confirms what the watch has `heard` and rehearses.

        None unless the object is plainly to be created, or taken over from an older revision.
        """
        if heard:
            return await self._if_inheritable(declared, ref, heard)
        found = await self._judge(declared, ref, None)
        with suppress(ApiError):
            if not resource_version_of(await self._apply(ref, found.body, dry_run=True)):
                return found
        return None

    async def _if_inheritable(
        self, declared: DeclaredObject, ref: Ref, heard: Json
    ) -> Examined | None:
        found = await self._judge(declared, ref, heard)
        if found.claim is Claim.INHERIT:
            with suppress(ApiError):
                result = await self._apply(ref, _as_read(found.body, heard), dry_run=True)
                if ownership.managed_fields_as_applied(result, self._manager) is None:
                    return found
        return None

    async def _judge(self, declared: DeclaredObject, ref: Ref, live: Json | None) -> Examined:
        by_sibling = await self._controlled_by_sibling(live)
        claim = ownership.claim_on(live, self._revision, declared.protection, by_sibling)
        body = ownership.desired(
            declared.manifest,
            self._revision,
            live,
            namespaced=ref.resource.namespaced,
            status_apart=await self._client.has_status_subresource(ref.resource),
        )
        synced = claim is Claim.OURS and ownership.plainly_in_sync(body, live or {}, self._manager)
        return Examined(declared, ref, live, body, claim, synced)

    async def _controlled_by_sibling(self, live: Json | None) -> bool:
        owner = controller_of(live or {})
        if not owner or owner["uid"] == uid_of(self._revision):
            return False
        group = api.group_of(self._revision)
        if not api.refers_to(owner, api.OBJECT_SETS) or owner["name"].rpartition("-")[0] != group:
            return False
        async with self._reading_sibling:
            if owner["uid"] not in self._siblings:
                # Read the owner after the object: a cache might not have the revision that took it.
                other = await self._client.find(api.OBJECT_SETS.ref(owner["name"])) or {}
                self._siblings[owner["uid"]] = uid_of(other) == owner["uid"] and api.is_live(other)
        return self._siblings[owner["uid"]]

    async def rehearse(self, found: Examined) -> Examined:
        """Dry-runs the apply, to learn whether the object has drifted. Raises if it is refused."""
        try:
            result = await self._apply(found.ref, found.body, dry_run=True)
        except NotFound:
            # Some servers cannot create through an apply.
            await self._client.create(found.ref.resource, found.body, dry_run=True)
            return found
        if found.claim is not Claim.OURS or found.live is None:
            return found
        unrecorded = ownership.managed_fields_as_applied(found.live, self._manager)
        drifted = ownership.would_change(found.body, found.live, result)
        return replace(found, synced=not drifted and not unrecorded)

    async def write(self, found: Examined) -> Examined:
        """After a conflict the object is examined again, since its owner may have changed."""
        for attempts_left in reversed(range(ATTEMPTS)):
            if not found.needs_write:
                break
            try:
                live = await self._write(found)
            except Conflict:
                if not attempts_left:
                    raise
                found = await self.examine(found.declared, found.ref)
            else:
                message = f"{name_of(self._revision)}: {_DONE[found.claim]} {found.ref}"
                self._journal.add(api.group_of(self._revision), "info", message)
                return replace(found, live=live, claim=Claim.OURS, synced=True)
        return found

    async def _write(self, found: Examined) -> Json:
        ref, live = found.ref, found.live
        if live is None:
            # A create, unlike an apply, cannot overwrite what someone has made since we looked.
            live = await self._client.create(ref.resource, found.body, manager=self._manager)
            try:
                return await self._record_as_applied(ref, live)
            except Conflict:
                # The object's own controller wrote first, as is usual for a CRD or a Deployment.
                live = await self._client.get(ref)
                if not api.is_controlled_by(live, self._revision):
                    raise
                return await self._record_as_applied(ref, live)
        live = await self._record_as_applied(ref, live)
        return await self._apply(ref, _as_read(found.body, live))

    async def _record_as_applied(self, ref: Ref, live: Json) -> Json:
        entries = ownership.managed_fields_as_applied(live, self._manager)
        if entries is None:
            return live
        return await patch_metadata(self._client, ref.resource, live, managedFields=entries)

    async def _apply(self, ref: Ref, body: Json, *, dry_run: bool = False) -> Json:
        return await self._client.patch(
            ref, body, "apply-patch+yaml", manager=self._manager, force=True, dry_run=dry_run
        )

    def report(self, found: Examined) -> ObjectReport:
        if found.live is None:
            return ObjectReport(found.ref)
        if found.claim is Claim.COLLISION:
            problems = [ownership.why_it_collides(found.live, found.declared.protection)]
        elif found.claim in (Claim.OURS, Claim.SUPERSEDED):
            wanted = self._revision["spec"].get("progressionProbes", [])
            problems = probes.failures(wanted, found.live)
        else:
            problems = []
        version = resource_version_of(found.live)
        return ObjectReport(found.ref, found.claim, found.synced, tuple(problems), version=version)


def _as_read(body: Json, live: Json) -> Json:
    """Without the UID, an apply would bring back a deleted object, old owners and all."""
    as_read = {"uid": uid_of(live), "resourceVersion": resource_version_of(live)}
    return body | {"metadata": body["metadata"] | as_read}
