"""The live list of one kind's instances."""

from dataclasses import replace
from functools import partial

from kubyl_kube.objects import (
    Resource,
    conditions_of,
    controller_of,
    is_deleting,
    key_of,
    kind_and_name,
    qualified,
)
from kubyl_tui.actions import Action, Permission
from kubyl_tui.daytwo.apis import Api
from kubyl_tui.daytwo.instance_rows import Instance, finalizers_of, instances_subject
from kubyl_tui.dialogs.forms import waiting_for
from kubyl_tui.dialogs.listing import open_pane
from kubyl_tui.dialogs.operator import instance_writes as writes
from kubyl_tui.dialogs.operator.condition import condition_facts
from kubyl_tui.host import Host
from kubyl_tui.operators.join import Operator
from kubyl_tui.panes.pane import Pane
from kubyl_tui.revisions.masking import masked
from widgets.details import Block, Card, Facts


def _details(host: Host, row: Instance) -> list[Block]:
    obj = row.obj
    owner = controller_of(obj)
    facts = [
        ("Controlled by", kind_and_name(owner) if owner else ""),
        ("Finalizers", finalizers_of(obj)),
        ("Spec", row.spec_text),
    ]
    return [
        Card(row.status, [row.message] if row.message else [], row.tone),
        condition_facts("Conditions", conditions_of(obj), host.now()),
        Facts(qualified(*key_of(obj)), facts),
    ]


def instances_pane(op: Operator, api: Api, resource: Resource) -> Pane[Instance]:
    def may(verb: str, host: Host, row: Instance) -> list[Permission]:
        return [Permission(verb, resource, *key_of(row.obj))]

    async def edit(host: Host, row: Instance, outside: bool = False) -> None:
        await writes.edit_instance(host, op, api, resource.ref_to(row.obj), outside=outside)

    editing = Action(
        "instance.edit", "e", "Edit", edit, "Its YAML", writes=True, needs=partial(may, "patch")
    )
    return Pane(
        instances_subject(op, resource),
        _details,
        documents=lambda row: [masked(row.obj)],
        actions=(
            editing,
            replace(
                editing,
                id="instance.edit_outside",
                key="E",
                run=partial(edit, outside=True),
                help="In $KUBE_EDITOR or $EDITOR",
                in_footer=False,
            ),
            Action(
                "instance.delete",
                "ctrl+d",
                "Delete",
                lambda host, row: writes.delete_instance(host, op, resource, row.obj),
                "Delete it, after a summary",
                when=lambda row: not is_deleting(row.obj),
                writes=True,
                needs=partial(may, "delete"),
            ),
        ),
        tab_actions=(
            Action(
                "instance.create",
                "c",
                "Create",
                lambda host, _: writes.create_instance(host, op, api),
                "Make one of this kind",
                writes=True,
            ),
        ),
    )


async def show_instances(host: Host, op: Operator, api: Api) -> None:
    resource = await waiting_for(host, lambda: api.resolve(host.session.source), "Looking it up…")
    title = f"{api.kind} instances · {resource.api_version}"
    await open_pane(host, title, instances_pane(op, api, resource))
