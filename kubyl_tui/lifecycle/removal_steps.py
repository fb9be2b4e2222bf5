"""Steps for an uninstall, during which the operator and OLM go on editing what is to go."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from kubyl_kube.changes import Premise, Progress, Seen, Step
from kubyl_kube.client import Client
from kubyl_kube.errors import NotFound
from kubyl_kube.objects import Json, Resource, is_deleting, uid_of
from kubyl_kube.steps import Around, Write


@dataclass(frozen=True)
class Remove(Write):
    """Deletes that very object, however it has been edited since it was shown."""

    target: Seen

    @classmethod
    def of(cls, resource: Resource, obj: Json) -> "Remove":
        return cls(Seen.of(resource, obj))

    def __str__(self) -> str:
        return f"delete {self.target.ref}"

    @property
    def targets(self) -> Sequence[Seen]:
        return (self.target,)

    async def send(self, client: Client, dry: bool) -> None:
        with suppress(NotFound):
            await client.delete(self.target.ref, uid=self.target.uid, dry_run=dry)

    async def is_done(self, client: Client) -> bool:
        now = await client.find(self.target.ref)
        return now is None or uid_of(now) != self.target.uid or is_deleting(now)


@dataclass(frozen=True)
class Guarded(Around):
    """A step whose premise is checked just before it runs, a second attempt included."""

    premise: Premise

    async def rehearse(self, client: Client) -> bool:
        return await self.step.rehearse(client)

    async def run(self, client: Client, progress: Progress) -> None:
        await self.premise.check(client)
        await self.step.run(client, progress)

    def again(self) -> Step:
        return replace(self, step=self.step.again())
