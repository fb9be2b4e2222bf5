"""Everything that the doctor reads. A dump that holds the same gives the same findings.

`ALWAYS` is read on every run. The rest is read only where something looks wrong, and then for one
namespace or name. A CRD's instances are read only if no CSV owns it any more, or for the review of
a plan that has failed.
"""

from kubyl_kube.feed import Query
from kubyl_kube.kinds import CRDS, DEPLOYMENTS, NAMESPACES
from kubyl_kube.objects import Json, Resource, dig, mappings_at, namespace_of
from kubyl_tui.operators import kinds, queries

PODS = Resource("", "v1", "pods", "Pod")
EVENTS = Resource("", "v1", "events", "Event")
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

OPERATOR_DEPLOYMENTS = Query(DEPLOYMENTS)
"""Only those that a troubled CSV names."""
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
    OPERATOR_DEPLOYMENTS,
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
