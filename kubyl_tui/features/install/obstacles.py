"""Why an install would not work. What could not be read is never taken for no obstacle."""

from collections.abc import Iterator

from kubyl_kube.objects import Json, dig, is_deleting, name_of, namespace_of, text_at
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.features.install.offer import InstallContext, api_kinds
from kubyl_tui.features.install.request import InstallRequest
from kubyl_tui.features.review.platform import platform_findings
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm import claims, csvs, groups
from kubyl_tui.olm.groups import LOCAL_ONLY, needed_modes, supported_modes
from kubyl_tui.olm.plans import Move
from kubyl_tui.olm.v1.kinds import extension_of


def finding(level: Level, check: str, message: str) -> Finding:
    return Finding(Section.COMPATIBILITY, level, check, "", message)


def refusal(check: str, message: str) -> Finding:
    return finding(Level.BLOCKER, check, message)


def unchecked(check: str, what: str, unread: Unread) -> Finding:
    return unread.finding(Section.COMPATIBILITY, check, "", what)


def warning(check: str, message: str) -> Finding:
    return finding(Level.WARNING, check, message)


def providers(request: InstallRequest, context: InstallContext) -> Iterator[tuple[Json, set[str]]]:
    """The groups of other namespaces that provide some of the package's APIs, or soon will."""
    wanted = api_kinds(groups.apis_of(request.channel.head))
    coming = {
        namespace_of(each)
        for each in context.subscriptions.objects
        if text_at(each, "spec", "name") == request.package
    }
    for group, provided in context.provided:
        home = namespace_of(group)
        shared = wanted if home in coming else wanted & provided
        if shared and home != request.namespace:
            yield group, shared


def present_crds(request: InstallRequest, context: InstallContext) -> list[Json]:
    owned = claims.owned_crds([request.channel.head])
    return [crd for crd in context.crds.objects if name_of(crd) in owned]


def other_providers(request: InstallRequest, context: InstallContext) -> Iterator[Finding]:
    # OLM counts a group's own namespace among its targets here.
    ours = {*request.targets, request.namespace}
    for group, shared in providers(request, context):
        targets = groups.targets_of(group)
        theirs = {*targets, namespace_of(group)}
        if "" in ours | theirs or ours & theirs:
            yield refusal(
                "api-overlap",
                f"OperatorGroup {namespace_of(group)}/{name_of(group)} already provides"
                f" {', '.join(sorted(shared))} to {groups.describe(targets)}, which overlaps."
                " OLM would fail the second operator.",
            )
    for extension in sorted(set(filter(None, map(extension_of, present_crds(request, context))))):
        yield refusal("olm-v1", f"ClusterExtension {extension} (OLM v1) owns these CRDs.")
    listings = (context.groups, context.csvs, context.subscriptions, context.crds)
    if unread := next((listing.unread for listing in listings if listing.unread), None):
        yield unchecked("api-overlap", "whether another operator provides the same APIs", unread)


def obstacles(request: InstallRequest, context: InstallContext) -> Iterator[Finding]:
    yield from _namespaces(request, context)
    yield from _catalog(request, context)
    for listing, kind, judge in (
        (context.subscriptions, "Subscriptions", _subscriptions),
        (context.groups, "OperatorGroups", _group),
        (context.csvs, "CSVs", _csvs),
    ):
        found = listing.within(request.namespace)
        if isinstance(found, Unread):
            message = f"The {kind} of {request.namespace} could not be read: {found.why}."
            yield refusal("unread", message)
        else:
            yield from judge(request, context, found)
    yield from other_providers(request, context)
    yield from _requirements(request, context)


def _namespaces(request: InstallRequest, context: InstallContext) -> Iterator[Finding]:
    home = context.namespace(request.namespace)
    if isinstance(home, dict) and is_deleting(home):
        yield refusal("namespace", f"The namespace {request.namespace} is being deleted.")
    for target in sorted(set(request.targets) - {"", request.namespace}):
        found = context.namespace(target)
        if isinstance(found, Unread):
            yield unchecked("target", f"that the namespace {target} exists", found)
        elif not found:
            yield refusal("target", f"The namespace to watch, {target}, does not exist.")


def _catalog(request: InstallRequest, context: InstallContext) -> Iterator[Finding]:
    package, visible = request.offer.package, context.catalog_is_global
    if request.namespace == package.catalog_namespace:
        return
    if isinstance(visible, Unread):
        yield unchecked("catalog", f"that the catalog is visible from {request.namespace}", visible)
    elif not visible:
        yield refusal(
            "catalog",
            f"The catalog {package.catalog_name} is not global, so OLM cannot use it in"
            f" {request.namespace}. Install into {package.catalog_namespace}.",
        )


def _subscriptions(
    request: InstallRequest, context: InstallContext, found: list[Json]
) -> Iterator[Finding]:
    for subscription in found:
        name, package = name_of(subscription), text_at(subscription, "spec", "name")
        if package == request.package:
            done = text_at(subscription, "status", "installedCSV")
            hint = "" if done else " That install is unfinished: the Operators tab shows why."
            message = f"{request.namespace} already subscribes to {package} (Subscription {name})."
            yield refusal("subscribed", message + hint)
        elif name == request.package:
            message = f"A Subscription named {name} is there already, for the package {package}."
            yield refusal("subscription-name", message)


def _group(
    request: InstallRequest, context: InstallContext, found: list[Json]
) -> Iterator[Finding]:
    if found[1:]:
        names = ", ".join(sorted(map(name_of, found)))
        message = (
            f"{request.namespace} has {len(found)} OperatorGroups ({names}); OLM needs just one."
        )
        yield refusal("groups", message)
    if len(found) != 1:
        return
    group = found[0]
    subject, targets = (
        f"OperatorGroup {request.namespace}/{name_of(group)}",
        groups.targets_of(group),
    )
    if targets != request.targets:
        needed = needed_modes(request.namespace, list(targets))
        fits = targets and needed <= supported_modes(request.channel.head)
        instead = f"{min(needed)} to match it, or " if fits else ""
        yield refusal(
            "group-mode",
            f"{subject} watches {groups.describe(targets)}, not {groups.describe(request.targets)}."
            f" Choose {instead}another namespace.",
        )
    foreign = request.offer.package.catalog_namespace != request.namespace
    if foreign and text_at(group, "metadata", "annotations", LOCAL_ONLY) == "true":
        yield refusal("local-only", f"{subject} excludes the global catalogs ({LOCAL_ONLY}).")
    unlisted = api_kinds(groups.apis_of(request.channel.head)) - api_kinds(
        groups.provided_by(group)
    )
    if unlisted and dig(group, "spec", "staticProvidedAPIs"):
        message = f"{subject} has a fixed list of APIs, without {', '.join(sorted(unlisted))}."
        yield refusal("static-apis", message)


def _csvs(request: InstallRequest, context: InstallContext, found: list[Json]) -> Iterator[Finding]:
    subscribed = any(
        (namespace_of(each), text_at(each, "spec", "name")) == (request.namespace, request.package)
        for each in context.subscriptions.objects
    )
    offered = {
        entry.name for channel in request.offer.channels.values() for entry in channel.entries
    }
    wanted = api_kinds(groups.apis_of(request.channel.head))
    for csv in () if subscribed else found:
        name = name_of(csv)
        if csvs.package_of(csv) == request.package or name in {request.entry.name, *offered}:
            yield refusal(
                "orphan-csv",
                f"The CSV {name} is left in {request.namespace} without a Subscription, and a new "
                "one cannot adopt it. Uninstall that operator first; its CRDs and instances can "
                "stay.",
            )
        elif shared := wanted & api_kinds(groups.apis_of(csv)):
            message = f"{name} in {request.namespace} already provides {', '.join(sorted(shared))}."
            yield refusal("api-owner", message)


def _requirements(request: InstallRequest, context: InstallContext) -> Iterator[Finding]:
    head = request.channel.head
    missing = needed_modes(request.namespace, list(request.targets)) - supported_modes(head)
    if not request.is_head:
        hint = f" The channel's head does not support {min(missing)}." if missing else ""
        yield finding(
            Level.UNCHECKED,
            "older-version",
            f"The catalog describes only the head, so the install modes and Kubernetes minimum of"
            f" {request.entry.version} are checked in its plan, before that is approved.{hint}",
        )
        return
    if missing:
        supported = ", ".join(sorted(supported_modes(head))) or "none"
        message = (
            f"{request} does not support {' or '.join(sorted(missing))}. It supports {supported}."
        )
        yield refusal("install-mode", message)
    move = Move(request.package, request.entry.name, request.entry.version, "", "")
    first = Upgrade(move, None, Unread("its bundle is not unpacked yet"), [], [])
    fit = platform_findings(first, head, Surroundings(kubernetes=context.kubernetes))
    yield from (each for each in fit if each.level != Level.INFO)
