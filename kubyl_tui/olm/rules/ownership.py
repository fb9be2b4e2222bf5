"""What the new CSV claims that another operator, or a static OperatorGroup, will not give up."""

from collections.abc import Iterator

from kubyl_kube.objects import (
    Json,
    Key,
    dig,
    is_deleting,
    key_of,
    kind_and_name,
    labels_of,
    name_of,
    namespace_of,
    qualified,
    text_at,
)
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, Unread
from kubyl_tui.olm import csvs
from kubyl_tui.olm.claims import is_leaving, owned_crds
from kubyl_tui.olm.groups import PROVIDED_APIS, apis_of, provided_by, targets_of
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.olm.queries import by_namespace
from kubyl_tui.olm.rules.endpoints import api_services, deployment_names
from kubyl_tui.olm.rules.neighbours import Neighbours
from kubyl_tui.olm.rules.wording import NEVER, blocker, finding
from widgets.words import several


def ownership_findings(old: Json, new: Json, near: Neighbours) -> Iterator[Finding]:
    """`old` and `new` are CSVs, and `old` is empty for a first install."""
    yield from _group_conflicts(old, new, near)
    yield from _namespace_conflicts(old, new, near)
    yield from _api_service_conflicts(old, new, near)


def own_or_replaced(old: Json, new: Json, near: Neighbours) -> set[Key]:
    """The operator's own CSVs, and those of others that the upgrade takes away."""
    at_home = near.csvs.derived(by_namespace).get(near.namespace, [])
    own = {name_of(new), *map(name_of, csvs.Lineages(at_home).through(name_of(old)))}
    return {(near.namespace, name) for name in own} | near.replaced


def _group_conflicts(old: Json, new: Json, near: Neighbours) -> Iterator[Finding]:
    at_home = near.groups.within(near.namespace)
    if isinstance(at_home, Unread) or len(at_home) != 1:
        return  # The check of install modes reports that.
    group, apis = at_home[0], apis_of(new)
    outcome, harm = "The new CSV will fail.", Harm.ORDINARY
    if shared := sorted(deployment_names(old) & deployment_names(new)):
        harm = Harm.OUTAGE
        outcome = (
            f"The new CSV will fail, and OLM will delete the running Deployment {several(shared)}."
        )
    reach = _reach(group)
    for other, theirs in near.groups.derived(_with_reaches) if reach else ():
        intersect = "" in reach or "" in theirs or not reach.isdisjoint(theirs)
        if intersect and other is not group and (taken := sorted(apis & provided_by(other))):
            rival = f"OperatorGroup {qualified(*key_of(other))}"
            message = (
                f"{rival} already provides {several(taken)} in namespaces that this operator"
                f" watches. {outcome}"
            )
            fix = (
                "Give the two OperatorGroups separate target namespaces, or uninstall the operator"
                f" that provides the API in {namespace_of(other)}."
            )
            yield blocker("api-conflict", rival, message, fix, harm)
    added = sorted(apis - provided_by(group))
    if added and dig(group, "spec", "staticProvidedAPIs") is True:
        message = (
            f"{kind_and_name(group)} has staticProvidedAPIs, and does not list {several(added)}."
            f" {outcome}"
        )
        fix = (
            f"Add {','.join(added)} to the OperatorGroup's {PROVIDED_APIS} annotation, or set"
            " spec.staticProvidedAPIs to false."
        )
        yield blocker("static-group", kind_and_name(group), message, fix, harm)
    if near.groups.unread and (gained := sorted(set(added) - apis_of(old))):
        what = f"whether another OperatorGroup provides {several(gained)}"
        yield near.groups.unread.finding(Section.COMPATIBILITY, "api-conflict", name_of(new), what)


def _reach(group: Json) -> set[str]:
    """Its own namespace counts among its targets, if it has any. "" stands for all."""
    return {*targets, namespace_of(group)} if (targets := targets_of(group)) else set()


def _with_reaches(groups: list[Json]) -> list[tuple[Json, set[str]]]:
    return [(group, reach) for group in groups if (reach := _reach(group))]


def _namespace_conflicts(old: Json, new: Json, near: Neighbours) -> Iterator[Finding]:
    crds, deployments = owned_crds([new]).keys(), deployment_names(new)
    for name in sorted(crds & (near.company.crds if near.company else set())):
        message = (
            f"Another operator of this InstallPlan ships the CRD {name} too. If both CSVs own it,"
            " neither will reach Succeeded."
        )
        fix = "Move one of the two operators to another namespace."
        yield finding(Level.WARNING, "crd-owner", name, message, fix)
    if isinstance(at_home := near.csvs.within(near.namespace), Unread):
        gained = sorted((crds - owned_crds([old]).keys()) | (deployments - deployment_names(old)))
        if gained and not at_home.needs_cluster:
            what = f"whether another CSV of the namespace owns {several(gained)}"
            yield at_home.finding(Section.COMPATIBILITY, "crd-owner", name_of(new), what)
        return
    passed_over = own_or_replaced(old, new, near)
    for other in at_home:
        if key_of(other) in passed_over or is_deleting(other):
            continue
        rival = f"CSV {qualified(*key_of(other))}"
        fix = f"Uninstall {name_of(other)}, or move one of the two operators to another namespace."
        for name in sorted(crds & owned_crds([other]).keys()):
            message = f"{rival} owns the CRD {name} too, and a namespace allows one owner. {NEVER}"
            yield blocker("crd-owner", name, message, fix)
        for name in sorted(deployments & deployment_names(other)):
            message = (
                f"{rival} has a Deployment named {name} too. Each CSV will overwrite the other's,"
                " so only one of the two operators will run."
            )
            subject = f"Deployment {name}"
            yield finding(Level.WARNING, "deployment-owner", subject, message, fix, Harm.OUTAGE)


def _api_service_conflicts(old: Json, new: Json, near: Neighbours) -> Iterator[Finding]:
    for name in api_services(new, "owned"):
        live, subject = near.api_services.get(name), f"APIService {name}"
        if isinstance(live, Unread) and name not in api_services(old, "owned"):
            what = f"whether {subject} has another owner"
            yield live.finding(Section.COMPATIBILITY, "apiservice-owner", subject, what)
        elif isinstance(live, dict) and (holder := _holder(live, old, new, near)):
            message = f"{subject} belongs to {holder}, and OLM will not take it over. {NEVER}"
            fix = f"Uninstall what provides {subject} today, and see that the APIService is gone."
            yield blocker("apiservice-owner", subject, message, fix)


def _holder(api_service: Json, old: Json, new: Json, near: Neighbours) -> str:
    """Who keeps an APIService from the new CSV; empty if OLM will adopt it."""
    labels = labels_of(api_service)
    if labels.get("olm.owner.kind") != CSVS.kind:
        return labels.get("app.kubernetes.io/managed-by") or "an installer other than OLM"
    owner = text_at(labels, "olm.owner.namespace"), text_at(labels, "olm.owner")
    if owner in {(near.namespace, name_of(csv)) for csv in (old, new)}:
        return ""
    leaving = {key_of(csv) for csv in near.csvs.objects if is_leaving(csv)} | near.replaced
    return "" if owner in leaving else f"CSV {qualified(*owner)}"
