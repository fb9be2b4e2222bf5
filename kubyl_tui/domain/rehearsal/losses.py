"""What a successful write removes from a live object, of what others had added to it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Any

from kubyl_kube.objects import Json, mappings_at, text_at
from kubyl_tui.domain.drift import as_declared, declared_by
from kubyl_tui.domain.grants import Allowance, grants_of
from kubyl_tui.domain.patches import merged
from kubyl_tui.domain.rehearsal.outcomes import Outcome
from kubyl_tui.domain.rehearsal.writes import Verb
from kubyl_tui.domain.schemas import FieldPath

_SETS = {
    *("subjects", "imagePullSecrets", "env", "envFrom", "volumes", "volumeMounts", "tolerations"),
    *("args", "ports", "ingress", "egress", "finalizers"),
}
"""Lists whose entries people add one by one."""
_NEVER_DEFAULTED = _SETS | {
    *("data", "binaryData", "labels", "annotations", "resources", "nodeSelector", "affinity"),
    *("externalIPs", "loadBalancerIP", "loadBalancerSourceRanges", "priorityClassName", "groups"),
    *("automountServiceAccountToken", "hostAliases", "topologySpreadConstraints", "endpoints"),
}
_DEFAULTS = {("spec", "replicas"): 1, ("spec", "type"): "ClusterIP"}
_PUT_BACK = (
    *("olm.*", "olmcahash", "operator*.io/*", "operators.coreos.com/*", "*kubectl.kubernetes.io/*"),
    *("deployment.kubernetes.io/*", "*openshift.io/*", "*-dockercfg-*", "service-ca.crt"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ca-bundle.crt", "OPERATOR_CONDITION_NAME"),
)
"""Entries that controllers keep, and so write again."""


@dataclass(frozen=True)
class Overwrite:
    """Names only, never values."""

    fields: list[str]
    marks: list[str]
    """Labels, annotations and finalizers."""


def loss_of(outcome: Outcome, declared: Json | None) -> Overwrite:
    """Whatever `declared` has is the installer's own to change."""
    write, live = outcome.write, outcome.live
    if not isinstance(live, dict) or (sent := write.sent_over(live)) is None:
        return Overwrite([], [])
    new = declared_by(merged(live, sent) if write.verb == Verb.APPLY else sent)
    old = declared_by(declared or {})
    versions = [dict(_settings(each)) for each in (old, new, outcome.result or {})]
    declaring = versions[0 if declared else 1]
    lost = [
        path
        for path, value in _settings(live)
        if (path in declaring or _is_chosen(path, value))
        and not any(_holds(each, path, value) for each in versions)
        and not any(fnmatch(path[-1].strip("[]"), pattern) for pattern in _PUT_BACK)
    ]
    fields = [_show(path) for path in lost if "metadata" not in path]
    marks = [_show(path) for path in lost if "metadata" in path]
    return Overwrite(list(dict.fromkeys([*fields, *_lost_rights(live, old, new)])), marks)


def _is_chosen(path: FieldPath, value: Any) -> bool:
    """Whether somebody set it, and not the server."""
    if path in _DEFAULTS:
        return bool(value != _DEFAULTS[path])
    return not _NEVER_DEFAULTED.isdisjoint(path)


def _holds(settings: dict[FieldPath, Any], path: FieldPath, value: Any) -> bool:
    if path not in settings:
        return False
    parent, key = ("", *path)[-2:]
    return bool(as_declared(value, settings[path], parent, key) == settings[path])


def _settings(obj: Json) -> Iterator[tuple[FieldPath, Any]]:
    metadata = obj.get("metadata") or {}
    marks = {part: metadata.get(part) for part in ("labels", "annotations", "finalizers")}
    apart = ("apiVersion", "kind", "status", "rules", "secrets")
    return _leaves({k: v for k, v in obj.items() if k not in apart} | {"metadata": marks}, ())


def _leaves(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(member, (*path, str(key)))
    elif isinstance(value, list) and path[-1] in ("containers", "initContainers"):
        for container in value:
            yield from _leaves(container, (*path, f"[{text_at(container, 'name')}]"))
    elif isinstance(value, list) and path[-1] in _SETS:
        yield from (((*path, _entry_key(path[-1], entry)), entry) for entry in value)
    elif value is not None:
        yield path, value


def _entry_key(field: str, entry: Any) -> str:
    """A name goes in brackets. Anything else may be a secret, so `_show` leaves it out."""
    if field == "finalizers":
        return f"[{entry}]"
    if field == "subjects":
        return f"[{'/'.join(filter(None, (text_at(entry, k) for k in ('namespace', 'name'))))}]"
    for key in ("mountPath", "name", "port", "containerPort"):
        if name := text_at(entry, key):
            return f"[{name}]"
    return "=" + json.dumps(_without_defaults(entry), sort_keys=True)


def _without_defaults(value: Any) -> Any:
    if isinstance(value, dict):
        kept = ((k, _without_defaults(v)) for k, v in value.items() if v and v != "TCP")
        return {key: member for key, member in kept if member}
    return list(map(_without_defaults, value)) if isinstance(value, list) else value


def _show(path: FieldPath) -> str:
    steps = (step if step.startswith("[") else f".{step}" for step in path if step[:1] != "=")
    return "".join(steps)[1:].removeprefix("spec.template.spec.")


def _lost_rights(live: Json, old: Json, new: Json) -> list[str]:
    if "Role" not in text_at(live, "kind") or live.get("aggregationRule"):
        return []
    rules = [*mappings_at(old, "rules"), *mappings_at(new, "rules")]
    declared = Allowance(grants_of(rules, cluster_wide=True))
    held = grants_of(mappings_at(live, "rules"), cluster_wide=True)
    return [f"rules[{g.verb} {g.target}]" for g in held if not declared.allows(g)]
