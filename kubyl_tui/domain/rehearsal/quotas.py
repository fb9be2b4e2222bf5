"""Adds a plan's writes up against ResourceQuotas, and holds its pods to LimitRanges."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from kubyl_kube.objects import Identity, Json, dig, mapping_at, mappings_at, name_of, text_at
from kubyl_tui.domain.drift import quantity
from kubyl_tui.domain.rehearsal.live_state import Limits, LiveState, identity_of
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, Refusal, State
from kubyl_tui.domain.rehearsal.pods import containers_of, pod_of, replicas_of

Usage = dict[str, Decimal]
_MUST_BE_STATED = {f"{a}{b}" for a in ("", "requests.", "limits.") for b in ("cpu", "memory")}


class Ledger:
    """Counts what the writes use of each quota. It needs every write, in the plan's order."""

    def __init__(self, cluster: LiveState) -> None:
        self._cluster = cluster
        self._added: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
        self._made: set[Identity] = set()

    def frees_room(self, outcome: Outcome, workload: Outcome | None) -> bool:
        """Whether something that counts against the quota today goes before this is created."""
        own = (workload or outcome).write.identity
        if own in map(Identity.of, self._cluster.deleted):
            return True
        return bool(workload and workload.before and _old_pod_goes_first(workload.write.body))

    def charge(self, outcome: Outcome, workload: Outcome | None) -> Refusal | None:
        limits = self._cluster.limits.get(outcome.ref.namespace, Limits())
        # The planned quota is not yet counted, and a scoped one may not apply.
        quotas = [
            quota
            for quota in limits.quotas
            if not (dig(quota, "spec", "scopes") or dig(quota, "spec", "scopeSelector"))
            and Identity.of(quota) not in self._cluster.changing
        ]
        refusals: list[Refusal] = []
        if workload and outcome.state != State.ACCEPTED and limits.ranges is not None:
            refusals += _container_refusals(outcome.write.body, quotas, limits.ranges)
        if quotas:
            peak, kept = self._demand(outcome, workload, limits.ranges or ())
            refusals += self._excesses(outcome.ref.namespace, quotas, peak)
            for name, amount in kept.items():
                self._added[outcome.ref.namespace, name] += amount
        return next(iter(refusals), None)

    def needs_quotas(self, outcome: Outcome, workload: Outcome | None) -> bool:
        """In place of `charge`, where the quotas are unread: whether one could refuse this write.

        A dry run answers for one object alone, and not for several that share a quota.
        """
        namespace, (peak, kept) = outcome.ref.namespace, self._demand(outcome, workload, ())
        used = [name for name, amount in peak.items() if amount > 0]
        shares = kept.get("pods", 0) > 1 or any(self._added[namespace, name] > 0 for name in used)
        for name, amount in kept.items():
            self._added[namespace, name] += amount
        # A quota also makes every pod state its resources.
        return shares or (outcome.state != State.ACCEPTED and bool(used or workload))

    def _demand(
        self, outcome: Outcome, workload: Outcome | None, ranges: Sequence[Json]
    ) -> tuple[Usage, Usage]:
        """How much more than today is needed at the worst moment, and how much in the end."""
        subject = workload or outcome
        identity, body = identity_of(subject.ref), subject.write.body
        deleted = next((old for old in self._cluster.deleted if Identity.of(old) == identity), None)
        before = deleted or subject.before
        if not workload:
            new = _object_usage(outcome, body)
            old = _object_usage(outcome, before) if before else {}
            kept = _less(new, new if identity in self._made else old)
            self._made.add(identity)
            # Admission counts a create before the server finds that the name is taken.
            return new if outcome.write.creates_first and not deleted else kept, kept
        new = _pod_usage(outcome.result or outcome.write.body, ranges)
        old = _pod_usage(pod_of(before) or {}, ranges) if before else {}
        kept = _less(_times(new, replicas_of(body)), _times(old, replicas_of(before or {})))
        first = _less(new, old) if self.frees_room(outcome, workload) else new
        return {name: max(first[name], kept[name]) for name in new}, kept

    def _excesses(self, namespace: str, quotas: list[Json], peak: Usage) -> Iterator[Refusal]:
        for quota in quotas:
            for name, hard in mapping_at(quota, "status", "hard").items():
                used, limit = quantity(dig(quota, "status", "used", name)), quantity(hard)
                if peak.get(name, 0) <= 0 or used is None or limit is None:
                    continue
                if (needed := used + self._added[namespace, name] + peak[name]) > limit:
                    message = f"ResourceQuota {name_of(quota)} allows {name}={hard}"
                    yield Refusal(Cause.QUOTA, f"{message}, and {_show(name, needed)} is needed")


def _show(name: str, amount: Decimal) -> str:
    is_bytes = name.endswith(("memory", "storage"))
    return f"{amount / 2**20:.0f}Mi" if is_bytes else f"{amount.normalize():f}"


def _less(usage: Usage, other: Usage) -> Usage:
    return {name: usage.get(name, Decimal()) - other.get(name, 0) for name in usage | other}


def _times(usage: Usage, count: int) -> Usage:
    return {name: amount * count for name, amount in usage.items()}


def _old_pod_goes_first(workload: Json) -> bool:
    if workload["kind"] != "Deployment" or dig(workload, "spec", "strategy", "type") == "Recreate":
        return True
    rolling = mapping_at(workload, "spec", "strategy", "rollingUpdate")
    unavailable = str(dig(rolling, "maxUnavailable", default="25%"))
    number = quantity(unavailable.removesuffix("%")) or 0
    allowed = number * replicas_of(workload) // 100 if unavailable.endswith("%") else number
    return allowed >= 1 or text_at(rolling, "maxSurge") in ("0", "0%")


def _object_usage(outcome: Outcome, obj: Json) -> Usage:
    counts = {f"count/{outcome.ref.resource}": 1, str(outcome.ref.resource): 1}
    if (exposed := dig(obj, "spec", "type")) in ("NodePort", "LoadBalancer"):
        if dig(obj, "spec", "allocateLoadBalancerNodePorts", default=True):
            counts["services.nodeports"] = len(mappings_at(obj, "spec", "ports"))
        counts["services.loadbalancers"] = int(exposed == "LoadBalancer")
    return {name: Decimal(count) for name, count in counts.items()}


def _pod_usage(pod: Json, ranges: Sequence[Json]) -> Usage:
    running: Usage = defaultdict(Decimal, {"pods": Decimal(1), "count/pods": Decimal(1)})
    starting: Usage = defaultdict(Decimal)
    for path, container in containers_of(mapping_at(pod, "spec")):
        for name, amount in _resources(container, ranges).items():
            if path.startswith("init") and container.get("restartPolicy") != "Always":
                starting[name] = max(starting[name], amount)
            else:
                running[name] += amount
    return {name: max(running[name], starting[name]) for name in [*running, *starting]}


def _for_containers(ranges: Sequence[Json], part: str) -> Json:
    items = (item for each in ranges for item in mappings_at(each, "spec", "limits"))
    chosen = (mapping_at(item, part) for item in items if item.get("type") == "Container")
    return {name: amount for amounts in chosen for name, amount in amounts.items()}


def _resources(container: Json, ranges: Sequence[Json]) -> Usage:
    """As admission leaves them, under the names that quotas use."""
    limits, requests = (mapping_at(container, "resources", p) for p in ("limits", "requests"))
    requests = _for_containers(ranges, "defaultRequest") | limits | requests
    limits = _for_containers(ranges, "default") | limits
    named = requests | {f"requests.{name}": amount for name, amount in requests.items()}
    named |= {f"limits.{name}": amount for name, amount in limits.items()}
    return {name: number for name, text in named.items() if (number := quantity(text)) is not None}


def _container_refusals(pod: Json, quotas: list[Json], ranges: Sequence[Json]) -> Iterator[Refusal]:
    for path, container in containers_of(mapping_at(pod, "spec")):
        has, field = _resources(container, ranges), f"spec.{path}.resources"
        whose = f"container {text_at(container, 'name')}"
        for quota in quotas:
            if lacks := sorted(
                _MUST_BE_STATED & mapping_at(quota, "status", "hard").keys() - {*has}
            ):
                message = f"ResourceQuota {name_of(quota)} needs {whose} to set {', '.join(lacks)}"
                yield Refusal(Cause.QUOTA, message, field)
        for bound, part, sign in (("max", "limits", 1), ("min", "requests", -1)):
            for name, text in _for_containers(ranges, bound).items():
                amount, edge = has.get(f"{part}.{name}"), quantity(text)
                if amount is not None and edge is not None and (amount - edge) * sign > 0:
                    message = f"{part}.{name} of {whose} is past a LimitRange's {bound} of {text}"
                    yield Refusal(Cause.QUOTA, message, field)
