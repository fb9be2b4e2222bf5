"""Runs a kubeconfig's credential plugin.

The `kubernetes` package only logs a plugin's failure, and then sends anonymous requests.
"""

import asyncio
import json
import os
import signal
import subprocess
import sys
from base64 import b64encode
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from kubyl_kube.errors import CredentialError
from kubyl_kube.kubeconfig import Context
from kubyl_kube.objects import Json, dig, text_at

PATIENCE_SECONDS = 15
LIMIT_SECONDS = 120


@dataclass
class Terminal:
    """How a plugin that wants to talk to the user gets the terminal."""

    lend: Callable[[], AbstractContextManager[object]] = nullcontext
    busy: bool = False
    """A screen is showing, so a plugin first gets a try without the terminal."""
    spent: bool = False
    """The plugin has had the terminal, and no login has been accepted since.

    Lending the terminal again would trap the user in a prompt that returns with every retry.
    """
    available: bool = True


async def run_plugin(context: Context, terminal: Terminal) -> Json:
    """The `status` of the plugin's ExecCredential."""
    plugin = context.user["exec"]
    command = [text_at(plugin, "command"), *map(str, dig(plugin, "args", default=[]))]
    mode = text_at(plugin, "interactiveMode") or "IfAvailable"
    can_ask = terminal.available and mode != "Never" and os.isatty(0)
    if mode == "Always" and not can_ask:
        raise CredentialError(f"credential plugin {command[0]} needs a terminal")
    if mode == "Always" and terminal.spent:
        raise CredentialError(f"credential plugin {command[0]} did not log in; reconnect")
    try:
        if not can_ask or terminal.spent:
            return await _run_quietly(command, context, LIMIT_SECONDS)
        if terminal.busy and mode != "Always":
            try:
                return await _run_quietly(command, context, PATIENCE_SECONDS)
            except CredentialError as error:
                return _run_on_terminal(command, context, terminal, str(error))
        return _run_on_terminal(command, context, terminal)
    except OSError as error:
        hint = text_at(plugin, "installHint")
        message = f"credential plugin {command[0]} cannot run: {error.strerror}. {hint}"
        raise CredentialError(message.strip()) from None


async def _run_quietly(command: list[str], context: Context, seconds: float) -> Json:
    process = await asyncio.create_subprocess_exec(
        *command,
        env=_environment(context, interactive=False),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # Or the plugin could open /dev/tty and draw over the screen.
    )
    try:
        output, complaint = await asyncio.wait_for(process.communicate(), seconds)
    except TimeoutError:
        raise CredentialError(
            f"credential plugin {command[0]} gave no answer in {seconds} s"
        ) from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # A wrapper script's children too.
    if process.returncode:
        said = complaint.decode(errors="replace").strip()
        raise CredentialError(f"credential plugin {command[0]} failed: {said or 'no message'}")
    return _status(command[0], output)


def _run_on_terminal(
    command: list[str], context: Context, terminal: Terminal, earlier_failure: str = ""
) -> Json:
    # Blocks the event loop on purpose: nothing else may draw while the plugin has the terminal.
    environment = _environment(context, interactive=True)
    terminal.spent = terminal.busy
    with terminal.lend():
        try:
            done = subprocess.run(
                command, env=environment, stdout=subprocess.PIPE, stderr=sys.__stderr__
            )
        except OSError as error:
            failure: OSError | None = error  # Raised once the terminal is back with its owner.
        else:
            failure = None
    if failure:
        raise failure
    if done.returncode:
        raise CredentialError(
            earlier_failure or f"credential plugin {command[0]} exited with {done.returncode}"
        )
    return _status(command[0], done.stdout)


def _environment(context: Context, *, interactive: bool) -> dict[str, str]:
    plugin = context.user["exec"]
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(context.cluster)
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    added = {text_at(v, "name"): text_at(v, "value") for v in dig(plugin, "env", default=[])}
    return {**os.environ, **added, "KUBERNETES_EXEC_INFO": json.dumps(request)}


def _cluster_info(cluster: Json) -> Json:
    info = {k: v for k, v in cluster.items() if k not in ("certificate-authority", "extensions")}
    if path := cluster.get("certificate-authority"):
        info["certificate-authority-data"] = b64encode(Path(path).read_bytes()).decode()
    for extension in dig(cluster, "extensions", default=[]):
        if text_at(extension, "name") == "client.authentication.k8s.io/exec":
            info["config"] = extension.get("extension")
    return info


def _status(program: str, output: bytes) -> Json:
    try:
        status: Json = dig(json.loads(output), "status", default={})
    except ValueError:
        # The output may hold a secret, so it is not repeated.
        raise CredentialError(f"credential plugin {program} did not print JSON") from None
    has_certificate = dig(status, "clientCertificateData") and dig(status, "clientKeyData")
    if not (dig(status, "token") or has_certificate):
        raise CredentialError(f"credential plugin {program} gave neither token nor certificate")
    return status
