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
OPERATORS = "operators.yaml"
_MODES = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")
# PackageManifests are custom resources here, so two catalogs with a package of the same name need
# two namespaces.
CATALOGS = {NAME: (NAMESPACE, "Sample Operators"), "team-catalog": ("research", "Team Operators")}


def catalog_objects() -> Iterator[Json]:
    for name, (namespace, title) in CATALOGS.items():
        spec = {"sourceType": "grpc", "displayName": title, "publisher": "kubyl-tui"}
        spec["image"] = image_of(name)
        status = {"connectionState": {"lastObservedState": "READY"}}
        yield new(NAMESPACES, namespace)
        yield new(kinds.CATALOG_SOURCES, name, namespace, spec=spec, status=status)
    yield from package_objects(OPERATORS)


def image_of(catalog: str) -> str:
    return f"registry.example.com/{catalog.split('-')[0]}s/catalog:latest"


def packages_in(file: str) -> Json:
    packages: Json = read_file(Path(__file__).with_name(file))[0]
    return packages


def package_objects(file: str) -> Iterator[Json]:
    for package, about in packages_in(file).items():
        bundles = bundles_of(package, about)
        yield from (_unpacked(package, bundle) for bundle in bundles.values())
        csvs = {version: bundle[0] for version, bundle in bundles.items()}
        for catalog in about.get("catalogs", [NAME]):
            yield _package_manifest(package, about, csvs, catalog)


def bundles_of(package: str, about: Json) -> dict[str, list[Json]]:
    """The package's bundles by version, the oldest first."""
    release: Json = {"kinds": list(about["kinds"])}
    bundles, previous = {}, ""
    for version, changes in about["releases"].items():
        release |= changes
        replaced = changes.get("replaces", previous)
        old = replaced and f"{package}.v{replaced}"
        bundles[version], previous = _bundle(package, about, version, release, old), version
    return bundles


def channels_of(about: Json) -> dict[str, list[str]]:
    """Each channel's versions, the head first. The first channel is the default."""
    versions = list(about["releases"])[::-1]
    channels = {}
    for name, span in about.get("channels", {"stable": versions[0]}).items():
        first, _, head = span.rpartition(" to ")
        channels[name] = versions[versions.index(head) : versions.index(first or versions[-1]) + 1]
    return channels


def _bundle(package: str, about: Json, version: str, release: Json, old: str) -> list[Json]:
    """A CSV, then its CRDs."""
    group, stored = f"{package}.example.com", list(release["api"])[-1]
    apis = [
        Resource(group, stored, dig(about, "plurals", kind, default=f"{kind.lower()}s"), kind)
        for kind in release["kinds"]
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

    def channel(name: str, versions: list[str]) -> Json:
        head = versions[0]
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

    namespace, title = CATALOGS[catalog]
    channels = channels_of(about)
    status = deprecation("package") | {
        "packageName": package,
        "catalogSource": catalog,
        "catalogSourceNamespace": namespace,
        "catalogSourceDisplayName": title,
        "provider": csvs[list(csvs)[-1]]["spec"]["provider"],
        "defaultChannel": next(iter(channels)),
        "channels": [channel(*each) for each in sorted(channels.items())],
    }
    manifest = new(kinds.PACKAGE_MANIFESTS, package, namespace, status=status)
    manifest["metadata"]["labels"] = {"catalog": catalog, "catalog-namespace": namespace}
    # With this owner, deleting a catalog deletes its packages, as on the real package server.
    owner = {"apiVersion": kinds.CATALOG_SOURCES.api_version, "kind": "CatalogSource"}
    owner |= {"name": catalog, "uid": f"CatalogSource/{namespace}/{catalog}"}
    manifest["metadata"]["ownerReferences"] = [owner]
    return manifest
