"""What a preview rested on. A plan stops when one of these no longer holds."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, Outdated
from kubyl_kube.objects import Json, Ref, Resource, dig, resource_version_of, uid_of

MOST_NAMED = 5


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
class Premise:
    """What a preview says that no one object vouches for, such as that none has been added."""

    objections: Callable[[], Awaitable[list[str]]]

    async def check(self, client: Client) -> None:
        if found := await self.objections():
            raise Outdated(f"the preview is out of date: {'; '.join(found[:MOST_NAMED])}")
