"""A plan's manifests: inline in its steps, or in the ConfigMap that OLM unpacked a bundle into."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from kubyl_kube.documents import (
    Repeat,
    check_shapes,
    decode_text,
    gunzip,
    missing_identity,
    parse,
    unpack_lists,
)
from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CRDS
from kubyl_kube.limits import check_size
from kubyl_kube.objects import Json, annotations_of, dig, kind_and_name, name_of, text_at
from kubyl_tui.domain.findings import Finding, Level, Section, quoted, shorten
from kubyl_tui.olm import plans
from kubyl_tui.olm.bundles.bundle import MAX_BUNDLE_BYTES, Bundle
from kubyl_tui.olm.bundles.kinds import TYPED
from kubyl_tui.olm.kinds import CSVS

IGNORED = "ignored-document"
# OLM splits the text by lines before it parses, so a comment above a `---` is a document to it.
_SEPARATOR = re.compile(r"\n(?=---)")
_MOST_PARTS = 10
CONTENT_ENCODING = "olm.contentEncoding"


def read_manifest(name: str, content: bytes | str) -> tuple[Any, list[Finding]]:
    """The first document. Those after it may hold anything, since OLM does not parse them."""
    text = decode_text(content, name) if isinstance(content, bytes) else content
    head, *tail = _SEPARATOR.split(text, _MOST_PARTS)
    documents, notes = read_leniently(name, f"{head}\n" if tail else head)
    first, *ignored = documents or [None]
    if list(unpack_lists(first)) != [first]:
        first, ignored = None, documents
    names = _names(ignored)
    for part in tail:
        with suppress(BadInput):
            names += _names(parse(f"{part}\n", "", last_key_wins=True))
    if names:
        message = (
            f"OLM v0 will not install {shorten(', '.join(names), 200)}. OLM takes one object from "
            "a file, above any '---' that is not on line 1. Give each object a file of its own."
        )
        notes.append(Finding(Section.WORKLOAD, Level.INFO, IGNORED, name, message))
    return _with_api_version(first), notes


def _with_api_version(document: Any) -> Any:
    """OLM goes by `kind` for the kinds that it has types for, and Go reads keys in any case."""
    if not isinstance(document, dict) or document.get("apiVersion"):
        return document
    if (kind := text_at(document, "kind")) in TYPED:
        return document | {"apiVersion": TYPED[kind].api_version}
    spelled = [value for key, value in document.items() if str(key).lower() == "apiversion"]
    return document | {"apiVersion": spelled[0]} if spelled and kind == CSVS.kind else document


def _names(documents: list[Any]) -> list[str]:
    return [kind_and_name(each) for each in unpack_lists(documents) if not missing_identity(each)]


def read_leniently(name: str, content: bytes | str) -> tuple[list[Any], list[Finding]]:
    repeats: list[Repeat] = []
    documents = parse(content, name, repeats=repeats)
    if not repeats:
        return documents, []
    keys = ", ".join(
        quoted(key) + (f" on line {line}" if line else "") for key, line in dict.fromkeys(repeats)
    )
    message = f"Repeats the key {shorten(keys, 200)}. OLM and this review take the last value."
    return documents, [Finding(Section.WORKLOAD, Level.INFO, "repeated-key", name, message)]


def step_identity(step: Json) -> tuple[str, str]:
    kind = text_at(step, "resource", "kind")
    return "Secret" if kind == "BundleSecret" else kind, text_at(step, "resource", "name")


def bundle_of(steps: list[Json], config_map: Json | None, properties: list[Json]) -> Bundle:
    """What `steps` will apply. A file that no step names is never applied, so it is left out."""
    origin = f"ConfigMap {name_of(config_map)}" if config_map else "the plan"
    notes: list[Finding] = []
    files, faults = files_in(config_map or {}, notes)
    documents = []
    for step in steps:
        kind, name = step_identity(step)
        manifest = plans.manifest_of(step)
        if plans.is_reference(manifest):
            found = files.get((kind, name))
        else:
            # What OLM derives from the CSV, such as its roles, is inline with no kind.
            named = not missing_identity(manifest) and (manifest["kind"], name_of(manifest))
            found = (origin, manifest) if named == (kind, name) else None
        if found:
            documents.append(found)
        elif faults or kind in (CSVS.kind, CRDS.kind):
            # OLM's parser is laxer than ours, so a file that we refuse may hold this object.
            raise BadInput("; ".join([f"{origin} has no readable {kind} {name}", *faults[:1]]))
    bundle = Bundle.of(origin, documents, properties, annotations_of(config_map or {}))
    return replace(bundle, notes=notes)


def files_in(
    config_map: Json, notes: list[Finding] | None = None
) -> tuple[dict[tuple[str, str], tuple[str, Json]], list[str]]:
    """Like OLM, takes the first object of each key and passes over what does not parse."""
    files, faults = {}, []
    for key, content in contents_of(config_map):
        try:
            first, noted = _read(key, content)
        except BadInput as error:
            faults.append(str(error))
            continue
        if notes is not None:
            notes += noted
        if not missing_identity(first):
            files[first["kind"], name_of(first)] = key, first
    return files, faults


def first_document(key: str, content: bytes | str) -> Any:
    return _read(key, content)[0]


def _read(key: str, content: bytes | str) -> tuple[Any, list[Finding]]:
    if not isinstance(content, bytes | str):
        raise BadInput(f"{key}: is not text")
    return read_manifest(key, content)


def contents_of(config_map: Json) -> Iterator[tuple[str, bytes | str]]:
    check_shapes(config_map, {"data": dict, "binaryData": dict}, f"ConfigMap {name_of(config_map)}")
    if annotations_of(config_map).get(CONTENT_ENCODING) != "gzip+base64":
        yield from dig(config_map, "data", default={}).items()
        return
    total = 0
    for key, value in dig(config_map, "binaryData", default={}).items():
        try:
            zipped = b64decode(b64decode(value))  # The API's encoding, then OLM's own.
        except (ValueError, TypeError):
            raise BadInput(f"{key}: not base64") from None
        content = gunzip(zipped, key, MAX_BUNDLE_BYTES)
        total += len(content)
        check_size(total, MAX_BUNDLE_BYTES, f"ConfigMap {name_of(config_map)}")
        yield key, content
