"""ClusterExtensions and ClusterCatalogs. OLM v1 names its errors, so they are taken as given."""

from collections.abc import Iterator

from kubyl_kube.objects import Json, conditions_of, dig, mappings_at, name_of, text_at
from kubyl_tui.features.doctor.evidence import PATIENCE_SECONDS, ClusterState
from kubyl_tui.features.doctor.findings import Diagnosis, Level, identity
from kubyl_tui.olm.catalogs import Health, cluster_catalog_health
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.explanations import explain
from kubyl_tui.olm.v1.extension import Extension


def v1_findings(scene: ClusterState) -> Iterator[Diagnosis]:
    blocked: set[str] = set()
    for catalog in scene.listed[kinds.CATALOGS].objects:
        health = cluster_catalog_health(catalog)
        if health.tone in ("error", "warning"):
            users = [each for each in scene.extensions if each.selects(catalog)]
            victims = [each for each in users if health.tone == "error" and _lacks_catalog(each)]
            blocked.update(each.name for each in victims)
            if users or not scene.namespace:
                yield _catalog(catalog, health, victims)
    for extension in scene.extensions:
        if extension.status.tone == "error" and extension.name not in blocked:
            yield _failed(extension)
        elif extension.status.tone not in ("good", "error"):
            yield _unsettled(scene, extension)


def _lacks_catalog(extension: Extension) -> bool:
    return "is not being served" in extension.status.message


def _catalog(catalog: Json, health: Health, victims: list[Extension]) -> Diagnosis:
    state = "is not being served" if health.tone == "error" else "cannot be updated"
    return Diagnosis(
        Level.BLOCKER if victims else Level.WARNING,
        "catalog-down",
        identity(catalog),
        f"The ClusterCatalog {name_of(catalog)} {state}.",
        [f"Its status is {health.status}", *health.message.splitlines()],
        "Make its image pullable, or switch it off with availabilityMode: Unavailable.",
        blocks=victims,
        objects=[catalog],
    )


def _heading(extension: Extension) -> str:
    return f"The extension {extension.name} {extension.version}".strip()


def _evidence(extension: Extension) -> list[str]:
    status = extension.status
    return [f"Its status is {status.word}", status.message and f"OLM says: {status.message}"]


def _failed(extension: Extension) -> Diagnosis:
    known = explain(extension.status.message)
    # What is not understood may be a passing fault, and OLM is still trying.
    final = known or extension.status.word in ("Blocked", "Failed")
    verdict = "cannot be upgraded" if extension.installed else "cannot be installed"
    return Diagnosis(
        Level.BLOCKER if final else Level.WARNING,
        "extension-failed",
        identity(extension.obj),
        f"{_heading(extension)} {verdict}.{f' {known.cause}.' if known else ''}",
        _evidence(extension),
        known.fix if known else "Remove the cause that OLM names.",
        [extension],
    )


def _unsettled(scene: ClusterState, extension: Extension) -> Diagnosis:
    culprit, doing, since = identity(extension.obj), extension.status.word, _since(extension)
    if extension.status.tone == "unknown":
        level, check, state = Level.UNCHECKED, "extension-unknown", "is in an unknown state"
    elif extension.status.tone == "warning":
        level, check, state = Level.WARNING, "extension-failed", f"is {doing}"
    elif scene.older_than(since, PATIENCE_SECONDS):
        level, check, state = Level.WARNING, "stalled", f"has been {doing}{scene.lasting(since)}"
    else:
        level, check, state = Level.INFO, "in-progress", f"is {doing}"
    fix = "If that lasts, see its revisions on the Extensions tab, and operator-controller's log."
    cause = f"{_heading(extension)} {state}."
    return Diagnosis(level, check, culprit, cause, _evidence(extension), fix, [extension])


def _since(extension: Extension) -> str:
    """`Progressing` stays true from one upgrade to the next, so only a new revision dates one."""
    obj = extension.obj
    if deleted := text_at(obj, "metadata", "deletionTimestamp"):
        return deleted
    if not extension.installed:
        stamps = [dig(obj, "metadata", "creationTimestamp")]
        stamps += [each.get("lastTransitionTime") for each in conditions_of(obj)]
    else:
        rolling = mappings_at(obj, "status", "activeRevisions")[1:]
        said = mappings_at(rolling[-1], "conditions") if rolling else []
        stamps = [each.get("lastTransitionTime") for each in said]
    return max(map(str, filter(None, stamps)), default="")
