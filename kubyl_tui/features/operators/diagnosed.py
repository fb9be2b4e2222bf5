"""The doctor's findings for rows that look well. Only time and pods show which are stuck."""

import asyncio
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from kubyl_kube.cache import Cache
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import Forbidden, KubeError
from kubyl_kube.kinds import DEPLOYMENTS
from kubyl_kube.objects import name_of
from kubyl_tui.domain.findings import Level
from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.features.operators.heads import Heads, behind
from kubyl_tui.olm import queries
from kubyl_tui.olm.join import Operator, operators
from kubyl_tui.olm.status import Status
from kubyl_tui.olm.workloads import available

if TYPE_CHECKING:  # The list loads this module before its first frame.
    from kubyl_tui.features.doctor.findings import Diagnosis

FRESH_SECONDS = 10
RESTING_SECONDS = 50
"""In place of `FRESH_SECONDS`, while nothing is installing."""
MOST_NAMESPACES = 10
"""With more suspect namespaces than this, examining the whole cluster costs less."""
_Key = tuple[str, str, Status]
"""An operator's key, target and status, so that a cause does not pass to the next upgrade."""


def _key(op: Operator) -> _Key:
    return op.key, op.target or op.version, op.status


def _is_green(op: Operator) -> bool:
    return op.status == Status.SUCCEEDED and bool(op.subscription)


def _stuck_by(finding: "Diagnosis") -> list[Operator]:
    is_blocker = finding.level == Level.BLOCKER
    stops_own = finding.check == "upgrade-withheld" or (is_blocker and finding.halts)
    own = [op for op in finding.operators if isinstance(op, Operator)]
    others = [op for op in finding.blocks if isinstance(op, Operator)] if is_blocker else []
    installing = [op for op in (*own, *others) if is_blocker and op.status == Status.INSTALLING]
    return [*installing, *filter(_is_green, [*own, *others] if stops_own else others)]


def _in_doubt(cache: Cache, heads: Heads) -> tuple[set[str], set[str], list[Operator]]:
    """Namespaces where an operator installs, those where one rests too early, and green rows."""
    listed = operators(cache)
    green = list(filter(_is_green, listed))
    lagging = {op.namespace for op in green if behind(op, heads.channel_of(op)) not in ("", "0")}
    return {op.namespace for op in listed if op.status == Status.INSTALLING}, lagging, green


class Diagnosed(Lookup):
    reloadable = False
    scans = True
    read_by_cells = False

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.causes: dict[_Key, str] = {}
        self.outage = ""
        """Set while OLM itself is down, which holds for every namespace."""
        self._examined: set[str] = set()
        self._examined_at: float | None = None
        self._heads_at = 0
        self._may_see_olm = True

    def _is_older_than(self, seconds: int) -> bool:
        if self._examined_at is None:
            return True
        return self.cache.source.live and time.monotonic() - self._examined_at > seconds

    def _may_be_due(self) -> bool:
        return self._heads_at != Heads.of(self.cache).version or self._is_older_than(FRESH_SECONDS)

    def on_screen(self) -> None:
        if self._examined_at is not None and self._may_be_due():
            self.nudge()

    async def catch_up(self) -> None:
        if self._examined and not self._may_be_due():
            return
        heads = Heads.of(self.cache)
        self._heads_at, still = heads.version, self.cache.frozen()
        installing, lagging, green = await asyncio.to_thread(_in_doubt, still, heads.frozen(still))
        homes = installing | lagging
        is_due = self._is_older_than(FRESH_SECONDS if installing else RESTING_SECONDS)
        if not ((installing or green) and (is_due or homes - self._examined)):
            return
        places = sorted(homes) if len(homes) <= MOST_NAMESPACES else [self.cache.namespace]
        if green and not places and await self._olm_seems_down():
            places = [green[0].namespace]
        found = [each for own in await several_at_once(places, self._examine) for each in own]
        # The first finding has the last word.
        causes = {_key(op): each.message for each in reversed(found) for op in _stuck_by(each)}
        down = (each for each in found if each.check == "olm-down" and _stuck_by(each))
        outage = next((each.message for each in down), "")
        self._examined, self._examined_at = homes, time.monotonic()
        if (causes, outage) != (self.causes, self.outage):
            self.causes, self.outage = causes, outage
            self.changed()

    async def _olm_seems_down(self) -> bool:
        """One small read, which spares a healthy cluster the whole examination."""
        label, names = queries.CONTROLLERS
        if not self._may_see_olm:
            return False
        try:
            selector = f"{label} in ({','.join(names)})"
            listed = await self.cache.source.list_all(DEPLOYMENTS, "", labels=selector)
        except KubeError as error:
            self._may_see_olm = not isinstance(error, Forbidden)
            return bool(self.outage)
        return any(name_of(each).startswith(names) and not available(each) for each in listed)

    async def _examine(self, namespace: str) -> list["Diagnosis"]:
        from kubyl_tui.features.doctor.examination import examine_afresh

        return (await examine_afresh(self.cache.source, namespace)).findings

    def applied_to(self, op: Operator) -> Operator:
        cause = self.causes.get(_key(op)) or self.outage
        if cause and op.status == Status.INSTALLING:
            return replace(op, status=Status.FAILED, reason=cause)
        return replace(op, status=Status.BLOCKED, reason=cause) if cause and _is_green(op) else op
