"""Why OLM v0 offers no upgrade, worked out from the catalogs that a review has downloaded."""

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json
from kubyl_tui.features.doctor.catalogs import catalog_at
from kubyl_tui.features.doctor.evidence import NamespaceState
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.paths.namespace import OperatorNamespace
from kubyl_tui.olm.paths.path import StopCause, UpgradePath
from kubyl_tui.olm.paths.v0 import path_of


def withheld_path(ns: NamespaceState, op: Operator) -> UpgradePath | None:
    """The operator's path, if it has no hop and OLM gives no reason. None if unknown."""
    cluster = ns.cluster
    subscriptions = [each.subscription for each in ns.subscribed.values()]
    sources: dict[tuple[str, str], Json] = {
        key: found
        for key in map(catalog_of, subscriptions)
        if (found := catalog_at(cluster, key).one)
    }
    contents = {key: cluster.cached_catalog(each) for key, each in sources.items()}
    if not contents.get(catalog_of(op.subscription)):
        return None
    installed, groups = (ns.held(each).objects for each in (queries.CSVS, queries.OPERATOR_GROUPS))
    namespace = OperatorNamespace.of(
        ns.namespace, subscriptions, installed, sources.values(), groups
    )
    for key, content in contents.items():
        if content:
            namespace = namespace.with_catalog(key, content.packages)
    if not namespace.subscription_to(op.package):
        return None
    try:
        path = path_of(namespace, op.package)
    except BadInput:  # A broken package, of which OLM does complain.
        return None
    is_silent = path.stop and path.stop.cause in (StopCause.HELD, StopCause.NO_EDGE)
    return path if is_silent and not path.plans else None
