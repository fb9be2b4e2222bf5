"""Namespaces and instances that stay Terminating, since the operator went before they did."""

from collections.abc import Iterator

from kubyl_kube.feed import Query
from kubyl_kube.kinds import CRDS, NAMESPACES, address_of
from kubyl_kube.objects import (
    Json,
    conditions_of,
    dig,
    is_deleting,
    key_of,
    labels_of,
    name_of,
    qualified,
    text_at,
)
from kubyl_tui.features.doctor import evidence as reading
from kubyl_tui.features.doctor.evidence import PATIENCE_SECONDS, SETTLING_SECONDS, ClusterState
from kubyl_tui.features.doctor.findings import MOST_NAMED, Diagnosis, Level, identity
from kubyl_tui.features.manage.instances import finalizers_of
from kubyl_tui.olm import queries
from widgets.words import counted

_FIX = (
    "Reinstall the operator, so that it can clean up and remove its finalizers. Failing that, "
    "clean up by hand, and remove the finalizers from the instances. Do not remove the "
    "namespace's own finalizer."
)


def terminating_namespaces(cluster: ClusterState) -> list[Json]:
    question = (
        NAMESPACES.ref(cluster.namespace) if cluster.namespace else reading.TERMINATING_NAMESPACES
    )
    return list(filter(is_deleting, cluster.ask(question).objects))


def leftover_findings(cluster: ClusterState) -> Iterator[Diagnosis]:
    for namespace in terminating_namespaces(cluster):
        if _lingers(cluster, namespace, PATIENCE_SECONDS):
            yield _namespace(cluster, namespace)
    # An operator in any namespace may own a CRD, so this needs to see them all.
    if not cluster.namespace and not cluster.listed[queries.CSVS].refusal:
        for listed in cluster.ask(reading.CRD_NAMES).objects:
            from_olm = any(
                key == "olm.managed" or key.startswith("operators.coreos.com/")
                for key in labels_of(listed)
            )
            if from_olm and name_of(listed) not in cluster.crd_owners:
                yield from _instances(cluster, cluster.ask(CRDS.ref_to(listed)).one)


def _lingers(cluster: ClusterState, obj: Json, seconds: int) -> bool:
    return cluster.older_than(dig(obj, "metadata", "deletionTimestamp"), seconds)


def _namespace(cluster: ClusterState, namespace: Json) -> Diagnosis:
    since = cluster.lasting(dig(namespace, "metadata", "deletionTimestamp"))
    said = {
        text_at(each, "type"): text_at(each, "message")
        for each in conditions_of(namespace)
        if each.get("status") == "True"
    }
    if "NamespaceDeletionDiscoveryFailure" in said:
        why = ": an aggregated API does not answer"
        fix = (
            "Repair or delete the APIService that is named. Do not remove the namespace's own "
            "finalizer."
        )
    elif "NamespaceFinalizersRemaining" in said:
        why, fix = ": finalizers hold what is left in it", _FIX
    else:
        why, fix = (
            "",
            (
                "Delete the objects that are left in the namespace. Do not remove the namespace's "
                "own finalizer."
            ),
        )
    cause = f"The namespace {name_of(namespace)} has been Terminating{since}{why}."
    evidence = list(said.values())
    return Diagnosis(
        Level.WARNING, "terminating", identity(namespace), cause, evidence, fix, objects=[namespace]
    )


def _instances(cluster: ClusterState, crd: Json) -> Iterator[Diagnosis]:
    if not (resource := address_of(crd)):
        return
    kind, instances = resource.kind, cluster.ask(Query(resource, metadata_only=True))
    if stuck := [each for each in instances.objects if _lingers(cluster, each, SETTLING_SECONDS)]:
        yield Diagnosis(
            Level.WARNING,
            "terminating",
            identity(crd),
            f"{counted(len(stuck), 'instance')} of {kind} cannot finish being deleted:"
            " no operator owns that kind any more.",
            [
                f"{kind} {qualified(*key_of(each))} has waited"
                f"{cluster.lasting(each['metadata']['deletionTimestamp'])}"
                f" on {finalizers_of(each)}"
                for each in stuck[:MOST_NAMED]
            ],
            _FIX,
            objects=stuck[:MOST_NAMED],
            certain=cluster.is_complete(queries.CSVS, ""),
        )
