"""A live object, cut down to the fields that its manifest sets."""

import re
from decimal import Decimal
from typing import Any

from kubyl_kube.objects import Json
from reconciler import api
from reconciler.ownership import with_data_encoded

# Where Kubernetes has a Quantity. Elsewhere `1.10` and `1.1` are two different texts.
_QUANTITY_MAPS = {
    *("limits", "requests", "hard", "capacity", "overhead", "podFixed"),
    *("max", "min", "default", "defaultRequest", "maxLimitRequestRatio"),  # Of a LimitRange.
}
_QUANTITY_FIELDS = {"sizeLimit", "divisor", "capacity", "maximumVolumeSize"}
_METRIC_FIELDS = {"value", "averageValue", "tolerance"}
_METRIC_PARENTS = {"target", "scaleUp", "scaleDown"}
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)([KMGTPE]i|[numkMGTPE])?")
_TEXT_MAPS = {"data", "labels", "annotations", "matchLabels", "nodeSelector", "parameters"}


def declared_by(manifest: Json) -> Json:
    return {key: value for key, value in with_data_encoded(manifest).items() if key != "status"}


def as_declared(live: Any, declared: Any, parent: str = "", key: str = "") -> Any:
    """Equal to `declared` unless a declared field has drifted. Defaults and additions are gone."""
    if isinstance(live, dict) and isinstance(declared, dict):
        # The server drops empty values, and fills in null ones.
        return {
            name: value
            if value is None or name not in live
            else as_declared(live[name], value, key, name)
            for name, value in declared.items()
            if name in live or not value
        }
    if isinstance(live, list) and isinstance(declared, list):
        return [
            *(as_declared(*pair, parent, key) for pair in zip(live, declared, strict=False)),
            *live[len(declared) :],
        ]
    set_by_controller = (key, live) == (api.MANAGED_BY_LABEL, api.GROUP)
    if set_by_controller or (is_quantity(parent, key) and _same_quantity(live, declared)):
        return declared
    return live


def is_quantity(parent: str, key: str) -> bool:
    if parent in _QUANTITY_MAPS or (parent in _METRIC_PARENTS and key in _METRIC_FIELDS):
        return True
    return key in _QUANTITY_FIELDS and parent not in _TEXT_MAPS


def _same_quantity(live: Any, declared: Any) -> bool:
    """The server writes `0.5` as `500m`."""
    return live == declared or (quantity(live) is not None and quantity(live) == quantity(declared))


def quantity(value: object) -> Decimal | None:
    """None unless the value is a Kubernetes quantity."""
    if not (found := _QUANTITY.fullmatch(str(value))):
        return None
    number, unit = Decimal(found[1]), found[2] or " "
    if unit.endswith("i"):
        return number * Decimal(1024) ** " KMGTPE".index(unit[0])
    return number * Decimal(1000) ** ("num kMGTPE".index(unit) - 3)
