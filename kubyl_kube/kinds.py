"""Kinds that need no discovery: the built-in ones, and those of a CRD at hand."""

from kubyl_kube.objects import Json, Resource, mappings_at, text_at

CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")
EVENTS = Resource("", "v1", "events", "Event")
PODS = Resource("", "v1", "pods", "Pod")
NAMESPACES = Resource("", "v1", "namespaces", "Namespace", namespaced=False)
SECRETS = Resource("", "v1", "secrets", "Secret")
SERVICE_ACCOUNTS = Resource("", "v1", "serviceaccounts", "ServiceAccount")
SERVICES = Resource("", "v1", "services", "Service")
DEPLOYMENTS = Resource("apps", "v1", "deployments", "Deployment")
LEASES = Resource("coordination.k8s.io", "v1", "leases", "Lease")
RESOURCE_QUOTAS = Resource("", "v1", "resourcequotas", "ResourceQuota")
LIMIT_RANGES = Resource("", "v1", "limitranges", "LimitRange")
PRIORITY_CLASSES = Resource("scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass", False)
_RBAC = "rbac.authorization.k8s.io"
ROLES = Resource(_RBAC, "v1", "roles", "Role")
ROLE_BINDINGS = Resource(_RBAC, "v1", "rolebindings", "RoleBinding")
CLUSTER_ROLES = Resource(_RBAC, "v1", "clusterroles", "ClusterRole", False)
CLUSTER_ROLE_BINDINGS = Resource(_RBAC, "v1", "clusterrolebindings", "ClusterRoleBinding", False)
VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS = (
    Resource("admissionregistration.k8s.io", "v1", f"{kind.lower()}s", kind, False)
    for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
)
API_SERVICES = Resource("apiregistration.k8s.io", "v1", "apiservices", "APIService", False)
CRDS = Resource(
    "apiextensions.k8s.io",
    "v1",
    "customresourcedefinitions",
    "CustomResourceDefinition",
    namespaced=False,
)


def storage_version(crd: Json) -> str:
    versions = mappings_at(crd, "spec", "versions")
    return next((text_at(each, "name") for each in versions if each.get("storage")), "")


def address_of(crd: Json) -> Resource | None:
    """Prefers the storage version, which needs no conversion webhook: that may be down or gone."""
    spec = crd.get("spec")
    served = [version for version in mappings_at(spec, "versions") if version.get("served")]
    if not served:
        return None
    version = text_at(max(served, key=lambda version: bool(version.get("storage"))), "name")
    plural, kind = (text_at(spec, "names", part) for part in ("plural", "kind"))
    namespaced = text_at(spec, "scope") != "Cluster"
    return Resource(text_at(spec, "group"), version, plural, kind, namespaced)
