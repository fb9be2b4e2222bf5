"""The plans that make, change and delete an extension."""

from functools import partial

from kubyl_kube.changes import Create, Delete, Plan, Premise, ReplaceSpec, Seen, Step
from kubyl_kube.client import Client
from kubyl_kube.kinds import NAMESPACES, SERVICE_ACCOUNTS
from kubyl_kube.objects import new
from kubyl_tui.extensions.contents import Catalog
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.extensions.holdings import beyond, holdings
from kubyl_tui.extensions.kinds import CLUSTER_CATALOGS, CLUSTER_EXTENSIONS
from kubyl_tui.extensions.removal import Removal, removal_of
from kubyl_tui.extensions.resolution import selected
from kubyl_tui.extensions.review import ChangeReview
from kubyl_tui.extensions.rollout import Rollout, rollout_of
from kubyl_tui.extensions.store import digest_of
from kubyl_tui.review.findings import Level, Unread, gravest_first
from kubyl_tui.review.reading import find


async def creation(client: Client, review: ChangeReview, needs_account: bool | None) -> Plan:
    """Adds to the review what the extension needs besides its bundle."""
    extension = review.extension
    steps: list[Step] = [Create(CLUSTER_EXTENSIONS, extension.obj)]
    for name in filter(None, dict.fromkeys((extension.namespace, extension.watch_namespace))):
        found = await find(client, NAMESPACES.ref(name))
        if isinstance(found, Unread):
            message = f"Could not check that the namespace {name} exists: {found.why}."
            review.note(Level.UNCHECKED, "namespace", message)
        elif not found and name == extension.namespace:
            steps.insert(0, Create(NAMESPACES, new(NAMESPACES, name), exists_ok=True))
        elif not found:
            message = f"The watch namespace {name} does not exist. OLM v1 retries until it does."
            review.note(Level.WARNING, "watch-namespace", message)
    if needs_account is False:
        review.note(Level.INFO, "account", "OLM v1 installs it with cluster-admin's rights.")
    elif extension.account:
        ref = SERVICE_ACCOUNTS.ref(extension.account, extension.namespace)
        needs = "must be able to create the whole bundle and grant its permissions"
        if await find(client, ref) is None:
            review.note(Level.WARNING, "account", f"{ref} does not exist. Make it: it {needs}.")
        else:
            review.note(Level.UNCHECKED, "account", f"{ref} {needs}, which was not checked.")
    review.findings = gravest_first(review.findings)
    premise = Premise(partial(_changed_catalogs, client, review))
    return Plan(client, f"Install {extension.package}", tuple(steps), (premise,))


def change(client: Client, title: str, review: ChangeReview) -> Plan:
    extension = review.extension

    async def objections() -> list[str]:
        # An upgrade that the controller makes by itself leaves the generation as it was.
        now = Extension(await client.find(CLUSTER_EXTENSIONS.ref(extension.name)) or extension.obj)
        moved = [f"it now runs {now.version}"] if now.installed != extension.installed else []
        more = beyond(await holdings(client, review.dropped), review.losses)
        more += (await review.taken_along(client)).beyond(review.account)
        rollout = await rollout_of(client, now)
        if isinstance(rollout, Rollout) and rollout != review.rollout:
            moved.append(f"revision {rollout.revision} is now rolling out")
        elif isinstance(rollout, Unread) and not review.rollout:
            moved.append(f"a revision may now be rolling out ({rollout.why})")
        return [*moved, *more, *await _changed_catalogs(client, review)]

    step = ReplaceSpec(Seen.of(CLUSTER_EXTENSIONS, extension.obj), extension.obj["spec"])
    return Plan(client, title, (step,), (Premise(objections),))


async def _changed_catalogs(client: Client, review: ChangeReview) -> list[str]:
    """A new catalog, or a new priority, can make OLM v1 choose another bundle."""
    if review.catalogs is None:
        return []
    listed = (Catalog(obj, None) for obj in await client.list_all(CLUSTER_CATALOGS))
    shown, now = (
        {(each.name, each.priority, digest_of(each.obj)) for each in catalogs}
        for catalogs in (review.catalogs, selected(review.extension, listed))
    )
    return sorted({f"ClusterCatalog {name} has changed" for name, _, _ in shown ^ now})


def deletion(client: Client, extension: Extension, shown: Removal) -> Plan:
    async def objections() -> list[str]:
        return (await removal_of(client, extension)).beyond(shown)

    step = Delete(Seen.of(CLUSTER_EXTENSIONS, extension.obj))
    return Plan(client, f"Delete extension {extension.name}", (step,), (Premise(objections),))
