"""The forms that install, upgrade, roll back and uninstall a release."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from kubyl_tui.features.helm import previews
from kubyl_tui.features.helm.charts import Chart, fetch_chart
from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.operations import Options, WaitPolicy, check_names
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.program import Helm
from kubyl_tui.features.helm.repositories import ChartVersion, newest_offers, versions_of
from kubyl_tui.features.helm.storage import DRIVERS, Address, releases
from kubyl_tui.features.helm.subject import ReleaseRow
from kubyl_tui.features.helm.ui.diffs import revision_label
from kubyl_tui.features.helm.ui.preview import offer, offer_removal
from kubyl_tui.features.helm.values import values_text
from kubyl_tui.shell.actions import Permission
from kubyl_tui.shell.editor import edit_text
from kubyl_tui.shell.forms import Field, Values, ask, waiting_for
from kubyl_tui.shell.host import Host
from widgets.details import Card
from widgets.plain import plain

CHART_HINT = "repository/name, oci://host/name or ./path"
TIMEOUT = Field("Timeout", "For each hook, and for the wait", default="5m")
HOOKS = Field("Hooks", options=["run", "skip"])
DESCRIPTION = Field("Description", "Optional; it is shown in the history")
MOST_DEFAULT_LINES = 3000
KEEP, EDIT, RESET = "keep mine", "edit mine (reveals them)", "reset to the chart's"


def wait_field(*, can_undo: bool) -> Field:
    return Field(
        "When applied", options=[w.value for w in WaitPolicy if can_undo or w != WaitPolicy.UNDO]
    )


def version_field(offers: Sequence[ChartVersion], reference: str, default: str) -> Field:
    known = [offer.version for offer in offers if offer.reference == reference]
    hint = f"Newest first: {', '.join(known[:5])}" if known else "Empty takes the newest"
    return Field("Version", hint, suggestions=known, default=default)


def options_in(typed: Values) -> Options:
    return Options(
        WaitPolicy(typed["wait"]),
        typed["timeout"],
        hooks=typed.get("hooks") != "skip",
        description=typed.get("description", ""),
        skip_crds=typed.get("crds") == "skip",
        keep_history=typed.get("history") == "keep",
    )


class ValuesEditor:
    """Keeps what was last previewed, for when the user steps back to the form."""

    def __init__(self, host: Host, title: str, text: str) -> None:
        self.host, self.title, self._own = host, title, text

    async def edit(self, chart: Chart, attempt: Callable[[str], Awaitable[bool]]) -> bool:
        # As comments, since a default that is given is pinned, and outlives the chart's next one.
        lines = plain(chart.text("values.yaml"), multiline=True).splitlines()
        shown = [*lines[:MOST_DEFAULT_LINES], *(["…"] if lines[MOST_DEFAULT_LINES:] else [])]
        defaults = "".join(f"\n# {line}".rstrip() for line in [f"The defaults of {chart}:", *shown])

        async def remembering(text: str) -> bool:
            self._own = text.removesuffix(f"{defaults}\n")
            return await attempt(text)

        card = Card(self.title, ["Give only what differs from the chart's defaults."])
        return await edit_text(self.host, card, f"{self._own}{defaults}\n", remembering)


async def install(host: Host, chosen: ChartVersion | None = None) -> bool:
    client = host.session.writer()

    async def look() -> tuple[Helm, list[ChartVersion]]:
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
            "chart": Field("Chart", CHART_HINT, references),
            "version": version_field(offers, reference, version),
            "name": Field(
                "Name", default=reference.rstrip("/").rpartition("/")[2].partition(":")[0]
            ),
            "namespace": Field("Namespace", "Created if missing", namespaces, default=home),
            "wait": wait_field(can_undo=True),
            "timeout": TIMEOUT,
            "crds": Field("CRDs in crds/", options=["install", "skip"]),
            "description": DESCRIPTION,
        }

    async def attempt(typed: Values) -> bool:
        options, address = (
            options_in(typed),
            Address(typed["namespace"], typed["name"], driver),
        )
        connection = HelmTarget(helm, client, address)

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


async def upgrade(host: Host, line: ReleaseRow) -> None:
    client, address = host.session.writer(), line.release.address

    async def look() -> tuple[Helm, Payload, list[ChartVersion]]:
        helm, running = await asyncio.gather(Helm.find(), line.release.running.read(client))
        return helm, running, await versions_of(helm, running.summary.chart)

    helm, running, offers = await waiting_for(host, look, "Asking helm…")
    connection, was = HelmTarget(helm, client, address), running.summary
    editor = ValuesEditor(host, f"Values of {address}", values_text(running.values))
    references = list(dict.fromkeys(each.reference for each in offers))
    # Two repositories can hold different charts of one name, so a guess needs to be the only one.
    likely = list({each.reference for each in offers if each.version == was.version}) or references
    hint = "Helm does not record where a chart came from: check it"
    if len(likely) != 1:
        hint = f"Choose from {', '.join(references)}" if references else CHART_HINT

    def form(typed: Values) -> dict[str, Field]:
        return {
            "chart": Field(
                "Chart", hint, references, default="" if likely[1:] else "".join(likely)
            ),
            "version": version_field(offers, typed["chart"], was.version),
            "values": Field("Values", options=[KEEP, EDIT, RESET]),
            "wait": wait_field(can_undo=True),
            "timeout": TIMEOUT,
            "hooks": HOOKS,
            "description": DESCRIPTION,
        }

    async def attempt(typed: Values) -> bool:
        options, fetch = (
            options_in(typed),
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


_COMMON = {
    "wait": wait_field(can_undo=False),
    "timeout": TIMEOUT,
    "hooks": HOOKS,
}


async def _connect(host: Host, line: ReleaseRow) -> HelmTarget:
    helm = await waiting_for(host, Helm.find, "Asking helm…")
    return HelmTarget(helm, host.session.writer(), line.release.address)


async def roll_back(host: Host, line: ReleaseRow) -> None:
    connection, release = await _connect(host, line), line.release
    by_label = {revision_label(each): each for each in release.rollback_targets}
    wanted = release.last_good if line.revision is release.newest else line.revision
    target = Field(
        "To revision", options=[*by_label], default=revision_label(wanted) if wanted else ""
    )

    async def attempt(typed: Values) -> bool:
        number, options = by_label[typed["revision"]].number, options_in(typed)
        return await offer(host, partial(previews.rollback, connection, number, options))

    title = f"Roll {release.address} back from revision {release.newest.number}"
    await ask(host, title, {"revision": target, **_COMMON}, {}, attempt)


async def uninstall(host: Host, line: ReleaseRow) -> None:
    connection = await _connect(host, line)
    gone = line.revision.status == "uninstalled"
    fates = ["delete"] if gone else ["delete", "keep"]
    history = Field(
        "History", "A kept history allows a rollback, and holds the name", options=fates
    )

    async def attempt(typed: Values) -> bool:
        options = options_in(typed)
        return await offer_removal(host, partial(previews.uninstall, connection, options))

    await ask(host, f"Uninstall {connection.address}", {"history": history, **_COMMON}, {}, attempt)
