"""Masks the values quoted in a server's message, and keeps the rest of the sentence.

The API server quotes whatever it refuses, up to a whole pod template with its environment, and
controllers copy that into conditions and Events. A word stays only if it is a known name, or has
the form of prose, a small number or a version.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

WITHHELD = "(withheld)"

_QUOTED = r'"(?:[^"\\]|\\.)*(?:"|\\?\Z)'
_FIELD_ERROR = r"(?:(?:Invalid|Unsupported|Duplicate) value|Not found): "
_RBAC_RULE = r'\{(?:APIGroups|NonResourceURLs|"verbs"):[^{}]*\}'
_STRUCTURE = re.compile(
    rf"(?P<rule>{_RBAC_RULE})"
    r'|(?<=value: )(?:\[|"[\[{])|(?<![\w.&*])[\w.&*]*\{|\bmap\[|-----BEGIN'
    r"|\n(?:@@ |--- |[-+ ]*(?:data|stringData|env|args|command|value):)"
)
_CLOSING_REASON = re.compile(r'[}\]]\)?"?(: [^{}"\n]*)\Z')
_WORD = r"""[^\s"'`(),:;=\[\]{}<>\\]+"""
_PIECE = re.compile(
    rf"(?P<error>{_FIELD_ERROR})(?P<value>{_QUOTED}|[^\s:,]+)"
    r"""|(?<![\w+.-])(?P<scheme>[a-z][\w+.-]*://)(?:[^\s"']*@(?!sha\d))?"""
    r"""(?P<host>[\w.:\[\]-]*)(?P<path>[^\s"']*)"""
    r"""|(?P<login>(?<![^\s"'=(])[^\s"'=:]+:[^\s"']+)(?=@(?!sha\d|existing))"""
    r"|(?P<setting>(?i:\b(?:bearer|basic) |(?<!\S)(?:-u|--user) )"
    r"|(?<![\w.-])(?:[A-Z][A-Z\d_]+=|(?i:[\w.-]*(?:pass(?:word|wd|phrase)?|pwd|token|key)\d*"
    r"""(?:["']?=|["']?: ?(?!bearer |basic ))|[\w.-]*secret=|--[\w.-]*(?:password|token) )))"""
    rf"""(?P<set_to>{_QUOTED}|'[^']*'|[^\s,]+)"""
    r"""|(?P<quote>["'])(?=(?P<quoted>[^"']*)(?P=quote))"""
    rf"|(?P<word>{_WORD})",
    re.DOTALL,
)
_RUN = re.compile(r"[^\W_]+")
_PROSE = re.compile(
    r"(?:[a-z]{1,20}|[A-Z]{1,5}[a-z]{0,20})(?:[A-Z]{1,5}[a-z]{2,20})*(?:[A-Z]{2,4}s?)?"
    r"|\d{1,5}(?:[a-z]{1,2}|[KMGT]i?B?)?|(?:\d{1,4}[hms]){2,3}|[vV]\d{1,4}(?:(?:alpha|beta)\d{1,2})?"
    r"|(?:u?int|float|base|sha|amd|arm|ppc|rc|utf|http|ipv|[xsk])\d{1,3}(?:le|x|s)?"
    # Kubernetes' own names are the only longer words.
    r"|[a-z]{1,30}(?:version|definition|configuration|binding|revision|claim|budget|scaler)s?"
    r"|openAPIV3Schema"
)
_SIGNS_OF_A_PASSWORD = re.compile(r"[#$%&!?]\w|\w[#$&]")
_PUBLIC_PAGES = ("https://kubernetes.io/", "https://github.com/kubernetes/", "docker://")
_SHORTEST_VALUE = 4


@dataclass
class Vocabulary:
    """What is known of the objects that a message may be about."""

    names: set[str] = field(default_factory=set)
    """Text that may be shown: each name, and each run of letters and digits in a name."""
    values: set[str] = field(default_factory=set)
    """Text that must be masked."""

    def add_name(self, name: str) -> None:
        if name not in self.names:
            self.names.update(_RUN.findall(name), [name])

    def add_value(self, value: str) -> None:
        if len(value) >= _SHORTEST_VALUE:
            # Of `--password=VALUE`, a message may quote the end alone.
            self.values.update((value, value.rpartition("=")[2]))

    def is_private(self, text: str) -> bool:
        return len(text) >= _SHORTEST_VALUE and text in self.values and text not in self.names

    def is_harmless(self, word: str) -> bool:
        word = word.rstrip(".!?")
        if word in self.names:
            return True
        # Some object has `deployment` as a value, and the sentence still needs that word.
        if (self.is_private(word) and not word.isalpha()) or _SIGNS_OF_A_PASSWORD.search(word):
            return False
        return all(run in self.names or _PROSE.fullmatch(run) for run in _RUN.findall(word))


def without_values(message: str, known: Vocabulary, mask: Callable[[str], str]) -> str:
    """The message, with each value replaced by `mask(value)`."""
    before, quoted, reason = _around_object(message)
    return (
        _sentence(before, known, mask) + (quoted and mask(quoted)) + _sentence(reason, known, mask)
    )


def without_object(message: str) -> str:
    """Masks only a quoted object, list or diff. For use when the object's values are unknown."""
    before, quoted, reason = _around_object(message)
    return before + (quoted and WITHHELD) + reason


def _around_object(message: str) -> tuple[str, str, str]:
    start = next((found for found in _STRUCTURE.finditer(message) if not found["rule"]), None)
    if not start:
        return message, "", ""
    # A quoted object may be cut short, or hold any bracket, so only the last clause is trusted.
    before, rest = message[: start.start()], message[start.start() :]
    reason = _CLOSING_REASON.search(rest)
    return before + (" " if rest[0] == "\n" else ""), rest, reason[1] if reason else ""


def _sentence(text: str, known: Vocabulary, mask: Callable[[str], str]) -> str:
    refused: set[str] = set()  # The reason that follows a value may repeat the value.

    def value(quoted: str) -> str:
        bare = quoted.strip("\"'")
        if not bare or (bare in known.names and bare not in known.values and not bare.isdigit()):
            return quoted
        refused.add(bare)
        return mask(bare)

    def words(part: str) -> str:
        return re.sub(_WORD, lambda found: word(found[0]), part)

    def word(each: str) -> str:
        repeated = len(each) >= _SHORTEST_VALUE and each in refused
        return each if known.is_harmless(each) and not repeated else mask(each)

    pieces, position = [], 0
    while found := _PIECE.search(text, position):
        pieces.append(text[position : found.start()])
        position = found.end()
        if found["error"]:
            pieces += found["error"], value(found["value"])
        elif found["scheme"]:
            path, is_public = found["path"], found[0].startswith(_PUBLIC_PAGES)
            shown = words(path) if is_public or len(path) < 2 else "/" + mask(path)
            pieces += found["scheme"], words(found["host"]), shown
        elif found["login"]:
            pieces.append(mask(found["login"]))
        elif found["setting"]:
            pieces += words(found["setting"]), value(found["set_to"])
        elif not found["quote"]:
            pieces.append(word(found["word"]))
        elif known.is_private(found["quoted"]) or found["quoted"] in refused:
            pieces.append(mask(found["quoted"]))
            position = found.end("quoted") + 1
        else:
            pieces.append(found["quote"])
    return "".join(pieces) + text[position:]
