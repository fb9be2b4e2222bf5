"""What a plan is made of: preconditions, the base of every step, and steps that arrange others."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from kubyl_kube.client import Client
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import Changed, KubeError, Outdated
from kubyl_kube.objects import Json, Ref, Resource, dig, resource_version_of, uid_of

MOST_NAMED = 5
POLL_SECONDS = (0.1, 2.0)


@dataclass(frozen=True)
class Seen:
    """An object as the user was shown it."""

    ref: Ref
    uid: str
    generation: int | None
    resource_version: str
    metadata: Json = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, resource: Resource, obj: Json, *, exactly: bool = False) -> "Seen":
        """With `exactly`, or for a kind with no generation, a change of status counts too."""
        generation = None if exactly else dig(obj, "metadata", "generation")
        version, metadata = resource_version_of(obj), dig(obj, "metadata", default={})
        return cls(resource.ref_to(obj), uid_of(obj), generation, version, metadata)

    async def check(self, client: Client) -> Json:
        """The object as it is now."""
        return self.compare(await client.find(self.ref))

    def compare(self, now: Json | None) -> Json:
        if now is None:
            raise Changed(f"{self.ref} was deleted after it was shown")
        unchanged = (
            resource_version_of(now) == self.resource_version
            if self.generation is None
            else dig(now, "metadata", "generation") == self.generation
        )
        if uid_of(now) != self.uid or not unchanged:
            raise Changed(f"{self.ref} changed after it was shown")
        return now


@dataclass(frozen=True)
class Precondition:
    """A claim of the preview that is not about one object, such as "no instance has been added"."""

    objections: Callable[[], Awaitable[list[str]]]

    async def check(self, client: Client) -> None:
        if found := await self.objections():
            raise Outdated(f"the preview is out of date: {'; '.join(found[:MOST_NAMED])}")


@dataclass
class Progress:
    """Carries a running step's progress to the screen, and the user's request to stop back."""

    report: Callable[[str], None] = lambda doing: None
    stop_asked: asyncio.Event = field(default_factory=asyncio.Event)
    interruptible: bool = False
    """The running step heeds `stop_asked`."""
    step: int | None = None
    """The running step's index in the plan; None until one has started."""


class Declaration(NamedTuple):
    """The desired state as YAML, in full and with possible secrets masked."""

    text: str
    masked: str


class Step(ABC):
    interruptible: ClassVar[bool] = False

    @abstractmethod
    def __str__(self) -> str:
        """What the step does, as a verb phrase in lower case."""

    @abstractmethod
    async def run(self, client: Client, progress: Progress) -> None: ...

    @property
    def targets(self) -> Sequence[Seen]:
        """The existing objects that the step changes."""
        return ()

    def declaration(self) -> Declaration | None:
        """What Git would hold for a step that sends no object, such as a chart's values."""
        return None

    async def rehearse(self, client: Client) -> bool:
        """Dry-runs the step, and raises if that fails. False if the step cannot be dry-run."""
        return False

    async def check(self, client: Client) -> None:  # noqa: B027 (most cannot tell)
        """Called before the plan starts. Raises if the step is already known to be unsafe."""

    async def is_done(self, client: Client) -> bool:
        """Whether an earlier attempt, whose outcome may be unknown, took effect."""
        return False

    def again(self) -> "Step":
        return _UnlessDone(self)


class RequestStep(Step):
    """A step whose dry run is the same request."""

    @abstractmethod
    async def send(self, client: Client, dry: bool) -> None: ...

    async def rehearse(self, client: Client) -> bool:
        await self.send(client, True)
        return True

    async def run(self, client: Client, progress: Progress) -> None:
        await self.send(client, False)


@dataclass(frozen=True)
class Around(Step):
    """Wraps another step to add a condition, and keeps that step's description."""

    step: Step

    def __str__(self) -> str:
        return str(self.step)

    @property
    def targets(self) -> Sequence[Seen]:
        return self.step.targets


class _UnlessDone(Around):
    async def rehearse(self, client: Client) -> bool:
        return await self.step.is_done(client) or await self.step.rehearse(client)

    async def run(self, client: Client, progress: Progress) -> None:
        progress.interruptible = self.step.interruptible
        if not await self.step.is_done(client):
            await self.step.run(client, progress)

    async def is_done(self, client: Client) -> bool:
        return await self.step.is_done(client)

    def again(self) -> Step:
        return self


@dataclass(frozen=True)
class Batch(Step):
    """Steps that do not depend on each other, run several at a time."""

    description: str
    steps: Sequence[Step] = field(repr=False)

    def __str__(self) -> str:
        return self.description

    @property
    def targets(self) -> Sequence[Seen]:
        return [target for step in self.steps for target in step.targets]

    async def rehearse(self, client: Client) -> bool:
        return all(await several_at_once(self.steps, lambda step: step.rehearse(client)))

    async def check(self, client: Client) -> None:
        await several_at_once(self.steps, lambda step: step.check(client))

    async def run(self, client: Client, progress: Progress) -> None:
        done = 0

        async def run_one(step: Step) -> None:
            nonlocal done
            await step.run(client, progress)
            done += 1
            progress.report(f"{done:,} of {len(self.steps):,} done")

        await self.check(client)
        try:
            await several_at_once(self.steps, run_one)
        except KubeError as error:
            raise PartlyDone(f"{error} ({done:,} of {len(self.steps):,} were done)") from error

    def again(self) -> Step:
        return Batch(self.description, [step.again() for step in self.steps])


class PartlyDone(KubeError):
    """A step failed after it had changed something, or may have."""


@dataclass(frozen=True)
class AwaitGone(Step):
    """Waits for finalizers. It fails when the time is up or the user stops it."""

    description: str
    refs: Sequence[Ref] = field(repr=False)
    seconds: float = 120
    interruptible: ClassVar[bool] = True

    def __str__(self) -> str:
        return self.description

    async def run(self, client: Client, progress: Progress) -> None:
        left, deadline, pause = list(self.refs), time.monotonic() + self.seconds, POLL_SECONDS[0]
        while True:
            found = await several_at_once(left, client.find)
            left = [ref for ref, obj in zip(left, found, strict=True) if obj]
            if not left:
                return
            named = ", ".join(map(str, left[:MOST_NAMED])) + ("…" if left[MOST_NAMED:] else "")
            remaining = deadline - time.monotonic()
            if remaining <= 0 or progress.stop_asked.is_set():
                when = f"after {self.seconds:g} s" if remaining <= 0 else "when you stopped waiting"
                raise KubeError(f"{len(left):,} still there {when}: {named}")
            progress.report(f"{len(left):,} left, {remaining:.0f} s to go: {named}")
            with suppress(TimeoutError):
                await asyncio.wait_for(progress.stop_asked.wait(), min(pause, remaining))
            pause = min(pause * 2, POLL_SECONDS[1])


@dataclass(frozen=True)
class Ensure(Step):
    """Checks a precondition at this point of the plan, once earlier steps have run."""

    description: str
    precondition: Precondition

    def __str__(self) -> str:
        return self.description

    async def run(self, client: Client, progress: Progress) -> None:
        await self.precondition.check(client)
