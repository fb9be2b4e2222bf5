"""Opens a dump, with a progress bar on standard error when that is slow."""

import shutil
import sys
import time
from pathlib import Path

from kubyl_kube.archives import STDIN
from kubyl_kube.dump import Dump
from kubyl_kube.dump_files import read_dump
from kubyl_kube.errors import BadInput
from kubyl_tui.olm.csvs import COPIED_FROM
from widgets.plain import plain

QUIET_SECONDS = 0.3
REDRAW_SECONDS = 0.1
_WIDTH = 20


class ProgressBar:
    """Call it with what is being done, how much is, and the total (0 if that is unknown).

    It erases itself when `done` reaches `total`.
    """

    def __init__(self) -> None:
        self._stream = sys.stderr
        self._next = time.monotonic() + QUIET_SECONDS
        self._drawn = False

    def __call__(self, what: str, done: int, total: int) -> None:
        # While the app runs, standard error is its stand-in and the terminal is not ours.
        if sys.stderr is not self._stream:
            return
        if total and done >= total:
            if self._drawn:
                self._write("")
        elif time.monotonic() >= self._next and self._stream.isatty():
            self._next = time.monotonic() + REDRAW_SECONDS
            self._write(line(plain(what), done, total, shutil.get_terminal_size().columns))

    def _write(self, text: str) -> None:
        print(f"\r\x1b[K{text}", end="", file=self._stream, flush=True)
        self._drawn = bool(text)


def line(what: str, done: int, total: int, columns: int) -> str:
    if total:
        filled = _WIDTH * done // total
        amount = f"{'█' * filled}{'░' * (_WIDTH - filled)} {100 * done // total:3}%"
    else:
        amount = f"{done / 2**20:,.0f} MiB"
    room = max(columns - len(amount) - 2, 1)
    return f"{amount} {what if len(what) <= room else '…' + what[len(what) - room + 1 :]}"


def open_dump(path: Path) -> Dump:
    """OLM's copies of CSVs say nothing that their originals do not, and can be most of a dump."""
    if path == STDIN and sys.stdin.isatty():
        raise BadInput("--from - reads standard input, but nothing is piped in")
    return read_dump(path, ProgressBar(), without_label=COPIED_FROM)


def dump_name(path: Path) -> str:
    return "standard input" if path == STDIN else path.absolute().name
