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


def overall(cache: Cache, rows: Sequence[Assessment]) -> Verdict:
    """Of the installed operators. Whatever could not be read may hide a blocker."""
    verdict = verdict_of(reason for row in rows for reason in row.reasons)
    if verdict is not Verdict.CLEAN:
        return verdict
    unsure = queries.why_unsure(cache, *INSTALLED) or out_of_sight(cache)
    return Verdict.UNCHECKED if unsure or Survey.of(cache).failures else verdict
