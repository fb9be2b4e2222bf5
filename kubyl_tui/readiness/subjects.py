"""The readiness lists, which the screen and the command share."""

from collections.abc import Sequence
from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_tui.extensions import kinds
from kubyl_tui.extensions.contents import CatalogContents
from kubyl_tui.hub.packages import Packages
from kubyl_tui.operators import queries
from kubyl_tui.readiness.assessment import RANK, Assessment, Verdict
from kubyl_tui.readiness.olm_v1 import assess_packages
from kubyl_tui.readiness.survey import FOR_OLM_V1, FOR_UPGRADE, INSTALLED, Survey, out_of_sight
from kubyl_tui.subjects import Column, Subject, Tone

TONES: dict[Verdict, Tone] = {
    Verdict.BLOCKED: "error",
    Verdict.UNKNOWN: "unknown",
    Verdict.NO_LIMIT: "muted",
    Verdict.WITHIN_LIMIT: "good",
    Verdict.NO_KNOWN_BLOCKER: "good",
    Verdict.ON_V1: "good",
    Verdict.NOT_INSTALLED: "muted",
}


def _columns(place: str) -> tuple[Column[Assessment], ...]:
    return (
        Column("Name", lambda row: row.name),
        Column(place, lambda row: row.place),
        Column("Version", lambda row: row.version),
        Column(
            "Status",
            lambda row: row.verdict,
            tone=lambda row: TONES[row.verdict],
            order=lambda row: RANK[row.verdict],
        ),
        Column("Way out", lambda row: row.way_out),
        Column("Reason", lambda row: row.reasons[0].message, optional=True),
    )


CLUSTER_UPGRADE: Subject[Assessment] = Subject(
    queries=INSTALLED,
    extras=FOR_UPGRADE,
    lookups=(Survey,),
    rows=lambda cache: Survey.of(cache).rows(cache),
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
    found = {row.verdict for row in rows}
    if Verdict.BLOCKED in found:
        return Verdict.BLOCKED
    unsure = (
        Verdict.UNKNOWN in found or queries.why_unsure(cache, *INSTALLED) or out_of_sight(cache)
    )
    return Verdict.UNKNOWN if unsure or Survey.of(cache).failures else Verdict.NO_KNOWN_BLOCKER
