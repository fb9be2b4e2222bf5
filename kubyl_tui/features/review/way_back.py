"""What can and cannot be undone about an upgrade, as Markdown sentences for a change ticket."""

from collections.abc import Iterator, Sequence

from kubyl_tui.domain.crd import Crd
from kubyl_tui.features.review.markdown import code
from kubyl_tui.features.review.report import OperatorReview
from widgets.words import several

MOST_NAMED = 3


def way_back(operators: Sequence[OperatorReview], *, waits: bool) -> Iterator[str]:
    """`waits` says that some InstallPlan is not approved yet."""
    upgrades = [each for each in operators if each.move.from_csv]
    installs = [each for each in operators if not each.move.from_csv]
    if waits:
        yield "Until an InstallPlan is approved, OLM installs nothing from it."
    if upgrades:
        yield (
            "**OLM does not roll back**, even when an upgrade fails halfway or its commit is"
            " reverted. Back up the custom resources first. The usual way out is"
            " forward, to a corrected version."
        )
    if from_v0 := _versions([each for each in upgrades if not each.olm_v1]):
        yield (
            "To go back by hand, delete the Subscription and its CSVs, which stops the operator,"
            " but keep the CRDs. Then subscribe with Manual approval and `startingCSV` set to"
            f" {from_v0}. That works only if the channel still lists that CSV, and its CRDs accept"
            " what is stored by then."
        )
    if from_v1 := _versions([each for each in upgrades if each.olm_v1]):
        yield (
            f"To go back by hand, set the ClusterExtension to the version of {from_v1}, with"
            " `upgradeConstraintPolicy: SelfCertified`. OLM v1's CRD safety check may refuse that."
        )
    if crds := _storing_anew(upgrades):
        yield (
            f"The new storage version of {crds} is unknown to the earlier CRD. Going back is"
            " refused until the instances are migrated and that version leaves `storedVersions`."
        )
    if names := _packages([each for each in installs if not each.olm_v1]):
        yield f"To remove {names}, delete the Subscription and the CSV. CRDs and instances stay."
    if any(each.olm_v1 for each in operators):
        yield "Deleting a ClusterExtension also deletes its CRDs, and every instance of them."


def _versions(operators: Sequence[OperatorReview]) -> str:
    """Those that run before the change: a path's later hops start from none of them."""
    passed = {each.move.csv for each in operators}
    starts = dict.fromkeys(each.move.from_csv for each in operators)
    return " or ".join(code(csv) for csv in [csv for csv in starts if csv not in passed] or starts)


def _packages(operators: Sequence[OperatorReview]) -> str:
    return ", ".join(dict.fromkeys(code(each.move.package) for each in operators))


def _storing_anew(operators: Sequence[OperatorReview]) -> str:
    names = dict.fromkeys(
        code(pair.name)
        for operator in operators
        for pair in operator.crds
        if isinstance(pair.old, Crd)
        and isinstance(pair.new, Crd)
        and pair.new.storage not in ("", *pair.old.versions)
    )
    return several(list(names), MOST_NAMED)
