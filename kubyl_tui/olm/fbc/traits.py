"""What OLM v1 asks of a bundle, read from a CSV, a PackageManifest or a catalog entry."""

from collections.abc import Iterable
from typing import NamedTuple

from kubyl_kube.objects import Json, dig, mappings_at, split_api_version, text_at
from kubyl_tui.olm.csvs import PROPERTIES, api_group, parse_properties
from kubyl_tui.olm.fbc.faults import deployment_faults, webhook_faults

REGISTRY_V1 = "registry+v1"
Names = tuple[str, ...]


class Traits(NamedTuple):
    """None is "this source does not show it"."""

    format: str = REGISTRY_V1
    modes: Names | None = None
    required_apis: Names = ()
    required_packages: Names | None = None
    constraints: Names = ()
    api_services: Names | None = None
    webhooks: Names | None = None
    """Their types."""
    uses_conditions: bool | None = None
    deployment_faults: Names = ()
    webhook_faults: Names = ()
    """Like `deployment_faults`, what OLM v1 refuses in the CSV, where that can be seen."""


def of_csv(csv: Json, operator_condition: Json | None = None) -> Traits:
    """An installed CSV, with its OperatorCondition if that could be read."""
    annotations = dig(csv, "metadata", "annotations")
    resolved = parse_properties(dig(annotations, PROPERTIES))
    authored = parse_properties(dig(annotations, "olm.properties"))
    traits = of_spec(dig(csv, "spec"), [*resolved, *authored], whole=True)
    if not resolved:
        # OLM writes the annotation from the catalog, the only place for most dependencies.
        traits = traits._replace(required_packages=traits.required_packages or None)
    if operator_condition is None:
        return traits
    return traits._replace(uses_conditions=bool(dig(operator_condition, "spec", "conditions")))


def of_head(head: Json) -> Traits:
    """A PackageManifest's `Channel.head`."""
    traits = of_spec(dig(head, "spec"), [], whole=False)
    return traits._replace(required_packages=None)


def of_spec(spec: Json | None, properties: list[Json], *, whole: bool) -> Traits:
    """`spec` is a CSV's, or unless `whole` the summary of it that catalogs keep."""

    def values(kind: str) -> list[object]:
        return [entry.get("value") for entry in properties if entry.get("type") == kind]

    needed = [
        *values("olm.gvk.required"),
        *mappings_at(spec, "customresourcedefinitions", "required"),
        *mappings_at(spec, "apiservicedefinitions", "required"),
    ]
    modes = mappings_at(spec, "installModes")
    supported = _names(text_at(mode, "type") for mode in modes if mode.get("supported") is True)
    owned = mappings_at(spec, "apiservicedefinitions", "owned")
    hooks = mappings_at(spec, "webhookdefinitions")
    return Traits(
        format=str(next(iter(values("olm.bundle.mediatype")), None) or REGISTRY_V1),
        modes=supported if modes else None,
        required_apis=_names(map(api_name, needed)),
        required_packages=_names(
            f"{text_at(value, 'packageName')} {text_at(value, 'versionRange')}".strip()
            for value in values("olm.package.required")
        ),
        constraints=_names(text_at(value, "failureMessage") for value in values("olm.constraint")),
        api_services=_names(map(api_name, owned)) if spec else None,
        webhooks=_names(text_at(hook, "type") for hook in hooks) if whole and spec else None,
        deployment_faults=_names(deployment_faults(spec)) if whole else (),
        webhook_faults=_names(webhook_faults(spec)) if whole else (),
    )


def api_name(api: object) -> str:
    return f"{text_at(api, 'kind')} ({api_group(api)}/{text_at(api, 'version')})"


def api_parts(name: str) -> tuple[str, str, str]:
    """The group, kind and version in an `api_name`."""
    kind, _, api_version = name.removesuffix(")").partition(" (")
    group, version = split_api_version(api_version)
    return group, kind, version


def _names(names: Iterable[str]) -> Names:
    return tuple(sorted(set(names)))
