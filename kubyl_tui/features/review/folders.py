"""Reviews two bundle folders, with no cluster."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kubyl_kube.documents import files_at, missing_identity, read_contents
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, annotations_of, dig, name_of, text_at
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import NO_CLUSTER, Finding, Level, Section
from kubyl_tui.features.review.checks import judge
from kubyl_tui.features.review.report import Review
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm import csvs
from kubyl_tui.olm.bundles.bundle import MAX_BUNDLE_BYTES, Bundle
from kubyl_tui.olm.bundles.unpacked import IGNORED, read_leniently, read_manifest
from kubyl_tui.olm.csvs import described_crds
from kubyl_tui.olm.plans import Move

MAX_FILES = 2_000
_PACKAGE = "operators.operatorframework.io.bundle.package.v1"


def review_bundles(old: Bundle, new: Bundle) -> Review:
    package = text_at(new.annotations, _PACKAGE) or csvs.package_of(new.csv)
    if (old_package := text_at(old.annotations, _PACKAGE)) not in ("", package) and new.annotations:
        raise BadInput(f"the bundles are of two packages, {old_package} and {package}")
    version, from_version = csvs.version_of(new.csv), csvs.version_of(old.csv)
    move = Move(package, name_of(new.csv), version, name_of(old.csv), from_version)
    pairs = [CrdPair(name, old.crds.get(name), new.crds.get(name)) for name in old.crds | new.crds]
    instances = NO_CLUSTER.finding(Section.INSTANCES, "instances", package, "existing instances")
    upgrade = Upgrade(move, old, new, new.properties, pairs)
    return Review([judge(upgrade, Surroundings(), [instances, _edge(old, new)])])


def _edge(old: Bundle, new: Bundle) -> Finding:
    name, skip_range = name_of(old.csv), annotations_of(new.csv).get("olm.skipRange")
    if csvs.replaces(new.csv) == name:
        message = f"The CSV replaces {name}."
    elif name in new.spec.get("skips", ()):
        message = f"The CSV skips {name}."
    else:
        other = f"its skipRange {skip_range}, or the catalog," if skip_range else "the catalog"
        message = f"The CSV does not name {name}, so {other} must supply the edge."
    return Finding(Section.COMPATIBILITY, Level.INFO, "upgrade-edge", name_of(new.csv), message)


def read_bundle(folder: Path) -> Bundle:
    """A folder with `manifests/` and `metadata/`, or one that holds the manifests itself."""
    if not folder.is_dir():
        raise BadInput(f"{folder}: {'not a' if folder.exists() else 'no such'} folder")
    if folder.name == "manifests" and (folder.parent / "metadata").is_dir():
        folder = folder.parent
    manifests = folder / "manifests" if (folder / "manifests").is_dir() else folder
    notes: list[Finding] = []
    metadata = _metadata(folder / "metadata", notes)
    # A dependency's type is the property that it requires, and OLM spells it so once resolved.
    required = [
        entry
        | {"type": f"{entry.get('type')}.required".replace("constraint.required", "constraint")}
        for entry in metadata.get("dependencies", ())
    ]
    properties = [*metadata.get("properties", ()), *required]
    documents = list(_manifests(manifests, notes))
    try:
        bundle = Bundle.of(str(folder), documents, properties, metadata.get("annotations"))
        for name in (owned["name"] for owned in described_crds(bundle.csv, "owned")):
            if name not in bundle.crds:
                raise BadInput(f"{folder}: the CSV owns the CRD {name}, which no file holds")
    except BadInput as error:
        causes = [f"{note.subject}: {note.message}" for note in notes if note.check == IGNORED]
        raise BadInput(". ".join([str(error), *causes[:1]])) from None
    # A file's `status` is whatever a generator left there; only the storage version is known.
    crds = {
        name: replace(crd, stored_versions=(crd.storage,) if crd.storage else ())
        for name, crd in bundle.crds.items()
    }
    # An object that will never be installed is a fault that the bundle's author can still mend.
    notes = [
        replace(
            note,
            level=Level.WARNING if note.check == IGNORED else note.level,
            subject=note.subject.removeprefix(f"{folder}/"),
        )
        for note in notes
    ]
    return replace(bundle, crds=crds, notes=notes)


def _files(folder: Path) -> Iterator[tuple[Path, bytes]]:
    files = files_at(folder) if folder.is_dir() else []
    if len(files) > MAX_FILES:
        raise BadInput(f"{folder}: holds more than the limit of {MAX_FILES:,} files")
    return read_contents(files, MAX_BUNDLE_BYTES, str(folder))


def _manifests(folder: Path, notes: list[Finding]) -> Iterator[tuple[str, Json]]:
    seen: dict[tuple[str, str], tuple[Path, Json]] = {}
    for file, content in _files(folder):
        document, noted = read_manifest(str(file), content)
        notes += noted
        if missing := missing_identity(document):
            if isinstance(document, dict) and document.keys() & {"metadata", "spec", "rules"}:
                raise BadInput(f"{file}: a document has no {missing[0]}")
            continue
        identity = document["kind"], name_of(document)
        first, earlier = seen.setdefault(identity, (file, document))
        if earlier is document:
            yield str(file), document
        elif earlier != document:
            raise BadInput(f"{' '.join(identity)} is in {first} and, differently, in {file}")


def _metadata(folder: Path, notes: list[Finding]) -> Json:
    found: Json = {}
    for file, content in _files(folder):
        documents, noted = read_leniently(str(file), content)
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
