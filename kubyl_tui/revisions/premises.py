"""What a preview says that no one object vouches for, such as that no revision has been added."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from kubyl_kube.changes import Seen
from kubyl_kube.client import Client
from kubyl_kube.errors import Changed
from kubyl_kube.objects import Json, Ref

MOST_NAMED = 5


@dataclass(frozen=True)
class Premise(Seen):
    """For `Plan.relies_on`: looked into again between the confirmation and the first write."""

    objections: Callable[[], Awaitable[list[str]]]

    @classmethod
    def about(cls, ref: Ref, objections: Callable[[], Awaitable[list[str]]]) -> "Premise":
        return cls(ref, "", None, "", objections)

    async def check(self, client: Client) -> Json:
        if found := await self.objections():
            raise Changed(f"the preview is out of date: {'; '.join(found[:MOST_NAMED])}")
        return {}
