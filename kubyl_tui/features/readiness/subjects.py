"""The readiness lists, which the screen and the command share."""

from collections.abc import Sequence
from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_tui.domain.findings import Verdict, verdict_of
from kubyl_tui.features.readiness.assessment import (
    BLOCKED,
    RANK,
    UNKNOWN,
    Assessment,
    Basis,
)
from kubyl_tui.features.readiness.olm_v1 import assess_packages
from kubyl_tui.features.readiness.steps import Task, UpgradeStep
from kubyl_tui.features.readiness.survey import (
    FOR_OLM_V1,
    FOR_UPGRADE,
    INSTALLED,
    Survey,
    out_of_sight,
)
from kubyl_tui.olm import queries
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.contents import CatalogContents
from kubyl_tui.shell.subjects import Column, Subject, Tone

TONES: dict[str, Tone] = {
    BLOCKED: "error",
    UNKNOWN: "unknown",
    Basis.NO_LIMIT: "muted",
    Basis.WITHIN_LIMIT: "good",
    Basis.NO_KNOWN_BLOCKER: "good",
    Basis.ON_V1: "good",
    Basis.NOT_INSTALLED: "muted",
}


def _columns(place: str) -> tuple[Column[Assessment], ...]:
    return (
        Column("Name", lambda row: row.name),
        Column(place, lambda row: row.place),
        Column("Version", lambda row: row.version),
        Column(
            "Status",
            lambda row: row.status,
            tone=lambda row: TONES[row.status],
            order=lambda row: RANK[row.status],
        ),
        Column("Way out", lambda row: row.way_out),
        Column("Reason", lambda row: row.reasons[0].message, optional=True),
    )


CLUSTER_UPGRADE: Subject[Assessment] = Subject(
    queries=INSTALLED,
    extras=FOR_UPGRADE,
    lookups=(Survey,),
    rows=lambda cache: Survey.of(cache).rows(),
    key=lambda row: (row.name, row.place, row.key),
    columns=_columns("Namespace"),
    to_json=Assessment.to_json,
    empty="No operator is installed here.",
    not_installed=queries.NO_OLM,
)
OLM_V1 = replace(CLUSTER_UPGRADE, extras=FOR_OLM_V1)
HUB_PACKAGES = replace(
    CLUSTER_UPGRADE,
    queries=(queries.CATALOG_SOURCES, kinds.CATALOGS),
    extras=(kinds.EXTENSIONS, *kinds.SUPPORT),
    lookups=(Packages, CatalogContents),
    rows=assess_packages,
    columns=_columns("Catalog"),
    to_json=lambda row: row.to_json("catalog"),
    empty="No package could be seen in any catalog.",
)
NumberedStep = tuple[int, UpgradeStep]


def _steps(cache: Cache) -> list[NumberedStep]:
    plan = Survey.of(cache).plan
    return list(enumerate(plan.ordered(), 1)) if plan else []


def tone_of(step: UpgradeStep) -> Tone:
    if not step.confirmed:
        return "unknown"
    return "error" if step.task is not Task.UPGRADE else "warning" if step.required else "muted"


STEPS: Subject[NumberedStep] = Subject(
    queries=INSTALLED,
    rows=_steps,
    key=lambda row: row[0],
    columns=(
        Column("Step", lambda row: str(row[0]), order=lambda row: row[0]),
        Column("When", lambda row: row[1].when),
        Column("Name", lambda row: row[1].name),
        Column("Namespace", lambda row: row[1].namespace),
        Column("Action", lambda row: row[1].label, tone=lambda row: tone_of(row[1])),
        Column("Versions", lambda row: row[1].route),
    ),
    to_json=lambda row: row[1].to_json(),
    empty="No step was found in the catalogs that were read.",
    not_installed=queries.NO_OLM,
)


def overall(cache: Cache, rows: Sequence[Assessment]) -> Verdict:
    """Of the installed operators. Whatever could not be read may hide a blocker."""
    verdict = verdict_of(reason for row in rows for reason in row.reasons)
    if verdict is not Verdict.CLEAN:
        return verdict
    unsure = queries.why_unsure(cache, *INSTALLED) or out_of_sight(cache)
    return Verdict.UNCHECKED if unsure or Survey.of(cache).failures else verdict
