"""Points helm at exactly the session's cluster and identity, whatever the kubeconfig says now."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kubyl_kube.client import Client
from kubyl_kube.documents import to_yaml
from kubyl_kube.kubeconfig import Context, Target
from kubyl_kube.objects import Json, text_at
from kubyl_tui.features.helm import login
from kubyl_tui.features.helm.program import File, Helm
from kubyl_tui.features.helm.storage import Address

_BEATEN_BY_OIDC = ("auth-provider", "token", "tokenFile", "username", "password")


def kubeconfig_of(context: Context, target: Target) -> Json:
    """One context alone, as the session loaded it, with its impersonation flags."""
    user = dict(context.user)
    if target.as_user:
        user["as"] = target.as_user
    if target.as_groups:
        user["as-groups"] = list(target.as_groups)
    if text_at(user, "auth-provider", "name") == "oidc":
        user = {key: value for key, value in user.items() if key not in _BEATEN_BY_OIDC}
        file = str(target.kubeconfig or "")
        arguments = ["-P", "-m", login.__name__, file, context.name, context.server]
        user["exec"] = {"apiVersion": login.API_VERSION, "command": sys.executable}
        user["exec"]["args"] = arguments
    if "token" in user or "tokenFile" in user:
        user.pop("exec", None)
    elif "exec" in user:
        # helm runs the plugin itself, so that a long wait can outlast a token. It has no terminal.
        user["exec"] = user["exec"] | {"interactiveMode": "Never"}
    cluster = dict(context.cluster)
    if proxy := text_at(cluster, "proxy-url"):  # Go's socks5 is what others call socks5h.
        cluster["proxy-url"] = proxy.replace("socks5h://", "socks5://", 1)
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": context.name,
        "contexts": [{"name": context.name, "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": user}],
    }


@dataclass(frozen=True)
class HelmTarget:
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
