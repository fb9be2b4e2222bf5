"""A repair as plain data: what it writes, in order, and what must hold first."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, Ref, Resource
from kubyl_kube.steps import Precondition

EditVerb = Literal["create", "patch", "touch", "delete", "migrate", "approve"]


@dataclass(frozen=True)
class Edit:
    """`touch` changes an annotation, which wakes OLM. `migrate` rewrites a CRD's instances.

    What follows an `approve` waits until OLM has tried to install the plan's CSVs.
    """

    verb: EditVerb
    resource: Resource
    obj: Json = field(repr=False)
    patch: Json = field(default_factory=dict, repr=False)

    @property
    def ref(self) -> Ref:
        return self.resource.ref_to(self.obj)


@dataclass(frozen=True)
class Doubt:
    text: str
    refuses: bool = False
    """The repair would do harm, and is not offered. Otherwise the preview warns."""


Guard = Callable[[Client], Awaitable[list[Doubt]]]


@dataclass(frozen=True)
class Repair:
    label: str
    edits: Sequence[Edit]
    effects: Sequence[str] = ()
    cautions: Sequence[str] = ()
    guards: Sequence[Guard] = field(default=(), repr=False)
    word: str = ""
    """The name to type on any cluster, since the repair stops an operator or overrules it."""
    reinstalls: bool = False
    """The repair removes an operator and relies on OLM to bring it back."""
    replaces: bool = False
    """The repair deletes objects only for OLM to recreate them, so no data may go with them."""
    gives_up: bool = False
    """The repair does not remove the cause, so the command runs it only with `--choice`."""
    needs_approval: bool = False
    """The operator stays stopped until the plan that OLM then makes is approved."""
    undoes: bool = False
    """It takes back an interrupted repair, which the `cautions` keep from being finished."""
    saved_as: str = ""
    """The file of the interrupted repair that this one settles."""
    relies_on: tuple[Precondition, ...] = field(default=(), repr=False)
    """Asked again when the rest of a stopped repair is run, which may be much later."""

    @property
    def at_stake(self) -> list[Edit]:
        """The edits whose objects are saved first."""
        return [edit for edit in self.edits if edit.verb in ("delete", "migrate")]


class Refused(KubeError):
    """The repair would do harm as things stand."""

    def __init__(self, reasons: list[str]) -> None:
        super().__init__(" ".join(reasons))
        self.reasons = reasons
