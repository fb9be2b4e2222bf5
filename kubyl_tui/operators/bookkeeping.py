"""The objects that OLM makes for an operator or a catalog, and would make again."""

from kubyl_kube.objects import Json, annotations_of, group_kind, labels_of
from kubyl_tui.operators.kinds import INSTALL_PLANS, OPERATOR_CONDITIONS

_RECORDS = {(each.group, each.kind) for each in (INSTALL_PLANS, OPERATOR_CONDITIONS)}
_OLDER_MARKS = {"olmcahash", "olm.sourceImage"}
"""Before `olm.managed`: the annotations of a webhook's certificate and of an unpacked bundle."""


def made_by_olm(obj: Json) -> bool:
    if group_kind(obj)[0] == INSTALL_PLANS.group:
        # OLM labels the Subscriptions and CSVs of other operators too, and those are a user's.
        return group_kind(obj) in _RECORDS
    marked = not _OLDER_MARKS.isdisjoint(annotations_of(obj))
    return marked or labels_of(obj).get("olm.managed") == "true"
