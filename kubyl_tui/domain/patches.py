"""An edited object as a merge patch, so that only what the user changed is written."""

import json
from collections.abc import Iterator
from os.path import commonprefix
from typing import Any

from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig
from kubyl_tui.domain.masking import LAST_APPLIED, masked
from kubyl_tui.domain.schemas import FieldPath

LONGEST_VALUE = 200
CONTEXT = 40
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
        raise BadInput("Only the operator writes status, so leave that field out.")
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


def paths_in(patch: Json, above: FieldPath = ()) -> Iterator[FieldPath]:
    for key, value in patch.items():
        if isinstance(value, dict) and value:
            yield from paths_in(value, (*above, key))
        else:
            yield (*above, key)


def merged(target: object, patch: Json) -> Json:
    """What the server makes of a merge patch."""
    kept = target if isinstance(target, dict) else {}
    written = {
        key: merged(kept.get(key), value) if isinstance(value, dict) else value
        for key, value in patch.items()
    }
    return {key: value for key, value in (kept | written).items() if patch.get(key, 0) is not None}


def describe(patch: Json, before: Json) -> list[tuple[str, str]]:
    """Each field that `patch` changes, with its old and new value."""
    after = merged(before, patch)
    shown = masked(before), masked(after)
    return [
        (
            "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:],
            _change(*(_at(side, path) for side in shown)),
        )
        for path in _differing(before, after)
    ]


def _differing(old: Any, new: Any, *path: str | int) -> Iterator[tuple[str | int, ...]]:
    if _json(old) == _json(new):
        return
    if (old or new) and all(side is None or isinstance(side, dict) for side in (old, new)):
        for key in (old or {}) | (new or {}):
            yield from _differing(dig(old, key), dig(new, key), *path, key)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differing(*pair, *path, index)
    else:
        yield path


def _at(value: Any, path: tuple[str | int, ...]) -> Any:
    """The value at `path`. A masked value may end the path early."""
    for step in path:
        if isinstance(value, dict | list):
            value = value.get(step) if isinstance(value, dict) else value[int(step)]
    return value


def _change(*values: Any) -> str:
    """Long values are shown from where they begin to differ."""
    texts = ["(not set)" if value is None else _json(value) for value in values]
    alike = len(commonprefix(texts)) - CONTEXT  # noqa: RUF071 (these are not paths)
    if alike > 0 and max(map(len, texts)) > LONGEST_VALUE:
        texts = ["…" + text[alike:] for text in texts]
    return " → ".join(text[:LONGEST_VALUE] + "…" * (len(text) > LONGEST_VALUE) for text in texts)


def overwritten(patch: Json, opened: Json, now: Json) -> list[str]:
    """The fields of `patch` that someone else has changed since the editor was opened."""
    return [".".join(p) for p in paths_in(patch) if _json(dig(opened, *p)) != _json(dig(now, *p))]


def three_way(previous: Json | None, manifest: Json, live: Json) -> Json:
    """`live` after a three-way patch from one manifest to the next. Lists are replaced whole."""
    result: Json = merged(merged(live, merge_patch(previous or {}, manifest)), manifest)
    strategy = dig(manifest, "spec", "strategy")
    if manifest.get("kind") == "Deployment" and dig(strategy, "type") == "Recreate":
        # Such a patch also takes away the rollingUpdate that the server had filled in.
        result["spec"] = result["spec"] | {"strategy": strategy}
    return result
