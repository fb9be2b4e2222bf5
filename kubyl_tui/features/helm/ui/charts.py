"""The chart browser."""

import asyncio
from functools import partial

from kubyl_kube.documents import to_yaml
from kubyl_tui.features.helm.charts import Chart, fetch_chart
from kubyl_tui.features.helm.program import Helm
from kubyl_tui.features.helm.repositories import CHARTS, ChartVersion, Repositories, versions_of
from kubyl_tui.features.helm.ui import repositories
from kubyl_tui.features.helm.ui.writes import CHART_HINT, install
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.forms import Field, Values, ask, choose, waiting_for
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.text import TextScreen
from widgets.details import Block, Card, Facts


async def _fetch(host: Host, reference: str, version: str) -> Chart:
    async def work() -> Chart:
        return await fetch_chart(await Helm.find(), reference, version)

    return await waiting_for(host, work, "Fetching the chart…")


async def _explore(host: Host, offer: ChartVersion) -> None:
    chart = await _fetch(host, offer.reference, offer.version)
    pages = {
        "README": lambda: chart.text("readme.md", "readme.txt", "readme"),
        "Default values": lambda: chart.text("values.yaml"),
        "Values schema": lambda: chart.text("values.schema.json"),
        "CRDs in crds/": lambda: chart.crds().text(reveal=False),
        "Chart.yaml": lambda: to_yaml(chart.metadata),
    }
    labels = [*pages, *([] if host.session.read_only else ["Install…"])]
    while (at := await choose(host, str(chart), labels)) is not None:
        if labels[at] not in pages:
            await install(host, offer._replace(version=chart.version))
            return
        text = await waiting_for(host, partial(asyncio.to_thread, pages[labels[at]]), "Reading…")
        title = f"{chart}: {labels[at]}"
        await host.show(TextScreen(title, text or "The chart has none.", "yaml" if at else ""))


async def _choose_version(host: Host, offer: ChartVersion) -> None:
    async def look() -> list[ChartVersion]:
        found = await versions_of(await Helm.find(), offer.name)
        return [each for each in found if each.reference == offer.reference] or [offer]

    offers = await waiting_for(host, look, "Asking helm…")
    labels = [f"{each.version}  (app {each.app_version or 'not given'})" for each in offers]
    if (at := await choose(host, offer.reference, labels)) is not None:
        await _explore(host, offers[at])


async def _open_address(host: Host, row: None) -> None:
    async def attempt(typed: Values) -> None:
        await _explore(host, ChartVersion(typed["chart"], typed["version"], "", ""))

    form = {
        "chart": Field("Chart", CHART_HINT),
        "version": Field("Version", "Empty takes the newest"),
    }
    await ask(host, "Open a chart", form, {}, attempt, submit="open")


def _details(host: Host, offer: ChartVersion) -> list[Block]:
    repositories = Repositories.of(host.cache).repositories
    url = next((each.url for each in repositories if each.name == offer.repository), "")
    facts = [("Version", offer.version), ("App", offer.app_version), ("Repository", url)]
    return [Card(offer.reference, [offer.description]), Facts("", facts)]


_PANE: Pane[ChartVersion] = Pane(
    CHARTS,
    _details,
    documents=None,
    actions=(
        Action("helm.chart", "enter", "Open", _explore, "README, default values, schema and CRDs"),
        Action("helm.chart_install", "i", "Install", install, writes=True),
        Action("helm.chart_versions", "c", "Versions", _choose_version),
    ),
    tab_actions=(
        Action("helm.chart_address", "o", "Address", _open_address, "An oci:// chart, or a folder"),
        Action(
            "helm.repositories",
            "e",
            "Repositories",
            lambda host, _: repositories.manage(host),
        ),
    ),
)


async def browse(host: Host) -> None:
    await waiting_for(host, Helm.find, "Asking helm…")
    Repositories.of(host.cache).loading = "Asking helm…"
    await open_pane(host, "Charts", _PANE)
