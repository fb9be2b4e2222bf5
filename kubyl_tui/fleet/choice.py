"""Which contexts make up the fleet."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from kubyl_kube.errors import BadInput
from kubyl_tui.review.findings import shorten


def chosen(patterns: Iterable[str], names: Sequence[str]) -> list[str]:
    """In the order asked for. A pattern that finds nothing may hide a cluster, so it is refused."""
    found: list[str] = []
    for pattern in patterns:
        matching = [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
        if not matching:
            known = shorten(", ".join(names), 300) or "none"
            raise BadInput(f"no context matches {shorten(pattern)!r}; the kubeconfig has: {known}")
        found += matching
    return list(dict.fromkeys(found))
