"""Removes a catalog, after saying what depends on it."""

from dataclasses import dataclass
from functools import partial

from kubyl_kube.changes import Delete, Plan, Precondition, Seen
from kubyl_kube.client import Client
from kubyl_kube.errors import Forbidden, NotServed
from kubyl_kube.objects import Json, key_of, name_of, namespace_of, qualified, text_at
from kubyl_kube.source import list_widest
from kubyl_tui.domain.deletion import Account, account_and_precondition
from kubyl_tui.features.catalogs.subject import CatalogRow
from kubyl_tui.olm.catalogs import (
    dependents,
    is_cluster_catalog,
    keeper_of,
    names_of,
    resource_of,
    users_of,
)
from kubyl_tui.olm.join import requested_approval
from kubyl_tui.olm.kinds import made_by_olm
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.shell.deletion import FINDING_LOSSES, account_cards
from kubyl_tui.shell.host import Host
from kubyl_tui.shell.waiting import waiting_for
from widgets.details import Card
from widgets.words import counted, first_of

MOST_NAMED = 50
_V0 = (
    "Their operators keep running, but OLM will fail to resolve their namespaces: nothing there"
    " installs or upgrades until they name another catalog."
)
_V1 = (
    "The extensions keep running. If no other catalog has an extension's package, that "
    "extension can no longer resolve or upgrade."
)


@dataclass(frozen=True)
class Users:
    catalog: Json
    found: list[Json]
    unread: str
    """Why there may be more."""

    @classmethod
    async def read(cls, client: Client, catalog: Json) -> "Users":
        resource, listed = users_of(catalog).resource, list[Json]()
        try:
            list_in = partial(client.list_all, resource)
            listed, refusal = await list_widest(list_in, resource, "", namespace_of(catalog))
        except NotServed:
            refusal = None
        except Forbidden as error:
            refusal = error
        return cls(catalog, dependents(catalog, listed), str(refusal or ""))

    def cards(self, effects: list[str]) -> list[Card]:
        """`effects` is what the change does to them."""
        kind, cards = users_of(self.catalog).resource.kind, []
        depend = "depend on" if len(self.found) > 1 else "depends on"
        verb = "can draw on" if is_cluster_catalog(self.catalog) else depend
        if self.found:
            lines = first_of(list(map(self._line, self.found)), MOST_NAMED)
            title = f"{counted(len(self.found), kind)} {verb} it"
            cards.append(Card(title, [*effects, *lines], "warning"))
        if self.unread:
            lines = [self.unread, *([] if self.found else effects)]
            cards.append(Card(f"Not every {kind} could be checked", lines, "unknown"))
        return cards or [Card(f"No {kind} {verb} it", tone="good")]

    def _line(self, obj: Json) -> str:
        if is_cluster_catalog(self.catalog):
            extension = Extension(obj)
            about = extension.package, "pinned" if extension.pinned else "not pinned"
        else:
            about = text_at(obj, "spec", "name"), requested_approval(obj)
        return f"• {qualified(*key_of(obj))} ({', '.join(about)})"

    def no_others(self, client: Client) -> Precondition:
        async def objections() -> list[str]:
            now = await Users.read(client, self.catalog)
            added = set(names_of(now.found)) - set(names_of(self.found))
            return [f"{name} now depends on it too" for name in sorted(added)]

        return Precondition(objections)


def removal_cards(row: CatalogRow, users: Users, account: Account) -> list[Card]:
    cards = users.cards([_V1 if row.is_v1 else _V0])
    if keeper := keeper_of(row.obj):
        cards.append(Card("The catalog may be created again", [keeper], "warning"))
    cards += account_cards(account)
    if not account.needs_typed_name:
        cards.append(Card("No operator is removed", [f"Only the catalog of {row.source} goes."]))
    return cards


async def remove(host: Host, row: CatalogRow) -> None:
    client, name = host.session.writer(), name_of(row.obj)
    seen = Seen.of(resource_of(row.obj), row.obj)
    users = await waiting_for(host, partial(Users.read, client, row.obj))
    reckon = partial(account_and_precondition, client, [row.obj], made_by_olm)
    account, precondition = await waiting_for(host, reckon, FINDING_LOSSES)
    plan = Plan(
        client, f"Remove {seen.ref}", (Delete(seen),), (users.no_others(client), precondition)
    )
    word = name if users.found or users.unread or account.needs_typed_name else ""
    await host.propose(plan, removal_cards(row, users, account), prod_word=name, word=word)
