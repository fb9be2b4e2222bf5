"""From a package and a target to the review of every hop, for whichever OLM runs the package."""

import asyncio
from dataclasses import dataclass, replace
from difflib import get_close_matches

from kubyl_kube.errors import BadInput, KubeError, NotInDump, NotServed
from kubyl_kube.objects import Json, Key, Resource, name_of, namespace_of, new, text_at
from kubyl_kube.source import Source, list_widest
from kubyl_tui.domain.foresight import Foreseen
from kubyl_tui.features.lookahead.report import Onlooker, PathReview, path_findings, today_on
from kubyl_tui.features.lookahead.v0.hops import review_plans
from kubyl_tui.features.lookahead.v0.offline import alone_in, review_offline
from kubyl_tui.features.lookahead.v0.scenario import Scenario
from kubyl_tui.features.lookahead.v1.reviewing import review_extension
from kubyl_tui.features.review.arrivals import Progress
from kubyl_tui.olm.catalogs import catalog_of, offering_catalog
from kubyl_tui.olm.content.catalog import Catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.kinds import PACKAGE_MANIFESTS, SUBSCRIPTIONS
from kubyl_tui.olm.paths.path import HEAD
from kubyl_tui.olm.paths.v0 import path_of
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.kinds import CLUSTER_EXTENSIONS


@dataclass(frozen=True)
class PathRequest:
    package: str
    to: str = HEAD
    channel: str = ""
    """Empty keeps the installed one."""
    catalog: Catalog | None = None
    """In place of the one that it is installed from."""


def _silent(doing: str) -> None:
    pass


async def look_ahead(
    source: Source,
    reader: CatalogReader,
    request: PathRequest,
    namespace: str = "",
    progress: Progress = _silent,
) -> PathReview:
    """Finds the package's Subscription or ClusterExtension. With neither, reviews an install."""
    _check(request)
    found = await _installs(source, request.package, namespace)
    if found and found[0]["kind"] == CLUSTER_EXTENSIONS.kind:
        extension = Extension(found[0])
        if request.channel:
            extension = extension.asking_for(extension.wanted, (request.channel,))
        return await review_extension(
            source, reader, extension, request.to, request.catalog, progress
        )
    if not (found or namespace):
        raise KubeError(
            f"no Subscription or ClusterExtension installs {request.package}."
            " To review a first install, name its namespace with -n"
        )
    scenario = await Scenario.read(source, namespace_of(found[0]) if found else namespace)
    subscription = found[0] if found else await first_subscription(source, scenario, request)
    if request.channel or not found:
        channel = request.channel or text_at(subscription, "spec", "channel")
        scenario.subscribe(subscription | {"spec": subscription["spec"] | {"channel": channel}})
    if request.catalog:
        scenario.serve(catalog_of(subscription), request.catalog)
    return await review_scenario(source, reader, scenario, request.package, request.to, progress)


async def review_scenario(
    source: Source,
    reader: CatalogReader,
    scenario: Scenario,
    package: str,
    to: str = HEAD,
    progress: Progress = _silent,
    *,
    send: bool = True,
    onlooker: Onlooker = lambda so_far: None,
) -> PathReview:
    """For OLM v0. Without `send` there is no dry run."""
    path, name = await scenario.path(reader, package, to), scenario.namespace.name
    cluster = Foreseen.after(source, scenario.changed) if scenario.changed else source
    subscription = scenario.namespace.subscription_to(package)
    assert subscription
    findings = [*path_findings(path, today_on(source)), *scenario.notes]
    offered = scenario.package(subscription.catalog, package)
    review = PathReview(path, f"namespace {name}", [], findings, offered)
    onlooker(review)
    hops = await review_plans(
        cluster,
        reader,
        scenario.contents,
        name,
        path,
        progress,
        send=send,
        grown=lambda so_far: onlooker(replace(review, hops=so_far)),
    )
    return replace(review, hops=hops)


async def look_ahead_from(
    reader: CatalogReader, request: PathRequest, installed: str
) -> PathReview:
    """With no cluster, by OLM v0's rules."""
    assert request.catalog
    _check(request)
    catalog, package = request.catalog, request.package
    namespace = await asyncio.to_thread(alone_in, catalog, package, installed, request.channel)
    path = await asyncio.to_thread(path_of, namespace, package, request.to)
    hops = await review_offline(reader, catalog, path)
    return PathReview(path, "", hops, [*path_findings(path, today_on(None)), *catalog.notes])


def _check(request: PathRequest) -> None:
    """A name that the user typed, and that the catalog lacks, is a slip and no finding."""
    if not (catalog := request.catalog):
        return
    if request.package not in catalog.packages:
        near = get_close_matches(request.package, list(catalog.packages), 1)
        hint = f"; did you mean {near[0]}?" if near else ""
        raise BadInput(f"the catalog {catalog.name} has no package {request.package}{hint}")
    channels = catalog.packages[request.package].channels
    if request.channel and request.channel not in channels:
        raise BadInput(
            f"{request.package} has no channel {request.channel}; it has {', '.join(channels)}"
        )


async def _installs(source: Source, package: str, namespace: str) -> list[Json]:
    """The one Subscription or ClusterExtension, if there is one."""
    (subscriptions, hidden), (extensions, also_hidden) = await asyncio.gather(
        _listed(source, SUBSCRIPTIONS, namespace), _listed(source, CLUSTER_EXTENSIONS, "")
    )
    found = {namespace_of(s): s for s in subscriptions if text_at(s, "spec", "name") == package}
    for each in map(Extension, extensions):
        if package in (each.package, each.name) and namespace in ("", each.namespace):
            found[
                each.namespace if each.namespace not in found else f"ClusterExtension {each.name}"
            ] = each.obj
    if len(found) > 1:
        raise KubeError(f"{package} is installed in {', '.join(sorted(found))}; choose one with -n")
    if not found and (error := hidden or (None if namespace else also_hidden)):
        raise KubeError(f"cannot tell where {package} is installed: {error}")
    return list(found.values())


async def _listed(
    source: Source, resource: Resource, namespace: str
) -> tuple[list[Json], KubeError | None]:
    try:
        return await list_widest(
            lambda scope: source.list_all(resource, scope),
            resource,
            namespace,
            source.default_namespace,
        )
    except (NotServed, NotInDump):
        return [], None
    except KubeError as error:
        return [], error


async def first_subscription(source: Source, scenario: Scenario, request: PathRequest) -> Json:
    """The Subscription that an install would make: Manual, and on the default channel."""
    package, namespace = request.package, scenario.namespace
    key: Key = "", ""
    if request.catalog:
        channel = request.catalog.packages[package].default_channel
    else:
        scope = "" if source.is_dump else namespace.name
        listed = await source.list_all(PACKAGE_MANIFESTS, scope, fields=f"metadata.name={package}")
        offers = {offering_catalog(each): each for each in listed if name_of(each) == package}
        visible = [each for each in namespace.catalogs.values() if each.key in offers]
        if not visible:
            raise KubeError(
                f"{package} is not installed in {namespace.name}, and no catalog offers it there"
            )
        key = min(visible, key=lambda each: (-each.priority, each.key)).key
        channel = text_at(offers[key], "status", "defaultChannel")
    spec = {"name": package, "channel": channel, "installPlanApproval": "Manual"}
    spec |= {"sourceNamespace": key[0], "source": key[1]}
    return new(SUBSCRIPTIONS, package, namespace.name, spec=spec)
