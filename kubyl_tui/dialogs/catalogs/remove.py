"""Removes a catalog, after saying what depends on it."""

from functools import partial

from kubyl_kube.changes import Delete, Plan, Seen
from kubyl_kube.objects import name_of
from kubyl_tui.dialogs.catalogs.users import Users
from kubyl_tui.dialogs.waiting import waiting_for
from kubyl_tui.host import Host
from kubyl_tui.operators.catalog_rows import Catalog
from kubyl_tui.operators.catalog_use import keeper_of, resource_of
from widgets.details import Card

_V0 = (
    "Their operators keep running, but OLM will fail to resolve their namespaces: nothing there"
    " installs or upgrades until they name another catalog."
)
_V1 = "They keep running. One whose package no other catalog has can no longer resolve or upgrade."


def removal_cards(row: Catalog, users: Users) -> list[Card]:
    cards = users.cards([_V1 if row.is_v1 else _V0])
    if keeper := keeper_of(row.obj):
        cards.append(Card("It may come back", [keeper], "warning"))
    return [*cards, Card("No operator is removed", [f"Only the catalog of {row.source} goes."])]


async def remove(host: Host, row: Catalog) -> None:
    client, name = host.session.writer(), name_of(row.obj)
    seen = Seen.of(resource_of(row.obj), row.obj)
    users = await waiting_for(host, partial(Users.read, client, row.obj))
    plan = Plan(client, f"Remove {seen.ref}", (Delete(seen),), (users.no_others(client),))
    word = name if users.found or users.unread else ""
    await host.propose(plan, removal_cards(row, users), prod_word=name, word=word)
