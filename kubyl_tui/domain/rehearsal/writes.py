"""One write that an installer will make: the object, how it is sent, and by whom."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from kubyl_kube.objects import Identity, Json, Key, name_of, text_at


class Verb(StrEnum):
    """What is done to an object that exists. One that does not is always created."""

    CREATE = "create"
    """An existing object is left as it is."""
    UPDATE = "update"
    """An existing object is replaced."""
    PATCH = "patch"
    """An existing object is replaced, by a patch that also removes whatever the manifest lacks."""
    APPLY = "apply"
    """A forced server-side apply: fields that the manifest lacks stay."""


@dataclass(frozen=True, eq=False)
class Write:
    body: Json = field(repr=False)
    verb: Verb = Verb.APPLY
    account: Key | None = None
    """The ServiceAccount that sends it. None is the installer, which may do anything."""
    previous: Json | None = field(default=None, repr=False)
    """What the installed version declares for this object, if that is known."""
    stage: str = ""
    """The installer's own word for when it is sent, which decides what a refusal leads to."""
    manager: str = "kubyl-tui"
    creates_first: bool = False
    """The installer tries a create even if the object exists, and any other refusal stops it."""
    derived: bool = False
    """The installer makes up the object and its name, so nobody else's is expected there."""
    also_needs: tuple[str, ...] = ()
    """Other verbs that the installer uses on this kind."""
    over: Callable[[Json, Json], Json | None] | None = field(default=None, repr=False)
    """From the body and the live object to what is sent instead; None if nothing is."""
    workload: "Write | None" = None
    """For a pod: the write whose controller will create it."""

    @property
    def kind(self) -> str:
        return text_at(self.body, "kind")

    @cached_property
    def identity(self) -> Identity:
        """An object that the server names goes by its `generateName`."""
        name = name_of(self.body) or text_at(self.body, "metadata", "generateName").rstrip("-")
        return Identity.of(self.body)._replace(name=name)

    def sent_over(self, live: Json) -> Json | None:
        """What is sent to an object that exists."""
        if self.verb == Verb.CREATE:
            return None
        return self.over(self.body, live) if self.over else self.body
