"""YAML and JSON, read and written the way Kubernetes does."""

import gc
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 200
MAX_ALIASED_NODES = 1_000_000
SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")

_TAG = "tag:yaml.org,2002:"
_TYPED = {_TAG + name for name in ("bool", "int", "float", "null")}
_SHAPE_NAMES: dict[type, str] = {dict: "a mapping", list: "a list", bool: "true or false"}
_EXPONENT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)[eE][-+]?[0-9]+$")


class _Loader(yaml.CSafeLoader):
    """Gives JSON's types only: timestamps, `=` and `12:30` stay text, and so do all keys."""

    def __init__(self, stream: bytes | str) -> None:
        super().__init__(stream)
        self._depth = 0
        self._spare_nodes = MAX_ALIASED_NODES

    # The C parser calls these two around each node, and would overflow the stack without a limit.
    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self._depth += 1
        self._spare_nodes += 1
        if self._depth > MAX_DEPTH:
            raise ValueError(f"nested more than {MAX_DEPTH} levels deep")

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def construct_document(self, node: Node) -> Any:
        return self._value(node)

    def _value(self, node: Node) -> Any:
        self._spare_nodes -= 1
        if self._spare_nodes < 0:
            raise ValueError(f"its aliases expand to more than {MAX_ALIASED_NODES:,} values")
        if isinstance(node, MappingNode):
            return self._mapping(node)
        if isinstance(node, SequenceNode):
            return [self._value(item) for item in node.value]
        if node.tag in _TYPED and ":" not in node.value:
            return self.yaml_constructors[node.tag](self, node)
        return node.value

    def _mapping(self, node: MappingNode) -> Json:
        own: Json = {}
        merged: Json = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise ValueError(f"line {key.start_mark.line + 1}: a key must be text")
            if key.tag == _TAG + "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    merged = {**self._value(source), **merged}
            elif key.value in own:
                raise ValueError(
                    f"line {key.start_mark.line + 1}: the key {key.value!r} is there twice"
                    " (two documents need a '---' line between them)"
                )
            else:
                own[key.value] = self._value(value)
        return merged | own if merged else own


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> Node:
    return dumper.represent_scalar(_TAG + "str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _represent_text)
# Go reads `1e3` as a number and a bare `y` as a boolean, so such text must be written quoted.
_Loader.add_implicit_resolver(_TAG + "float", _EXPONENT, list("-+.0123456789"))
_Dumper.add_implicit_resolver(_TAG + "float", _EXPONENT, list("-+.0123456789"))
_Dumper.add_implicit_resolver(_TAG + "bool", re.compile("[yYnN]$"), list("yYnN"))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """YAML's nodes are many, short-lived and free of cycles; scanning them stalls every thread."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@_collector_paused()
def to_yaml(value: Any, *, sort_keys: bool = True) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=sort_keys, allow_unicode=True, width=2**30)


@_collector_paused()
def parse(data: bytes | str, name: str) -> list[Any]:
    """The documents in `data`. `name` heads any error; its suffix picks JSON, or else YAML."""
    try:
        if name.lower().endswith(".json"):
            return [json.loads(data)]
        if name.lower().endswith(".jsonl"):
            return [json.loads(line) for line in data.splitlines() if line.strip()]
        return [document for document in yaml.load_all(data, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise BadInput(f"{name}: {line}{error.problem} {error.context or ''}".strip()) from None
    except yaml.reader.ReaderError as error:
        raise BadInput(f"{name}: byte {error.position} is not UTF-8 text") from None
    except RecursionError:
        raise BadInput(f"{name}: nested more than {MAX_DEPTH} levels deep") from None
    except (ValueError, TypeError, KeyError) as error:
        raise BadInput(f"{name}: {error}") from None


def gunzip(data: bytes, name: str, limit: int = MAX_BYTES) -> bytes:
    try:
        unzipped = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{name}: bad gzip data: {error}") from None
    return _within(limit, unzipped, name)


def _within(limit: int, data: bytes, name: str) -> bytes:
    if len(data) > limit:
        raise BadInput(f"{name}: larger than the limit of {limit // 2**20} MiB")
    return data


def read_file(path: Path) -> list[Any]:
    """The documents of one file, which may be gzipped."""
    name = str(path)
    try:
        with path.open("rb") as file:
            data = _within(MAX_BYTES, file.read(MAX_BYTES + 1), name)
    except OSError as error:
        raise BadInput(f"{name}: {error.strerror}") from None
    if name.endswith(".gz"):
        return parse(gunzip(data, name), name.removesuffix(".gz"))
    return parse(data, name)


def files_at(path: Path) -> list[Path]:
    """`path` itself, or the YAML and JSON files below that folder, less the hidden ones."""
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.name.lower().removesuffix(".gz").endswith(SUFFIXES)
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and file.is_file()
    )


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
    """Which of `apiVersion`, `kind` and `metadata.name` keep `document` from being an object."""
    if not isinstance(document, dict):
        document = {}
    metadata = document.get("metadata")
    fields = {
        "apiVersion": document.get("apiVersion"),
        "kind": document.get("kind"),
        "metadata.name": metadata.get("name") if isinstance(metadata, dict) else None,
    }
    return [field for field, value in fields.items() if not (value and isinstance(value, str))]
