"""What an install that can go ahead will do to its neighbours, and they to it."""

from collections.abc import Iterable, Iterator

from kubyl_kube.objects import Json, is_true, name_of, namespace_of, text_at
from kubyl_tui.lifecycle.overlap import present_crds, providers
from kubyl_tui.lifecycle.site import Site, api_kinds
from kubyl_tui.lifecycle.verdicts import finding, warning
from kubyl_tui.lifecycle.wish import MANUAL, Wish
from kubyl_tui.operators import groups, status
from kubyl_tui.operators.join import requested_approval
from kubyl_tui.review.findings import Finding, Level, shorten
from widgets.counts import counted


def cautions(wish: Wish, site: Site) -> Iterator[Finding]:
    neighbours = site.subscriptions.within(wish.namespace)
    if isinstance(neighbours, list):
        yield from _approval(wish, neighbours)
        yield from _resolution(wish, site, neighbours)
    for what, message in (
        ("package", wish.offer.package.deprecation),
        ("channel", wish.channel.deprecation),
        ("version", wish.entry.deprecation),
    ):
        if message:
            yield warning("deprecated", f"This {what} is deprecated: {shorten(message, 300)}")
    if homes := [namespace_of(group) for group, _ in providers(wish, site)]:
        yield warning(
            "shared-crds",
            f"It shares its CRDs with the operator in {_named(homes)}. This install replaces them"
            f" with those of {wish.entry.version}, for both.",
        )
    elif present := present_crds(wish, site):
        yield warning(
            "present-crds",
            f"OLM will overwrite {counted(len(present), 'CRD')} that the cluster has already:"
            f" {_named(map(name_of, present))}. The operator will act on any instances.",
        )
    if required := api_kinds(groups.apis_of(wish.channel.head, "required")):
        message = (
            f"It requires {_named(required)}. OLM may install other operators to provide that."
        )
        yield finding(Level.INFO, "dependencies", message)


def _approval(wish: Wish, neighbours: list[Json]) -> Iterator[Finding]:
    manual = [name_of(each) for each in neighbours if requested_approval(each) == MANUAL]
    automatic = [name_of(each) for each in neighbours if requested_approval(each) != MANUAL]
    if manual and wish.approval != MANUAL:
        yield warning(
            "held",
            f"Manual approval of {_named(manual)} in {wish.namespace} will hold this install, and"
            " each of its upgrades, until a plan is approved. A namespace of its own avoids that.",
        )
    if automatic and not manual and wish.approval == MANUAL:
        yield warning(
            "holds",
            f"Manual approval will also hold the upgrades of {_named(automatic)} in"
            f" {wish.namespace}. A namespace of its own avoids that.",
        )
    if neighbours and not wish.is_head:
        yield warning(
            "shared-plans",
            f"Plans cover a whole namespace, so approving an upgrade of"
            f" {_named(map(name_of, neighbours))} will also move this off {wish.entry.version}.",
        )


def _resolution(wish: Wish, site: Site, neighbours: list[Json]) -> Iterator[Finding]:
    failing = (each for each in neighbours if is_true(each, "ResolutionFailed"))
    if stuck := next(failing, None):
        why = shorten(status.subscription_failure(stuck), 200)
        message = f"OLM installs nothing in {wish.namespace} while it cannot resolve it: {why}"
        yield warning("unresolved", message)
    found = site.groups.within(wish.namespace)
    if neighbours and found == []:
        names = _named(map(name_of, neighbours))
        yield warning("wakes", f"The new OperatorGroup also lets OLM go on with {names}.")
    for group in found if isinstance(found, list) else ():
        if account := text_at(group, "spec", "serviceAccountName"):
            message = f"OLM will install as ServiceAccount {account}, whose rights were not tried."
            yield finding(Level.UNCHECKED, "scoped-install", message)


def _named(names: Iterable[str]) -> str:
    return groups.describe(tuple(sorted(names)))
