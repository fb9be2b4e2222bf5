"""Where the upgrade graph of a package starts: at one of its installs, or at a first install."""

from kubyl_kube.cache import Cache
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import Json, new, text_at
from kubyl_tui.domain.reading import find, list_in
from kubyl_tui.features.hub.offers import HubRow
from kubyl_tui.features.install.request import ALL, namespace_named_for
from kubyl_tui.features.lookahead.origin import Origin
from kubyl_tui.olm import kinds
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.csvs import SUGGESTED_NAMESPACE
from kubyl_tui.olm.groups import supported_modes
from kubyl_tui.olm.join import operators
from kubyl_tui.olm.queries import GLOBAL_CATALOG_NAMESPACES
from kubyl_tui.olm.v1 import kinds as v1
from kubyl_tui.olm.v1.extension import Extension
from reconciler.names import DNS_LABEL, fits


def installed(cache: Cache, row: HubRow) -> dict[str, Origin]:
    """By where each one runs."""
    name = row.package.name
    if row.origin:
        extensions = map(Extension, cache.objects(v1.EXTENSIONS))
        return {e.name: Origin(name, e.obj) for e in extensions if e.package == name}
    return {
        op.namespace: Origin(name, op.subscription or op.newest_csv)
        for op in operators(cache)
        if op.package == name
        and (not op.subscription or catalog_of(op.subscription) == row.package.catalog_key)
    }


async def first_install(cache: Cache, row: HubRow) -> Origin:
    """An install from the default channel, in its own namespace where the catalog allows."""
    package = row.package
    channel = row.channels().get(package.default_channel)
    head = channel.head if channel else {}
    suggested = text_at(head, "metadata", "annotations", SUGGESTED_NAMESPACE)
    namespace = suggested if fits(suggested, DNS_LABEL) else namespace_named_for(package.name)
    if row.origin:
        return Origin(package.name, _extension(row, namespace), is_saved=False)
    if package.catalog_namespace not in GLOBAL_CATALOG_NAMESPACES:
        namespace = package.catalog_namespace
    made = []
    if await find(cache.source, NAMESPACES.ref(namespace)) is None:
        made.append(new(NAMESPACES, namespace))
    if await list_in(cache.source, kinds.OPERATOR_GROUPS, namespace) == []:
        watched = {} if ALL in supported_modes(head) else {"targetNamespaces": [namespace]}
        made.append(new(kinds.OPERATOR_GROUPS, namespace, namespace, spec=watched))
    spec = {"name": package.name, "channel": package.default_channel}
    spec |= {"source": package.catalog, "sourceNamespace": package.catalog_namespace}
    spec["installPlanApproval"] = "Manual"
    return Origin(
        package.name, new(kinds.SUBSCRIPTIONS, package.name, namespace, spec=spec), False, made
    )


def _extension(row: HubRow, namespace: str) -> Json:
    package = row.package
    catalog = {
        "packageName": package.name,
        "channels": list(filter(None, [package.default_channel])),
        "selector": {"matchLabels": {v1.CATALOG_NAME_LABEL: package.catalog}},
    }
    spec = {"namespace": namespace, "source": {"sourceType": "Catalog", "catalog": catalog}}
    return new(v1.CLUSTER_EXTENSIONS, package.name, spec=spec)
