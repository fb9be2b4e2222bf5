"""TLS and logins, and who gets to see a login."""

import json
import os
import shutil
from urllib.parse import parse_qs

import pytest

from kubyl_kube.errors import KubeError
from tests.images.samples import names_in, push_kiln
from tests.images.servers import PASSWORD, USER, Answer, auths, encoded, log_in, private_registry


@pytest.fixture(scope="module")
def private(private_program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    with private_registry(private_program, folder) as running:
        running.authority, running.image = folder / "ca.crt", push_kiln(running, "team/catalog:1")
        yield running


@pytest.fixture
def auth_file(tmp_path):
    return tmp_path / "xdg-config" / "containers" / "auth.json"


@pytest.fixture
def trusted(private, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(private.authority))
    return private


async def test_a_certificate_must_be_trusted(private, auth_file):
    log_in(auth_file, auths(private.host))
    with pytest.raises(KubeError, match=r"certificate of .* is not trusted") as refusal:
        await names_in(private.image)
    folder = auth_file.parent / "certs.d" / private.host
    assert str(folder) in str(refusal.value)
    folder.mkdir(parents=True)
    shutil.copy(private.authority, folder)
    assert await names_in(private.image) == ["kiln"]


@pytest.mark.parametrize(
    ("variable", "value", "file"),
    [
        ("REGISTRY_AUTH_FILE", "logins", "logins"),
        ("XDG_RUNTIME_DIR", "run", "run/containers/auth.json"),
        ("XDG_CONFIG_HOME", "config", "config/containers/auth.json"),
        ("DOCKER_CONFIG", "docker", "docker/config.json"),
        ("HOME", "home", "home/.docker/config.json"),
    ],
)
async def test_each_place_for_a_login(trusted, tmp_path, monkeypatch, variable, value, file):
    monkeypatch.setenv(variable, str(tmp_path / value))
    with pytest.raises(KubeError, match="needs a login"):
        await names_in(trusted.image)
    log_in(tmp_path / file, auths(trusted.host))
    assert await names_in(trusted.image) == ["kiln"]


async def test_the_most_specific_key_wins_and_a_refusal_shows_no_password(trusted, auth_file):
    def keys(right):
        paths = ("", "/team", "/team/cat", "/other")
        logins = {p: {"auth": encoded(PASSWORD if p == right else "wrong-word")} for p in paths}
        return {"auths": {trusted.host + path: login for path, login in logins.items()}}

    for right in ("", "/team/cat"):
        log_in(auth_file, keys(right))
        with pytest.raises(KubeError, match=f"refuses the login in {auth_file}") as refusal:
            await names_in(trusted.image)
        assert "wrong-word" not in str(refusal.value)
    log_in(auth_file, keys("/team"))
    assert await names_in(trusted.image) == ["kiln"]


@pytest.mark.parametrize("field", ["credHelpers", "credsStore"])
async def test_a_credential_helper(trusted, auth_file, tmp_path, monkeypatch, field):
    log_in(auth_file, {field: {trusted.host: "test"} if field == "credHelpers" else "test"})
    with pytest.raises(KubeError, match="docker-credential-test cannot be run"):
        await names_in(trusted.image)
    helper, answer = tmp_path / "docker-credential-test", {"Username": USER, "Secret": PASSWORD}
    helper.write_text(f"#!/bin/sh\ntest $(cat) = {trusted.host} && echo '{json.dumps(answer)}'\n")
    helper.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert await names_in(trusted.image) == ["kiln"]


async def test_a_broken_file_is_named_and_not_quoted(trusted, auth_file):
    log_in(auth_file, {})
    auth_file.write_text(f'{{"auths": {PASSWORD}')
    with pytest.raises(KubeError, match=f"{auth_file} is not JSON") as refusal:
        await names_in(trusted.image)
    assert PASSWORD not in str(refusal.value)


def demand_tokens(front, realm, grants, then=lambda request: None):
    """Each token works for two requests, as if it then expired."""
    uses = []

    def issue(request):
        asked = parse_qs(request.form or request.path.partition("?")[2])
        assert (asked["scope"], asked["service"]) == (["repository:catalog:pull"], ["tests"])
        if asked.get("refresh_token", [request.headers["Authorization"]])[0] not in grants:
            return Answer(401)
        uses[:] = [1, 2]
        return Answer(body=b'{"access_token": "granted"}')

    def spoil(request):
        if request.path.startswith("/token"):
            return issue(request)
        if request.headers["Authorization"] == "Bearer granted" and uses and uses.pop():
            return then(request)
        challenge = f'Bearer realm="http://{realm}/token",service="tests"'
        return Answer(401, headers={"WWW-Authenticate": challenge})

    front.spoil = spoil


@pytest.mark.parametrize(
    ("login", "grant"),
    [
        ({"auth": encoded()}, f"Basic {encoded()}"),
        ({"username": USER, "password": PASSWORD}, f"Basic {encoded()}"),
        ({"identitytoken": "refresh"}, "refresh"),
        ({"auth": encoded("expired")}, None),
        ({}, None),
    ],
)
async def test_bearer_tokens(registry, front, auth_file, login, grant):
    log_in(auth_file, {"auths": {f"https://{front.host}/v1/": login}})
    demand_tokens(front, front.host, [grant])
    assert await names_in(front.at(push_kiln(registry))) == ["kiln"]


async def test_storage_behind_a_redirect_never_sees_the_login(registry, front, storage, auth_file):
    def redirect(request):
        moved = Answer(307, headers={"Location": f"http://{storage.host}{request.path}"})
        return "/blobs/" in request.path and moved

    log_in(auth_file, auths(front.host))
    demand_tokens(front, front.host, [f"Basic {encoded()}"], redirect)
    image = front.at(push_kiln(registry))
    storage.spoil = lambda request: Answer(401, headers={"WWW-Authenticate": "Basic"})
    with pytest.raises(KubeError, match="401"):
        await names_in(image)
    storage.spoil = lambda request: None
    assert await names_in(image) == ["kiln"]
    assert {login for _, login in storage.requests} == {None}


async def test_a_token_server_on_another_host_gets_no_login(registry, front, storage, auth_file):
    log_in(auth_file, auths(front.host))
    demand_tokens(front, storage.host.replace("127.0.0.1", "localhost"), [])
    storage.spoil = lambda request: Answer(401)
    with pytest.raises(KubeError, match="is not for localhost"):
        await names_in(front.at(push_kiln(registry)))
    assert [login for _, login in storage.requests] == [None]
