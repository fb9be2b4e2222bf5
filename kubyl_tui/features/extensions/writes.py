"""An extension's manifest, and the plans that make, change and delete it."""

from collections.abc import Mapping
from functools import partial

from kubyl_kube.changes import Create, Delete, Plan, Precondition, ReplaceSpec, Seen, Step
from kubyl_kube.client import Client
from kubyl_kube.documents import parse
from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import NAMESPACES, SERVICE_ACCOUNTS
from kubyl_kube.objects import Json, dig, new, uid_of
from kubyl_tui.domain.findings import Level, Unread, gravest_first
from kubyl_tui.domain.reading import find
from kubyl_tui.features.extensions.removal import Removal, removal_of
from kubyl_tui.features.extensions.review import ChangeReview
from kubyl_tui.features.extensions.rollout import RollingRevision, rollout_of
from kubyl_tui.features.lookahead.v1.holdings import beyond, holdings
from kubyl_tui.olm.fbc.ranges import version_range
from kubyl_tui.olm.fbc.store import digest_of
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import ClusterCatalog
from kubyl_tui.olm.v1.extension import Extension
from kubyl_tui.olm.v1.kinds import CLUSTER_CATALOGS, CLUSTER_EXTENSIONS
from kubyl_tui.olm.v1.resolution import selected
from reconciler.names import DNS_LABEL, DNS_SUBDOMAIN, fits

ANY_CATALOG = "any catalog"


def channels_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text.replace(",", " ").split()))


def manifest(values: Mapping[str, str]) -> Json:
    """An empty value leaves its field out."""
    catalog = {
        "packageName": values["package"],
        "version": values["version"],
        "channels": list(channels_in(values["channels"])),
        "selector": values["catalog"] != ANY_CATALOG
        and {"matchLabels": {kinds.CATALOG_NAME_LABEL: values["catalog"]}},
    }
    spec = {
        "namespace": values["namespace"],
        "serviceAccount": values["account"] and {"name": values["account"]},
        "config": values["watch"]
        and {"configType": "Inline", "inline": {"watchNamespace": values["watch"]}},
        "source": {"sourceType": "Catalog", "catalog": _filled(catalog)},
    }
    return new(kinds.CLUSTER_EXTENSIONS, values["name"], spec=_filled(spec))


def _filled(fields: Mapping[str, object]) -> Json:
    return {name: value for name, value in fields.items() if value}


def one_mapping(text: str) -> Json:
    documents = [each for each in parse(text, "the text") if each is not None]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise BadInput("the text must be one YAML mapping")
    return documents[0]


def extension_in(text: str) -> Extension:
    obj, resource = one_mapping(text), kinds.CLUSTER_EXTENSIONS
    if (obj.get("apiVersion"), obj.get("kind")) != (resource.api_version, resource.kind):
        raise BadInput(f"the text must be a {resource.kind} of {resource.api_version}")
    # A pasted status would have the review take a first install for an upgrade.
    return checked(Extension({name: value for name, value in obj.items() if name != "status"}))


def checked(extension: Extension) -> Extension:
    """Refuses what the server would take and the controller then fail on, or word obscurely."""
    if not isinstance(dig(extension.obj, "spec", "source", "catalog", "version", default=""), str):
        raise BadInput("the version must be text: put it in quotes")
    version_range(extension.wanted)
    # One that was made without a namespace can never be given one.
    namespace = extension.namespace or ("managed" if uid_of(extension.obj) else "")
    for what, name, pattern, longest in (
        ("package", extension.package, DNS_SUBDOMAIN, 253),
        # The name becomes a label's value.
        ("name", extension.name, DNS_SUBDOMAIN, 63),
        ("namespace", namespace, DNS_LABEL, 63),
        ("watch namespace", extension.watch_namespace or "all", DNS_LABEL, 63),
    ):
        if not fits(name, pattern, longest):
            rule = f"up to {longest} lower-case letters, digits and inner dashes"
            raise BadInput(f"the {what} {name!r} must be {rule}" if name else f"give a {what}")
    return extension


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
        review.note(
            Level.INFO, "account", "OLM v1 installs the bundle with cluster-admin's rights."
        )
    elif extension.account:
        ref = SERVICE_ACCOUNTS.ref(extension.account, extension.namespace)
        needs = "must be able to create the whole bundle and grant its permissions"
        if await find(client, ref) is None:
            review.note(Level.WARNING, "account", f"{ref} does not exist. That account {needs}.")
        else:
            review.note(Level.UNCHECKED, "account", f"{ref} {needs}, which was not checked.")
    review.findings = gravest_first(review.findings)
    precondition = Precondition(partial(_changed_catalogs, client, review))
    return Plan(client, f"Install {extension.package}", tuple(steps), (precondition,))


def change(client: Client, title: str, review: ChangeReview) -> Plan:
    extension = review.extension

    async def objections() -> list[str]:
        # An upgrade that the controller makes by itself leaves the generation as it was.
        now = Extension(await client.find(CLUSTER_EXTENSIONS.ref(extension.name)) or extension.obj)
        moved = (
            [f"the extension now runs {now.version}"]
            if now.installed != extension.installed
            else []
        )
        more = beyond(await holdings(client, review.dropped), review.losses)
        more += (await review.taken_along(client)).beyond(review.account)
        rollout = await rollout_of(client, now)
        if isinstance(rollout, RollingRevision) and rollout != review.rollout:
            moved.append(f"revision {rollout.revision} is now rolling out")
        elif isinstance(rollout, Unread) and not review.rollout:
            moved.append(f"a revision may now be rolling out ({rollout.why})")
        return [*moved, *more, *await _changed_catalogs(client, review)]

    step = ReplaceSpec(Seen.of(CLUSTER_EXTENSIONS, extension.obj), extension.obj["spec"])
    return Plan(client, title, (step,), (Precondition(objections),))


async def _changed_catalogs(client: Client, review: ChangeReview) -> list[str]:
    """A new catalog, or a new priority, can make OLM v1 choose another bundle."""
    if review.catalogs is None:
        return []
    listed = (ClusterCatalog(obj, None) for obj in await client.list_all(CLUSTER_CATALOGS))
    shown, now = (
        {(each.name, each.priority, digest_of(each.obj)) for each in catalogs}
        for catalogs in (review.catalogs, selected(review.extension, listed))
    )
    return sorted({f"ClusterCatalog {name} has changed" for name, _, _ in shown ^ now})


def deletion(client: Client, extension: Extension, shown: Removal) -> Plan:
    async def objections() -> list[str]:
        return (await removal_of(client, extension)).beyond(shown)

    step = Delete(Seen.of(CLUSTER_EXTENSIONS, extension.obj))
    return Plan(client, f"Delete extension {extension.name}", (step,), (Precondition(objections),))
