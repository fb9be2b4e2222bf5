"""Finds the context to use, by kubectl's rules.

The `kubernetes` package takes the last file's `current-context`, so with `KUBECONFIG=dev:prod` it
would open prod.
"""

import os
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kubyl_kube.documents import check_shapes, read_file
from kubyl_kube.errors import BadInput, CredentialError, NoKubeconfig
from kubyl_kube.objects import Json, dig, text_at
from kubyl_kube.urls import check_url, endpoint, without_login

MOST_BYTES = 16 * 2**20
SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
# Types are checked, or a quoted "false" would turn TLS checks off, and a string in `as-groups`
# would be read as a list of letters.
_SHAPES: dict[str, type] = {
    "insecure-skip-tls-verify": bool,
    "extensions": list,
    "as-groups": list,
    "as-user-extra": dict,
    "exec": dict,
    "exec.args": list,
    "exec.env": list,
}


@dataclass(frozen=True)
class Target:
    """What the user asked for, with kubectl's connection flags."""

    kubeconfig: Path | None = None
    context: str = ""
    as_user: str = ""
    as_groups: Sequence[str] = ()


@dataclass(frozen=True)
class Context:
    name: str
    namespace: str
    cluster: Json = field(repr=False)
    user: Json = field(repr=False)
    user_name: str = ""
    user_file: Path | None = None
    same_server: Sequence[str] = field(default=(), compare=False)
    """The names of all the kubeconfig's contexts that lead to this server."""

    @property
    def server(self) -> str:
        """The server's URL without any `user:password`, so it is safe to show and to store."""
        return without_login(text_at(self.cluster, "server")).rstrip("/")


class Kubeconfig:
    """The merged files: the first to set a value wins."""

    def __init__(self, explicit: Path | None = None) -> None:
        self.current = ""
        self._entries: dict[tuple[str, str], tuple[Json, Path]] = {}
        self.paths = [explicit] if explicit else _default_paths()
        for path in self.paths:
            if explicit or path.exists():
                self._merge(path.absolute())

    def _merge(self, path: Path) -> None:
        for document in read_file(path, limit=MOST_BYTES)[:1]:
            if not isinstance(document, dict):
                raise BadInput(f"{path}: is not a kubeconfig")
            self.current = self.current or text_at(document, "current-context")
            for section in ("cluster", "context", "user"):
                check_shapes(document, {section + "s": list}, str(path))
                for entry in dig(document, section + "s", default=[]):
                    body = dig(entry, section, default={})
                    if not isinstance(entry, dict) or not isinstance(body, dict):
                        raise BadInput(f"{path}: each of its {section}s must be a mapping")
                    name = text_at(entry, "name")
                    check_shapes(body, _SHAPES, f"{path}: {section} {name!r}")
                    self._entries.setdefault((section, name), (_anchored(body, path.parent), path))

    @property
    def context_names(self) -> list[str]:
        return sorted(name for section, name in self._entries if section == "context")

    @cached_property
    def _names_by_endpoint(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.context_names:
            context, _ = self._entry("context", name)
            if found := self._entries.get(("cluster", text_at(context, "cluster"))):
                names.setdefault(endpoint(text_at(found[0], "server")), []).append(name)
        return names

    def _entry(self, section: str, name: str) -> tuple[Json, Path]:
        try:
            return self._entries[section, name]
        except KeyError:
            raise CredentialError(f"the kubeconfig has no {section} named {name!r}") from None

    def context(self, name: str = "") -> Context:
        name = name or self.current
        if not name:
            if self.context_names:
                names = ", ".join(self.context_names)
                raise CredentialError(f"no current context is set; pass --context: {names}")
            raise NoKubeconfig(f"no kubeconfig found at {', '.join(map(str, self.paths))}")
        context, _ = self._entry("context", name)
        cluster, _ = self._entry("cluster", text_at(context, "cluster"))
        if not (server := text_at(cluster, "server")):
            raise CredentialError(f"the cluster of context {name!r} has no server")
        check_url(server, f"the server of context {name!r}")
        user_name = text_at(context, "user")
        user, user_file = self._entry("user", user_name) if user_name else ({}, None)
        namespace = text_at(context, "namespace") or "default"
        same_server = self._names_by_endpoint[endpoint(server)]
        return Context(name, namespace, cluster, user, user_name, user_file, same_server)


def load_context(target: Target) -> Context:
    """The target's context or, in a pod that has no kubeconfig, the pod's service account."""
    try:
        return Kubeconfig(target.kubeconfig).context(target.context)
    except NoKubeconfig:
        host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
        if target.kubeconfig or not (host and port and (SERVICE_ACCOUNT / "token").exists()):
            raise
    cluster = {
        "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt"),
    }
    return Context("in-cluster", "default", cluster, {"tokenFile": str(SERVICE_ACCOUNT / "token")})


def pem_at(body: Json, name: str) -> bytes:
    """A certificate or key that is embedded, or else in the file named."""
    if data := body.get(name + "-data"):
        return b64decode(data)
    return Path(body[name]).read_bytes() if name in body else b""


def _default_paths() -> list[Path]:
    listed = [Path(part) for part in os.environ.get("KUBECONFIG", "").split(os.pathsep) if part]
    return listed or [Path.home() / ".kube" / "config"]


def _anchored(body: Json, folder: Path) -> Json:
    """`body` without its empty values, and with relative paths resolved against `folder`."""
    body = {key: value for key, value in body.items() if value not in (None, "")}
    body |= {key: str(folder / str(body[key])) for key in _PATH_FIELDS if key in body}
    command = text_at(body, "exec", "command")
    if os.sep in command:
        body["exec"] = body["exec"] | {"command": str(folder / command)}
    return body
