"""Catalogs of either OLM: whether one is serving, who depends on it, and what it offers."""

from collections.abc import Iterable
from typing import NamedTuple

from kubyl_kube.feed import Query
from kubyl_kube.objects import (
    Json,
    Key,
    Resource,
    condition,
    controller_of,
    dig,
    is_deleting,
    is_true,
    key_of,
    name_of,
    namespace_of,
    qualified,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.olm import queries
from kubyl_tui.olm.kinds import PACKAGE_MANIFESTS
from kubyl_tui.olm.v1 import kinds as v1
from widgets.tones import Tone

_STATES: dict[str, tuple[str, Tone]] = {
    "READY": ("Ready", "good"),
    "IDLE": ("Idle", "muted"),
    "CONNECTING": ("Connecting", "busy"),
    "TRANSIENT_FAILURE": ("Unreachable", "error"),
    "SHUTDOWN": ("Shut down", "error"),
    "": ("Unknown", "muted"),
}


class Health(NamedTuple):
    status: str
    tone: Tone
    message: str = ""


def connection_state(catalog: Json) -> str:
    return text_at(catalog, "status", "connectionState", "lastObservedState")


def source_health(catalog: Json) -> Health:
    state, message = connection_state(catalog), text_at(catalog, "status", "message")
    # OLM clears the reason at each sync, and a sync that fails leaves the last state as it was.
    if (reason := text_at(catalog, "status", "reason")) and state in ("", "READY"):
        said = message or reason
        return Health("Degraded", "warning", said) if state else Health("Failed", "error", said)
    return Health(*_STATES.get(state, (state, "warning")), message)


def cluster_catalog_health(catalog: Json) -> Health:
    """`Progressing=True` with the reason `Succeeded` means that nothing is in progress.

    `Serving` stays true while an update fails.
    """
    progress, serving = condition(catalog, "Progressing"), is_true(catalog, "Serving")
    message, generation = text_at(progress, "message"), dig(catalog, "metadata", "generation")
    if is_deleting(catalog):
        return Health("Deleting", "busy")
    if text_at(catalog, "spec", "availabilityMode") == "Unavailable":
        if serving:
            return Health("Turning off", "busy")
        return Health("Turned off", "muted", "Its availabilityMode is Unavailable.")
    if not (progress or serving) or (
        generation and dig(progress, "observedGeneration", default=generation) != generation
    ):
        return Health("Unpacking", "busy", "catalogd has not reported on this spec yet.")
    blocked = progress.get("status") == "False"
    if blocked or progress.get("reason") == "Retrying":
        if serving:
            return Health(
                "Update failing",
                "warning",
                f"{message}\nThe catalog's last content is still served.",
            )
        return Health("Blocked" if blocked else "Retrying", "error", message)
    if serving:
        return Health("Serving", "good")
    return Health("Not serving", "error", text_at(condition(catalog, "Serving"), "message"))


def is_cluster_catalog(catalog: Json) -> bool:
    return catalog.get("kind") == v1.CLUSTER_CATALOGS.kind


def resource_of(catalog: Json) -> Resource:
    return (v1.CATALOGS if is_cluster_catalog(catalog) else queries.CATALOG_SOURCES).resource


def users_of(catalog: Json) -> Query:
    """The query for the kind that can depend on this catalog."""
    return v1.EXTENSIONS if is_cluster_catalog(catalog) else queries.SUBSCRIPTIONS


def offer_of(subscription: Json) -> tuple[str, ...]:
    """Its package, and its catalog's namespace and name."""
    return text_at(subscription, "spec", "name"), *catalog_of(subscription)


def catalog_of(subscription: Json) -> Key:
    return text_at(subscription, "spec", "sourceNamespace"), text_at(subscription, "spec", "source")


def dependents(catalog: Json, candidates: Iterable[Json]) -> list[Json]:
    """The Subscriptions that name the catalog, or the extensions whose selector matches it."""
    if is_cluster_catalog(catalog):
        from kubyl_tui.olm.v1.extension import Extension  # Not needed for the first frame.

        return sorted((obj for obj in candidates if Extension(obj).selects(catalog)), key=key_of)
    key = key_of(catalog)
    return sorted((obj for obj in candidates if catalog_of(obj) == key), key=key_of)


def names_of(objects: Iterable[Json]) -> list[str]:
    return [qualified(*key_of(obj)) for obj in objects]


def keeper_of(catalog: Json) -> str:
    """What undoes a change made by hand, as a sentence; empty if nothing is known to."""
    manager = text_at(catalog, "metadata", "annotations", "operatorframework.io/managed-by")
    if manager == "marketplace-operator":
        return (
            "OpenShift restores its default catalogs. To be rid of this one, disable it in"
            " spec.sources of the OperatorHub named cluster."
        )
    owner = controller_of(catalog)
    return f"{owner.get('kind')} {owner.get('name')} controls it." if owner else ""


def offering_catalog(package: Json) -> Key:
    status = package.get("status")
    return text_at(status, "catalogSourceNamespace"), text_at(status, "catalogSource")


def places_for(subscription: Json) -> list[str]:
    """A cluster shows global catalogs in every namespace; a dump has them only in their own."""
    return list(
        dict.fromkeys(filter(None, (namespace_of(subscription), catalog_of(subscription)[0])))
    )


async def find_package(source: Source, namespace: str, catalog: Key, name: str) -> Json | None:
    """As `namespace` sees it. A GET by name would answer from any catalog that has the name."""
    labels = f"catalog={catalog[1]},catalog-namespace={catalog[0]}"
    for manifest in await source.list_all(
        PACKAGE_MANIFESTS, namespace, labels=labels, fields=f"metadata.name={name}"
    ):
        if (offering_catalog(manifest), name_of(manifest)) == (catalog, name):
            return manifest
    return None
