"""Semantic versions as tuples that sort correctly, for catalogs of many thousand bundles."""

import re
from functools import lru_cache
from typing import NamedTuple

Identifiers = tuple[tuple[int, int, str], ...]
FINAL: Identifiers = ((2, 0, ""),)
"""Stands for "no pre-release", and sorts after every one."""

NUMBER = r"0|[1-9][0-9]{0,19}"
DOTTED = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_PRE_RELEASE = rf"(?!(?:[-\w]+\.)*0[0-9]+(?:[.+]|\Z)){DOTTED}"  # No number has a leading zero.
_VERSION = re.compile(rf"({NUMBER})\.({NUMBER})\.({NUMBER})(?:-({_PRE_RELEASE}))?(?:\+{DOTTED})?")


class Version(NamedTuple):
    major: int
    minor: int
    patch: int
    pre: Identifiers = FINAL

    def __str__(self) -> str:
        pre = ".".join(word or str(number) for _, number, word in self.pre)
        return f"{self.major}.{self.minor}.{self.patch}" + ("" if self.pre == FINAL else f"-{pre}")


@lru_cache(maxsize=2**15)
def parse(text: str) -> Version | None:
    match = _VERSION.fullmatch(text)
    if not match:
        return None
    return Version(int(match[1]), int(match[2]), int(match[3]), identifiers(match[4]) or FINAL)


def parse_tolerantly(text: str) -> Version | None:
    """As Helm reads a chart's version: `v1.2` is 1.2.0."""
    numbers, rest = re.split(r"(?=[-+]|\Z)", text.removeprefix("v"), maxsplit=1)
    return parse(numbers + ".0" * (2 - numbers.count(".")) + rest)


def identifiers(dotted: str | None) -> Identifiers:
    return tuple(
        (0, int(part), "") if part.isdecimal() and len(part) <= 20 else (1, 0, part)
        for part in (dotted.split(".") if dotted else ())
    )


def order(text: str) -> tuple[Version, Identifiers]:
    """OLM reads build metadata as a release number. What is no version sorts lowest."""
    return parse(text) or Version(-1, 0, 0), identifiers(text.partition("+")[2])
