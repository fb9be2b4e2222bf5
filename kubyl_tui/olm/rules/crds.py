"""How the bundle's CRDs sit among the cluster's: their names, their users and their conversion."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

from kubyl_kube.objects import Json, Key, is_deleting, key_of, name_of, qualified, texts_at
from kubyl_tui.domain.crd import Crd
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, Unread, failure_in
from kubyl_tui.olm import csvs
from kubyl_tui.olm.bundles.bundle import Bundle, webhooks
from kubyl_tui.olm.claims import is_leaving, owned_crds
from kubyl_tui.olm.platform import semver_of
from kubyl_tui.olm.rules.endpoints import service_name
from kubyl_tui.olm.rules.neighbours import (
    Neighbours,
    conversion_service,
    needed_versions,
    with_new_names,
)
from kubyl_tui.olm.rules.ownership import own_or_replaced
from kubyl_tui.olm.rules.wording import PENDING, ask_publisher, blocker, finding
from kubyl_tui.olm.v1.kinds import extension_of
from widgets.words import several

MOST_SHARERS = 5
"""Up to this many unharmed CSVs get a finding each; more are summed up in one."""


class _User(NamedTuple):
    """A CSV that owns or requires a CRD."""

    key: Key
    version: str
    """Of the CRD."""
    owns: bool
    package: str
    release: str


def crd_rule_findings(
    old: Json, new: Bundle, pairs: list[CrdPair], near: Neighbours
) -> Iterator[Finding]:
    yield from _name_clashes(new, pairs, near)
    passed_over, users = own_or_replaced(old, new.csv, near), near.csvs.derived(_users_by_crd)
    for pair in pairs:
        if isinstance(pair.new, Crd) and pair.state != "unchanged":
            others = [user for user in users.get(pair.name, ()) if user.key not in passed_over]
            yield from _other_users(pair, pair.new, new.csv, others, near)
        if isinstance(pair.new, Crd):
            yield from _conversion(pair, pair.new, new, near)
    if pairs and (unread := failure_in(near.crd_metadata.unread)):
        what = "whether its CRDs are being deleted, or belong to another installer"
        yield unread.finding(Section.COMPATIBILITY, "crd-deleting", name_of(new.csv), what)
    for live in near.crd_metadata.objects:
        if name_of(live) in new.crds:
            yield from _live_state(live)


def _names(crd: Crd) -> set[tuple[str, str]]:
    """Within an API group, resource names must be unique among themselves, and so must kinds."""
    names = crd.spec["names"]
    resources = [names["plural"], names["singular"], *texts_at(names, "shortNames")]
    kinds = [names["kind"], names["listKind"]]
    return {("name", str(name)) for name in resources} | {("kind", str(kind)) for kind in kinds}


def _name_clashes(new: Bundle, pairs: list[CrdPair], near: Neighbours) -> Iterator[Finding]:
    named = {crd.name: crd for crd in with_new_names(pairs)}
    # With no cluster, the CRDs that the new bundle gives up are known to stay behind.
    left = {pair.name: pair.old for pair in pairs if pair.new is None} | near.crds
    others = [crd for crd in left.values() if isinstance(crd, Crd)]
    others += [crd for crd in new.crds.values() if crd.name not in named]
    needed = needed_versions(new.csv)
    for crd, other in (*combinations(named.values(), 2), *product(named.values(), others)):
        if crd.spec["group"] != other.spec["group"] or not (both := _names(crd) & _names(other)):
            continue
        taken = " ".join(min(both))
        message = (
            f"The CRD {other.name} has the {taken} too, so the API server will not accept the"
            f" names of {crd.name}."
        )
        fix = f"Ask the publisher to change the {taken} of {crd.name}."
        if other.name not in new.crds:
            fix = f"Delete the CRD {other.name} if nothing uses it, or skip this version."
        if crd.name in needed:
            yield blocker("crd-name-clash", crd.name, f"{message} {PENDING}", fix)
        else:
            yield finding(Level.WARNING, "crd-name-clash", crd.name, message, fix)
    siblings = (crd for name, crd in near.crds.items() if name not in needed)
    unread = next((u for u in (near.crd_metadata.unread, *siblings) if isinstance(u, Unread)), None)
    if named and unread and not unread.needs_cluster:
        what = f"whether another CRD has the names of {several(sorted(named))}"
        yield unread.finding(Section.COMPATIBILITY, "crd-name-clash", name_of(new.csv), what)


def _other_users(
    pair: CrdPair, crd: Crd, csv: Json, others: list[_User], near: Neighbours
) -> Iterator[Finding]:
    served = pair.old.served if isinstance(pair.old, Crd) else []
    lost = [version for version in served if version not in crd.served]
    if lost and near.csvs.unread and not near.csvs.unread.needs_cluster:
        what = f"whether another operator needs {several(lost)} of the CRD {crd.name}"
        yield near.csvs.unread.finding(Section.COMPATIBILITY, "crd-shared", crd.name, what)
    elif served and (unread := failure_in(near.csvs.unread)):
        what = f"whether a newer operator in another namespace owns the CRD {crd.name}"
        yield unread.finding(Section.COMPATIBILITY, "crd-shared", crd.name, what)
    package, release = csvs.package_of(csv), csvs.version_of(csv)
    releases = {other.release for other in others if other.package == package}
    newer = {each for each in releases if _is_newer(each, release)}
    unharmed = []
    for other in others:
        if other.version in lost:
            outcome = "which this upgrade stops serving. That operator will fail."
            fix = f"Bring both operators to versions that use the same version of {crd.name}."
            yield _shared(Level.WARNING, crd, other, outcome, fix, Harm.OUTAGE)
        elif other.release in newer and other.owns and other.package == package:
            outcome = (
                "and is newer. This upgrade puts the older CRD back for the whole cluster,"
                " so that operator's instances may lose fields."
            )
            fix = f"Upgrade straight to {other.release}, if the channel allows that."
            yield _shared(Level.WARNING, crd, other, outcome, fix, Harm.DATA_LOSS)
        else:
            unharmed.append(other)
    if len(unharmed) <= MOST_SHARERS:
        yield from (_shared(Level.INFO, crd, o, "and gets the new CRD too.") for o in unharmed)
    else:
        names = ", ".join(qualified(*other.key) for other in unharmed[:MOST_SHARERS])
        message = (
            f"{len(unharmed):,} other CSVs use the CRD {crd.name}, and get the new CRD too."
            f" Among them are {names}."
        )
        yield finding(Level.INFO, "crd-shared", crd.name, message)


def _shared(
    level: Level, crd: Crd, other: _User, outcome: str, fix: str = "", harm: Harm = Harm.ORDINARY
) -> Finding:
    who, verb = f"CSV {qualified(*other.key)}", "owns" if other.owns else "requires"
    message = f"{who} {verb} version {other.version} of the CRD {crd.name}, {outcome}"
    return finding(level, "crd-shared", f"{crd.name} {who}", message, fix, harm)


def _users_by_crd(every_csv: list[Json]) -> dict[str, list[_User]]:
    users = defaultdict(list)
    for csv in (csv for csv in every_csv if not is_leaving(csv)):
        owned, release = owned_crds([csv]), (csvs.package_of(csv), csvs.version_of(csv))
        for name, version in needed_versions(csv).items():
            if version:
                users[name].append(_User(key_of(csv), version, name in owned, *release))
    return users


def _is_newer(release: str, than: str) -> bool:
    theirs, ours = semver_of(release), semver_of(than)
    return bool(theirs and ours and theirs > ours)


def _conversion(pair: CrdPair, crd: Crd, new: Bundle, near: Neighbours) -> Iterator[Finding]:
    """OLM points a CRD at the operator's Service only if the CSV lists it in `conversionCRDs`."""
    hooks, address = webhooks(new.csv), conversion_service(crd)
    managed = any(crd.name in hook.get("conversionCRDs", ()) for hook in hooks)
    if managed or not (crd.declares_webhook and all(address) and len(crd.versions) > 1):
        return
    made = {name_of(obj) for obj in new.others if obj["kind"] == "Service"}
    made |= set(map(service_name, hooks))
    if address[1] in made and near.namespace in ("", address[0]):
        return
    live = near.services.get(address)
    was = (conversion_service(pair.old), pair.old.served) if isinstance(pair.old, Crd) else None
    if isinstance(live, dict) or was == (address, crd.served):
        return
    absent = f"could not be read ({live.why})" if isinstance(live, Unread) else "does not exist"
    message = (
        f"The CRD {crd.name} converts its versions through Service {qualified(*address)}, which"
        f" the bundle does not make{f' and which {absent}' if near.namespace else ''}. Without it,"
        " instances that need converting cannot be read."
    )
    fix = ask_publisher("describe the conversion webhook in the CSV")
    yield finding(Level.WARNING, "conversion-service", crd.name, message, fix, Harm.OUTAGE)


def _live_state(live: Json) -> Iterator[Finding]:
    name = name_of(live)
    if is_deleting(live):
        message = f"The CRD {name} is being deleted. Once it is gone, the new CSV will fail."
        fix = (
            "Let the deletion finish before you approve; the InstallPlan then creates the CRD "
            "again."
        )
        yield finding(Level.WARNING, "crd-deleting", name, message, fix)
    if extension := extension_of(live):
        message = (
            f"ClusterExtension {extension} manages the CRD {name} too. OLM v0 and OLM v1 will"
            " overwrite each other's version of it."
        )
        fix = "Keep the operator under one OLM, and uninstall it from the other."
        yield finding(Level.WARNING, "crd-shared", f"{name} ClusterExtension", message, fix)
