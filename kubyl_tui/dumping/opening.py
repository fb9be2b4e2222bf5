"""What `--from` does."""

import sys
from pathlib import Path

from kubyl_kube.archives import STDIN
from kubyl_kube.dump import Dump
from kubyl_kube.errors import BadInput
from kubyl_tui.dumping.progress import ProgressBar
from kubyl_tui.operators.csvs import COPIED_FROM


def open_dump(path: Path) -> Dump:
    """OLM's copies of CSVs say nothing that their originals do not, and can be most of a dump."""
    if path == STDIN and sys.stdin.isatty():
        raise BadInput("--from - reads standard input, but nothing is piped in")
    return Dump.read(path, ProgressBar(), without_label=COPIED_FROM)


def dump_name(path: Path) -> str:
    return "standard input" if path == STDIN else path.absolute().name
