"""Kubeconfigs and credentials, with kubectl as the reference."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from base64 import b64encode
from contextlib import aclosing, contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from kubyl_kube.client import Client
from kubyl_kube.documents import read_file
from kubyl_kube.errors import ApiError, BadInput, CredentialError, NoKubeconfig, Unreachable
from kubyl_kube.exec_plugin import Terminal
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.kubeconfig import Target, load_context
from kubyl_kube.objects import Resource
from tests.support.cluster import eventually
from tests.support.kubeconfig import write_config

REVIEWS = Resource("authentication.k8s.io", "v1", "selfsubjectreviews", "SelfSubjectReview", False)
PLUGIN_API = "client.authentication.k8s.io/v1"


@pytest.fixture
def clock(monkeypatch):
    """The time by which credentials expire. It moves only when a test sets `moment`."""

    class Stopped(datetime):
        moment = datetime.now(UTC)

        @classmethod
        def now(cls, tz=None):
            return cls.moment

    monkeypatch.setattr("kubyl_kube.credentials.datetime", Stopped)
    return Stopped


@pytest.fixture
def config_for(plane, tmp_path):
    def write(user, **cluster):
        server = cluster.pop("server", f"https://127.0.0.1:{plane.port}")
        cluster = {
            "certificate-authority-data": b64encode(plane.authority.read_bytes()).decode()
        } | cluster
        return Target(write_config(tmp_path / "kubeconfig", "test", server, user, **cluster))

    return write


async def who(client):
    review = await client.create(REVIEWS, {"apiVersion": REVIEWS.api_version, "kind": REVIEWS.kind})
    return review["status"]["userInfo"]


async def who_is(target):
    client = Client.connect(target)
    try:
        return await who(client)
    finally:
        await client.close()


def plugin(tmp_path, script, mode="Never"):
    file = tmp_path / "plugin.py"
    file.write_text(
        f"import json, os, pathlib, sys\nhere = pathlib.Path({str(tmp_path)!r})\n{script}"
    )
    command = {"command": sys.executable, "args": [str(file)], "apiVersion": PLUGIN_API}
    return {"exec": command | {"interactiveMode": mode}}


def answer(status):
    fields = f"apiVersion={PLUGIN_API!r}, kind='ExecCredential', status={status}"
    return f"print(json.dumps(dict({fields})))"


@pytest.mark.parametrize("order", ["dev:prod", "prod:dev", "empty:missing:dev:prod", ":prod:"])
def test_the_current_context_is_the_one_kubectl_picks(programs, tmp_path, monkeypatch, order):
    write_config(tmp_path / "dev", "dev")
    write_config(tmp_path / "prod", "prod")
    (tmp_path / "empty").touch()
    listed = os.pathsep.join(name and str(tmp_path / name) for name in order.split(":"))
    monkeypatch.setenv("KUBECONFIG", listed)
    expected = subprocess.check_output(
        [programs / "kubectl", "config", "current-context"], text=True
    )
    assert load_context(Target()).name == expected.strip()


def test_the_first_file_wins_and_paths_belong_to_their_own_file(tmp_path, monkeypatch):
    first = write_config(tmp_path / "a" / "config", "x", "https://127.0.0.1:1", {"tokenFile": "t"})
    second = write_config(tmp_path / "b" / "config", "x", "https://127.0.0.1:2")
    monkeypatch.setenv("KUBECONFIG", f"{first}{os.pathsep}{second}")
    context = load_context(Target())
    assert context.server == "https://127.0.0.1:1"
    assert context.user["tokenFile"] == str(tmp_path / "a" / "t")


def test_missing_configuration_is_named(tmp_path):
    with pytest.raises(NoKubeconfig):
        load_context(Target())
    with pytest.raises(BadInput, match="typo: No such file"):
        load_context(Target(tmp_path / "typo"))
    with pytest.raises(CredentialError, match="no context named 'other'"):
        load_context(Target(write_config(tmp_path / "config", "dev"), "other"))


async def test_impersonation_in_a_kubeconfig_matches_kubectl(plane, config_for):
    user = {"token": plane.token, "as": "sam", "as-groups": ["one", "two"], "as-uid": "7"}
    target = config_for(user | {"as-user-extra": {"example.com/team": ["a", "b"]}})
    argv = [
        plane.programs / "kubectl",
        "--kubeconfig",
        target.kubeconfig,
        "auth",
        "whoami",
        "-ojson",
    ]
    expected = json.loads(subprocess.check_output(argv))["status"]["userInfo"]
    assert expected["username"] == "sam"
    assert await who_is(target) == expected
    assert (await who_is(replace(target, as_user="kim")))["username"] == "kim"


async def test_groups_without_a_user_are_refused(plane, config_for):
    with pytest.raises(CredentialError, match="needs a user"):
        await who_is(config_for({"token": plane.token, "as-groups": ["one"]}))


PLUGIN_FAULTS = {
    "fails": ("sys.exit('please log in again')", "please log in again"),
    "prints prose": ("print('secret-token')", "did not print JSON"),
    "gives nothing": (answer("{}"), "neither token nor certificate"),
}


@pytest.mark.parametrize(("script", "message"), PLUGIN_FAULTS.values(), ids=PLUGIN_FAULTS)
async def test_a_broken_plugin_stops_the_request(config_for, tmp_path, script, message):
    with pytest.raises(CredentialError, match=message) as caught:
        await who_is(config_for(plugin(tmp_path, script)))
    assert "secret-token" not in str(caught.value)


async def test_a_missing_plugin_shows_its_install_hint(config_for):
    user = {
        "exec": {"command": "no-such-plugin", "apiVersion": PLUGIN_API, "installHint": "Get it."}
    }
    with pytest.raises(CredentialError, match=r"no-such-plugin cannot run.*Get it"):
        await who_is(config_for(user))


@pytest.mark.parametrize(("expiry", "renews"), [("2999", False), ("2000", True)])
async def test_a_plugin_runs_again_only_near_expiry(
    plane, config_for, tmp_path, clock, expiry, renews
):
    status = f"dict(token={plane.token!r}, expirationTimestamp='{expiry}-01-01T00:00:00Z')"
    script = f"open(here / 'runs', 'a').write('x')\n{answer(status)}"
    client = Client.connect(config_for(plugin(tmp_path, script)))
    await asyncio.gather(*(who(client) for _ in range(3)))
    clock.moment += timedelta(seconds=2)
    await who(client)
    await client.close()
    assert (tmp_path / "runs").read_text() == ("xx" if renews else "x")


async def test_a_plugin_that_must_ask_gets_the_terminal(plane, config_for, tmp_path, monkeypatch):
    script = (
        "assert json.loads(os.environ['KUBERNETES_EXEC_INFO'])['spec']['interactive']\n"
        f"assert (here / 'lent').exists()\n{answer(f'dict(token={plane.token!r})')}"
    )

    @contextmanager
    def lend():
        (tmp_path / "lent").touch()
        yield
        (tmp_path / "lent").rename(tmp_path / "returned")

    monkeypatch.setattr(os, "isatty", lambda descriptor: True)
    client = Client.connect(config_for(plugin(tmp_path, script, "IfAvailable")))
    client.transport.terminal = Terminal(lend, busy=True)
    assert (await who(client))["username"] == "admin"
    assert (tmp_path / "returned").exists()
    assert not client.transport.terminal.spent
    await client.close()


@pytest.mark.parametrize("mode", ["IfAvailable", "Always"])
async def test_a_failing_plugin_takes_the_screen_once(config_for, tmp_path, monkeypatch, mode):
    monkeypatch.setattr(os, "isatty", lambda descriptor: True)
    monkeypatch.setattr("kubyl_kube.transport.RELOAD_PAUSE_SECONDS", 0)
    client, loans = Client.connect(config_for(plugin(tmp_path, "sys.exit(1)", mode))), []
    client.transport.terminal = Terminal(lambda: nullcontext(loans.append(1)), busy=True)
    for _ in range(3):
        with pytest.raises(CredentialError):
            await who(client)
    assert len(loans) == 1


MISSHAPEN = {
    "exec": ({"exec": "login"}, {}),
    "as-groups": ({"as": "sam", "as-groups": "admins"}, {}),
    "insecure-skip-tls-verify": ({}, {"insecure-skip-tls-verify": "false"}),
}


@pytest.mark.parametrize("field", MISSHAPEN)
def test_a_field_of_the_wrong_type_is_named(tmp_path, field):
    user, cluster = MISSHAPEN[field]
    with pytest.raises(BadInput, match=f"'dev': {field} must be"):
        load_context(Target(write_config(tmp_path / "config", "dev", user=user, **cluster)))


@pytest.mark.parametrize("body", [b"{}", b"[]"])
async def test_a_plain_web_server_gets_no_token_and_gives_no_empty_list(tmp_path, body):
    requests = []

    async def serve(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n" + body)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        config = write_config(tmp_path / "config", "web", url, {"token": "hunter2"})
        client = Client.connect(Target(config))
        with pytest.raises(ApiError, match="BadAnswer"):
            await client.list_all(NAMESPACES)
        await client.close()
    assert b"hunter2" not in requests[0]


async def test_a_fresh_login_is_picked_up_after_a_401(plane, config_for):
    client = Client.connect(config_for({"token": "expired"}))
    with pytest.raises(ApiError, match="401"):
        await who(client)
    config_for({"token": plane.token})
    assert (await who(client))["username"] == "admin"
    await client.close()


async def test_a_401_never_follows_the_context_to_another_server(plane, config_for):
    client = Client.connect(config_for({"token": "expired"}))
    config_for({"token": plane.token}, server="https://127.0.0.1:1")
    with pytest.raises(CredentialError, match="another server"):
        await who(client)
    await client.close()


async def test_an_embedded_key_leaves_no_file(plane, config_for, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    files = {"client-certificate-data": ".crt", "client-key-data": ".key"}
    user = {
        k: b64encode(plane.authority.with_suffix(v).read_bytes()).decode() for k, v in files.items()
    }
    target = config_for(user | {"token": plane.token})
    before = read_file(target.kubeconfig)
    assert (await who_is(target))["username"] == "admin"
    assert not list(scratch.iterdir())
    assert read_file(target.kubeconfig) == before


@pytest.mark.parametrize("trusted", [True, False])
def test_with_no_ca_in_the_kubeconfig_the_systems_decide(plane, tmp_path, trusted):
    """In a new process, where aiohttp has been kept from reading them."""
    (config,) = read_file(plane.kubeconfig)
    authority = config["clusters"][0]["cluster"].pop("certificate-authority")
    (tmp_path / "config").write_text(json.dumps(config))
    env = os.environ | {"SSL_CERT_FILE": authority if trusted else os.devnull}
    get = "-m", "kubyl_tui", "--kubeconfig", tmp_path / "config", "get", "helm"
    done = subprocess.run([sys.executable, *get], env=env, capture_output=True, text=True)
    assert done.returncode == (0 if trusted else 2)
    assert ("CERTIFICATE_VERIFY_FAILED" in done.stderr) != trusted


async def test_the_servers_name_is_checked(plane, config_for):
    user = {"token": plane.token}
    assert await who_is(config_for(user, **{"tls-server-name": "kubernetes.default"}))
    with pytest.raises(Unreachable, match="mismatch"):
        await who_is(config_for(user, **{"tls-server-name": "other.example.com"}))


async def test_a_watch_outlives_the_renewal_of_its_credentials(plane, config_for, tmp_path, clock):
    status = f"dict(token={plane.token!r}, expirationTimestamp='2000-01-01T00:00:00Z')"
    watcher = Client.connect(config_for(plugin(tmp_path, answer(status))))
    seen = []

    async def watch():
        async with aclosing(watcher.watch(NAMESPACES, "", "0")) as events:
            async for _, obj in events:
                seen.append(obj["metadata"]["name"])

    task = asyncio.create_task(watch())
    await eventually(lambda: seen or (task.done() and task.result()))
    clock.moment += timedelta(seconds=2)
    await watcher.create(NAMESPACES, {"metadata": {"name": "after-renewal"}})
    await eventually(lambda: "after-renewal" in seen)
    task.cancel()
    await watcher.close()
