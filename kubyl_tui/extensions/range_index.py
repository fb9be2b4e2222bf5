"""Finds the `skipRange`s that hold a version, without trying each."""

from collections.abc import Iterable

from kubyl_tui.extensions.ranges import LEAST, skip_range, skip_span
from kubyl_tui.extensions.versions import Version

Taken = dict[int, Version]
"""What one search has found so far. It starts empty."""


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

    def take(self, version: Version, taken: Taken) -> list[str]:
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
