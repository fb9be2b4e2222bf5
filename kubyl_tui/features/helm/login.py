"""helm's credential plugin for a kubeconfig's `oidc` provider: `login FILE CONTEXT SERVER`.

A token can expire while helm waits, which would leave the release pending. helm would renew it,
but save the new refresh token in its own short-lived kubeconfig. This renews it as the session
does, in the user's file.
"""

import asyncio
import json
import sys
from pathlib import Path

from kubyl_kube.kubeconfig import Target, load_context
from kubyl_kube.library import kubernetes
from kubyl_kube.objects import format_time
from kubyl_kube.oidc import EXPIRY_MARGIN, expiry, id_token

API_VERSION = "client.authentication.k8s.io/v1"


def main(file: str, name: str, server: str) -> None:
    try:
        context = load_context(Target(Path(file) if file else None, name))
        if context.server != server:
            sys.exit(f"Error: context {name!r} now names another server; reconnect")
        token = asyncio.run(id_token(kubernetes(), context))
        status = {"token": token, "expirationTimestamp": format_time(expiry(token) - EXPIRY_MARGIN)}
    except Exception as error:  # The library raises a dozen unrelated types.
        sys.exit(f"Error: context {name!r} cannot be used: {error}")
    json.dump({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
