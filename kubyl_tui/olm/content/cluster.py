"""What a cluster says about images: the one a catalog serves, its mirrors and pull secrets."""

import asyncio
from collections.abc import Iterator

from kubyl_kube.errors import BadInput, KubeError, NotInDump, NotServed
from kubyl_kube.kinds import PODS, SECRETS
from kubyl_kube.objects import (
    Json,
    Resource,
    dig,
    is_deleting,
    is_true,
    labels_of,
    mappings_at,
    name_of,
    namespace_of,
    text_at,
    texts_at,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import attempt, find, is_served, permission_to
from kubyl_tui.olm.images.reference import DIGEST, MirrorRule, Reference, mirror_rules

CATALOG_LABEL = "olm.catalogSource"
MIRROR_KINDS = (
    Resource("config.openshift.io", "v1", "imagedigestmirrorsets", "ImageDigestMirrorSet", False),
    Resource("config.openshift.io", "v1", "imagetagmirrorsets", "ImageTagMirrorSet", False),
    Resource(
        "operator.openshift.io",
        "v1alpha1",
        "imagecontentsourcepolicies",
        "ImageContentSourcePolicy",
        False,
    ),
)
GLOBAL_PULL_SECRET = SECRETS.ref("pull-secret", "openshift-config")


def image_of(catalog_source: Json) -> Reference:
    if not (image := text_at(catalog_source, "spec", "image")):
        field = "configMap" if dig(catalog_source, "spec", "configMap") else "address"
        raise BadInput(
            f"it has spec.{field} and no image. Pass its image or its files with --catalog"
        )
    return Reference.parse(image)


async def served_digest(source: Source, catalog_source: Json) -> str | Unread:
    """Empty if no pod serves the image that the CatalogSource names now."""
    home = namespace_of(catalog_source)
    # The pods of every catalog, since that is the list which a dump holds.
    listing = source.list_all(PODS, home, labels=CATALOG_LABEL)
    pods = await attempt(listing, permission_to("list", PODS, home))
    if isinstance(pods, Unread):
        return pods

    def preference(pod: Json) -> tuple[bool, bool, str]:
        created = text_at(pod, "metadata", "creationTimestamp")
        return not is_deleting(pod), is_true(pod, "Ready"), created

    image = text_at(catalog_source, "spec", "image")
    own = [pod for pod in pods if labels_of(pod).get(CATALOG_LABEL) == name_of(catalog_source)]
    for pod in sorted(own, key=preference, reverse=True):
        for status in _statuses(pod, image):
            # A bare digest is that of the image's configuration, which no registry answers to.
            _, at, digest = text_at(status, "imageID").rpartition("@")
            if at and DIGEST.fullmatch(digest):
                return digest
            if is_true(pod, "Ready"):
                return Unread(f"the status of its pod {name_of(pod)} names no digest")
    return ""


def _statuses(pod: Json, image: str) -> Iterator[Json]:
    """With `extractContent`, the catalog's image is that of an init container."""
    for spec, status in (
        ("containers", "containerStatuses"),
        ("initContainers", "initContainerStatuses"),
    ):
        names = [c.get("name") for c in mappings_at(pod, "spec", spec) if c.get("image") == image]
        yield from (
            each for each in mappings_at(pod, "status", status) if each.get("name") in names
        )


async def mirrors_of(source: Source) -> tuple[list[MirrorRule], list[str]]:
    """The rules, and what could not be read."""
    gaps: list[str] = []

    async def listed(kind: Resource) -> list[Json]:
        # Rights are checked first, so listing a kind that does not exist can get a 403.
        if await is_served(source, kind.api_version, kind.kind) is False:
            return []
        try:
            return await source.list_all(kind)
        except (NotServed, NotInDump):
            return []
        except KubeError as error:
            why = Unread.of(error, permission_to("list", kind, "")).why
            gaps.append(f"the cluster's {kind.plural} are unknown ({why})")
            return []

    lists = await asyncio.gather(*map(listed, MIRROR_KINDS))
    found = (obj for objects in lists for obj in sorted(objects, key=name_of))
    return list(mirror_rules(found)), sorted(gaps)


async def pull_secrets_of(source: Source, catalog: Json) -> tuple[list[Json], list[str]]:
    """A CatalogSource's pull secrets, then OpenShift's own; and what could not be read."""
    refs = [
        SECRETS.ref(name, namespace_of(catalog)) for name in texts_at(catalog, "spec", "secrets")
    ]
    secrets, gaps = [], []
    for ref in (*refs, GLOBAL_PULL_SECRET):
        found = await find(source, ref)
        if isinstance(found, dict):
            secrets.append(found)
        elif found or ref in refs:
            why = found.why if found else "it does not exist"
            gaps.append(f"Secret {ref.namespace}/{ref.name} was not read ({why})")
    return secrets, gaps
