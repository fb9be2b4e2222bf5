"""A bundle from its files, from a folder, an image or a catalog that embeds them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from kubyl_kube.documents import (
    files_at,
    is_document_name,
    missing_identity,
    read_contents,
    unpack_lists,
)
from kubyl_kube.errors import BadInput
from kubyl_kube.limits import check_size
from kubyl_kube.objects import Json, dig, name_of
from kubyl_tui.domain.findings import Finding
from kubyl_tui.olm.bundles.bundle import MAX_BUNDLE_BYTES, Bundle
from kubyl_tui.olm.bundles.unpacked import IGNORED, read_leniently, read_manifest
from kubyl_tui.olm.csvs import described_crds

MAX_FILES = 2_000
Files = Iterable[tuple[str, bytes]]
"""Names and contents."""


def read_folder(folder: Path) -> Bundle:
    """A folder with `manifests/` and `metadata/`, or one that holds the manifests itself."""
    if not folder.is_dir():
        raise BadInput(f"{folder}: {'not a' if folder.exists() else 'no such'} folder")
    if folder.name == "manifests" and (folder.parent / "metadata").is_dir():
        folder = folder.parent
    manifests = folder / "manifests" if (folder / "manifests").is_dir() else folder
    return from_files(str(folder), _files(manifests), _files(folder / "metadata"))


def from_files(
    origin: str,
    manifests: Files,
    metadata: Files,
    properties: list[Json] | None = None,
    *,
    olm_v1: bool = False,
) -> Bundle:
    """`properties` are a catalog's, which win over the bundle's own.

    OLM v0 takes one object from each file, and OLM v1 all of them.
    """
    notes: list[Finding] = []
    about = _metadata(metadata, notes)
    # A dependency's type is the property that it requires, and OLM spells it so once resolved.
    required = [
        entry
        | {"type": f"{entry.get('type')}.required".replace("constraint.required", "constraint")}
        for entry in about.get("dependencies", ())
    ]
    properties = properties or [*about.get("properties", ()), *required]
    documents = list(_objects(manifests, notes, olm_v1))
    try:
        bundle = Bundle.of(origin, documents, properties, about.get("annotations"))
        for name in (owned["name"] for owned in described_crds(bundle.csv, "owned")):
            if name not in bundle.crds:
                raise BadInput(f"{origin}: the CSV owns the CRD {name}, which no file holds")
    except BadInput as error:
        causes = [f"{note.subject}: {note.message}" for note in notes if note.check == IGNORED]
        raise BadInput(". ".join([str(error), *causes[:1]])) from None
    notes = [replace(note, subject=note.subject.removeprefix(f"{origin}/")) for note in notes]
    return replace(_never_stored(bundle), notes=notes)


def from_embedded(name: str, manifests: list[bytes], properties: list[Json]) -> Bundle:
    """Of a catalog entry's `olm.bundle.object` properties."""
    check_size(sum(map(len, manifests)), MAX_BUNDLE_BYTES, name)
    if not all(manifests):
        raise BadInput(f"{name}: a manifest is not base64")
    files = ((f"{name}/{number}.yaml", each) for number, each in enumerate(manifests, 1))
    return from_files(name, files, (), properties)


def _never_stored(bundle: Bundle) -> Bundle:
    """A file's `status` is whatever a generator left there; only the storage version is known."""
    crds = {
        name: replace(crd, stored_versions=(crd.storage,) if crd.storage else ())
        for name, crd in bundle.crds.items()
    }
    return replace(bundle, crds=crds)


def check_count(files: int, origin: str) -> None:
    if files > MAX_FILES:
        raise BadInput(f"{origin}: holds more than the limit of {MAX_FILES:,} files")


def _files(folder: Path) -> Iterator[tuple[str, bytes]]:
    files = files_at(folder) if folder.is_dir() else []
    check_count(len(files), str(folder))
    for file, content in read_contents(files, MAX_BUNDLE_BYTES, str(folder)):
        yield str(file), content


def _objects(files: Files, notes: list[Finding], every: bool) -> Iterator[tuple[str, Json]]:
    seen: dict[tuple[str, str], tuple[str, Json]] = {}
    for file, content in files:
        try:
            found, noted = (read_leniently if every else read_manifest)(file, content)
        except BadInput:
            if every or is_document_name(file):
                raise
            continue  # OLM v0 passes over such a file as a README.
        notes += noted
        for document in unpack_lists(found):
            if missing := missing_identity(document):
                if isinstance(document, dict) and document.keys() & {"metadata", "spec", "rules"}:
                    raise BadInput(f"{file}: a document has no {missing[0]}")
                continue
            identity = document["kind"], name_of(document)
            first, earlier = seen.setdefault(identity, (file, document))
            if earlier is document:
                yield file, document
            elif earlier != document:
                raise BadInput(f"{' '.join(identity)} differs between {first} and {file}")


def _metadata(files: Files, notes: list[Finding]) -> Json:
    found: Json = {}
    for file, content in files:
        documents, noted = read_leniently(file, content)
        notes += noted
        for document in documents:
            if isinstance(annotations := dig(document, "annotations"), dict):
                found["annotations"] = annotations
            for key in ("dependencies", "properties"):
                entries = dig(document, key, default=[])
                if not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
                    raise BadInput(f"{file}: {key} must be a list of types and values")
                found[key] = [*found.get(key, ()), *entries]
    return found
