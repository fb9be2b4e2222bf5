"""OperatorGroups: which namespaces their operators watch, and which APIs they provide."""

from collections.abc import Collection

from kubyl_kube.objects import Json, dig, mappings_at, text_at
from kubyl_tui.olm.csvs import api_entries, api_group
from widgets.words import several

EVERYWHERE = ("",)
PROVIDED_APIS = "olm.providedAPIs"
TARGET_NAMESPACES = "olm.targetNamespaces"
LOCAL_ONLY = "olm.operatorframework.io/exclude-global-namespace-resolution"
MOST_NAMED = 5
Targets = tuple[str, ...]
"""Sorted namespaces, or EVERYWHERE."""
ALL_NAMESPACES = [""]


def targets_of(group: Json) -> Targets:
    """Empty when a selector matches nothing."""
    if listed := _sorted(dig(group, "spec", "targetNamespaces")):
        return listed
    selector = dig(group, "spec", "selector")
    if dig(selector, "matchLabels") or dig(selector, "matchExpressions"):
        return _sorted(dig(group, "status", "namespaces"))
    return EVERYWHERE


def _sorted(names: object) -> Targets:
    found = tuple(sorted(set(map(str, names)))) if isinstance(names, list) else ()
    return EVERYWHERE if "" in found else found


def watched_by(csv: Json) -> Targets | None:
    """None until OLM has made the CSV a member of a group."""
    listed = dig(csv, "metadata", "annotations", TARGET_NAMESPACES)
    return None if listed is None else _sorted(str(listed).split(","))


def covers(targets: Collection[str], namespace: str) -> bool:
    return "" in targets or namespace in targets


def describe(targets: Targets) -> str:
    if targets == EVERYWHERE:
        return "all namespaces"
    return several(targets, MOST_NAMED) or "no namespace"


def apis_of(csv: Json, relation: str = "owned") -> set[str]:
    """The APIs that a CSV lists as `owned` or `required`, each as Kind.version.group."""
    return {
        f"{text_at(api, 'kind')}.{text_at(api, 'version')}.{api_group(api)}"
        for api in api_entries(csv.get("spec"), relation)
    }


def provided_by(group: Json) -> set[str]:
    listed = text_at(group, "metadata", "annotations", PROVIDED_APIS)
    return set(filter(None, listed.replace(" ", "").split(",")))


def supported_modes(csv: Json) -> set[str]:
    modes = mappings_at(csv, "spec", "installModes")
    return {text_at(mode, "type") for mode in modes if dig(mode, "supported")}


def needed_modes(namespace: str, targets: list[str]) -> set[str]:
    if targets == ALL_NAMESPACES:
        return {"AllNamespaces"}
    if len(targets) == 1:
        return {"OwnNamespace" if targets == [namespace] else "SingleNamespace"}
    return {"MultiNamespace", "OwnNamespace"} if namespace in targets else {"MultiNamespace"}
