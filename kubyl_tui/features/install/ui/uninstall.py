"""Uninstalling an operator, and cleaning up after one: a choice, a summary, and the write."""

from collections import Counter
from dataclasses import replace
from functools import partial

from kubyl_kube.access import Permission
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_kube.objects import (
    Identity,
    Json,
    key_of,
    kind_and_name,
    name_of,
    namespace_of,
    qualified,
)
from kubyl_tui.domain.deletion import Account, account_and_precondition
from kubyl_tui.features.install.footprint import Footprint, OwnedCrd, read_footprint
from kubyl_tui.features.install.removal import (
    Reach,
    account_of,
    going_with,
    refusal,
    removal_plan,
    warnings,
    with_unused,
)
from kubyl_tui.features.install.surroundings import Unused, read_unused
from kubyl_tui.features.install.unused_crds import UnusedCrds, clearing_plan, read_unused_crds
from kubyl_tui.olm import groups
from kubyl_tui.olm.csvs import is_copy
from kubyl_tui.olm.join import Operator
from kubyl_tui.shell.deletion import FINDING_LOSSES, account_cards
from kubyl_tui.shell.forms import choose, choose_if_many, waiting_for
from kubyl_tui.shell.host import Host
from widgets.details import Block, Card
from widgets.words import counted

_SURROUNDINGS = ("Namespace", "OperatorGroup", "Subscription", "ClusterServiceVersion")


async def uninstall(host: Host, operator: Operator) -> None:
    client, namespace = host.session.writer(), operator.namespace
    known = [operator.csv, operator.newest_csv]
    if any(csv and is_copy(csv) for csv in known):
        raise KubeError(f"This is a copy. Uninstall {operator.package} in its own namespace.")
    subscription = name_of(operator.subscription)
    read = partial(read_footprint, client, operator.package, namespace, subscription, known)
    footprint = await waiting_for(host, read, f"Finding what belongs to {operator.package}…")
    if why := refusal(footprint, Reach.OPERATOR):
        raise KubeError(why)
    options = choices(footprint)
    title = f"Uninstall {operator.package} from {namespace}: what should be deleted?"
    picked = await choose_if_many(host, title, list(options.values()))
    if picked is None:
        return
    reach = list(options)[picked]
    reckon = partial(account_of, client, footprint, reach)
    account = await waiting_for(host, reckon, FINDING_LOSSES)
    plan, going = (
        removal_plan(client, footprint, reach, account),
        going_with(footprint, reach, account),
    )
    unused = await waiting_for(host, partial(read_unused, client, namespace, going), FINDING_LOSSES)
    if (count := await _how_many(host, unused.objects)) is None:
        return
    unused = replace(unused, objects=unused.objects[:count])
    if unused.objects:
        account = await waiting_for(host, partial(reckon, unused.objects), FINDING_LOSSES)
        plan = with_unused(
            removal_plan(client, footprint, reach, account), namespace, unused.objects, going
        )
    if reach == Reach.CRDS:
        await host.require(*(Permission("delete", CRDS, name=a.name) for a in footprint.removable))
    word = operator.package if subscription else name_of(operator.newest_csv)
    homeless = any(obj["kind"] == NAMESPACES.kind for obj in unused.objects)
    grave = reach > Reach.OPERATOR or account.needs_typed_name or homeless
    await host.propose(
        plan,
        summary(footprint, reach, account, unused),
        prod_word=word,
        word=word if grave else "",
        done=f"Uninstalled {operator.package} from {namespace}.",
    )


async def _how_many(host: Host, unused: list[Json]) -> int | None:
    names = list(map(kind_and_name, unused))
    labels = [f"Delete {' and '.join(names[: at + 1])}" for at in range(len(names))]
    keep = f"Keep {' and '.join(names)}"
    return await choose_if_many(
        host, "An install made these, and nothing else uses them", [keep, *labels]
    )


async def remove_unused_crds(host: Host) -> None:
    client = host.session.writer()
    await host.require(Permission("delete", CRDS))
    found = await waiting_for(host, partial(read_unused_crds, client), "Finding leftover CRDs…")
    if not found:
        host.tell("No uninstalled operator has left a CRD.")
        return
    labels = [
        f"{each.package}: {counted(len(each.removable), 'CRD')} to delete, {len(each.kept)} kept"
        for each in found
    ]
    if (picked := await choose(host, "CRDs that uninstalled operators left", labels)) is None:
        return
    unused = found[picked]
    if not unused.removable:
        raise KubeError(f"No CRD can be deleted. {'. '.join(_kept(unused))}.")
    reckon = partial(account_and_precondition, client, unused.removable)
    account, precondition = await waiting_for(host, reckon, FINDING_LOSSES)
    plan, word = clearing_plan(client, unused, precondition), unused.package
    blocks = [*_bulleted(account_cards(account)), *unused_crds_summary(unused)]
    await host.propose(plan, blocks, prod_word=word, word=word)


def unused_crds_summary(unused: UnusedCrds) -> list[Block]:
    going = [f"CRD {name_of(crd)}, which has no instances" for crd in unused.removable]
    return _bulleted([Card("Deleted", going, "error"), Card("Stays", _kept(unused), "good")])


def _kept(unused: UnusedCrds) -> list[str]:
    return [f"CRD {name} is kept because {why}" for name, why in unused.kept.items()]


def choices(footprint: Footprint) -> dict[Reach, str]:
    found = {Reach.OPERATOR: "The operator only. Its CRDs and instances stay"}
    unknown, going, total = (
        footprint.instances_unread,
        len(footprint.removable),
        len(footprint.apis),
    )
    instances = counted(len(footprint.instances), "instance")
    if unknown:
        return found | {Reach.INSTANCES: "Its instances too (not possible: they are unknown)"}
    if footprint.instances:
        found[Reach.INSTANCES] = f"The operator and its {instances}"
    if total:
        crds = f"its {counted(total, 'CRD')}"
        crds = crds if going == total else f"{going or 'none'} of {crds} (the preview says why)"
        middle = f", its {instances}" if footprint.instances else ""
        found[Reach.CRDS] = f"The operator{middle} and {crds}"
    return found


def summary(
    footprint: Footprint, reach: Reach, account: Account, unused: Unused | None = None
) -> list[Block]:
    lost, goes, stays = [], [], []
    unused = unused or Unused()
    going = {loss.identity for loss in account.losses}
    for api in footprint.apis:
        if reach >= Reach.INSTANCES and api.ours:
            lost.append(_instances(api, api.ours))
        if reach == Reach.CRDS and not api.kept_because:
            lost.append(f"CRD {api.name}")
        elif Identity(CRDS.group, CRDS.kind, "", api.name) not in going:
            stays.append(_staying(api, reach, going))
    if footprint.subscription:
        goes.append(f"Subscription {name_of(footprint.subscription)}")
    if names := ", ".join(map(name_of, footprint.csvs)):
        goes.append(f"CSV {names}, with its Deployments, RBAC and webhooks")
    if reach == Reach.OPERATOR and (footprint.instances or footprint.instances_unread):
        stays.append("What the instances run and store, with nothing to look after it")
    goes += [f"{kind_and_name(obj)}, which an install made" for obj in unused.objects]
    stays += [unused.kept] if unused.kept else []
    rest = f"Namespace {footprint.namespace}, its OperatorGroup, and any other operator"
    # An instance can own a Namespace, or the Subscriptions of the operators that it builds on.
    touched = any(identity.kind in _SURROUNDINGS for identity in going) or account.unknown
    if not unused.objects:
        stays.append(f"{rest}, unless one of the deleted objects owns them" if touched else rest)
    in_turn = account_cards(account)
    cards = [
        Card("Deleted for good, with any data", lost, "error"),
        *(card for card in in_turn if card.tone == "error"),
        Card("Before you go on", list(warnings(footprint, reach)), "warning"),
        Card("Goes", goes, "warning"),
        Card("Stays", stays, "good"),
        *(card for card in in_turn if card.tone != "error"),
    ]
    return _bulleted(cards)


def _bulleted(cards: list[Card]) -> list[Block]:
    return [Card(c.title, [f"• {line}" for line in c.lines], c.tone) for c in cards if c.lines]


def _instances(api: OwnedCrd, found: list[Json]) -> str:
    kind = api.resource.kind if api.resource else api.name
    if len(found) <= groups.MOST_NAMED:
        return f"{kind} {', '.join(qualified(*key_of(obj)) for obj in sorted(found, key=key_of))}"
    homes = Counter(map(namespace_of, found))
    counts = tuple(f"{home} ({n:,})" for home, n in homes.most_common())
    where = groups.describe(counts if counts[1:] else tuple(homes))
    return f"{len(found):,} of kind {kind}" + ("" if "" in homes else f", in {where}")


def _staying(api: OwnedCrd, reach: Reach, going: set[Identity]) -> str:
    kept = api.others if reach >= Reach.INSTANCES else [*api.ours, *api.others]
    left = [obj for obj in kept if Identity.of(obj) not in going]
    if unread := api.ours_unread if not left else None:
        instances = f", and its instances, which are unknown ({unread.why})"
    elif left:
        instances = f", and {_instances(api, left)}"
    else:
        instances = "" if api.others_unread or api.ours or kept else ", which has no instances"
    because = f". Kept because {api.kept_because}" if reach == Reach.CRDS else ""
    return f"CRD {api.name}{instances}{because}"
