"""Changing a Subscription's channel, approval mode or config, and what OLM will then do."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kubyl_kube.changes import Patch, Plan, Precondition, Seen
from kubyl_kube.client import Client
from kubyl_kube.errors import BadInput, Changed, KubeError
from kubyl_kube.objects import Json, key_of, name_of, namespace_of, qualified, text_at
from kubyl_tui.domain.patches import merge_patch
from kubyl_tui.features.manage.cautions import Caution
from kubyl_tui.olm import plans
from kubyl_tui.olm.catalogs import catalog_of, find_package, places_for
from kubyl_tui.olm.join import requested_approval
from kubyl_tui.olm.kinds import INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.olm.packages.package import Channel, channels_of
from kubyl_tui.olm.platform import semver_of
from kubyl_tui.olm.subscription_config import config_of, consequences, with_texts
from widgets.tones import Tone
from widgets.words import several

APPROVALS = ("Automatic", "Manual")
MOST_NAMED = 8


@dataclass(frozen=True)
class SubscriptionState:
    subscription: Json = field(repr=False)
    neighbours: list[Json] = field(repr=False)
    all_plans: list[Json] = field(repr=False)
    package: Json = field(repr=False)
    """The PackageManifest; empty if `unread` says why."""
    unread: str = ""

    @property
    def channels(self) -> dict[str, Channel]:
        return channels_of(self.package)

    @property
    def channel(self) -> str:
        """Empty if the Subscription follows the default channel, and that is not known."""
        named = text_at(self.subscription, "spec", "channel")
        return named or text_at(self.package, "status", "defaultChannel")

    @property
    def approval(self) -> str:
        return requested_approval(self.subscription)

    @property
    def waiting_plan(self) -> Json:
        latest = max(self.all_plans, key=plans.recency, default={})
        return latest if plans.awaits_approval(latest) else {}

    def neighbours_that_are(self, approval: str) -> list[str]:
        return sorted(name_of(n) for n in self.neighbours if requested_approval(n) == approval)


async def read_situation(client: Client, subscription: Json) -> SubscriptionState:
    namespace, name = key_of(subscription)
    subscriptions, all_plans, (package, unread) = await asyncio.gather(
        client.list_all(SUBSCRIPTIONS, namespace),
        client.list_all(INSTALL_PLANS, namespace),
        _package(client, subscription),
    )
    by_name = {name_of(each): each for each in subscriptions}
    if name not in by_name:
        raise Changed(f"Subscription {qualified(namespace, name)} has been deleted")
    return SubscriptionState(by_name.pop(name), list(by_name.values()), all_plans, package, unread)


async def _package(client: Client, subscription: Json) -> tuple[Json, str]:
    name, catalog = text_at(subscription, "spec", "name"), catalog_of(subscription)
    why = f"catalog {qualified(*catalog)} does not offer {name} now"
    # Its own namespace comes first, as the catalog's is often closed to the user.
    for namespace in places_for(subscription):
        try:
            if found := await find_package(client, namespace, catalog, name):
                return found, ""
        except KubeError as error:
            why = str(error)
    return {}, why


def change_plan(
    client: Client,
    situation: SubscriptionState,
    channel: str,
    approval: str,
    config: Mapping[str, str] | None = None,
) -> Plan:
    """The plan stops if its `effects` have changed. `config` has the edited parts."""
    subscription, spec = situation.subscription, Json()
    if channel != situation.channel:
        if not channel:
            raise BadInput("Name a channel.")
        if situation.package and channel not in situation.channels:
            raise BadInput(
                f"The catalog has no channel {channel!r}, and asking for one blocks upgrades in the"
                f" whole namespace. It has {', '.join(situation.channels)}."
            )
        spec["channel"] = channel
    if approval != situation.approval:
        spec["installPlanApproval"] = approval
    old = config_of(subscription)
    if (new := with_texts(old, config or {})) != old:
        spec["config"] = merge_patch(old, new) if new else None
    if not spec:
        raise BadInput("Nothing is changed.")
    shown = effects(situation, channel, approval)

    async def objections() -> list[str]:
        now = effects(await read_situation(client, subscription), channel, approval)
        return [] if now == shown else ["the namespace's Subscriptions, plans or catalog changed"]

    step = Patch(Seen.of(SUBSCRIPTIONS, subscription), {"spec": spec})
    title = f"Change Subscription {qualified(*key_of(subscription))}"
    return Plan(client, title, (step,), (Precondition(objections),))


def effects(situation: SubscriptionState, channel: str, approval: str) -> list[Caution]:
    """The gravest first. Empty when nothing is changed."""
    if (channel, approval) == (situation.channel, situation.approval):
        return []
    holders = situation.neighbours_that_are("Manual")
    unreviewed = approval == "Automatic" and not holders
    found = [
        _on_version(situation, channel, unreviewed),
        *_on_neighbours(situation, approval, holders),
        *_on_plans(situation, channel, unreviewed),
        *_on_channel(situation, channel),
    ]
    return sorted(found, key=lambda effect: effect.tone != "error")


def config_effects(situation: SubscriptionState, config: Mapping[str, str]) -> list[Caution]:
    old = config_of(situation.subscription)
    if (new := with_texts(old, config)) == old:
        return []
    title = "OLM will restart the operator's pods with this config, without an approval"
    return [Caution(title, tuple(consequences(old, new)), "warning")]


def _on_version(situation: SubscriptionState, name: str, unreviewed: bool) -> Caution:
    installed = text_at(situation.subscription, "status", "installedCSV")
    channel = situation.channels.get(name)
    later = (
        "Later versions will be installed as they appear, without review."
        if unreviewed
        else "Each upgrade will wait for approval."
    )
    if channel is None:
        unknown = f"What the channel offers is unknown: {situation.unread or 'it is not listed'}."
        if unreviewed:
            return Caution(
                "The operator may upgrade at once, without review", (unknown, later), "error"
            )
        return Caution("Nothing is installed without approval", (unknown,), "unknown")
    here, head = channel.version_of(installed), channel.version_of(channel.head_name)
    if installed == channel.head_name:
        tone: Tone = "warning" if unreviewed else "good"
        return Caution(f"No upgrade now: {here} is the head of {name}", (later,), tone)
    listed = not installed or channel.lists(installed)
    running, newest = semver_of(here), semver_of(head)
    if not listed and running and newest and newest <= running:
        stays = f"The channel's head is {head}. OLM does not go back, so expect to stay on {here}."
        return Caution(f"Channel {name} has nothing newer than {here}", (stays, later), "warning")
    path = f"{here or 'Not installed'} → {head}, the head of {name}."
    lines = (path,) if listed else (path, _no_known_edge(here))
    if not unreviewed:
        return Caution("The upgrade will wait for approval", lines, "good" if listed else "warning")
    verb = "upgrade" if installed else "install"
    if situation.waiting_plan and name == situation.channel:
        return Caution(f"From now on the operator will {verb} without review", lines, "error")
    certain = listed and not situation.waiting_plan
    title = f"The operator {'will' if certain else 'may'} {verb} at once, without review"
    return Caution(
        title, (*lines, "That cannot be undone. Choose Manual to review it first."), "error"
    )


def _no_known_edge(version: str) -> str:
    return (
        f"The channel does not list {version}: OLM upgrades only if an entry replaces or skips "
        "that version."
    )


def _on_neighbours(
    situation: SubscriptionState, approval: str, holders: list[str]
) -> Iterator[Caution]:
    namespace = namespace_of(situation.subscription)
    automatic = several(situation.neighbours_that_are("Automatic"), MOST_NAMED)
    if holders and approval == "Automatic":
        why = f"Every plan in {namespace} waits for approval while one of these is Manual:"
        why += f" {several(holders, MOST_NAMED)}."
        yield Caution("Automatic has no effect for now", (why,), "muted")
    elif automatic and not holders and approval != situation.approval:
        if approval == "Automatic":
            why = f"Only this Subscription held them in {namespace}: {automatic}."
            yield Caution(
                "The namespace's other operators will upgrade without review too", (why,), "error"
            )
        else:
            why = f"One Manual Subscription makes every plan in {namespace} manual: {automatic}."
            yield Caution(
                "The namespace's other operators will wait for approval too", (why,), "warning"
            )


def _on_plans(situation: SubscriptionState, channel: str, unreviewed: bool) -> Iterator[Caution]:
    for plan in situation.all_plans:
        if plans.is_approved(plan) and not plans.is_finished(plan):
            yield Caution(
                f"Plan {name_of(plan)} is approved, and goes on", (_moves(plan),), "warning"
            )
    if not (plan := situation.waiting_plan):
        return
    lines, same_channel = [_moves(plan)], channel == situation.channel
    if unreviewed:
        moves = "these moves" if same_channel else "the moves that the channels then call for"
        lines.append(
            "OLM does not change a plan that it has made. But its next plan here needs no approval,"
            f" can come at any time, and includes {moves}."
        )
    if not same_channel:
        lines.append(
            "The plan was made for the old channel, and still installs that channel's version."
        )
    yield Caution(f"Plan {name_of(plan)} still awaits approval", tuple(lines), "warning")


def _on_channel(situation: SubscriptionState, name: str) -> Iterator[Caution]:
    channel = situation.channels.get(name)
    if channel and channel.deprecation:
        yield Caution(f"Channel {name} is deprecated", (channel.deprecation,), "warning")
    if not situation.package and name != situation.channel:
        why = "If the catalog has no such channel, upgrades are blocked in the whole namespace."
        yield Caution("The channel's name could not be checked", (why,), "unknown")


def _moves(plan: Json) -> str:
    return f"The plan moves {several(list(map(str, plans.moves(plan))), MOST_NAMED)}."
