"""InstallPlans: what one moves, and whether it is still the latest."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kubyl_kube.errors import Outdated
from kubyl_kube.objects import (
    Json,
    Key,
    conditions_of,
    dig,
    key_of,
    mappings_at,
    name_of,
    namespace_of,
    number_at,
    text_at,
)
from kubyl_tui.olm import csvs
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.olm.queries import by_namespace

_REFERENCE_FIELDS = ("name", "namespace", "catalogSourceName", "catalogSourceNamespace")


class Superseded(Outdated):
    """The plan still asks for approval, but OLM has resolved its namespace again."""


@dataclass(frozen=True)
class Move:
    """One operator's part in a plan."""

    package: str
    csv: str
    version: str
    from_csv: str
    """Empty for a first install."""
    from_version: str

    def __str__(self) -> str:
        if not self.from_csv:
            return f"{self.package} {self.version} (new)"
        return f"{self.package} {self.from_version or self.from_csv} → {self.version}"


def csv_names(plan: Json) -> list[str]:
    names = dig(plan, "spec", "clusterServiceVersionNames", default=[])
    return list(map(str, names if isinstance(names, list) else [names]))


def steps_of(plan: Json) -> list[Json]:
    return mappings_at(plan, "status", "plan")


def generation_of(plan: Json) -> int:
    return number_at(plan, "spec", "generation") or 0


def is_approved(plan: Json) -> bool:
    return dig(plan, "spec", "approved") is True


def awaits_approval(plan: Json) -> bool:
    return csvs.phase_of(plan) == "RequiresApproval" and not is_approved(plan)


def is_finished(plan: Json) -> bool:
    return csvs.phase_of(plan) in ("Complete", "Failed")


def message_of(plan: Json) -> str:
    refusals = (text_at(c, "message") for c in conditions_of(plan) if c.get("status") == "False")
    return next(filter(None, refusals), text_at(plan, "status", "message"))


def lasting_error(plan: Json) -> str:
    """What an approved plan keeps retrying. For a quota or a missing right it never gives up."""
    message = "" if is_finished(plan) else text_at(plan, "status", "message")
    lasting = "retrying execution due to error" in message or "forbidden" in message
    # A lost race with another writer is retried with success.
    return message if lasting and "has been modified" not in message else ""


def superseded_by(plan: Json, plans: Iterable[Json]) -> Json | None:
    """The later resolution of its namespace that makes a waiting plan stale."""
    if not awaits_approval(plan):
        return None
    neighbours = (other for other in plans if namespace_of(other) == namespace_of(plan))
    latest = max(neighbours, key=recency, default=plan)
    return latest if recency(latest) > recency(plan) else None


def successor_name(plan: Json, plans: Iterable[Json], subscriptions: Iterable[Json]) -> str:
    """What supersedes `plan`, if anything. Subscriptions remember a later plan that was deleted."""
    if later := superseded_by(plan, plans):
        return name_of(later)
    for subscription in subscriptions if awaits_approval(plan) else ():
        named = text_at(subscription, "status", "installPlanRef", "name")
        generation = number_at(subscription, "status", "installPlanGeneration") or 0
        at_home = namespace_of(subscription) == namespace_of(plan)
        if at_home and generation > generation_of(plan) and named != name_of(plan):
            return named or "a later plan"
    return ""


def waiting(plans: Iterable[Json], subscriptions: Iterable[Json]) -> list[Json]:
    """The plans that await approval and are not superseded, by namespace."""
    listed = list(plans)
    found = sorted(filter(awaits_approval, listed), key=key_of)
    if not found:
        return []
    latest = {home: [max(own, key=recency)] for home, own in by_namespace(listed).items()}
    subscribed = by_namespace(subscriptions)
    return [
        plan
        for plan in found
        if not successor_name(plan, latest[namespace_of(plan)], subscribed[namespace_of(plan)])
    ]


def recency(plan: Json) -> tuple[int, str]:
    return generation_of(plan), text_at(plan, "metadata", "creationTimestamp")


def manifest_of(step: Json) -> Json:
    """A step's inline object or its reference to a bundle; empty if it does not parse."""
    try:
        manifest = json.loads(text_at(step, "resource", "manifest"))
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def is_reference(manifest: Json) -> bool:
    return manifest.get("kind") == "ConfigMap" and all(map(manifest.get, _REFERENCE_FIELDS))


def moves(plan: Json, installed: Mapping[Key, Json] | None = None) -> list[Move]:
    """Every operator that `plan` installs or upgrades. `installed` CSVs give the old versions."""
    lookups = {text_at(b, "identifier"): b for b in mappings_at(plan, "status", "bundleLookups")}
    steps = {
        text_at(step, "resource", "name"): step
        for step in steps_of(plan)
        if text_at(step, "resource", "kind") == CSVS.kind
    }
    # OLM runs the steps, so one that the spec does not list would be installed all the same.
    return [
        _move(plan, name, manifest_of(steps.get(name, {})), lookups.get(name, {}), installed or {})
        for name in dict.fromkeys([*csv_names(plan), *steps])
    ]


def _move(
    plan: Json, name: str, manifest: Json, declared: Json, installed: Mapping[Key, Json]
) -> Move:
    if is_reference(manifest):
        declared = declared | {key: value for key, value in manifest.items() if value}
    inline_properties = dig(manifest, "metadata", "annotations", csvs.PROPERTIES)
    package, version = csvs.package_property(declared.get("properties") or inline_properties)
    package = package or csvs.split_name(name)[0]
    version = version or text_at(manifest, "spec", "version") or csvs.split_name(name)[1]
    old = text_at(declared, "replaces") or csvs.replaces(manifest)
    present = installed.get((namespace_of(plan), old))
    old_version = csvs.version_of(present) if present else csvs.split_name(old)[1]
    return Move(package, name, version, old, old_version)
