"""The log file: what was opened, what was written, and what went wrong.

It takes names and kinds of failure, never an object's content or a server's message, since those
can quote a Secret.
"""

import logging
import os
import traceback
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from platformdirs import user_log_path

from widgets.plain import plain

MOST_BYTES = 2**20
LOG = logging.getLogger("kubyl")
LOG.addHandler(logging.NullHandler())


class _PrivateFile(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        descriptor = os.open(self.baseFilename, flags, 0o600)
        return os.fdopen(descriptor, "a", encoding="utf-8", errors="backslashreplace")

    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk the default prints a traceback for each line, over the screen."""

    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record))


def log_path() -> Path:
    return user_log_path("kubyl-tui") / "kubyl-tui.log"


def start_logging() -> None:
    """A home folder that cannot be written, as in a pod, is no reason to stop."""
    with suppress(OSError):
        log_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handler = _PrivateFile(log_path(), maxBytes=MOST_BYTES, backupCount=1)
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        LOG.addHandler(handler)
        LOG.setLevel(logging.INFO)
        LOG.propagate = False


def trace(error: BaseException) -> str:
    """Where the error was raised, with neither its message nor any variable."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    return plain(f"{frames}{type(error).__name__}", multiline=True)


def report_bug(error: Exception) -> str:
    """Logs an error that should not have happened, and returns what to tell the user."""
    LOG.error("unexpected %s", trace(error))
    return f"kubyl-tui met an error of its own ({type(error).__name__}); see {log_path()}"
