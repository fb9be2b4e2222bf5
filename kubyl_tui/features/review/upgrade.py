"""Everything that is known about one operator's upgrade, before any of it is judged."""

from dataclasses import dataclass, field

from kubyl_kube.objects import Json, text_at
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import NO_CLUSTER, Unread
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.groups import targets_of
from kubyl_tui.olm.plans import Move
from kubyl_tui.olm.rules.neighbours import Neighbours


@dataclass(frozen=True)
class Upgrade:
    move: Move
    old: Bundle | Unread | None
    """None for a first install."""
    new: Bundle | Unread
    properties: list[Json]
    """The new version's. A plan holds them even when its bundle cannot be read."""
    crds: list[CrdPair]
    installed_files: list[Json] | None = field(default=None, repr=False)
    """What the old version ships beside its CSV and CRDs. None if that is not known."""

    def both(self) -> tuple[Bundle | None, Bundle] | Unread:
        if isinstance(self.new, Unread):
            return self.new
        return self.old if isinstance(self.old, Unread) else (self.old, self.new)


@dataclass(frozen=True)
class Surroundings:
    """The cluster around an upgrade. None is something that is known not to be there."""

    namespace: str = ""
    kubernetes: str | Unread = NO_CLUSTER
    openshift: str | Unread | None = NO_CLUSTER
    groups: list[Json] | Unread = NO_CLUSTER
    subscriptions: list[Json] | Unread = NO_CLUSTER
    condition: Json | Unread | None = NO_CLUSTER
    """The running version's OperatorCondition."""
    package: Json | Unread | None = None
    """The PackageManifest. None where the source has no package API."""
    services: dict[str, Json | Unread | None] = field(default_factory=dict)
    """By CRD name, the Service of its conversion webhook."""
    apis: dict[str, bool | Unread] = field(default_factory=dict)
    """Whether each kind that the bundle relies on is served."""
    neighbours: Neighbours = field(default_factory=Neighbours)

    def subscription_to(self, package: str) -> Json:
        listed = [] if isinstance(self.subscriptions, Unread) else self.subscriptions
        return next((each for each in listed if text_at(each, "spec", "name") == package), {})

    def channel_of(self, package: str) -> str:
        followed = text_at(self.subscription_to(package), "spec", "channel")
        return followed or text_at(self.package, "status", "defaultChannel")

    @property
    def targets(self) -> list[str] | None:
        """The namespaces that the operator will watch; None when that cannot be told."""
        if isinstance(self.groups, Unread) or len(self.groups) != 1:
            return None
        return list(targets_of(self.groups[0]))
