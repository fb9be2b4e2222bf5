"""The findings that a person has accepted: by level, by id, or in a file that is kept in git."""

import os
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from kubyl_kube.documents import decode_text, read_bytes
from kubyl_kube.errors import BadInput
from kubyl_tui.domain.findings import Finding, Level, shorten
from kubyl_tui.features.review.report import Concern, Review
from widgets.plain import plain
from widgets.words import several

FORMAT = 1
MOST_BYTES = 4 * 2**20
MOST_IDS_NAMED = 5
_ID = re.compile(r"(?:[\w.-]+/){1,2}[0-9a-f]{12}")
_EXAMPLE = "kiln/rbac-gained/3f9a61c07be2"
_HEAD = f"# Findings accepted for kubyl-tui. Use it with --accept @FILE.\nformat = {FORMAT}\n"


@dataclass(frozen=True)
class Acceptance:
    id: str
    """A finding's id, or a level."""
    reason: str = ""
    finding: str = ""
    """What it said, for whoever reads the file. Only the id decides."""
    by: str = ""
    date: str = ""


@dataclass(frozen=True)
class Accepted:
    entries: Mapping[str, Acceptance] = field(default_factory=dict)

    @classmethod
    def from_flag(cls, text: str) -> Self:
        """Reads `--accept`."""
        found: dict[str, Acceptance] = {}
        for part in map(str.strip, text.split(",")):
            if part == "@":
                raise BadInput("--accept @ names no file")
            if part.startswith("@"):
                found |= {entry.id: entry for entry in read_acceptances(file_named(part[1:]))}
            else:
                found = {word: _from_word(word) for word in part.split()} | found
        return cls(found)

    def of(self, id: str, finding: Finding) -> Acceptance | None:
        if finding.level == Level.BLOCKER:
            return None
        return self.entries.get(id) or self.entries.get(finding.level)

    def left_in(self, review: Review) -> list[Concern]:
        """What still needs a person."""
        return [each for each in review.concerns if not self.of(each.id, each.finding)]

    def objection(self, review: Review) -> str:
        """Why the plan may not be approved; empty if it may."""
        if review.superseded:
            return "the plan is superseded by a later one"
        left = self.left_in(review)
        levels = {each.finding.level for each in left}
        if Level.BLOCKER in levels:
            return "the plan is blocked"
        if not left:
            return ""
        ids = list(dict.fromkeys(each.id for each in left))
        wanted = ",".join(level for level in Level if level in {*levels, *self.entries})
        by_id = ",".join(ids) if len(ids) <= MOST_IDS_NAMED else "the ids that -o json lists"
        return f"to approve in spite of these findings, add --accept {wanted} or only {by_id}"

    def remarks(self, reviews: Iterable[Review]) -> Iterator[str]:
        """On ids that were given for a finding like one of these, but do not accept it."""
        concerns = {each.id: each for review in reviews for each in review.concerns}
        unused = self.entries.keys() - concerns.keys()
        for id, _, finding in concerns.values():
            if finding.level == Level.BLOCKER and id in self.entries:
                yield f"{id} is a blocker, which cannot be accepted"
            elif finding.level != Level.BLOCKER and not self.of(id, finding):
                alike = sorted(old for old in unused if _check_of(old) == _check_of(id))
                if alike:
                    yield f"{id} is not accepted: it differs from {several(alike, 2)}"


def _check_of(id: str) -> str:
    return id.rpartition("/")[0]


def _from_word(word: str) -> Acceptance:
    if word == Level.BLOCKER:
        raise BadInput("--accept cannot take blocker: OLM would not complete such a plan")
    if word not in (Level.WARNING, Level.UNCHECKED) and not _ID.fullmatch(word):
        raise BadInput(
            f"--accept takes warning, unchecked, an id such as {_EXAMPLE}, or @FILE;"
            f" not {shorten(word)!r}"
        )
    return Acceptance(word)


def exit_status(reviews: Sequence[Review], accepted: Accepted) -> int:
    for remark in accepted.remarks(reviews):
        print(plain(f"kubyl-tui: {remark}"), file=sys.stderr)
    return int(any(map(accepted.left_in, reviews)))


def file_named(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises on ~nobody)


def read_acceptances(path: Path) -> list[Acceptance]:
    return _parsed(_text_of(path), path)


def _text_of(path: Path) -> str:
    return decode_text(read_bytes(path, MOST_BYTES), str(path))


def _parsed(text: str, path: Path) -> list[Acceptance]:
    try:
        values = tomllib.loads(text)
    except ValueError as error:
        raise BadInput(f"{path}: is not TOML: {error}") from None
    except RecursionError:
        raise BadInput(f"{path}: is nested too deeply") from None
    version, entries = values.pop("format", None), values.pop("accepted", [])
    if type(version) is not int or version < 1:
        raise BadInput(f"{path}: is no file of accepted findings, which starts: format = {FORMAT}")
    if version > FORMAT:
        raise BadInput(f"{path}: is in format {version}; upgrade kubyl-tui to read it")
    if values:
        raise BadInput(f"{path}: has the unknown key {shorten(min(values))!r}")
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise BadInput(f"{path}: each entry must start with [[accepted]]")
    return [_entry(each, f"{path}: entry {number}") for number, each in enumerate(entries, 1)]


def _entry(given: dict[str, Any], where: str) -> Acceptance:
    known = list(Acceptance.__dataclass_fields__)
    for name, value in given.items():
        if name not in known:  # It may be meant to narrow the entry, as `expires` would.
            raise BadInput(f"{where} has the key {shorten(name)!r}; expected {', '.join(known)}")
        if not isinstance(value, str) and name != "date":
            raise BadInput(f"{where}: {name} must be text in quotes")
    if not _ID.fullmatch(given.get("id", "")):
        raise BadInput(f"{where} needs the id of a finding, such as {_EXAMPLE}")
    if not given.get("reason", "").strip():
        raise BadInput(f"{where} needs a reason")
    return Acceptance(**{name: str(value) for name, value in given.items()})


def add_acceptances(path: Path, entries: Sequence[Acceptance]) -> None:
    """Only ever appends, so comments stay and a change shows in git as the lines added."""
    import tomlkit

    try:
        before = _text_of(path) if path.exists() else ""
        present = {entry.id for entry in _parsed(before, path)} if before else set()
        tables = [
            {name: plain(value) for name, value in asdict(entry).items() if value}
            for entry in entries
            if entry.id not in present
        ]
        added = "".join(f"\n[[accepted]]\n{tomlkit.dumps(table)}" for table in tables)
        added = ("" if before else _HEAD) + added
        _parsed(before + added, path)
        if before and path.read_bytes().decode("utf-8-sig", "replace") != before:
            raise BadInput(f"{path}: is not UTF-8 text; save it as UTF-8")
        with path.open("a", encoding="utf-8", newline="\r\n" if "\r\n" in before else "\n") as file:
            file.write(added)
    except OSError as error:
        raise BadInput(f"{path}: cannot be saved: {error.strerror}") from None
