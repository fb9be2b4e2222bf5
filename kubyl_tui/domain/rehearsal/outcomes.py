"""What a rehearsal found out about each write. These are facts; `findings` words them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kubyl_kube.kinds import SECRETS
from kubyl_kube.objects import Identity, Json, Ref
from kubyl_tui.domain.findings import Unread, failure_in
from kubyl_tui.domain.rehearsal.writes import Verb, Write
from widgets.words import counted


class Cause(StrEnum):
    IMMUTABLE = "immutable-field"
    """The live object cannot become the new one. Deleting it first cures that."""
    TAKEN = "address-taken"
    """A Service's port or address is in use, perhaps by the live Service itself."""
    INVALID = "invalid-object"
    UNSERVED = "missing-api"
    MISSING = "missing-object"
    POD_SECURITY = "pod-security"
    QUOTA = "quota"
    DENIED = "admission-denied"
    WEBHOOK_DOWN = "webhook-down"
    RIGHTS = "account-rights"
    """The ServiceAccount that sends the write may not. The user's rights are never a cause."""


@dataclass(frozen=True)
class Refusal:
    cause: Cause
    message: str
    """With no value that may be a secret."""
    field: str = ""
    missing: Identity | None = None
    """For `Cause.MISSING`: what has to exist first."""


class State(StrEnum):
    ACCEPTED = "accepted"
    REFUSED = "refused"
    CURED = "cured"
    """Refused today, for a reason that another write of the same plan removes."""
    NOT_ALLOWED = "not allowed"
    """The user may not try it, which says nothing about the installer."""
    NOT_SENT = "not sent"
    UNANSWERED = "unanswered"


class BlindSpot(NamedTuple):
    """A check that neither the API server nor a rule could make, since a read failed."""

    cause: Cause
    subject: str
    what: str
    unread: Unread


@dataclass(frozen=True, eq=False)
class Outcome:
    write: Write
    ref: Ref
    live: Json | Unread | None = field(default=None, repr=False)
    """None when the object is known not to be there, or will have been deleted."""
    state: State = State.NOT_SENT
    """What came of the dry run."""
    why: str = ""
    """Why the server gave no verdict."""
    refusal: Refusal | None = None
    """From the server, or from a rule where the server was not asked or cannot know."""
    result: Json | None = field(default=None, repr=False)
    """The object as the server would store it."""
    rights: Unread | None = None
    """Set if it could not be told whether the write's ServiceAccount may send it."""
    wants: tuple[tuple[Identity, Unread | None], ...] = ()
    """For a pod: what it needs and no write provides, each absent (None) or not known to exist."""
    blind_spots: tuple[BlindSpot, ...] = ()
    unsaved: tuple[str, ...] = ()
    """Its namespace's limits that no rule could apply, since the dump does not hold them."""

    @property
    def unseen(self) -> Unread | None:
        """Why an object that the write may overwrite was not read.

        The operator's own Secrets are left out, so that an account which reads none can still
        pass an upgrade.
        """
        write = self.write
        # Other verbs read an object that exists before they send it, so this one was created.
        is_new = self.state == State.ACCEPTED and write.verb != Verb.APPLY
        is_own_secret = write.kind == SECRETS.kind and (write.previous or write.derived)
        if is_new or is_own_secret or write.verb == Verb.CREATE:
            return None
        return failure_in(self.live)

    @property
    def subject(self) -> str:
        workload = self.write.workload
        return f"Pod of {workload.identity}" if workload else str(self.ref)

    @property
    def before(self) -> Json | None:
        """The live object or, if that cannot be read, what the installed version declares."""
        return self.write.previous if isinstance(self.live, Unread) else self.live


@dataclass(frozen=True)
class Rehearsal:
    outcomes: Sequence[Outcome] = ()

    def of(self, writes: Iterable[Write]) -> list[Outcome]:
        """The outcomes of some of its writes, and of their pods."""
        own = set(writes)
        return [each for each in self.outcomes if (each.write.workload or each.write) in own]

    @property
    def refused(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.refusal]

    @property
    def unrehearsed(self) -> list[Outcome]:
        return [o for o in self.outcomes if o.state not in (State.ACCEPTED, State.REFUSED)]

    @property
    def rehearsed(self) -> int:
        return len(self.outcomes) - len(self.unrehearsed)

    @property
    def was_sent(self) -> bool:
        return any(outcome.state != State.NOT_SENT for outcome in self.outcomes)

    @property
    def coverage(self) -> str:
        """How much the server has judged, and why not more."""
        if not self.outcomes:
            return "No write was rehearsed: the manifests could not be read."
        told = f"{self.rehearsed} of {counted(len(self.outcomes), 'write')} rehearsed"
        reasons = Counter(outcome.why for outcome in self.unrehearsed)
        if not reasons:
            return f"{told} on the API server."
        if len(reasons) == 1 and not self.rehearsed:
            told += f": {next(iter(reasons))}"
        else:
            told += ". Not rehearsed: " + "; ".join(f"{n} because {w}" for w, n in reasons.items())
        told += ". An admission policy or webhook could still refuse those not rehearsed."
        if unsaved := dict.fromkeys(what for each in self.outcomes for what in each.unsaved):
            told += f" Not in the dump, and so not checked: {', '.join(unsaved)}."
        return told
