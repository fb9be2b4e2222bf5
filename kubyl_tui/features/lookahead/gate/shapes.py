"""What the four reviewed kinds look like, so that a slip in a manifest is named, not misread."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from kubyl_kube.documents import check_shapes, missing_identity
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, Resource, dig, mapping_at, name_of
from kubyl_tui.olm.kinds import CATALOG_SOURCES, SUBSCRIPTIONS
from kubyl_tui.olm.v1.kinds import CLUSTER_CATALOGS, CLUSTER_EXTENSIONS

Fields = dict[str, type]


class Shape(NamedTuple):
    fields: Fields
    """Dotted, below `spec`. A mapping that has one of its fields here has all of them here."""
    required: str
    defaults: Json
    """What the API server fills in."""


def _all(kind: type, names: str, parent: str = "") -> Fields:
    return {f"{parent}{name}": kind for name in names.split()}


_ASKED = "source.catalog."
SHAPES = {
    SUBSCRIPTIONS: Shape(
        _all(str, "name source sourceNamespace channel startingCSV installPlanApproval")
        | _all(dict, "config")
        | _all(list, "env envFrom tolerations volumes volumeMounts", "config.")
        | _all(dict, "selector nodeSelector resources affinity annotations", "config."),
        "name source sourceNamespace",
        {},
    ),
    CATALOG_SOURCES: Shape(
        _all(str, "sourceType image address configMap displayName description publisher")
        | _all(dict, "grpcPodConfig updateStrategy icon")
        | {"secrets": list, "priority": int, "runAsRoot": bool},
        "sourceType",
        {},
    ),
    CLUSTER_EXTENSIONS: Shape(
        _all(dict, "source source.catalog serviceAccount install config")
        | _all(str, "namespace source.sourceType")
        | _all(str, "packageName version upgradeConstraintPolicy", _ASKED)
        | {f"{_ASKED}channels": list, f"{_ASKED}selector": dict, "progressDeadlineMinutes": int},
        f"{_ASKED}packageName",
        {"source": {"catalog": {"upgradeConstraintPolicy": "CatalogProvided"}}},
    ),
    CLUSTER_CATALOGS: Shape(
        _all(dict, "source source.image")
        | _all(str, "availabilityMode source.type source.image.ref")
        | _all(int, "priority source.image.pollIntervalMinutes"),
        "source.image.ref",
        {"availabilityMode": "Available", "priority": 0},
    ),
}


def check(document: Json, resource: Resource, file: str) -> None:
    """Raises `BadInput` for what the API server would refuse."""
    if missing := missing_identity(document):
        raise BadInput(f"{file}: a {resource.kind} needs {' and '.join(missing)}, as text")
    where, shape = f"{file}: {resource.kind} {name_of(document)}", SHAPES[resource]
    if (document["apiVersion"], document["kind"]) != (resource.api_version, resource.kind):
        raise BadInput(f"{where}: write apiVersion: {resource.api_version}, kind: {resource.kind}")
    outer: Fields = {"spec": dict, "metadata.namespace": str, "metadata.labels": dict}
    check_shapes(document, outer | {f"spec.{f}": kind for f, kind in shape.fields.items()}, where)
    for field in shape.required.split():
        if not dig(document, "spec", *field.split(".")):
            raise BadInput(f"{where} has no spec.{field}. If it is a patch, pass the built output")
    channels = dig(document, "spec", "source", "catalog", "channels") or ()
    if not all(isinstance(each, str) for each in channels):
        raise BadInput(f"{where}: each of spec.{_ASKED}channels must be text; put it in quotes")


def unknown_fields(obj: Json, resource: Resource) -> Iterator[tuple[str, str]]:
    """Each with the known field that is spelt most like it, if one is."""
    fields = SHAPES[resource].fields
    for parent in sorted({field.rpartition(".")[0] for field in fields}):
        steps = list(filter(None, parent.split(".")))
        for key in mapping_at(obj, "spec", *steps):
            if (field := ".".join([*steps, str(key)])) not in fields:
                near = get_close_matches(field, fields, 1, 0.75)
                yield f"spec.{field}", f"spec.{near[0]}" if near else ""
