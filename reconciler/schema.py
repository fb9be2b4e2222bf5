"""The OpenAPI schemas of ClusterObjectDeployment and ClusterObjectSet."""

from collections.abc import Iterable

from kubyl_kube.objects import Json
from reconciler.api import DEFAULT_HISTORY_LIMIT, MAX_PHASE_OBJECTS, MAX_PHASES, MAX_REVISION
from reconciler.names import DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN

MAX_NAME = 52
MAX_MESSAGE = 1024
MAX_OBJECT_MESSAGES = 18
COUNTS = ("total", "present", "synced", "ready")


def _text(longest: int, pattern: str = "") -> Json:
    limits: Json = {"type": "string", "minLength": 1, "maxLength": longest}
    return limits | {"pattern": f"^{pattern}$"} if pattern else limits


def _enum(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def _integer(bits: int, lowest: int, highest: int) -> Json:
    return {"type": "integer", "format": f"int{bits}", "minimum": lowest, "maximum": highest}


def _record(required: Json | None = None, /, **optional: Json) -> Json:
    record = {"type": "object", "properties": (required or {}) | optional}
    return record | {"required": list(required)} if required else record


def _list(items: Json, sizes: tuple[int, int] | None = None, key: str = "") -> Json:
    schema: Json = {"type": "array", "items": items, "x-kubernetes-list-type": "atomic"}
    if key:
        schema |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]}
    if sizes:
        schema |= {"minItems": sizes[0], "maxItems": sizes[1]}
    return schema


def _ruled(schema: Json, *rules: tuple[str, str]) -> Json:
    added = [{"rule": rule, "message": message} for rule, message in rules]
    return schema | {"x-kubernetes-validations": schema.get("x-kubernetes-validations", []) + added}


def _immutable(schema: Json, name: str) -> Json:
    return _ruled(schema, ("self == oldSelf", f"{name} is immutable"))


def _kept(name: str) -> tuple[str, str]:
    return f"!has(oldSelf.{name}) || has(self.{name})", f"{name} cannot be removed once set"


def _union(members: Json, **optional: Json) -> Json:
    """A `type`, and the one member that it names."""
    types = {member: member[0].upper() + member[1:] for member in members}
    types |= {"secretRef": "SecretReference"} if "secretRef" in members else {}
    rules: Iterable[tuple[str, str]] = (
        (
            f"(self.type == '{name}') == has(self.{member})",
            f"{member} is required when type is {name}, and forbidden otherwise",
        )
        for member, name in types.items()
    )
    return _ruled(_record({"type": _enum(*types.values())}, **members, **optional), *rules)


_STRING: Json = {"type": "string"}
_STRING_MAP: Json = {"type": "object", "additionalProperties": _STRING}
_TIME: Json = {"type": "string", "format": "date-time"}
_LABEL = _text(63, DNS_LABEL)
_SUBDOMAIN = _text(253, DNS_SUBDOMAIN)
_FIELD_PATH = _text(200, r"[a-zA-Z0-9]+(?:\.[a-zA-Z0-9]+)*")
_PROTECTION = _enum("Prevent", "IfNoController", "None")

_MANIFEST = _ruled(
    {
        "type": "object",
        "x-kubernetes-embedded-resource": True,
        "x-kubernetes-preserve-unknown-fields": True,
    },
    (
        "has(self.metadata) && has(self.metadata.name) && size(self.metadata.name) > 0",
        "metadata.name is required",
    ),
)
_SECRET_REF = _record({"name": _SUBDOMAIN, "key": _text(253, "[-._a-zA-Z0-9]+")}, namespace=_LABEL)
_OBJECT = _union(
    {"inlineManifest": _MANIFEST, "secretRef": _SECRET_REF}, collisionProtection=_PROTECTION
)
_PHASE = _record(
    {"name": _LABEL, "objects": _list(_OBJECT, (0, MAX_PHASE_OBJECTS))},
    collisionProtection=_PROTECTION,
)
_PHASES = _list(_PHASE, (1, MAX_PHASES), key="name")

_EXPRESSION = _record({"key": _STRING, "operator": _STRING}, values=_list(_STRING))
_LABEL_SELECTOR = _ruled(
    _record(matchLabels=_STRING_MAP, matchExpressions=_list(_EXPRESSION))
    | {"x-kubernetes-map-type": "atomic"},
    (
        "has(self.matchLabels) != has(self.matchExpressions)",
        "exactly one of matchLabels and matchExpressions must be set",
    ),
)
_SELECTOR = _union(
    {"groupKind": _record({"group": _STRING, "kind": _STRING}), "label": _LABEL_SELECTOR}
)
_ASSERTION = _union(
    {
        "conditionEqual": _record({"type": _text(200), "status": _enum("True", "False")}),
        "fieldsEqual": _record({"fieldA": _FIELD_PATH, "fieldB": _FIELD_PATH}),
        "fieldValue": _record({"fieldPath": _FIELD_PATH, "value": _text(200)}),
    }
)
_PROBES = _list(_record({"selector": _SELECTOR, "assertions": _list(_ASSERTION, (1, 20))}), (1, 20))

_CONDITION = _record(
    {
        "type": _text(316),
        "status": _enum("True", "False", "Unknown"),
        "reason": _text(1024, "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?"),
        "message": _STRING | {"maxLength": 32768},
        "lastTransitionTime": _TIME,
    },
    observedGeneration={"type": "integer", "format": "int64", "minimum": 0},
)
_CONDITIONS = _list(_CONDITION, key="type")

_OBJECT_NAME = _text(253, "[^/%]+") | {"not": {"enum": [".", ".."]}}
_OBJECT_DETAIL = _record(
    {"resource": _text(63, DNS_1035_LABEL), "name": _OBJECT_NAME},
    group=_SUBDOMAIN,
    namespace=_LABEL,
    messages=_list(_text(MAX_MESSAGE), (0, MAX_OBJECT_MESSAGES)),
)
_PHASE_STATUS = _enum(
    *("Unknown", "Pending", "Reconciling", "Stabilizing", "Ready", "Superseded"),
    *("PreconditionsNotMet", "InvalidSpecification", "Archiving", "Archived"),
)
_OBSERVED_PHASE = _record(
    {
        "name": _LABEL,
        "status": _PHASE_STATUS,
        "digest": _immutable(_text(256, "[a-z0-9]+:[a-f0-9]+"), "digest"),
        "lastTransitionTime": _TIME,
    },
    completedAt=_immutable(_TIME, "completedAt"),
    message=_text(MAX_MESSAGE),
    objectDetails=_list(_OBJECT_DETAIL, (0, MAX_PHASE_OBJECTS)),
)


def _root(spec: Json, status: Json, metadata: Json) -> Json:
    return _record(
        {"spec": spec}, apiVersion=_STRING, kind=_STRING, metadata=metadata, status=status
    )


def deployment_schema() -> Json:
    entries = _STRING_MAP | {"minProperties": 1, "maxProperties": 32}
    content = _record(
        {"phases": _PHASES, "collisionProtection": _PROTECTION}, progressionProbes=_PROBES
    )
    metadata = _record(labels=entries, annotations=entries) | {"minProperties": 1}
    spec = _record(
        {"template": _record({"spec": content}, metadata=metadata)},
        revisionHistoryLimit=_integer(32, 0, 50) | {"default": DEFAULT_HISTORY_LIMIT},
        progressDeadlineMinutes=_integer(32, 1, 720),
    )
    name = _text(MAX_NAME, DNS_1035_LABEL)
    return _root(spec, _record(conditions=_CONDITIONS), _record(name=name))


def object_set_schema() -> Json:
    # Map lists compare equal in any order, so the order needs a rule of its own.
    same_order = "self.map(p, p.name) == oldSelf.map(p, p.name)", "the order of phases is immutable"
    one_way = "oldSelf == 'Active' || self == 'Archived'", "an Archived revision stays Archived"
    spec = _record(
        {
            "group": _immutable(_text(MAX_NAME, DNS_1035_LABEL), "group"),
            "revision": _immutable(_integer(64, 1, MAX_REVISION), "revision"),
            "lifecycleState": _ruled(_enum("Active", "Archived"), one_way),
            "collisionProtection": _immutable(_PROTECTION, "collisionProtection"),
            "phases": _ruled(_immutable(_PHASES, "phases"), same_order),
        },
        progressionProbes=_immutable(_PROBES, "progressionProbes"),
    )
    status = _record(
        conditions=_CONDITIONS,
        completedAt=_immutable(_TIME, "completedAt"),
        objectCounts=_record(dict.fromkeys(COUNTS, _integer(64, 0, 1000))),
        observedPhases=_list(
            _ruled(_OBSERVED_PHASE, _kept("completedAt")), (0, MAX_PHASES), key="name"
        ),
    )
    spec, status = _ruled(spec, _kept("progressionProbes")), _ruled(status, _kept("completedAt"))
    # Joining the name with `+` is over the server's cost budget; `format` is not.
    named = "self.metadata.name == '%s-%d'.format([self.spec.group, self.spec.revision])"
    return _ruled(
        _root(spec, status, {"type": "object"}),
        (named, "the name must be <spec.group>-<spec.revision>"),
        _kept("status"),
    )
