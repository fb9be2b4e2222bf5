"""helm reaches the session's cluster by the session's route, as the session's user."""

import json

import pytest
from aiohttp import web

from kubyl_kube.client import Client
from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.kinds import SECRETS
from kubyl_kube.kubeconfig import Target
from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.program import Helm, HelmError
from kubyl_tui.features.helm.storage import Address
from tests.kube.test_wire import jwt, tunnels
from tests.support.cluster import kubectl
from tests.support.fault_proxy import BODY, fault_proxy
from tests.support.kubeconfig import write_config


async def listed_by(client, namespace="default"):
    connection = HelmTarget(await Helm.find(), client, Address(namespace, "web"))
    return await connection.run(["list", "--short"])


def direct(plane, path, user, **cluster):
    cluster["certificate-authority"] = str(plane.authority)
    return write_config(path, "it", f"https://127.0.0.1:{plane.port}", user, **cluster)


async def test_impersonation_holds_whatever_the_file_and_environment_say_later(
    plane, helm, tmp_path, monkeypatch
):
    await helm.install("web")
    binding = ["it", "--clusterrole=cluster-admin", "--group=a,b", "-n", helm.namespace]
    await kubectl(plane, "create", "rolebinding", *binding)
    path = direct(plane, tmp_path / "config", {"token": plane.token, "as": "from-the-file"})
    refused = {
        "from-the-file": Client.connect(Target(path)),
        "from-a-flag": Client.connect(Target(path, as_user="from-a-flag")),
    }
    member = Client.connect(Target(path, as_user="member", as_groups=["a,b"]))
    path.write_text("The file is no longer what the session read.")
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig))
    for name, value in {"KUBEASUSER": "admin", "KUBETOKEN": "wrong", "DRIVER": "memory"}.items():
        monkeypatch.setenv(f"HELM_{name}", value)
    for user, client in refused.items():
        with pytest.raises(HelmError, match=f'User "{user}" cannot list'):
            await listed_by(client, helm.namespace)
    assert await listed_by(member, helm.namespace) == "web\n"


@pytest.mark.parametrize("major", [3])
async def test_a_plugin_sees_the_sessions_environment(plane, helm, tmp_path, monkeypatch):
    """Some plugins read $KUBECONFIG, and without it would log in as somebody else."""
    answer = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    (tmp_path / "config.login").write_text(json.dumps(answer | {"status": {"token": plane.token}}))
    plugin = {"command": "sh", "args": ["-c", 'cat "$KUBECONFIG.login"']}
    plugin |= {"apiVersion": answer["apiVersion"], "interactiveMode": "Always"}
    monkeypatch.setenv("KUBECONFIG", str(direct(plane, tmp_path / "config", {"exec": plugin})))
    assert await listed_by(Client.connect(Target())) == ""


@pytest.mark.parametrize("major", [4])
async def test_an_oidc_login_is_renewed_and_saved_where_the_session_finds_it(plane, helm, tmp_path):
    issued = []

    async def issuer(request):
        if request.path.endswith("openid-configuration"):
            return web.json_response({"token_endpoint": f"{proxy.url}/token"})
        if request.path == "/token":
            assert f"refresh_token=once-{len(issued)}".encode() in request[BODY]
            # The first is as good as expired by the time helm runs.
            issued.append(jwt(3600 if issued else 5))
            return web.json_response(
                {"id_token": issued[-1], "refresh_token": f"once-{len(issued)}"}
            )
        if request.headers.get("Authorization") != f"Bearer {issued[-1]}":
            return web.Response(status=401)
        return await proxy.forward(request, Authorization=f"Bearer {plane.token}")

    async with fault_proxy(plane) as proxy:
        proxy.fault = issuer
        settings = {"client-id": "app", "idp-issuer-url": proxy.url, "refresh-token": "once-0"}
        settings |= {"id-token": jwt(-60), "idp-certificate-authority": str(plane.authority)}
        user = {"auth-provider": {"name": "oidc", "config": settings}}
        client = Client.connect(proxy.target(path := tmp_path / "config", user))
        await client.list_all(SECRETS, "default")
        assert await listed_by(client) == ""
        await client.list_all(SECRETS, "default")
        assert len(issued) == 2

        moved = read_file(path)[0]
        moved["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{plane.port}"
        path.write_text(to_yaml(moved))
        with pytest.raises(HelmError, match="names another server"):
            await listed_by(client)
        await client.close()


@pytest.mark.parametrize("major", [3])
async def test_a_proxy_is_followed(plane, helm, tmp_path):
    async with tunnels(plane) as (address, asked):
        route = {"proxy-url": f"socks5h://{address}"}
        path = direct(plane, tmp_path / "config", {"token": plane.token}, **route)
        assert await listed_by(Client.connect(Target(path))) == ""
    assert asked
