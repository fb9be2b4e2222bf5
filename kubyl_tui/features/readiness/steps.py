"""The steps around a cluster upgrade, in the order in which they are taken."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from itertools import groupby

from kubyl_kube.objects import Json
from kubyl_tui.domain.findings import Finding, Verdict
from kubyl_tui.features.readiness.assessment import Assessment, Way, by_gravity
from kubyl_tui.olm.paths.path import Hop
from widgets.plain import plain


class When(StrEnum):
    BEFORE = "before"
    AFTER = "after"


class Task(StrEnum):
    """In the order in which they are listed."""

    UNKNOWN = "unknown"
    NO_PATH = "no path"
    DROPPED = "dropped"
    UPGRADE = "upgrade"


@dataclass(frozen=True)
class UpgradeStep:
    when: When
    task: Task
    name: str
    namespace: str
    start: str
    message: str
    hops: Sequence[Hop] = field(default=(), repr=False)
    channel: str = ""
    """The one that it follows before the step."""
    required: bool = True
    confirmed: bool = True
    supported_until: date | None = None
    command: str = ""
    """That reviews the hops."""

    @property
    def end(self) -> str:
        return self.hops[-1].bundle.version if self.hops else ""

    @property
    def route(self) -> str:
        """Such as `1.0.0 → 1.1.0, then in channel v2 → 2.0.0`."""
        said, followed = self.start, self.channel
        for channel, hops in groupby(self.hops, lambda hop: hop.channel):
            if followed and channel not in followed.split(", "):
                said, followed = f"{said}, then in channel {channel}", channel
            said += "".join(f" → {hop.bundle.version}" for hop in hops)
        return said

    @property
    def label(self) -> str:
        if self.task is not Task.UPGRADE:
            return self.task
        word = self.task if self.required else "optional upgrade"
        return word if self.confirmed else f"{word}, not confirmed"

    def to_json(self) -> Json:
        return {
            "when": self.when,
            "action": self.task,
            "name": self.name,
            "namespace": self.namespace,
            "from": self.start,
            "to": self.end or None,
            "hops": [
                {"version": hop.bundle.version, "channel": hop.channel or None, "edge": hop.edge}
                for hop in self.hops
            ],
            "required": self.required,
            "confirmed": self.confirmed,
            "supportedUntil": self.supported_until and self.supported_until.isoformat(),
            "message": plain(self.message),
            "review": self.command or None,
        }


@dataclass
class UpgradePlan:
    steps: list[UpgradeStep] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Which catalogs it rests on."""
    reasons: dict[tuple[str, str, bool], list[Finding]] = field(default_factory=dict)
    """What only the catalogs show: by package, namespace, and whether it is an extension."""

    def ordered(self) -> list[UpgradeStep]:
        """Upgrades keep the order in which they were found, since one may free the next."""

        def rank(step: UpgradeStep) -> tuple[int, int, bool]:
            return list(When).index(step.when), list(Task).index(step.task), not step.required

        return sorted(self.steps, key=rank)

    def amended(self, row: Assessment) -> Assessment:
        """With what the catalogs show, and with its own way in place of guesses."""
        row = replace(row, reasons=by_gravity([*row.reasons, *self.reasons.get(row_key(row), ())]))
        own = (s for s in self.steps if (s.name, s.namespace) == (row.name, row.place))
        first = next((each for each in own if each.when is When.BEFORE), None)
        if not first or row.verdict is not Verdict.BLOCKED or first.task is Task.UNKNOWN:
            return row
        if not first.hops:
            return replace(row, ways=(), dead_end=first.message)
        way = Way(first.end, first.hops[-1].channel, first.confirmed, f"{first.route}.")
        others = (each for each in row.ways if each.confirmed and each.version != way.version)
        return replace(row, ways=[way, *others], dead_end="")


def row_key(row: Assessment) -> tuple[str, str, bool]:
    return row.name, row.place, row.extension
