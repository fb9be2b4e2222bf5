"""How a finding and a row of the RBAC grid are drawn at a width. Long text wraps."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from rich.cells import cell_len
from textual.content import Content

from kubyl_tui.domain.findings import Finding, Level, Section
from kubyl_tui.features.review.output import MARKS
from kubyl_tui.features.review.rbac import VERBS
from kubyl_tui.features.review.rbac_grid import GAINED_MARK, KEPT_MARK, LOST_MARK, GridRow
from kubyl_tui.features.review.ui.cards import LEVEL_TONES
from widgets.details import hanging
from widgets.entry_list import Entry
from widgets.tones import COLOURS

SIDE_BY_SIDE = 110
SHORT_SUBJECT = 8
ROOM_FOR_REMARKS = 30
LEGEND = f"{GAINED_MARK} gained  {LOST_MARK} lost  {KEPT_MARK} kept"
_TITLES = [verb.replace("deletecollection", "del-all") for verb in VERBS]
_VERB_TITLES = " ".join(_TITLES)


def _colour(finding: Finding) -> str:
    return COLOURS[LEVEL_TONES[finding.level]]


def _mark(finding: Finding) -> Content:
    return Content.styled(f"{MARKS[finding.level]} ", _colour(finding))


def _marked(finding: Finding, text: str, width: int) -> list[Content]:
    style = "" if finding.level == Level.INFO else f"bold {_colour(finding)}"
    return hanging(_mark(finding), text, width, style)


def _beside(left: Sequence[Content], width: int, right: Sequence[Content]) -> list[Content]:
    pairs = zip_longest(left, right, fillvalue=Content())
    return [one.pad_right(max(0, width - one.cell_length)) + other for one, other in pairs]


def _heading(text: str, width: int) -> list[Content]:
    return hanging("", text, width, f"bold {COLOURS['busy']}") if text else []


def split_subject(finding: Finding) -> tuple[str, str]:
    """The CRD, to head its findings, and the rest of the subject."""
    crd, _, part = finding.subject.partition(" ")
    if finding.section == Section.CRDS and finding.place[:1] == (crd,):
        return crd, part
    return "", finding.subject


def finding_entry(finding: Finding, whose: str, longest: int, width: int) -> Entry:
    """`longest` is the length of the page's subjects, which sets the width of their column."""
    crd, subject = split_subject(finding)
    heading = _heading(crd or whose, width)
    if not subject:
        return Entry(hanging(_mark(finding), finding.message, width), heading)
    needed, column = cell_len(subject) + 4, min(longest + 4, width * 2 // 5)
    if width < SIDE_BY_SIDE and column < longest + 4:
        column = SHORT_SUBJECT + 4
    if needed > column and needed + cell_len(finding.message) > width:
        below = hanging("    ", finding.message, width)
        return Entry([*_marked(finding, subject, width), *below], heading)
    column = max(column, needed)
    message = hanging("", finding.message, width - column)
    return Entry(_beside(_marked(finding, subject, column - 2), column, message), heading)


def _resource_column(longest: int, width: int) -> int:
    return max(12, min(longest + 4, width - len(_VERB_TITLES)))


def grid_titles(longest: int, width: int) -> list[Content]:
    titles = "  Resource".ljust(_resource_column(longest, width)) + _VERB_TITLES
    return [Content.styled(titles, "bold $foreground 70%")]


def grid_entry(row: GridRow, longest: int, width: int) -> Entry:
    gravest, marks, column = row.findings[0], row.marks, _resource_column(longest, width)
    styles = {
        GAINED_MARK: f"bold {COLOURS['warning' if gravest.level != Level.INFO else 'busy']}",
        LOST_MARK: f"bold {COLOURS['good']}",
    }
    shown = (marks.get(verb, "") for verb in VERBS)
    cells = Content(" ").join(
        Content.styled(mark.center(len(title)), styles.get(mark, COLOURS["muted"]))
        for mark, title in zip(shown, _TITLES, strict=True)
    )
    name, group = row.resource, ""
    if len(name) + 3 > column:  # The API group then gets a line, and may run under the verbs.
        grant = gravest.grants[0]
        name, group = replace(grant, group="").target, grant.group
    lines = _beside(_marked(gravest, name, column - 1), column, [cells])
    lines += hanging("    ", group, width, COLOURS["muted"]) if group else []
    if row.remark:
        edge = column + len(_VERB_TITLES) + 2
        if width - edge >= ROOM_FOR_REMARKS:
            lines = _beside(lines, edge, hanging("", row.remark, width - edge))
        else:
            lines += hanging("    ", row.remark, width)
    return Entry(lines, _heading(row.holder, width))
