"""The Operators list."""

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, name_of
from kubyl_tui.operators import queries
from kubyl_tui.operators.join import Inventory, Operator, join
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
_URGENCY = {status: rank for rank, status in enumerate(Status)}


def operators(cache: Cache) -> list[Operator]:
    unread = [
        f"{feed.query.resource.plural} could not be read: {feed.error or 'still loading'}"
        for feed in (cache[queries.SUBSCRIPTIONS], cache[queries.CSVS])
        if not (feed.loaded or feed.absent)
    ]
    groups = cache[queries.OPERATOR_GROUPS]
    # A feed that fell back to one namespace says nothing about the others.
    groups_known = groups.loaded and groups.namespace in (
        "",
        cache[queries.SUBSCRIPTIONS].namespace,
    )
    return join(
        Inventory(
            cache.objects(queries.SUBSCRIPTIONS),
            cache.objects(queries.CSVS),
            cache.objects(queries.INSTALL_PLANS),
            list(groups.objects.values()) if groups_known else None,
            unread[0] if unread else "",
        )
    )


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
    }


SUBJECT: Subject[Operator] = Subject(
    queries=(queries.SUBSCRIPTIONS, queries.CSVS, queries.INSTALL_PLANS),
    extras=(queries.OPERATOR_GROUPS,),
    rows=operators,
    key=lambda op: op.key,
    columns=(
        Column("Name", lambda op: op.package),
        Column("Namespace", lambda op: op.namespace),
        Column("Version", lambda op: op.version),
        Column("Target", lambda op: op.target),
        Column(
            "Status",
            lambda op: op.status,
            tone=lambda op: TONES[op.status],
            order=lambda op: _URGENCY[op.status],
        ),
        Column("Age", lambda op: op.created, optional=True),
        Column("Reason", lambda op: op.reason, optional=True),
    ),
    to_json=_to_json,
    empty="No operator is installed or subscribed to here.",
    not_installed=queries.NO_OLM,
)
