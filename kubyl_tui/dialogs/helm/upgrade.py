"""Upgrades a release: a form, perhaps the values, the preview."""

import asyncio
from functools import partial

from kubyl_tui.dialogs.forms import Field, Values, ask, waiting_for
from kubyl_tui.dialogs.helm import fields
from kubyl_tui.dialogs.helm.preview import offer
from kubyl_tui.dialogs.helm.values import ValuesEditor
from kubyl_tui.helm import previews
from kubyl_tui.helm.charts import fetch_chart
from kubyl_tui.helm.connection import Connection
from kubyl_tui.helm.payload import Payload
from kubyl_tui.helm.program import Helm
from kubyl_tui.helm.repositories import Offer, versions_of
from kubyl_tui.helm.subject import Line
from kubyl_tui.helm.values import values_text
from kubyl_tui.host import Host

KEEP, EDIT, RESET = "keep mine", "edit mine (reveals them)", "reset to the chart's"


async def upgrade(host: Host, line: Line) -> None:
    client, address = host.session.writer(), line.release.address

    async def look() -> tuple[Helm, Payload, list[Offer]]:
        helm, running = await asyncio.gather(Helm.find(), line.release.running.read(client))
        return helm, running, await versions_of(helm, running.summary.chart)

    helm, running, offers = await waiting_for(host, look, "Asking helm…")
    connection, was = Connection(helm, client, address), running.summary
    editor = ValuesEditor(host, f"Values of {address}", values_text(running.values))
    references = list(dict.fromkeys(each.reference for each in offers))
    # Two repositories can hold different charts of one name, so a guess needs to be the only one.
    likely = list({each.reference for each in offers if each.version == was.version}) or references
    hint = "Helm does not record where a chart came from: check it"
    if len(likely) != 1:
        hint = f"Choose from {', '.join(references)}" if references else fields.CHART_HINT

    def form(typed: Values) -> dict[str, Field]:
        return {
            "version": fields.version_field(offers, typed["chart"], was.version),
            "values": Field("Values", options=[KEEP, EDIT, RESET]),
            "chart": Field(
                "Chart", hint, references, default="" if likely[1:] else "".join(likely)
            ),
            "wait": fields.wait_field(can_undo=True),
            "timeout": fields.TIMEOUT,
            "hooks": fields.HOOKS,
            "description": fields.DESCRIPTION,
        }

    async def attempt(typed: Values) -> bool:
        options, fetch = (
            fields.options_in(typed),
            partial(fetch_chart, helm, typed["chart"], typed["version"]),
        )
        chart = await waiting_for(host, fetch, "Fetching the chart…")

        async def with_values(text: str | None) -> bool:
            return await offer(host, partial(previews.upgrade, connection, chart, text, options))

        if typed["values"] == EDIT:
            return await editor.edit(chart, with_values)
        return await with_values(None if typed["values"] == KEEP else "")

    title = f"Upgrade {address}, now {was.chart} {was.version}"
    await ask(host, title, form, {}, attempt, submit="go on")
