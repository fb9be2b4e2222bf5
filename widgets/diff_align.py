"""Which lines of two texts are the same lines.

Indented text repeats itself: a big schema has thousands of `type: string` lines. So lines are
first matched together with the lines they are nested under, which keeps a new field in one piece.
"""

from collections.abc import Hashable, Iterator, Sequence

from rapidfuzz.distance import Indel, Levenshtein

Pair = tuple[int, int]

# Limits on old lines times new lines. The exact method needs a bit of memory for each.
EXACT_CELLS = 10**8
LINEAR_MEMORY_CELLS = 2 * 10**9


def indent_of(line: str) -> int:
    """A list item's dash counts as one column, which nests the item under its key."""
    text = line.lstrip(" ")
    return len(line) - len(text) + text.startswith("- ")


def matching_lines(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Positions of equal lines, ascending on both sides, ended by the two lengths."""
    numbers: dict[Hashable, int] = {}
    nested = _common(_nested_numbers(old, numbers), _nested_numbers(new, numbers))
    pairs: list[Pair] = []
    i = j = 0
    for next_i, next_j in (*nested, (len(old), len(new))):
        if next_i > i and next_j > j:
            # What sits under a renamed key is nested differently, yet mostly the same.
            gap = [
                [numbers.setdefault(line, len(numbers)) for line in lines]
                for lines in (old[i:next_i], new[j:next_j])
            ]
            flat = _common(*gap)
            if 2 * len(flat) >= min(map(len, gap)):
                pairs += [(i + a, j + b) for a, b in flat]
        pairs.append((next_i, next_j))
        i, j = next_i + 1, next_j + 1
    _start_at_outermost_line(pairs, old, new)
    return pairs


def _nested_numbers(lines: Sequence[str], numbers: dict[Hashable, int]) -> list[int]:
    parents = [(-1, -1)]
    numbered = []
    for line in lines:
        indent = indent_of(line) if line else parents[-1][0] + 1
        while parents[-1][0] >= indent:
            parents.pop()
        parent = parents[-1][1]
        numbered.append(numbers.setdefault((parent, line), len(numbers)))
        # A list item's first line is one of its fields, and no heading for the others.
        is_item = line.lstrip(" ").startswith("- ")
        if line:
            parents.append((indent, parent if is_item else numbered[-1]))
    return numbered


def _common(old: list[int], new: list[int]) -> list[Pair]:
    shared = set(old) & set(new)
    old_at, new_at = ([i for i, n in enumerate(side) if n in shared] for side in (old, new))
    found = _subsequence([old[i] for i in old_at], [new[j] for j in new_at])
    return [(old_at[i], new_at[j]) for i, j in found]


def _subsequence(old: list[int], new: list[int]) -> Iterator[Pair]:
    cells = len(old) * len(new)
    if old == new:
        yield from ((i, i) for i in range(len(old)))
    elif cells > LINEAR_MEMORY_CELLS:
        i, j = len(old) // 2, len(new) // 2
        yield from _subsequence(old[:i], new[:j])
        yield from ((i + a, j + b) for a, b in _subsequence(old[i:], new[j:]))
    else:
        method = Indel if cells <= EXACT_CELLS else Levenshtein
        for block in method.editops(old, new).as_matching_blocks():
            yield from ((block.a + k, block.b + k) for k in range(block.size))


def _start_at_outermost_line(pairs: list[Pair], old: Sequence[str], new: Sequence[str]) -> None:
    """Slides each pure insertion or removal up, to where it begins with a whole entry."""
    for at in range(1, len(pairs)):
        (i, j), (next_i, next_j) = pairs[at - 1], pairs[at]
        removed, added = next_i - i - 1, next_j - j - 1
        if bool(removed) == bool(added):
            continue
        lines, first, size = (old, i + 1, removed) if removed else (new, j + 1, added)
        room = 0
        while (
            room < min(at, size)
            and pairs[at - 1 - room] == (i - room, j - room)
            and lines[first - 1 - room] == lines[first + size - 1 - room]
        ):
            room += 1
        _, steps = min((indent_of(lines[first - step]), step) for step in range(room + 1))
        for step in range(steps):
            pairs[at - 1 - step] = (i - step + removed, j - step + added)
