"""The objects that a revision or template declares, and what the cluster has of each."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from kubyl_kube.documents import missing_identity
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Identity, Json, Ref, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.manifests import Live
from kubyl_tui.features.revisions.revision import PhaseEntry
from reconciler.concurrency import each
from reconciler.content import manifest_in, read_secrets, secret_of


@dataclass(frozen=True)
class PhaseObject:
    entry: PhaseEntry
    manifest: Json = field(repr=False)

    @property
    def identity(self) -> Identity:
        return Identity.of(self.manifest)

    async def address(self, source: Source) -> Ref:
        """A version that is not served is an error: the object may be there under another."""
        resource = await source.resolve(self.manifest["apiVersion"], self.manifest["kind"])
        return resource.ref_to(self.manifest)


@dataclass(frozen=True)
class Unreadable:
    entry: PhaseEntry
    error: KubeError

    def __str__(self) -> str:
        if ref := self.entry.secret_ref:
            return f"{text_at(ref, 'key')} in {secret_of(ref)}"
        return f"an object of phase {self.entry.phase}"


@dataclass(frozen=True)
class Contents:
    items: tuple[PhaseObject, ...] = ()
    unreadable: tuple[Unreadable, ...] = ()

    @cached_property
    def by_identity(self) -> dict[Identity, PhaseObject]:
        return {item.identity: item for item in self.items}


async def read_contents(
    source: Source, entries: Sequence[PhaseEntry], planned: Iterable[tuple[Ref, Json]] = ()
) -> Contents:
    """`planned` are Secrets that a plan is about to make."""
    known = dict(planned)
    wanted = {secret_of(entry.secret_ref) for entry in entries if entry.secret_ref}
    secrets = {**await read_secrets(source, wanted - known.keys()), **known}

    def manifest_of(entry: PhaseEntry) -> Json:
        manifest = entry.inline
        if entry.secret_ref:
            secret = secrets[secret_of(entry.secret_ref)]
            if isinstance(secret, KubeError):
                raise secret
            manifest = manifest_in(secret, entry.secret_ref)
        if manifest is None:
            raise KubeError(f"it is stored in a way not known here ({entry.stored_as or 'none'})")
        if missing := missing_identity(manifest):
            raise KubeError(f"its manifest has no {missing[0]}")
        return manifest

    def unpack() -> Contents:
        items, unreadable = [], []
        for entry in entries:
            try:
                items.append(PhaseObject(entry, manifest_of(entry)))
            except KubeError as error:
                unreadable.append(Unreadable(entry, error))
        return Contents(tuple(items), tuple(unreadable))

    return await asyncio.to_thread(unpack)


async def read_live(source: Source, items: Iterable[PhaseObject]) -> dict[Identity, Live]:
    async def read(item: PhaseObject) -> tuple[Identity, Live]:
        try:
            return item.identity, await source.find(await item.address(source))
        except KubeError as error:
            return item.identity, error

    return dict(await each(read, {item.identity: item for item in items}.values()))
