"""OLM itself: its controllers, its package server and its finalizer. All else depends on them."""

from collections.abc import Iterator

from kubyl_kube.feed import Query
from kubyl_kube.kinds import API_SERVICES, DEPLOYMENTS, NAMESPACES, PODS
from kubyl_kube.objects import (
    Json,
    condition,
    dig,
    is_true,
    key_of,
    labels_of,
    name_of,
    namespace_of,
    qualified,
    text_at,
    texts_at,
)
from kubyl_tui.features.doctor import pods
from kubyl_tui.features.doctor.evidence import (
    PACKAGES,
    SETTLING_SECONDS,
    ClusterState,
    csv_state,
    heading,
    unavailability,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, Party, identity
from kubyl_tui.features.doctor.leftovers import terminating_namespaces
from kubyl_tui.olm import queries
from kubyl_tui.olm.workloads import available, deployment_state
from widgets.words import several

CSV_FINALIZER = "operators.coreos.com/csv-cleanup"
_V1 = "app.kubernetes.io/name", ("operator-controller", "catalogd")
_PACKAGE_API = PACKAGES.resource


def olm_findings(cluster: ClusterState) -> Iterator[Diagnosis]:
    if cluster.operators or cluster.listed[queries.CATALOG_SOURCES].objects:
        yield from _controllers(cluster, "OLM", *queries.CONTROLLERS, list(cluster.operators))
        yield from _package_server(cluster)
        yield from _finalizers(cluster)
    if cluster.extensions:
        yield from _controllers(cluster, "OLM v1", *_V1, list(cluster.extensions))


def _controllers(
    cluster: ClusterState, olm: str, label: str, names: tuple[str, ...], served: list[Party]
) -> Iterator[Diagnosis]:
    selector = f"{label} in ({','.join(names)})"
    found = cluster.ask_if_allowed(Query(DEPLOYMENTS, labels=selector))
    own = [each for each in found.objects if name_of(each).startswith(names)]
    down = [each for each in own if not available(each)]
    troubles = [trouble for each in down for trouble in pods.deployment_troubles(cluster, each)]
    if not (own or found.complete or found.refusal):  # A dump may have the pods alone.
        listed = cluster.ask_if_allowed(Query(PODS, labels=selector)).objects
        up = {labels_of(pod).get(label) for pod in listed if is_true(pod, "Ready")}
        troubles = pods.pod_troubles(
            cluster, [p for p in listed if labels_of(p).get(label) not in up]
        )
        down = [trouble.obj for trouble in troubles]
    if not down:
        return
    lasting = troubles or any(_is_stopped(cluster, each) for each in down)
    who = several([name_of(each.obj) for each in troubles] or list(map(name_of, down)))
    why = (
        f" Its pod ({who}) does not run, as {troubles[0].cause}."
        if troubles
        else f" No pod of {who} is ready."
    )
    advice = troubles[0].advice if troubles else "Scale the Deployment up if it has no replicas."
    yield Diagnosis(
        Level.BLOCKER if lasting else Level.WARNING,
        "olm-down",
        identity(down[0]),
        f"{olm} itself is down, so nothing is installed, upgraded or removed.{why}",
        [
            *(trouble.text for trouble in troubles),
            *(deployment_state(each) for each in down if each in own),
        ],
        f"Bring {olm} back in the namespace {namespace_of(down[0])} first. {advice}",
        blocks=served,
        objects=[*down, *(trouble.obj for trouble in troubles)],
        halts=True,
    )


def _is_stopped(cluster: ClusterState, deployment: Json) -> bool:
    since = condition(deployment, "Available").get("lastTransitionTime")
    scaled_down = dig(deployment, "spec", "replicas") == 0
    return scaled_down or cluster.older_than(since, SETTLING_SECONDS)


def _package_server(cluster: ClusterState) -> Iterator[Diagnosis]:
    name = f"{_PACKAGE_API.version}.{_PACKAGE_API.group}"
    service = cluster.ask_if_allowed(API_SERVICES.ref(name)).one
    if not (said := unavailability(service)):
        return
    home = text_at(service, "spec", "service", "namespace")
    deployment = cluster.ask_if_allowed(DEPLOYMENTS.ref("packageserver", home)).one if home else {}
    serving = available(deployment)
    troubles = pods.deployment_troubles(cluster, deployment) if deployment and not serving else []
    held = [
        each
        for each in terminating_namespaces(cluster)
        if _PACKAGE_API.group
        in text_at(condition(each, "NamespaceDeletionDiscoveryFailure"), "message")
    ]
    csv = next((op.newest_csv for op in cluster.operators if op.name == "packageserver"), {})
    why = f": its pod does not start, as {troubles[0].cause}" if troubles else ""
    lingering = f" That keeps {several(list(map(name_of, held)))} Terminating." if held else ""
    yield Diagnosis(
        Level.BLOCKER,
        "api-service-down",
        identity(service),
        f"The APIService {name} of OLM's package server is not available"
        f"{', though its pod is ready' if serving else why}. No package can be listed, and no"
        f" namespace can finish being deleted.{lingering}",
        [said, *(trouble.text for trouble in troubles), csv_state(cluster, csv)],
        troubles[0].advice
        if troubles
        else "Let the API server reach the packageserver pod: check NetworkPolicies, firewalls and"
        " the Service's endpoints. If OLM was removed, delete the APIService.",
        objects=[service, csv],
        explains=[*map(identity, [*held, csv]), (_PACKAGE_API.kind, "", "")],
    )


def _finalizers(cluster: ClusterState) -> Iterator[Diagnosis]:
    for op in cluster.operators:
        csv = op.newest_csv
        deleted = dig(csv, "metadata", "deletionTimestamp")
        waits = CSV_FINALIZER in texts_at(csv, "metadata", "finalizers")
        if not (waits and cluster.older_than(deleted, SETTLING_SECONDS)):
            continue
        held = [each for each in terminating_namespaces(cluster) if name_of(each) == op.namespace]
        said = [
            text_at(condition(each, "NamespaceFinalizersRemaining"), "message") for each in held
        ]
        alone = all(text.count(" resource instances") <= 1 for text in said)
        yield Diagnosis(
            Level.BLOCKER,
            "olm-finalizer",
            identity(csv),
            f"{heading(op)} cannot finish being removed: OLM has not run its own finalizer"
            f" {CSV_FINALIZER}.{f' That keeps {op.namespace} Terminating.' if held else ''}",
            [f"CSV {qualified(*key_of(csv))} has been waiting{cluster.lasting(deleted)}", *said],
            "Bring OLM's olm-operator back. If OLM is gone for good, remove that finalizer from the"
            " CSV, and delete the cluster roles, bindings and webhook configurations that are"
            f" labelled olm.owner={name_of(csv)}.",
            [op],
            explains=[(NAMESPACES.kind, "", op.namespace)] if held and alone else [],
        )
