"""Whether an operator runs, and why its pod does not start. OLM calls that Installing, for ever."""

from dataclasses import replace

from kubyl_kube.kinds import API_SERVICES, DEPLOYMENTS
from kubyl_kube.objects import Json, dig, is_true, labels_of, mappings_at, name_of, text_at
from kubyl_tui.features.doctor import pods
from kubyl_tui.features.doctor.evidence import (
    PATIENCE_SECONDS,
    NamespaceState,
    csv_state,
    heading,
    is_half_upgraded,
    unavailability,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, identity
from kubyl_tui.features.doctor.pods import Trouble
from kubyl_tui.olm import csv_history, csvs
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.workloads import available, deployment_state, deployments_of, has_rolled_out

POD_FAILURES = (csv_history.TIMED_OUT, csv_history.UNHEALTHY)


def _deployments(ns: NamespaceState, op: Operator) -> tuple[list[Json], bool]:
    """The Deployments of both versions, and whether no other can exist."""
    names = sorted(filter(None, deployments_of(op)))
    answers = [ns.cluster.ask(DEPLOYMENTS.ref(name, ns.namespace)) for name in names]
    complete = bool(answers) and all(each.complete or each.objects for each in answers)
    return [each.one for each in answers if each.one], complete


def what_runs(ns: NamespaceState, op: Operator) -> str:
    """A sentence to append, for an operator that has run. Its CSV's phase does not tell."""
    if not csvs.has_run(op.csv):
        return ""
    if csv_history.lost_its_deployments(op.newest_csv):
        return f" OLM has deleted its Deployment, so {op.version} no longer runs."
    deployments, complete = _deployments(ns, op)
    serving = [each for each in deployments if available(each)]
    if not serving and complete:
        return f" {op.version} no longer runs: it has no ready pod."
    if not op.target:
        return ""
    if serving and all(_runs(each, op.newest_csv) for each in serving) and is_half_upgraded(op):
        return f" The pod of {op.target} runs, and OLM has not finished replacing {op.version}."
    return f" {op.version} still runs." if serving or csvs.is_running(op.csv) else ""


def _runs(deployment: Json, csv: Json) -> bool:
    owner = labels_of(deployment).get("olm.owner")
    return owner == name_of(csv) and has_rolled_out(deployment)


def workload_finding(ns: NamespaceState, op: Operator, csv: Json) -> Diagnosis | None:
    cluster, setback = ns.cluster, csv_history.setback(csv)
    failed = setback is not None and setback.reason in POD_FAILURES
    if not (failed or csvs.phase_of(csv) == "Installing"):
        return None
    alone = replace(op, csv=csv, newest_csv=csv)
    deployments, _ = _deployments(ns, alone)
    own = [
        pod
        for name, selector in deployments_of(alone).items()
        for pod in pods.pods_of(cluster, ns.namespace, name, selector)
    ]
    refusals = [trouble for each in deployments for trouble in pods.replica_failure(each)]
    troubles = [*refusals, *pods.pod_troubles(cluster, own)]
    overdue = cluster.older_than(dig(csv, "status", "lastTransitionTime"), PATIENCE_SECONDS)
    failing = failed or bool(refusals) or (overdue and not all(map(available, deployments)))
    if not (failing or troubles):
        return None
    if not troubles and (finding := _api_service(ns, op, csv)):
        return finding
    why, advice = "", "Read the events and logs of the operator's pod."
    if troubles:
        why, advice = f", as {troubles[0].cause}", troubles[0].advice
    new = is_half_upgraded(op) and csv is op.newest_csv
    lock = _leader_lock(troubles, own) if new else ""
    runs = what_runs(ns, op)
    if op.target and csv is op.csv:
        runs = f" The upgrade will wait until {op.version} is healthy."
    return Diagnosis(
        Level.BLOCKER if failing else Level.WARNING,
        "pod-not-starting",
        identity(csv),
        f"{heading(op)} {'is failing' if failing else 'is not coming up'}:"
        f" its {'new ' if new else ''}pod does not start{why}.{runs}"
        + (f" Possible cause: the old pod {lock} holds the leader lock." if lock else ""),
        [
            *(trouble.text for trouble in troubles),
            *map(deployment_state, deployments),
            csv_state(cluster, csv),
        ],
        f"If the new pod's log says that it waits to become the leader, scale the ReplicaSet of"
        f" {lock} to 0 or delete that pod, which frees the lock. {advice}"
        if lock
        else f"Make the pod start; the CSV then recovers by itself. {advice}",
        objects=[trouble.obj for trouble in troubles],
    )


def _leader_lock(troubles: list[Trouble], own: list[Json]) -> str:
    """A deadlock: the new pod needs the leader lock to be ready; the old pod stays until then."""
    waiting = all(
        each.cause == pods.NOT_READY and text_at(each.obj, "status", "phase") == "Running"
        for each in troubles
    )
    ready = (name_of(pod) for pod in own if is_true(pod, "Ready"))
    return next(ready, "") if troubles and waiting else ""


def _api_service(ns: NamespaceState, op: Operator, csv: Json) -> Diagnosis | None:
    for owned in mappings_at(csv, "spec", "apiservicedefinitions", "owned"):
        name = f"{text_at(owned, 'version')}.{text_at(owned, 'group')}"
        service = ns.cluster.ask(API_SERVICES.ref(name)).one
        if said := unavailability(service):
            return Diagnosis(
                Level.BLOCKER,
                "api-service-down",
                identity(service),
                f"{heading(op)} is failing: its APIService {name} is not available.",
                [said, csv_state(ns.cluster, csv)],
                "Let the API server reach the operator's pod: check NetworkPolicies, firewalls"
                " and the Service's endpoints.",
                objects=[service],
            )
    return None
