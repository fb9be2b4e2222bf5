"""What the doctor lists. `ALWAYS` is read on every run, and the rest only as checks ask for it.

They also get, by name, a troubled CSV's Deployments and OperatorCondition, a CRD that a failed plan
names and an unpack Job's ConfigMap. They list a troubled CSV's pods and the instances of a CRD that
no CSV owns any more, and review a failed plan.
"""

from kubyl_kube.feed import Query
from kubyl_kube.kinds import CRDS, EVENTS, NAMESPACES, PODS
from kubyl_kube.objects import Resource
from kubyl_tui.extensions import kinds as v1
from kubyl_tui.operators import kinds, queries

JOBS = Resource("batch", "v1", "jobs", "Job")
UNPACK_LABEL = "operatorframework.io/bundle-unpack-ref"
CATALOG_LABEL = "olm.catalogSource"

OLM_V0 = (
    queries.CSVS,
    queries.SUBSCRIPTIONS,
    queries.INSTALL_PLANS,
    queries.OPERATOR_GROUPS,
    queries.CATALOG_SOURCES,
)
OLM_V1 = (v1.EXTENSIONS, v1.CATALOGS)
ALWAYS = (*OLM_V0, *OLM_V1)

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
