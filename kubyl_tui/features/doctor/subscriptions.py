"""A Subscription that names a catalog, package, channel or version that is not there."""

import difflib
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from kubyl_kube.objects import Json, condition, dig, is_true, name_of, qualified, text_at
from kubyl_tui.features.doctor import offers
from kubyl_tui.features.doctor.catalogs import catalog_at, is_down
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import ClusterState, NamespaceState, is_manual, wanted_csv
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import catalog_of, offering_catalog
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.olm.packages.package import channels_of, followed_channel
from widgets.words import several

NOT_FOUND = re.compile(
    r"no operators found (from catalog|in package|in channel|with name) (\S+)"
    r"[^,]* referenced by subscription ([^\s,]+)"
)
_FIELDS = {
    "from catalog": "source",
    "in package": "name",
    "in channel": "channel",
    "with name": "startingCSV",
}
_MOST_CHOICES = 4
_MOST_GUESSES = 10


def wrong_names(ns: NamespaceState, messages: list[str]) -> Iterator[Diagnosis]:
    """OLM names one fault at a time, so the others are found from the objects."""
    accused = {
        name: (_FIELDS[what], value, message)
        for message in messages
        for what, value, name in NOT_FOUND.findall(message)
    }
    for name, op in ns.subscribed.items():
        field, value, said = accused.get(name, ("", "", ""))
        if value != text_at(op.subscription, "spec", field):
            field = said = ""  # It has been corrected since.
        catalog = catalog_at(ns.cluster, catalog_of(op.subscription))
        if catalog.one and is_down(catalog.one):
            continue
        unhealthy = text_at(condition(op.subscription, "CatalogSourcesUnhealthy"), "message")
        gone = is_true(op.subscription, "CatalogSourcesUnhealthy") and unhealthy.endswith("missing")
        suspect = field or (messages and not wanted_csv(op))
        if field == "source" or (not catalog.one and (catalog.complete or gone)):
            evidence = [f"OLM says: {text}" for text in (said, gone and unhealthy) if text]
            yield _catalog(ns, op, evidence, exists=bool(catalog.one))
        elif suspect and (finding := _in_catalog(ns, op, field)):
            yield replace(finding, evidence=[*finding.evidence, said and f"OLM says: {said}"])


def _catalog(ns: NamespaceState, op: Operator, evidence: list[str], *, exists: bool) -> Diagnosis:
    home, name = catalog_of(op.subscription)
    if not exists:
        why = "does not exist"
    elif home != ns.namespace:
        why = f"offers nothing to {ns.namespace}, which sees only its own and the global catalogs"
    else:
        why = "offers nothing"
    cause = f"{op.package} subscribes to the catalog {qualified(home, name)}, which {why}."
    fix = "Point the Subscription at a catalog in its own namespace or in the global one."
    evidence = evidence or [f"There is no CatalogSource {name} in {home}"]
    return _finding(ns, op, "catalog-missing", cause, evidence, fix, _other_catalogs(ns, op))


def _in_catalog(ns: NamespaceState, op: Operator, field: str) -> Diagnosis | None:
    subscription = op.subscription
    catalog = qualified(*catalog_of(subscription))
    known = offers.package_names(ns, op)
    listed = op.package in known
    package = offers.own_package(offers.offered(ns, op) if listed else [], subscription)
    channel = followed_channel(package, subscription)
    channel_name = channel.name if channel else text_at(subscription, "spec", "channel")
    starting = text_at(subscription, "spec", "startingCSV")
    entries = [entry.name for entry in channel.entries] if channel else []
    if not package:
        # A dump may hold only some packages, and a package server that is starting serves none.
        if known and ns.held(queries.SUBSCRIPTIONS).complete:
            field = field or ("" if listed else "name")
    elif not channel:
        field = "channel"
    elif entries:
        field = "startingCSV" if starting and starting not in entries else ""
    elif field != "startingCSV":
        field = ""
    if field == "name":
        near = [] if listed else _spelt_like(ns.cluster, op.package, known)
        return _finding(
            ns,
            op,
            "package-missing",
            f"The catalog {catalog} has no package {op.package}.",
            [f"Packages with a similar name: {several(near)}" if near else ""],
            "Correct the Subscription's package or catalog.",
            _other_catalogs(ns, op) if listed else [],
        )
    if field == "channel":
        default = text_at(package, "status", "defaultChannel")
        channels = sorted(channels_of(package), key=lambda name: name != default)
        return _finding(
            ns,
            op,
            "channel-missing",
            f"{op.package} has no channel {channel_name} in the catalog {catalog}.",
            [f"The package's channels are {several(channels)}" if channels else ""],
            "Correct the Subscription's channel.",
            [
                _amend(op, f"Use the channel {name}", {"channel": name}, package)
                for name in channels[:_MOST_CHOICES]
            ],
        )
    if field == "startingCSV":
        return _finding(
            ns,
            op,
            "version-missing",
            f"{op.package} is to start at {starting}, which the channel {channel_name} lacks.",
            [f"The channel has {several(entries)}" if entries else ""],
            "Correct or remove the Subscription's startingCSV.",
            [_amend(op, "Start at the channel's newest version", {"startingCSV": None}, package)],
        )
    return None


def _spelt_like(cluster: ClusterState, package: str, known: Collection[str]) -> list[str]:
    """Each guess reads every package's name, so only the first few typos get one."""
    if known and package not in cluster.guesses and len(cluster.guesses) < _MOST_GUESSES:
        cluster.guesses[package] = difflib.get_close_matches(package, known, 3, 0.85)
    return cluster.guesses.get(package, [])


def _other_catalogs(ns: NamespaceState, op: Operator) -> list[Repair]:
    repairs = []
    for package in sorted(offers.offered(ns, op), key=offering_catalog):
        home, name = offering_catalog(package)
        elsewhere = (home, name) != catalog_of(op.subscription)
        if elsewhere and followed_channel(package, op.subscription):
            spec = {"source": name, "sourceNamespace": home}
            repairs.append(_amend(op, f"Use the catalog {home}/{name}", spec, package))
    return repairs[:_MOST_CHOICES]


def _amend(op: Operator, label: str, spec: Json, package: Json) -> Repair:
    amended = {"spec": {"channel": dig(op.subscription, "spec", "channel")} | spec}
    head = channel.head_name if (channel := followed_channel(package, amended)) else ""
    goal = f"the channel's newest version{f', {head}' if head else ''}"
    manual = is_manual(op)
    return Repair(
        label,
        [Edit("patch", SUBSCRIPTIONS, op.subscription, {"spec": spec})],
        [f"Each step towards {goal} then waits for your approval."] if manual else [],
        [] if manual else [f"Approval is Automatic: OLM goes on to {goal}, without asking."],
    )


def unsubscribe(ns: NamespaceState, op: Operator, effect: str) -> Repair:
    edits = [Edit("delete", SUBSCRIPTIONS, op.subscription)]
    # OLM overlooks the deletion. It resolves a namespace as a unit, so one touch wakes them all.
    if neighbour := next((other for other in ns.subscribed.values() if other is not op), None):
        edits.append(Edit("touch", SUBSCRIPTIONS, neighbour.subscription))
    unblocked = [
        "The namespace's other operators go ahead with any install or upgrade that was waiting."
    ]
    label = f"Delete the Subscription {name_of(op.subscription)}"
    return Repair(label, edits, [effect, *(unblocked if neighbour else [])])


def giving_up(ns: NamespaceState, op: Operator) -> Repair:
    installed = name_of(op.csv) or text_at(op.subscription, "status", "installedCSV")
    runs = f"{installed} keeps running, with no upgrades."
    return unsubscribe(ns, op, runs if installed else f"{op.package} will not be installed.")


def _finding(
    ns: NamespaceState,
    op: Operator,
    check: str,
    cause: str,
    evidence: list[str],
    fix: str,
    corrections: list[Repair],
) -> Diagnosis:
    return Diagnosis(
        Level.BLOCKER,
        check,
        blame(op),
        cause,
        evidence,
        f"{fix} Or delete the Subscription and touch (annotate) another in the namespace, "
        "which otherwise stays blocked."
        if len(ns.subscribed) > 1
        else f"{fix} Or delete the Subscription.",
        operators=[op],
        repairs=[*corrections, giving_up(ns, op)],
        halts=True,
    )
