"""The two grammars of version ranges, each with the quirks of the Go library that OLM uses."""

import operator
import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from kubyl_kube.errors import BadInput
from kubyl_tui.domain.versions import DOTTED, FINAL, Version, identifiers, parse

LONGEST_RANGE = 64
Test = Callable[[Version], bool]
_Bound = tuple[Callable[[Version, Version], bool], Version]
_COMPARISONS = {
    **dict.fromkeys(("", "=", "=="), operator.eq),
    **dict.fromkeys(("!", "!="), operator.ne),
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_LOWER, _UPPER = (operator.eq, operator.ge, operator.gt), (operator.eq, operator.le, operator.lt)
LEAST, _GREATEST = Version(-1, 0, 0), Version(10**21, 0, 0)
_PART = r"([0-9]{1,20}|[xX*])"
_NUMBERS = rf"v?{_PART}(?:\.{_PART})?(?:\.{_PART})?(?:-({DOTTED}))?(?:\+{DOTTED})?"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=><~^]|){_NUMBERS}")
_SYNONYMS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}
SearchState = dict[int, Version]
"""What one search has found so far. It starts empty."""


@lru_cache(maxsize=2**14)
def skip_range(text: str) -> Test:
    """A channel entry's `skipRange`, in blang/semver's grammar. A bad range matches nothing."""
    groups = _groups(text)
    return lambda version: any(all(holds(version, to) for holds, to in group) for group in groups)


def is_skip_range(text: str) -> bool:
    return bool(_groups(text))


def skip_span(text: str) -> tuple[Version, Version]:
    """No version outside these two is in the range: a quick test to make before the full one."""
    groups = _groups(text)
    lows = [max((to for holds, to in g if holds in _LOWER), default=LEAST) for g in groups]
    highs = [min((to for holds, to in g if holds in _UPPER), default=_GREATEST) for g in groups]
    return min(lows, default=_GREATEST), max(highs, default=LEAST)


def _groups(text: str) -> list[list[_Bound]]:
    groups: list[list[_Bound]] = [[]]
    # The library drops words of one character.
    for word in (w for w in re.sub(r"(?<=[<>=]) +", "", text).split(" ") if len(w) > 1):
        if word == "||":
            groups.append([])
        elif bounds := _bounds(word):
            groups[-1] += bounds
        else:
            return []
    return groups if all(groups) else []


def _bounds(word: str) -> list[_Bound]:
    match = re.fullmatch(r"(==|!=|>=|<=|[=!><]|)([0-9].*)", word)
    if not match:
        return []
    sign, text = match.groups()
    if "x" not in text:
        exact = parse(text)
        return [(_COMPARISONS[sign], exact)] if exact else []
    flat = text.replace(".x.x", ".x", 1).replace(".x", ".0", 1)
    low = parse(flat + ".0" if flat.count(".") == 1 else flat)
    if low and sign in (">=", "<"):
        return [(_COMPARISONS[sign], low)]
    if not (low and text.endswith(".x") and text.count(".") <= 2):
        return []
    whole_major = text.count(".") == 1
    high = Version(low.major + 1, 0, 0) if whole_major else Version(low.major, low.minor + 1, 0)
    if sign in (">", "<="):
        return [(operator.ge if sign == ">" else operator.lt, high)]
    inside = _COMPARISONS[sign] is operator.eq
    return [(operator.ge, low if inside else high), (operator.lt, high if inside else low)]


@lru_cache(maxsize=1024)
def version_range(text: str) -> Test:
    """An extension's `version`, in Masterminds/semver's grammar. Empty allows every version."""
    if not text:
        return lambda version: True
    if len(text) > LONGEST_RANGE:
        raise BadInput(f"a version or range has at most {LONGEST_RANGE} characters")
    groups = []
    for alternative in re.sub(r"(\S+)\s+-\s+(\S+)", r">=\1 <=\2", text).split("||"):
        words = re.split(r"\s*,\s*|\s+", re.sub(r"(?<=[<>=~^])\s+", "", alternative.strip()))
        terms = [term for word in words if (term := _TERM.fullmatch(word))]
        if len(terms) < len(words):
            raise BadInput(f"{text!r} is not a version or a range, such as 1.2.3 or >=1.2, <2")
        groups.append((any(term[5] for term in terms), [_term(term) for term in terms]))
    return lambda version: any(
        (names_pre or version.pre == FINAL) and all(test(version) for test in tests)
        for names_pre, tests in groups
    )


def _term(term: re.Match[str]) -> Test:
    sign, parts = _SYNONYMS.get(term[1], term[1]), term.group(2, 3, 4)
    given = next((at for at, part in enumerate(parts) if not (part or "").isdecimal()), 3)
    major, minor, patch = (*map(int, parts[:given]), 0, 0, 0)[:3]
    bound = Version(major, minor, patch, identifiers(term[5]) or FINAL)

    def within(length: int) -> Test:
        return lambda version: version >= bound and version[:length] == bound[:length]

    if sign == "^":
        return within(1 if major or given == 1 else 2 if minor or given == 2 else 3)
    if sign == "~" or (sign == "=" and given < 3):
        anything = given in (0, 3) and bound[:3] == (0, 0, 0)
        return within(0 if anything else min(given, 2))
    compare = _COMPARISONS[sign]
    if given == 3 or sign in (">=", "<") or (given == 0 and sign != "<="):
        return lambda version: compare(version, bound)
    if sign == "!=" and given == 2:
        return lambda version: version[:2] != bound[:2] or version.pre != bound.pre
    return lambda version: compare(version[: given or 2], bound[: given or 2])


def is_pin(text: str) -> bool:
    """Whether a `version` names exactly one version, so that nothing upgrades by itself."""
    return parse(text.strip().removeprefix("=").strip().removeprefix("v")) is not None


class RangeIndex:
    """A binary tree in a list: node n is above 2n and 2n + 1, and spans the ranges beneath it."""

    def __init__(self, texts: Iterable[str]) -> None:
        spans = sorted((*skip_span(text), text) for text in texts)
        self._texts = [text for _, _, text in spans]
        self._low = [LEAST] * len(spans) + [low for low, _, _ in spans]
        self._high = [LEAST] * len(spans) + [high for _, high, _ in spans]
        for node in reversed(range(1, len(spans))):
            self._low[node] = min(self._low[2 * node], self._low[2 * node + 1])
            self._high[node] = max(self._high[2 * node], self._high[2 * node + 1])

    def take(self, version: Version, taken: SearchState) -> list[str]:
        """The ranges that hold `version`, less those that earlier calls with `taken` gave."""
        found: list[str] = []
        first_leaf = len(self._texts)

        def visit(node: int) -> Version:
            high = taken.get(node, self._high[node])
            if not self._low[node] <= version <= high:
                return high
            if node < first_leaf:
                high = taken[node] = max(visit(2 * node), visit(2 * node + 1))
            elif skip_range(text := self._texts[node - first_leaf])(version):
                found.append(text)
                high = taken[node] = LEAST
            return high

        if self._texts:
            visit(1)
        return found
