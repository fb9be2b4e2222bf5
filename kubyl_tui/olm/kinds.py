"""The kinds of OLM v0, and which objects OLM makes for its own use."""

from kubyl_kube.objects import Json, Resource, annotations_of, group_kind, labels_of

GROUP = "operators.coreos.com"
SUBSCRIPTIONS = Resource(GROUP, "v1alpha1", "subscriptions", "Subscription")
INSTALL_PLANS = Resource(GROUP, "v1alpha1", "installplans", "InstallPlan")
CSVS = Resource(GROUP, "v1alpha1", "clusterserviceversions", "ClusterServiceVersion")
CATALOG_SOURCES = Resource(GROUP, "v1alpha1", "catalogsources", "CatalogSource")
OPERATOR_GROUPS = Resource(GROUP, "v1", "operatorgroups", "OperatorGroup")
OPERATOR_CONDITIONS = Resource(GROUP, "v2", "operatorconditions", "OperatorCondition")
PACKAGE_MANIFESTS = Resource(f"packages.{GROUP}", "v1", "packagemanifests", "PackageManifest")
_RECORDS = {(each.group, each.kind) for each in (INSTALL_PLANS, OPERATOR_CONDITIONS)}
_OLDER_MARKS = {"olmcahash", "olm.sourceImage"}
"""Before `olm.managed`: the annotations of a webhook's certificate and of an unpacked bundle."""


def made_by_olm(obj: Json) -> bool:
    if group_kind(obj)[0] == INSTALL_PLANS.group:
        # OLM labels the Subscriptions and CSVs of other operators too, and those are a user's.
        return group_kind(obj) in _RECORDS
    marked = not _OLDER_MARKS.isdisjoint(annotations_of(obj))
    return marked or labels_of(obj).get("olm.managed") == "true"
