"""Reviews two bundles, with no cluster."""

from dataclasses import replace
from pathlib import Path

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import annotations_of, name_of, text_at
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import NO_CLUSTER, Finding, Level, Section
from kubyl_tui.domain.rehearsal.rules import predict
from kubyl_tui.features.review.checks import judge
from kubyl_tui.features.review.report import OperatorReview, Review
from kubyl_tui.features.review.upgrade import Surroundings, Upgrade
from kubyl_tui.features.review.writes import with_outcomes, writes_for
from kubyl_tui.olm import csvs
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.bundles.files import read_folder
from kubyl_tui.olm.bundles.unpacked import IGNORED
from kubyl_tui.olm.plans import Move

_PACKAGE = "operators.operatorframework.io.bundle.package.v1"
_OWN_FILE = "Give each object a file of its own, with nothing above it."


def review_bundles(old: Bundle, new: Bundle) -> Review:
    package = text_at(new.annotations, _PACKAGE) or csvs.package_of(new.csv)
    if (old_package := text_at(old.annotations, _PACKAGE)) not in ("", package) and new.annotations:
        raise BadInput(f"the bundles are of two packages, {old_package} and {package}")
    version, from_version = csvs.version_of(new.csv), csvs.version_of(old.csv)
    move = Move(package, name_of(new.csv), version, name_of(old.csv), from_version)
    pairs = [CrdPair(name, old.crds.get(name), new.crds.get(name)) for name in old.crds | new.crds]
    upgrade = Upgrade(move, old, new, new.properties, pairs, old.others)
    return Review([review_without_cluster(upgrade, _edge(old, new))])


def review_without_cluster(upgrade: Upgrade, *known: Finding) -> OperatorReview:
    package, around = upgrade.move.package, Surroundings()
    instances = NO_CLUSTER.finding(Section.INSTANCES, "instances", package, "existing instances")
    judged = judge(upgrade, around, [instances, *known])
    return with_outcomes(judged, upgrade, around, predict(writes_for(upgrade, around)).outcomes)


def _edge(old: Bundle, new: Bundle) -> Finding:
    name, skip_range = name_of(old.csv), annotations_of(new.csv).get("olm.skipRange")
    if csvs.replaces(new.csv) == name:
        message = f"The CSV replaces {name}."
    elif name in new.spec.get("skips", ()):
        message = f"The CSV skips {name}."
    else:
        other = f"its skipRange {skip_range}, or the catalog," if skip_range else "the catalog"
        message = f"The CSV does not name {name}, so {other} must supply the edge."
    return Finding(Section.COMPATIBILITY, Level.INFO, "upgrade-edge", name_of(new.csv), message)


def read_bundle(folder: Path) -> Bundle:
    return for_its_author(read_folder(folder))


def for_its_author(bundle: Bundle) -> Bundle:
    """An object that will never be installed is a fault that the bundle's author can still mend."""
    notes = [
        replace(n, level=Level.WARNING, fix=_OWN_FILE) if n.check == IGNORED else n
        for n in bundle.notes
    ]
    return replace(bundle, notes=notes)
