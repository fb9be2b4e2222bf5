"""The objects that the stand-in acts on, and a record of what it changed."""

import json
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from kubyl_kube.kinds import CONFIG_MAPS, CRDS
from kubyl_kube.objects import (
    Json,
    Resource,
    annotations_of,
    format_time,
    key_of,
    name_of,
    namespace_of,
    uid_of,
)
from kubyl_tui.olm.bundles.unpacked import files_in
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.sandbox.catalog import PACKAGE_ANNOTATION


@dataclass(frozen=True)
class SampleBundle:
    package: str
    config_map: Json
    csv: Json
    crds: list[Json]

    @property
    def properties(self) -> str:
        value = {"packageName": self.package, "version": self.csv["spec"]["version"]}
        return json.dumps({"properties": [{"type": "olm.package", "value": value}]})


class World:
    def __init__(self, objects: Iterable[Json], now: datetime) -> None:
        self.now = format_time(now)
        self._objects = {(obj["kind"], *key_of(obj)): obj for obj in objects}
        self.changes: list[tuple[Json | None, Json | None]] = []
        """Each object before and after, in the order that the changes were made."""

    def objects(self) -> list[Json]:
        return list(self._objects.values())

    def all(self, kind: str, namespace: str = "") -> list[Json]:
        found = (obj for obj in self._objects.values() if obj["kind"] == kind)
        return [obj for obj in found if namespace in ("", namespace_of(obj))]

    def get(self, resource: Resource, name: str, namespace: str = "") -> Json:
        return self._objects.get((resource.kind, namespace, name), {})

    def put(self, obj: Json) -> Json:
        """Creates the object, or sets the given top-level parts of the one that is there."""
        key = (obj["kind"], *key_of(obj))
        before = self._objects.get(key)
        after = deepcopy((before or {}) | obj)
        invented = {"uid": "/".join(key), "creationTimestamp": self.now}
        after["metadata"] = (before["metadata"] if before else invented) | after["metadata"]
        if after != before:
            self._objects[key] = after
            self.changes.append((before, after))
        return after

    def set_status(self, obj: Json, **fields: object) -> None:
        current = self._objects[(obj["kind"], *key_of(obj))]
        self.put(current | {"status": (current.get("status") or {}) | fields})

    def annotate(self, obj: Json, annotations: dict[str, str]) -> None:
        current = self._objects[(obj["kind"], *key_of(obj))]
        merged = annotations_of(current) | annotations
        if merged != annotations_of(current):
            self.put(current | {"metadata": current["metadata"] | {"annotations": merged}})

    def remove(self, obj: Json) -> None:
        if obj:
            self.changes.append((self._objects.pop((obj["kind"], *key_of(obj))), None))

    @cached_property
    def releases(self) -> dict[str, SampleBundle]:
        """The bundles by CSV name.

        Those unpacked on the cluster are the stand-in's whole catalog.
        """
        found = {}
        for config_map in self.all(CONFIG_MAPS.kind):
            manifests = [obj for _, obj in files_in(config_map)[0].values()]
            crds = [obj for obj in manifests if obj["kind"] == CRDS.kind]
            package = annotations_of(config_map).get(PACKAGE_ANNOTATION)
            for csv in (obj for obj in manifests if obj["kind"] == CSVS.kind and package):
                found[name_of(csv)] = SampleBundle(str(package), config_map, csv, crds)
        return found


def owned_by(obj: Json, *owners: Json) -> Json:
    obj["metadata"]["ownerReferences"] = [
        {"apiVersion": o["apiVersion"], "kind": o["kind"], "name": name_of(o), "uid": uid_of(o)}
        for o in owners
    ]
    return obj
