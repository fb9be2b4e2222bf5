"""The steps that only repairs need."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from kubyl_kube.changes import Create, PartlyDone, Progress, Seen, Step
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, NotFound
from kubyl_kube.objects import Json, Ref, Resource
from kubyl_kube.steps import Write, several_at_once
from kubyl_tui.doctor import journal
from kubyl_tui.doctor.edits import Repair

TOUCHED = "kubyl-tui/touched"
_REHEARSED = 20


@dataclass(frozen=True)
class Save(Step):
    backup: Path
    repair: Repair = field(repr=False)

    def __str__(self) -> str:
        return "save what is deleted"

    async def run(self, client: Client, progress: Progress) -> None:
        journal.begin(self.backup, self.repair)


@dataclass(frozen=True)
class Close(Step):
    backup: Path

    def __str__(self) -> str:
        return "record that the repair is over"

    async def run(self, client: Client, progress: Progress) -> None:
        journal.end(self.backup)


@dataclass(frozen=True)
class Touch(Write):
    """OLM overlooks some deletions for up to 15 minutes, and any change wakes it."""

    ref: Ref

    def __str__(self) -> str:
        return f"annotate {self.ref}, to wake OLM"

    async def send(self, client: Client, dry: bool) -> None:
        patch = {"metadata": {"annotations": {TOUCHED: datetime.now(UTC).isoformat()}}}
        with suppress(NotFound):
            await client.patch(self.ref, patch, dry_run=dry)


@dataclass(frozen=True)
class Recreate(Create):
    """Admission comes before the name is found taken, so a refusal shows before the deletion."""

    async def rehearse(self, client: Client) -> bool:
        return await Create(self.resource, self.body, exists_ok=True).rehearse(client)


@dataclass(frozen=True)
class Rewrite(Step):
    """An empty patch changes nothing, but the server stores the object in its storage version."""

    resource: Resource
    storage: str
    crd: Seen

    def __str__(self) -> str:
        return f"save every {self.resource.kind} again as {self.storage}"

    @property
    def targets(self) -> Sequence[Seen]:
        return (self.crd,)

    async def check(self, client: Client) -> None:
        await self.crd.check(client)

    async def _save(self, client: Client, page: list[Json], dry: bool) -> None:
        async def save(instance: Json) -> None:
            with suppress(NotFound):
                await client.patch(self.resource.ref_to(instance), {}, dry_run=dry)

        await several_at_once(page, save)

    async def rehearse(self, client: Client) -> bool:
        async for page in client.pages(self.resource):
            await self._save(client, page[:_REHEARSED], True)
            break
        return True

    async def run(self, client: Client, progress: Progress) -> None:
        done = 0
        try:
            async for page in client.pages(self.resource):
                await self._save(client, page, False)
                done += len(page)
                progress.report(f"{done:,} saved")
        except KubeError as error:
            raise PartlyDone(str(error)) from error
