"""The sample catalog, in the forms that OLM leaves on a cluster."""

import gzip
import hashlib
import json
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.kinds import CONFIG_MAPS, NAMESPACES
from kubyl_kube.objects import Json, Resource, dig, name_of, new
from kubyl_tui.olm import kinds
from kubyl_tui.sandbox.crds import OPEN, crd

NAMESPACE = "olm"
NAME = "sample-catalog"
PACKAGE_ANNOTATION = "operators.operatorframework.io.bundle.package.v1"
_MODES = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")
# A CRD serves the packages here, so one name in two catalogs takes two namespaces.
_CATALOGS = {NAME: (NAMESPACE, "Sample Operators"), "team-catalog": ("research", "Team Operators")}


def catalog_objects() -> Iterator[Json]:
    for name, (namespace, title) in _CATALOGS.items():
        spec = {"sourceType": "grpc", "displayName": title, "publisher": "kubyl-tui"}
        spec["image"] = f"registry.example.com/{name.split('-')[0]}s/catalog:latest"
        status = {"connectionState": {"lastObservedState": "READY"}}
        yield new(NAMESPACES, namespace)
        yield new(kinds.CATALOG_SOURCES, name, namespace, spec=spec, status=status)
    for package, about in read_file(Path(__file__).with_name("operators.yaml"))[0].items():
        release: Json = {}
        csvs: dict[str, Json] = {}
        previous = ""
        for version, changes in about["releases"].items():
            release |= changes
            bundle = _bundle(package, about, version, release, previous)
            yield _unpacked(package, bundle)
            csvs[version], previous = bundle[0], name_of(bundle[0])
        for catalog in about.get("catalogs", [NAME]):
            yield _package_manifest(package, about, csvs, catalog)


def _bundle(package: str, about: Json, version: str, release: Json, old: str) -> list[Json]:
    """A CSV, then its CRDs."""
    group, stored = f"{package}.example.com", list(release["api"])[-1]
    apis = [
        Resource(group, stored, dig(about, "plurals", kind, default=f"{kind.lower()}s"), kind)
        for kind in about["kinds"]
    ]
    schemas = {
        name: {"type": "object", "properties": {"spec": {"type": "object"} | spec, "status": OPEN}}
        for name, spec in release["api"].items()
    }
    plurals = [api.plural for api in apis]
    rule = {"apiGroups": [group], "resources": plurals, "verbs": ["get", "list", "watch"]}
    image = f"registry.example.com/samples/{package}:{release.get('image_tag', version)}"
    install = {
        "permissions": [{"serviceAccountName": package, "rules": [rule]}],
        "clusterPermissions": [
            {"serviceAccountName": package, "rules": release.get("cluster_rules", [])}
        ],
        "deployments": [{"name": package, "spec": workload(package, image)}],
    }
    modes = about.get("modes", _MODES)
    spec = {
        "displayName": package.title(),
        "version": version,
        "replaces": old,
        "provider": {"name": about.get("provider", "Example Works")},
        "keywords": about["keywords"],
        "installModes": [{"type": mode, "supported": mode in modes} for mode in _MODES],
        "customresourcedefinitions": {
            "owned": [{"name": str(api), "kind": api.kind, "version": stored} for api in apis]
        },
        "install": {"strategy": "deployment", "spec": install},
    }
    spec |= _present(
        description=about.get("description"), minKubeVersion=about.get("min_kubernetes")
    )
    csv = new(kinds.CSVS, f"{package}.v{version}", spec=spec)
    examples = [new(api, "example", spec=about["kinds"][api.kind]) for api in apis]
    csv["metadata"]["annotations"] = {
        "description": about["about"],
        "categories": about["categories"],
        "capabilities": about.get("capabilities", "Basic Install"),
        "alm-examples": json.dumps(examples, indent=2),
    } | _present(**{"operatorframework.io/suggested-namespace": about.get("namespace")})
    csv["metadata"]["annotations"] |= release.get("annotations", {})
    return [csv, *(crd(api, schemas) for api in apis)]


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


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


def _package_manifest(package: str, about: Json, csvs: dict[str, Json], catalog: str) -> Json:
    def deprecation(subject: str) -> Json:
        message = dig(about, "deprecated", subject)
        return _present(deprecation=message and {"message": message})

    def channel(name: str, head: str) -> Json:
        versions = list(csvs)[list(csvs).index(head) :: -1]
        described = {
            k: v for k, v in csvs[head]["spec"].items() if k not in ("install", "replaces")
        }
        return deprecation(name) | {
            "name": name,
            "currentCSV": name_of(csvs[head]),
            "currentCSVDesc": described | {"annotations": csvs[head]["metadata"]["annotations"]},
            "entries": [
                {"name": name_of(csvs[v]), "version": v} | deprecation(v) for v in versions
            ],
        }

    namespace, title = _CATALOGS[catalog]
    heads = about.get("channels", {"stable": list(csvs)[-1]})
    status = deprecation("package") | {
        "packageName": package,
        "catalogSource": catalog,
        "catalogSourceNamespace": namespace,
        "catalogSourceDisplayName": title,
        "provider": csvs[list(csvs)[-1]]["spec"]["provider"],
        "defaultChannel": next(iter(heads)),
        "channels": [channel(name, head) for name, head in sorted(heads.items())],
    }
    manifest = new(kinds.PACKAGE_MANIFESTS, package, namespace, status=status)
    manifest["metadata"]["labels"] = {"catalog": catalog, "catalog-namespace": namespace}
    # So that its packages go with a catalog, as they do from the real package server.
    owner = {"apiVersion": kinds.CATALOG_SOURCES.api_version, "kind": "CatalogSource"}
    owner |= {"name": catalog, "uid": f"CatalogSource/{namespace}/{catalog}"}
    manifest["metadata"]["ownerReferences"] = [owner]
    return manifest
