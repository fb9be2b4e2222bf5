"""The steps that write one object."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from kubyl_kube.client import Client, Propagation
from kubyl_kube.errors import Conflict, KubeError, NotFound
from kubyl_kube.objects import Json, Resource, is_deleting, name_of, resource_version_of, uid_of
from kubyl_kube.steps import RequestStep, Seen

ATTEMPTS = 5


@dataclass(frozen=True)
class Create(RequestStep):
    resource: Resource
    body: Json = field(repr=False)
    needs_earlier_step: bool = False
    """The step cannot be dry-run, as with an object in a namespace that the plan makes."""
    exists_ok: bool = False

    def __str__(self) -> str:
        return f"create {self.resource.ref_to(self.body)}"

    async def send(self, client: Client, dry: bool) -> None:
        try:
            await client.create(self.resource, self.body, dry_run=dry, strict=True)
        except Conflict:
            if not self.exists_ok:
                raise

    async def rehearse(self, client: Client) -> bool:
        return not self.needs_earlier_step and await super().rehearse(client)

    async def is_done(self, client: Client) -> bool:
        if not name_of(self.body):
            raise KubeError(
                "the object has a generated name, so check yourself whether it was made"
            )
        now = await client.find(self.resource.ref_to(self.body))
        wanted = {key: value for key, value in self.body.items() if key != "status"}
        return now is not None and not is_deleting(now) and _holds(now, wanted)


@dataclass(frozen=True)
class _Change(RequestStep):
    target: Seen

    @property
    def targets(self) -> Sequence[Seen]:
        return (self.target,)

    @abstractmethod
    async def _write(self, client: Client, now: Json, dry: bool) -> None: ...

    @abstractmethod
    def _shows(self, now: Json) -> bool:
        """Whether the target, as it is now, shows this change."""

    async def _current(self, client: Client) -> Json | None:
        """None when there is nothing left to do."""
        return await self.target.check(client)

    async def send(self, client: Client, dry: bool) -> None:
        # The write carries the resourceVersion just checked. A conflict may come from a mere status
        # update, so the target is checked again before the write is retried.
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                if now := await self._current(client):
                    await self._write(client, now, dry)
                return
            except (Conflict, NotFound):
                if not attempts_left:
                    raise

    async def check(self, client: Client) -> None:
        await self._current(client)

    async def is_done(self, client: Client) -> bool:
        now = await client.find(self.target.ref)
        return now is not None and uid_of(now) == self.target.uid and self._shows(now)


@dataclass(frozen=True)
class Patch(_Change):
    """A JSON merge patch."""

    patch: Json = field(repr=False)
    status: bool = False

    def __str__(self) -> str:
        return f"patch {'the status of ' if self.status else ''}{self.target.ref}"

    async def _write(self, client: Client, now: Json, dry: bool) -> None:
        metadata = {**self.patch.get("metadata", {}), "resourceVersion": resource_version_of(now)}
        patch = self.patch | {"metadata": metadata}
        await client.patch(self.target.ref, patch, status=self.status, dry_run=dry, strict=True)

    def _shows(self, now: Json) -> bool:
        return bool(self.patch) and _holds(now, self.patch)


@dataclass(frozen=True)
class ReplaceSpec(_Change):
    """Swaps the whole `spec`, so that what the new one leaves out is removed."""

    spec: Json = field(repr=False)

    def __str__(self) -> str:
        return f"update {self.target.ref}"

    async def _write(self, client: Client, now: Json, dry: bool) -> None:
        await client.replace(self.target.ref, now | {"spec": self.spec}, dry_run=dry, strict=True)

    def _shows(self, now: Json) -> bool:
        return now.get("spec") == self.spec


@dataclass(frozen=True)
class Delete(_Change):
    propagation: Propagation = "Background"
    missing_ok: bool = False
    """The step succeeds if the target is already deleted, or being deleted."""

    def __str__(self) -> str:
        orphaning = ", leaving what it owns" if self.propagation == "Orphan" else ""
        return f"delete {self.target.ref}{orphaning}"

    async def _current(self, client: Client) -> Json | None:
        now = await client.find(self.target.ref)
        if self.missing_ok and (not now or (uid_of(now) == self.target.uid and is_deleting(now))):
            return None
        return self.target.compare(now)

    async def _write(self, client: Client, now: Json, dry: bool) -> None:
        await client.delete(
            self.target.ref,
            uid=uid_of(now),
            resource_version=resource_version_of(now),
            propagation=self.propagation,
            dry_run=dry,
        )

    def _shows(self, now: Json) -> bool:
        return is_deleting(now)

    async def is_done(self, client: Client) -> bool:
        now = await client.find(self.target.ref)
        return now is None or uid_of(now) != self.target.uid or self._shows(now)


def _holds(found: Any, wanted: Any) -> bool:
    """Whether merging `wanted` into `found` would change nothing."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return all(_holds(found.get(key), value) for key, value in wanted.items())
    return bool(found == wanted)
