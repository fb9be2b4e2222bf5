"""Installs a chart: a form, the values, the preview."""

import os
from functools import partial

from kubyl_tui.actions import Permission
from kubyl_tui.dialogs.forms import Field, Values, ask, waiting_for
from kubyl_tui.dialogs.helm import fields
from kubyl_tui.dialogs.helm.preview import offer
from kubyl_tui.dialogs.helm.values import ValuesEditor
from kubyl_tui.helm import previews
from kubyl_tui.helm.charts import Chart, fetch_chart
from kubyl_tui.helm.connection import Connection
from kubyl_tui.helm.operations import check_names
from kubyl_tui.helm.program import Helm
from kubyl_tui.helm.repositories import Offer, newest_offers, versions_of
from kubyl_tui.helm.storage import DRIVERS, Address, releases
from kubyl_tui.host import Host


async def install(host: Host, chosen: Offer | None = None) -> bool:
    client = host.session.writer()

    async def look() -> tuple[Helm, list[Offer]]:
        helm = await Helm.find()
        named = chosen and chosen.name
        return helm, await (versions_of(helm, named) if named else newest_offers(helm))

    helm, offers = await waiting_for(host, look, "Asking helm…")
    references = list(dict.fromkeys(each.reference for each in offers))
    namespaces = sorted({release.address.namespace for release in releases(host.cache)})
    driver = "configmap" if os.environ.get("HELM_DRIVER", "").startswith("configmap") else "secret"
    editor = ValuesEditor(host, "Values", "")

    def form(typed: Values) -> dict[str, Field]:
        reference = typed["chart"]
        version = chosen.version if chosen and chosen.reference == reference else ""
        home = host.session.namespace or client.context.namespace
        return {
            "chart": Field("Chart", fields.CHART_HINT, references),
            "version": fields.version_field(offers, reference, version),
            "name": Field(
                "Name", default=reference.rstrip("/").rpartition("/")[2].partition(":")[0]
            ),
            "namespace": Field(
                "Namespace", "It is made if it is missing", namespaces, default=home
            ),
            "wait": fields.wait_field(can_undo=True),
            "timeout": fields.TIMEOUT,
            "crds": Field("CRDs in crds/", options=["install", "skip"]),
            "description": fields.DESCRIPTION,
        }

    async def attempt(typed: Values) -> bool:
        options, address = (
            fields.options_in(typed),
            Address(typed["namespace"], typed["name"], driver),
        )
        connection = Connection(helm, client, address)

        async def prepare() -> Chart:
            check_names(address.name, address.namespace)
            await host.require(Permission("create", DRIVERS[driver], address.namespace))
            await previews.check_name_is_free(connection)
            return await fetch_chart(helm, typed["chart"], typed["version"])

        chart = await waiting_for(host, prepare, "Fetching the chart…")
        editor.title = f"Values of {address}"
        return await editor.edit(
            chart,
            lambda text: offer(host, partial(previews.install, connection, chart, text, options)),
        )

    given = {"chart": chosen.reference} if chosen else {}
    return bool(await ask(host, "Install a chart", form, given, attempt, submit="values"))
