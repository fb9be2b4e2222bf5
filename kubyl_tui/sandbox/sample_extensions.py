"""OLM v1 in the sandbox: its two CRDs, an invented catalog, and extensions in several states."""

import hashlib
from collections.abc import Iterator
from datetime import datetime, timedelta

import orjson

from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import Json, Resource, format_time, new
from kubyl_tui.olm.content.extraction import keep_bundle
from kubyl_tui.olm.fbc import store
from kubyl_tui.olm.fbc.indexing import Indexer
from kubyl_tui.olm.fbc.packages import CatalogPackage
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.sandbox import extension_stand_in
from kubyl_tui.sandbox.crds import OPEN, crd

_ALL, _OWN = ["AllNamespaces"], ["OwnNamespace", "SingleNamespace"]
_PACKAGES: dict[str, Json] = {
    "beacon": {
        "about": "Sends a signal when a workload goes quiet.",
        "category": "Monitoring",
        "kinds": {"1.0.0": ["Signal", "Flare"], "2.0.0": ["Signal"]},
        "channels": {"stable": ["1.0.0", "1.1.0", "1.1.1", "2.0.0"], "fast": ["2.0.0", "2.1.0"]},
        "skipRange": {"1.1.1": ">=1.0.0 <1.1.1"},
        "deprecated": {"1.1.0": "It loses signals under load. Use 1.1.1."},
    },
    "compass": {
        "about": "Points traffic at the nearest healthy backend.",
        "category": "Networking",
        "kinds": {"0.8.0": ["Bearing"]},
        "channels": {"stable": ["0.8.0", "0.9.0"]},
    },
    "sextant": {
        "about": "Measures how far each node's clock has drifted.",
        "category": "Monitoring",
        "kinds": {"1.4.0": ["Sighting"]},
        "channels": {"stable": ["1.4.0", "2.0.0", "3.0.0"]},
    },
    "mooring": {
        "about": "Keeps volumes attached while their pods move.",
        "category": "Storage",
        "kinds": {"0.3.0": ["Berth"]},
        "channels": {"stable": ["0.3.0"]},
        "requires": "compass",
    },
    "buoy": {
        "about": "Marks the namespaces that are safe to deploy to.",
        "category": "Developer Tools",
        "kinds": {"1.0.0": ["Marker"]},
        "channels": {"stable": ["1.0.0", "1.1.0"]},
    },
    "porthole": {
        "about": "Gives one team a view of its own namespace.",
        "category": "Developer Tools",
        "kinds": {"0.5.0": ["View"]},
        "channels": {"stable": ["0.5.0"]},
        "modes": _OWN,
    },
}
CATALOG = "sample-extensions"
# For each extension: its package, then each version that its spec has asked for.
_EXTENSIONS = {
    "beacon": ["1.0.0"],
    "compass": [""],
    "sextant": ["1.4.0", "3.0.0"],
    "mooring": ["0.3.0"],
}
_FLARES = Resource("beacon.example.com", "v1", "flares", "Flare")
_SIGNALS = Resource("beacon.example.com", "v1", "signals", "Signal")


def catalog_records() -> Iterator[Json]:
    """As catalogd would serve them. Each bundle goes in the disk cache, as no registry runs."""
    for name, package in _PACKAGES.items():
        yield {"schema": "olm.package", "name": name, "defaultChannel": "stable"}
        for channel, versions in package["channels"].items():
            entries = [
                {"name": f"{name}.v{version}", "replaces": older and f"{name}.v{older}"}
                | {"skipRange": package.get("skipRange", {}).get(version, "")}
                for older, version in zip(["", *versions], versions, strict=False)
            ]
            yield {"schema": "olm.channel", "package": name, "name": channel, "entries": entries}
        provided: list[str] = []
        for version in sorted({v for versions in package["channels"].values() for v in versions}):
            provided = package["kinds"].get(version, provided)
            yield _bundle(name, package, version, provided)
        notices = [
            {"reference": {"schema": "olm.bundle", "name": f"{name}.v{version}"}, "message": why}
            for version, why in package.get("deprecated", {}).items()
        ]
        yield {"schema": "olm.deprecations", "package": name, "entries": notices}


def _bundle(name: str, package: Json, version: str, provided: list[str]) -> Json:
    group = f"{name}.example.com"
    owned = [{"name": f"{k.lower()}s.{group}", "kind": k, "version": "v1"} for k in provided]
    metadata = {
        "displayName": name.title(),
        "description": f"{package['about']}\n\nAn invented operator for OLM v1.",
        "provider": {"name": "Sample"},
        "annotations": {"description": package["about"], "categories": package["category"]},
        "installModes": [{"type": mode, "supported": True} for mode in package.get("modes", _ALL)],
        "crdDescriptions": {"owned": owned},
    }
    properties = [
        ("olm.package", {"packageName": name, "version": version}),
        ("olm.csv.metadata", metadata),
        *(("olm.gvk", {"group": group, "kind": kind, "version": "v1"}) for kind in provided),
    ]
    if needed := package.get("requires"):
        properties.append(
            ("olm.package.required", {"packageName": needed, "versionRange": ">0.1.0"})
        )
    digest = keep_bundle(_manifests(name, version, metadata))
    return {
        "schema": "olm.bundle",
        "package": name,
        "name": f"{name}.v{version}",
        "image": f"registry.example.com/samples/{name}-bundle@{digest}",
        "properties": [{"type": kind, "value": value} for kind, value in properties],
    }


def _manifests(name: str, version: str, metadata: Json) -> list[Json]:
    """The CSV and CRDs of a bundle, as the stand-in installs them."""
    owned = metadata["crdDescriptions"]["owned"]
    deployments = [{"name": name, "spec": extension_stand_in.workload_of(name, version)}]
    spec = {
        "version": version,
        "installModes": metadata["installModes"],
        "customresourcedefinitions": {"owned": owned},
        "install": {"strategy": "deployment", "spec": {"deployments": deployments}},
    }
    crds = (extension_stand_in.crd_of(f"{name}.example.com", each["kind"]) for each in owned)
    return [new(CSVS, f"{name}.v{version}", spec=spec), *crds]


def indexed() -> tuple[str, dict[str, CatalogPackage]]:
    """The sample catalog's digest and packages."""
    lines, indexer = [orjson.dumps(record) for record in catalog_records()], Indexer()
    indexer.add(lines)
    return f"sha256:{hashlib.sha256(b''.join(lines)).hexdigest()}", indexer.packages()


def extension_crds() -> list[Json]:
    """Shaped like the experimental release: no service account is needed, and `config` exists."""
    fields = dict.fromkeys(("source", "config", "install", "serviceAccount"), OPEN)
    spec = {
        "type": "object",
        "required": ["namespace", "source"],
        "properties": fields | {"namespace": {"type": "string"}},
    }
    extension = {"type": "object", "properties": {"spec": spec, "status": OPEN}}
    made = [
        crd(kinds.CLUSTER_EXTENSIONS, {"v1": extension}),
        crd(kinds.CLUSTER_CATALOGS, {"v1": OPEN}),
    ]
    return [each | {"spec": each["spec"] | {"scope": "Cluster"}} for each in made]


def extension_objects(now: datetime) -> list[Json]:
    """Also puts the catalog's content in the disk cache, since no catalogd runs here."""
    digest, packages = indexed()
    store.remember(digest, packages)
    then, image = now - timedelta(days=5), f"registry.example.com/samples/{CATALOG}"
    catalog = new(
        kinds.CLUSTER_CATALOGS,
        CATALOG,
        spec={"source": {"type": "Image", "image": {"ref": f"{image}:latest"}}, "priority": 0},
        status={
            "conditions": extension_stand_in.conditions(
                then, 1, ("Serving", "True", "Available", ""), extension_stand_in.AT_REST
            ),
            "resolvedSource": {"type": "Image", "image": {"ref": f"{image}@{digest}"}},
            "urls": {"base": f"https://catalogd-service.olmv1-system.svc/catalogs/{CATALOG}"},
            "lastUnpacked": format_time(then),
        },
    )
    born = {"creationTimestamp": format_time(then), "generation": 1}
    catalog["metadata"] |= born | {"labels": {kinds.CATALOG_NAME_LABEL: CATALOG}}
    objects = [catalog]
    for name, versions in _EXTENSIONS.items():
        source = {"sourceType": "Catalog", "catalog": {"packageName": name}}
        obj = new(kinds.CLUSTER_EXTENSIONS, name, spec={"namespace": name, "source": source})
        obj["metadata"] |= born | {"uid": f"extension-{name}"}
        installs: list[Json] = []
        for version in versions:
            extension = Extension(obj).asking_for(version, ("stable",))
            status, deployment = extension_stand_in.decide(
                extension, [ClusterCatalog(catalog, packages)], then
            )
            obj, installs = (
                extension.obj | {"status": status},
                [deployment] if deployment else installs,
            )
        objects += [new(NAMESPACES, name), obj]
        for deployment in installs:
            deployment["metadata"] |= born
            objects += [deployment | {"status": {}}, *extension_stand_in.crds_in(deployment)]
    return [
        *objects,
        new(_SIGNALS, "checkout", "beacon", spec={"quietAfter": "5m"}),
        new(_SIGNALS, "search", "beacon", spec={"quietAfter": "1m"}),
        new(_FLARES, "night-shift", "beacon", spec={"to": "on-call"}),
    ]
