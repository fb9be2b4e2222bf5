"""Refuses a bundle's document when a part that the review reads is not of the right form."""

from functools import cache
from typing import Any

import jsonschema_rs

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json
from kubyl_tui.domain.findings import shorten
from kubyl_tui.domain.memo import encoded
from kubyl_tui.domain.schemas import ALTERNATIVES, LOWER_BOUNDS, UPPER_BOUNDS, show_path


def _object(*required: str, **fields: Json) -> Json:
    return {"type": "object", "required": list(required), "properties": fields}


def _list(item: Json) -> Json:
    return {"type": "array", "items": item}


_TEXT, _FLAG, _ANY_OBJECT = {"type": "string"}, {"type": "boolean"}, _object()
_TEXTS = _list(_TEXT)
_SCHEMA = {"$ref": "#/$defs/schema"}
_SCHEMA_FIELDS: dict[str, Json] = {
    "properties": {"type": "object", "additionalProperties": _SCHEMA},
    "additionalProperties": {"if": {"not": _FLAG}, "then": _SCHEMA},
    "x-kubernetes-validations": _list(_object("rule", rule=_TEXT)),
    "required": _TEXTS,
    "enum": _list({}),
    **dict.fromkeys(("items", "not"), _SCHEMA),
    **dict.fromkeys(("type", "format", "pattern"), _TEXT),
    **dict.fromkeys(ALTERNATIVES, _list(_SCHEMA)),
    **{bound: {"type": "number"} for bound in (*LOWER_BOUNDS, *UPPER_BOUNDS)},
}
_PER_VERSION = {"subresources": _ANY_OBJECT, "additionalPrinterColumns": _list(_ANY_OBJECT)}
_VALIDATION = _object(openAPIV3Schema=_SCHEMA)
_CRD = _object(
    "group",
    "names",
    group=_TEXT,
    names=_object("kind", "plural", kind=_TEXT, plural=_TEXT),
    version=_TEXT,
    versions={"minItems": 1}
    | _list(
        _object("name", name=_TEXT, served=_FLAG, storage=_FLAG, schema=_VALIDATION, **_PER_VERSION)
    ),
    validation=_VALIDATION,
    conversion=_object(webhook=_object(clientConfig=_object(service=_ANY_OBJECT))),
    **_PER_VERSION,
) | {"if": {"not": {"required": ["version"]}}, "then": {"required": ["versions"]}}
_RULES = _list(
    _object(
        apiGroups=_TEXTS,
        resources=_TEXTS,
        verbs=_TEXTS,
        resourceNames=_TEXTS,
        nonResourceURLs=_TEXTS,
        operations=_TEXTS,
    )
)
_PERMISSIONS = _list(_object(serviceAccountName=_TEXT, rules=_RULES))
_NAMED = _list(_object("name", name=_TEXT))
_SECURITY = _object(capabilities=_object(add=_TEXTS))
_CONTAINERS = _list(_object("name", name=_TEXT, securityContext=_SECURITY))
_POD = _object(containers=_CONTAINERS, initContainers=_CONTAINERS, volumes=_list(_ANY_OBJECT))
_DEPLOYMENT = _object("name", name=_TEXT, spec=_object(template=_object(spec=_POD)))
_INSTALL = _object(
    permissions=_PERMISSIONS, clusterPermissions=_PERMISSIONS, deployments=_list(_DEPLOYMENT)
)
_CSV = _object(
    "install",
    install=_object("spec", spec=_INSTALL),
    installModes=_list(_object("type", type=_TEXT, supported=_FLAG)),
    customresourcedefinitions=_object(owned=_NAMED, required=_NAMED),
    apiservicedefinitions=_object(required=_list(_ANY_OBJECT)),
    webhookdefinitions=_list(_object(rules=_RULES, conversionCRDs=_TEXTS)),
    nativeAPIs=_list(_ANY_OBJECT),
    relatedImages=_list(_ANY_OBJECT),
    skips=_TEXTS,
)
_METADATA = _object(annotations=_ANY_OBJECT, labels=_ANY_OBJECT)
_AGGREGATION = _object(clusterRoleSelectors=_list(_ANY_OBJECT))
_ROLE = _object(metadata=_METADATA, rules=_RULES, aggregationRule=_AGGREGATION)
_BINDING = _object(subjects=_list(_ANY_OBJECT), roleRef=_ANY_OBJECT)
_SHAPES = {
    "CustomResourceDefinition": _object("spec", spec=_CRD, status=_object(storedVersions=_TEXTS)),
    "ClusterServiceVersion": _object("spec", spec=_CSV, metadata=_METADATA),
    **dict.fromkeys(("Role", "ClusterRole"), _ROLE),
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), _BINDING),
}


def well_formed(obj: Json, origin: str) -> Json:
    """`obj` without its null fields, which Kubernetes reads as absent."""
    if obj["kind"] not in _SHAPES:
        return obj
    tidy = {
        key: _without_nulls(part) if b":null" in encoded(part) else part
        for key, part in obj.items()
        if part is not None
    }
    for error in _checker(obj["kind"]).iter_errors(tidy):
        field = show_path(tuple(error.instance_path))
        problem = error.message if len(error.message) < 200 else "…" + error.message[-80:]
        raise BadInput(f"{origin}: {obj['kind']} field {shorten(field, 200)}: {problem}")
    return tidy


@cache
def _checker(kind: str) -> jsonschema_rs.Validator:
    definitions = {"$defs": {"schema": _object(**_SCHEMA_FIELDS)}}
    return jsonschema_rs.Draft202012Validator(_SHAPES[kind] | definitions, offline=True)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(member) for key, member in value.items() if member is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
