"""Runs all of OLM's rules on one upgrade. It needs no InstallPlan, and no cluster either."""

from collections.abc import Iterator

from kubyl_kube.objects import Json
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import Finding
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.rules.contents import content_findings
from kubyl_tui.olm.rules.crds import crd_rule_findings
from kubyl_tui.olm.rules.decoding import decoding_findings
from kubyl_tui.olm.rules.endpoints import endpoint_findings
from kubyl_tui.olm.rules.neighbours import Neighbours
from kubyl_tui.olm.rules.ownership import ownership_findings
from kubyl_tui.olm.rules.requirements import requirement_findings


def rule_findings(
    old: Json, new: Bundle, pairs: list[CrdPair], near: Neighbours
) -> Iterator[Finding]:
    """`old` is the CSV that `new` replaces, and is empty for a first install."""
    if near.company is None:  # An InstallPlan exists only for a CSV that OLM could read.
        yield from decoding_findings(new.csv)
    for obj in new.others:
        yield from decoding_findings(obj)
    yield from content_findings(new)
    yield from endpoint_findings(new)
    yield from ownership_findings(old, new.csv, near)
    yield from requirement_findings(old, new, near)
    yield from crd_rule_findings(old, new, pairs, near)
