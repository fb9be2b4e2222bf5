"""A bundle that was unpacked, and that OLM cannot make a plan of. OLM says so only in its log."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from kubyl_kube.errors import BadInput
from kubyl_kube.feed import Query
from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.objects import Json, annotations_of, is_true, key_of, name_of, text_at
from kubyl_tui.domain.versions import order
from kubyl_tui.features.doctor.evidence import NamespaceState
from kubyl_tui.features.doctor.findings import Diagnosis, Level, blame
from kubyl_tui.features.doctor.withheld import channel_of
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.bundles.unpacked import files_in
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.kinds import CSVS
from kubyl_tui.olm.rules.contents import strategy_faults
from kubyl_tui.olm.rules.decoding import decoding_findings

_UNPACKED = Query(CONFIG_MAPS, metadata_only=True)
_PACKAGE = "operators.operatorframework.io.bundle.package.v1"


def unplannable_findings(ns: NamespaceState) -> Iterator[Diagnosis]:
    for op in ns.subscribed.values():
        # The condition also stays long after the work is done, so only the bundle can tell.
        if op.plan or not is_true(op.subscription, "BundleUnpacking"):
            continue
        config_map = _unplanned_bundle(ns, op)
        csv = _csv_in(config_map)
        faults = [*strategy_faults(csv), *decoding_findings(csv)] if csv else []
        if faults and _is_wanted(ns, op, csv):
            yield Diagnosis(
                Level.BLOCKER,
                "bundle-unplannable",
                blame(op),
                f"{op.package} stays at BundleUnpacking, as OLM cannot make an InstallPlan from"
                f" the bundle of {name_of(csv)}.",
                [each.message for each in faults],
                "Only its publisher can correct the bundle. Until then, change to a channel or"
                " catalog that lacks that version, or delete the Subscription.",
                [op],
                halts=True,
            )


def _package_of(config_map: Json) -> str:
    return text_at(annotations_of(config_map), _PACKAGE)


def _unplanned_bundle(ns: NamespaceState, op: Operator) -> Json:
    """The package's last unpacked bundle, unless a plan has come of it."""
    listed = ns.cluster.ask_if_allowed(replace(_UNPACKED, namespace=catalog_of(op.subscription)[0]))
    own = listed.by(_package_of).get(op.package, [])
    last = max(own, key=lambda each: text_at(each, "metadata", "creationTimestamp"), default={})
    home, name = key_of(last)
    steps = (step for plan in ns.plans.values() for step in plans.steps_of(plan))
    if not last or any(name in text_at(step, "resource", "manifest") for step in steps):
        return {}
    return ns.cluster.ask_if_allowed(CONFIG_MAPS.ref(name, home)).one


def _csv_in(config_map: Json) -> Json:
    with suppress(BadInput):
        for (kind, _), (_, obj) in files_in(config_map)[0].items():
            if kind == CSVS.kind:
                return obj
    return {}


def _is_wanted(ns: NamespaceState, op: Operator, csv: Json) -> bool:
    """The ConfigMap outlives a version that the catalog withdraws, and may be another channel's."""
    channel = channel_of(ns, op)
    if channel and channel.entries:
        if name_of(csv) not in [entry.name for entry in channel.entries]:
            return False
    elif channel and channel.head_name == name_of(op.csv):
        return False
    return not op.csv or order(csvs.version_of(csv)) > order(op.version)
