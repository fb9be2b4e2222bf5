"""Why an install would not work. What could not be read is never taken for no obstacle."""

from collections.abc import Iterator

from kubyl_kube.objects import Json, dig, is_deleting, name_of, namespace_of, text_at
from kubyl_tui.domain.findings import Finding, Level, Section, Unread
from kubyl_tui.features.install.offer import InstallContext, api_kinds
from kubyl_tui.features.install.request import InstallRequest
from kubyl_tui.features.review.platform import platform_findings
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm import claims, csvs, groups
from kubyl_tui.olm.groups import needed_modes, supported_modes
from kubyl_tui.olm.plans import Move

LOCAL_ONLY = "olm.operatorframework.io/exclude-global-namespace-resolution"


def finding(level: Level, check: str, message: str) -> Finding:
    return Finding(Section.COMPATIBILITY, level, check, "", message)


def refusal(check: str, message: str) -> Finding:
    return finding(Level.BLOCKER, check, message)


def unchecked(check: str, what: str, unread: Unread) -> Finding:
    return unread.finding(Section.COMPATIBILITY, check, "", what)


def warning(check: str, message: str) -> Finding:
    return finding(Level.WARNING, check, message)


def providers(wish: InstallRequest, site: InstallContext) -> Iterator[tuple[Json, set[str]]]:
    """The groups of other namespaces that provide some of the package's APIs, or soon will."""
    wanted = api_kinds(groups.apis_of(wish.channel.head))
    coming = {
        namespace_of(each)
        for each in site.subscriptions.objects
        if text_at(each, "spec", "name") == wish.package
    }
    for group, provided in site.provided:
        home = namespace_of(group)
        shared = wanted if home in coming else wanted & provided
        if shared and home != wish.namespace:
            yield group, shared


def present_crds(wish: InstallRequest, site: InstallContext) -> list[Json]:
    owned = claims.owned_crds([wish.channel.head])
    return [crd for crd in site.crds.objects if name_of(crd) in owned]


def other_providers(wish: InstallRequest, site: InstallContext) -> Iterator[Finding]:
    # OLM counts a group's own namespace among its targets here.
    ours = {*wish.targets, wish.namespace}
    for group, shared in providers(wish, site):
        targets = groups.targets_of(group)
        theirs = {*targets, namespace_of(group)}
        if "" in ours | theirs or ours & theirs:
            yield refusal(
                "api-overlap",
                f"OperatorGroup {namespace_of(group)}/{name_of(group)} already provides"
                f" {', '.join(sorted(shared))} to {groups.describe(targets)}, which overlaps."
                " OLM would fail the second operator.",
            )
    for extension in sorted(set(filter(None, map(claims.extension_of, present_crds(wish, site))))):
        yield refusal("olm-v1", f"ClusterExtension {extension} (OLM v1) already owns its CRDs.")
    sights = (site.groups, site.csvs, site.subscriptions, site.crds)
    if unread := next((sight.unread for sight in sights if sight.unread), None):
        yield unchecked("api-overlap", "whether another operator provides the same APIs", unread)


def obstacles(wish: InstallRequest, site: InstallContext) -> Iterator[Finding]:
    yield from _namespaces(wish, site)
    yield from _catalog(wish, site)
    for sight, kind, judge in (
        (site.subscriptions, "Subscriptions", _subscriptions),
        (site.groups, "OperatorGroups", _group),
        (site.csvs, "CSVs", _csvs),
    ):
        found = sight.within(wish.namespace)
        if isinstance(found, Unread):
            message = f"The {kind} of {wish.namespace} could not be read: {found.why}."
            yield refusal("unread", message)
        else:
            yield from judge(wish, site, found)
    yield from other_providers(wish, site)
    yield from _requirements(wish, site)


def _namespaces(wish: InstallRequest, site: InstallContext) -> Iterator[Finding]:
    home = site.namespace(wish.namespace)
    if isinstance(home, dict) and is_deleting(home):
        yield refusal("namespace", f"The namespace {wish.namespace} is being deleted.")
    for target in sorted(set(wish.targets) - {"", wish.namespace}):
        found = site.namespace(target)
        if isinstance(found, Unread):
            yield unchecked("target", f"that the namespace {target} exists", found)
        elif not found:
            yield refusal("target", f"The namespace to watch, {target}, does not exist.")


def _catalog(wish: InstallRequest, site: InstallContext) -> Iterator[Finding]:
    package, visible = wish.offer.package, site.catalog_is_global
    if wish.namespace == package.catalog_namespace:
        return
    if isinstance(visible, Unread):
        yield unchecked("catalog", f"that the catalog is visible from {wish.namespace}", visible)
    elif not visible:
        yield refusal(
            "catalog",
            f"The catalog {package.catalog_name} is not global, so OLM cannot use it in"
            f" {wish.namespace}. Install into {package.catalog_namespace}.",
        )


def _subscriptions(
    wish: InstallRequest, site: InstallContext, found: list[Json]
) -> Iterator[Finding]:
    for subscription in found:
        name, package = name_of(subscription), text_at(subscription, "spec", "name")
        if package == wish.package:
            done = text_at(subscription, "status", "installedCSV")
            hint = "" if done else " Its install is unfinished: the Operators tab shows why."
            message = f"{wish.namespace} already subscribes to {package} (Subscription {name})."
            yield refusal("subscribed", message + hint)
        elif name == wish.package:
            message = f"A Subscription named {name} is there already, for the package {package}."
            yield refusal("subscription-name", message)


def _group(wish: InstallRequest, site: InstallContext, found: list[Json]) -> Iterator[Finding]:
    if found[1:]:
        names = ", ".join(sorted(map(name_of, found)))
        message = f"{wish.namespace} has {len(found)} OperatorGroups ({names}); OLM needs just one."
        yield refusal("groups", message)
    if len(found) != 1:
        return
    group = found[0]
    subject, targets = f"OperatorGroup {wish.namespace}/{name_of(group)}", groups.targets_of(group)
    if targets != wish.targets:
        needed = needed_modes(wish.namespace, list(targets))
        fits = targets and needed <= supported_modes(wish.channel.head)
        instead = f"{min(needed)} to match it, or " if fits else ""
        yield refusal(
            "group-mode",
            f"{subject} watches {groups.describe(targets)}, not {groups.describe(wish.targets)}."
            f" Choose {instead}another namespace.",
        )
    foreign = wish.offer.package.catalog_namespace != wish.namespace
    if foreign and text_at(group, "metadata", "annotations", LOCAL_ONLY) == "true":
        yield refusal("local-only", f"{subject} excludes the global catalogs ({LOCAL_ONLY}).")
    unlisted = api_kinds(groups.apis_of(wish.channel.head)) - api_kinds(groups.provided_by(group))
    if unlisted and dig(group, "spec", "staticProvidedAPIs"):
        message = f"{subject} has a fixed list of APIs, without {', '.join(sorted(unlisted))}."
        yield refusal("static-apis", message)


def _csvs(wish: InstallRequest, site: InstallContext, found: list[Json]) -> Iterator[Finding]:
    subscribed = any(
        (namespace_of(each), text_at(each, "spec", "name")) == (wish.namespace, wish.package)
        for each in site.subscriptions.objects
    )
    offered = {entry.name for channel in wish.offer.channels.values() for entry in channel.entries}
    wanted = api_kinds(groups.apis_of(wish.channel.head))
    for csv in () if subscribed else found:
        name = name_of(csv)
        if csvs.package_of(csv) == wish.package or name in {wish.entry.name, *offered}:
            yield refusal(
                "orphan-csv",
                f"The CSV {name} is left in {wish.namespace} without a Subscription, and a new"
                " one cannot adopt it. Uninstall it first; its CRDs and instances can stay.",
            )
        elif shared := wanted & api_kinds(groups.apis_of(csv)):
            message = f"{name} in {wish.namespace} already provides {', '.join(sorted(shared))}."
            yield refusal("api-owner", message)


def _requirements(wish: InstallRequest, site: InstallContext) -> Iterator[Finding]:
    head = wish.channel.head
    missing = needed_modes(wish.namespace, list(wish.targets)) - supported_modes(head)
    if not wish.is_head:
        hint = f" The channel's head does not support {min(missing)}." if missing else ""
        yield finding(
            Level.UNCHECKED,
            "older-version",
            f"The catalog describes only the head, so the install modes and Kubernetes minimum of"
            f" {wish.entry.version} are checked in its plan, before that is approved.{hint}",
        )
        return
    if missing:
        supported = ", ".join(sorted(supported_modes(head))) or "none"
        message = (
            f"{wish} does not support {' or '.join(sorted(missing))}. It supports {supported}."
        )
        yield refusal("install-mode", message)
    move = Move(wish.package, wish.entry.name, wish.entry.version, "", "")
    first = Upgrade(move, None, Unread("its bundle is not unpacked yet"), [], [])
    fit = platform_findings(first, head, Surroundings(kubernetes=site.kubernetes))
    yield from (each for each in fit if each.level != Level.INFO)
