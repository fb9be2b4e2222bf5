"""Operators elsewhere that provide the APIs which an install would bring."""

from collections.abc import Iterator

from kubyl_kube.objects import Json, name_of, namespace_of, text_at
from kubyl_tui.lifecycle import claims
from kubyl_tui.lifecycle.site import Site, api_kinds
from kubyl_tui.lifecycle.verdicts import refusal, unchecked
from kubyl_tui.lifecycle.wish import Wish
from kubyl_tui.operators import groups
from kubyl_tui.review.findings import Finding


def providers(wish: Wish, site: Site) -> Iterator[tuple[Json, set[str]]]:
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


def present_crds(wish: Wish, site: Site) -> list[Json]:
    owned = claims.owned_crds([wish.channel.head])
    return [crd for crd in site.crds.objects if name_of(crd) in owned]


def other_providers(wish: Wish, site: Site) -> Iterator[Finding]:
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
