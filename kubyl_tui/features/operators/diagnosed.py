"""The doctor's word on rows that look like Installing. Only time and pods tell which is stuck."""

import asyncio
import time
from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_kube.steps import several_at_once
from kubyl_tui.domain.findings import Level
from kubyl_tui.domain.lookups import Lookup
from kubyl_tui.olm.join import Operator, operators
from kubyl_tui.olm.status import Status

FRESH_SECONDS = 10
MOST_NAMESPACES = 10
"""Where more are installing, one examination of all costs less than one of each."""
_Key = tuple[str, str]
"""An operator's key and its target, so that a cause does not pass to the next upgrade."""


class Diagnosed(Lookup):
    reloadable = False
    scans = True

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.causes: dict[_Key, str] = {}
        self._examined_at: float | None = None

    def _is_due(self) -> bool:
        if self._examined_at is None:
            return True
        return self.cache.source.live and time.monotonic() - self._examined_at > FRESH_SECONDS

    def on_screen(self) -> None:
        if self._examined_at is not None and self._is_due():
            self.nudge()

    async def catch_up(self) -> None:
        if not self._is_due():
            return
        joined = await asyncio.to_thread(operators, self.cache.frozen())
        homes = {op.namespace for op in joined if op.status == Status.INSTALLING}
        places = sorted(homes) if len(homes) <= MOST_NAMESPACES else [self.cache.namespace]
        found = await several_at_once(places, self._examine)
        causes = {key: cause for each in found for key, cause in each.items()}
        self._examined_at = time.monotonic() if homes else None
        if causes != self.causes:
            self.causes = causes
            self.changed()

    async def _examine(self, namespace: str) -> dict[_Key, str]:
        from kubyl_tui.features.doctor.examination import examine_afresh

        report = await examine_afresh(self.cache.source, namespace)
        return {
            (op.key, op.target): finding.message
            for finding in reversed(report.findings)  # The first has the last word.
            if finding.level == Level.BLOCKER
            for op in (*finding.operators, *finding.blocks)
            if isinstance(op, Operator) and op.status == Status.INSTALLING
        }

    def applied_to(self, op: Operator) -> Operator:
        cause = op.status == Status.INSTALLING and self.causes.get((op.key, op.target))
        return replace(op, status=Status.FAILED, reason=cause) if cause else op
