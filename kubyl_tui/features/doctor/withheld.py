"""A newer version that OLM does not offer. It gives no plan and no error for that."""

from collections.abc import Iterator
from dataclasses import replace

from kubyl_kube.objects import dig, is_true, name_of, text_at
from kubyl_tui.domain.versions import order
from kubyl_tui.features.doctor import offers
from kubyl_tui.features.doctor.evidence import (
    PACKAGES,
    SETTLING_SECONDS,
    NamespaceState,
    heading,
)
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame
from kubyl_tui.features.doctor.resting import withheld_path
from kubyl_tui.olm import csvs
from kubyl_tui.olm.catalogs import catalog_of, places_for
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.packages.package import Channel, followed_channel
from widgets.words import several


def withheld_upgrade(ns: NamespaceState, op: Operator) -> Iterator[Diagnosis]:
    """For an operator at rest, in a namespace that nothing else holds up."""
    caps = list(_caps(ns, op))
    channel = channel_of(ns, op)
    is_behind = not channel or channel.head_name != name_of(op.csv)
    path = withheld_path(ns, op) if is_behind and _is_idle(op) else None
    # The package server knows the head of today, and the copy on this machine may be older.
    if (
        path
        and path.stop
        and path.target
        and (not channel or channel.head_name == path.target.name)
    ):
        yield Diagnosis(
            Level.WARNING,
            "upgrade-withheld",
            blame(op),
            f"{op.package} does not reach {path.target.version}, the head of its channel."
            f" {path.stop.message}",
            ["Worked out from the copy of its catalog that a review has downloaded", *caps],
            path.stop.fix,
            [op],
        )
    elif (
        channel
        and (version := channel.version)
        and order(version) > order(op.version)
        and _is_at_rest(ns, op)
    ):
        reasons = caps or list(_api_reasons(ns, op, channel.head["spec"]))
        yield Diagnosis(
            Level.WARNING,
            "upgrade-withheld",
            blame(op),
            f"{heading(op)} stays where it is, with no plan and no error, though its channel has"
            f" {version}.{f' {reasons[0]}.' if reasons else ''}",
            [f"The head of its channel is {channel.head_name}", *reasons],
            "OLM passes over a version that no upgrade edge leads to, that needs an API which no"
            " catalog provides, or that conflicts with another operator of the namespace. Remove"
            " that cause, and OLM makes a plan. This reads the catalog's image and names the"
            f" cause: kubyl-tui review {op.package} -n {op.namespace} --to head",
            [op],
        )
    elif caps:
        cause = f"{caps[0]}, so OLM will withhold any other version, with no plan and no error."
        fix = "To upgrade past that, first upgrade or remove the operator that needs it."
        yield Diagnosis(Level.INFO, "version-capped", blame(op), cause, caps[1:], fix, [op])


def _is_at_rest(ns: NamespaceState, op: Operator) -> bool:
    """Between two hops of a channel, and for a while after, OLM looks just the same."""
    status = dig(op.subscription, "status")
    stamps = dig(status, "lastUpdated"), dig(op.csv, "status", "lastTransitionTime")
    return _is_idle(op) and all(ns.cluster.older_than(each, SETTLING_SECONDS) for each in stamps)


def _is_idle(op: Operator) -> bool:
    is_latest = text_at(op.subscription, "status", "state") == "AtLatestKnown"
    return is_latest and not is_true(op.subscription, "ResolutionFailed")


def channel_of(ns: NamespaceState, op: Operator) -> Channel | None:
    home, catalog = catalog_of(op.subscription)
    cluster = ns.cluster
    # Operators of many namespaces share one read, where the catalog's namespace may be read.
    place = places_for(op.subscription)[0] if cluster.namespace and cluster.live else home
    query = replace(
        PACKAGES,
        namespace=place,
        labels=f"catalog={catalog},catalog-namespace={home}",
        fields=f"metadata.name={op.package}",
    )
    package = offers.own_package(cluster.ask_if_allowed(query).objects, op.subscription)
    return followed_channel(package, op.subscription)


def _caps(ns: NamespaceState, op: Operator) -> Iterator[str]:
    for other, allowed in ns.required_ranges.get(op.package, ()):
        if "<" in allowed or allowed[:1].isdigit() or allowed.startswith("="):
            yield f"{other} needs {op.package} {allowed}"


def _api_reasons(ns: NamespaceState, op: Operator, described: object) -> Iterator[str]:
    owners = {
        text_at(api, "name"): other.package
        for other in ns.operators
        for api in csvs.api_entries(other.csv.get("spec"))
    }
    for name in (text_at(api, "name") for api in csvs.api_entries(described)):
        if owners.get(name, op.package) != op.package:
            yield f"That version owns {name}, which {owners[name]} owns in this namespace"
    required = [text_at(api, "name") for api in csvs.api_entries(described, "required")]
    if lacking := [name for name in required if name not in owners]:
        yield f"That version requires {several(lacking)}, which no operator here provides"
