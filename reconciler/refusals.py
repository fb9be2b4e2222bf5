"""Classifies the server's errors about a manifest, and makes them safe to show."""

import re
from dataclasses import dataclass
from typing import Any

from kubyl_kube import quotations
from kubyl_kube.errors import ApiError, KubeError, NotServed
from kubyl_kube.objects import Json, group_kind
from kubyl_kube.quotations import WITHHELD
from reconciler.content import DeclaredObject

_REFUSING = {400, 401, 403, 404, 405, 406, 409, 413, 415, 422}
# An apply with a field that the kind lacks gets a 500, though no retry could ever help.
_UNKNOWN_FIELD = "failed to create typed patch object"
_QUOTES_A_VALUE = re.compile(
    r"((?:Invalid|Unsupported|Duplicate) value|Not found|denied (?:the )?request|, got|patch:)"
    r"(?:: | ).*",
    re.DOTALL,
)
_NAMING_KEYS = ("apiVersion", "kind", "name", "namespace", "image")
_NAMES_ONLY = re.compile(r'.* is forbidden: User ".*" cannot .*|namespaces ".*" not found')


@dataclass(frozen=True)
class Rejection:
    message: str
    blames_manifest: bool = True
    """False when the cause is a missing permission, or a kind that is not served."""


def refusal_in(error: KubeError, declared: DeclaredObject) -> Rejection | None:
    """None for a failure that says nothing about the manifest, such as a timeout."""
    if isinstance(error, NotServed):
        return Rejection(str(error), blames_manifest=False)
    if isinstance(error, ApiError) and (error.status in _REFUSING or _UNKNOWN_FIELD in str(error)):
        return Rejection(
            status_text(error, declared), blames_manifest=error.status not in (401, 403)
        )
    return None


def safe_text(error: KubeError, declared: DeclaredObject) -> str:
    """The error's text for a screen that also shows the manifest. Secret values are withheld."""
    if isinstance(error, ApiError) and group_kind(declared.manifest) == ("", "Secret"):
        if _NAMES_ONLY.fullmatch(error.message):
            return str(error)
        return (
            f"{error.status} {error.reason} (the message is withheld, as it may quote the Secret)"
        )
    return (
        _QUOTES_A_VALUE.sub(rf"\1 {WITHHELD}", str(error)) if declared.from_secret else str(error)
    )


def status_text(error: KubeError, declared: DeclaredObject) -> str:
    """The error's text for a status or the log, with every value of the manifest withheld."""
    return without_values(safe_text(error, declared), declared.manifest)


def logged(error: KubeError, obj: Json) -> str:
    """The error's text for the log. Only the server's errors can quote values to withhold."""
    return without_values(str(error), obj) if isinstance(error, ApiError) else str(error)


def without_values(message: str, manifest: Json) -> str:
    """The server quotes what it refuses, up to a whole pod template with its environment."""
    known = quotations.Vocabulary({WITHHELD})

    def learn(key: str, value: Any) -> None:
        if isinstance(value, dict):
            for name, member in value.items():
                known.add_name(name)
                learn(name, member)
        elif isinstance(value, list):
            for item in value:
                learn(key, item)
        elif key in _NAMING_KEYS or key.endswith("Name"):
            known.add_name(str(value))
        else:
            known.add_value(str(value))

    learn("", manifest)
    return quotations.without_values(message, known, lambda value: WITHHELD)
