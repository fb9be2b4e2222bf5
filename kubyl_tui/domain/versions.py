"""Semantic versions as tuples that sort correctly, for catalogs of many thousand bundles."""

import re
from functools import lru_cache
from typing import NamedTuple

Identifiers = tuple[tuple[int, int, str], ...]
FINAL: Identifiers = ((2, 0, ""),)
"""Stands for "no pre-release", and sorts after every one."""

NUMBER = r"0|[1-9][0-9]{0,19}"
DOTTED = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"({NUMBER})\.({NUMBER})\.({NUMBER})(?:-({DOTTED}))?(?:\+{DOTTED})?")


class Version(NamedTuple):
    major: int
    minor: int
    patch: int
    pre: Identifiers = FINAL


@lru_cache(maxsize=2**15)
def parse(text: str) -> Version | None:
    match = _VERSION.fullmatch(text)
    if not match:
        return None
    return Version(int(match[1]), int(match[2]), int(match[3]), identifiers(match[4]) or FINAL)


def identifiers(dotted: str | None) -> Identifiers:
    return tuple(
        (0, int(part), "") if part.isdecimal() and len(part) <= 20 else (1, 0, part)
        for part in (dotted.split(".") if dotted else ())
    )


def order(text: str) -> tuple[Version, Identifiers]:
    """OLM reads build metadata as a release number. What is no version sorts lowest."""
    return parse(text) or Version(-1, 0, 0), identifiers(text.partition("+")[2])
