"""A Subscription as it stands: its neighbours, its namespace's plans and its package's channels."""

import asyncio
from dataclasses import dataclass, field

from kubyl_kube.client import Client
from kubyl_kube.errors import Changed, KubeError
from kubyl_kube.objects import Json, key_of, mappings_at, name_of, qualified, text_at
from kubyl_tui.operators import csvs, plans
from kubyl_tui.operators.catalog_use import catalog_of
from kubyl_tui.operators.join import requested_approval
from kubyl_tui.operators.kinds import INSTALL_PLANS, SUBSCRIPTIONS
from kubyl_tui.operators.package_manifests import find_package, places_for


@dataclass(frozen=True)
class Channel:
    name: str
    head: str
    versions: dict[str, str]
    """By CSV name."""
    deprecation: str

    def version(self, csv_name: str) -> str:
        return self.versions.get(csv_name) or csvs.split_name(csv_name)[1] or csv_name


@dataclass(frozen=True)
class Situation:
    subscription: Json = field(repr=False)
    neighbours: list[Json] = field(repr=False)
    all_plans: list[Json] = field(repr=False)
    package: Json = field(repr=False)
    """The PackageManifest; empty if `unread` says why."""
    unread: str = ""

    @property
    def channels(self) -> dict[str, Channel]:
        found = map(_channel, mappings_at(self.package, "status", "channels"))
        return {channel.name: channel for channel in found}

    @property
    def channel(self) -> str:
        """Empty if it follows the default channel, and that is not known."""
        named = text_at(self.subscription, "spec", "channel")
        return named or text_at(self.package, "status", "defaultChannel")

    @property
    def approval(self) -> str:
        return requested_approval(self.subscription)

    @property
    def waiting_plan(self) -> Json:
        latest = max(self.all_plans, key=plans.recency, default={})
        return latest if plans.awaits_approval(latest) else {}

    def neighbours_that_are(self, approval: str) -> list[str]:
        return sorted(name_of(n) for n in self.neighbours if requested_approval(n) == approval)


def _channel(listed: Json) -> Channel:
    head = text_at(listed, "currentCSV")
    versions = {text_at(e, "name"): text_at(e, "version") for e in mappings_at(listed, "entries")}
    versions[head] = text_at(listed, "currentCSVDesc", "version") or versions.get(head, "")
    return Channel(
        text_at(listed, "name"), head, versions, text_at(listed, "deprecation", "message")
    )


async def read_situation(client: Client, subscription: Json) -> Situation:
    namespace, name = key_of(subscription)
    subscriptions, all_plans, (package, unread) = await asyncio.gather(
        client.list_all(SUBSCRIPTIONS, namespace),
        client.list_all(INSTALL_PLANS, namespace),
        _package(client, subscription),
    )
    by_name = {name_of(each): each for each in subscriptions}
    if name not in by_name:
        raise Changed(f"Subscription {qualified(namespace, name)} has been deleted")
    return Situation(by_name.pop(name), list(by_name.values()), all_plans, package, unread)


async def _package(client: Client, subscription: Json) -> tuple[Json, str]:
    name, catalog = text_at(subscription, "spec", "name"), catalog_of(subscription)
    why = f"catalog {qualified(*catalog)} does not offer {name} now"
    # Its own namespace comes first, as the catalog's is often closed to the user.
    for namespace in places_for(subscription):
        try:
            if found := await find_package(client, namespace, catalog, name):
                return found, ""
        except KubeError as error:
            why = str(error)
    return {}, why
