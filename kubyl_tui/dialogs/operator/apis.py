"""An operator's APIs, as a list to drill into."""

from kubyl_kube.objects import text_at
from kubyl_tui.actions import Action
from kubyl_tui.daytwo.api_rows import ApiRow, InstanceCounts, apis_subject
from kubyl_tui.daytwo.apis import apis_of
from kubyl_tui.dialogs.listing import open_pane
from kubyl_tui.dialogs.operator.instance_writes import create_instance
from kubyl_tui.dialogs.operator.instances import show_instances
from kubyl_tui.host import Host
from kubyl_tui.operators.join import Operator
from kubyl_tui.panes.pane import Pane
from widgets.details import Block, Card, Facts


def _details(host: Host, row: ApiRow) -> list[Block]:
    api, count = row.api, row.count
    cards: list[Block] = []
    if count.error:
        cards.append(Card("Its instances could not be counted", [count.error], "unknown"))
    if api.internal:
        cards.append(Card("The operator's author marks this kind as internal", tone="muted"))
    facts = [
        ("Kind", api.kind),
        ("Group", api.group),
        ("Versions", ", ".join(api.versions)),
        ("Counted in", count.scope and f"{count.scope} only"),
        ("About", text_at(api.described, "description")),
    ]
    return [*cards, Facts(text_at(api.described, "displayName") or api.kind, facts)]


def apis_pane(op: Operator) -> Pane[ApiRow]:
    async def instances(host: Host, row: ApiRow) -> None:
        await show_instances(host, op, row.api)
        InstanceCounts.of(host.cache).nudge()

    async def create(host: Host, row: ApiRow) -> None:
        await create_instance(host, op, row.api)
        InstanceCounts.of(host.cache).nudge()

    return Pane(
        apis_subject(op),
        _details,
        documents=lambda row: [op.csv],
        actions=(
            Action("instances", "enter", "Instances", instances, "List this kind's instances"),
            Action("instance.create", "c", "Create", create, "Make one of this kind", writes=True),
        ),
    )


async def show_apis(host: Host, op: Operator) -> None:
    InstanceCounts.of(host.cache).want(apis_of(op.csv))
    await open_pane(host, f"APIs of {op.package} {op.version}", apis_pane(op))
