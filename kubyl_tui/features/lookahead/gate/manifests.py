"""Reads the manifests of a pull request, and sorts them by what the review does with them."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from kubyl_kube import documents, kinds
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import (
    Identity,
    Json,
    Resource,
    dig,
    group_kind,
    key_of,
    name_of,
    namespace_of,
    qualified,
    split_api_version,
    text_at,
    texts_at,
)
from kubyl_tui.domain.findings import quoted
from kubyl_tui.domain.patches import merged
from kubyl_tui.features.lookahead.gate.shapes import SHAPES, check
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, OPERATOR_GROUPS
from widgets.words import several

MOST_BYTES = 64 * 2**20
STANDARD_INPUT = "standard input"
_REVIEWED = {resource.kind.lower(): resource for resource in SHAPES}
_GROUPS = sorted({resource.group for resource in SHAPES})
_OTHER_KINDS = {
    *("OperatorGroup", "InstallPlan", "ClusterServiceVersion", "OperatorCondition", "Operator"),
    *("OLMConfig", "ClusterObjectSet", "ClusterObjectDeployment", "ClusterExtensionRevision"),
}
"""What OLM's API groups have besides the reviewed kinds."""
_POTENT = {(each.group, each.kind): each for each in (OPERATOR_GROUPS, INSTALL_PLANS, CSVS)}
_COMPANIONS = {
    (resource.group, resource.kind): resource
    for resource in (
        *(kinds.NAMESPACES, OPERATOR_GROUPS, kinds.SERVICE_ACCOUNTS, kinds.CONFIG_MAPS),
        *(kinds.SECRETS, kinds.ROLES, kinds.ROLE_BINDINGS),
        *(kinds.CLUSTER_ROLES, kinds.CLUSTER_ROLE_BINDINGS),
    )
}
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_INCLUDES = ("resources", "bases", "components")
_HARMLESS = {
    *("apiVersion", "kind", "metadata", "namespace", "resources", "bases", "commonAnnotations"),
    *("configMapGenerator", "secretGenerator", "generatorOptions", "sortOptions"),
}


class ProposedObject(NamedTuple):
    resource: Resource
    obj: Json
    file: str

    def __str__(self) -> str:
        return f"{self.resource.kind} {qualified(*key_of(self.obj))}"


@dataclass
class ProposedObjects:
    reviewed: dict[Identity, ProposedObject] = field(default_factory=dict)
    companions: list[ProposedObject] = field(default_factory=list, repr=False)
    """What an install needs beside it, such as its OperatorGroup. They count as applied."""
    potent: list[ProposedObject] = field(default_factory=list, repr=False)
    """Not reviewed, though a change to one can stop or upgrade an operator."""
    wrappers: dict[str, list[str]] = field(default_factory=dict)
    """Objects such as Templates and Policies, with the reviewed kinds that they hold."""
    passed_over: Counter[str] = field(default_factory=Counter)

    def take(self, document: Any, file: str, namespace: str) -> None:
        if resource := _reviewed_kind(document):
            check(document, resource, file)
            self._add(ProposedObject(resource, _placed(document, resource, namespace), file))
        elif _is_olms(document) and text_at(document, "kind") not in _OTHER_KINDS:
            kind = quoted(text_at(document, "kind"))
            raise BadInput(f"{file}: {document['apiVersion']} has no kind {kind}")
        elif not documents.missing_identity(document):
            self.passed_over[document["kind"]] += 1
            if resource := _POTENT.get(group_kind(document)):
                self.potent.append(
                    ProposedObject(resource, _placed(document, resource, namespace), file)
                )
            if resource := _COMPANIONS.get(group_kind(document)):
                placed = _placed(document, resource, namespace)
                self.companions.append(ProposedObject(resource, placed, file))
            elif held := sorted(set(_kinds_within(document))):
                self.wrappers[f"{document['kind']} {name_of(document)}"] = held
        elif held := sorted(set(_kinds_within(document))):
            self.wrappers[file] = held

    def _add(self, manifest: ProposedObject) -> None:
        if manifest.resource.namespaced and not namespace_of(manifest.obj):
            raise BadInput(f"{manifest.file}: {manifest} has no namespace; name one with -n")
        first = self.reviewed.setdefault(Identity.of(manifest.obj), manifest)
        if first.obj != manifest.obj:
            files = " and ".join(dict.fromkeys([first.file, manifest.file]))
            raise BadInput(
                f"{manifest} is in {files} twice, and the two differ. Pass only the manifests of"
                " one cluster"
            )


def read_manifests(places: Sequence[Path], namespace: str = "") -> ProposedObjects:
    """Files, folders, or `-`. `namespace` is for the objects that name none."""
    found, kustomizations = ProposedObjects(), {}
    for place in dict.fromkeys(places):
        objects = 0
        for file, parsed in _documents_at(place):
            if Path(file).name in _KUSTOMIZATIONS:
                kustomizations[Path(file).parent] = parsed[0] if parsed else {}
                continue
            for document in documents.unpack_lists(parsed):
                found.take(document, file, namespace)
                objects += not documents.missing_identity(document)
        # A renderer that failed leaves its pipe empty, which must not pass for "no change".
        if not (objects or kustomizations):
            name = STANDARD_INPUT if str(place) == "-" else place
            raise BadInput(f"{name}: holds no Kubernetes objects")
    for folder, kustomization in kustomizations.items():
        if why := _needs_building(folder, kustomization, found, places):
            raise BadInput(
                f"{folder}: its kustomization {why}, so the files are not what is applied. Run:"
                f" kubectl kustomize {folder} | kubyl-tui review -f -"
            )
    return found


def _documents_at(place: Path) -> Iterator[tuple[str, list[Any]]]:
    if str(place) == "-":
        data = documents.read_within(sys.stdin.buffer, STANDARD_INPUT, MOST_BYTES)
        yield STANDARD_INPUT, documents.parse(data, STANDARD_INPUT)
        return
    files = documents.files_at(
        place, lambda name: documents.is_document_name(name) or name in _KUSTOMIZATIONS
    )
    for file, parsed in documents.read_files(files, MOST_BYTES, str(place)):
        yield str(file), parsed


def _reviewed_kind(document: Any) -> Resource | None:
    """Other projects have Subscriptions too. A slip in one of OLM's must not pass for theirs."""
    group = split_api_version(_folded(document, "apiVersion"))[0]
    is_named = any(word in group for word in ("coreos", "operatorframework"))
    if "." in group and not (is_named or get_close_matches(group, _GROUPS, 1, 0.85)):
        return None
    near = get_close_matches(_folded(document, "kind"), _REVIEWED, 1, 0.88)
    return _REVIEWED[near[0]] if near else None


def _folded(document: Any, key: str) -> str:
    """Without regard to case or to the width of letters, in the key as in its value."""

    def fold(text: object) -> str:
        return normalize("NFKC", str(text)).lower()

    keys = document if isinstance(document, dict) else ()
    return next((fold(text_at(document, each)) for each in keys if fold(each) == key.lower()), "")


def _is_olms(document: Any) -> bool:
    return split_api_version(text_at(document, "apiVersion"))[0] in _GROUPS


def _kinds_within(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and "spec" in value and (resource := _reviewed_kind(value)):
        yield resource.kind
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _kinds_within(member)


def _placed(obj: Json, resource: Resource, namespace: str) -> Json:
    """The API server drops a status, and the namespace of a cluster-scoped object."""
    home = (namespace_of(obj) or namespace) if resource.namespaced else ""
    return merged(obj, {"metadata": {"namespace": home or None}, "status": None})


def _needs_building(
    folder: Path, kustomization: Any, found: ProposedObjects, places: Sequence[Path]
) -> str:
    """How it alters what was read, or brings more; empty if it does neither."""
    included = [folder / each for key in _INCLUDES for each in texts_at(kustomization, key)]
    roots = [place.resolve() for place in places]
    for each in included:
        if not (each.exists() and any(map(each.resolve().is_relative_to, roots))):
            return "includes files from elsewhere"
    if dig(kustomization, "helmCharts") or dig(kustomization, "generators"):
        return "generates objects"
    is_overlay = any(not each.resolve().is_relative_to(folder.resolve()) for each in included)
    own = [
        each
        for each in found.reviewed.values()
        if is_overlay or Path(each.file).is_relative_to(folder)
    ]
    home = text_at(kustomization, "namespace")
    if home and any(namespace_of(each.obj) not in ("", home) for each in own):
        return f"moves them to the namespace {home}"
    altering = sorted(map(str, set(kustomization) - _HARMLESS)) if own and included else []
    return f"has {several(altering)}" if altering else ""
