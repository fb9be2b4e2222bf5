"""OLM v0's kinds."""

from kubyl_kube.objects import Resource

GROUP = "operators.coreos.com"

SUBSCRIPTIONS = Resource(GROUP, "v1alpha1", "subscriptions", "Subscription")
INSTALL_PLANS = Resource(GROUP, "v1alpha1", "installplans", "InstallPlan")
CSVS = Resource(GROUP, "v1alpha1", "clusterserviceversions", "ClusterServiceVersion")
CATALOG_SOURCES = Resource(GROUP, "v1alpha1", "catalogsources", "CatalogSource")
OPERATOR_GROUPS = Resource(GROUP, "v1", "operatorgroups", "OperatorGroup")
OPERATOR_CONDITIONS = Resource(GROUP, "v2", "operatorconditions", "OperatorCondition")
PACKAGE_MANIFESTS = Resource(f"packages.{GROUP}", "v1", "packagemanifests", "PackageManifest")
