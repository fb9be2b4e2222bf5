"""Plain manifests as people save them, made fit for a revision."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kubyl_kube.documents import files_at, missing_identity, read_files, unpack_lists
from kubyl_kube.errors import BadInput, NotServed
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Identity, Json, dig, group_kind, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.masking import LAST_APPLIED, is_secret
from kubyl_tui.features.revisions.standing import JOB_TTL, is_repeating_job
from reconciler import api
from reconciler.ownership import with_data_encoded

MAX_MANIFESTS_BYTES = 64 * 2**20
_KEPT_METADATA = ("name", "namespace", "labels", "annotations")
_SERVER_METADATA = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "selfLink",
    "generateName",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
]
_FORBIDDEN_METADATA = ("finalizers", "ownerReferences")
_SERVER_ANNOTATIONS = (LAST_APPLIED, "deployment.kubernetes.io/revision", api.REVISION_ANNOTATION)


@dataclass
class Manifests:
    found: list[tuple[Path, Json]] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list)
    """Whatever was passed over or altered, for the preview."""


def read_manifests(path: Path) -> Manifests:
    """Raises `BadInput` for anything that looks like a manifest and cannot be used."""
    result = Manifests()
    files = files_at(path)
    for file, documents in read_files(files, MAX_MANIFESTS_BYTES, str(path)):
        for number, document in enumerate(unpack_lists(documents), 1):
            place = f"{file}: document {number}"
            if _is_manifest(document, place):
                result.found.append((file, _cleaned(document, place, result.notes)))
            else:
                result.notes.append(f"Skipped document {number} of {file.name}: no manifest")
    if not result.found:
        raise BadInput(f"{path}: holds no Kubernetes manifests")
    others = sorted({file for file in path.glob("[!.]*") if file.is_file()} - set(files))
    if others:
        result.notes.append(f"Not YAML or JSON, so not read: {', '.join(f.name for f in others)}")
    return result


def _is_manifest(document: Any, place: str) -> bool:
    if not isinstance(document, dict) or not document.keys() & {"apiVersion", "kind", "metadata"}:
        return False
    if document.get("kind") == "Kustomization":
        raise BadInput(
            f"{place} is a Kustomization; save the output of `kubectl kustomize` instead"
        )
    if group_kind(document) == (api.GROUP, api.DEPLOYMENTS.kind):
        raise BadInput(f"{place} is a ClusterObjectDeployment already; use `kubectl apply` for it")
    if missing := missing_identity(document):
        raise BadInput(f"{place} has no {missing[0]}, or one that is not text")
    texts: list[tuple[str, ...]] = [("metadata", "labels"), ("metadata", "annotations")]
    if is_secret(document) or group_kind(document) == ("", "ConfigMap"):
        texts += [("data",), ("stringData",)]
    for steps in texts:
        values = dig(document, *steps, default={})
        if not isinstance(values, dict):
            raise BadInput(f"{place}: {'.'.join(steps)} must be a map")
        for key, value in values.items():
            if not isinstance(value, str):
                raise BadInput(f"{place}: {'.'.join(steps)}.{key} must be text; put it in quotes")
    if not isinstance(dig(document, "metadata", "namespace", default=""), str):
        raise BadInput(f"{place}: metadata.namespace must be text; put it in quotes")
    return True


def _cleaned(document: Json, place: str, notes: list[str]) -> Json:
    """Without what `kubectl get -o yaml` adds, which a revision may not hold."""
    saved = document["metadata"]
    if odd := saved.keys() - {*_KEPT_METADATA, *_SERVER_METADATA, *_FORBIDDEN_METADATA}:
        raise BadInput(f"{place}: metadata.{min(odd)} is not a metadata field")
    if dropped := [key for key in _FORBIDDEN_METADATA if saved.get(key)]:
        notes.append(f"Left out the {' and '.join(dropped)} of {Identity.of(document)}")
    annotations = (saved.get("annotations") or {}).items()
    metadata = saved | {
        "annotations": {k: v for k, v in annotations if k not in _SERVER_ANNOTATIONS}
    }
    manifest = {key: value for key, value in document.items() if key != "status"}
    manifest["metadata"] = {key: metadata[key] for key in _KEPT_METADATA if metadata.get(key)}
    exported_service = "uid" in saved and group_kind(manifest) == ("", "Service")
    if exported_service and dig(manifest, "spec", "clusterIP", default="None") != "None":
        manifest["spec"] = {k: v for k, v in manifest["spec"].items() if "clusterIP" not in k}
        notes.append(f"Left out the cluster IP that {Identity.of(document)} was given")
    if is_repeating_job(manifest):
        manifest["spec"] = {k: v for k, v in manifest["spec"].items() if k != JOB_TTL}
        notes.append(
            f"Left out the {JOB_TTL} of {Identity.of(document)}, which would make the Job run"
            " again each time that it expires"
        )
    return with_data_encoded(manifest)


async def placed(source: Source, manifests: Manifests, namespace: str) -> list[Json]:
    """Each object once, with a namespace exactly when its kind has one."""
    defined = {
        (text_at(crd, "spec", "group"), text_at(crd, "spec", "names", "kind")): crd
        for _, crd in manifests.found
        if group_kind(crd) == (CRDS.group, CRDS.kind)
    }
    distinct: dict[Identity, tuple[Path, Json]] = {}
    for file, manifest in manifests.found:
        if crd := defined.get(group_kind(manifest)):
            namespaced = text_at(crd, "spec", "scope") == "Namespaced"
        else:
            try:
                resource = await source.resolve(manifest["apiVersion"], manifest["kind"])
            except NotServed as error:
                raise BadInput(f"{file}: {error}, and no CRD among the files defines it") from None
            namespaced = resource.namespaced
        metadata = {k: v for k, v in manifest["metadata"].items() if k != "namespace"}
        if namespaced:
            metadata["namespace"] = namespace_of(manifest) or namespace
            if not metadata["namespace"]:
                raise BadInput(f"{file}: {Identity.of(manifest)} names no namespace; give one here")
        manifest = manifest | {"metadata": metadata}
        identity = Identity.of(manifest)
        if identity in distinct:
            first_file, first = distinct[identity]
            if first != manifest:
                raise BadInput(f"{identity} differs between {first_file} and {file}")
            manifests.notes.append(
                f"{identity} appears twice with the same content, and is used once"
            )
        distinct[identity] = file, manifest
    return [manifest for _, manifest in distinct.values()]
