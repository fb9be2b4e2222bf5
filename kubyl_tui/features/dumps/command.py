"""`kubyl-tui dump`: saves what the tabs, the review and the doctor read, for `--from`."""

import os
import sys
from argparse import Namespace
from pathlib import Path

import orjson
from isal import igzip

from kubyl_kube.archives import is_archive_name
from kubyl_kube.documents import to_yaml
from kubyl_kube.errors import BadInput, KubeError
from kubyl_kube.files import write_private
from kubyl_kube.limits import MAX_BYTES, size_text
from kubyl_kube.objects import Json
from kubyl_tui.features.dumps.collecting import take_dump
from kubyl_tui.shell.opening import ProgressBar
from kubyl_tui.shell.session import Session
from kubyl_tui.shell.streams import OutputLost
from widgets.plain import plain
from widgets.words import counted

STDOUT = Path("-")


async def run(args: Namespace) -> int:
    file: Path = args.file
    _check_place(file, args.force)
    args.read_only = True
    progress = ProgressBar()
    async with Session.from_args(args) as session:
        assert session.client
        try:
            taken = await take_dump(
                session.client, session.namespace, progress, keep_values=args.keep_values
            )
            content = _content(taken.document, file.name.lower())
        finally:
            progress("", 1, 1)
    if file == STDOUT:
        try:
            sys.stdout.buffer.write(content)
            sys.stdout.flush()
        except OutputLost as error:
            raise KubeError(f"the dump was not saved, because {error}") from None
    else:
        _check_place(file, args.force)  # Reading a large cluster takes a while.
        write_private(file, content)
    scope = f"namespace {taken.namespace}" if taken.namespace else "all namespaces"
    count = counted(len(taken.document["items"]) - 1, "object")
    where = "standard output" if file == STDOUT else file
    lines = [f"Saved {count} of {session.name}, {scope}, to {where}."]
    if args.keep_values:
        lines.append("No value is masked, so the dump may hold passwords. Guard it like a Secret.")
    for line in lines + [f"Not saved: {gap}" for gap in taken.gaps]:
        print(plain(line), file=sys.stderr)
    return 1 if taken.gaps else 0


def _check_place(file: Path, force: bool) -> None:
    if file == STDOUT:
        return
    if is_archive_name(file.name):
        raise BadInput(f"{file}: a dump is one document, not an archive; name it NAME.json.gz")
    if not os.access(file.parent, os.W_OK | os.X_OK):
        raise BadInput(f"{file.parent}: is not a folder that you may write to")
    if file.exists() and not file.is_file():
        raise BadInput(f"{file}: is not a regular file; give a file name, or - for standard output")
    if os.path.lexists(file) and not force:
        raise BadInput(f"{file}: exists already; pass --force to replace it")


def _content(document: Json, name: str) -> bytes:
    if name.removesuffix(".gz").endswith((".yaml", ".yml")):
        content = to_yaml(document, sort_keys=False).encode()
    else:
        # One object to a line suits grep, and is half the size of indented JSON.
        items = b",\n".join(map(orjson.dumps, document["items"]))
        content = b'{"apiVersion":"v1","kind":"List","items":[\n%b\n]}\n' % items
    if len(content) > MAX_BYTES:
        limit = size_text(MAX_BYTES)
        raise KubeError(f"the dump would pass the limit of {limit}; save one namespace, with -n")
    return igzip.compress(content) if name.endswith(".gz") else content
