"""The user's `helm`, version 3 or 4. Values and passwords reach it on standard input alone."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from kubyl_kube.errors import BadInput, KubeError
from kubyl_tui.features.helm import detached
from kubyl_tui.features.helm.values import withheld

OLDEST = (3, 13)
READ_SECONDS = 180
LONGEST_COMPLAINT = 2000
MISSING = (
    "helm is not on the PATH. Releases can be read without it; to browse charts, install, upgrade,"
    " roll back or uninstall, install Helm 3.13 or newer."
)
LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
# These could send helm to another cluster or identity, or make it print Secrets. KUBECONFIG stays:
# --kubeconfig overrules it, and a credential plugin may read it.
_REDIRECTING = ("HELM_KUBE", "HELM_NAMESPACE", "HELM_DRIVER", "HELM_DEBUG")


class HelmError(KubeError):
    """helm is missing, or has failed."""

    output = ""
    """What helm had printed. That may hold Secrets, so it is not part of the message."""


@dataclass(frozen=True)
class File:
    """An argument that stands for a private file, which lasts as long as helm runs."""

    name: str
    content: bytes = field(repr=False)


def positional(text: str, what: str) -> str:
    if not text or text.startswith("-") or not text.isprintable():
        raise BadInput(f"{text!r} cannot be {what}" if text else f"Give {what}.")
    return text


@dataclass(frozen=True)
class Helm:
    path: str
    version: tuple[int, ...] = (0, 0, 0)

    @classmethod
    async def find(cls) -> "Helm":
        if not (path := shutil.which("helm")):
            raise HelmError(MISSING)
        said = await cls(path).run(["version", "--short"])
        found = re.search(r"v(\d+)\.(\d+)(?:\.(\d+))?", said)
        version = tuple(map(int, found.groups("0"))) if found else ()
        if not OLDEST <= version < (5, 0):
            raise HelmError(f"{path} is {said.strip()[:40]}; Helm 3.13 to 4 is needed.")
        return cls(path, version)

    @property
    def major(self) -> int:
        return self.version[0]

    @property
    def deletes_on_api_version_change(self) -> bool:
        """These releases take the two API versions for two objects, and delete the "old" one."""
        return (4, 0) <= self.version < (4, 1, 1)

    async def run(
        self,
        arguments: Sequence[str | File],
        *,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        secrets: Iterable[str] = (),
        writes_for: int = 0,
    ) -> str:
        """helm's output. A read ends with its caller; a write only long after its timeout."""
        seconds = writes_for or READ_SECONDS
        job = {
            "argv": [
                {"file": b64encode(each.content).decode()} if isinstance(each, File) else each
                for each in (self.path, *arguments)
            ],
            "stdin": stdin,
            "seconds": seconds,
            "grace": writes_for or 1,  # Once told to stop, a write may still roll back.
        }
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_REDIRECTING)}
        # Not asyncio's own process, which is killed when its loop or its last reference goes.
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", detached.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**inherited, **(env or {})},
            start_new_session=True,
        )
        command = f"helm {arguments[0]}"
        waiter = ThreadPoolExecutor(1)  # It may wait for minutes, so it takes no shared thread.
        talk = waiter.submit(process.communicate, json.dumps(job).encode())
        try:
            answer, _ = await asyncio.wrap_future(talk)
        finally:
            waiter.shutdown(wait=False)
            if not writes_for:
                process.terminate()
        if not answer:
            raise HelmError(f"{command} was lost, so its outcome is unknown")
        status, output, complaint, stopped = json.loads(answer)
        if status:
            cause = _cause(withheld(complaint, secrets))
            if stopped:
                cause = f"{command} was stopped; its limit is {seconds:,} s. {cause}".strip()
            error = HelmError(cause or f"{command} ended with {status}")
            error.output = output
            raise error
        return str(output)


def _cause(complaint: str) -> str:
    """Warnings come first. The advice to use --debug is for helm's own command line."""
    cause = re.split("^Error: ", LOGIN_IN_URL.sub("", complaint), maxsplit=1, flags=re.MULTILINE)[
        -1
    ]
    cause = cause.replace("Use --debug flag to render out invalid YAML", "")
    return cause.strip()[:LONGEST_COMPLAINT]
