"""Who depends on a catalog, read afresh from every namespace for a preview."""

from contextlib import suppress
from dataclasses import dataclass

from kubyl_kube.changes import Premise
from kubyl_kube.client import Client
from kubyl_kube.errors import Forbidden, KubeError, NotServed
from kubyl_kube.objects import Json, key_of, namespace_of, qualified, text_at
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.operators.catalog_use import dependents, is_cluster_catalog, names_of, users_of
from kubyl_tui.operators.join import requested_approval
from widgets.counts import counted
from widgets.details import Card
from widgets.several import first_of

MOST_NAMED = 50


@dataclass(frozen=True)
class Users:
    catalog: Json
    found: list[Json]
    unread: str
    """Why there may be more."""

    @classmethod
    async def read(cls, client: Client, catalog: Json) -> "Users":
        resource, listed, unread = users_of(catalog).resource, [], ""
        try:
            listed = await client.list_all(resource)
        except NotServed:
            pass
        except Forbidden as error:
            unread = str(error)
            if resource.namespaced:
                with suppress(KubeError):
                    listed = await client.list_all(resource, namespace_of(catalog))
        return cls(catalog, dependents(catalog, listed), unread)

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

    def no_others(self, client: Client) -> Premise:
        async def objections() -> list[str]:
            now = await Users.read(client, self.catalog)
            added = set(names_of(now.found)) - set(names_of(self.found))
            return [f"{name} now depends on it too" for name in sorted(added)]

        return Premise(objections)
