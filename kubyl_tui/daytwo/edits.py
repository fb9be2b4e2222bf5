"""An edited instance as a merge patch, so that only what the user changed is written."""

import json
from collections.abc import Iterator
from typing import Any

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig
from kubyl_tui.revisions.masking import LAST_APPLIED, masked

Path = tuple[str, ...]
LONGEST_VALUE = 200
_IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))
_EDITABLE_METADATA = ("name", "namespace", "labels", "annotations", "finalizers")


def editable(obj: Json) -> Json:
    """Without the status, and the metadata that the server and other programs keep."""
    metadata = {k: obj["metadata"][k] for k in _EDITABLE_METADATA if k in obj["metadata"]}
    annotations = {k: v for k, v in metadata.pop("annotations", {}).items() if k != LAST_APPLIED}
    metadata |= {"annotations": annotations} if annotations else {}
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}


def edit_patch(before: Json, after: Json) -> Json:
    for path in _IDENTITY:
        if dig(before, *path) != dig(after, *path):
            raise BadInput(f"{'.'.join(path)} cannot be changed.")
    if "status" in after:
        raise BadInput("The status is the operator's to write; leave it out.")
    if kept := sorted(after["metadata"].keys() - _EDITABLE_METADATA):
        raise BadInput(f"metadata.{kept[0]} cannot be edited here.")
    # Removing a whole map would take with it the entries that the editor did not show.
    maps: Json = {part: {} for part in ("labels", "annotations") if part in before["metadata"]}
    given = {key: value for key, value in after["metadata"].items() if value is not None}
    if not (patch := merge_patch(before, after | {"metadata": maps | given})):
        raise BadInput("Nothing is changed.")
    return patch


def merge_patch(before: Json, after: Json) -> Json:
    patch: Json = dict.fromkeys(key for key in before if key not in after)
    for key, value in after.items():
        if isinstance(value, dict) and isinstance(before.get(key), dict):
            if inner := merge_patch(before[key], value):
                patch[key] = inner
        elif _json(value) != _json(before.get(key)):  # To Python, true equals 1.
            patch[key] = value
    return patch


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def paths_in(patch: Json, above: Path = ()) -> Iterator[Path]:
    for key, value in patch.items():
        if isinstance(value, dict) and value:
            yield from paths_in(value, (*above, key))
        else:
            yield (*above, key)


def describe(patch: Json, before: Json, after: Json) -> list[tuple[str, str]]:
    """Each changed field, with its old and new value."""
    sides = masked(before), masked(after)
    return [
        (".".join(path), " → ".join(_value(dig(side, *path)) for side in sides))
        for path in paths_in(patch)
    ]


def _value(value: Any) -> str:
    text = "(not set)" if value is None else _json(value)
    return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + "…"


def overwritten(patch: Json, opened: Json, now: Json) -> list[str]:
    """The fields of `patch` that someone else has changed since the editor was opened."""
    return [".".join(p) for p in paths_in(patch) if _json(dig(opened, *p)) != _json(dig(now, *p))]
