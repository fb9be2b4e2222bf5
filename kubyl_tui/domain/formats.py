"""The string formats that Kubernetes checks, which are not quite JSON Schema's."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial
from ipaddress import ip_address, ip_network

from reconciler import names

_TIME = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)"
_GO_DURATION = r"[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)"
_UNIT_WORDS = (
    r"(?is).*\d\s*((ns|us|µs|ms|s|m|h|hr|d|w|wk)(?![a-zµ])"
    r"|nano|micro|milli|sec|min|hour|day|week).*"
)


def _matches(pattern: str) -> Callable[[str], bool]:
    compiled = re.compile(pattern, re.ASCII)
    return lambda text: compiled.fullmatch(text) is not None


def _parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def _is_date(text: str) -> bool:
    # Go has a year zero, a leap year like 2000.
    written_out = re.fullmatch(r"\d{4}-\d\d-\d\d", text, re.ASCII)
    return bool(written_out) and _parses(date.fromisoformat, text.replace("0000-", "2000-"))


def _is_date_time(text: str) -> bool:
    day, *times = text.lower().split("t")
    return bool(times and _is_date(day) and re.fullmatch(_TIME, times[0], re.ASCII))


def _unpadded(address: str) -> str:
    """Kubernetes allows leading zeros, which Python does not."""
    return re.sub(r"\b0+(?=\d)", "", address)


def _uuid(version: str = "[0-9a-f]", variant: str = "[0-9a-f]") -> Callable[[str], bool]:
    pattern = f"(?i)X{{8}}-?X{{4}}-?{version}X{{3}}-?{variant}X{{3}}-?X{{12}}"
    return _matches(pattern.replace("X", "[0-9a-f]"))


CHECKED: dict[str, Callable[[str], bool]] = {
    "date": _is_date,
    "datetime": _is_date_time,
    "duration": lambda text: bool(
        re.fullmatch(_GO_DURATION, text) or re.fullmatch(_UNIT_WORDS, text)
    ),
    "byte": _matches(r"([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}([A-Za-z0-9+/]{2}|[A-Za-z0-9+/]=|==)"),
    "ipv4": lambda text: "." in text and _parses(ip_address, _unpadded(text)),
    "ipv6": lambda text: ":" in text and "%" not in text and _parses(ip_address, text),
    "cidr": lambda text: (
        text.partition("/")[2].isdecimal()
        and _parses(partial(ip_network, strict=False), _unpadded(text))
    ),
    "uuid": _uuid(),
    "uuid3": _uuid("3"),
    "uuid4": _uuid("4", "[89ab]"),
    "uuid5": _uuid("5", "[89ab]"),
    "bsonobjectid": _matches("[0-9a-fA-F]{24}"),
    "hexcolor": _matches("#?([0-9a-fA-F]{3}){1,2}"),
}
_NOT_REPRODUCED = {
    *("uri", "email", "hostname", "mac", "rgbcolor"),
    *("isbn", "isbn10", "isbn13", "creditcard", "ssn"),
}
"""Kubernetes checks these with Go's own parsers."""
_RECENT = {
    "k8sshortname": partial(names.fits, pattern=names.DNS_LABEL),
    "k8slongname": partial(names.fits, pattern=names.DNS_SUBDOMAIN, longest=253),
}
_RANGES = {"int32": (-(2**31), 2**31 - 1), "float": (-3.4028235e38, 3.4028235e38)}
"""OLM holds instances to these, though the API server itself does not."""


def fits(given: str, value: object) -> bool | None:
    """None when it cannot be told, as for a fault that only recent Kubernetes libraries see."""
    name = given.replace("-", "")
    if isinstance(value, int | float) and name in _RANGES:
        lowest, highest = _RANGES[name]
        return lowest <= value <= highest
    if not isinstance(value, str):
        return True
    if name in _RECENT:
        return _RECENT[name](value) or None
    if name in CHECKED:
        return CHECKED[name](value)
    return None if name in _NOT_REPRODUCED else True
