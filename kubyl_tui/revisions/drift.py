"""A live object, cut down to what its manifest has a say in."""

from typing import Any

from kubyl_kube.objects import Json
from reconciler import api
from reconciler.ownership import with_data_encoded

_QUANTITY_MAPS = ("limits", "requests", "hard", "capacity")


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
        return [*map(as_declared, live, declared), *live[len(declared) :]]
    set_by_controller = (key, live) == (api.MANAGED_BY_LABEL, api.GROUP)
    if set_by_controller or (parent in _QUANTITY_MAPS and _same_quantity(live, declared)):
        return declared
    return live


def _same_quantity(live: Any, declared: Any) -> bool:
    """The server writes `0.5` as `500m`."""
    if live == declared:
        return True
    from kubernetes.utils.quantity import parse_quantity  # Slow to import, and seldom needed.

    try:
        return bool(parse_quantity(str(live)) == parse_quantity(str(declared)))
    except ValueError:
        return False
