"""How much of a file is read before it is refused. docs/limits.md states the same figures."""

from kubyl_kube.errors import BadInput

MAX_BYTES = 256 * 2**20
"""One file, before and after it is unzipped."""
MAX_DEPTH = 200
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_TEXT = 64 * 2**20
MAX_ARCHIVE_BYTES = 32 * 2**30
"""A tar archive once unpacked, with the logs that are passed over."""
MAX_ARCHIVE_ENTRIES = 1_000_000
MAX_HELD_BYTES = 2 * 2**30
"""A tar archive's YAML and JSON, which is kept in memory, zipped, until it is wanted."""
MAX_PARSED_BYTES = 2**30
"""All the text that is parsed from one dump."""

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


def size_text(size: int) -> str:
    return f"{size / 2**30:g} GiB" if size >= 2**30 else f"{size / 2**20:g} MiB"


def check_size(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise BadInput(f"{name}: larger than the limit of {size_text(limit)}")
