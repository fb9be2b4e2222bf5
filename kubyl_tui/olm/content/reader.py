"""The one way to a catalog's packages and a bundle's manifests, wherever they are."""

import asyncio
import os
import re
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.objects import Json, key_of, name_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.olm.bundles import files
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.content import cluster, extraction
from kubyl_tui.olm.content.catalog import Catalog, StoredPackages
from kubyl_tui.olm.fbc.indexing import embedded_manifests
from kubyl_tui.olm.images.pulling import Access, Consent, Progress, Pulled, Puller
from kubyl_tui.olm.images.reference import Reference
from kubyl_tui.olm.v1.kinds import CLUSTER_CATALOGS
from widgets.plain import plain

T = TypeVar("T")
_REGISTRY = re.compile(r"(localhost|[^/]+:[0-9]+|[^/.][^/]*\.[A-Za-z]+|([0-9]+\.){3}[0-9]+)/.")
_PIN_IT = "Name the image by its digest, in the CatalogSource or with --catalog."
_REACH_IT = "Make the image readable from this machine, then review again."


class CatalogReader:
    """For one review: it reads each thing once, and remembers its failures too.

    `source` supplies mirrors, and pull secrets if `pull_secrets` is set. With `cached_only`, no
    registry is contacted.
    """

    def __init__(
        self,
        source: Source | None = None,
        progress: Progress = lambda doing: None,
        consent: Consent | None = None,
        *,
        cached_only: bool = False,
        pull_secrets: bool = False,
    ) -> None:
        self._source, self._progress, self._pull_secrets = source, progress, pull_secrets
        self._puller = Puller(progress, consent, cached_only)
        self._known: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    @classmethod
    def for_command(cls, source: Source | None, args: Namespace) -> Self:
        """A command that names its target needs no further consent."""
        return cls(source, _on_stderr, pull_secrets=args.pull_secrets)

    async def catalog(self, obj: Json) -> Catalog | Unread:
        """What a CatalogSource or ClusterCatalog serves; or would serve, if it is not running."""
        kind, spec = text_at(obj, "kind"), repr(obj.get("spec"))
        read = self._cluster_catalog if _is_v1(obj) else self._catalog_source
        try:
            return await self._once((kind, key_of(obj), spec), partial(read, obj))
        except KubeError as error:
            return Unread(f"{kind or 'catalog'} {name_of(obj)}: {error}", fix=_REACH_IT)

    async def catalog_at(self, place: str | Path) -> Catalog:
        """An image, a folder, or a file such as the output of `opm render`."""

        async def read() -> Catalog:
            if isinstance(found := image_or_path(place), Reference):
                return await self._catalog_image(str(place), found, {})
            entry = await asyncio.to_thread(extraction.catalog_at_path, found)
            return Catalog(str(place), StoredPackages(entry))

        return await self._once(("catalog", place), read)

    async def bundle(
        self, catalog: Catalog, package: str, name: str, *, olm_v1: bool = False
    ) -> Bundle | Unread:
        """A catalog's entry. A ClusterCatalog's is always read as OLM v1 reads it."""
        olm_v1 = olm_v1 or _is_v1(catalog.obj)
        read = partial(self._entry, catalog, package, name, olm_v1)
        try:
            return await self._once((catalog, package, name, olm_v1), read)
        except KubeError as error:
            return Unread(str(error), fix="" if isinstance(error, BadInput) else _REACH_IT)

    async def bundle_at(self, place: str | Path) -> Bundle:
        """An image or a folder."""
        if isinstance(found := image_or_path(place), Path):
            return await asyncio.to_thread(files.read_folder, found)
        return await self._once(found, partial(self._bundle_image, found, {}, None, olm_v1=False))

    async def _once(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        async with self._locks[key]:
            if key not in self._known:
                try:
                    self._known[key] = await read()
                except KubeError as error:
                    self._known[key] = error
                finally:
                    self._progress("")
        found: T = self._known[key]
        if isinstance(found, KubeError):
            raise found
        return found

    async def _catalog_source(self, obj: Json) -> Catalog:
        image = cluster.image_of(obj)
        folder = text_at(obj, "spec", "grpcPodConfig", "extractContent", "catalogDir")
        read = partial(self._catalog_image, name_of(obj), obj=obj, folder=folder)
        if image.digest or not self._source:
            return await read(image)
        digest = await cluster.served_digest(self._source, obj)
        if not isinstance(digest, Unread):
            try:
                return await read(image._replace(digest=digest))
            except KubeError as error:
                if isinstance(error, BadInput) or not digest:
                    raise
                # Registries drop an image some time after its tag has moved on.
                with suppress(KubeError):
                    return _doubted(await read(image), image, Unread(str(error)))
                raise
        return _doubted(await read(image), image, digest)

    async def _cluster_catalog(self, obj: Json) -> Catalog:
        wanted, causes = Reference.parse(text_at(obj, "spec", "source", "image", "ref")), []
        resolved = text_at(obj, "status", "resolvedSource", "image", "ref")
        served = Reference.parse(resolved) if resolved else None
        # Otherwise its spec has changed, and its status has not followed.
        if served and served.name == wanted.name and wanted.digest in ("", served.digest):
            wanted = wanted._replace(digest=served.digest)
            if self._source:
                from kubyl_tui.olm.v1.contents import served_packages

                try:
                    packages = await served_packages(self._source, obj, self._counter(obj))
                    return Catalog(name_of(obj), packages, obj=obj)
                except KubeError as error:
                    causes.append(str(error))
        with _after(causes):
            return await self._catalog_image(name_of(obj), wanted, obj)

    def _counter(self, obj: Json) -> Callable[[int], None]:
        doing = f"Reading ClusterCatalog {name_of(obj)}"
        return lambda size: self._progress(f"{doing} ({size >> 20:,} MiB)")

    async def _catalog_image(
        self, name: str, image: Reference, obj: Json, folder: str = ""
    ) -> Catalog:
        wanted = extraction.catalog_in_image(folder)
        pulled = await self._puller.pull(image, wanted, partial(self._access, obj))
        # A catalog's tag is meant to move.
        notes = _staleness(pulled, image, Level.UNCHECKED)
        return Catalog(name, StoredPackages(pulled.entry), notes, obj)

    async def _entry(self, catalog: Catalog, package: str, name: str, olm_v1: bool) -> Bundle:
        found = await asyncio.to_thread(catalog.packages.get, package)
        if not (entry := found and found.bundles.get(name)):
            raise BadInput(f"the catalog {catalog.name} has no bundle {name}")
        properties = entry.all_properties(package)
        causes = []
        if entry.embeds_objects:
            # Some catalogs embed the CSV alone, which must not pass for a bundle with no CRDs.
            try:
                manifests = list(embedded_manifests(await self._record(catalog, package, name)))
                return await asyncio.to_thread(files.from_embedded, name, manifests, properties)
            except KubeError as error:
                if not entry.image:
                    raise
                causes.append(str(error))
        if not entry.image:
            raise BadInput(f"the catalog has neither the manifests nor an image of {name}")
        with _after(causes):
            image = Reference.parse(entry.image)
            bundle = await self._bundle_image(image, catalog.obj, properties, olm_v1=olm_v1)
        if name_of(bundle.csv) != name and not olm_v1:
            raise BadInput(f"{image} holds {name_of(bundle.csv)}, where the catalog has {name}")
        return bundle

    async def _record(self, catalog: Catalog, package: str, name: str) -> Json:
        if isinstance(stored := catalog.packages, StoredPackages):
            records = await asyncio.to_thread(stored.records, package)
        else:
            served = partial(self._served_records, catalog, package)
            records = await self._once((catalog, package), served)
        for record in records:
            if (record.get("schema"), record.get("name")) == ("olm.bundle", name):
                return record
        raise KubeError(f"the catalog {catalog.name} no longer has the bundle {name}")

    async def _served_records(self, catalog: Catalog, package: str) -> list[Json]:
        from kubyl_kube.client import client_of
        from kubyl_tui.olm.v1.catalogd import read_bundles

        if not (client := client_of(self._source) if self._source else None):
            raise KubeError("a dump does not hold a catalog's content")
        names, report = set(catalog.packages[package].bundles), self._counter(catalog.obj)
        try:
            return list((await read_bundles(client, catalog.obj, package, names, report)).values())
        except KubeError as error:
            raise KubeError(f"ClusterCatalog {catalog.name} cannot be read: {error}") from None

    async def _bundle_image(
        self, image: Reference, catalog: Json, properties: list[Json] | None, *, olm_v1: bool
    ) -> Bundle:
        access = partial(self._access, catalog)
        pulled = await self._puller.pull(image, extraction.BUNDLE_IN_IMAGE, access)
        manifests = extraction.bundle_files(pulled.entry, "manifests")
        metadata = extraction.bundle_files(pulled.entry, "metadata")
        read = partial(files.from_files, str(image), manifests, metadata, properties, olm_v1=olm_v1)
        try:
            bundle = await asyncio.to_thread(read)
        except BadInput as error:
            raise BadInput(f"{image}: {str(error).removeprefix(f'{image}: ')}") from None
        return replace(bundle, notes=[*bundle.notes, *_staleness(pulled, image, Level.INFO)])

    async def _access(self, catalog: Json) -> Access:
        if not (source := self._source):
            return Access()
        mirrors, gaps = await self._once("mirrors", partial(cluster.mirrors_of, source))
        if not self._pull_secrets:
            return Access(mirrors, (), gaps)
        read = partial(cluster.pull_secrets_of, source, catalog)
        secrets, more = await self._once(("secrets", key_of(catalog)), read)
        return Access(mirrors, secrets, [*gaps, *more])


def image_or_path(place: str | Path) -> Reference | Path:
    """An image needs its registry's name, so that a mistyped folder is never sent to Docker Hub."""
    text = str(place)
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises on ~nobody)
    if isinstance(place, Path) or os.path.lexists(path):
        return path
    if text.startswith("docker://") or (
        _REGISTRY.match(text) and not os.path.lexists(path.parts[0])
    ):
        return Reference.parse(text.removeprefix("docker://"))
    if "://" in text:
        raise BadInput("an image is written HOST/NAME:TAG, with no http:// or https://")
    raise BadInput(f"{path}: no such folder or file. An image is written HOST/NAME:TAG")


def _is_v1(obj: Json) -> bool:
    return text_at(obj, "kind") == CLUSTER_CATALOGS.kind


@contextmanager
def _after(causes: list[str]) -> Iterator[None]:
    """A failure also tells why the first choice failed."""
    try:
        yield
    except KubeError as error:
        raise (KubeError("; ".join([*causes, str(error)])) if causes else error) from None


def _doubted(catalog: Catalog, tag: Reference, cause: Unread) -> Catalog:
    what = f"that the cluster serves what the tag {tag} holds now"
    note = replace(cause, fix=_PIN_IT).finding(Section.PLAN, "catalog-digest", catalog.name, what)
    return replace(catalog, notes=[note, *catalog.notes])


def _staleness(pulled: Pulled, image: Reference, level: Level) -> list[Finding]:
    message = f"Could not check that this tag has not moved: {pulled.stale}."
    fix = "Review again when the registry can be reached, or name the image by its digest."
    finding = Finding(Section.PLAN, level, "image-tag", str(image), message, fix=fix)
    return [replace(finding, covers=(str(image),))] if pulled.stale else []


def _on_stderr(doing: str) -> None:
    """One line, written over. An empty one clears it."""
    if sys.stderr.isatty():
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        print(f"\r\x1b[K{plain(doing)[: width - 1]}", end="", file=sys.stderr, flush=True)
