"""What is checked on the cluster before a repair stops an operator."""

from functools import partial

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.kinds import CONFIG_MAPS, CRDS, PODS
from kubyl_kube.objects import (
    Json,
    kind_and_name,
    owners_of,
    qualified,
    text_at,
)
from kubyl_tui.domain.deletion import Account
from kubyl_tui.features.doctor import offers
from kubyl_tui.features.doctor.edits import Doubt, Guard
from kubyl_tui.features.doctor.findings import MOST_NAMED
from kubyl_tui.features.doctor.forecasts import forecast
from kubyl_tui.olm.catalogs import catalog_of, places_for
from kubyl_tui.olm.csvs import described_crds
from kubyl_tui.olm.kinds import PACKAGE_MANIFESTS, made_by_olm
from kubyl_tui.olm.packages.package import Channel, followed_channel
from widgets.words import several

_STAYS_DOWN = "so the operator would not come back"


def before_stopping(subscriptions: list[Json]) -> list[Guard]:
    """For deleting the CSVs that these Subscriptions are to bring back."""
    return [partial(_in_channel, each) for each in subscriptions]


async def _channel(subscription: Json, client: Client) -> Channel | None:
    fields = f"metadata.name={text_at(subscription, 'spec', 'name')}"
    for namespace in places_for(subscription):
        if packages := await client.list_all(PACKAGE_MANIFESTS, namespace, fields=fields):
            return followed_channel(offers.own_package(packages, subscription), subscription)
    return None


async def _in_channel(subscription: Json, client: Client) -> list[Doubt]:
    """Catalogs drop old versions, and a Subscription to one of those installs nothing."""
    name, start = (
        text_at(subscription, "spec", "name"),
        text_at(subscription, "spec", "startingCSV"),
    )
    catalog = qualified(*catalog_of(subscription))
    try:
        channel = await _channel(subscription, client)
    except KubeError as error:
        return [Doubt(f"Whether {catalog} still offers {start or name} is unknown: {error}")]
    if not channel:
        return [Doubt(f"{catalog} does not offer {name} in its channel, {_STAYS_DOWN}.", True)]
    head = channel.head_name
    if not start:
        return [Doubt(f"The newest version in the channel is {head}.")]
    if channel.lists(start):
        return []
    if channel.entries:
        return [
            Doubt(
                f"The Subscription's channel in {catalog} no longer has {start}, {_STAYS_DOWN}.",
                True,
            )
        ]
    return [Doubt(f"Whether {catalog} still offers {start} is unknown: it lists only {head}.")]


async def would_pass(plan: Json, client: Client) -> list[Doubt]:
    found = await forecast(client, plan)
    lead = (
        "The install would fail again." if found.blockers else "The install could not be rehearsed."
    )
    lines = found.blockers or found.unchecked
    return [Doubt(f"{lead} {text}", refuses=True) for text in lines[:MOST_NAMED]]


def lost_instances(deleted: list[Json], account: Account) -> list[Doubt]:
    """Some operators own an instance through their CSV or Deployment, and it would go with them."""
    owned = {
        (text_at(crd, "name").partition(".")[2], text_at(crd, "kind"))
        for csv in deleted
        for crd in described_crds(csv, "owned")
    }
    lost = [
        kind_and_name(loss.obj)
        for loss in account.losses
        if loss.identity[:2] in owned or loss.identity.kind == CRDS.kind
    ]
    text = f"{several(lost)} would be deleted with its owner. Remove that ownerReference first."
    return [Doubt(text, refuses=True)] if lost else []


def is_expendable(obj: Json) -> bool:
    """What OLM creates again, and a pod's leader lock, which goes at every restart."""
    owners = {owner.get("kind") for owner in owners_of(obj)}
    return made_by_olm(obj) or (obj.get("kind") == CONFIG_MAPS.kind and owners == {PODS.kind})


def lost_data(account: Account) -> list[Doubt]:
    lost = [f"Kubernetes would also delete {loss}." for loss in account.losses if loss.data]
    unknown = [f"This repair may also delete data. {gap}" for gap in account.unknown]
    return [Doubt(text, refuses=True) for text in (*lost, *unknown)]
