"""The files that we keep: only their owner can read them."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kubyl_kube.errors import BadInput


def write_private(path: Path, data: bytes) -> None:
    """Replaces the file atomically. If `path` is a symbolic link, its target is replaced."""
    path = path.resolve()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".kubyl-tui-", dir=path.parent) as folder:
            new = Path(folder, "new")
            new.touch(0o600)
            with new.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())  # Or a power cut could leave the new name on an empty file.
            new.replace(path)
    except OSError as error:
        raise BadInput(f"{path}: cannot be saved: {error.strerror}") from None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Makes other copies of the program wait. Locks a second file, since `path` gets replaced."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = os.open(path.with_name(f"{path.name}.lock"), os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def create_privately(path: Path, text: str) -> None:
    """Only the user can read the file. Raises `FileExistsError` rather than replace one."""
    path.touch(0o600, exist_ok=False)
    path.write_text(text, "utf-8")
