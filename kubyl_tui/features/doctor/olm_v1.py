"""ClusterExtensions and ClusterCatalogs. OLM v1 names its errors, but does not watch its pods."""

from collections.abc import Iterator

from kubyl_kube.feed import Query
from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import Json, condition, conditions_of, dig, mappings_at, name_of, text_at
from kubyl_tui.features.doctor import pods, rollouts
from kubyl_tui.features.doctor.evidence import PATIENCE_SECONDS, SETTLING_SECONDS, ClusterState
from kubyl_tui.features.doctor.findings import Diagnosis, Level, identity
from kubyl_tui.olm.catalogs import Health, cluster_catalog_health
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.explanations import explain
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.workloads import available, deployment_state, has_rolled_out


def v1_findings(cluster: ClusterState) -> Iterator[Diagnosis]:
    blocked: set[str] = set()
    for catalog in cluster.listed[kinds.CATALOGS].objects:
        health = cluster_catalog_health(catalog)
        if health.tone in ("error", "warning"):
            users = [each for each in cluster.extensions if each.selects(catalog)]
            victims = [each for each in users if health.tone == "error" and _lacks_catalog(each)]
            blocked.update(each.name for each in victims)
            if users or not cluster.namespace:
                yield _catalog(catalog, health, victims)
    for extension in cluster.extensions:
        tone, down = extension.status.tone, _pods_down(cluster, extension)
        if down:
            yield down
        if tone == "error" and extension.name not in blocked:
            yield _failed(cluster, extension)
        elif tone not in ("good", "error") and not down:
            yield _unsettled(cluster, extension)
        yield from rollouts.rollout_findings(cluster, extension)
        yield from _notes(cluster, extension)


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
        "Make the catalog's image pullable, or turn the catalog off with availabilityMode: "
        "Unavailable.",
        blocks=victims,
        objects=[catalog],
    )


def _heading(extension: Extension) -> str:
    return f"The extension {extension.name} {extension.version}".strip()


def _evidence(extension: Extension) -> list[str]:
    status = extension.status
    return [f"Its status is {status.word}", status.message and f"OLM says: {status.message}"]


def _failed(cluster: ClusterState, extension: Extension) -> Diagnosis:
    status = extension.status
    known = explain(status.message)
    # What is not understood may be a passing fault, and OLM is still trying.
    final = (known and not known.passing) or status.word in ("Blocked", "Failed")
    verdict = "is installed, but OLM cannot go on" if extension.installed else "cannot be installed"
    evidence, fix = _evidence(extension), "Read OLM's message, and operator-controller's log."
    if known:
        fix = known.fix
    revision = rollouts.newest_revision(cluster, extension)
    progress = condition(revision, "Progressing")
    said = text_at(progress, "message")
    if progress.get("reason") == "Retrying" and said not in status.message:
        evidence.append(f"Its revision {name_of(revision)} fails too: {said}")
        if also := explain(said):
            fix += f" For its revision: {also.cause}. {also.fix}"
    if extension.installed and extension.rolling_out:
        fix += f" {rollouts.NO_WAY_BACK}"
    return Diagnosis(
        Level.BLOCKER if final else Level.WARNING,
        "extension-failed",
        identity(extension.obj),
        f"{_heading(extension)} {verdict}.{f' {known.cause}.' if known else ''}",
        evidence,
        fix,
        [extension],
    )


def _pods_down(cluster: ClusterState, extension: Extension) -> Diagnosis | None:
    if extension.status.word == "Deleting" or not (extension.installed or extension.rolling_out):
        return None
    selector = f"{kinds.OWNER_KIND_LABEL}={kinds.CLUSTER_EXTENSIONS.kind}"
    listed = cluster.ask(Query(DEPLOYMENTS, extension.namespace, selector))
    ailing = [
        each
        for each in listed.by(rollouts.owner_name).get(extension.name, [])
        if not has_rolled_out(each)
    ]
    troubles = [trouble for each in ailing for trouble in pods.deployment_troubles(cluster, each)]
    dead = [each for each in ailing if not available(each)]
    since = (condition(each, "Available").get("lastTransitionTime") for each in dead)
    if not (troubles or any(cluster.older_than(each, SETTLING_SECONDS) for each in since)):
        return None
    why = f" does not start, as {troubles[0].cause}" if troubles else " is not ready"
    if not extension.installed:
        cause = f"{_heading(extension)} is not installed: its pod{why}."
    elif dead:
        cause = f"{_heading(extension)} is installed, but is not running: its pod{why}."
    elif extension.rolling_out:
        cause = f"{_heading(extension)} is stuck upgrading: its new pod{why}. The old pod serves."
    else:
        cause = f"{_heading(extension)} is installed, but its new pod{why}. An older pod serves."
    advice = troubles[0].advice if troubles else "Read the events of the operator's Deployment."
    return Diagnosis(
        Level.BLOCKER,
        "pod-not-starting",
        identity(extension.obj),
        cause,
        [
            *(trouble.text for trouble in troubles),
            *map(deployment_state, ailing),
            *_evidence(extension),
        ],
        f"Make the pod start. {advice}",
        [extension],
        objects=[*ailing, *(trouble.obj for trouble in troubles)],
    )


def _notes(cluster: ClusterState, extension: Extension) -> Iterator[Diagnosis]:
    culprit, catalogs = identity(extension.obj), cluster.listed[kinds.CATALOGS]
    if notices := extension.deprecations:
        cause = f"{_heading(extension)} is deprecated by its catalog."
        fix = "Plan the move that the catalog's notice suggests."
        yield Diagnosis(Level.INFO, "deprecated", culprit, cause, notices, fix, [extension])
    known = catalogs.objects or cluster.is_complete(kinds.CATALOGS, "")
    if (
        known
        and extension.status.tone == "good"
        and not any(map(extension.selects, catalogs.objects))
    ):
        cause = f"{_heading(extension)} selects no ClusterCatalog, so it gets no upgrades."
        fix = "Restore the extension's ClusterCatalog, or change spec.source.catalog.selector."
        yield Diagnosis(Level.INFO, "catalog-missing", culprit, cause, (), fix, [extension])


def _unsettled(cluster: ClusterState, extension: Extension) -> Diagnosis:
    culprit, doing, since = identity(extension.obj), extension.status.word, _since(extension)
    if extension.status.tone == "unknown":
        level, check, state = Level.UNCHECKED, "extension-unknown", "is in an unknown state"
    elif extension.status.tone == "warning":
        level, check, state = Level.WARNING, "extension-failed", f"is {doing}"
    elif cluster.older_than(since, PATIENCE_SECONDS):
        level, check, state = Level.WARNING, "stalled", f"has been {doing}{cluster.lasting(since)}"
    else:
        level, check, state = Level.INFO, "in-progress", f"is {doing}"
    fix = (
        "If that lasts, see the extension's revisions on the Extensions tab, and "
        "operator-controller's log."
    )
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
