"""What a review says, and how that adds up to a verdict."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from kubyl_kube.errors import Forbidden, KubeError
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


RANK = {level: rank for rank, level in enumerate(Level)}
VERDICT_OF = dict(zip(Level, Verdict, strict=True))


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

    def __post_init__(self) -> None:
        object.__setattr__(self, "subject", plain(self.subject))
        object.__setattr__(self, "message", plain(self.message))
        object.__setattr__(self, "fix", plain(self.fix))


@dataclass(frozen=True)
class Unread:
    """Stands where a value could not be had. It is never the same as an absent value."""

    why: str
    needs_cluster: bool = False
    """There is no cluster to ask, as when two bundles are compared."""

    @classmethod
    def of(cls, error: KubeError, permission: str) -> "Unread":
        refused = isinstance(error, Forbidden)
        return cls(f"403 Forbidden; it needs permission to {permission}" if refused else str(error))

    def finding(self, section: Section, check: str, subject: str, what: str) -> Finding:
        if self.needs_cluster:
            level, message = Level.INFO, f"Not applicable without a cluster: {what}."
        else:
            level, message = Level.UNCHECKED, f"Could not check {what}: {self.why}."
        return Finding(section, level, check, subject, message)


NO_CLUSTER = Unread("there is no cluster", needs_cluster=True)


def gravest(findings: Iterable[Finding]) -> Level:
    return min({finding.level for finding in findings}, key=RANK.__getitem__, default=Level.INFO)


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: RANK[finding.level])


def shorten(text: str, length: int = LONGEST_VALUE) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(value: object) -> str:
    """A value from a schema or an instance, short enough for a sentence."""
    return shorten(json.dumps(value, ensure_ascii=False, sort_keys=True))
