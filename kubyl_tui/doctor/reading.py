"""What the doctor lists. `ALWAYS` is read on every run, and the rest only as checks ask for it.

They also get, by name, a troubled CSV's Deployments and OperatorCondition, a CRD that a failed plan
names and an unpack Job's ConfigMap. They list the instances of a CRD that no CSV owns any more, and
review a failed plan.
"""

from kubyl_kube.feed import Query
from kubyl_kube.kinds import CRDS, EVENTS, NAMESPACES, PODS
from kubyl_kube.objects import Json, Resource, dig, mappings_at, namespace_of
from kubyl_tui.operators import kinds, queries

JOBS = Resource("batch", "v1", "jobs", "Job")
UNPACK_LABEL = "operatorframework.io/bundle-unpack-ref"
CATALOG_LABEL = "olm.catalogSource"

ALWAYS = (
    queries.CSVS,
    queries.SUBSCRIPTIONS,
    queries.INSTALL_PLANS,
    queries.OPERATOR_GROUPS,
    queries.CATALOG_SOURCES,
)

UNPACK_JOBS = Query(JOBS, labels=UNPACK_LABEL)
UNPACK_PODS = Query(PODS, labels=UNPACK_LABEL)
CATALOG_PODS = Query(PODS, labels=CATALOG_LABEL)
POD_WARNINGS = Query(EVENTS, fields="type=Warning,involvedObject.kind=Pod")
CONDITIONS = Query(kinds.OPERATOR_CONDITIONS)
PACKAGES = Query(kinds.PACKAGE_MANIFESTS)
TERMINATING_NAMESPACES = Query(NAMESPACES, fields="status.phase=Terminating")
CRD_NAMES = Query(CRDS, metadata_only=True)
"""Those that a failed plan names, and those left by a removed operator, are then read whole."""

ON_DEMAND = (
    UNPACK_JOBS,
    UNPACK_PODS,
    CATALOG_PODS,
    POD_WARNINGS,
    CONDITIONS,
    PACKAGES,
    TERMINATING_NAMESPACES,
    CRD_NAMES,
)


def operator_pods(csv: Json) -> list[Query]:
    """OLM puts no label of its own on these. They are read for a CSV that has not succeeded."""
    selectors = [
        dig(deployment, "spec", "selector", "matchLabels")
        for deployment in mappings_at(csv, "spec", "install", "spec", "deployments")
    ]
    return [
        Query(PODS, namespace_of(csv), ",".join(f"{key}={value}" for key, value in labels.items()))
        for labels in selectors
        if labels and isinstance(labels, dict)
    ]
