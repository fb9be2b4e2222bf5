"""Every write a user makes is a plan: previewed by a dry run, then executed as shown."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from kubyl_kube.client import Client, Propagation
from kubyl_kube.errors import Changed, Conflict, KubeError, Outdated
from kubyl_kube.objects import Json, Ref, Resource, dig, resource_version_of, uid_of

ATTEMPTS = 5
MOST_NAMED = 5


@dataclass(frozen=True)
class Seen:
    """An object as the user was shown it. A plan stops if it is no longer so."""

    ref: Ref
    uid: str
    generation: int | None
    resource_version: str

    @classmethod
    def of(cls, resource: Resource, obj: Json, *, exactly: bool = False) -> "Seen":
        """With `exactly`, or for a kind with no generation, a change of status counts too."""
        generation = None if exactly else dig(obj, "metadata", "generation")
        return cls(resource.ref_to(obj), uid_of(obj), generation, resource_version_of(obj))

    async def check(self, client: Client) -> Json:
        """The object as it is now."""
        now = await client.find(self.ref)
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
class Premise:
    """What a preview says that no one object vouches for, such as that none has been added."""

    objections: Callable[[], Awaitable[list[str]]]

    async def check(self, client: Client) -> None:
        if found := await self.objections():
            raise Outdated(f"the preview is out of date: {'; '.join(found[:MOST_NAMED])}")


@dataclass(frozen=True)
class Create:
    resource: Resource
    body: Json = field(repr=False)
    needs_earlier_step: bool = False
    """It cannot be dry-run, as with an object in a namespace that the plan makes."""

    def __str__(self) -> str:
        return f"create {self.resource.ref_to(self.body)}"


@dataclass(frozen=True)
class Patch:
    """A JSON merge patch."""

    target: Seen
    patch: Json = field(repr=False)

    def __str__(self) -> str:
        return f"patch {self.target.ref}"


@dataclass(frozen=True)
class ReplaceSpec:
    """Swaps the whole `spec`, so that what the new one leaves out is removed."""

    target: Seen
    spec: Json = field(repr=False)

    def __str__(self) -> str:
        return f"update {self.target.ref}"


@dataclass(frozen=True)
class Delete:
    target: Seen
    propagation: Propagation = "Background"

    def __str__(self) -> str:
        orphaning = ", leaving what it owns" if self.propagation == "Orphan" else ""
        return f"delete {self.target.ref}{orphaning}"


Step = Create | Patch | ReplaceSpec | Delete


@dataclass(frozen=True)
class Plan:
    """Holds its client, so that switching context cannot send it to another cluster."""

    client: Client
    title: str
    steps: tuple[Step, ...]
    relies_on: tuple[Seen | Premise, ...] = ()
    """What it does not write, but whose change would make its summary untrue."""


@dataclass(frozen=True)
class Rehearsal:
    """How one step fared in the dry run."""

    step: Step
    error: KubeError | None = None
    checked: bool = True


class Stopped(KubeError):
    """A plan failed after some of its steps had been carried out."""


async def dry_run(plan: Plan) -> list[Rehearsal]:
    rehearsals = []
    for step in plan.steps:
        if isinstance(step, Create) and step.needs_earlier_step:
            rehearsals.append(Rehearsal(step, checked=False))
            continue
        try:
            await _run(plan.client, step, dry=True)
        except KubeError as error:
            rehearsals.append(Rehearsal(step, error))
        else:
            rehearsals.append(Rehearsal(step))
    return rehearsals


async def execute(plan: Plan) -> None:
    # A lone step checks its own target; with more, no write may start unless all still hold.
    targets = [step.target for step in plan.steps[1:] if not isinstance(step, Create)]
    assumptions: list[Seen | Premise] = [*plan.relies_on, *targets]
    for assumption in assumptions:
        await assumption.check(plan.client)
    for done, step in enumerate(plan.steps):
        try:
            await _run(plan.client, step, dry=False)
        except KubeError as error:
            if not done:
                raise
            finished = "; ".join(map(str, plan.steps[:done]))
            raise Stopped(f"could not {step}: {error}. Already done: {finished}") from error


async def _run(client: Client, step: Step, *, dry: bool) -> None:
    if isinstance(step, Create):
        await client.create(step.resource, step.body, dry_run=dry, strict=True)
        return
    # The write carries the version just checked. A conflict may be only a status update, so the
    # check is made again, and it decides.
    for attempts_left in reversed(range(ATTEMPTS)):
        now = await step.target.check(client)
        try:
            await _write(client, step, now, dry)
            return
        except Conflict:
            if not attempts_left:
                raise


async def _write(client: Client, step: Patch | ReplaceSpec | Delete, now: Json, dry: bool) -> None:
    ref, version = step.target.ref, resource_version_of(now)
    match step:
        case Patch():
            metadata = {**step.patch.get("metadata", {}), "resourceVersion": version}
            await client.patch(ref, step.patch | {"metadata": metadata}, dry_run=dry, strict=True)
        case ReplaceSpec():
            await client.replace(ref, now | {"spec": step.spec}, dry_run=dry, strict=True)
        case Delete():
            await client.delete(
                ref,
                uid=uid_of(now),
                resource_version=version,
                propagation=step.propagation,
                dry_run=dry,
            )
