"""Asks the server what the user may do."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from kubyl_kube.client import Client
from kubyl_kube.errors import ApiError, KubeError
from kubyl_kube.objects import Resource, dig, text_at

_REVIEWS = Resource(
    "authorization.k8s.io", "v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview", False
)
_SELF = Resource("authentication.k8s.io", "v1", "selfsubjectreviews", "SelfSubjectReview", False)


@dataclass(frozen=True)
class Permission:
    verb: str
    resource: Resource
    namespace: str = ""
    """Empty means every namespace."""
    name: str = ""
    subresource: str = ""

    def __str__(self) -> str:
        what = f"{self.resource}/{self.subresource}".rstrip("/")
        where = f" in namespace {self.namespace}" if self.namespace else " in all namespaces"
        if not self.resource.namespaced:
            where = f" {self.name}".rstrip()
        return f"{self.verb} {what}{where}"


async def denied(client: Client, permissions: Iterable[Permission]) -> list[Permission]:
    """The permissions that the server denies. One that gets no answer is left to the dry run."""
    asked = list(dict.fromkeys(permissions))
    answers = await asyncio.gather(*(_allowed(client, permission) for permission in asked))
    return [permission for permission, allowed in zip(asked, answers, strict=True) if not allowed]


async def _allowed(client: Client, permission: Permission) -> bool:
    resource = permission.resource
    attributes = {
        "verb": permission.verb,
        "group": resource.group,
        "resource": resource.plural,
        "subresource": permission.subresource,
        "namespace": permission.namespace if resource.namespaced else "",
        "name": permission.name,
    }
    review = {"apiVersion": _REVIEWS.api_version, "kind": _REVIEWS.kind}
    try:
        answer = await client.create(
            _REVIEWS, review | {"spec": {"resourceAttributes": attributes}}
        )
    except ApiError:
        return True
    return bool(dig(answer, "status", "allowed"))


async def user_of(client: Client) -> str:
    """The user's name on the server or, before Kubernetes 1.28, in the kubeconfig."""
    asked = {"apiVersion": _SELF.api_version, "kind": _SELF.kind}
    with suppress(KubeError):
        if name := text_at(await client.create(_SELF, asked), "status", "userInfo", "username"):
            return name
    return f"the kubeconfig's user {client.context.user_name}"
