"""The readiness lists, which the screen and the command share."""

from collections.abc import Sequence
from dataclasses import replace

from kubyl_kube.cache import Cache
from kubyl_tui.features.readiness.assessment import RANK, Assessment, Readiness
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

TONES: dict[Readiness, Tone] = {
    Readiness.BLOCKED: "error",
    Readiness.UNKNOWN: "unknown",
    Readiness.NO_LIMIT: "muted",
    Readiness.WITHIN_LIMIT: "good",
    Readiness.NO_KNOWN_BLOCKER: "good",
    Readiness.ON_V1: "good",
    Readiness.NOT_INSTALLED: "muted",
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


def overall(cache: Cache, rows: Sequence[Assessment]) -> Readiness:
    """Of the installed operators. Whatever could not be read may hide a blocker."""
    found = {row.verdict for row in rows}
    if Readiness.BLOCKED in found:
        return Readiness.BLOCKED
    unsure = (
        Readiness.UNKNOWN in found or queries.why_unsure(cache, *INSTALLED) or out_of_sight(cache)
    )
    return Readiness.UNKNOWN if unsure or Survey.of(cache).failures else Readiness.NO_KNOWN_BLOCKER
