"""`ResolutionFailed`. OLM writes it to a whole namespace, and leaves it there when it is stale."""

import re
from collections.abc import Iterator

from kubyl_kube.objects import condition, is_true, name_of
from kubyl_tui.features.doctor import resubscribing
from kubyl_tui.features.doctor.catalogs import accused_catalogs, catalog_at, is_down
from kubyl_tui.features.doctor.edits import Edit, Repair
from kubyl_tui.features.doctor.evidence import NamespaceState, csv_state, heading, wanted_csv
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame, identity
from kubyl_tui.features.doctor.subscriptions import NOT_FOUND, giving_up, unsubscribe, wrong_names
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import CATALOG_SOURCES, SUBSCRIPTIONS
from kubyl_tui.olm.status import UNREFERENCED, describe
from widgets.words import several

_NAMED = re.compile(r"subscription ([^\s,]+) (?:exists|requires)")
_REQUIRES = re.compile(r"bundle (\S+) requires an operator ((?:(?!, (?!version:|kind:)).)+)")
_CONFLICT = re.compile(r" originate from | provide | is deprecated")
_BROKEN_CHANNEL = re.compile(
    r"(no channel heads|a cycle exists|replacement chains were found|multiple channel heads)"
    r'.* in channel "([^"]+)" of package "([^"]+)"'
)
_PLAINLY = (
    (r"with package: (\S+) and with version in range: ", r"\1 "),
    (r"providing an API with group: (\S+), version: (\S+), kind: (\S+)", r"the API \3 (\1/\2)"),
)


def resolution_findings(ns: NamespaceState) -> Iterator[Diagnosis]:
    messages = list(
        dict.fromkeys(
            describe(condition(op.subscription, "ResolutionFailed"))
            for op in ns.subscribed.values()
            if is_true(op.subscription, "ResolutionFailed")
        )
    )
    misnamed = list(wrong_names(ns, messages))
    yield from misnamed
    yield from _orphans(ns, messages)
    for message in messages:
        if UNREFERENCED.search(message):
            continue  # An orphan's doing, or a by-product of an upgrade.
        if broken := _BROKEN_CHANNEL.search(message):
            yield _broken_channel(ns, message, *broken.groups())
        elif catalogs := accused_catalogs(message):
            answers = [catalog_at(ns.cluster, key) for key in catalogs]
            if all(not is_down(each.one) if each.one else each.complete for each in answers):
                yield _stale(ns, message, "the catalog that its error names is working or gone")
        elif NOT_FOUND.search(message):
            if not misnamed and not _from_dead_catalog(ns, message):
                yield _stale(ns, message, "what its error names has been corrected or deleted")
        else:
            yield _unsatisfied(ns, message)


def _broken_channel(
    ns: NamespaceState, message: str, fault: str, channel: str, package: str
) -> Diagnosis:
    users = [op for op in ns.subscribed.values() if op.package == package]
    home, catalog = catalog_of(users[0].subscription) if users else ("", "")
    flaw = {"no channel heads": "no head", "a cycle exists": "a cycle"}.get(fault, "several heads")
    return Diagnosis(
        Level.BLOCKER,
        "catalog-graph",
        (CATALOG_SOURCES.kind, home, catalog) if users else ("Namespace", "", ns.namespace),
        f"The channel {channel} of {package} has {flaw}"
        f"{f' in the catalog {home}/{catalog}' if users else ''}, so OLM cannot order it.",
        [f"OLM says: {message}"],
        "The catalog's publisher must correct that channel. Until then, use an earlier image of the"
        " catalog, or another channel.",
        operators=users,
        halts=True,
    )


def _from_dead_catalog(ns: NamespaceState, message: str) -> bool:
    named = filter(None, (ns.subscribed.get(name) for _, _, name in NOT_FOUND.findall(message)))
    return any(is_down(catalog_at(ns.cluster, catalog_of(op.subscription)).one) for op in named)


def _stale(ns: NamespaceState, message: str, why: str) -> Diagnosis:
    first = next(iter(ns.subscribed.values())).subscription
    return Diagnosis(
        Level.WARNING,
        "stale-resolution",
        ("Namespace", "", ns.namespace),
        f"OLM has not tried {ns.namespace} again, though {why}.",
        [f"OLM still says: {message}"],
        "Touch (annotate) a Subscription there, or wait up to 15 minutes for OLM's next pass.",
        blocks=list(ns.subscribed.values()),
        repairs=[Repair("Wake OLM", [Edit("touch", SUBSCRIPTIONS, first)])],
        certain=ns.held(queries.SUBSCRIPTIONS).complete,
    )


def _unsatisfied(ns: NamespaceState, message: str) -> Diagnosis:
    names = list(dict.fromkeys(_NAMED.findall(message)))
    named = [ns.subscribed[name] for name in names if name in ns.subscribed]
    if names and not named:
        return _stale(ns, message, "the Subscription that its error names is gone")
    # Of two that conflict, the newcomer is the one to blame.
    named.sort(key=lambda op: bool(op.csv))
    who = several([op.package for op in named]) or ns.namespace
    check, fix = "resolution", "Change or delete a Subscription that OLM's message names."
    if needs := [_plainly(need) for _, need in _REQUIRES.findall(message)]:
        check = "dependency"
        if _CONFLICT.search(message):
            cause = f"{who}: the dependency {several(needs)} conflicts with another operator."
        else:
            cause = (
                f"{who} needs {several(needs)}, which no catalog that the namespace sees offers."
            )
            fix = (
                f"Add a catalog that has the dependency, in {ns.namespace} or the global catalog "
                "namespace. A CRD alone does not count."
            )
    elif _CONFLICT.search(message):
        cause = f"OLM finds no versions of {who} that can be installed together."
    else:
        cause = f"OLM cannot work out what to install for {who}."
    return Diagnosis(
        Level.BLOCKER,
        check,
        blame(named[0]) if named else ("Namespace", "", ns.namespace),
        cause,
        [f"OLM says: {message}"],
        fix,
        operators=named,
        repairs=[giving_up(ns, op) for op in named[:3] if not op.csv],
        halts=True,
    )


def _plainly(need: str) -> str:
    for pattern, replacement in _PLAINLY:
        need = re.sub(pattern, replacement, need)
    return need


def _orphans(ns: NamespaceState, messages: list[str]) -> Iterator[Diagnosis]:
    said = {name: text for text in messages for name in UNREFERENCED.findall(text)}
    by_package = {op.package: op for op in ns.subscribed.values()}
    seen = set(map(name_of, ns.held(queries.CSVS).objects))
    for orphan in ns.operators:
        rival, message = by_package.get(orphan.package), said.get(name_of(orphan.newest_csv), "")
        if orphan.subscription or (rival and wanted_csv(rival) and not rival.newest_csv):
            continue  # What is left of an upgrade whose new CSV was deleted is reported there.
        if message or (rival and not rival.newest_csv):
            yield _orphan(ns, orphan, rival if rival and not rival.newest_csv else None, message)
    if not ns.held(queries.CSVS).complete:
        for name, message in said.items():
            if name not in seen and "requires @existing" not in message:
                yield Diagnosis(
                    Level.WARNING,
                    "orphan-csv",
                    ("ClusterServiceVersion", ns.namespace, name),
                    f"{name} belongs to no Subscription, and stands in the way of one.",
                    [f"OLM says: {message}"],
                    "If that CSV exists and no other replaces it, delete it or the Subscription.",
                    certain=False,
                    halts=True,
                )


def _orphan(
    ns: NamespaceState, orphan: Operator, rival: Operator | None, message: str
) -> Diagnosis:
    evidence = [csv_state(ns.cluster, orphan.newest_csv), message and f"OLM says: {message}"]
    if rival:
        cause = f"{heading(orphan)} is installed, but its new Subscription cannot adopt it."
        evidence.insert(0, f"Subscription {name_of(rival.subscription)} has no installedCSV")
        stays = f"{heading(orphan)} keeps running, with no upgrades."
        repairs = [*resubscribing.adoptions(ns, rival), unsubscribe(ns, rival, stays)]
    else:
        cause, repairs = f"{heading(orphan)} has no Subscription, and conflicts with one.", []
    return Diagnosis(
        Level.BLOCKER,
        "orphan-csv",
        identity(orphan.newest_csv),
        cause,
        evidence,
        "Delete the CSV, so that the Subscription installs the operator again and upgrades it. "
        "Or delete the Subscription to keep this version.",
        operators=[orphan, rival] if rival else [orphan],
        repairs=repairs,
        halts=True,
    )
