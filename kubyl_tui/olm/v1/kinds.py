"""OLM v1's kinds, and the feeds that read them."""

from kubyl_kube.feed import Query
from kubyl_kube.kinds import CRDS, DEPLOYMENTS
from kubyl_kube.objects import Json, Resource, dig, text_at

GROUP = "olm.operatorframework.io"
CATALOG_NAME_LABEL = f"{GROUP}/metadata.name"
OWNER_KIND_LABEL = f"{GROUP}/owner-kind"
OWNER_NAME_LABEL = f"{GROUP}/owner-name"

CLUSTER_EXTENSIONS = Resource(GROUP, "v1", "clusterextensions", "ClusterExtension", False)
CLUSTER_CATALOGS = Resource(GROUP, "v1", "clustercatalogs", "ClusterCatalog", False)

EXTENSIONS = Query(CLUSTER_EXTENSIONS)
CATALOGS = Query(CLUSTER_CATALOGS)
EXTENSION_DEPLOYMENTS = Query(DEPLOYMENTS, labels=f"{OWNER_KIND_LABEL}={CLUSTER_EXTENSIONS.kind}")
EXTENSION_CRD = Query(CRDS, fields=f"metadata.name={CLUSTER_EXTENSIONS}")
CERT_MANAGER = Query(CRDS, fields="metadata.name=certificates.cert-manager.io", metadata_only=True)
SERVICE_CA = Query(
    CRDS, fields="metadata.name=servicecas.operator.openshift.io", metadata_only=True
)
SUPPORT = (EXTENSION_CRD, CERT_MANAGER, SERVICE_CA)
"""What `Support.of` reads. List them among a subject's extras: it copes without them."""

NO_OLM_V1 = """\
OLM v1 is not installed: this cluster does not serve ClusterExtensions.
To install it, see https://operator-framework.github.io/operator-controller/"""


def extension_of(obj: Json) -> str:
    """The ClusterExtension that has installed an object; empty if OLM v1 has not."""
    labels = dig(obj, "metadata", "labels")
    owned = text_at(labels, OWNER_KIND_LABEL) == CLUSTER_EXTENSIONS.kind
    return text_at(labels, OWNER_NAME_LABEL) if owned else ""
