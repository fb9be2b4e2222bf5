"""OLM v0's path: one resolution of the namespace after another, until nothing moves."""

from dataclasses import replace

from kubyl_kube.objects import Key
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.versions import order
from kubyl_tui.olm.fbc.packages import CatalogBundle, CatalogPackage, ChannelEntry
from kubyl_tui.olm.paths import stops
from kubyl_tui.olm.paths.channels import Unresolvable, edge_to, entries_of, head_of
from kubyl_tui.olm.paths.namespace import OperatorNamespace, Subscription
from kubyl_tui.olm.paths.path import HEAD, INSTALL, Hop, Stop, UpgradePath, target_in
from kubyl_tui.olm.paths.requirements import Candidate
from kubyl_tui.olm.paths.resolver import PassedOver, Resolution, TooTangled, channels_for, resolve

MOST_PLANS = 2_000


def path_of(namespace: OperatorNamespace, package: str, to: str = HEAD) -> UpgradePath:
    """For the namespace's Subscription to `package`. Raises `BadInput` for an unknown version.

    With `head`, it goes as far as OLM does, even if that is past the head.
    """
    subscription = namespace.subscription_to(package)
    assert subscription, "add one with OperatorNamespace.with_subscription"
    running, offered = namespace.running(subscription), package_for(namespace, subscription)
    start = running.bundle if running else None
    if isinstance(offered, Unread):
        stop = stops.unread(namespace.catalogs[subscription.catalog], offered)
        return UpgradePath(package, start, stop=stop, unread={subscription.catalog: offered})
    target = _target(offered, subscription, to, start) if offered else None
    if target and not running and to != HEAD and not subscription.starting:
        subscription = subscription._replace(starting=target.name)
        namespace = namespace.with_subscription(subscription)
    walk = _Walk(namespace, subscription.name, None if to == HEAD else target)
    try:
        stop_or_none = walk.run()
    except TooTangled:
        stop_or_none = stops.TOO_TANGLED
    whole = UpgradePath(package, start, target, tuple(walk.plans), stop_or_none)
    path = whole if to == HEAD or not target else _cut(whole, target, walk.automatic)
    if offered and target and path.end and path.end.name != target.name and not path.stop:
        path = replace(path, stop=stops.short(offered, subscription, path, walk.held, to == HEAD))
    plans = list(path.plans)
    while plans and all(hop.package.name != package for hop in plans[-1]):
        plans.pop()
    unread = {k: why for k in walk.unread if isinstance(why := walk.content(k), Unread)}
    return replace(path, plans=tuple(plans), doubts=tuple(walk.doubts), unread=unread)


def package_for(
    namespace: OperatorNamespace, subscription: Subscription
) -> CatalogPackage | Unread | None:
    catalog = namespace.catalogs.get(subscription.catalog)
    packages = catalog.packages if catalog else {}
    return packages if isinstance(packages, Unread) else packages.get(subscription.package)


def _target(
    package: CatalogPackage, subscription: Subscription, to: str, start: CatalogBundle | None
) -> CatalogBundle | None:
    channels = channels_for(subscription, package)
    if start and to.removeprefix("v") == start.version:
        return start
    if to != HEAD:
        return target_in(package, to, *channels)
    try:
        return head_of(package, channels[0]) if channels else None
    except Unresolvable:
        return None  # The resolution says why.


def _cut(whole: UpgradePath, target: CatalogBundle, automatic: bool) -> UpgradePath:
    """Up to the target, or else up to the hop that would pass it."""
    hops = whole.hops
    names = [whole.start.name if whole.start else "", *(hop.bundle.name for hop in hops)]
    stop = None
    if target.name in names:
        taken = names.index(target.name)
    else:
        past = (
            n for n, hop in enumerate(hops) if order(hop.bundle.version) > order(target.version)
        )
        if (taken := next(past, -1)) < 0:
            return whole
        stop = stops.passed(hops[taken], target)
    ours = [n for n, plan in enumerate(whole.plans) if any(hop in hops for hop in plan)]
    plans = whole.plans[: ours[taken - 1] + 1] if taken else ()
    return replace(whole, plans=plans, stop=stop, beyond=tuple(hops[taken:]) if automatic else ())


def _entry_of(hop: Hop) -> ChannelEntry:
    channels = (name for name in hop.package.channels if hop.channel in ("", name))
    entries = (entry for name in channels for entry in entries_of(hop.package, name))
    return next((e for e in entries if e.name == hop.bundle.name), ChannelEntry(hop.bundle.name))


class _Walk:
    def __init__(
        self, namespace: OperatorNamespace, name: str, target: CatalogBundle | None
    ) -> None:
        self.namespace, self.name, self.target = namespace, name, target
        self.automatic = namespace.is_automatic
        self.plans: list[tuple[Hop, ...]] = []
        self.held: list[PassedOver] = []
        self.doubts: dict[str, None] = {}
        self.unread: dict[Key, None] = {}

    @property
    def subscription(self) -> Subscription:
        return next(each for each in self.namespace.subscriptions if each.name == self.name)

    def content(self, key: Key) -> object:
        return self.namespace.catalogs[key].packages

    def run(self) -> Stop | None:
        visited, states = {self.subscription.installed}, set()
        replaced = self.subscription.replaced
        arrived = False
        while (state := frozenset(self.namespace.installed)) not in states:
            states.add(state)
            if len(self.plans) >= MOST_PLANS:
                raise TooTangled
            before = self.subscription.installed
            arrived |= self.target is not None and before == self.target.name
            found = self._planned() or resolve(self.namespace, self.name)
            if not arrived:
                self._note_doubts(found)
            self.held = found.passed_over.get(self.name, [])
            if found.failure:
                return stops.unresolvable(self.namespace, found.failure)
            if not found.plan:
                return None
            hops = (self._hop(each, found) for each in found.plan)
            package = self.subscription.package
            self.plans.append(tuple(sorted(hops, key=lambda hop: hop.package.name != package)))
            self.namespace = self.namespace.after(found.plan)
            if (now := self.subscription.installed) != before:
                if now in visited or now == replaced:
                    return stops.circle(UpgradePath(package, None, plans=tuple(self.plans)).hops)
                visited.add(now)
                # On a first install, OLM writes the entry's own `replaces` into the CSV.
                replaced = before or _entry_of(self.plans[-1][0]).replaces
        return None  # A neighbour goes in a circle, and changes nothing here.

    def _planned(self) -> Resolution | None:
        """OLM does not resolve again while every Subscription waits on a plan."""
        if not all(each.planned for each in self.namespace.subscriptions):
            return None
        plan = []
        for each in self.namespace.subscriptions:
            package = package_for(self.namespace, each)
            if not (isinstance(package, CatalogPackage) and each.planned in package.bundles):
                self.doubts[stops.stale_plan(each)] = None
                return None
            bundle = package.bundles[each.planned]
            plan.append(Candidate(each.package, bundle, each.catalog, each.channel))
        fresh = resolve(self.namespace, self.name)
        # A fresh resolution that agrees also knows the plan's new dependencies.
        agrees = {each.bundle.name for each in plan} <= {each.bundle.name for each in fresh.plan}
        return fresh if agrees else Resolution(plan)

    def _note_doubts(self, found: Resolution) -> None:
        self.unread |= dict.fromkeys(sorted(found.unread))
        self.doubts |= dict.fromkeys(map(stops.assumed, sorted(found.assumed)))
        package = self.subscription.package
        ours = [each.bundle for each in found.plan if each.package == package]
        for rival in sorted(found.passed_over.keys() - {self.name}):
            other = resolve(self.namespace, rival)
            self.unread |= dict.fromkeys(sorted(other.unread))
            if ours != [each.bundle for each in other.plan if each.package == package]:
                lost = found.passed_over[rival]
                won = next((each for each in lost if each.candidate in other.plan), lost[0])
                self.doubts[stops.race(self.name, rival, won)] = None

    def _hop(self, chosen: Candidate, found: Resolution) -> Hop:
        assert chosen.catalog
        packages = self.namespace.catalogs[chosen.catalog].packages
        assert not isinstance(packages, Unread)
        package, subscription = (
            packages[chosen.package],
            self.namespace.subscription_to(chosen.package),
        )
        running = self.namespace.running(subscription) if subscription else None
        passed = tuple(found.passed_over.get(subscription.name, ()) if subscription else ())
        start = running.bundle if running else None
        hop = Hop(package, chosen.catalog, chosen.channel, start, chosen.bundle, INSTALL, passed)
        return hop._replace(edge=edge_to(_entry_of(hop), start) or "planned") if start else hop
