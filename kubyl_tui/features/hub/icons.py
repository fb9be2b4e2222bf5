"""A package's icon, as its catalog has it."""

import binascii

from kubyl_kube.client import Client, client_of
from kubyl_kube.errors import KubeError, NotFound
from kubyl_kube.source import Source
from kubyl_tui.features.hub.offers import HubRow
from kubyl_tui.olm.kinds import PACKAGE_MANIFESTS
from widgets.icon_pixels import MAX_BYTES


async def icon_of(source: Source, offer: HubRow, namespace: str = "") -> bytes | None:
    """Empty if the package has no icon, or too large a one; None if the cluster would not say.

    `namespace` is the one that the packages were listed in, and so one that the user may read.
    """
    if offer.origin:
        try:
            return binascii.a2b_base64(offer.origin.icon)
        except ValueError:
            return b""
    if not (client := client_of(source)):
        return b""
    try:
        return await _served(client, offer, namespace)
    except NotFound:
        return b""
    except KubeError:
        return None


async def _served(client: Client, offer: HubRow, namespace: str) -> bytes:
    package = offer.package
    if not (channel := offer.channels().get(package.default_channel)):
        return b""
    ref = PACKAGE_MANIFESTS.ref(package.name, namespace or package.catalog_namespace)
    async with client.transport.open("GET", f"{ref.path}/icon", headers={"Accept": "*/*"}) as reply:
        # The stock icon has an empty tag, and a namesake from another catalog names its own head.
        tag = f'"{package.name}.{channel.name}.{channel.head["metadata"]["name"]}"'
        if not reply.headers.get("Etag", "").endswith(tag):
            return b""
        image = bytearray()
        async for chunk in reply.content.iter_any():
            image += chunk
            if len(image) > MAX_BYTES:
                return b""
        return bytes(image)
