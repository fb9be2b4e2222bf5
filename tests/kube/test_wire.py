"""Each way of connecting, with kubectl and kubyl-tui on the same kubeconfig."""

import asyncio
import json
import os
import ssl
import subprocess
import time
from base64 import b64encode, urlsafe_b64encode
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from kubyl_kube.client import Client
from kubyl_kube.connection import proxy_for
from kubyl_kube.documents import read_file
from kubyl_kube.errors import CredentialError, KubeError
from kubyl_kube.kubeconfig import Context, Target
from tests.kube.test_connection import answer, plugin, who_is
from tests.support.fault_proxy import BODY, fault_proxy
from tests.support.kubeconfig import write_config

# Proxy variables are ignored for loopback addresses. This one is not, and is still this machine.
HERE = "0.0.0.0"


@pytest.fixture(scope="module")
def pki(plane, tmp_path_factory):
    """A CA that the server trusts for clients, and a certificate for the user ada."""
    folder = tmp_path_factory.mktemp("pki")
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for command in (
        f"{new} -subj /CN=ca -keyout ca.key -out ca.crt",
        f"{new} -subj /CN=ada/O=ops -keyout ada.key -out ada.crt -CA ca.crt -CAkey ca.key",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    plane.start_api_server(client_ca_file=folder / "ca.crt")
    return folder


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def config(plane, tmp_path):
    def write(user=None, server=None, **cluster):
        cluster = {"certificate-authority": str(plane.authority)} | cluster
        server = server or f"https://127.0.0.1:{plane.port}"
        user = user or {"token": plane.token}
        return write_config(tmp_path / "config", "it", server, user, **cluster)

    return write


async def kubectl_is(plane, path):
    argv = ["--kubeconfig", path, "auth", "whoami", "-o", "json", "--request-timeout=20s"]
    process = await asyncio.create_subprocess_exec(
        plane.programs / "kubectl", *argv, stdin=-3, stdout=-1, stderr=-3
    )
    output, _ = await process.communicate()
    return None if process.returncode else json.loads(output)["status"]["userInfo"]


async def same_user(plane, path):
    """The name that both get, or None if both fail."""
    try:
        ours = await who_is(Target(path))
    except KubeError:
        ours = None
    assert ours == await kubectl_is(plane, path)
    return ours and ours["username"]


def encoded(path):
    return b64encode(path.read_bytes()).decode()


async def test_identities(plane, pki, config, tmp_path):
    (tmp_path / "token").write_text(plane.token + "\n")
    files = {"client-certificate": str(pki / "ada.crt"), "client-key": str(pki / "ada.key")}
    embedded = {
        "client-certificate-data": encoded(pki / "ada.crt"),
        "client-key-data": encoded(pki / "ada.key"),
    }
    pems = {
        "clientCertificateData": (pki / "ada.crt").read_text(),
        "clientKeyData": (pki / "ada.key").read_text(),
    }
    cases = {
        "token": (lambda: {"token": plane.token}, "admin"),
        "wrong token": (lambda: {"token": "wrong"}, None),
        "relative token file": (lambda: {"tokenFile": "token"}, "admin"),
        "token file and token": (lambda: {"tokenFile": "token", "token": "wrong"}, "admin"),
        "missing token file": (lambda: {"tokenFile": "absent"}, None),
        "certificate files": (lambda: files, "ada"),
        "embedded certificate": (lambda: embedded, "ada"),
        "certificate with no key": (lambda: {"client-certificate": str(pki / "ada.crt")}, None),
        "plugin's token": (lambda: plugin(tmp_path, answer({"token": plane.token})), "admin"),
        "plugin's certificate": (lambda: plugin(tmp_path, answer(pems)), "ada"),
        "failing plugin": (lambda: plugin(tmp_path, "sys.exit(3)"), None),
        "token and plugin": (lambda: plugin(tmp_path, "") | {"token": plane.token}, "admin"),
        "certificate and plugin": (lambda: plugin(tmp_path, "sys.exit(3)") | files, "ada"),
        "impersonation": (lambda: {"token": plane.token, "as": "bo", "as-groups": ["a"]}, "bo"),
    }
    for name, (user, expected) in cases.items():
        assert await same_user(plane, config(user())) == expected, name


async def test_trust(plane, pki, config):
    unchecked = {"certificate-authority": None, "insecure-skip-tls-verify": True}
    assert await same_user(plane, config(**unchecked)) == "admin"
    assert await same_user(plane, config(**{"certificate-authority": None})) is None
    assert await same_user(plane, config(**{"certificate-authority": str(pki / "ca.crt")})) is None
    assert await same_user(plane, config(server=f"https://{HERE}:{plane.port}")) is None


async def test_a_server_url_with_a_path(plane, config):
    async with fault_proxy(plane, "/k8s/clusters/c-1") as proxy:
        assert await same_user(plane, config(server=proxy.url + "/")) == "admin"


@asynccontextmanager
async def tunnels(plane):
    """An HTTP and SOCKS 5 proxy that leads to the API server, whatever it is asked for."""
    asked = []

    async def copy(reader, writer):
        try:
            while data := await reader.read(65536):
                writer.write(data)
        except ConnectionError:
            pass
        writer.close()

    async def tunnel(reader, writer):
        if await reader.readexactly(1) == b"\x05":
            await reader.read(64)
            writer.write(b"\x05\x00")
            asked.append(await reader.read(512))
            writer.write(b"\x05\x00\x00\x01" + bytes(6))
        else:
            asked.append(await reader.readuntil(b"\r\n\r\n"))
            refused = b64encode(b"ada:wrong-password") in asked[-1]
            writer.write(b"HTTP/1.1 407 No\r\n\r\n" if refused else b"HTTP/1.1 200 OK\r\n\r\n")
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", plane.port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    server = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    try:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", asked
    finally:
        server.close()


PROXIES = {
    "proxy-url": ("http://{}", {}, True),
    "proxy-url with a password": ("http://ada:secret@{}", {}, True),
    "proxy-url over NO_PROXY": ("http://{}", {"NO_PROXY": "*"}, True),
    "SOCKS": ("socks5://{}", {}, True),
    "HTTPS_PROXY": (None, {"HTTPS_PROXY": "http://{}"}, True),
    "lower case and no scheme": (None, {"https_proxy": "{}"}, True),
    "HTTP_PROXY is for http": (None, {"HTTP_PROXY": "http://{}"}, False),
    "NO_PROXY": (None, {"HTTPS_PROXY": "http://{}", "NO_PROXY": f"a.example, {HERE}"}, False),
    "NO_PROXY network": (None, {"HTTPS_PROXY": "http://{}", "no_proxy": "0.0.0.0/8"}, False),
    "NO_PROXY another port": (None, {"HTTPS_PROXY": "http://{}", "NO_PROXY": f"{HERE}:1"}, True),
}


@pytest.mark.parametrize(("url", "variables", "used"), PROXIES.values(), ids=PROXIES)
async def test_proxies(plane, config, monkeypatch, url, variables, used):
    async with tunnels(plane) as (address, asked):
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(address))
        cluster = {"tls-server-name": "kubernetes", "proxy-url": url and url.format(address)}
        path = config(server=f"https://{HERE}:{plane.port}", **cluster)
        assert await who_is(Target(path))
        assert len(asked) == used
        assert await kubectl_is(plane, path)
        assert (len(asked) > 1) == used
        assert all((b"Basic" in request) == ("@" in (url or "")) for request in asked)


async def test_a_proxys_refusal_does_not_show_its_password(plane, config):
    async with tunnels(plane) as (address, _):
        with pytest.raises(KubeError, match="407") as refusal:
            await who_is(Target(config(**{"proxy-url": f"http://ada:wrong-password@{address}"})))
    assert "wrong-password" not in str(refusal.value)


@pytest.mark.parametrize(
    ("entry", "exempt"),
    [("corp.example", True), (".corp.example", True), ("*.example", True), ("orp.example", False)],
)
def test_no_proxy_matches_whole_labels(monkeypatch, entry, exempt):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy")
    monkeypatch.setenv("NO_PROXY", entry)
    context = Context("it", "", {"server": "https://api.corp.example:6443"}, {})
    assert (proxy_for(context) == "") == exempt


def jwt(seconds):
    claims = json.dumps({"exp": int(time.time()) + seconds, "name": "???>>>~~~"}).encode()
    return f"e30.{urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


@pytest.mark.parametrize("trusted", [True, False])
async def test_oidc_is_refreshed_only_with_a_trusted_issuer(plane, config, trusted):
    fresh, refreshed = jwt(3600), []
    async with fault_proxy(plane) as proxy:

        async def issuer(request):
            if request.path.endswith("openid-configuration"):
                return web.json_response({"token_endpoint": f"{proxy.url}/token"})
            if request.path == "/token":
                refreshed.append(request[BODY])
                return web.json_response({"id_token": fresh, "refresh_token": "second"})
            assert request.headers["Authorization"] == f"Bearer {fresh}"
            return await proxy.forward(request, Authorization=f"Bearer {plane.token}")

        proxy.fault = issuer
        settings = {"client-id": "app", "idp-issuer-url": proxy.url, "refresh-token": "first"}
        settings["id-token"] = jwt(-60)
        if trusted:
            settings["idp-certificate-authority-data"] = encoded(plane.authority)
        path = config({"auth-provider": {"name": "oidc", "config": settings}}, proxy.url)
        before = read_file(path)[0]
        if trusted:
            assert await same_user(plane, path) == "admin"
            saved = before["users"][0]["user"]["auth-provider"]["config"]
            saved |= {"id-token": fresh, "refresh-token": "second"}
        else:
            with pytest.raises(CredentialError, match="certificate"):
                await who_is(Target(path))
        assert len(refreshed) == trusted
        assert read_file(path)[0] == before


async def test_older_authorities_are_allowed_but_still_checked(config):
    client = Client.connect(Target(config()))
    tls = (await client.transport._identity()).connection._session.connector._ssl
    await client.close()
    assert not tls.verify_flags & ssl.VERIFY_X509_STRICT
    assert (tls.verify_mode, tls.check_hostname) == (ssl.CERT_REQUIRED, True)
