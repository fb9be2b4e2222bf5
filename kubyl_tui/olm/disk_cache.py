"""What is kept on disk between runs. Only its owner can read a file, and a damaged one is a miss.

A file is compressed parts, then a JSON header that says where they are, then a checksum.
"""

import hashlib
import os
import struct
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import orjson
from platformdirs import user_cache_path

from kubyl_kube.errors import KubeError

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

Span = Sequence[int]
"""A part's offset and size."""
MAX_FOLDER_BYTES = 2 * 2**30
_END = struct.Struct("<QQ")
"""The header's offset, and the checksum of all before this."""


class CachedFile:
    """Keeps its file open, so it stays readable if another process replaces or deletes the file."""

    def __init__(self, file: IO[bytes], header: Span) -> None:
        self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)
        self.header: Any = orjson.loads(self.read(header))

    def read(self, part: Span) -> bytes:
        offset, size = part
        return zstd.decompress(os.pread(self._descriptor, size, offset))


class Draft:
    """An entry that is being written. Nothing can open it before `finish`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size, self._checksum = file, 0, 0
        self._compressor = zstd.ZstdCompressor(1)
        self.finished = False

    def add(self, content: bytes) -> Span:
        packed = self._compressor.compress(content, zstd.ZstdCompressor.FLUSH_FRAME)
        self._write(packed)
        self._checksum = zlib.crc32(packed, self._checksum)
        self._size += len(packed)
        return self._size - len(packed), len(packed)

    def finish(self, header: object) -> CachedFile:
        span = self.add(orjson.dumps(header, default=tuple))
        self._write(_END.pack(span[0], self._checksum))
        self.finished = True
        return CachedFile(self._file, span)

    def _write(self, data: bytes) -> None:
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise KubeError(f"the cache cannot be written: {error.strerror}") from None


@dataclass
class DiskCache:
    """A key is any value with a stable `repr`."""

    name: str
    format: object
    """Change this when what an entry holds changes."""
    most: int

    @property
    def folder(self) -> Path:
        return user_cache_path("kubyl-tui") / self.name

    def path(self, key: object) -> Path:
        return self.folder / f"{fingerprint((self.format, key))}.cache"

    def open(self, key: object) -> CachedFile | None:
        path = self.path(key)
        try:
            with path.open("rb") as file:
                size, found = os.fstat(file.fileno()).st_size - _END.size, 0
                while (left := size - file.tell()) > 0 and (piece := file.read(min(left, 2**20))):
                    found = zlib.crc32(piece, found)
                offset, checksum = _END.unpack(file.read())
                if checksum != found or offset >= size:
                    return None
                entry = CachedFile(file, (offset, size - offset))
        except (OSError, ValueError, struct.error, zstd.ZstdError):
            return None
        with suppress(OSError):
            os.utime(path)
        return entry

    @contextmanager
    def writing(self, key: object) -> Iterator[Draft]:
        """Where the folder cannot be written, the entry lasts only while it is in use."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(".part", dir=self.folder)
        except OSError:
            with passing_draft() as draft:
                yield draft
            return
        try:
            with os.fdopen(descriptor, "w+b") as file:
                yield (draft := Draft(file))
            if draft.finished:
                with suppress(OSError):
                    Path(name).replace(self.path(key))
                    self._evict()
        finally:
            Path(name).unlink(missing_ok=True)

    def save(self, key: object, header: object) -> None:
        """An entry with no parts. A cache that cannot be written costs only time."""
        with suppress(KubeError, OSError, orjson.JSONEncodeError), self.writing(key) as draft:
            draft.finish(header)

    def _evict(self) -> None:
        """The least recently used go first."""
        files = sorted(((f.stat(), f) for f in self.folder.iterdir()), key=lambda f: -f[0].st_mtime)
        total = 0
        for number, (status, file) in enumerate(files):
            total += status.st_size
            if number >= self.most or (number and total > MAX_FOLDER_BYTES):
                file.unlink()


@contextmanager
def passing_draft() -> Iterator[Draft]:
    """For content that has no key, or no cache to go to. Its file has no name."""
    try:
        file = tempfile.TemporaryFile()  # noqa: SIM115
    except OSError as error:
        raise KubeError(f"no temporary file can be made: {error.strerror}") from None
    with file:
        yield Draft(file)


def fingerprint(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()
