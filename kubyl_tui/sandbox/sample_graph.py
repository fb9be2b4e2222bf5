"""The sample catalogs' upgrade graphs, and an operator that has several hops ahead of it."""

from base64 import b64encode
from collections.abc import Iterator
from datetime import datetime, timedelta

import orjson

from kubyl_kube.kinds import NAMESPACES, PODS, SERVICE_ACCOUNTS
from kubyl_kube.objects import Json, Resource, annotations_of, name_of, new
from kubyl_tui.olm import csvs, kinds, plans
from kubyl_tui.olm.content.cluster import CATALOG_LABEL
from kubyl_tui.olm.content.extraction import keep_catalog
from kubyl_tui.olm.fbc.indexing import LIFECYCLES
from kubyl_tui.sandbox import catalog
from kubyl_tui.sandbox.stand_in import settle
from kubyl_tui.sandbox.world import World

PACKAGE, NAMESPACE, INSTALLED = "ferry", "transfers", "ferry.v1.1.1"
_FILE = "sample_graph.yaml"
_TIMETABLES = Resource("ferry.example.com", "v1", "timetables", "Timetable")
_CROSSINGS = Resource("ferry.example.com", "v1", "crossings", "Crossing")


def graph_objects(now: datetime) -> list[Json]:
    """Also puts each catalog's content in the disk cache, since no registry holds it."""
    then = now - timedelta(days=8)
    spec = {"name": PACKAGE, "channel": "stable", "installPlanApproval": "Manual"}
    spec |= {"source": catalog.NAME, "sourceNamespace": catalog.NAMESPACE, "startingCSV": INSTALLED}
    world = World([], then)
    for obj in (
        *catalog.package_objects(_FILE),
        new(NAMESPACES, NAMESPACE),
        new(kinds.OPERATOR_GROUPS, NAMESPACE, NAMESPACE, spec={"targetNamespaces": [NAMESPACE]}),
        new(kinds.SUBSCRIPTIONS, PACKAGE, NAMESPACE, spec=spec),
    ):
        world.put(obj)
    objects = settle(world.objects(), then)
    for plan in (obj for obj in objects if INSTALLED in plans.csv_names(obj)):
        plan["spec"]["approved"] = True
    world = World(settle(objects, then), then)
    world.put(new(_CROSSINGS, "orders", NAMESPACE, spec={"volume": "orders", "every": "1h"}))
    for name in ("nightly", "weekend"):
        world.put(new(_TIMETABLES, name, NAMESPACE, spec={"volume": "orders"}))
    for name, (namespace, _) in catalog.CATALOGS.items():
        # The API server admits no pod before its account exists.
        world.put(new(SERVICE_ACCOUNTS, "default", namespace))
        world.put(_catalog_pod(name, namespace, keep_catalog(catalog_records(name, now.year))))
    return world.objects()


def _catalog_pod(name: str, namespace: str, digest: str) -> Json:
    container = {"name": "registry-server", "image": (image := catalog.image_of(name))}
    state = {"ready": True, "restartCount": 0, "state": {"running": {}}}
    served = container | state | {"imageID": f"{image.rpartition(':')[0]}@{digest}"}
    status = {"phase": "Running", "containerStatuses": [served]}
    status["conditions"] = [{"type": "Ready", "status": "True"}]
    pod = new(PODS, f"{name}-5xk8w", namespace, spec={"containers": [container]}, status=status)
    pod["metadata"]["labels"] = {CATALOG_LABEL: name}
    return pod


def catalog_records(name: str, year: int) -> Iterator[Json]:
    for file in (catalog.OPERATORS, _FILE):
        for package, about in catalog.packages_in(file).items():
            if name in about.get("catalogs", [catalog.NAME]):
                yield from (each | {"package": package} for each in _records(package, about, year))


def _records(package: str, about: Json, year: int) -> Iterator[Json]:
    bundles, channels = catalog.bundles_of(package, about), catalog.channels_of(about)

    def entry(version: str) -> Json:
        csv, skipped = bundles[version][0], about["releases"][version].get("skips", ())
        return {
            "name": name_of(csv),
            "replaces": csvs.replaces(csv),
            "skips": [f"{package}.v{each}" for each in skipped],
            "skipRange": annotations_of(csv).get("olm.skipRange", ""),
        }

    def reference(subject: str) -> Json:
        if subject in bundles:
            return {"schema": "olm.bundle", "name": f"{package}.v{subject}"}
        return {"schema": "olm.channel" if subject in channels else "olm.package", "name": subject}

    yield {"schema": "olm.package", "name": package, "defaultChannel": next(iter(channels))}
    for channel, versions in channels.items():
        yield {"schema": "olm.channel", "name": channel, "entries": list(map(entry, versions))}
    yield from (_bundle(package, version, files) for version, files in bundles.items())
    notices = about.get("deprecated", {}).items()
    entries = [{"reference": reference(subject), "message": why} for subject, why in notices]
    yield {"schema": "olm.deprecations", "entries": entries}
    minors = [_support(minor, year + ahead) for minor, ahead in about.get("support", {}).items()]
    yield {"schema": LIFECYCLES, "versions": minors}


def _bundle(package: str, version: str, files: list[Json]) -> Json:
    properties = [
        ("olm.package", {"packageName": package, "version": version}),
        *(("olm.gvk", api) for api in _apis(files[1:])),
        *(("olm.bundle.object", {"data": b64encode(orjson.dumps(f)).decode()}) for f in files),
    ]
    listed = [{"type": kind, "value": value} for kind, value in properties]
    return {"schema": "olm.bundle", "name": name_of(files[0]), "properties": listed}


def _apis(crds: list[Json]) -> Iterator[Json]:
    for spec in (crd["spec"] for crd in crds):
        for version in spec["versions"]:
            yield {
                "group": spec["group"],
                "kind": spec["names"]["kind"],
                "version": version["name"],
            }


def _support(minor: str, last_year: int) -> Json:
    phases = [
        ("Full support", f"{last_year - 3}-07-01", f"{last_year}-06-30"),
        ("Maintenance", f"{last_year}-07-01", f"{last_year + 1}-06-30"),
    ]
    fields = "name", "startDate", "endDate"
    return {"name": minor, "phases": [dict(zip(fields, each, strict=True)) for each in phases]}
