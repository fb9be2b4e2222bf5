"""The files of a folder, an archive or a stream. Nothing is ever unpacked to disk."""

import gzip
import io
import lzma
import os
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NoReturn

from kubyl_kube import limits
from kubyl_kube.documents import GZIP_MAGIC, files_at, read_bytes, read_within
from kubyl_kube.errors import BadInput
from kubyl_kube.limits import check_size

STDIN = Path("-")
Progress = Callable[[str, int, int], None]
"""What is being read, how much of it is done, and the total, or 0 if that is not known."""

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)
_CHUNK = 2**16
_LONGEST_HEADER = 2**20
_HEAD = 2**12
_ARCHIVES = (".tar", ".tgz", ".txz", ".zip", ".xz", ".bz2", ".zst")


def is_archive_name(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(_ARCHIVES)


@dataclass(frozen=True, eq=False)
class ArchiveMember:
    name: str
    read: Callable[[], bytes]
    """Raises `BadInput`."""
    head: Callable[[], bytes] = bytes
    """The member's first few lines; empty if they cannot be had."""


@dataclass
class Unpacking:
    """`members` holds the wanted files of `path`, once `open` has run."""

    path: Path
    wanted: Callable[[str], bool]
    """Whether to read a file, given its base name. If `path` is one file, it is always read."""
    trim: Callable[[bytes], bytes]
    """Drops the unwanted parts of a tar member, which has to be kept in memory."""
    progress: Progress
    members: list[ArchiveMember] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Errors that may have left files out of `members`."""
    inner_archive: str = ""
    """The name of a nested archive, if there is one. Nested archives are not opened."""
    opened: ExitStack = field(default_factory=ExitStack)

    @property
    def name(self) -> str:
        return "standard input" if self.path == STDIN else str(self.path)

    def open(self) -> None:
        with _reported(self.name):
            if self.path == STDIN:
                self._stream(sys.stdin.buffer, 0)
            elif self.path.is_dir():
                files = files_at(self.path, self._wants, self._unlisted)
                self.members = [
                    ArchiveMember(
                        str(file), partial(read_bytes, file), partial(_head, open, file, "rb")
                    )
                    for file in files
                ]
            else:
                file = self.opened.enter_context(self.path.open("rb"))
                self._stream(file, os.fstat(file.fileno()).st_size)

    def _unlisted(self, error: OSError) -> None:
        self.faults.append(f"{error.filename}: {error.strerror}")

    def _stream(self, file: Any, size: int) -> None:
        stream = _peekable(file, lambda done: self.progress(f"Reading {self.name}", done, size))
        head = stream.peek()
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return self._zip(file if size else io.BytesIO(read_within(stream, self.name)))
        if head.startswith(GZIP_MAGIC):
            stream = _peekable(gzip.GzipFile(fileobj=stream))
        elif head.startswith(b"\xfd7zXZ\x00"):
            stream = _peekable(lzma.LZMAFile(stream))  # noqa: SIM115 (it owns no file)
        elif head.startswith((b"BZh9", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!")):
            raise BadInput(f"{self.name}: only tar, gzip, xz and zip are read; unpack it first")
        if stream.peek()[257:265].startswith((b"ustar\0", b"ustar  \0")):
            return self._tar(stream)
        data = read_within(stream, self.name)
        return self.members.append(ArchiveMember(self.name, lambda: data))

    def _wants(self, name: str) -> bool:
        if is_archive_name(name):
            self.inner_archive = name
        return self.wanted(name)

    def _takes(self, name: str) -> bool:
        parts = [part for part in PurePosixPath(name).parts if part != ".."]
        return bool(parts) and all(part[0] != "." for part in parts) and self._wants(parts[-1])

    def _check_count(self, count: int) -> None:
        if count > (most := limits.MAX_ARCHIVE_ENTRIES):
            raise BadInput(f"{self.name}: holds more than the limit of {most:,} entries")

    def _zip(self, file: Any) -> None:
        archive = zipfile.ZipFile(file)
        self._check_count(len(archive.infolist()))
        for entry in archive.infolist():
            # Windows PowerShell's Compress-Archive writes backslashes.
            if self._takes(inner := entry.filename.replace("\\", "/")) and inner[-1] != "/":
                name = f"{self.name}/{inner}"
                read = partial(_from_zip, archive, entry, name)
                self.members.append(
                    ArchiveMember(name, read, partial(_head, _in_zip, archive, entry, name))
                )

    def _tar(self, stream: Any) -> None:
        held = 0
        try:
            for count, (entry, archive) in enumerate(_tar_entries(stream), 1):
                self._check_count(count)
                check_size(entry.offset_data + entry.size, limits.MAX_ARCHIVE_BYTES, self.name)
                if not (entry.isfile() and self._takes(entry.name)):
                    continue
                name = f"{self.name}/{entry.name.removeprefix('./')}"
                try:
                    check_size(entry.size, limits.MAX_BYTES, name)
                except BadInput as error:
                    self.members.append(ArchiveMember(name, partial(_refuse, str(error))))
                    continue
                data = self.trim(read_within(archive.extractfile(entry), name))
                if data or not entry.size:
                    held += len(data)
                    check_size(held, limits.MAX_HELD_BYTES, f"{self.name}: its YAML and JSON")
                    self.members.append(_held(name, zlib.compress(data, 1)))
        except _DAMAGE as error:
            self.faults.append(f"{self.name}: {_cause(error)}")


class _Entry(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        # tarfile reads a long name or an extended header whole, whatever size it claims.
        if self.type not in tarfile.REGULAR_TYPES and self.size > _LONGEST_HEADER:
            raise tarfile.ReadError("a header is too long")
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_entries(stream: Any) -> Iterator[tuple[tarfile.TarInfo, Any]]:
    archive: Any = tarfile.open(fileobj=stream, mode="r|", bufsize=_CHUNK, tarinfo=_Entry)  # noqa: SIM115
    while entry := archive.next():
        yield entry, archive
        archive.members.clear()
    # tarfile takes a cut or damaged header for the end. Only the true end has a block of zeros.
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    stream.read(_LONGEST_HEADER)  # The checksum comes after the padding.


def _held(name: str, packed: bytes) -> ArchiveMember:
    return ArchiveMember(
        name,
        lambda: zlib.decompress(packed),
        lambda: zlib.decompressobj().decompress(packed, _HEAD),
    )


def _head(opener: Callable[..., IO[bytes]], *args: Any) -> bytes:
    try:
        with _reported(""), opener(*args) as file:
            return file.read(_HEAD)
    except BadInput:
        return b""  # The error is reported when the whole file is read.


def _in_zip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> IO[bytes]:
    check_size(entry.file_size, limits.MAX_BYTES, name)
    # zipfile puts no bound on what one read of the other methods unpacks.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
        raise BadInput(f"{name}: is encrypted, or not packed with deflate; unpack it first")
    return archive.open(entry)


def _from_zip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> bytes:
    with _reported(name), _in_zip(archive, entry, name) as file:
        return read_within(file, name)


def _refuse(message: str) -> NoReturn:
    raise BadInput(message)


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return "is cut short or damaged"


@contextmanager
def _reported(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, ValueError, NotImplementedError, RecursionError) as error:
        raise BadInput(f"{name}: {_cause(error)}") from None


class _Counted(io.RawIOBase):
    def __init__(self, inner: Any, counted: Callable[[int], None]) -> None:
        self._inner, self._counted, self._done = inner, counted, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._inner.readinto(buffer)
        self._done += count
        self._counted(self._done)
        return count


def _peekable(stream: Any, counted: Callable[[int], None] = lambda done: None) -> Any:
    """A pipe's own `peek` may give a single byte, which is too little to tell a format by."""
    return io.BufferedReader(_Counted(stream, counted), _CHUNK)
