"""All that OLM v0 resolves together: one namespace's Subscriptions and CSVs, and its catalogs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import orjson

from kubyl_kube.objects import (
    Json,
    Key,
    annotations_of,
    dig,
    key_of,
    name_of,
    namespace_of,
    number_at,
    qualified,
    text_at,
)
from kubyl_tui.domain.findings import Unread
from kubyl_tui.olm import csvs
from kubyl_tui.olm.catalogs import catalog_of
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage
from kubyl_tui.olm.fbc.traits import api_name
from kubyl_tui.olm.groups import LOCAL_ONLY
from kubyl_tui.olm.paths.requirements import Candidate
from kubyl_tui.olm.queries import GLOBAL_CATALOG_NAMESPACES

PackagesByName = Mapping[str, CatalogPackage]
NOT_READ = Unread("it has not been read")


class Subscription(NamedTuple):
    name: str
    package: str
    catalog: Key
    channel: str = ""
    """Empty is every channel, the default one first."""
    installed: str = ""
    starting: str = ""
    """`startingCSV` counts only while nothing is installed."""
    planned: str = ""
    """The CSV of an InstallPlan that OLM has already made."""
    automatic: bool = False
    replaced: str = ""
    """What the installed CSV's `spec.replaces` names."""

    @classmethod
    def of(cls, obj: Json) -> "Subscription":
        current, installed = (text_at(obj, "status", k) for k in ("currentCSV", "installedCSV"))
        pending = text_at(obj, "status", "state") == "UpgradePending"
        return cls(
            name_of(obj),
            text_at(obj, "spec", "name"),
            catalog_of(obj),
            text_at(obj, "spec", "channel"),
            installed,
            text_at(obj, "spec", "startingCSV"),
            current if pending and dig(obj, "status", "installPlanRef") else "",
            text_at(obj, "spec", "installPlanApproval") != "Manual",
        )


class VisibleCatalog(NamedTuple):
    key: Key
    packages: PackagesByName | Unread = NOT_READ
    priority: int = 0

    def __str__(self) -> str:
        return f"CatalogSource {qualified(*self.key)}" if any(self.key) else "the catalog"


@dataclass(frozen=True)
class OperatorNamespace:
    name: str
    subscriptions: tuple[Subscription, ...] = ()
    installed: tuple[Candidate, ...] = ()
    catalogs: Mapping[Key, VisibleCatalog] = field(default_factory=dict, repr=False)
    """The catalogs that the namespace can see."""

    @classmethod
    def of(
        cls,
        name: str,
        subscriptions: Iterable[Json],
        installed: Iterable[Json],
        catalog_sources: Iterable[Json],
        groups: Sequence[Json] = (),
    ) -> "OperatorNamespace":
        """From a cluster's objects. An upgrade that is under way counts as done."""
        lineages = csvs.Lineages(csv for csv in installed if namespace_of(csv) == name)
        own = [Subscription.of(obj) for obj in subscriptions if namespace_of(obj) == name]
        settled = tuple(_settled(each, lineages) for each in sorted(own))
        packages = {each.installed: each.package for each in settled}
        newest = (csv for key, csv in lineages.by_name.items() if lineages.through(key)[-1] is csv)
        # OLM's global namespace is a flag of its own. A Subscription that works names it too.
        shared = {
            *GLOBAL_CATALOG_NAMESPACES,
            *(each.catalog[0] for each in settled if each.installed),
        }
        if any(annotations_of(group).get(LOCAL_ONLY) == "true" for group in groups):
            shared = set()
        catalogs = {
            key_of(obj): VisibleCatalog(
                key_of(obj), priority=number_at(obj, "spec", "priority") or 0
            )
            for obj in catalog_sources
            if namespace_of(obj) in (name, *shared)
        }
        running = tuple(_installed(csv, packages.get(name_of(csv), "")) for csv in newest)
        return cls(name, settled, running, catalogs)

    @property
    def is_automatic(self) -> bool:
        """One Manual Subscription makes every plan in its namespace wait."""
        return all(each.automatic for each in self.subscriptions)

    def subscription_to(self, package: str) -> Subscription | None:
        return next((each for each in self.subscriptions if each.package == package), None)

    def running(self, subscription: Subscription) -> Candidate | None:
        return next((c for c in self.installed if c.bundle.name == subscription.installed), None)

    def with_subscription(self, changed: Subscription) -> "OperatorNamespace":
        """Adds the Subscription, or replaces the one of that name and keeps its status."""
        others = {each.name: each for each in self.subscriptions}
        if before := others.get(changed.name):
            changed = changed._replace(
                installed=before.installed, planned=before.planned, replaced=before.replaced
            )
        return replace(self, subscriptions=tuple((others | {changed.name: changed}).values()))

    def with_catalog(
        self, key: Key, packages: PackagesByName | Unread, priority: int | None = None
    ) -> "OperatorNamespace":
        catalog = self.catalogs.get(key, VisibleCatalog(key))._replace(packages=packages)
        if priority is not None:
            catalog = catalog._replace(priority=priority)
        return replace(self, catalogs={**self.catalogs, key: catalog})

    def after(self, plan: Sequence[Candidate]) -> "OperatorNamespace":
        """Once those bundles are installed. OLM gives a new dependency a Subscription."""
        moved = {each.package: each.bundle.name for each in plan}
        gone = {each.installed for each in self.subscriptions if each.package in moved}
        kept = (
            each._replace(installed=moved.get(each.package, each.installed), planned="")
            for each in self.subscriptions
        )
        added = (
            Subscription(c.package, c.package, c.catalog, c.channel, c.bundle.name, automatic=True)
            for c in plan
            if c.catalog and not self.subscription_to(c.package)
        )
        installed = (
            *(each for each in self.installed if each.bundle.name not in gone),
            *(Candidate(each.package, each.bundle) for each in plan),
        )
        return replace(self, subscriptions=(*kept, *added), installed=installed)


def _settled(subscription: Subscription, lineages: csvs.Lineages) -> Subscription:
    lineage = lineages.through(subscription.installed) or lineages.through(subscription.planned)
    planned = "" if subscription.planned in map(name_of, lineage) else subscription.planned
    csv = lineage[-1] if lineage else {}
    return subscription._replace(
        installed=name_of(csv), planned=planned, replaced=csvs.replaces(csv)
    )


def _installed(csv: Json, subscribed: str) -> Candidate:
    annotation = annotations_of(csv).get(csvs.PROPERTIES)
    properties = csvs.parse_properties(annotation)
    if annotation is None:
        properties = [
            {"type": kind, "value": api}
            for kind, role in (("olm.gvk", "owned"), ("olm.gvk.required", "required"))
            for api in csvs.api_entries(csv.get("spec"), role)
        ]
    apis = {api_name(entry.get("value")) for entry in properties if entry.get("type") == "olm.gvk"}
    bundle = CatalogBundle(
        name_of(csv),
        csvs.version_of(csv),
        apis=tuple(sorted(apis)),
        properties=orjson.dumps(properties).decode(),
    )
    return Candidate(csvs.package_property(annotation)[0] or subscribed, bundle)
