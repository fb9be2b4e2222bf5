"""Asks for a target, then shows what stands in its way."""

from kubyl_tui.dialogs.forms import Field, Values, ask, waiting_for
from kubyl_tui.dialogs.listing import open_pane
from kubyl_tui.host import Host
from kubyl_tui.panes import readiness as panes
from kubyl_tui.readiness.releases import Product, Release
from kubyl_tui.readiness.survey import Survey

_OLM_V1 = {
    "OLM v1, installed operators": panes.OLM_V1,
    "OLM v1, hub packages": panes.HUB_PACKAGES,
}


async def open_readiness(host: Host) -> None:
    survey = Survey.of(host.cache)
    await waiting_for(host, survey.read_platform, "Reading the cluster's version…")
    platform, running = survey.platform, survey.platform.release

    def fields(values: Values) -> dict[str, Field]:
        to_v1 = values["target"] in _OLM_V1
        product = Product.OPENSHIFT if values["target"] == Product.OPENSHIFT else Product.KUBERNETES
        hint = f"This cluster runs {running}." if running else "Major and minor, such as 1.35."
        default = running.product if running else Product.KUBERNETES
        return {
            "target": Field("Target", options=[*Product, *_OLM_V1], default=default),
            "version": Field("Version", hint, hidden=to_v1, default=platform.next_version(product)),
        }

    async def show(values: Values) -> None:
        name = values["target"]
        survey.aim_at(None if name in _OLM_V1 else Release.parse(Product(name), values["version"]))
        origin = f", from {running}" if running and survey.target else ""
        title = f"Readiness for {survey.target or name}{origin}"
        await open_pane(host, title, _OLM_V1.get(name, panes.CLUSTER_UPGRADE))

    await ask(host, "Upgrade readiness", fields, {}, show, submit="check")
