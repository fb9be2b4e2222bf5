"""The sample catalog, in the forms that OLM leaves on a cluster."""

import gzip
import hashlib
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.objects import Json, Resource, name_of
from kubyl_tui.operators import kinds
from kubyl_tui.sandbox.crds import OPEN, crd, new

NAMESPACE = "olm"
NAME = "sample-catalog"
PACKAGE_ANNOTATION = "operators.operatorframework.io.bundle.package.v1"
_MODES = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")


def catalog_objects() -> Iterator[Json]:
    spec = {"sourceType": "grpc", "displayName": "Sample Operators", "publisher": "kubyl-tui"}
    spec["image"] = "registry.example.com/samples/catalog:latest"
    status = {"connectionState": {"lastObservedState": "READY"}}
    yield new(kinds.CATALOG_SOURCES, NAME, NAMESPACE, spec=spec, status=status)
    for package, about in read_file(Path(__file__).with_name("operators.yaml"))[0].items():
        release: Json = {}
        previous = ""
        for version, changes in about["releases"].items():
            release |= changes
            csv, definition = _bundle(package, about, version, release, previous)
            yield _unpacked(package, [csv, definition])
            previous = name_of(csv)
        yield _package_manifest(package, previous)


def _bundle(package: str, about: Json, version: str, release: Json, old: str) -> tuple[Json, Json]:
    kind, stored = about["kind"], list(release["api"])[-1]
    api = Resource(f"{package}.example.com", stored, about.get("plural", f"{kind.lower()}s"), kind)
    schemas = {
        name: {"type": "object", "properties": {"spec": {"type": "object"} | spec, "status": OPEN}}
        for name, spec in release["api"].items()
    }
    rule = {"apiGroups": [api.group], "resources": [api.plural], "verbs": ["get", "list", "watch"]}
    image = f"registry.example.com/samples/{package}:{release.get('image_tag', version)}"
    install = {
        "permissions": [{"serviceAccountName": package, "rules": [rule]}],
        "clusterPermissions": [
            {"serviceAccountName": package, "rules": release.get("cluster_rules", [])}
        ],
        "deployments": [{"name": package, "spec": workload(package, image)}],
    }
    spec = {
        "displayName": package.title(),
        "version": version,
        "replaces": old,
        "provider": {"name": "Example Works"},
        "installModes": [{"type": mode, "supported": True} for mode in _MODES],
        "customresourcedefinitions": {
            "owned": [{"name": str(api), "kind": kind, "version": stored}]
        },
        "install": {"strategy": "deployment", "spec": install},
    }
    csv = new(kinds.CSVS, f"{package}.v{version}", spec=spec)
    csv["metadata"]["annotations"] = {"description": about["about"]}
    return csv, crd(api, schemas)


def workload(name: str, image: str) -> Json:
    """The spec of a Deployment with one container."""
    pod = {"containers": [{"name": "main", "image": image}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}


def _unpacked(package: str, manifests: list[Json]) -> Json:
    image = f"registry.example.com/samples/{name_of(manifests[0])}"
    files = {
        f"{name_of(obj)}.yaml": b64encode(b64encode(gzip.compress(to_yaml(obj).encode(), mtime=0)))
        for obj in manifests
    }
    name = hashlib.sha256(image.encode()).hexdigest()[:63]
    data = {key: value.decode() for key, value in files.items()}
    config_map = new(CONFIG_MAPS, name, NAMESPACE, binaryData=data)
    config_map["metadata"]["annotations"] = {
        "olm.contentEncoding": "gzip+base64",
        "olm.sourceImage": image,
        PACKAGE_ANNOTATION: package,
    }
    return config_map


def _package_manifest(package: str, head: str) -> Json:
    status = {
        "packageName": package,
        "catalogSource": NAME,
        "catalogSourceNamespace": NAMESPACE,
        "defaultChannel": "stable",
        "channels": [{"name": "stable", "currentCSV": head}],
    }
    manifest = new(kinds.PACKAGE_MANIFESTS, package, NAMESPACE, status=status)
    manifest["metadata"]["labels"] = {"catalog": NAME, "catalog-namespace": NAMESPACE}
    return manifest
