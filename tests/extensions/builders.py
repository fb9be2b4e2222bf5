"""Invented catalogs and extensions, and the corpus's real ones."""

import base64
import gzip
import hashlib
from functools import cache

import orjson
import yaml

from kubyl_tui.olm.fbc.indexing import Indexer
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension
from tests.support import builders
from tests.support.shared import corpus

RESTING = ("Installed", "True", "Succeeded"), ("Progressing", "True", "Succeeded")


@cache
def real_records(catalog, *packages):
    root = corpus(f"catalogs/{catalog}")
    files = [file for name in packages or ["*"] for file in sorted(root.glob(f"{name}/*"))]
    texts = (
        gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files
    )
    return [record for text in texts for record in yaml.load_all(text, yaml.CSafeLoader) if record]


def as_lines(records):
    return b"".join(orjson.dumps(record) + b"\n" for record in records)


def indexed(records):
    indexer = Indexer()
    indexer.add(as_lines(records).splitlines())
    return indexer.packages()


def bundle(version, *properties, package="kite", modes=("AllNamespaces",), objects=()):
    metadata = {"installModes": [{"type": mode, "supported": True} for mode in modes]}
    encoded = [base64.b64encode(orjson.dumps(obj)).decode() for obj in objects]
    listed = [
        ("olm.package", {"packageName": package, "version": version}),
        *([] if objects else [("olm.csv.metadata", metadata)]),
        *(("olm.bundle.object", {"data": data}) for data in encoded),
        *properties,
    ]
    return {
        "schema": "olm.bundle",
        "package": package,
        "name": f"{package}.v{version}",
        "properties": [{"type": kind, "value": value} for kind, value in listed],
    }


def api(kind, version="v1"):
    return "olm.gvk", {"group": "kite.example.com", "kind": kind, "version": version}


def channel(name, edges):
    """`edges` gives each version what it replaces, or the fields of its entry."""
    entries = [
        {"name": f"kite.v{version}"}
        | (edge if isinstance(edge, dict) else {"replaces": edge and f"kite.v{edge}"})
        for version, edge in edges.items()
    ]
    return {"schema": "olm.channel", "package": "kite", "name": name, "entries": entries}


def kite(*bundles, deprecated=(), **channels):
    """The records of the package kite. Versions with no bundle given get a plain one."""
    versions = {version for edges in channels.values() for version in edges}
    notices = [
        {"reference": {"schema": "olm.bundle", "name": f"kite.v{version}"}, "message": "Old."}
        for version in deprecated
    ]
    return [
        {"schema": "olm.package", "name": "kite", "defaultChannel": next(iter(channels))},
        *(channel(name, edges) for name, edges in channels.items()),
        *map(bundle, sorted(versions)),
        *bundles,
        {"schema": "olm.deprecations", "package": "kite", "entries": notices},
    ]


def conditions(*said, generation=1):
    common = {"observedGeneration": generation, "lastTransitionTime": "2027-02-20T12:00:00Z"}
    return [
        {"type": kind, "status": status, "reason": reason, "message": "".join(message)} | common
        for kind, status, reason, *message in said
    ]


def catalog_object(name, records=(), priority=0):
    digest = hashlib.sha256(as_lines(records)).hexdigest()
    image = f"registry.example.com/catalogs/{name}"
    status = {
        "conditions": conditions(("Serving", "True", "Available")),
        "resolvedSource": {"type": "Image", "image": {"ref": f"{image}@sha256:{digest}"}},
        "urls": {"base": f"https://catalogd-service.olmv1-system.svc/catalogs/{name}"},
    }
    metadata = {"labels": {kinds.CATALOG_NAME_LABEL: name}}
    return builders.cluster_catalog(
        name, f"{image}:v1", status=status, metadata=metadata, priority=priority
    )


def catalog(records, name="main", priority=0):
    return ClusterCatalog(catalog_object(name, records, priority), indexed(records))


def extension(installed="", said=RESTING, package="kite", **asked):
    asked |= {"conditions": conditions(*said), "metadata": {"generation": 1}}
    return Extension(builders.extension(package, installed, "ops", **asked))


def owned_by(name, crd):
    labels = {kinds.OWNER_KIND_LABEL: "ClusterExtension", kinds.OWNER_NAME_LABEL: name}
    return crd | {"metadata": {"name": crd["metadata"]["name"], "labels": labels}}
