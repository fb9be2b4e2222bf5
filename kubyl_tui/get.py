"""`get`: a tab's rows as a table or as JSON."""

import json
import sys
from argparse import Namespace

from kubyl_kube.errors import KubeError
from kubyl_tui.domain.lookups import close_lookups
from kubyl_tui.features.tabs import subject_named
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.subjects import failures, narrowing, table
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
