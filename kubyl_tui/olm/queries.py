"""The feeds behind the OLM tabs."""

from collections import defaultdict
from collections.abc import Iterable

from kubyl_kube.cache import Cache
from kubyl_kube.errors import NotServed
from kubyl_kube.feed import Query
from kubyl_kube.objects import Json, namespace_of
from kubyl_tui.olm import kinds
from kubyl_tui.olm.csvs import COPIED_FROM

SUBSCRIPTIONS = Query(kinds.SUBSCRIPTIONS)
INSTALL_PLANS = Query(kinds.INSTALL_PLANS)
# OLM copies a CSV into every namespace it watches, so copies can outnumber the rest 500 to 1.
CSVS = Query(kinds.CSVS, labels=f"!{COPIED_FROM}")
OPERATOR_GROUPS = Query(kinds.OPERATOR_GROUPS)
CATALOG_SOURCES = Query(kinds.CATALOG_SOURCES)
# Whole manifests run to megabytes, and the package server refuses watches.
PACKAGES = Query(kinds.PACKAGE_MANIFESTS, metadata_only=True, watchable=False)

GLOBAL_CATALOG_NAMESPACES = ("olm", "openshift-marketplace")
"""Upstream's and OpenShift's. It is a flag of OLM, which no API tells."""

CONTROLLERS = "app", ("olm-operator", "catalog-operator")
"""The label of OLM's own Deployments, and its values."""
NO_OLM = """\
OLM is not installed: this cluster does not serve operators.coreos.com.
To install it, run `operator-sdk olm install`, or see
https://olm.operatorframework.io/docs/getting-started/"""


def by_namespace(objects: Iterable[Json]) -> defaultdict[str, list[Json]]:
    grouped = defaultdict(list)
    for obj in objects:
        grouped[namespace_of(obj)].append(obj)
    return grouped


def why_unsure(cache: Cache, *read: Query) -> str:
    """Why there may be objects that these feeds do not show; empty if there cannot be."""
    for feed in (cache[query] for query in read):
        what = feed.query.resource.plural
        if isinstance(feed.error, NotServed):
            continue
        if feed.error or not feed.loaded:
            return f"{what} could not be read: {feed.error}" if feed.error else "still loading"
        if feed.namespace != feed.query.namespace:
            return f"{what} outside namespace {feed.namespace} are forbidden (403)"
    return ""
