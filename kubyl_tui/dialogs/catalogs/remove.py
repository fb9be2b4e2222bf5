"""Removes a catalog, after saying what depends on it."""

from functools import partial

from kubyl_kube.changes import Delete, Plan, Seen
from kubyl_kube.objects import name_of
from kubyl_tui.dialogs.catalogs.users import Users
from kubyl_tui.dialogs.deletion import FINDING_LOSSES, account_cards
from kubyl_tui.dialogs.waiting import waiting_for
from kubyl_tui.domain.deletion import Account, account_and_premise
from kubyl_tui.host import Host
from kubyl_tui.operators.bookkeeping import made_by_olm
from kubyl_tui.operators.catalog_rows import Catalog
from kubyl_tui.operators.catalog_use import keeper_of, resource_of
from widgets.details import Card

_V0 = (
    "Their operators keep running, but OLM will fail to resolve their namespaces: nothing there"
    " installs or upgrades until they name another catalog."
)
_V1 = "They keep running. One whose package no other catalog has can no longer resolve or upgrade."


def removal_cards(row: Catalog, users: Users, account: Account) -> list[Card]:
    cards = users.cards([_V1 if row.is_v1 else _V0])
    if keeper := keeper_of(row.obj):
        cards.append(Card("It may come back", [keeper], "warning"))
    cards += account_cards(account)
    if not account.needs_typed_name:
        cards.append(Card("No operator is removed", [f"Only the catalog of {row.source} goes."]))
    return cards


async def remove(host: Host, row: Catalog) -> None:
    client, name = host.session.writer(), name_of(row.obj)
    seen = Seen.of(resource_of(row.obj), row.obj)
    users = await waiting_for(host, partial(Users.read, client, row.obj))
    reckon = partial(account_and_premise, client, [row.obj], made_by_olm)
    account, premise = await waiting_for(host, reckon, FINDING_LOSSES)
    plan = Plan(client, f"Remove {seen.ref}", (Delete(seen),), (users.no_others(client), premise))
    word = name if users.found or users.unread or account.needs_typed_name else ""
    await host.propose(plan, removal_cards(row, users, account), prod_word=name, word=word)
