"""The steps around an OpenShift upgrade, which need the catalogs' images."""

from collections.abc import Sequence

from kubyl_tui.features.readiness.subjects import STEPS, NumberedStep, tone_of
from kubyl_tui.features.readiness.survey import Survey
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.shell.actions import Action
from kubyl_tui.shell.forms import Field, Values, ask
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.live_screen import open_pane
from kubyl_tui.shell.pane import Pane
from kubyl_tui.shell.registries import with_reader
from kubyl_tui.shell.waiting import Report
from widgets.details import Block, Card

_HINT = "An image, folder or file. Left empty, a tag such as v4.20 becomes the target's."


def _details(host: Host, row: NumberedStep) -> list[Block]:
    step = row[1]
    title = f"{step.when.capitalize()} the cluster upgrade: {step.name} {step.route}"
    blocks: list[Block] = [Card(title, [step.message], tone_of(step))]
    return [*blocks, Card("To review the hops", [step.command])] if step.command else blocks


def _notes(host: Host, rows: Sequence[NumberedStep]) -> list[Block]:
    plan = Survey.of(host.cache).plan
    return [Card("Catalogs", plan.notes, "muted")] if plan and plan.notes else []


PANE = Pane(STEPS, _details, None, banner=_notes)


async def _open(host: Host, row: None) -> None:
    survey = Survey.of(host.cache)

    async def show(values: Values) -> None:
        async def work(reader: CatalogReader, report: Report) -> None:
            place = values["catalog"].strip()
            await survey.make_plan(reader, await reader.catalog_at(place) if place else None)

        await with_reader(host, work, "Reading the catalogs…")
        await open_pane(host, f"Steps to {survey.target}", PANE)

    fields = {"catalog": Field("Next catalog", _HINT)}
    await ask(
        host, f"Plan the upgrade to {survey.target}", lambda _: fields, {}, show, submit="plan"
    )


PLAN: Action[None] = Action(
    "readiness.plan", "J", "Plan", _open, "List what to upgrade before and after the cluster"
)
