"""The steps of an InstallPlan, as the catalog operator derives and sends them."""

import hashlib
import json
import string
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from kubyl_kube import kinds
from kubyl_kube.objects import (
    Json,
    Resource,
    annotations_of,
    mapping_at,
    mappings_at,
    name_of,
    new,
    owners_of,
    text_at,
)
from kubyl_tui.domain.rehearsal.writes import Verb, Write
from kubyl_tui.olm.bundles.bundle import Bundle, installs
from kubyl_tui.olm.bundles.kinds import TYPED, UNTYPED_CLUSTER_SCOPED, UNTYPED_NAMESPACED
from kubyl_tui.olm.kinds import CSVS, SUBSCRIPTIONS
from kubyl_tui.olm.plans import manifest_of
from kubyl_tui.olm.rendering.placement import PLAN_STAGE, Placement, homed, marked
from kubyl_tui.olm.rendering.strategy import strategy_writes
from kubyl_tui.olm.rendering.typed import typed, with_zeroes

MANAGER = "catalog"
_OWNED = (kinds.CONFIG_MAPS, kinds.SECRETS, kinds.SERVICES)
_RULE_FIELDS = ("apiGroups", "resources", "resourceNames", "nonResourceURLs")
_BASE_62 = string.digits + string.ascii_lowercase + string.ascii_uppercase
_LONGEST_NAME = 63


def writes_of(bundle: Bundle, placement: Placement, old: Bundle | None = None) -> list[Write]:
    """In OLM's order. `old` is the installed version, with as many of its files as are known."""
    declared = {write.identity: write.body for write in _writes(old, placement)} if old else {}
    if old:
        # The resolver's edge counts, whichever the file names.
        spec = bundle.spec | {"replaces": name_of(old.csv)}
        bundle = replace(bundle, csv=bundle.csv | {"spec": spec})
    return [replace(w, previous=declared.get(w.identity)) for w in _writes(bundle, placement)]


def subscription_writes(steps: Iterable[Json], placement: Placement) -> Iterator[Write]:
    """OLM subscribes to each dependency that it adds. Only a plan's own steps show that."""
    for step in steps:
        is_subscription = text_at(step, "resource", "kind") == SUBSCRIPTIONS.kind
        if is_subscription and (spec := mapping_at(manifest_of(step), "spec")):
            name = text_at(step, "resource", "name")
            yield Write(
                marked(new(SUBSCRIPTIONS, name, placement.namespace, spec=spec)),
                Verb.CREATE,
                placement.account,
                stage=PLAN_STAGE,
                manager=MANAGER,
                creates_first=True,
                derived=True,
            )


def _writes(bundle: Bundle, placement: Placement) -> list[Write]:
    def claimed(body: Json, _: Json) -> Json:
        return marked(body, {"olm.owner": name_of(bundle.csv)})

    overs: dict[str, Callable[[Json, Json], Json | None]] = {
        kinds.SERVICE_ACCOUNTS.kind: _account_over,
        kinds.CLUSTER_ROLES.kind: claimed,
        kinds.CLUSTER_ROLE_BINDINGS.kind: claimed,
    }

    def step(body: Json, verb: Verb, *, derived: bool = False) -> Write:
        return Write(
            body,
            verb,
            # OLM writes CRDs with its own rights, whatever the OperatorGroup says.
            None if body["kind"] == kinds.CRDS.kind else placement.account,
            stage=PLAN_STAGE,
            manager=MANAGER,
            creates_first=True,
            derived=derived,
            over=overs.get(body["kind"]),
        )

    csv = with_zeroes(typed(bundle.csv | {"apiVersion": CSVS.api_version}))
    csv = marked(homed({key: csv[key] for key in csv if key != "status"}, placement.namespace))
    crds = [marked(homed(typed(crd), "")) for crd in bundle.crd_manifests]
    shipped = filter(None, (_shipped(obj, csv, placement) for obj in bundle.others))
    return [
        step(csv, Verb.CREATE),
        *(step(crd, Verb.UPDATE) for crd in crds),
        *(step(obj, Verb.PATCH if obj["kind"] in TYPED else Verb.UPDATE) for obj in shipped),
        *(step(obj, Verb.PATCH, derived=True) for obj in _permissions(csv, placement)),
        *strategy_writes(csv, crds, placement),
    ]


def is_owned_by_csv(kind: str) -> bool:
    """Whether a shipped object of this kind is deleted with the CSV that last shipped it."""
    return TYPED.get(kind) in _OWNED or kind in UNTYPED_NAMESPACED


def _shipped(obj: Json, csv: Json, placement: Placement) -> Json | None:
    """None for a kind that OLM does not install."""
    if resource := TYPED.get(obj["kind"]):
        body = typed(obj | {"apiVersion": resource.api_version})
        body = homed(body, placement.namespace if resource.namespaced else "")
        return marked(body, owner=csv if resource in _OWNED else None)
    if obj["kind"] in UNTYPED_NAMESPACED:
        return marked(homed(obj, placement.namespace), owner=csv)
    if obj["kind"] in UNTYPED_CLUSTER_SCOPED:
        return marked(homed(obj, ""), placement.owner_labels(csv))
    return None


def _account_over(body: Json, live: Json) -> Json | None:
    """Tokens, owners and annotations are carried over. Pull secrets and labels are not."""
    if _is_within(body, live):
        return None
    owners = {text_at(each, "uid"): each for each in [*owners_of(live), *owners_of(body)]}
    carried = {
        "annotations": annotations_of(live) | annotations_of(body),
        "ownerReferences": list(owners.values()),
    }
    return body | {"metadata": body["metadata"] | carried, "secrets": live.get("secrets", [])}


def _is_within(part: object, whole: object) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_is_within(value, whole.get(key)) for key, value in part.items())
    return not part or part == whole


def _permissions(csv: Json, placement: Placement) -> Iterator[Json]:
    namespace, labels = placement.namespace, placement.owner_labels(csv)
    asked = [
        *((kinds.ROLES, each) for each in installs(csv, "permissions")),
        *((kinds.CLUSTER_ROLES, each) for each in installs(csv, "clusterPermissions")),
    ]
    for name in dict.fromkeys(text_at(each, "serviceAccountName") for _, each in asked):
        if name != "default":
            yield marked(new(kinds.SERVICE_ACCOUNTS, name, namespace), owner=csv)
    for roles, permission in asked:
        name = _role_name(csv, namespace, roles, permission)
        home, owner = (namespace, csv) if roles.namespaced else ("", None)
        bindings = kinds.ROLE_BINDINGS if roles.namespaced else kinds.CLUSTER_ROLE_BINDINGS
        subject = {"kind": "ServiceAccount", "name": text_at(permission, "serviceAccountName")}
        reference = {"apiGroup": roles.group, "kind": roles.kind, "name": name}
        subjects = [subject | {"namespace": namespace or "default"}]
        role = new(roles, name, home, rules=mappings_at(permission, "rules"))
        yield marked(role, labels, owner=owner)
        binding = new(bindings, name, home, roleRef=reference, subjects=subjects)
        yield marked(binding, labels, owner=owner)


def _role_name(csv: Json, namespace: str, roles: Resource, permission: Json) -> str:
    """OLM's own name: it ends in a hash of the permission as Go encodes it."""
    account = text_at(permission, "serviceAccountName")
    hashed = {
        "name": name_of(csv),
        **({} if roles.namespaced else {"namespace": namespace}),
        "permission": encoded_permission(permission),
    }
    return hashed_name(f"{name_of(csv)}-{account}" if roles.namespaced else name_of(csv), hashed)


def encoded_permission(permission: Json) -> Json:
    rules = [
        {"verbs": rule.get("verbs"), **{key: rule[key] for key in _RULE_FIELDS if rule.get(key)}}
        for rule in mappings_at(permission, "rules")
    ]
    return {"serviceAccountName": text_at(permission, "serviceAccountName"), "rules": rules}


def hashed_name(base: str, hashed: Json) -> str:
    text = json.dumps(hashed, separators=(",", ":")) + "\n"
    number, digits = int.from_bytes(hashlib.sha224(text.encode()).digest()), ""
    while number:
        number, digit = divmod(number, len(_BASE_62))
        digits = _BASE_62[digit] + digits
    if len(base) + len(digits) > _LONGEST_NAME:
        base = base[: _LONGEST_NAME - len(digits) - 1]
    return f"{base}-{digits}"
