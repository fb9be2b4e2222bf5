"""Tells a credential by the name that it is under, or by its look."""

import re
from functools import lru_cache

HIDDEN = "redacted"

_PASSWORD = r"pass(?:word|wd|phrase)"
_CREDENTIAL = (
    rf"(?:{_PASSWORD}|token|secret|credentials?"
    r"|(?:api|access|account|client|secret|private|license|encryption|master|signing|ssh)[-_]?key)"
)
_HOLDER = re.compile(rf"{_CREDENTIAL}s?$", re.I)
_NAME = re.compile(
    rf"(?i:{_CREDENTIAL}(s|[-_.]?(value|data|hash|string|json|base64))?"
    r"|(^|[-_.])(pass|pwd|auth|dsn)|dockerconfigjson|dockercfg|connection[-_]?string)$"
    r"|[a-z](Pass|Pwd)$"
)
_REFERENCE = re.compile(r"(name|namespace|key|path|file|ref|type|kind|version|policy)$", re.I)
_ENVIRONMENT = re.compile(r"(^env|Env)(s|ironment|Vars|Variables|ironmentVariables)?$")
_FLAG = rf"--?[\w.-]{{0,60}}{_CREDENTIAL}"

_SETTING = re.compile(r"""^[ \t]*(?:- )?["']?([\w.-]{1,200})["']?[ \t]*(?:=|:(?!\S))""", re.M)
_EMBEDDED_SECRET = re.compile(r"""kind\\*["']?: *\\*["']?Secret\b""")
_QUOTED_DATA = re.compile(r'\b((?:string)?data\\*"?: ?(?:\{|map\[|\n)).*', re.I | re.S)
_HINTS = re.compile("@|eyj|bearer |basic |pass|pwd|token|secret|credential|key")
_IN_TEXT = re.compile(
    "|".join(
        [
            r"(?<=://)[^\s/:@]*:(?:[^\s/]+|(?!\d+/)[^\s@]{1,200})(?=@)",
            r"(?<=https://)[^\s/:@]+(?=@)",
            r"(?<=:)[^\s:]+(?=@tcp\()",
            r"(?<![\w-])(?-i:eyJ[\w-]+\.eyJ)[\w-]+\.[\w-]*",
            r"((?-i:Bearer )|authorization: basic )[\w.~+/=-]{8,}",
            rf"""((?:{_CREDENTIAL}|pwd)=)(?:'[^']*'|"[^"]*"|[^\s&]+)""",
            rf'({_CREDENTIAL}\\*": ?\\*")(?:[^"\\]|\\.)*',
            rf"((?<!\S){_FLAG} +)[^\s-]\S*",
        ]
    ),
    re.I,
)


@lru_cache(4096)
def names_credential(name: str) -> bool:
    return bool(_NAME.search(name))


@lru_cache(4096)
def names_holder(name: str) -> bool:
    """Whatever is below such a name is a credential too, unless it says where to find one."""
    return bool(_HOLDER.search(name))


@lru_cache(4096)
def names_environment(name: str) -> bool:
    return bool(_ENVIRONMENT.search(name))


def names_reference(name: str) -> bool:
    return bool(_REFERENCE.search(name))


def names_password(name: str) -> bool:
    """A number here is secret, where one under `maxTokens` is not."""
    return bool(re.search(f"{_PASSWORD}$", name, re.I))


def is_credential_flag(item: object) -> bool:
    return isinstance(item, str) and item[:1] == "-" and bool(re.fullmatch(_FLAG, item, re.I))


def is_secret_file(text: str) -> bool:
    """A manifest or configuration with a credential in it, whose end cannot be told."""
    return bool(_EMBEDDED_SECRET.search(text)) or any(
        names_credential(name) or names_environment(name) for name in _SETTING.findall(text)
    )


def scrubbed(text: str) -> str:
    if not _HINTS.search(text.lower()):  # This is many times quicker than the whole search.
        return text
    return _IN_TEXT.sub(lambda found: "".join(filter(None, found.groups())) + HIDDEN, text)


def without_quoted_data(message: str) -> str:
    """A server that refuses an object may quote all of it."""
    return _QUOTED_DATA.sub(rf"\1{HIDDEN}", message)
