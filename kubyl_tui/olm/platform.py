"""Releases of Kubernetes and OpenShift, and the limits that a bundle sets on them."""

import re

from kubyl_kube.objects import Json, Resource, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import (
    find,
    is_served,
)
from kubyl_tui.domain.versions import Version, parse

MAX_OPENSHIFT = "olm.maxOpenShiftVersion"
MAX_KUBERNETES = "operatorhub.io/ui-metadata-max-k8s-version"
OPENSHIFT_RANGE = "com.redhat.openshift.versions"
# OLM parses it tolerantly, filling in what is left out, and then refuses a patch or pre-release.
_OPENSHIFT_LIMIT = re.compile(
    r" *v?0*([0-9]{1,19})(?:\.0*([0-9]{1,19})(?:\.0+(?:\+[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*)?)?)? *"
)
Minor = tuple[int, int]
CLUSTER_VERSIONS = Resource(
    "config.openshift.io", "v1", "clusterversions", "ClusterVersion", namespaced=False
)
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


def values_of(properties: list[Json], kind: str) -> list[str]:
    return [text_at(entry, "value") for entry in properties if entry.get("type") == kind]


def kubernetes_maximums(properties: list[Json], annotations: Json) -> list[str]:
    limits = [*values_of(properties, "olm.maxKubeVersion"), text_at(annotations, MAX_KUBERNETES)]
    return list(filter(None, limits))


def openshift_maximum(limits: list[str]) -> Minor | None:
    """`5` is 5.0. None unless there is one that OLM can use; OLM then holds every minor upgrade."""
    usable = _OPENSHIFT_LIMIT.fullmatch(limits[0]) if len(limits) == 1 else None
    return (int(usable[1]), int(usable[2] or 0)) if usable else None


def server_semver(server: str | Unread) -> Version | None:
    """As OLM compares it with `minKubeVersion`."""
    return None if isinstance(server, Unread) else semver_of(server.partition("-")[0])


def semver_of(text: str) -> Version | None:
    return parse(text.removeprefix("v"))


def minor_of(version: str | Unread) -> Minor | None:
    match = re.match(r"v?(\d{1,9})\.(\d{1,9})", version) if isinstance(version, str) else None
    return (int(match[1]), int(match[2])) if match else None


def renumbered(minor: Minor) -> Minor:
    """OpenShift 4.23 and 5.0 are one release."""
    return (5, 0) if minor == (4, 23) else minor


async def openshift_version(source: Source) -> str | Unread | None:
    # Discovery is open to all, while a user without the right gets a 403 on any cluster.
    served = await is_served(source, CLUSTER_VERSIONS.api_version, CLUSTER_VERSIONS.kind)
    found = (
        await find(source, CLUSTER_VERSIONS.ref("version")) if served is True else served or None
    )
    return text_at(found, "status", "desired", "version") if isinstance(found, dict) else found
