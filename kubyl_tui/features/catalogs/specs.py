"""A catalog's spec as the text of a form, and back."""

import re
from collections.abc import Mapping

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig, text_at, texts_at
from kubyl_tui.domain.patches import merge_patch, merged
from kubyl_tui.olm.catalogs import is_cluster_catalog
from reconciler.names import DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, fits

IMAGE, ADDRESS, CONFIG_MAP = "Image", "Address", "ConfigMap"
AVAILABILITY = ("Available", "Unavailable")
_SOURCE_FIELDS = {IMAGE: "image", ADDRESS: "address", CONFIG_MAP: "configMap"}
_DURATION = re.compile(r"([0-9]{1,6}(\.[0-9]+)?[smh])+")
_INT32 = range(-(2**31), 2**31)
Values = Mapping[str, str]


def values_of(catalog: Json) -> dict[str, str]:
    spec = dig(catalog, "spec")
    if is_cluster_catalog(catalog):
        return {
            "source": text_at(spec, "source", "image", "ref"),
            "poll": text_at(spec, "source", "image", "pollIntervalMinutes"),
            "priority": text_at(spec, "priority"),
            "availability": text_at(spec, "availabilityMode") or AVAILABILITY[0],
        }
    kind = next((kind for kind, name in _SOURCE_FIELDS.items() if dig(spec, name)), IMAGE)
    return {
        "type": kind,
        "source": text_at(spec, _SOURCE_FIELDS[kind]),
        "poll": text_at(spec, "updateStrategy", "registryPoll", "interval"),
        "priority": text_at(spec, "priority"),
        "secrets": ", ".join(texts_at(spec, "secrets")),
        "title": text_at(spec, "displayName"),
        "publisher": text_at(spec, "publisher"),
    }


def _spec(values: Values, v1: bool) -> Json:
    """Every field that the form has, null where it is empty. Nothing is checked."""
    priority = _number(values["priority"])
    if v1:
        image = {"ref": values["source"], "pollIntervalMinutes": _number(values["poll"])}
        source = {"type": IMAGE, "image": image}
        return {"source": source, "priority": priority, "availabilityMode": values["availability"]}
    kind = values["type"]
    polled = kind == IMAGE and values["poll"]
    return {
        "sourceType": "configmap" if kind == CONFIG_MAP else "grpc",
        **{name: values["source"] if of == kind else None for of, name in _SOURCE_FIELDS.items()},
        "updateStrategy": {"registryPoll": {"interval": values["poll"]}} if polled else None,
        "priority": priority,
        "secrets": values["secrets"].replace(",", " ").split() or None,
        "displayName": values["title"] or None,
        "publisher": values["publisher"] or None,
    }


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,10}", text) and int(text) in _INT32 else None


def _check(values: Values, v1: bool) -> None:
    """CatalogSource's CRD checks next to nothing, and one bad catalog blocks every upgrade."""
    source, poll, kind = values["source"], values["poll"], IMAGE if v1 else values["type"]
    if values["priority"] and _number(values["priority"]) is None:
        raise BadInput("The priority must be a whole number, such as -100, 0 or 10.")
    if kind == IMAGE and not re.fullmatch(r"[A-Za-z0-9\[][\w.\-/:@+\[\]]*", source, re.ASCII):
        raise BadInput("Give an image, such as registry.example.com/team/catalog:latest.")
    if kind == IMAGE and "://" in source:
        raise BadInput(f"An image has no scheme: leave out {source.partition('://')[0]}://.")
    if kind == ADDRESS and not re.fullmatch(r"\S+:[0-9]{1,5}", source):
        raise BadInput("Give an address with its port, such as catalog.team.svc:50051.")
    if kind == CONFIG_MAP and not fits(source, DNS_SUBDOMAIN, 253):
        raise BadInput("Give the name of a ConfigMap.")
    if poll and v1 and (_number(poll) or 0) < 1:
        raise BadInput("The polling interval is a number of minutes, 1 or more.")
    if poll and v1 and "@" in source:
        raise BadInput("An image with a digest never changes: clear the polling interval.")
    if poll and not v1 and kind == IMAGE and not _DURATION.fullmatch(poll):
        raise BadInput("The polling interval needs a unit, as in 45m or 2h.")
    for name in _spec(values, v1).get("secrets") or ():
        if not fits(name, DNS_SUBDOMAIN, 253):
            raise BadInput("Pull secrets are the names of Secrets, with commas between them.")


def check_place(name: str, namespace: str | None) -> None:
    """A ClusterCatalog has None for a namespace."""
    # OLM names a Service after a CatalogSource; both kinds' names go into labels.
    if not fits(name, DNS_SUBDOMAIN if namespace is None else DNS_1035_LABEL):
        raise BadInput(
            "The name takes up to 63 lower-case letters, digits and hyphens, a letter first."
        )
    if namespace is not None and not fits(namespace, DNS_LABEL):
        raise BadInput(f"{namespace!r} is not a namespace's name.")


def new_spec(values: Values, *, v1: bool) -> Json:
    _check(values, v1)
    return merged({}, _spec(values, v1))


def spec_patch(catalog: Json, values: Values) -> Json:
    """A merge patch of only what the user changed, so that fields the form lacks are kept."""
    v1 = is_cluster_catalog(catalog)
    _check(values, v1)
    return merge_patch(_spec(values_of(catalog), v1), _spec(values, v1))
