"""Edits a catalog, in a form or as YAML."""

from functools import partial

from kubyl_kube.changes import Patch, Plan, ReplaceSpec, Seen, Step
from kubyl_kube.documents import parse, to_yaml
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig, name_of
from kubyl_tui.dialogs.catalogs.fields import CLUSTER_CATALOG_FIELDS, source_fields
from kubyl_tui.dialogs.catalogs.users import Users
from kubyl_tui.dialogs.editor import edit_text
from kubyl_tui.dialogs.forms import Fields, Values, ask, waiting_for
from kubyl_tui.host import Host
from kubyl_tui.operators.catalog_rows import Catalog
from kubyl_tui.operators.catalog_specs import ADDRESS, IMAGE, differences, spec_patch, values_of
from kubyl_tui.operators.catalog_use import keeper_of, resource_of
from widgets.details import Block, Card, Facts

_COSMETIC = ("displayName", "publisher", "description", "icon")
_V0 = "Automatic ones upgrade at once if it then has something newer. If it breaks, they are stuck."
_V1 = "Those that are not pinned upgrade at once if it then has something newer."


async def _current(host: Host, row: Catalog) -> tuple[Json, Seen]:
    """Its spec, read for each attempt so that another's change does not cost what was typed."""
    resource = resource_of(row.obj)
    now = await waiting_for(host, partial(host.session.writer().get, resource.ref_to(row.obj)))
    return dig(now, "spec", default={}), Seen.of(resource, now)


async def edit(host: Host, row: Catalog) -> None:
    values = values_of(row.obj)
    types = list(dict.fromkeys([IMAGE, ADDRESS, values.get("type", IMAGE)]))
    fields: Fields = CLUSTER_CATALOG_FIELDS if row.is_v1 else partial(source_fields, types=types)

    async def attempt(typed: Values) -> bool:
        patch = spec_patch(row.obj, typed)
        spec, seen = await _current(host, row)
        changed = differences(spec, patch, merge=True)
        return await _propose(host, row, Patch(seen, {"spec": patch}), changed)

    await ask(host, f"Edit {resource_of(row.obj).ref_to(row.obj)}", fields, values, attempt)


async def edit_yaml(host: Host, row: Catalog) -> None:
    async def attempt(text: str) -> bool:
        documents = parse(text, "the spec")
        if not (len(documents) == 1 and isinstance(documents[0], dict) and documents[0]):
            raise BadInput("The spec must be one mapping.")
        spec, seen = await _current(host, row)
        changed = differences(spec, documents[0], merge=False)
        return await _propose(host, row, ReplaceSpec(seen, documents[0]), changed)

    heading = Card(f"The spec of {resource_of(row.obj).ref_to(row.obj)}")
    await edit_text(host, heading, to_yaml(dig(row.obj, "spec", default={})), attempt)


async def _propose(host: Host, row: Catalog, step: Step, changed: dict[str, str]) -> bool:
    if not changed:
        raise BadInput("Nothing is changed.")
    client = host.session.writer()
    summary: list[Block] = [Facts("Changes", list(changed.items()))]
    if any(field.partition(".")[0] not in _COSMETIC for field in changed):
        users = await waiting_for(host, partial(Users.read, client, row.obj))
        summary += users.cards([_V1 if row.is_v1 else _V0])
    if keeper := keeper_of(row.obj):
        summary.append(Card("The change may be undone", [keeper], "warning"))
    plan = Plan(client, f"Edit {step.targets[0].ref}", (step,))
    return await host.propose(plan, summary, prod_word=name_of(row.obj))
