"""The server's objections to a manifest, sorted and made safe to show."""

import re
from dataclasses import dataclass

from kubyl_kube.errors import ApiError, KubeError, NotServed
from kubyl_kube.objects import group_kind
from reconciler.content import Declared

_REFUSING = {400, 401, 403, 404, 405, 406, 409, 413, 415, 422}
# An apply with a field that the kind lacks gets a 500, though no retry could ever help.
_UNKNOWN_FIELD = "failed to create typed patch object"
_QUOTES_A_VALUE = re.compile(
    r"((?:Invalid|Unsupported|Duplicate) value|Not found|denied (?:the )?request|, got|patch:)"
    r"(?:: | ).*",
    re.DOTALL,
)
_NAMES_ONLY = re.compile(r'.* is forbidden: User ".*" cannot .*|namespaces ".*" not found')


@dataclass(frozen=True)
class Refusal:
    message: str
    blames_manifest: bool = True
    """False when the cluster lacks something: a right, or the kind."""


def refusal_in(error: KubeError, declared: Declared) -> Refusal | None:
    """None for a failure that says nothing about the manifest, such as a timeout."""
    if isinstance(error, NotServed):
        return Refusal(str(error), blames_manifest=False)
    if isinstance(error, ApiError) and (error.status in _REFUSING or _UNKNOWN_FIELD in str(error)):
        return Refusal(safe_text(error, declared), blames_manifest=error.status not in (401, 403))
    return None


def safe_text(error: KubeError, declared: Declared) -> str:
    """The server quotes what it refuses, and more people can read a status than a Secret."""
    if isinstance(error, ApiError) and group_kind(declared.manifest) == ("", "Secret"):
        if _NAMES_ONLY.fullmatch(error.message):
            return str(error)
        return (
            f"{error.status} {error.reason} (the message is withheld, as it may quote the Secret)"
        )
    return without_values(error) if declared.from_secret else str(error)


def without_values(error: KubeError) -> str:
    return _QUOTES_A_VALUE.sub(r"\1 (withheld)", str(error))
