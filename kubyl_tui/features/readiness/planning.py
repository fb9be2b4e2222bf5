"""Works out, for each operator, what to do before a cluster upgrade and after it."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from shlex import join

from kubyl_tui.domain.findings import Finding, Level, Unread
from kubyl_tui.features.readiness.assessment import Assessment, reason
from kubyl_tui.features.readiness.fitness import SHOWN_BY_ENTRIES, Fitness, runs_on
from kubyl_tui.features.readiness.limits import DeclaredLimits
from kubyl_tui.features.readiness.positions import (
    CatalogsOrUnread,
    Extended,
    Position,
    Route,
    Subscribed,
    routes,
)
from kubyl_tui.features.readiness.steps import Task, UpgradePlan, UpgradeStep, When, row_key
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.paths.path import Hop

NEXT_CATALOG = "next-catalog"


@dataclass
class Journey:
    """One operator, as the steps so far leave it."""

    row: Assessment
    start: Position
    position: Position
    blocked: list[Finding]
    """What stands in the way of the installed version."""
    is_settled: bool = False

    def step(self, when: When, task: Task, message: str, hops: Sequence[Hop] = ()) -> UpgradeStep:
        at = self.position
        return UpgradeStep(
            when, task, at.name, self.row.place, at.bundle.version, message, hops, at.channel
        )


@dataclass
class Planner:
    fitness: Fitness
    reader: CatalogReader
    present: CatalogsOrUnread
    plan: UpgradePlan = field(default_factory=UpgradePlan)

    async def add(self, operators: Sequence[tuple[Assessment, Position]]) -> None:
        """The operators of one namespace, which OLM v0 resolves together; or one extension."""
        journeys = []
        for row, position in operators:
            support = list(self.fitness.support_reasons(position))
            self._reasons(row).extend(support)
            blocked = [each for each in (*row.reasons, *support) if each.level is Level.BLOCKER]
            journeys.append(Journey(row, position, position, blocked))
        # One may hold another back until it has moved itself.
        for _ in journeys:
            if not any([await self._move(each, journeys) for each in journeys]):
                break
        for each in journeys:
            later = await asyncio.to_thread(list, self._afterwards(each))
            if await self._blockers(each, each.position):
                self.plan.steps.append(await asyncio.to_thread(self._stuck, each))
                later = [step for step in later if step.task is not Task.UPGRADE]
            self.plan.steps += later

    def _reasons(self, row: Assessment) -> list[Finding]:
        return self.plan.reasons.setdefault(row_key(row), [])

    async def _blockers(self, journey: Journey, position: Position) -> list[Finding]:
        if position.bundle.name == journey.start.bundle.name:
            return journey.blocked
        found = self.fitness.blockers(position)
        declared = None if found else await self._declared(journey, position)
        return self.fitness.blockers(position, declared) if declared else found

    async def _declared(self, journey: Journey, position: Position) -> DeclaredLimits | None:
        """Most limits are only in the CSV, so it is read when one of those is in the way."""
        if not _is_hidden(journey):
            return None
        for catalog in (self.present.get(key) for key in position.catalogs):
            if isinstance(catalog, Catalog):
                bundle = await self.reader.bundle(catalog, position.name, position.bundle.name)
                if not isinstance(bundle, Unread):
                    return DeclaredLimits.of_csv(bundle.csv)
        return None

    async def _move(self, journey: Journey, neighbours: Sequence[Journey]) -> bool:
        """Adds the upgrade that it needs before the cluster's, if it needs one and one exists."""
        here, onward = journey.position, self.fitness.onward
        blocked = await self._blockers(journey, here)
        is_stranded = here.served(self.fitness.upcoming).package and onward(here) is None
        if journey.is_settled or not (blocked or (is_stranded and self._changes(here))):
            return False
        # The next catalog often has the same edges, so it stands in for one that cannot be read.
        guessed = isinstance(here.package, Unread)
        origin = here.served(self.fitness.upcoming) if guessed else here
        found = await asyncio.to_thread(list, routes(origin, self.fitness.runs_today))
        fitting = [each for each in found if not await self._blockers(journey, each.end)]
        carried_on = [each for each in fitting if onward(each.end) is not None]
        if not (choices := carried_on or (fitting if blocked else [])):
            return False
        route = next(
            (each for each in choices if not self.fitness.has_lapsed(each.end)), choices[0]
        )
        if not blocked:
            gap = f"The next catalog has no upgrade from {here.bundle.version}."
            fix = f"Upgrade the operator to {route.end.bundle.version} first."
            blocked = [replace(reason(Level.BLOCKER, NEXT_CATALOG, gap), fix=fix)]
            self._reasons(journey.row).extend(blocked)
        doubts = [*route.doubts]
        if guessed:
            doubts.append("Today's catalog was not read, so these are the next catalog's hops.")
        if _is_hidden(journey) and not await self._declared(journey, route.end):
            doubts.append("Its bundle was not read, and may have the same limit.")
        self._take(journey, neighbours, route, blocked[0].message, doubts)
        return True

    def _changes(self, position: Position) -> bool:
        return not self.fitness.upcoming.keys().isdisjoint(position.catalogs)

    def _take(
        self,
        journey: Journey,
        neighbours: Sequence[Journey],
        route: Route,
        why: str,
        doubts: list[str],
    ) -> None:
        journey.is_settled = True
        for each in sorted(neighbours, key=lambda each: each is not journey):
            end = route.end
            if isinstance(end, Subscribed):
                end = replace(end, name=each.position.name)
            along = f"OLM upgrades this operator together with {journey.position.name}."
            said = (
                [f"At {each.position.bundle.version}: {why}", *_cautions(route), *doubts]
                if each is journey
                else [along]
            )
            step = self._upgrade(each, When.BEFORE, route._replace(end=end), " ".join(said))
            self.plan.steps += [replace(step, confirmed=not doubts)] if step.hops else []
            each.position = end

    def _upgrade(self, journey: Journey, when: When, route: Route, message: str) -> UpgradeStep:
        hops = [h for plan in route.plans for h in plan if h.package.name == route.end.name]
        step, support = (
            journey.step(when, Task.UPGRADE, message, hops),
            self.fitness.support(route.end),
        )
        if support:
            ends = "ended" if support.ends < self.fitness.today else "ends"
            message = f"{message} Support for {support.minor} {ends} on {support.ends}."
        return replace(
            step, message=message, supported_until=support and support.ends, command=_command(step)
        )

    def _stuck(self, journey: Journey) -> UpgradeStep:
        here = journey.position
        if isinstance(package := here.package, Unread):
            message = (
                f"An upgrade is needed first, but the catalog could not be read: {package.why}."
            )
            return replace(journey.step(When.BEFORE, Task.UNKNOWN, message), confirmed=False)
        stop = here.path().stop
        said = [
            f"Today's catalog leads to no version that runs here and fits {self.fitness.target}."
        ]
        said += [stop.message] if stop else []
        later = routes(here.served(self.fitness.upcoming), partial(runs_on, self.fitness.target))
        if found := next((each.end for each in later if not self.fitness.blockers(each.end)), None):
            said.append(f"{found.bundle.version} fits, but comes only with the cluster upgrade.")
        said.append("Uninstall the operator before the cluster upgrade, or ask its publisher.")
        return journey.step(When.BEFORE, Task.NO_PATH, " ".join(said))

    def _afterwards(self, journey: Journey) -> Iterator[UpgradeStep]:
        here, later = journey.position, journey.position.served(self.fitness.upcoming)
        if isinstance(package := later.package, Unread):
            if self._changes(here):
                message = f"The next catalog could not be read: {package.why}."
                self._reasons(journey.row).append(reason(Level.UNCHECKED, NEXT_CATALOG, message))
                yield replace(journey.step(When.AFTER, Task.UNKNOWN, message), confirmed=False)
        elif not self._changes(here):
            return
        elif package is None:
            yield self._lost(journey, Task.DROPPED, f"The next catalog has no {here.name}.")
        elif (channel := self.fitness.onward(here)) is None:
            gap = f"The next catalog has no upgrade from {here.bundle.version}."
            yield self._lost(journey, Task.NO_PATH, gap)
        elif isinstance(channel, str):
            yield from self._onward(journey, later.following(channel))

    def _lost(self, journey: Journey, task: Task, gap: str) -> UpgradeStep:
        here = journey.position
        effect = "It keeps running, and gets no more upgrades."
        later = here.served(self.fitness.upcoming)
        if isinstance(later, Subscribed) and not later.resolves(later.subscription):
            effect += f" Its Subscription then stops every upgrade in {journey.row.place}."
        found = reason(Level.BLOCKER, NEXT_CATALOG, f"{gap} {effect}")
        self._reasons(journey.row).append(found)
        return journey.step(When.BEFORE, task, f"{found.message} {found.fix}")

    def _onward(self, journey: Journey, later: Position) -> Iterator[UpgradeStep]:
        here, path = journey.position, later.path()
        plans = tuple(
            takewhile(lambda p: all(runs_on(self.fitness.target, h) for h in p), path.plans)
        )
        route = Route(later.after(plans) if plans else later, plans)
        said = []
        if later.channel != here.channel:
            said.append(
                f"The next catalog has nothing for {here.bundle.version} in channel {here.channel}:"
                f" change to {later.channel}."
            )
        elif self.fitness.has_lapsed(here):
            said.append(f"Support for {here.bundle.version} has ended.")
        required = bool(said)
        if plans and isinstance(later, Subscribed) and later.namespace.is_automatic:
            said.append("Approval is Automatic, so OLM starts this as soon as the catalog changes.")
        if plans or later.channel != here.channel:
            message = " ".join(said) or "The next catalog offers this."
            step = self._upgrade(journey, When.AFTER, route, message)
            yield replace(step, required=required, confirmed=not (path.doubts or path.unread))


def _is_hidden(journey: Journey) -> bool:
    return any(each.check not in SHOWN_BY_ENTRIES for each in journey.blocked)


def _cautions(route: Route) -> Iterator[str]:
    end = route.end
    if isinstance(end, Extended):
        yield "Set spec.source.catalog.version to each of these versions in turn."
    elif isinstance(end, Subscribed) and end.namespace.is_automatic and route.beyond:
        yield f"Set approval to Manual first, or OLM goes on to {route.beyond}."


def _command(step: UpgradeStep) -> str:
    """Up to the first change of channel on the way, since a review follows one channel."""
    if not step.hops:
        return ""
    channel = step.hops[0].channel
    *_, last = takewhile(lambda hop: hop.channel == channel, step.hops)
    words = ["kubyl-tui", "review", step.name, "-n", step.namespace, "--to", last.bundle.version]
    changes = step.channel and channel not in step.channel.split(", ")
    return join([*words, *(["--channel", channel] if changes else [])])
