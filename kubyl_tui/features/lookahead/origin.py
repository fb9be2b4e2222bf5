"""Where a look ahead starts: an object on the cluster, or one that is about to be saved."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import find
from kubyl_tui.features.lookahead.report import Onlooker, PathReview, path_findings, today_on
from kubyl_tui.features.lookahead.reviewing import PathRequest, first_subscription, review_scenario
from kubyl_tui.features.lookahead.v0.scenario import Scenario
from kubyl_tui.features.lookahead.v1.reviewing import review_extension
from kubyl_tui.features.review.arrivals import Progress
from kubyl_tui.olm import csvs
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.fbc.packages import CatalogBundle
from kubyl_tui.olm.kinds import CATALOG_SOURCES, CSVS, SUBSCRIPTIONS
from kubyl_tui.olm.paths.path import HEAD, Stop, StopCause, UpgradePath
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.kinds import CLUSTER_EXTENSIONS

_KINDS = {each.kind: each for each in (SUBSCRIPTIONS, CLUSTER_EXTENSIONS, CSVS)}


@dataclass(frozen=True)
class Origin:
    package: str
    obj: Json = field(repr=False)
    """A Subscription, a ClusterExtension, or a CSV whose Subscription is not known."""
    is_saved: bool = True
    made_with: Sequence[Json] = field(default=(), repr=False)
    """The namespace and OperatorGroup that an install would create."""

    @property
    def is_subscription(self) -> bool:
        return bool(self.obj["kind"] == SUBSCRIPTIONS.kind)

    @property
    def is_extension(self) -> bool:
        return bool(self.obj["kind"] == CLUSTER_EXTENSIONS.kind)

    @property
    def channels(self) -> tuple[str, ...]:
        """Those that it names."""
        if self.is_extension:
            return tuple(Extension(self.obj).channels)
        return tuple(filter(None, [text_at(self.obj, "spec", "channel")]))

    def with_spec(self, **fields: str) -> Self:
        return replace(self, obj=self.obj | {"spec": self.obj["spec"] | fields}, is_saved=False)

    def following(self, channel: str) -> Self:
        if not channel or self.channels == (channel,):
            return self
        if self.is_extension:
            changed = Extension(self.obj).asking_for("", (channel,))
            return replace(self, obj=changed.obj, is_saved=False)
        return self.with_spec(channel=channel)

    async def afresh(self, source: Source) -> Self:
        if not self.is_saved:
            return self
        return replace(self, obj=await source.get(_KINDS[self.obj["kind"]].ref_to(self.obj)))


async def review_from(
    source: Source,
    reader: CatalogReader,
    origin: Origin,
    to: str = HEAD,
    progress: Progress = lambda doing: None,
    onlooker: Onlooker = lambda so_far: None,
) -> PathReview:
    if origin.is_extension:
        extension = Extension(origin.obj)
        return await review_extension(source, reader, extension, to, None, progress, onlooker)
    if not origin.is_subscription:
        return await _review_csv(source, reader, origin, to, progress, onlooker)
    scenario = await _scenario(source, origin)
    package = origin.package
    return await review_scenario(source, reader, scenario, package, to, progress, onlooker=onlooker)


async def review_saving(
    source: Source, reader: CatalogReader, origin: Origin, to: str, progress: Progress
) -> list[PathReview]:
    """Its own path, then those of the neighbours that OLM would move with no approval."""
    scenario = await _scenario(source, origin)
    reviews = [await review_scenario(source, reader, scenario, origin.package, to, progress)]
    subscriptions = scenario.namespace.subscriptions
    for each in subscriptions if all(each.automatic for each in subscriptions) else ():
        if each.package != origin.package:
            path = await scenario.path(reader, each.package)
            reviewed = {done.hop.move for review in reviews for done in review.hops}
            if path.unread or any(hop.move not in reviewed for hop in path.hops):
                reviews.append(
                    await review_scenario(source, reader, scenario, each.package, HEAD, progress)
                )
    return reviews


async def _scenario(source: Source, origin: Origin) -> Scenario:
    scenario = await Scenario.read(source, namespace_of(origin.obj))
    if not origin.is_saved:
        scenario.changed += origin.made_with
        scenario.subscribe(origin.obj)
        # With no Subscription there yet, nothing has named a catalog in an unusual namespace.
        if (key := catalog_of(origin.obj)) not in scenario.namespace.catalogs:
            found = await find(source, CATALOG_SOURCES.ref(key[1], key[0]))
            if isinstance(found, Unread):
                scenario.namespace = scenario.namespace.with_catalog(key, found)
            elif found:
                scenario.publish(found)
    return scenario


async def _review_csv(
    source: Source,
    reader: CatalogReader,
    origin: Origin,
    to: str,
    progress: Progress,
    onlooker: Onlooker,
) -> PathReview:
    """A copy leads to the namespace where it runs. With no Subscription there, it has no path."""
    csv, name = origin.obj, origin.package
    home = text_at(csv, "metadata", "labels", csvs.COPIED_FROM) or namespace_of(csv)
    scenario = await Scenario.read(source, home)
    if scenario.namespace.subscription_to(name):
        return await review_scenario(
            source, reader, scenario, name, to, progress, onlooker=onlooker
        )
    start = CatalogBundle(text_at(csv, "metadata", "name"), csvs.version_of(csv))
    message = f"{start.name} has no Subscription, so OLM never upgrades it."
    fix = "To get upgrades, uninstall the operator and install it from OperatorHub."
    path = UpgradePath(name, start, stop=Stop(StopCause.NO_EDGE, message, fix))
    try:
        key = catalog_of(await first_subscription(source, scenario, PathRequest(name)))
    except KubeError:
        package = None  # No catalog is known to offer it, so the graph is its one version.
    else:
        if key in scenario.catalog_sources:
            await scenario.load(reader, key)
        package = scenario.package(key, name)
    findings = list(path_findings(path, today_on(source)))
    return PathReview(path, f"namespace {home}", [], findings, package)
