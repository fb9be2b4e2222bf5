"""The beta APIs that Kubernetes has stopped serving, after its Deprecated API Migration Guide."""

from kubyl_kube.objects import Json, text_at
from kubyl_tui.review.platform import Minor

# By 1.x release: a whole group version, or one kind of it where the others stayed longer.
_REMOVED = {
    16: "apps/v1beta1 apps/v1beta2",
    22: "admissionregistration.k8s.io/v1beta1/MutatingWebhookConfiguration"
    " admissionregistration.k8s.io/v1beta1/ValidatingWebhookConfiguration"
    " apiextensions.k8s.io/v1beta1 apiregistration.k8s.io/v1beta1"
    " authentication.k8s.io/v1beta1/TokenReview authorization.k8s.io/v1beta1"
    " certificates.k8s.io/v1beta1/CertificateSigningRequest coordination.k8s.io/v1beta1/Lease"
    " extensions/v1beta1 networking.k8s.io/v1beta1/Ingress networking.k8s.io/v1beta1/IngressClass"
    " rbac.authorization.k8s.io/v1beta1 scheduling.k8s.io/v1beta1/PriorityClass"
    " storage.k8s.io/v1beta1/CSIDriver storage.k8s.io/v1beta1/CSINode"
    " storage.k8s.io/v1beta1/StorageClass storage.k8s.io/v1beta1/VolumeAttachment",
    25: "batch/v1beta1 discovery.k8s.io/v1beta1 events.k8s.io/v1beta1 autoscaling/v2beta1"
    " policy/v1beta1 node.k8s.io/v1beta1",
    26: "flowcontrol.apiserver.k8s.io/v1beta1 autoscaling/v2beta2",
    27: "storage.k8s.io/v1beta1/CSIStorageCapacity",
    29: "flowcontrol.apiserver.k8s.io/v1beta2",
    32: "flowcontrol.apiserver.k8s.io/v1beta3",
}
_BY_API = {api: (1, minor) for minor, apis in _REMOVED.items() for api in apis.split()}


def removed_in(api: Json) -> Minor | None:
    """The release that removed a `{group, version, kind}`."""
    group_version = f"{text_at(api, 'group')}/{text_at(api, 'version')}"
    return _BY_API.get(group_version) or _BY_API.get(f"{group_version}/{text_at(api, 'kind')}")
