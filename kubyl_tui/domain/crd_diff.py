"""CRDs as text to compare line by line, and where a named change is in that text."""

from collections.abc import Sequence

from kubyl_kube.documents import to_yaml
from kubyl_tui.domain.crd import Crd, maturity
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.schemas import EACH_ITEM, EACH_VALUE, without_prose
from widgets.diff_model import FileDiff, diff_texts
from widgets.plain import plain

_CHILD_KEYS = {EACH_ITEM: ["items"], EACH_VALUE: ["additionalProperties"]}


def diff_of(pair: CrdPair, *, descriptions: bool) -> FileDiff:
    for side in (pair.old, pair.new):
        if isinstance(side, Unread):
            return FileDiff.unknown(pair.name, f"Not compared: {side.why}")
    if pair.state == "unchanged":
        return FileDiff(plain(pair.name), (), (), ())
    old, new = (_text(s, descriptions) if isinstance(s, Crd) else "" for s in (pair.old, pair.new))
    notes = {"new": "A new CRD.", "removed": "No longer shipped. The CRD stays in the cluster."}
    note = "Only descriptions change." if old == new else notes.get(pair.state, "")
    return diff_texts(pair.name, old, new, note=note)


def _text(crd: Crd, descriptions: bool) -> str:
    """Versions are named and sorted, so that the diff compares each version with itself."""
    versions = []
    for name in sorted(crd.versions, key=maturity):
        schema = crd.schema(name) if descriptions else without_prose(crd.schema(name))
        rest = {key: value for key, value in crd.versions[name].items() if key != "name"}
        versions.append({name: rest | {"schema": {"openAPIV3Schema": schema}}})
    return to_yaml(crd.spec | {"versions": versions})


def line_of(lines: Sequence[str], version: str, path: Sequence[str]) -> int | None:
    """The line that opens a version, or a field of its schema; None if the text lacks it."""
    if f"- {version}:" not in lines:
        return None
    keys = ["schema", "openAPIV3Schema"] if path else []
    for step in path:
        keys += _CHILD_KEYS.get(step, ["properties", step])
    at = lines.index(f"- {version}:")
    for depth, key in enumerate(keys, 2):
        if (below := _line_below(lines, at, "  " * depth, key)) is None:
            return None
        at = below
    return at


def _line_below(lines: Sequence[str], start: int, indent: str, key: str) -> int | None:
    for at in range(start + 1, len(lines)):
        if lines[at].startswith((f"{indent}{key}:", f"{indent}'{key}':")):
            return at
        if lines[at] and not lines[at].startswith(indent):
            break
    return None
