"""The Operators list."""

from collections import Counter, defaultdict

from kubyl_kube.cache import Cache
from kubyl_kube.feed import Feed
from kubyl_kube.objects import Json, name_of
from kubyl_tui.operators import queries
from kubyl_tui.operators.copies import CopiedCsvs
from kubyl_tui.operators.join import Inventory, Operator, in_order, join
from kubyl_tui.operators.status import Status
from kubyl_tui.subjects import Column, Subject, Tone

TONES: dict[Status, Tone] = {
    Status.FAILED: "error",
    Status.APPROVAL_REQUIRED: "warning",
    Status.UPGRADE_AVAILABLE: "warning",
    Status.INSTALLING: "busy",
    Status.DELETING: "busy",
    Status.SUCCEEDED: "good",
    Status.UNKNOWN: "muted",
}
URGENCY = {status: rank for rank, status in enumerate(Status)}


class _Joined(dict[str, tuple[Inventory, list[Operator]]]):
    """Each namespace's last join, with what it was made from."""


def operators(cache: Cache) -> list[Operator]:
    """Only the namespaces that have changed are joined again."""
    needed, groups = (
        (cache[queries.SUBSCRIPTIONS], cache[queries.CSVS]),
        cache[queries.OPERATOR_GROUPS],
    )
    subscriptions, csvs, plans = map(_by_namespace, (*needed, cache[queries.INSTALL_PLANS]))
    counts = Counter(namespace for namespace, _ in groups.objects)
    before, joined = cache.shared.get(_Joined, {}), _Joined()
    for namespace in subscriptions.keys() | csvs.keys():
        cache.give_way()
        inventory = Inventory(
            subscriptions[namespace],
            csvs[namespace],
            plans[namespace],
            counts[namespace] if groups.covers(namespace) else None,
            _unread(needed, namespace),
        )
        # A feed replaces an object that changes, so the rest compare by identity alone.
        known, rows = before.get(namespace, (None, []))
        joined[namespace] = inventory, rows if known == inventory else join(inventory)
    cache.shared[_Joined] = joined
    cache.give_way()
    return in_order(op for _, rows in joined.values() for op in rows)


def _by_namespace(feed: Feed) -> defaultdict[str, list[Json]]:
    grouped = defaultdict(list)
    for (namespace, _), obj in feed.objects.items():
        grouped[namespace].append(obj)
    return grouped


def _unread(feeds: tuple[Feed, ...], namespace: str) -> str:
    for feed in feeds:
        if not (feed.covers(namespace) or feed.absent):
            why = "forbidden here (403)" if feed.loaded else feed.error or "still loading"
            return f"{feed.query.resource.plural} could not be read: {why}"
    return ""


def as_it_is_now(cache: Cache, op: Operator) -> Operator:
    """A screen about an operator can stay open through an upgrade. One that has gone is kept."""
    return next((each for each in operators(cache) if each.key == op.key), op)


def _with_copies(cache: Cache) -> list[Operator]:
    copied = CopiedCsvs.of(cache).operators
    return in_order([*operators(cache), *copied]) if copied else operators(cache)


def _to_json(op: Operator) -> Json:
    return {
        "name": op.package,
        "namespace": op.namespace,
        "displayName": op.display_name,
        "version": op.version or None,
        "target": op.target or None,
        "status": op.status,
        "reason": op.reason,
        "subscription": name_of(op.subscription) or None,
        "csv": name_of(op.csv) or None,
        "installPlan": name_of(op.plan) or None,
        "copiedFrom": op.copied_from or None,
    }


SUBJECT: Subject[Operator] = Subject(
    queries=(queries.SUBSCRIPTIONS, queries.CSVS, queries.INSTALL_PLANS),
    extras=(queries.OPERATOR_GROUPS,),
    lookups=(CopiedCsvs,),
    rows=_with_copies,
    key=lambda op: op.key,
    columns=(
        Column("Name", lambda op: op.package),
        Column("Namespace", lambda op: op.namespace + (" (copy)" if op.copied_from else "")),
        Column("Version", lambda op: op.version),
        Column("Target", lambda op: op.target),
        Column(
            "Status",
            lambda op: op.status,
            tone=lambda op: TONES[op.status],
            order=lambda op: URGENCY[op.status],
        ),
        Column("Age", lambda op: op.created, optional=True),
        Column("Reason", lambda op: op.reason, optional=True),
    ),
    to_json=_to_json,
    empty="No operator is installed or subscribed to here.",
    not_installed=queries.NO_OLM,
)
