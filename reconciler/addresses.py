"""Where a manifest's object lives."""

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, Ref, Resource, group_path, split_api_version


class NoAddress(KubeError):
    """No object could have this name, namespace or API version."""


async def address_of(client: Client, manifest: Json) -> Ref:
    """Raises `NotServed` or `NoAddress` when there can be no such object."""
    try:
        group_path(manifest["apiVersion"])
    except KubeError as error:
        raise NoAddress(f"apiVersion: {error}") from None
    ref = (await client.resolve(manifest["apiVersion"], manifest["kind"])).ref_to(manifest)
    try:
        _ = ref.path
    except KubeError as error:
        raise NoAddress(str(error)) from None
    return ref


def guessed_address(manifest: Json) -> Ref:
    """For naming, in a status, an object whose kind the cluster does not serve."""
    kind = manifest["kind"].lower()
    if kind.endswith("y") and not kind.endswith(("ay", "ey", "oy")):
        plural = kind[:-1] + "ies"
    else:
        plural = kind + ("es" if kind.endswith(("s", "x", "ch", "sh")) else "s")
    group, version = split_api_version(manifest["apiVersion"])
    return Resource(group, version, plural, manifest["kind"]).ref_to(manifest)
