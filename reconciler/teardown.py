"""Removes an archived revision's objects, last phase first."""

from collections.abc import Sequence
from functools import partial

from kubyl_kube.client import Client
from kubyl_kube.documents import missing_identity
from kubyl_kube.errors import Conflict, KubeError, NotFound, NotServed
from kubyl_kube.objects import Json, Ref, is_deleting, name_of, owners_of, uid_of
from reconciler import api
from reconciler.addresses import NoAddress, address_of, guessed_address
from reconciler.concurrency import each
from reconciler.content import DeclaredObject, Phase
from reconciler.journal import Journal
from reconciler.refusals import status_text
from reconciler.reports import TeardownReport
from reconciler.writes import delete_unchanged, patch_metadata


class TeardownWalk:
    """One walk. Every object is read afresh, and deleted only in the version that was read."""

    def __init__(self, client: Client, journal: Journal, revision: Json) -> None:
        self._client = client
        self._journal = journal
        self._revision = revision

    async def walk(self, phases: Sequence[Phase]) -> list[TeardownReport]:
        """The reports, in the order of teardown."""
        reports, its_turn = [], True
        for phase in reversed(phases):
            named = [obj for obj in phase.objects if not missing_identity(obj.manifest)]
            results = await each(partial(self._visit, its_turn=its_turn), named)
            remaining = {ref: why for ref, why in results if why}
            reports.append(TeardownReport(phase.name, its_turn, remaining))
            its_turn = its_turn and not remaining
        return reports

    async def _visit(self, declared: DeclaredObject, its_turn: bool) -> tuple[Ref, str]:
        """The object, and why it is not finished with, if it is not."""
        ref = guessed_address(declared.manifest)
        try:
            ref = await address_of(self._client, declared.manifest)
            live = await self._client.get(ref)
            if api.is_controlled_by(live, self._revision):
                return ref, await self._delete(ref, live) if its_turn else "waits for later phases"
            if its_turn:
                await self._disown(ref, live)
        except (NotFound, NotServed, NoAddress):
            pass
        except Conflict:
            return ref, "it changed while it was being removed"
        except KubeError as error:
            return ref, status_text(error, declared)
        return ref, ""

    async def _delete(self, ref: Ref, live: Json) -> str:
        if not is_deleting(live):
            await delete_unchanged(self._client, ref.resource, live)
            message = f"{name_of(self._revision)}: deleted {ref}"
            self._journal.add(api.group_of(self._revision), "info", message)
            left = await self._client.get(ref)
            if uid_of(left) != uid_of(live):
                return ""
            live = left
        finalizers = ", ".join(api.finalizers_of(live))
        return f"its deletion waits on {finalizers}" if finalizers else "it is being deleted"

    async def _disown(self, ref: Ref, live: Json) -> None:
        others = [owner for owner in owners_of(live) if owner["uid"] != uid_of(self._revision)]
        if others != owners_of(live):
            await patch_metadata(self._client, ref.resource, live, ownerReferences=others)
