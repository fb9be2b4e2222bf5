"""Points helm at exactly the session's cluster and identity, whatever the kubeconfig says now."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kubyl_kube.client import Client
from kubyl_kube.documents import to_yaml
from kubyl_kube.kubeconfig import Context, Target
from kubyl_kube.objects import Json, dig, text_at
from kubyl_tui.helm.program import File, Helm
from kubyl_tui.helm.storage import Address


def kubeconfig_of(context: Context, target: Target) -> Json:
    """One context alone, as the session loaded it, with its impersonation flags."""
    user = dict(context.user)
    if target.as_user:
        user["as"] = target.as_user
    if target.as_groups:
        user["as-groups"] = list(target.as_groups)
    provider = dig(user, "auth-provider", "config")
    # helm would spend the refresh token, and save its successor in a file about to be removed.
    if token := text_at(provider, "id-token") or text_at(provider, "access-token"):
        del user["auth-provider"]
        user["token"] = token
    if "token" in user or "tokenFile" in user:
        user.pop("exec", None)
    elif "exec" in user:
        # helm runs the plugin itself, so that a long wait can outlast a token. It has no terminal.
        user["exec"] = user["exec"] | {"interactiveMode": "Never"}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": context.name,
        "contexts": [{"name": context.name, "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": context.cluster}],
        "users": [{"name": "it", "user": user}],
    }


@dataclass(frozen=True)
class Connection:
    """helm, for one release on one cluster."""

    helm: Helm
    client: Client
    address: Address

    async def run(self, arguments: Sequence[str | File], **options: Any) -> str:
        config = kubeconfig_of(self.client.context, self.client.transport.target)
        where: list[str | File] = [
            *("--kubeconfig", File("kubeconfig", to_yaml(config).encode())),
            f"--namespace={self.address.namespace}",
        ]
        env = {"HELM_DRIVER": self.address.driver}
        return await self.helm.run([*arguments, *where], env=env, **options)
