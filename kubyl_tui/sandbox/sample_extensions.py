"""OLM v1 in the sandbox: its two CRDs, an invented catalog, and extensions in several states."""

from datetime import datetime, timedelta

from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import Json, Resource, format_time, new
from kubyl_tui.olm.fbc import store
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.sandbox import extension_stand_in
from kubyl_tui.sandbox.crds import OPEN, crd
from kubyl_tui.sandbox.sample_extension_catalog import indexed

CATALOG = "sample-extensions"
# Package, then each version that it has asked for.
_EXTENSIONS = {
    "beacon": ["1.0.0"],
    "compass": [""],
    "sextant": ["1.4.0", "3.0.0"],
    "mooring": ["0.3.0"],
}
_FLARES = Resource("beacon.example.com", "v1", "flares", "Flare")
_SIGNALS = Resource("beacon.example.com", "v1", "signals", "Signal")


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
