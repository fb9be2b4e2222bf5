"""Names in a sentence, however many there are."""

from collections.abc import Sequence


def several(names: Sequence[str], most: int) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")
