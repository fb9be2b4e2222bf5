"""The permissions that an upgrade gains and loses."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from kubyl_kube.objects import dig, labels_of, name_of, qualified, text_at
from kubyl_tui.domain.findings import Finding, Harm, Level, Section, Unread
from kubyl_tui.domain.grants import WILDCARD, Allowance, Danger, Grant, grants_of
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.olm.bundles.bundle import Bundle, installs
from kubyl_tui.olm.groups import ALL_NAMESPACES

ROLES = ("Role", "ClusterRole")
BINDINGS = ("RoleBinding", "ClusterRoleBinding")
ACCOUNT = "ServiceAccount"
LOST = "rbac-lost"
VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")

Holder = tuple[str, str]
"""Kind and name of a service account, or of a role that the bundle ships."""
Holdings = dict[Holder, set[Grant]]
_Rank = tuple[bool, bool, Danger | None]
"""Dangerous before ordinary, cluster-wide before namespaced, then the worst first."""
_FIX = "Approve only if you trust the operator with this permission; see its release notes."


@dataclass(frozen=True)
class GrantChanges:
    gained: Holdings
    lost: Holdings


@dataclass(frozen=True, kw_only=True)
class GrantFinding(Finding):
    """Verbs gained or lost on one resource, with what a grid of resource by verb needs."""

    holder: Holder
    grants: tuple[Grant, ...]
    kept: frozenset[str]
    """Those of `VERBS` that the holder has on the resource both before and after."""
    remark: str = ""
    """Why it is a warning, in a few words."""


def holdings(bundle: Bundle | None, *, everywhere: bool = False) -> Holdings:
    """With `everywhere`, OLM grants the CSV's namespace rules in the whole cluster."""
    held: Holdings = defaultdict(set)
    if bundle:
        for part, wide in (("clusterPermissions", True), ("permissions", everywhere)):
            for entry in installs(bundle.csv, part):
                holder = ACCOUNT, text_at(entry, "serviceAccountName")
                held[holder].update(grants_of(entry.get("rules", ()), cluster_wide=wide))
        for role in (obj for obj in bundle.others if obj["kind"] in ROLES):
            grants = grants_of(role.get("rules", ()), cluster_wide=role["kind"] == "ClusterRole")
            held[role["kind"], name_of(role)].update(grants)
    return dict(held)


def compare(old: Holdings, new: Holdings) -> GrantChanges:
    return GrantChanges(gained=_beyond(new, old), lost=_beyond(old, new))


def _beyond(these: Holdings, those: Holdings) -> Holdings:
    extra = {}
    for holder, grants in these.items():
        allowance = Allowance(_counterpart(holder, these, those))
        if beyond := {grant for grant in grants if not allowance.allows(grant)}:
            extra[holder] = beyond
    return extra


def _counterpart(holder: Holder, these: Holdings, those: Holdings) -> set[Grant]:
    """What the other side gave `holder`. One account in place of one other is a renaming."""
    here, there = (
        [h for h in a if h not in b and h[0] == ACCOUNT]
        for a, b in ((these, those), (those, these))
    )
    # Every pod that names no account runs as `default`, so that is never just another name.
    renamed = here == [holder] and len(there) == 1 and holder[1] != "default"
    return those.get(there[0] if renamed else holder, set())


def rbac_findings(upgrade: Upgrade, around: Surroundings) -> Iterator[Finding]:
    both = upgrade.both()
    if isinstance(both, Unread):
        yield both.finding(Section.RBAC, "rbac", upgrade.move.package, "its permissions")
        return
    old, new = both
    everywhere = around.targets == ALL_NAMESPACES
    before, after = (holdings(side, everywhere=everywhere) for side in both)
    changes, declared = compare(before, after), holdings(new)
    own, gains = _own_groups(new), list[tuple[_Rank, Finding]]()
    for holder, grants in changes.gained.items():
        had, written = Allowance(_counterpart(holder, after, before)), Allowance(declared[holder])
        gains += _gains(holder, grants, had, Allowance(after[holder]), written, own)
    yield from (finding for _, finding in sorted(gains, key=lambda gain: gain[0]))
    for holder, grants in changes.lost.items():
        had, has = Allowance(before[holder]), Allowance(_counterpart(holder, before, after))
        for alike in _by_target(grants):
            yield _finding(LOST, holder, alike, f"Lost {_by(holder, alike[0])}.", had, has)
    for subject, role in sorted(_bindings(new) - _bindings(old)):
        yield _binding(subject, role, after, own)
    # What a pod gains by a new account of the CSV's own is among the gains above.
    for account in sorted(_accounts_used(new) - _accounts_used(old) - (after.keys() - before)):
        yield _binding("the operator's pods", account, after, own)


def _own_groups(bundle: Bundle) -> set[str]:
    """Those of its CRDs. Shipping a CRD in a group of Kubernetes' does not make that its own."""
    groups = {crd.spec["group"] for crd in bundle.crds.values()}
    return {group for group in groups if "." in group and not group.endswith(".k8s.io")}


def _danger(grant: Grant, own: set[str]) -> Danger | None:
    return None if grant.group in own else grant.danger


def _worst(grants: Iterable[Grant], own: set[str]) -> Danger | None:
    return min(filter(None, (_danger(grant, own) for grant in grants)), default=None)


def _harm(danger: Danger | None) -> Harm:
    return Harm.TAKEOVER if danger and danger.what != WILDCARD else Harm.ORDINARY


def _gains(
    holder: Holder,
    grants: set[Grant],
    had: Allowance,
    has: Allowance,
    written: Allowance,
    own: set[str],
) -> Iterator[tuple[_Rank, Finding]]:
    promoted = {g for g in grants if g.cluster_wide and had.allows(replace(g, cluster_wide=False))}
    for alike in (*_by_target(promoted), *_by_target(grants - promoted)):
        grant, danger = alike[0], _worst(alike, own)
        check, message = "rbac-gained", f"Gained {_by(holder, grant)}"
        if grant in promoted:
            check, message = (
                "rbac-cluster-wide",
                f"{message}, which had this permission only in its namespaces",
            )
        elif not written.allows(grant):
            message += " (a namespace rule, but the operator watches all namespaces)"
        message += f". This permission {danger.what}." if danger else "."
        finding = _finding(check, holder, alike, message, had, has)
        if danger or grant in promoted:
            harm = Harm.ORDINARY if grant.name else _harm(danger)
            remark = danger.what if danger else "was limited to its namespaces"
            finding = replace(finding, level=Level.WARNING, fix=_FIX, harm=harm, remark=remark)
        covers = (*holder, finding.subject, "cluster" if grant.cluster_wide else "namespace")
        yield (not danger, not grant.cluster_wide, danger), replace(finding, covers=covers)


def _finding(
    check: str, holder: Holder, alike: list[Grant], message: str, had: Allowance, has: Allowance
) -> GrantFinding:
    usual = (replace(alike[0], verb=verb) for verb in VERBS)
    kept = frozenset(grant.verb for grant in usual if had.allows(grant) and has.allows(grant))
    said = Section.RBAC, Level.INFO, check, _subject(alike), message
    return GrantFinding(*said, holder=holder, grants=tuple(alike), kept=kept)


def _by_target(grants: Iterable[Grant]) -> Iterable[list[Grant]]:
    groups = defaultdict(list)
    for grant in sorted(grants):
        groups[grant.cluster_wide, grant.target, bool(grant.danger)].append(grant)
    return groups.values()


def _subject(alike: list[Grant]) -> str:
    return f"{', '.join(grant.verb for grant in alike)} on {alike[0].target}"


def _by(holder: Holder, grant: Grant) -> str:
    kind, name = holder
    if kind != ACCOUNT:
        return f"by whoever is bound to {kind} {name}"
    return f"{'cluster-wide' if grant.cluster_wide else 'in its namespaces'} by {kind} {name}"


def _bindings(bundle: Bundle | None) -> set[tuple[str, Holder]]:
    """Who is given which role by the bundle's own files."""
    found = set()
    for obj in bundle.others if bundle else ():
        if obj["kind"] in BINDINGS:
            role = text_at(obj, "roleRef", "kind"), text_at(obj, "roleRef", "name")
            where = "cluster-wide" if obj["kind"] == "ClusterRoleBinding" else "in the namespace"
            for subject in obj.get("subjects", ()):
                name = qualified(text_at(subject, "namespace"), text_at(subject, "name"))
                found.add((f"{subject.get('kind')} {name}, {where}", role))
        elif obj["kind"] == "ClusterRole":
            for label, value in labels_of(obj).items():
                if (into := label.partition("/aggregate-to-")[2]) and value == "true":
                    found.add((f"everyone with the {into} role", (obj["kind"], name_of(obj))))
            for selector in dig(obj, "aggregationRule", "clusterRoleSelectors", default=[]):
                gathered = "ClusterRole", f"matching {json.dumps(selector, sort_keys=True)}"
                found.add((f"whoever is bound to ClusterRole {name_of(obj)}", gathered))
    return found


def _accounts_used(bundle: Bundle | None) -> set[Holder]:
    deployments = installs(bundle.csv, "deployments") if bundle else []
    pods = (dig(deployment, "spec", "template", "spec") for deployment in deployments)
    names = {text_at(pod, "serviceAccountName") or text_at(pod, "serviceAccount") for pod in pods}
    return {(ACCOUNT, name) for name in names if name}


def _binding(subject: str, role: Holder, shipped: Holdings, own: set[str]) -> Finding:
    danger = _worst(shipped.get(role, ()), own)
    concern, fix = (f" One of its rules {danger.what}.", _FIX) if danger else ("", "")
    if role not in shipped:
        concern = " The bundle does not define its rights."
        fix = f"Read what {' '.join(role)} may do in the cluster before you approve."
    level, name = Level.WARNING if concern else Level.INFO, " ".join(role)
    message = f"Now given to {subject}.{concern}"
    harm = Harm.TAKEOVER if role == ("ClusterRole", "cluster-admin") else _harm(danger)
    dangerous = (f"{g.verb} on {g.target}" for g in shipped.get(role, ()) if _danger(g, own))
    finding = Finding(Section.RBAC, level, "rbac-binding", name, message, fix=fix, harm=harm)
    return replace(finding, covers=(name, subject, *dangerous))
