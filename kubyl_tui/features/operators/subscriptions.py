"""The Subscriptions list, with the approval mode that is really in effect."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, text_at
from kubyl_tui.features.operators.subject import SUBJECT as OPERATORS
from kubyl_tui.olm.join import Operator, operators
from kubyl_tui.olm.join import requested_approval as requested_approval
from kubyl_tui.olm.status import TONES, URGENCY
from kubyl_tui.shell.subjects import Column, Subject
from widgets.words import several

MOST_NAMED = 3


class SubscriptionRow(NamedTuple):
    operator: Operator
    forced_by: Sequence[str]
    """The Manual neighbours that override this one's Automatic."""

    @property
    def obj(self) -> Json:
        return self.operator.subscription

    @property
    def approval(self) -> str:
        return "Manual" if self.forced_by else self.operator.approval

    @property
    def approval_text(self) -> str:
        names = several(self.forced_by, MOST_NAMED)
        return self.approval + (f", forced by {names}" if names else "")

    @property
    def catalog(self) -> str:
        return f"{self.spec('sourceNamespace')}/{self.spec('source')}"

    def spec(self, name: str) -> str:
        return text_at(self.obj, "spec", name)


def subscriptions(cache: Cache) -> list[SubscriptionRow]:
    subscribed = [op for op in operators(cache) if op.subscription]
    subscribed.sort(key=attrgetter("name", "namespace"))
    # A namespace resolves as a unit, so one Manual Subscription makes all its plans manual.
    manual = defaultdict(list)
    for op in subscribed:
        if op.approval == "Manual":
            manual[op.namespace].append(op.name)
    return [
        SubscriptionRow(op, () if op.approval == "Manual" else manual.get(op.namespace, ()))
        for op in subscribed
    ]


def _to_json(row: SubscriptionRow) -> Json:
    return {
        "name": row.operator.name,
        "namespace": row.operator.namespace,
        "package": row.operator.package,
        "channel": row.spec("channel") or None,
        "catalog": row.catalog,
        "approval": row.approval,
        "requestedApproval": row.operator.approval,
        "forcedBy": row.forced_by,
        "state": text_at(row.obj, "status", "state") or None,
        "status": row.operator.status,
        "reason": row.operator.reason,
    }


SUBJECT: Subject[SubscriptionRow] = Subject(
    queries=OPERATORS.queries,
    extras=OPERATORS.extras,
    rows=subscriptions,
    key=lambda row: (row.operator.namespace, row.operator.name),
    columns=(
        Column("Name", lambda row: row.operator.name),
        Column("Namespace", lambda row: row.operator.namespace),
        Column(
            "Status",
            lambda row: row.operator.status,
            tone=lambda row: TONES[row.operator.status],
            order=lambda row: URGENCY[row.operator.status],
        ),
        Column("Approval", lambda row: row.approval_text),
        Column("Channel", lambda row: row.spec("channel"), optional=True),
        Column("Catalog", lambda row: row.catalog, optional=True),
        Column("Age", lambda row: row.operator.created, optional=True),
    ),
    to_json=_to_json,
    empty="There are no Subscriptions here.",
    not_installed=OPERATORS.not_installed,
)
