"""Registry logins, from the files that podman, oc and Docker keep, and from pull secrets."""

import os
import re
import subprocess
from base64 import b64decode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from kubyl_kube.documents import read_bytes
from kubyl_kube.errors import CredentialError, KubeError
from kubyl_kube.objects import Json, mapping_at, name_of, namespace_of, text_at
from kubyl_tui.olm.images.reference import (
    DOCKER_HUB,
    Reference,
    canonical_host,
    matched,
    specificity,
)

HELPER_SECONDS = 60
MAX_FILE_BYTES = 2**20


@dataclass(frozen=True)
class Login:
    origin: str
    """The file, program or Secret that it came from."""
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    identity_token: str = field(default="", repr=False)


def logins_for(
    image: Reference, pull_secrets: Sequence[Json], problems: list[str]
) -> Iterator[Login]:
    """The logins to try, in order. A broken one joins `problems`, since the image may need none."""
    places: list[Json | Path] = [*pull_secrets, *_auth_files()]
    for place in places:
        try:
            login = _in_file(place, image) if isinstance(place, Path) else _in_secret(place, image)
        except KubeError as error:
            problems.append(str(error))
        else:
            if login:
                yield login


def config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _auth_files() -> list[Path]:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    files = (
        os.environ.get("REGISTRY_AUTH_FILE"),
        runtime and Path(runtime, "containers", "auth.json"),
        config_home() / "containers" / "auth.json",
        Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json"),
    )
    return [Path(file) for file in dict.fromkeys(files) if file and os.access(file, os.F_OK)]


def _in_file(file: Path, image: Reference) -> Login | None:
    config = _parsed(read_bytes(file, MAX_FILE_BYTES).strip() or b"{}", str(file))
    helpers = {_scope(key): key for key in mapping_at(config, "credHelpers")}
    if key := helpers.get(image.host):
        return _from_helper(text_at(config, "credHelpers", key), image.host)
    login, store = (
        _among(mapping_at(config, "auths"), image, str(file)),
        text_at(config, "credsStore"),
    )
    return login or (_from_helper(store, image.host) if store else None)


def _in_secret(secret: Json, image: Reference) -> Login | None:
    origin = f"Secret {namespace_of(secret)}/{name_of(secret)}"
    if older := text_at(secret, "data", ".dockercfg"):
        return _among(_parsed(_decoded(older, origin), origin), image, origin)
    config = _parsed(_decoded(text_at(secret, "data", ".dockerconfigjson"), origin), origin)
    # Never its credHelpers: a cluster must not choose a program to run here.
    return _among(mapping_at(config, "auths"), image, origin)


def _among(auths: Json, image: Reference, origin: str) -> Login | None:
    keys = [key for key in auths if matched(_scope(key), image)]
    for key in sorted(keys, key=lambda key: specificity(_scope(key)), reverse=True):
        user, password = text_at(auths, key, "username"), text_at(auths, key, "password")
        if pair := text_at(auths, key, "auth"):
            user, _, password = _decoded(pair, origin).decode(errors="replace").partition(":")
        token = text_at(auths, key, "identitytoken")
        if password or token:
            return Login(origin, user, password, token)
    return None


def _scope(key: str) -> str:
    """Docker's older keys are URLs, whose path means nothing."""
    _, scheme, rest = key.rpartition("://")
    host, slash, path = rest.rstrip("/").partition("/")
    return canonical_host(host) + ("" if scheme and path in ("v1", "v2") else slash + path)


def _from_helper(name: str, host: str) -> Login | None:
    program = f"docker-credential-{name}"
    if not re.fullmatch(r"[-.\w]+", name):
        raise CredentialError(f"{program!r} is not the name of a credential helper")
    asked = f"https://index.{DOCKER_HUB}/v1/" if host == DOCKER_HUB else host
    try:
        done = subprocess.run(
            [program, "get"], input=asked.encode(), capture_output=True, timeout=HELPER_SECONDS
        )
    except OSError as error:
        raise CredentialError(f"{program} cannot be run: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise CredentialError(f"{program} gave no answer in {HELPER_SECONDS} s") from None
    if done.returncode:
        if b"credentials not found" in done.stdout + done.stderr:
            return None
        raise CredentialError(f"{program} failed with exit status {done.returncode}")
    answer = _parsed(done.stdout, f"the answer of {program}")
    user, secret = text_at(answer, "Username"), text_at(answer, "Secret")
    if user == "<token>":
        return Login(program, identity_token=secret)
    return Login(program, user, secret) if secret else None


def _decoded(text: str, origin: str) -> bytes:
    try:
        return b64decode(text + "==")
    except ValueError:
        raise CredentialError(f"{origin} has a login that is not base64") from None


def _parsed(content: bytes, origin: str) -> Json:
    try:
        return mapping_at(orjson.loads(content))
    except orjson.JSONDecodeError as error:
        raise CredentialError(f"{origin} is not JSON (line {error.lineno})") from None
