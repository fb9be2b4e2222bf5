"""What an unquoted YAML word means to kubectl, which is neither YAML 1.1 nor 1.2."""

import math
import re

Scalar = str | int | float | bool | None


def _spellings(words: str) -> list[str]:
    return [form for word in words.split() for form in (word, word.title(), word.upper())]


_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(_spellings("y yes true on"), True),
    **dict.fromkeys(_spellings("n no false off"), False),
    **dict.fromkeys(["", *_spellings("~ null")], None),
    **dict.fromkeys(_spellings(".inf +.inf -.inf"), math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_INTEGER = re.compile(r"[-+]?(0x[0-9a-f]+|0o[0-7]+|0b[01]+|(?P<octal>0[0-7]*)|[1-9][0-9]*)", re.I)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")
_NUMBER_STARTS = frozenset("+-.0123456789")
_LONGEST_INTEGER = 100


def meaning(word: str) -> Scalar:
    """Timestamps, `=` and `12:30` stay text. The caller must refuse infinities and NaN."""
    if word in _WORDS:
        return _WORDS[word]
    if word[0] not in _NUMBER_STARTS or (word[0] == "." and not _FRACTION.fullmatch(word)):
        return word
    digits = word.replace("_", "")
    if len(digits) <= _LONGEST_INTEGER and (integer := _INTEGER.fullmatch(digits)):
        value = int(digits, 8 if integer["octal"] else 0)
        if -(2**63) <= value < 2**64:
            return value if value < 2**63 else float(value)
    if not _FLOAT.fullmatch(digits) or math.isinf(number := float(digits)):
        return word
    # Values reach the server as JSON, where Go writes 1.0 as 1.
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def key_text(key: Scalar) -> str:
    """JSON's keys are text, so `on:` becomes "true" and `0x10:` becomes "16"."""
    return str(key).lower() if isinstance(key, bool) else str(key)
