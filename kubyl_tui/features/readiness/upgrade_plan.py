"""Reads what the plan for a cluster upgrade needs: the operators, their catalogs, and the next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kubyl_kube.cache import Cache
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, Key, key_of
from kubyl_tui.domain.findings import Unread, Verdict
from kubyl_tui.features.lookahead.report import today_on
from kubyl_tui.features.lookahead.v0.scenario import Scenario
from kubyl_tui.features.readiness.assessment import Assessment
from kubyl_tui.features.readiness.fitness import Fitness
from kubyl_tui.features.readiness.next_catalogs import UsedCatalog, next_image, succeeded_by
from kubyl_tui.features.readiness.planning import Planner
from kubyl_tui.features.readiness.positions import Extended, Position, Subscribed
from kubyl_tui.features.readiness.releases import Platform, PlatformRelease
from kubyl_tui.features.readiness.steps import Task, UpgradePlan, UpgradeStep, When
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension

Group = list[tuple[Assessment, Position]]
"""Operators that OLM resolves together."""


async def plan_upgrade(
    cache: Cache,
    reader: CatalogReader,
    rows: Sequence[Assessment],
    target: PlatformRelease,
    platform: Platform,
    named: Catalog | None = None,
) -> UpgradePlan:
    """`rows` are the cluster's assessments, and `named` is a next catalog that the user gave."""
    plan = UpgradePlan()
    objects = {key_of(each): each for each in cache.objects(kinds.CATALOGS)}
    groups = [*_extensions(cache, rows, plan), *await _namespaces(cache, rows, objects, plan)]
    installed: dict[Key, set[str]] = defaultdict(set)
    for _, position in (each for group in groups for each in group):
        for key in objects.keys() & position.catalogs:
            installed[key].add(position.name)
    used = {
        key: UsedCatalog(objects[key], await reader.catalog(objects[key]), installed[key])
        for key in sorted(installed)
    }
    present = {key: each.content for key, each in used.items()}
    upcoming = await _upcoming(reader, used, target, named, plan.notes)
    fitness = Fitness(target, platform, today_on(cache.source), upcoming)
    planner = Planner(fitness, reader, present, plan)
    for group in groups:
        try:
            await planner.add([(row, position.served(present)) for row, position in group])
        except KubeError as error:  # A package that the catalog has got wrong.
            plan.steps += (_unknown(row, str(error)) for row, _ in group)
    running = platform.release
    if running and target.kubernetes[1] > running.kubernetes[1] + 1:
        plan.notes.append("The releases in between have catalogs of their own. Plan each in turn.")
    return plan


def _unknown(row: Assessment, why: str) -> UpgradeStep:
    message = f"The operator's upgrade path is unknown: {why}."
    return UpgradeStep(
        When.BEFORE, Task.UNKNOWN, row.name, row.place, row.version, message, confirmed=False
    )


def _extensions(cache: Cache, rows: Sequence[Assessment], plan: UpgradePlan) -> Iterator[Group]:
    feed = cache[kinds.CATALOGS]
    offering = [ClusterCatalog(obj, None) for obj in cache.objects(kinds.CATALOGS)]
    for row in (each for each in rows if each.extension and each.version):
        position = Extended(row.name, Extension(row.documents[0]), offering)
        if position.catalogs and not feed.error:
            yield [(row, position)]
        else:
            plan.steps.append(_unknown(row, str(feed.error or "it selects no ClusterCatalog")))


async def _namespaces(
    cache: Cache, rows: Sequence[Assessment], objects: dict[Key, Json], plan: UpgradePlan
) -> list[Group]:
    """Adds the CatalogSources that they see to `objects`."""
    by_place: dict[str, list[Assessment]] = defaultdict(list)
    for row in (each for each in rows if each.version and not each.extension):
        by_place[row.place].append(row)

    async def read(name: str) -> Scenario | KubeError:
        try:
            return await Scenario.read(cache.source, name)
        except KubeError as error:
            return error

    groups, names = [], sorted(by_place)
    for name, scenario in zip(names, await several_at_once(names, read), strict=True):
        if isinstance(scenario, KubeError):
            plan.steps += (_unknown(row, str(scenario)) for row in by_place[name])
            continue
        objects |= scenario.catalog_sources
        group: Group = []
        for row in by_place[name]:
            subscription = scenario.namespace.subscription_to(row.name)
            if subscription and scenario.namespace.running(subscription):
                group.append((row, Subscribed(row.name, scenario.namespace)))
            elif subscription:
                plan.steps.append(_unknown(row, "its installed CSV was not found"))
            elif row.verdict is Verdict.BLOCKED:
                message = "The operator has no Subscription, so it gets no upgrades. Uninstall it."
                plan.steps.append(
                    UpgradeStep(When.BEFORE, Task.NO_PATH, row.name, name, row.version, message)
                )
        groups.append(group)
    return groups


async def _upcoming(
    reader: CatalogReader,
    used: dict[Key, UsedCatalog],
    target: PlatformRelease,
    named: Catalog | None,
    notes: list[str],
) -> dict[Key, Catalog | Unread]:
    upcoming: dict[Key, Catalog | Unread] = {}
    if named:
        upcoming |= dict.fromkeys(succeeded_by(named, used), named)
    for key, catalog in used.items():
        if key not in upcoming and (image := next_image(catalog, target)):
            try:
                upcoming[key] = await reader.catalog_at(f"docker://{image}")
            except KubeError as error:
                upcoming[key] = Unread(str(error))
        if isinstance(later := upcoming.get(key), Catalog):
            notes.append(f"{catalog} is taken to become {later.name.removeprefix('docker://')}.")
        elif later is None:
            notes.append(f"{catalog} is taken to stay as it is. If it changes, pass the next one.")
        if isinstance(catalog.content, Unread):
            notes.append(f"Not read: {catalog.content.why.partition('. Pass its image')[0]}.")
        read = (each for each in (catalog.content, later) if isinstance(each, Catalog))
        notes += (f"Catalog {note.subject}: {note.message}" for each in read for note in each.notes)
    return upcoming
