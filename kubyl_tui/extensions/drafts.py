"""A new extension: the form's values as a manifest, and edited text as a manifest again."""

from collections.abc import Mapping

from kubyl_kube.documents import parse
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig, new, uid_of
from kubyl_tui.extensions import kinds
from kubyl_tui.extensions.extension import Extension
from kubyl_tui.extensions.ranges import version_range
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
