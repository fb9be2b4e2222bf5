"""The form that changes a Subscription's channel, approval mode and config."""

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import name_of, text_at
from kubyl_tui.features.lookahead.origin import Origin
from kubyl_tui.features.lookahead.ui.preview import preview
from kubyl_tui.features.manage.subscription import (
    APPROVALS,
    SubscriptionState,
    change_plan,
    config_effects,
    effects,
    read_situation,
)
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.subscription_config import config_of, label_of, shown, texts_of
from kubyl_tui.shell.config_fields import config_fields, edited_texts
from kubyl_tui.shell.forms import Field, Values, ask, waiting_for
from kubyl_tui.shell.host import Host
from widgets.details import Block, Card, Facts


def _cards(situation: SubscriptionState, values: Values, config: Values) -> list[Block]:
    moves = effects(situation, values["channel"], values["approval"])
    try:
        return [Card(*effect) for effect in (*moves, *config_effects(situation, config))]
    except BadInput as error:
        return [Card(str(error), tone="error")]


def _config_changes(situation: SubscriptionState, config: Values) -> list[tuple[str, str]]:
    before = texts_of(config_of(situation.subscription))
    return [
        (
            label_of(part),
            " → ".join(shown(part, each) or "not set" for each in (before[part], text)),
        )
        for part, text in config.items()
    ]


def _channel_field(situation: SubscriptionState, chosen: str) -> Field:
    if not (channels := situation.channels):
        return Field("Channel", "The catalog's channels are unknown; type a name")
    channel = channels.get(chosen)
    hint = (
        f"The channel's head is {channel.version_of(channel.head_name)}"
        if channel
        else "Not in the catalog"
    )
    # A channel that the catalog has dropped must not turn into another by merely opening the form.
    return Field("Channel", hint, options=sorted({*channels, situation.channel}))


async def edit_subscription(host: Host, op: Operator) -> None:
    client = host.session.writer()

    async def read() -> SubscriptionState:
        return await waiting_for(
            host, lambda: read_situation(client, op.subscription), "Reading the channels…"
        )

    opened = situation = await read()
    start = {"channel": opened.channel, "approval": opened.approval}
    opened_config = config_of(opened.subscription)

    def fields(values: Values) -> dict[str, Field]:
        return {
            "channel": _channel_field(opened, values["channel"]),
            "approval": Field("Approval", f"Approval is {opened.approval} now", options=APPROVALS),
            **config_fields(opened_config, values),
        }

    def wanted(values: Values) -> Values:
        """A field that the user left alone does not undo what someone else has set since."""
        now = {"channel": situation.channel, "approval": situation.approval}
        return now | {name: values[name] for name in start if values[name] != start[name]}

    async def attempt(typed: Values) -> bool:
        nonlocal situation
        situation = await read()
        values, config = wanted(typed), edited_texts(opened_config, typed)
        try:
            config_effects(situation, config)
        except BadInput:
            return False  # The form's notes name the fault, until the values mend it.
        plan = change_plan(client, situation, values["channel"], values["approval"], config)
        moves = [
            ("Channel", situation.channel or "the default", values["channel"] or "the default"),
            ("Approval", situation.approval, values["approval"]),
        ]
        changed = [(label, f"{old} → {new}") for label, old, new in moves if old != new]
        changed += _config_changes(situation, config)
        summary, word = [Facts("", changed), *_cards(situation, values, config)], ""
        automatic = values["approval"] == "Automatic"
        if values["channel"] != situation.channel or (automatic and situation.approval == "Manual"):
            origin = Origin(op.package, situation.subscription).with_spec(
                channel=values["channel"], installPlanApproval=values["approval"]
            )
            ahead = await preview(host, origin)
            summary = ahead.around(summary)
            word = f"override {op.package}" if ahead.is_blocked and automatic else ""
        return await host.propose(plan, summary, prod_word=op.package, word=word)

    def notes(typed: Values) -> list[Block]:
        return _cards(situation, wanted(typed), edited_texts(opened_config, typed))

    installed = op.version or text_at(op.subscription, "status", "installedCSV") or "not installed"
    title = f"Subscription {op.namespace}/{name_of(op.subscription)} · {installed}"
    await ask(host, title, fields, start, attempt, notes=notes)
