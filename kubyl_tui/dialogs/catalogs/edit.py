"""Edits a catalog, in a form or as YAML."""

from functools import partial

from kubyl_kube.changes import Patch, Plan, Seen
from kubyl_kube.documents import parse, to_yaml
from kubyl_kube.errors import BadInput, Changed
from kubyl_kube.objects import Json, dig, name_of, namespace_of, uid_of
from kubyl_tui.daytwo import cautions, edits
from kubyl_tui.dialogs.catalogs.fields import CLUSTER_CATALOG_FIELDS, reach_card, source_fields
from kubyl_tui.dialogs.catalogs.users import Users
from kubyl_tui.dialogs.editor import edit_text
from kubyl_tui.dialogs.forms import Fields, Values, ask, waiting_for
from kubyl_tui.host import Host
from kubyl_tui.operators.catalog_rows import Catalog
from kubyl_tui.operators.catalog_specs import ADDRESS, IMAGE, spec_patch, values_of
from kubyl_tui.operators.catalog_use import keeper_of, resource_of
from widgets.details import Block, Card, Facts

_COSMETIC = ("displayName", "publisher", "description", "icon")
_CONTENT = ("sourceType", "image", "address", "configMap", "secrets", "grpcPodConfig")
_V0 = "Automatic ones upgrade at once if it then has something newer."
_V1 = "Those that are not pinned upgrade at once if it then has something newer."


async def edit(host: Host, row: Catalog) -> None:
    values = values_of(row.obj)
    types = list(dict.fromkeys([IMAGE, ADDRESS, values.get("type", IMAGE)]))
    fields: Fields = CLUSTER_CATALOG_FIELDS if row.is_v1 else partial(source_fields, types=types)

    async def attempt(typed: Values) -> bool:
        return await _propose(host, row, spec_patch(row.obj, typed))

    await ask(host, f"Edit {resource_of(row.obj).ref_to(row.obj)}", fields, values, attempt)


async def edit_yaml(host: Host, row: Catalog) -> None:
    opened = dig(row.obj, "spec", default={})

    async def attempt(text: str) -> bool:
        documents = parse(text, "the spec")
        if not (len(documents) == 1 and isinstance(documents[0], dict) and documents[0]):
            raise BadInput("The spec must be one mapping.")
        return await _propose(host, row, edits.merge_patch(opened, documents[0]))

    title = f"The spec of {resource_of(row.obj).ref_to(row.obj)}"
    heading = Card(title, ["Only the fields that you change are written."])
    await edit_text(host, heading, to_yaml(opened), attempt)


async def _propose(host: Host, row: Catalog, patch: Json) -> bool:
    """It is read again for each attempt, so that another's change does not cost what was typed."""
    client, ref = host.session.writer(), resource_of(row.obj).ref_to(row.obj)
    now = await waiting_for(host, partial(client.find, ref))
    if now is None or uid_of(now) != uid_of(row.obj):
        raise Changed(f"{ref} was deleted while you were editing it.")
    opened, spec = (dig(obj, "spec", default={}) for obj in (row.obj, now))
    if not (changed := edits.describe(patch, spec)):
        raise BadInput("Nothing is changed.")
    summary: list[Block] = [Card(*each) for each in cautions.on_overwriting(patch, opened, spec)]
    summary.append(Facts("Changes", changed))
    premises = []
    if not row.is_v1 and patch.keys() & _CONTENT:
        summary.append(reach_card(namespace_of(now)))
    if patch.keys() - _COSMETIC:
        users = await waiting_for(host, partial(Users.read, client, now))
        summary += users.cards([_V1 if row.is_v1 else _V0])
        premises.append(users.no_others(client))
    if keeper := keeper_of(now):
        summary.append(Card("The change may be undone", [keeper], "warning"))
    step = Patch(Seen.of(ref.resource, now), {"spec": patch})
    plan = Plan(client, f"Edit {ref}", (step,), tuple(premises))
    return await host.propose(plan, summary, prod_word=name_of(now))
