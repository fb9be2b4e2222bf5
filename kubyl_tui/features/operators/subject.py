"""The Operators list."""

from kubyl_kube.cache import Cache
from kubyl_kube.objects import Json, name_of
from kubyl_tui.features.operators.diagnosed import Diagnosed
from kubyl_tui.olm import queries
from kubyl_tui.olm.copies import CopiedCsvs
from kubyl_tui.olm.join import Operator, in_order, operators
from kubyl_tui.olm.status import TONES, URGENCY
from kubyl_tui.shell.subjects import Column, Subject


def _with_copies(cache: Cache) -> list[Operator]:
    copied = CopiedCsvs.of(cache).operators
    own, diagnosed = operators(cache), Diagnosed.of(cache)
    if diagnosed.causes or diagnosed.outage:
        own = list(map(diagnosed.applied_to, own))
    return in_order([*own, *copied]) if copied else own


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
    lookups=(CopiedCsvs, Diagnosed),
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
    ages_in_seconds=60,  # OLM's going down changes none of the lists.
)
