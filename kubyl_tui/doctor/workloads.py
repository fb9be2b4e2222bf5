"""An operator whose pod does not start. OLM calls that Installing, for ever."""

from dataclasses import replace

from kubyl_kube.feed import Query
from kubyl_kube.kinds import DEPLOYMENTS, PODS
from kubyl_kube.objects import (
    Json,
    condition,
    controller_of,
    dig,
    is_true,
    name_of,
    text_at,
)
from kubyl_tui.daytwo.workloads import deployments_of
from kubyl_tui.doctor.findings import Finding, Level, identity
from kubyl_tui.doctor.pods import pod_troubles
from kubyl_tui.doctor.scene import PATIENCE_SECONDS, Site
from kubyl_tui.doctor.standing import csv_state, heading, is_half_upgraded
from kubyl_tui.operators import csvs
from kubyl_tui.operators.join import Operator

_FAILURES = ("InstallCheckFailed", "ComponentUnhealthy")


def workload_finding(site: Site, op: Operator) -> Finding | None:
    scene, csv = site.scene, op.newest_csv
    phase, timed_out = csvs.phase_of(csv), csvs.timed_out(csv)
    failed = phase == "Failed" and text_at(csv, "status", "reason") in _FAILURES
    if not (failed or phase == "Installing" or (timed_out and phase != "Failed")):
        return None
    selectors = deployments_of(replace(op, csv=csv))
    refs = [DEPLOYMENTS.ref(name, site.namespace) for name in sorted(selectors) if name]
    deployments = [each for ref in refs for each in scene.ask(ref).objects]
    troubles = []
    for name, labels in selectors.items():
        # Scaffolded operators share one selector.
        pods = scene.ask(Query(PODS, site.namespace, labels)).by(_deployment_of)
        troubles += pod_troubles(scene, pods.get(name, []))
    refused = [each for each in deployments if is_true(each, "ReplicaFailure")]
    available = all(is_true(each, "Available") for each in deployments)
    overdue = scene.older_than(dig(csv, "status", "lastTransitionTime"), PATIENCE_SECONDS)
    failing = failed or timed_out or (overdue and not available)
    if not (failing or troubles or refused):
        return None
    if troubles:
        why, advice = f", as {troubles[0].cause}", troubles[0].advice
    elif refused:
        why, advice = (
            ", as the cluster refuses to create it",
            "Mend the quota or policy that is named.",
        )
    else:
        why, advice = "", "Read its pod's events and logs."
    upgrading = is_half_upgraded(op)
    runs = f" {op.version} still runs." if upgrading and deployments and available else ""
    verdict = "is failing" if failing else "is not coming up"
    when = text_at(timed_out, "lastTransitionTime")
    return Finding(
        Level.BLOCKER if failing else Level.WARNING,
        "pod-not-starting",
        identity(csv),
        f"{heading(op)} {verdict}: its {'new ' * upgrading}pod does not start{why}.{runs}",
        [
            *(trouble.text for trouble in troubles),
            *map(_deployment_state, deployments),
            f"The install timed out at {when}, and OLM began again" if timed_out else "",
            csv_state(scene, csv),
        ],
        f"Make the pod start; the CSV then recovers by itself. {advice}",
        objects=[trouble.pod for trouble in troubles],
    )


def _deployment_of(pod: Json) -> str:
    """A ReplicaSet adds one suffix to its Deployment's name, and a pod another."""
    replica_set = text_at(controller_of(pod), "name") or name_of(pod).rpartition("-")[0]
    return replica_set.rpartition("-")[0]


def _deployment_state(deployment: Json) -> str:
    ready = dig(deployment, "status", "readyReplicas", default=0)
    total = dig(deployment, "status", "replicas", default=0)
    refusal = text_at(condition(deployment, "ReplicaFailure"), "message")
    state = f"Deployment {name_of(deployment)} has {ready} of {total} pods ready"
    return f"{state}: {refusal}" if refusal else state
