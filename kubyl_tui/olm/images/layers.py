"""The files in some of an image's folders, as a container would see them. None is written out.

Layers are read from the top down, so that a file which a later layer removes is never parsed.
"""

import io
import posixpath
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, Generic, TypeVar

from isal import igzip, isal_zlib

from kubyl_kube.documents import GZIP_MAGIC
from kubyl_kube.errors import BadInput
from kubyl_kube.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_ENTRIES, size_text
from kubyl_kube.objects import Json
from kubyl_tui.olm.disk_cache import zstd
from kubyl_tui.olm.images.errors import RegistryError
from kubyl_tui.olm.images.registry import Blob, Download, Repository

T = TypeVar("T")
MAX_FILES = 100_000
_PIECE = 2**20
_LARGEST_READ = 16 * 2**20
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_BAD_GZIP: Any = isal_zlib.error


class Image:
    """`advance` is told how many bytes have come, and how many there are."""

    def __init__(
        self, repository: Repository, manifest: Json, advance: Callable[[int, int], None]
    ) -> None:
        self._repository, self._advance, self._done = repository, advance, 0
        self._configuration, self._layers = repository.parts(manifest)
        self.size = sum(layer.size for layer in self._layers)

    def labels(self) -> Json:
        return self._repository.labels(self._configuration)

    def files(
        self,
        folders: Sequence[str],
        read: Callable[[str, IO[bytes]], T],
        limit: int = MAX_ARCHIVE_BYTES,
    ) -> dict[str, T | BadInput]:
        """What `read` made of each file, or the `BadInput` that it raised, by absolute path.

        `limit` is for the whole image, unpacked.
        """
        if self.size > limit:
            raise _too_large(limit)
        view, budget = _View(list(map(absolute, folders)), read), _Budget(limit)
        for layer in reversed(self._layers):
            if view.is_complete():
                break
            with self._unpacked(layer, budget) as archive:
                view.add_below(archive, budget)
        return view.files()

    def _count(self, size: int) -> None:
        self._done += size
        self._advance(self._done, self.size)

    @contextmanager
    def _unpacked(self, layer: Blob, budget: "_Budget") -> Iterator[tarfile.TarFile]:
        with io.BufferedReader(Download(self._repository, layer, self._count), _PIECE) as packed:
            try:
                stream: Any = _Forward(_decompressed(packed), budget)
                with tarfile.open(fileobj=stream, mode="r:", errors="replace") as archive:
                    yield archive
                # tarfile takes a damaged header for the archive's end.
                while rest := stream.read(_PIECE):
                    if rest.strip(b"\0"):
                        raise tarfile.ReadError
                damaged = False
            except (
                tarfile.TarError,
                OSError,
                EOFError,
                ValueError,
                RecursionError,
                zstd.ZstdError,
                _BAD_GZIP,
            ):
                damaged = True
            while packed.read(_PIECE):  # A wrong digest shows at the end, and is the better cause.
                pass
        if damaged:
            raise RegistryError(f"layer {layer.digest} is not a whole tar archive")


def absolute(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def _decompressed(packed: "io.BufferedReader[Any]") -> Any:
    """Goes by the layer's first bytes, since builders mislabel layers."""
    start = packed.peek(4)
    if start.startswith(GZIP_MAGIC):
        return igzip.open(packed)  # type: ignore[no-untyped-call]
    return zstd.ZstdFile(packed) if start.startswith(_ZSTD_MAGIC) else packed


def _too_large(limit: int) -> RegistryError:
    return RegistryError(f"the image is larger than the limit of {size_text(limit)}, unpacked")


@dataclass
class _Budget:
    limit: int
    bytes: int = 0
    entries: int = 0


class _Forward:
    """Lets tarfile seek in a stream. Its own mode for streams copies each byte several times."""

    def __init__(self, stream: IO[bytes], budget: _Budget) -> None:
        self._stream, self._budget, self._position = stream, budget, 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_READ:
            raise tarfile.ReadError
        piece = self._stream.read(size)
        self._position += len(piece)
        self._budget.bytes += len(piece)
        if self._budget.bytes > self._budget.limit:
            raise _too_large(self._budget.limit)
        return piece

    def seek(self, position: int) -> None:
        while position != self._position and self.read(min(position - self._position, _PIECE)):
            pass


@dataclass
class _View(Generic[T]):
    folders: list[str]
    read: Callable[[str, IO[bytes]], T]
    _found: dict[str, T | BadInput] = field(default_factory=dict)
    _links: dict[str, str] = field(default_factory=dict)
    _taken: set[str] = field(default_factory=set)
    """Paths that an upper layer has, or has removed."""
    _closed: set[str] = field(default_factory=set)
    """Paths below which lower layers do not show."""

    def is_complete(self) -> bool:
        return all(self._is_closed(folder) for folder in self.folders)

    def _is_closed(self, path: str) -> bool:
        while path not in self._closed and path != "/":
            path = posixpath.dirname(path)
        return path in self._closed

    def _matters(self, path: str) -> bool:
        return any(_within(path, folder) or _within(folder, path) for folder in self.folders)

    def add_below(self, archive: tarfile.TarFile, budget: _Budget) -> None:
        """A layer's whiteouts hide nothing in that same layer."""
        taken: set[str] = set()
        closed: set[str] = set()
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            budget.entries += 1
            if budget.entries > MAX_ARCHIVE_ENTRIES or len(self._taken) + len(taken) > MAX_FILES:
                raise RegistryError(f"the image has more than the limit of {MAX_FILES:,} files")
            parent, name = posixpath.split(absolute(member.name))
            path = posixpath.join(parent, name.removeprefix(_WHITEOUT))
            if name == _OPAQUE:
                closed.update(filter(self._matters, [parent]))
            elif self._matters(path):
                taken.add(path)
                if name.startswith(_WHITEOUT):
                    closed.add(path)
                elif not member.isdir():
                    closed.add(path)
                    if path not in self._taken and not self._is_closed(parent):
                        self._add(path, member, archive)
        self._taken |= taken
        self._closed |= closed

    def _add(self, path: str, member: tarfile.TarInfo, archive: tarfile.TarFile) -> None:
        self._links.pop(path, None)
        self._found[path] = BadInput(f"{path} is a link to a folder or file that is not read")
        if member.issym():
            target = posixpath.join(posixpath.dirname(path), member.linkname)
            self._links[path] = absolute(target)
        elif member.islnk():
            self._found[path] = self._found.get(absolute(member.linkname), self._found[path])
        elif member.isfile() and (content := archive.extractfile(member)):
            try:
                self._found[path] = self.read(path, content)
            except BadInput as error:
                self._found[path] = BadInput(str(error))  # Its traceback holds the file's content.
        else:
            del self._found[path]

    def files(self) -> dict[str, T | BadInput]:
        found = self._found
        linked = {path: found[target] for path, target in self._links.items() if target in found}
        return dict(sorted((found | linked).items()))


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
