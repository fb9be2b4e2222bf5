"""What is checked on the cluster before a repair stops an operator."""

import asyncio
from contextlib import suppress
from functools import partial

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.objects import (
    Json,
    Resource,
    kind_and_name,
    mappings_at,
    name_of,
    namespace_of,
    owners_of,
    qualified,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.doctor import offers
from kubyl_tui.doctor.edits import Doubt, Guard
from kubyl_tui.doctor.findings import MOST_NAMED, Level
from kubyl_tui.doctor.scene import Answer
from kubyl_tui.operators.catalog_use import catalog_of
from kubyl_tui.operators.csvs import described_crds
from kubyl_tui.operators.kinds import CSVS, PACKAGE_MANIFESTS, SUBSCRIPTIONS
from kubyl_tui.operators.package_manifests import places_for
from kubyl_tui.operators.plans import csv_names
from widgets.several import several

_STAYS_DOWN = "so the operator would not come back"


def before_stopping(doomed: list[Json], subscriptions: list[Json]) -> list[Guard]:
    """For deleting these CSVs, which these Subscriptions are to bring back."""
    offered = [partial(_in_channel, each) for each in subscriptions]
    return [*offered, partial(_own_no_instances, doomed)]


async def _channel(subscription: Json, client: Client) -> Json:
    fields = f"metadata.name={text_at(subscription, 'spec', 'name')}"
    for namespace in places_for(subscription):
        if packages := await client.list_all(PACKAGE_MANIFESTS, namespace, fields=fields):
            return offers.own_channel(offers.own_package(packages, subscription), subscription)
    return {}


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
    head, entries = text_at(channel, "currentCSV"), offers.entries_in(channel)
    if not channel:
        return [Doubt(f"{catalog} does not offer {name} in its channel, {_STAYS_DOWN}.", True)]
    if not start:
        return [Doubt(f"The newest version in its channel is {head}.")]
    if start == head or start in entries:
        return []
    if entries:
        return [Doubt(f"Its channel in {catalog} no longer has {start}, {_STAYS_DOWN}.", True)]
    return [Doubt(f"Whether {catalog} still offers {start} is unknown: it lists only {head}.")]


async def blockers(source: Source, plan: Json) -> Answer:
    """OLM names only the first thing that it refuses. The review finds them all."""
    from kubyl_tui.review.plan_review import review_plan

    try:
        findings = (await review_plan(source, plan)).findings
    except (TypeError, AttributeError, LookupError):  # An edited dump must not cost the others.
        return Answer(refusal=f"{kind_and_name(plan)} is too misshapen to review")
    return Answer(
        [{"text": f"{f.subject}: {f.message}"} for f in findings if f.level == Level.BLOCKER],
        complete=all(each.level != Level.UNCHECKED for each in findings),
    )


async def would_pass(plan: Json, client: Client) -> list[Doubt]:
    found = await blockers(client, plan)
    if found.objects or found.complete:
        first = found.objects[:MOST_NAMED]
        return [Doubt(f"It would fail again. {each['text']}", refuses=True) for each in first]
    return [Doubt("The review could not check all of the plan, so it may fail again.")]


async def head_would_pass(plan: Json, subscription: Json, client: Client) -> list[Doubt]:
    """The newest version may be the very one that failed. Only a later one may have been mended."""
    with suppress(KubeError):
        head = text_at(await _channel(subscription, client), "currentCSV")
        if head not in csv_names(plan):
            return []
    return await would_pass(plan, client)


async def _own_no_instances(csvs: list[Json], client: Client) -> list[Doubt]:
    """Some operators make an instance that they own, which would be collected with the CSV."""
    doomed = {(CSVS.kind, name_of(csv)) for csv in csvs} | {
        ("Deployment", text_at(each, "name"))
        for csv in csvs
        for each in mappings_at(csv, "spec", "install", "spec", "deployments")
    }

    def goes(obj: Json) -> bool:
        return any(
            (text_at(owner, "kind"), text_at(owner, "name")) in doomed
            or text_at(owner, "apiVersion") + text_at(owner, "kind")
            == SUBSCRIPTIONS.api_version + SUBSCRIPTIONS.kind
            for owner in owners_of(obj)
        )

    async def doubts(owned: Json) -> list[Doubt]:
        plural, _, group = text_at(owned, "name").partition(".")
        resource = Resource(group, text_at(owned, "version"), plural, text_at(owned, "kind"))
        try:
            instances = await client.list_all(resource, namespace_of(csvs[0]))
        except NotServed:
            return []
        except KubeError as error:
            return [Doubt(f"Whether the CSV owns any {resource.kind} is unknown: {error}")]
        lost = [kind_and_name(each) for each in instances if goes(each)]
        text = f"{several(lost)} would be deleted with its owner. Remove that ownerReference first."
        return [Doubt(text, refuses=True)] if lost else []

    # Half-way through an upgrade, the version that either CSV names may be the one that is served.
    owned = [each for csv in csvs for each in described_crds(csv, "owned")]
    return [doubt for found in await asyncio.gather(*map(doubts, owned)) for doubt in found]
