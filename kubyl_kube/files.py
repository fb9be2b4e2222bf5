"""The files that we keep: only their owner can read them, and caches stay small."""

import tempfile
from contextlib import suppress
from pathlib import Path

from kubyl_kube.errors import BadInput


def write_private(path: Path, data: bytes) -> None:
    """Replaces the file whole or not at all. A symbolic link stays one."""
    path = path.resolve()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".kubyl-tui-", dir=path.parent) as folder:
            new = Path(folder, "new")
            new.touch(0o600)
            new.write_bytes(data)
            new.replace(path)
    except OSError as error:
        raise BadInput(f"{path}: cannot be saved: {error.strerror}") from None


def keep_newest(folder: Path, pattern: str, most: int) -> None:
    with suppress(FileNotFoundError):  # Another process is tidying too.
        for old in sorted(folder.glob(pattern), key=lambda file: -file.stat().st_mtime)[most:]:
            old.unlink()
