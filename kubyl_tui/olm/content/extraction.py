"""What is kept of a catalog's image or folder, and of a bundle's image."""

import gzip
import hashlib
import posixpath
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import orjson

from kubyl_kube.documents import GZIP_MAGIC, decode_text, files_at, is_document_name, read_within
from kubyl_kube.errors import BadInput
from kubyl_kube.limits import check_size
from kubyl_kube.objects import Json, text_at
from kubyl_tui.olm.bundles.bundle import MAX_BUNDLE_BYTES
from kubyl_tui.olm.bundles.files import check_count
from kubyl_tui.olm.disk_cache import CachedFile, DiskCache, Draft, Span, passing_draft
from kubyl_tui.olm.fbc.records import blocks
from kubyl_tui.olm.images.pulling import Extraction

if TYPE_CHECKING:
    from kubyl_tui.olm.images.layers import Image

CONFIGS_LABEL = "operators.operatorframework.io.index.configs.v1"
DATABASE_LABEL = "operators.operatorframework.io.index.database.v1"
MAX_CATALOG_BYTES = 4 * 2**30
MAX_IGNORE_BYTES = 2**16
IGNORE_FILE = ".indexignore"
CATALOGS = DiskCache("catalog-images", 1, most=24)
BUNDLES = DiskCache("bundle-images", 1, most=2_000)

CachedBlock = tuple[str, int, Span, list[str]]
"""Its file, the lines before it, its part in the cache, and its packages."""
_Read = list[CachedBlock] | str
"""A catalog's file, or the text of an .indexignore."""


def catalog_in_image(folder: str = "") -> Extraction:
    """With no `folder`, the image's label names it."""
    return Extraction(CATALOGS, partial(_catalog_image, folder), folder)


def _catalog_image(folder: str, image: "Image", draft: Draft) -> list[CachedBlock]:
    labels = {} if folder else image.labels()
    if not (folder := folder or text_at(labels, CONFIGS_LABEL)):
        if DATABASE_LABEL in labels:
            raise BadInput(
                "it is a catalog in the deprecated SQLite format. Save it as a file with"
                " `opm render IMAGE`, and pass that with --catalog"
            )
        raise BadInput(f"it is not a catalog: it has no label {CONFIGS_LABEL}")
    return _kept(image.files([folder], _CatalogFiles(draft).read), f"its folder {folder}")


def catalog_at_path(path: Path) -> CachedFile:
    """A folder, or one file such as the output of `opm render`. It may change, so is not cached."""
    files = [path]
    if path.is_dir():
        # Hidden folders and files, such as a checkout's .git, are no part of it.
        files = files_at(path, lambda name: True)
        files += (file for file in path.rglob(IGNORE_FILE) if file.is_file())
    found: dict[str, _Read | BadInput] = {}
    with passing_draft() as draft:
        reader = _CatalogFiles(draft)
        for file in files:
            name = posixpath.join(".", file) if file.name == str(file) else str(file)
            try:
                with file.open("rb") as stream:
                    found[name] = reader.read(str(file).encode(errors="replace").decode(), stream)
            except OSError as error:
                found[name] = BadInput(f"{file}: {error.strerror}")
            except BadInput as error:
                found[name] = BadInput(str(error))
        return draft.finish(_kept(found, str(path)))


def keep_catalog(records: Iterable[Json]) -> str:
    """Caches content that no registry holds, as if it had been pulled. Returns its digest."""
    text = b"\n".join(map(orjson.dumps, records))
    digest = f"sha256:{hashlib.sha256(text).hexdigest()}"
    with CATALOGS.writing((digest, "")) as draft:
        draft.finish(_CatalogFiles(draft).read("catalog.json", BufferedReader(BytesIO(text))))
    return digest


class _CatalogFiles:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._size = draft, 0

    def read(self, file: str, stream: Any) -> _Read:
        if posixpath.basename(file) == IGNORE_FILE:
            return decode_text(read_within(stream, file, MAX_IGNORE_BYTES), file)
        if not stream.peek(2).startswith(GZIP_MAGIC):
            return list(self._blocks(file, stream))
        try:
            zipped: Any = gzip.GzipFile(fileobj=stream)
            return list(self._blocks(file, zipped))
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise BadInput(f"{file}: bad gzip data") from None

    def _blocks(self, file: str, stream: IO[bytes]) -> Iterator[CachedBlock]:
        for block, lines, packages in blocks(stream, file):
            self._size += len(block)
            check_size(self._size, MAX_CATALOG_BYTES, "the catalog")
            yield file, lines, self._draft.add(block), sorted(packages)


def _kept(files: Mapping[str, _Read | BadInput], origin: str) -> list[CachedBlock]:
    """An .indexignore can come after the files that it names, so it is applied last."""
    rules = {posixpath.dirname(f): text for f, text in files.items() if isinstance(text, str)}
    ignored = set(_ignored(files, rules)) if rules else set()
    kept: list[CachedBlock] = []
    for file, read in files.items():
        if file in ignored or isinstance(read, str):
            continue
        # A catalog with a file left out would show wrong upgrade paths.
        if isinstance(read, BadInput):
            hint = f". If OLM should not read this file, name it in an {IGNORE_FILE}"
            raise BadInput(
                str(read) if is_document_name(file) or len(files) == 1 else f"{read}{hint}"
            )
        kept += read
    if not any(packages for *_, packages in kept):
        raise BadInput(f"{origin} holds no packages")
    return kept


def _ignored(files: Mapping[str, object], rules: dict[str, str]) -> Iterator[str]:
    """As in a .gitignore, the last pattern that matches decides, and deeper files come later."""
    from pathspec import GitIgnoreSpec

    verdicts: dict[str, bool] = {}
    for folder in sorted(rules, key=len):
        inside = f"{folder.rstrip('/')}/"
        try:
            patterns = GitIgnoreSpec.from_lines(rules[folder].splitlines())
        except ValueError:
            raise BadInput(f"{inside}{IGNORE_FILE}: a pattern is not valid") from None
        for file in (file for file in files if file.startswith(inside)):
            if (verdict := patterns.check_file(file.removeprefix(inside)).include) is not None:
                verdicts[file] = verdict
    return (file for file, verdict in verdicts.items() if verdict)


def _bundle_image(image: "Image", draft: Draft) -> dict[str, Span]:
    total = count = 0

    def keep(file: str, stream: IO[bytes]) -> Span:
        nonlocal total, count
        check_size(total, MAX_BUNDLE_BYTES, "its manifests")
        content = read_within(stream, file, MAX_BUNDLE_BYTES)
        total, count = total + len(content), count + 1
        check_size(total, MAX_BUNDLE_BYTES, "its manifests")
        check_count(count, "its manifests")
        return draft.add(content)

    kept = {}
    for file, part in image.files(["/manifests", "/metadata"], keep, 8 * MAX_BUNDLE_BYTES).items():
        if isinstance(part, BadInput):
            raise part
        kept[file] = part
    if not any(file.startswith("/manifests/") for file in kept):
        raise BadInput("it is not a bundle: it has no files in /manifests")
    return kept


BUNDLE_IN_IMAGE = Extraction(BUNDLES, _bundle_image)


def keep_bundle(manifests: Iterable[Json]) -> str:
    """Like `keep_catalog`, for a bundle's image."""
    files = list(map(orjson.dumps, manifests))
    digest = f"sha256:{hashlib.sha256(b''.join(files)).hexdigest()}"
    with BUNDLES.writing((digest, "")) as draft:
        draft.finish({f"/manifests/{n}.json": draft.add(file) for n, file in enumerate(files)})
    return digest


def bundle_files(entry: CachedFile, folder: str) -> Iterator[tuple[str, bytes]]:
    """Like OLM, takes every file whatever its name, but none in a folder further down."""
    for file, part in entry.header.items():
        if posixpath.dirname(file) == f"/{folder}":
            yield file[1:], entry.read(part)
