"""Changing a Subscription's channel or approval mode, and what OLM will then do."""

from collections.abc import Iterator

from kubyl_kube.changes import Patch, Plan, Premise, Seen
from kubyl_kube.client import Client
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, key_of, name_of, namespace_of, qualified, text_at
from kubyl_tui.daytwo.cautions import Effect
from kubyl_tui.daytwo.situation import Situation, read_situation
from kubyl_tui.operators import plans
from kubyl_tui.operators.kinds import SUBSCRIPTIONS
from kubyl_tui.review.platform import semver_of
from widgets.several import several
from widgets.tones import Tone

APPROVALS = ("Automatic", "Manual")
MOST_NAMED = 8


def change_plan(client: Client, situation: Situation, channel: str, approval: str) -> Plan:
    """It stops if its `effects` would no longer be the same."""
    subscription, spec = situation.subscription, {}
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
    if not spec:
        raise BadInput("Nothing is changed.")
    shown = effects(situation, channel, approval)

    async def objections() -> list[str]:
        now = effects(await read_situation(client, subscription), channel, approval)
        return [] if now == shown else ["the namespace's Subscriptions, plans or catalog changed"]

    step = Patch(Seen.of(SUBSCRIPTIONS, subscription), {"spec": spec})
    title = f"Change Subscription {qualified(*key_of(subscription))}"
    return Plan(client, title, (step,), (Premise(objections),))


def effects(situation: Situation, channel: str, approval: str) -> list[Effect]:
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


def _on_version(situation: Situation, name: str, unreviewed: bool) -> Effect:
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
            return Effect("It may upgrade at once, without review", (unknown, later), "error")
        return Effect("Nothing is installed without approval", (unknown,), "unknown")
    here, head = channel.version(installed), channel.version(channel.head)
    if installed == channel.head:
        tone: Tone = "warning" if unreviewed else "good"
        return Effect(f"No upgrade now: {here} is the head of {name}", (later,), tone)
    listed = not installed or installed in channel.versions
    running, newest = semver_of(here), semver_of(head)
    if not listed and running and newest and newest <= running:
        stays = f"Its head is {head}. OLM does not go back, so expect to stay on {here}."
        return Effect(f"Channel {name} has nothing newer than {here}", (stays, later), "warning")
    path = f"{here or 'Not installed'} → {head}, the head of {name}."
    lines = (path,) if listed else (path, _no_known_edge(here))
    if not unreviewed:
        return Effect("The upgrade will wait for approval", lines, "good" if listed else "warning")
    verb = "upgrade" if installed else "install"
    if situation.waiting_plan and name == situation.channel:
        return Effect(f"From now on it will {verb} without review", lines, "error")
    certain = listed and not situation.waiting_plan
    title = f"It {'will' if certain else 'may'} {verb} at once, without review"
    return Effect(
        title, (*lines, "That cannot be undone. Choose Manual to review it first."), "error"
    )


def _no_known_edge(version: str) -> str:
    return f"The channel does not list {version}: it moves only if an entry replaces or skips it."


def _on_neighbours(situation: Situation, approval: str, holders: list[str]) -> Iterator[Effect]:
    namespace = namespace_of(situation.subscription)
    automatic = several(situation.neighbours_that_are("Automatic"), MOST_NAMED)
    if holders and approval == "Automatic":
        why = f"Every plan in {namespace} waits for approval while one of these is Manual:"
        why += f" {several(holders, MOST_NAMED)}."
        yield Effect("Automatic has no effect for now", (why,), "muted")
    elif automatic and not holders and approval != situation.approval:
        if approval == "Automatic":
            why = f"Only this Subscription held them in {namespace}: {automatic}."
            yield Effect("Its neighbours will upgrade without review too", (why,), "error")
        else:
            why = f"One Manual Subscription makes every plan in {namespace} manual: {automatic}."
            yield Effect("Its neighbours will wait for approval too", (why,), "warning")


def _on_plans(situation: Situation, channel: str, unreviewed: bool) -> Iterator[Effect]:
    for plan in situation.all_plans:
        if plans.is_approved(plan) and not plans.is_finished(plan):
            yield Effect(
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
        lines.append("It was made for the old channel, and approving it still installs that.")
    yield Effect(f"Plan {name_of(plan)} still awaits approval", tuple(lines), "warning")


def _on_channel(situation: Situation, name: str) -> Iterator[Effect]:
    channel = situation.channels.get(name)
    if channel and channel.deprecation:
        yield Effect(f"Channel {name} is deprecated", (channel.deprecation,), "warning")
    if not situation.package and name != situation.channel:
        why = "If the catalog has no such channel, upgrades are blocked in the whole namespace."
        yield Effect("The channel's name could not be checked", (why,), "unknown")


def _moves(plan: Json) -> str:
    return f"It moves {several(list(map(str, plans.moves(plan))), MOST_NAMED)}."
