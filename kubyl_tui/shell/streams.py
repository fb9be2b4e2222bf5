"""Standard streams that are safe to use when they are closed, full or not UTF-8."""

import io
import os
import sys
from typing import Any, TextIO

from kubyl_kube.errors import KubeError


class OutputLost(KubeError):
    """Standard output did not take all that was written to it."""

    def __init__(self, cause: OSError) -> None:
        super().__init__(f"standard output is cut off: {cause.strerror}")
        self.reader_left = isinstance(cause, BrokenPipeError)


class _Output(io.FileIO):
    """Raises once and then drops the rest, so that Python's flush at exit cannot fail again."""

    _lost = False

    def write(self, data: Any, /) -> int:
        if not self._lost:
            try:
                return os.write(self.fileno(), data)
            except OSError as error:
                self._lost = True
                # A failure of standard error has nowhere to be told, and must not stop a write.
                if self.fileno() == 1:
                    raise OutputLost(error) from None
        return len(data)


def guard_streams() -> None:
    # Or the next file to be opened would take a closed stream's place. Writing to these fails.
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdin = sys.stdin or os.fdopen(0, closefd=False)
    if sys.stdout is sys.__stdout__:
        sys.stdout = _guarded(1, sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _guarded(2, sys.stderr)


def _guarded(descriptor: int, original: TextIO | None) -> TextIO:
    # Always buffered: under PYTHONUNBUFFERED, Python drops what a short write leaves over.
    return io.TextIOWrapper(
        io.BufferedWriter(_Output(descriptor, "w", closefd=False)),
        encoding=original.encoding if original else None,
        errors="backslashreplace",
        line_buffering=True,
    )
