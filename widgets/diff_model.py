"""The difference between two texts. Imports no Textual, so a thread can compute it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from rapidfuzz.distance import Indel

from widgets.diff_align import indent_of, matching_lines
from widgets.plain import plain

Span = tuple[int, int]
LONGEST_WORD_DIFF = 20_000
_WORDS = re.compile(r"\w+|\s+|.")


@dataclass(frozen=True, slots=True)
class Hunk:
    """Line positions, from 0, that were taken out and put in. One side may be empty."""

    old: range
    new: range


@dataclass(frozen=True)
class FileDiff:
    title: str
    old: Sequence[str]
    new: Sequence[str]
    changes: Sequence[Hunk]
    note: str = ""

    @classmethod
    def unknown(cls, title: str, why: str) -> "FileDiff":
        """A file that could not be compared, which must not pass for an unchanged one."""
        return cls(plain(title), (), (), (), plain(why))

    @property
    def added(self) -> int:
        return sum(len(change.new) for change in self.changes)

    @property
    def removed(self) -> int:
        return sum(len(change.old) for change in self.changes)


def diff_texts(title: str, old: str, new: str, *, note: str = "") -> FileDiff:
    """An empty text stands for a file that is absent. `note` is shown under the title."""
    if all(text.endswith("\n") for text in (old, new) if text):
        old_lines, new_lines = old.split("\n")[:-1], new.split("\n")[:-1]
    else:
        old_lines, new_lines = (text.split("\n") if text else [] for text in (old, new))
    changes = []
    i = j = 0
    # Lines are compared before they are made safe, so a change of control codes alone still shows.
    for next_i, next_j in matching_lines(old_lines, new_lines):
        if next_i > i or next_j > j:
            changes.append(Hunk(range(i, next_i), range(j, next_j)))
        i, j = next_i + 1, next_j + 1
    safe_old, safe_new = list(map(plain, old_lines)), list(map(plain, new_lines))
    return FileDiff(plain(title), safe_old, safe_new, changes, plain(note))


def changed_words(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """The parts of each line that differ; none if the lines are too unlike for that to help."""
    if max(len(old), len(new)) > LONGEST_WORD_DIFF:
        return [], []
    old_words, new_words = _WORDS.findall(old), _WORDS.findall(new)
    old_at, new_at = ([0, *accumulate(map(len, words))] for words in (old_words, new_words))
    old_spans, new_spans, kept = [], [], 0
    for step in Indel.opcodes(old_words, new_words):
        start, end = old_at[step.src_start], old_at[step.src_end]
        if step.tag == "equal":
            kept += len(old[start:end].strip())
        elif step.tag == "delete":
            old_spans.append((start, end))
        else:
            new_spans.append((new_at[step.dest_start], new_at[step.dest_end]))
    if 4 * kept < min(len(old.strip()), len(new.strip())):
        return [], []
    return old_spans, new_spans


def headings_above(lines: Sequence[str], position: int) -> list[str]:
    """The keys that a line is nested under, outermost first."""
    headings = []
    indent = indent_of(lines[position])
    for above in reversed(range(position)):
        if not indent:
            break
        line = lines[above]
        if line and indent_of(line) < indent:
            indent = indent_of(line)
            if not line.lstrip().startswith("- "):
                headings.append(line.strip().partition(":")[0])
    return headings[::-1]
