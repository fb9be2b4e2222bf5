"""YAML and JSON, read and written the way Kubernetes does."""

import gc
import gzip
import io
import json
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from kubyl_kube import json_text
from kubyl_kube.errors import BadInput
from kubyl_kube.limits import MAX_BYTES as MAX_BYTES
from kubyl_kube.limits import MAX_DEPTH as MAX_DEPTH
from kubyl_kube.limits import check_size
from kubyl_kube.objects import Json, dig

SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")
GZIP_MAGIC = b"\x1f\x8b"
Repeat = tuple[str, int]
"""A key that a mapping has twice, and its line, or 0 in JSON."""

_SHAPE_NAMES: dict[type, str] = {
    dict: "a mapping",
    list: "a list",
    bool: "true or false",
    int: "a whole number",
    str: "text; put it in quotes",
}
_JSON_START = re.compile(r"\s*+[{\[]")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes many objects and no cycles, so garbage collection would only stall threads."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@_collector_paused()
def to_yaml(value: Any, *, sort_keys: bool = True) -> str:
    from kubyl_kube import yaml_text

    return yaml_text.write(value, sort_keys)


def decode_text(data: bytes, name: str) -> str:
    """Decodes UTF-8, or the UTF-16 that PowerShell writes, and drops a byte-order mark."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise BadInput(f"{name}: line {line}: is not UTF-8 text; save it as UTF-8") from None


@_collector_paused()
def parse(
    data: bytes | str,
    name: str,
    *,
    last_key_wins: bool = False,
    repeats: list[Repeat] | None = None,
) -> list[Any]:
    """The documents in `data`, without the empty ones. Error messages start with `name`.

    A repeated key is refused, since one of its values would be lost. With `last_key_wins` or
    `repeats`, the last value is kept, as in kubectl, and `repeats` collects the repeated keys.
    """
    if last_key_wins and repeats is None:
        repeats = []
    text = decode_text(data, name) if isinstance(data, bytes) else data
    try:
        if not _JSON_START.match(text):
            return _yaml(text, repeats)
        try:
            return json_text.read(text, repeats)
        except json_text.RepeatedKey:
            _yaml(text, None)  # The YAML parser refuses the key too, and names the line.
            raise
        except ValueError:
            if name.lower().removesuffix(".gz").endswith((".json", ".jsonl")):
                raise
            return _yaml(text, repeats)  # YAML can start with a bracket too.
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None


def _yaml(text: str, repeats: list[Repeat] | None) -> list[Any]:
    from kubyl_kube import yaml_text  # JSON should not pay for importing the YAML library.

    return yaml_text.read(text, repeats)


def gunzip(data: bytes, name: str, limit: int = MAX_BYTES) -> bytes:
    """Stops as soon as `limit` is passed, so a decompression bomb cannot fill the memory."""
    try:
        return read_within(gzip.GzipFile(fileobj=io.BytesIO(data)), name, limit)
    except (OSError, EOFError, zlib.error) as error:
        # BadGzipFile quotes the first bytes, which may be a secret's.
        cause = "cut short" if isinstance(error, EOFError) else "not gzip, or damaged"
        raise BadInput(f"{name}: bad gzip data: {cause}") from None


def read_within(stream: Any, name: str, limit: int = MAX_BYTES) -> bytes:
    held = io.BytesIO()
    while piece := stream.read(2**20):
        check_size(held.tell() + len(piece), limit, name)
        held.write(piece)
    return held.getvalue()


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            check_size(os.fstat(file.fileno()).st_size, limit, str(path))
            return read_within(file, str(path), limit)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def unzipped(data: bytes, name: str, limit: int = MAX_BYTES) -> bytes:
    """A file's content, whether or not it is gzipped: browsers unzip and keep the name."""
    return gunzip(data, name, limit) if data.startswith(GZIP_MAGIC) else data


def read_file(path: Path, limit: int = MAX_BYTES) -> list[Any]:
    """The documents of one file, which may be gzipped."""
    return parse(unzipped(read_bytes(path, limit), str(path), limit), str(path))


def read_files(files: list[Path], limit: int, name: str) -> Iterator[tuple[Path, list[Any]]]:
    """Each file with its documents."""
    return ((file, parse(data, str(file))) for file, data in read_contents(files, limit, name))


def read_contents(files: list[Path], limit: int, name: str) -> Iterator[tuple[Path, bytes]]:
    """Each file with its bytes. `limit` is for all of them together, once unzipped."""
    total = 0
    for file in files:
        data = unzipped(read_bytes(file, limit), str(file), limit)
        total += len(data)
        check_size(total, limit, name)
        yield file, data


def is_document_name(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(SUFFIXES)


def _refuse(error: OSError) -> NoReturn:
    raise BadInput(f"{error.filename}: {error.strerror}")


def files_at(
    path: Path,
    wanted: Callable[[str], bool] = is_document_name,
    unreadable: Callable[[OSError], None] = _refuse,
) -> list[Path]:
    """`path` if it is a file; else the YAML and JSON files below it, except hidden ones."""
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    for folder, inner, names in os.walk(path, onerror=unreadable):
        inner[:] = [name for name in inner if not name.startswith(".")]
        found += [Path(folder, name) for name in names if name[0] != "." and wanted(name)]
    # A pipe would block the reader. A dangling link is kept, so that the user gets an error for it.
    return sorted(file for file in found if not _is_special(file))


def _is_special(file: Path) -> bool:
    try:
        return not stat.S_ISREG(file.stat().st_mode)
    except OSError:
        return False


def unpack_lists(document: Any) -> Iterator[Any]:
    """The members of an array or of a `kind: …List`, else the document itself."""
    if isinstance(document, list):
        for member in document:
            yield from unpack_lists(member)
    elif isinstance(document, dict) and _is_list(document):
        # The server leaves the kind off the items of a built-in list.
        kind = str(document["kind"]).removesuffix("List")
        shared = {"apiVersion": document.get("apiVersion"), "kind": kind} if kind else {}
        for item in document["items"] or []:
            yield from unpack_lists(shared | item if isinstance(item, dict) else item)
    else:
        yield document


def _is_list(document: Json) -> bool:
    return str(document.get("kind")).endswith("List") and isinstance(
        document.get("items", ""), list | None
    )


def check_shapes(document: Json, shapes: Mapping[str, type], where: str) -> None:
    """Refuses a dotted field that is set to the wrong type, as in a file edited by hand."""
    for field, expected in shapes.items():
        if not isinstance(dig(document, *field.split(".")), expected | None):
            raise BadInput(f"{where}: {field} must be {_SHAPE_NAMES[expected]}")


def missing_identity(document: Any) -> list[str]:
    """Which of `apiVersion`, `kind` and `metadata.name` the document lacks."""
    if not isinstance(document, dict):
        document = {}
    metadata = document.get("metadata")
    fields = {
        "apiVersion": document.get("apiVersion"),
        "kind": document.get("kind"),
        "metadata.name": metadata.get("name") if isinstance(metadata, dict) else None,
    }
    return [field for field, value in fields.items() if not (value and isinstance(value, str))]
