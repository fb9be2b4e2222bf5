"""OperatorGroups: which namespaces their operators watch, and which APIs they provide."""

from collections.abc import Collection

from kubyl_kube.objects import Json, dig, mappings_at, text_at

EVERYWHERE = ("",)
PROVIDED_APIS = "olm.providedAPIs"
TARGET_NAMESPACES = "olm.targetNamespaces"
MOST_NAMED = 5

Targets = tuple[str, ...]
"""Sorted namespaces, or EVERYWHERE."""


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
    more = len(targets) - MOST_NAMED
    return (", ".join(targets[:MOST_NAMED]) or "no namespace") + (
        f" and {more:,} more" if more > 0 else ""
    )


def apis_of(csv: Json, relation: str = "owned") -> set[str]:
    """The APIs that a CSV lists as `owned` or `required`, each as Kind.version.group."""
    crds = mappings_at(csv, "spec", "customresourcedefinitions", relation)
    services = mappings_at(csv, "spec", "apiservicedefinitions", relation)
    grouped = [(api, text_at(api, "name").partition(".")[2]) for api in crds]
    grouped += [(api, text_at(api, "group")) for api in services]
    return {f"{text_at(api, 'kind')}.{text_at(api, 'version')}.{group}" for api, group in grouped}


def provided_by(group: Json) -> set[str]:
    return set(filter(None, text_at(group, "metadata", "annotations", PROVIDED_APIS).split(",")))
