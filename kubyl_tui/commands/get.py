"""`get`: a tab's rows as a table or as JSON."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from datetime import UTC, datetime

from kubyl_kube.errors import KubeError
from kubyl_tui.lookups import close_lookups
from kubyl_tui.session import Session
from kubyl_tui.subjects import Column, Row, failures, narrowing, subject_named
from widgets.plain import plain


async def run(args: Namespace) -> int:
    subject = subject_named(args.subject)
    async with Session.from_args(args) as session:
        cache = session.new_cache()
        try:
            await subject.load(cache)
            rows, failed = subject.rows(cache), subject.failures(cache)
        finally:
            await close_lookups(cache)
    if (not rows and subject.unsaved(cache)) or not subject.installed(cache):
        raise KubeError(subject.nothing_here(cache))
    if args.output and (rows or not failed):
        print(json.dumps([subject.to_json(row) for row in rows], indent=2))
    elif rows:
        print(table(subject.all_columns(cache), rows))
    if failed:
        raise KubeError(("the list is incomplete: " if rows else "") + "; ".join(failed))
    notes = [narrowing(cache, subject.queries), *failures(cache, subject.extras)]
    notes += subject.notes(cache)
    for note in filter(None, [*notes, "" if rows else subject.nothing_here(cache)]):
        print(plain(note), file=sys.stderr)
    return 0


def table(columns: Sequence[Column[Row]], rows: Sequence[Row]) -> str:
    now = datetime.now(UTC)
    lines = [[plain(column.title).upper() for column in columns]]
    lines += [[plain(column.text(row, now)) or "-" for column in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
