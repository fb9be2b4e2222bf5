"""What a new CRD does to the instances that exist. No installer is named here."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kubyl_kube.objects import Key, Ref, qualified
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.schemas import FieldPath, Place


class InvalidField(NamedTuple):
    instance: Ref
    """In the version whose new schema it fails."""
    field: str
    problem: str


class LostField(NamedTuple):
    instance: Ref
    """In a version that still shows the value."""
    place: Place
    lacking: str
    """The version of the new CRD that has no such field."""
    pruned: bool
    """False if the value stays, as an unknown field."""


class Gap(NamedTuple):
    """Instances that were not read, or not judged."""

    version: str
    unread: Unread
    matters: bool = True
    """False if the change can refuse or prune nothing."""
    webhook_down: bool = False
    """The list failed in the conversion webhook, and so fails for everyone."""


@dataclass
class InstanceFacts:
    versions: list[str] = field(default_factory=list)
    """The versions that the instances were read in."""
    seen: set[Key] = field(default_factory=set)
    invalid: list[InvalidField] = field(default_factory=list)
    lost: list[LostField] = field(default_factory=list)
    touched: dict[tuple[str, FieldPath], set[Key]] = field(default_factory=dict)
    """By a change's check and part, the instances that it bears on."""
    undecided: set[tuple[str, FieldPath]] = field(default_factory=set)
    """Changes to a value that some instance holds, and that could not be tried on it."""
    written_as: dict[str, set[Key]] = field(default_factory=dict)
    """By version, the instances that a client last wrote in it, where managedFields say."""
    managed_as: dict[str, set[Key]] = field(default_factory=dict)
    """Like `written_as`, but with writes to subresources. Server-side apply converts to each."""
    writers_unknown: bool = False
    """A dump holds an instance without its managedFields."""
    gaps: list[Gap] = field(default_factory=list)
    readable: bool = True
    """False if a list failed, so that nothing can be said to touch no instance."""


def instance_name(ref: Ref) -> str:
    return f"{ref.resource.kind} {qualified(ref.namespace, ref.name)}"
