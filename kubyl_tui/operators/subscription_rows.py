"""The Subscriptions list, with the approval mode that is really in effect."""

from dataclasses import dataclass, field

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, created_at, key_of, name_of, namespace_of, text_at
from kubyl_tui.operators import queries
from kubyl_tui.operators.join import Operator
from kubyl_tui.operators.operator_rows import SUBJECT as OPERATORS
from kubyl_tui.operators.operator_rows import TONES, URGENCY, operators
from kubyl_tui.subjects import Column, Subject

MOST_NAMED = 3


@dataclass(frozen=True)
class Subscription:
    obj: Json = field(repr=False)
    operator: Operator
    forced_by: tuple[str, ...]
    """The Manual neighbours that override this one's Automatic."""

    @property
    def approval(self) -> str:
        return "Manual" if self.forced_by else requested_approval(self.obj)

    @property
    def approval_text(self) -> str:
        names, more = ", ".join(self.forced_by[:MOST_NAMED]), len(self.forced_by) - MOST_NAMED
        forced = f", forced by {names}" if names else ""
        return self.approval + forced + (f" and {more:,} more" if more > 0 else "")

    @property
    def catalog(self) -> str:
        return f"{self.spec('sourceNamespace')}/{self.spec('source')}"

    def spec(self, name: str) -> str:
        return text_at(self.obj, "spec", name)


def requested_approval(subscription: Json) -> str:
    manual = text_at(subscription, "spec", "installPlanApproval") == "Manual"
    return "Manual" if manual else "Automatic"


def subscriptions(cache: Cache) -> list[Subscription]:
    # A namespace resolves as a unit, so one Manual Subscription makes all its plans manual.
    manual = queries.by_namespace(
        obj for obj in cache.objects(queries.SUBSCRIPTIONS) if requested_approval(obj) == "Manual"
    )
    forcing = {namespace: tuple(sorted(map(name_of, found))) for namespace, found in manual.items()}
    rows = [
        Subscription(obj, op, () if requested_approval(obj) == "Manual" else forced)
        for op in operators(cache)
        for obj, forced in [(op.subscription, forcing.get(op.namespace, ()))]
        if obj
    ]
    return sorted(rows, key=lambda row: (name_of(row.obj), namespace_of(row.obj)))


def _to_json(row: Subscription) -> Json:
    return {
        "name": name_of(row.obj),
        "namespace": namespace_of(row.obj),
        "package": row.operator.package,
        "channel": row.spec("channel") or None,
        "catalog": row.catalog,
        "approval": row.approval,
        "requestedApproval": requested_approval(row.obj),
        "forcedBy": row.forced_by,
        "state": text_at(row.obj, "status", "state") or None,
        "status": row.operator.status,
        "reason": row.operator.reason,
    }


SUBJECT: Subject[Subscription] = Subject(
    queries=OPERATORS.queries,
    extras=OPERATORS.extras,
    rows=subscriptions,
    key=lambda row: key_of(row.obj),
    columns=(
        Column("Name", lambda row: name_of(row.obj)),
        Column("Namespace", lambda row: namespace_of(row.obj)),
        Column(
            "Status",
            lambda row: row.operator.status,
            tone=lambda row: TONES[row.operator.status],
            order=lambda row: URGENCY[row.operator.status],
        ),
        Column("Approval", lambda row: row.approval_text),
        Column("Channel", lambda row: row.spec("channel"), optional=True),
        Column("Catalog", lambda row: row.catalog, optional=True),
        Column("Age", lambda row: created_at(row.obj), optional=True),
    ),
    to_json=_to_json,
    empty="There are no Subscriptions here.",
    not_installed=queries.NO_OLM,
)
