"""The Operators and Install Plans lists as the app shows them, with verdicts filled in.

`get` leaves these columns out, so that it never waits for a review.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from kubyl_kube.cache import Cache
from kubyl_kube.objects import key_of, text_at
from kubyl_tui.features.operators import install_plans, subject
from kubyl_tui.features.operators.heads import Heads, behind
from kubyl_tui.features.operators.install_plans import InstallPlan
from kubyl_tui.features.review.verdicts import NO_VERDICT, PlanVerdict, Verdicts
from kubyl_tui.olm.join import Operator
from kubyl_tui.olm.packages.package import Channel
from kubyl_tui.shell.subjects import Column, Subject


@dataclass(frozen=True)
class JudgedOperator(Operator):
    verdict: PlanVerdict = NO_VERDICT
    behind: str = ""
    head: str = ""


@dataclass(frozen=True)
class JudgedPlan(InstallPlan):
    verdict: PlanVerdict = NO_VERDICT


def _judged(given: tuple[Operator, PlanVerdict, Channel | None]) -> JudgedOperator:
    op, verdict, channel = given
    own = {field.name: getattr(op, field.name) for field in fields(op)}
    head = channel.version if channel else ""
    return JudgedOperator(**own, verdict=verdict, behind=behind(op, channel), head=head)


def _operators(cache: Cache) -> list[JudgedOperator]:
    verdicts, heads = Verdicts.of(cache).current(), Heads.of(cache)
    parts = {
        op.key: (
            op,
            verdicts.get(key_of(op.plan), NO_VERDICT) if op.plan else NO_VERDICT,
            heads.channel_of(op),
        )
        for op in subject.SUBJECT.rows(cache)
    }
    return cache.derive(_judged, parts)


def _judged_plan(given: tuple[InstallPlan, PlanVerdict]) -> JudgedPlan:
    row, verdict = given
    return JudgedPlan(row.obj, row.superseded_by, row.installed, verdict)


def _plans(cache: Cache) -> list[JudgedPlan]:
    verdicts = Verdicts.of(cache).current()
    parts = {
        "/".join(key := key_of(row.obj)): (row, verdicts.get(key, NO_VERDICT))
        for row in install_plans.install_plans(cache)
    }
    return cache.derive(_judged_plan, parts)


def _with_verdicts(
    listed: Subject[Any], rows: Callable[[Cache], Sequence[Any]], *more: Column[Any]
) -> Subject[Any]:
    at = [column.title for column in listed.columns].index("Status") + 1
    added: tuple[Column[Any], ...] = (
        Column(
            "Verdict",
            lambda row: row.verdict.text,
            tone=lambda row: row.verdict.tone,
            order=lambda row: (row.verdict.rank, not row.verdict.text),
        ),
        Column("Rehearsed", lambda row: row.verdict.rehearsed, optional=True),
    )
    columns = (*listed.columns[:at], *added, *more, *listed.columns[at:])
    return replace(listed, rows=rows, columns=columns, lookups=(*listed.lookups, Verdicts))


OPERATORS: Subject[JudgedOperator] = _with_verdicts(
    replace(subject.SUBJECT, lookups=(*subject.SUBJECT.lookups, Heads)),
    _operators,
    Column("Behind", lambda op: op.behind, order=lambda op: op.behind.zfill(6), optional=True),
    Column("Channel", lambda op: text_at(op.subscription, "spec", "channel"), optional=True),
    Column("Approval", lambda op: op.approval if op.subscription else "", optional=True),
)
INSTALL_PLANS: Subject[JudgedPlan] = _with_verdicts(install_plans.SUBJECT, _plans)
