"""helm's writes: their options in Helm 3 and 4, and the step that runs one."""

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar

from kubyl_kube.changes import PartlyDone, Progress, Seen, Step
from kubyl_kube.client import Client
from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import BadInput, Changed, Outdated
from kubyl_kube.steps import Declaration
from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.program import File, Helm, HelmError
from kubyl_tui.features.helm.storage import ReleaseRevision, read_release
from kubyl_tui.features.helm.values import masked, read_values
from reconciler.names import DNS_LABEL, DNS_SUBDOMAIN, fits

LONGEST_NAME = 53
SLACK_SECONDS = 15 * 60
"""For rendering and applying, which helm's own timeout does not cover."""
_GOES_ON = "helm finishes even if you stop waiting, or quit."
_DURATION = re.compile("(?=.*[1-9])([0-9]{1,6}[hms])+")


class WaitPolicy(StrEnum):
    UNDO = "wait, undo on failure"
    WAIT = "wait"
    NO = "do not wait"


@dataclass(frozen=True)
class Options:
    wait: WaitPolicy = WaitPolicy.UNDO
    timeout: str = "5m"
    hooks: bool = True
    description: str = ""
    skip_crds: bool = False
    keep_history: bool = False

    def __post_init__(self) -> None:
        if not _DURATION.fullmatch(self.timeout):
            raise BadInput(
                f"The timeout {self.timeout!r} needs a number and a unit, as in 5m or 90s."
            )

    def most_seconds(self, hooks: int) -> int:
        """Past this, helm hangs. Each hook and the wait get the timeout, and again when undone."""
        parts = re.findall("([0-9]+)([hms])", self.timeout)
        timeout = sum(int(number) * {"h": 3600, "m": 60, "s": 1}[unit] for number, unit in parts)
        return min(2 * (hooks + 1) * timeout + SLACK_SECONDS, 2**31 - 1)

    def flags(self, helm: Helm) -> list[str]:
        undo = "--atomic" if helm.major == 3 else "--rollback-on-failure"
        chosen = {
            undo: self.wait == WaitPolicy.UNDO,
            "--wait": self.wait != WaitPolicy.NO,
            f"--timeout={self.timeout}": True,
            "--no-hooks": not self.hooks,
            "--skip-crds": self.skip_crds,
            "--keep-history": self.keep_history,
            f"--description={self.description}": bool(self.description),
        }
        return [flag for flag, wanted in chosen.items() if wanted]


def check_names(name: str, namespace: str) -> None:
    if not fits(name, DNS_SUBDOMAIN, LONGEST_NAME):
        raise BadInput(
            f"{name!r} cannot name a release: use up to {LONGEST_NAME} lower-case letters, digits"
            " and hyphens."
        )
    if not fits(namespace, DNS_LABEL):
        raise BadInput(f"{namespace!r} cannot name a namespace.")


class Unfinished(PartlyDone, Changed):
    """helm ran and did not succeed, or has not yet. Another try needs a new preview."""


class StillRunning(Unfinished):
    def __init__(self) -> None:
        super().__init__("helm goes on in the background. The release's row will show the outcome.")


@dataclass(frozen=True)
class RunHelm(Step):
    """Once started, helm is left to finish: it marks no interrupted rollback or uninstall."""

    connection: HelmTarget
    arguments: Sequence[str | File]
    most_seconds: int
    newest: ReleaseRevision | None
    """As the preview saw it; None for a release that did not exist."""
    rehearsed: bool = False
    values: str = field(default="", repr=False)
    secrets: Sequence[str] = field(default=(), repr=False)
    members: Sequence[Seen] = field(default=(), repr=False)
    """A few of the release's objects, whose labels tell whether Flux or Argo CD manages it."""
    interruptible: ClassVar[bool] = True

    def __str__(self) -> str:
        words = (each.name if isinstance(each, File) else each for each in self.arguments)
        return f"run helm {' '.join(words)}"

    @property
    def targets(self) -> Sequence[Seen]:
        return self.members

    def declaration(self) -> Declaration | None:
        if "--values=-" not in self.arguments:
            return None
        values = read_values(self.values)
        heading = f"# Values of the Helm release {self.connection.address}\n"
        return Declaration(heading + to_yaml(values), heading + to_yaml(masked(values)))

    async def check(self, client: Client) -> None:
        now = await read_release(client, self.connection.address)
        if (now and now.newest.stamp) != (self.newest and self.newest.stamp):
            state = f"is at revision {now.newest.number}, {now.newest.status}" if now else "is gone"
            raise Outdated(f"the release changed after it was shown, and now {state}")

    async def rehearse(self, client: Client) -> bool:
        await self.check(client)
        return self.rehearsed

    async def run(self, client: Client, progress: Progress) -> None:
        await self.check(client)
        client.transport.refuse_if_read_only()
        helm = asyncio.create_task(
            self.connection.run(
                self.arguments,
                stdin=self.values,
                secrets=self.secrets,
                writes_for=self.most_seconds,
            )
        )
        stop = asyncio.create_task(progress.stop_asked.wait())
        started = time.monotonic()
        try:
            while not (helm.done() or stop.done()):
                seconds = time.monotonic() - started
                progress.report(f"{seconds:.0f} s so far. {_GOES_ON}")
                await asyncio.wait([helm, stop], timeout=1, return_when=asyncio.FIRST_COMPLETED)
            if not helm.done():
                raise StillRunning
            helm.result()
        except HelmError as error:
            raise Unfinished(str(error)) from None
        finally:
            helm.cancel()
            stop.cancel()
