"""What changed Subscriptions and CatalogSources set off, one namespace at a time."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from itertools import chain

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, Key, is_true, key_of, name_of, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.foresight import Foreseen
from kubyl_tui.domain.reading import attempt
from kubyl_tui.features.lookahead.gate.changes import Change
from kubyl_tui.features.lookahead.gate.config import review_config
from kubyl_tui.features.lookahead.gate.report import Consequence
from kubyl_tui.features.lookahead.gate.subscriptions import note_subscription, only_holds
from kubyl_tui.features.lookahead.report import HopReview, PathReview, path_findings, today_on
from kubyl_tui.features.lookahead.v0.hops import review_plans
from kubyl_tui.features.lookahead.v0.scenario import Scenario
from kubyl_tui.olm.catalogs import catalog_of, offering_catalog
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.kinds import CATALOG_SOURCES, PACKAGE_MANIFESTS, SUBSCRIPTIONS
from kubyl_tui.olm.listing import list_visible
from kubyl_tui.olm.packages.package import followed_channel
from kubyl_tui.olm.paths.namespace import OperatorNamespace
from kubyl_tui.olm.paths.path import Hop, StopCause, UpgradePath
from kubyl_tui.olm.queries import GLOBAL_CATALOG_NAMESPACES

_CONTENT = "image address configMap sourceType priority grpcPodConfig.extractContent"
_POD_NOT_TRIED = Unread(
    "its settings change", fix="Try it on a test cluster: a catalog that is down stops upgrades."
)
_READ_IT = "Make that catalog's image readable from this machine, then review again."


async def review_v0(
    source: Source, reader: CatalogReader, changes: Sequence[Change]
) -> list[Consequence]:
    """`source` has the companions applied. Findings on an object itself go to its change."""
    subscriptions = [each for each in changes if each.manifest.resource == SUBSCRIPTIONS]
    catalogs = {
        key_of(each.after): each
        for each in changes
        if each.manifest.resource == CATALOG_SOURCES
        and each.touches(*(f"spec.{field}" for field in _CONTENT.split()))
    }
    contents = {key: await _content(reader, change) for key, change in catalogs.items()}
    for change in (each for each in changes if each.manifest.resource == CATALOG_SOURCES):
        if change.before and change.touches("spec.secrets", "spec.grpcPodConfig"):
            change.doubt(_POD_NOT_TRIED, "catalog-pod", "that its pod still starts")
    causes: dict[str, list[Change]] = {}
    for change in subscriptions:
        causes.setdefault(namespace_of(change.after), []).append(change)
    async for namespace, change in _reached(source, list(catalogs.values())):
        causes.setdefault(namespace, []).append(change)
    published = Foreseen.after(source, [each.after for each in catalogs.values()])

    async def review_in(namespace: str) -> list[Consequence]:
        found = causes[namespace]
        try:
            scenario = await Scenario.read(published, namespace)
            for key, content in contents.items():
                if key not in scenario.namespace.catalogs:
                    continue
                if isinstance(content, Unread):
                    scenario.namespace = scenario.namespace.with_catalog(key, content)
                else:
                    scenario.serve(key, content)
            return await _review_namespace(source, reader, scenario, found)
        except KubeError as error:
            found[0].doubt(Unread(str(error)), "path-unknown", f"what it moves in {namespace}")
            return []

    reviews = list(chain.from_iterable(await several_at_once(sorted(causes), review_in)))
    for change in changes:  # The namespaces finish in any order.
        change.findings.sort(key=lambda each: each.message if each.check == "path-unknown" else "")
    for change in subscriptions:
        if change.touches("spec.config"):
            await review_config(source, change)
    return reviews


async def _content(reader: CatalogReader, change: Change) -> Catalog | Unread:
    """Read even if nothing is installed from it, since a wrong tag stops every namespace."""
    content = await reader.catalog(change.after)
    if isinstance(content, Unread):
        why = content.why.removeprefix(f"{CATALOG_SOURCES.kind} {name_of(change.after)}: ")
        unread = Unread(why.partition(". Pass its image")[0], fix=content.fix)
        change.doubt(unread, "catalog-unread", "its content")
        return unread
    if not change.touches("spec.image"):
        return content
    # No pod serves the new image yet, so the tag is all that there is to go by.
    return replace(content, notes=[n for n in content.notes if n.check != "catalog-digest"])


async def _reached(source: Source, catalogs: list[Change]) -> AsyncIterator[tuple[str, Change]]:
    """The namespaces in which each catalog may move something."""
    for change in catalogs:
        key = key_of(change.after)
        listed = await list_visible(source, SUBSCRIPTIONS, key[0])
        is_global = key[0] in GLOBAL_CATALOG_NAMESPACES
        unread = listed.unread if is_global or listed.only != key[0] else None
        if unread or not source.is_complete(SUBSCRIPTIONS, "" if is_global else key[0]):
            partial = Unread("the dump may be partial", fix="Dump the whole cluster.")
            change.doubt(unread or partial, "subscribers", "which operators use it")
        homes = {namespace_of(each) for each in listed.objects if catalog_of(each) == key}
        for each in listed.objects:
            home = namespace_of(each)
            if home not in homes and (is_global or home == key[0]) and await _lags(source, each):
                homes.add(home)
        for home in homes:
            yield home, change


async def _lags(source: Source, subscription: Json) -> bool:
    """Whether it may be waiting for a dependency, which any catalog could bring."""
    if is_true(subscription, "ResolutionFailed"):
        return True
    catalog, package = catalog_of(subscription), text_at(subscription, "spec", "name")
    listing = source.list_all(PACKAGE_MANIFESTS, catalog[0], fields=f"metadata.name={package}")
    listed = await attempt(listing, "")
    offers = [] if isinstance(listed, Unread) else listed
    own: Json = next((each for each in offers if offering_catalog(each) == catalog), {})
    channel = followed_channel(own, subscription)
    return not channel or channel.head_name != text_at(subscription, "status", "currentCSV")


async def _review_namespace(
    source: Source, reader: CatalogReader, scenario: Scenario, causes: list[Change]
) -> list[Consequence]:
    was = scenario.namespace
    own = [each for each in causes if each.manifest.resource == SUBSCRIPTIONS]
    catalogs = {key_of(each.after) for each in causes if each not in own}
    for change in own:
        scenario.subscribe(change.after)
    now = scenario.namespace
    for change in own:
        note_subscription(change, was, now)
    is_released = now.is_automatic and not was.is_automatic
    named = {name_of(each.after) for each in own if not only_holds(each)}
    asked = {
        each.package
        for each in now.subscriptions
        if is_released or each.name in named or each.catalog in catalogs
    }
    if not (asked or catalogs):
        return []
    packages = dict.fromkeys(each.package for each in now.subscriptions)
    paths = [await scenario.path(reader, package) for package in packages]
    if not any(_is_caused(path, asked, catalogs) for path in paths):
        if not asked:
            _note_unknown(paths, causes[-1], now)
        paths = [path for path in paths if path.package in asked]
    # OLM resolves a namespace as a whole, so what moves there moves together.
    shown = [path for path in paths if path.hops or path.package in asked]
    reviewed = await _reviewed(Foreseen.after(source, scenario.changed), reader, scenario, shown)
    waiting = {each.package for each in now.subscriptions if is_released and each.planned}
    return [each._replace(plan_waits=each.review.path.package in waiting) for each in reviewed]


def _is_caused(path: UpgradePath, asked: set[str], catalogs: set[Key]) -> bool:
    hops = (hop for plan in path.plans for hop in plan)
    return any(hop.package.name in asked or hop.catalog in catalogs for hop in hops)


def _note_unknown(paths: list[UpgradePath], catalog: Change, namespace: OperatorNamespace) -> None:
    for path in paths:
        if path.stop and path.stop.cause == StopCause.UNKNOWN:
            unread = Unread(path.stop.message.rstrip("."), fix=_READ_IT)
            what = f"whether it brings a dependency that {path.package} in {namespace.name} lacks"
            catalog.doubt(unread, "path-unknown", what)


async def _reviewed(
    source: Source, reader: CatalogReader, scenario: Scenario, paths: list[UpgradePath]
) -> list[Consequence]:
    """Paths share their plans. Each hop is reviewed once, and told with its own package."""
    name, packages = scenario.namespace.name, {path.package for path in paths}
    done: dict[tuple[str, str], HopReview] = {}
    hops: dict[str, list[HopReview]] = {}
    for path in sorted(paths, key=lambda each: -len(each.plans)):
        steps = [hop for plan in path.plans for hop in plan]
        fresh = {_step(hop) for hop in steps} - done.keys()
        if fresh:
            found = await review_plans(
                source, reader, scenario.contents, name, path, lambda _: None
            )
            done = {_step(each.hop): each for each in reversed(found)} | done
        hops[path.package] = [
            done[_step(hop)]
            for hop in steps
            if hop.package.name == path.package
            or (hop.package.name not in packages and _step(hop) in fresh)
        ]
    reviews = (
        PathReview(
            path,
            f"namespace {name}",
            hops[path.package],
            [*path_findings(path, today_on(source)), *(scenario.notes if path is paths[0] else ())],
        )
        for path in paths
    )
    return [Consequence(each, name, scenario.namespace.is_automatic) for each in reviews]


def _step(hop: Hop) -> tuple[str, str]:
    return hop.move.from_csv, hop.move.csv
