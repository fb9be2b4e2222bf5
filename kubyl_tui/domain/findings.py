"""What any check says, and how that adds up to a verdict."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from kubyl_kube.errors import Forbidden, KubeError, NotInDump, NotServed
from widgets.plain import plain

LONGEST_VALUE = 80


class Level(StrEnum):
    """Gravest first."""

    BLOCKER = "blocker"
    WARNING = "warning"
    UNCHECKED = "unchecked"
    INFO = "info"


class Verdict(StrEnum):
    BLOCKED = "blocked"
    RISKY = "risky"
    UNCHECKED = "unchecked"
    CLEAN = "clean"


class Section(StrEnum):
    PLAN = "Plan"
    CRDS = "CRDs"
    INSTANCES = "Instances"
    RBAC = "RBAC"
    COMPATIBILITY = "Compatibility"
    CONDITION = "OperatorCondition"
    WORKLOAD = "Workload"


class Harm(IntEnum):
    """Orders the findings of one level, worst first."""

    OUTAGE = 1
    """The operator stops running, or its API stops answering."""
    DATA_LOSS = 2
    """An object that exists loses a value."""
    TAKEOVER = 3
    """A gained permission leads to every other, or to Secrets."""
    BREAKAGE = 4
    """An object or client that exists stops working as it did."""
    ORDINARY = 5
    LATENT = 6
    """Nothing that exists is touched. It concerns manifests that are applied later."""


RANK = {level: rank for rank, level in enumerate(Level)}
_VERDICT_OF = dict(zip(Level, Verdict, strict=True))


@dataclass(frozen=True, slots=True)
class Finding:
    section: Section
    level: Level
    check: str
    subject: str
    message: str
    place: tuple[str, ...] = ()
    """For a CRD's change: its name, then as much as applies of a version and a field's path."""
    fix: str = ""
    """What to do about it. Every finding above `info` has one."""
    evidence: tuple[str, ...] = ()
    """Lines that show it to be so, or the items that the message sums up."""
    harm: Harm = Harm.ORDINARY
    covers: tuple[str, ...] = ()
    """What a person accepts with it, in words that are the same on every cluster and run.

    Left empty, that is the subject and the message. Give it where those hold a generated name, a
    count, an installation's namespace or a server's words.
    """

    def __post_init__(self) -> None:
        object.__setattr__(self, "subject", plain(self.subject))
        object.__setattr__(self, "message", plain(self.message))
        object.__setattr__(self, "fix", plain(self.fix))
        object.__setattr__(self, "evidence", tuple(map(plain, self.evidence)))

    def id(self, operator: str = "") -> str:
        """`argocd-operator/rbac-gained/3f9a61c07be2`. It changes with the level and `covers`."""
        covered = sorted(self.covers) or [self.subject, self.message]
        digest = hashlib.sha256(json.dumps([operator, self.level, covered]).encode()).hexdigest()
        parts = (operator, self.check, digest[:12])
        return "/".join(re.sub(r"[^\w.-]", "-", part) for part in parts if part)


@dataclass(frozen=True)
class Unread:
    """Stands where a value could not be had. It is never the same as an absent value."""

    why: str
    needs_cluster: bool = False
    """There is no cluster to ask, as when two bundles are compared."""
    fix: str = "Check this by hand, or remove the cause and try again."
    failed: bool = field(default=False, compare=False)
    """The read was refused or broke off. A dump that never asked for the kind is not that."""

    @classmethod
    def of(cls, error: KubeError, permission: str) -> "Unread":
        if not isinstance(error, Forbidden):
            return cls(str(error), failed=not isinstance(error, NotInDump | NotServed))
        fix = "Ask for that permission, or have someone who holds it run this check."
        return cls(f"403 Forbidden; you need permission to {permission}", fix=fix, failed=True)

    def finding(self, section: Section, check: str, subject: str, what: str) -> Finding:
        if self.needs_cluster:
            message = f"Not applicable without a cluster: {what}."
            return Finding(section, Level.INFO, check, subject, message)
        message = f"Could not check {what}: {self.why}."
        # The reason names a user or a server, and is no part of what goes unchecked.
        covers = (f"{subject}: {what}",)
        return Finding(
            section, Level.UNCHECKED, check, subject, message, fix=self.fix, covers=covers
        )


def failure_in(read: object) -> Unread | None:
    """For a check that is skipped where nothing is known, and must say so if the read failed."""
    return read if isinstance(read, Unread) and read.failed else None


NO_CLUSTER = Unread("there is no cluster", needs_cluster=True)


def gravest(findings: Iterable[Finding]) -> Level:
    return min({finding.level for finding in findings}, key=RANK.__getitem__, default=Level.INFO)


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    return _VERDICT_OF[gravest(findings)]


def gravity(finding: Finding) -> tuple[int, int]:
    return RANK[finding.level], finding.harm


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=gravity)


def shorten(text: str, length: int = LONGEST_VALUE) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(value: object) -> str:
    """A value from a schema or an instance, short enough for a sentence."""
    return shorten(json.dumps(value, ensure_ascii=False, sort_keys=True))
