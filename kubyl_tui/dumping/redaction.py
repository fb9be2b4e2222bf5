"""Takes out of an object whatever is, or may well be, a credential."""

import hmac
import json
import re
import secrets
from typing import Any

from kubyl_kube.documents import missing_identity, parse
from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CONFIG_MAPS, CRDS
from kubyl_kube.objects import Json, annotations_of, group_kind, text_at
from kubyl_tui.review.unpacked import CONTENT_ENCODING, contents_of, first_document
from kubyl_tui.revisions.masking import LAST_APPLIED

HIDDEN = "redacted"
_SALT = secrets.token_bytes()
UNREADABLE = "left out: it could not be read: so it could not be searched for secrets"
"""Not YAML, so that a review of the dump cannot take the file for harmless."""

_CREDENTIAL = (
    r"(?:pass(?:word|wd|phrase)|token|secret|credentials?"
    r"|(?:api|access|secret|private|license|encryption)[-_]?key)"
)
_CREDENTIAL_KEY = re.compile(rf"{_CREDENTIAL}s?$", re.I)
_CREDENTIAL_FLAG = re.compile(rf"--?[\w.-]{{0,60}}{_CREDENTIAL}", re.I)
_ENVIRONMENT_KEY = re.compile(r"(^env|Env)(s|ironment|Vars|Variables|ironmentVariables)?$")
_IN_TEXT = re.compile(rf"(?<=://)[^\s/:@]*:[^\s/]+(?=@)|({_CREDENTIAL}=)[^\s&]+", re.I)
_PRIVATE_KEY = "PRIVATE KEY-----"
_EMBEDDED_SECRET = re.compile(r"""kind\\*["']?: *\\*["']?Secret\b""")
_SELECTORS = ("labels", "matchLabels")


def redacted(obj: Json) -> Json:
    """A copy that is fit to send to a stranger."""
    result: Json = _mapping(obj)
    if group_kind(obj) == ("", CONFIG_MAPS.kind):
        result = {key: value for key, value in result.items() if key != "binaryData"}
        annotations = annotations_of(result).items()
        plain = {key: value for key, value in annotations if key != CONTENT_ENCODING}
        result["metadata"] = result["metadata"] | {"annotations": plain}
        result["data"] = _bundle_files(obj)
    return result


def _bundle_files(config_map: Json) -> dict[str, str]:
    """Manifests are kept, unzipped so that the user can search them. Other content is not."""
    try:
        return {key: _bundle_file(key, content) for key, content in contents_of(config_map)}
    except BadInput:
        return {"bundle": UNREADABLE}


def _bundle_file(key: str, content: bytes | str) -> str:
    try:
        manifest = first_document(key, content)
    except BadInput:
        return UNREADABLE
    return HIDDEN if missing_identity(manifest) else json.dumps(_mapping(manifest))


def _value(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return _mapping(value)
    if isinstance(value, list):
        return [
            _hidden(item) if _is_credential_flag(before) and _is_value(item) else _value(item, key)
            for before, item in zip([None, *value], value, strict=False)
        ]
    if not isinstance(value, str):
        return value
    return _hidden(value) if _CREDENTIAL_KEY.search(key) else _text(value, key)


def _is_credential_flag(item: Any) -> bool:
    return isinstance(item, str) and bool(_CREDENTIAL_FLAG.fullmatch(item))


def _is_value(item: Any) -> bool:
    return isinstance(item, str) and not item.startswith("-")


def _mapping(obj: Json) -> Json:
    kind, result = obj.get("kind"), {}
    for key, value in obj.items():
        if key == LAST_APPLIED:
            continue
        if key in _SELECTORS or (kind == CRDS.kind and key in ("spec", "status")):
            result[key] = value
        elif key in ("data", "stringData", "binaryData") and kind in ("Secret", "ConfigMap"):
            result[key] = _hidden(value)
        elif key == "manifest" and kind in ("Secret", "BundleSecret"):
            result[key] = _secret_step(value)
        elif _ENVIRONMENT_KEY.search(key):
            result[key] = _environment(value)
        elif key == "value" and _CREDENTIAL_KEY.search(text_at(obj, "name")):
            result[key] = _hidden(value)
        else:
            result[key] = _value(value, key)
    return result


def _hidden(value: Any) -> Any:
    """Keeps the shape, so that a schema judges it as before."""
    if isinstance(value, dict):
        return {key: _hidden(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_hidden, value))
    if isinstance(value, str):
        return _stand_in(value) if value else ""
    return value if value is None or isinstance(value, bool) else 0


def _stand_in(text: str) -> str:
    """Equal for equal values, so a diff still shows a change. The salt is never saved.

    It passes for a name and for base64, so few schemas object to it.
    """
    return HIDDEN + hmac.digest(_SALT, text.encode(), "sha256")[:4].hex()


def _environment(variables: Any) -> Any:
    if isinstance(variables, list) and all(isinstance(each, dict) for each in variables):
        return [
            {
                key: _hidden(held) if key == "value" else _value(held, key)
                for key, held in each.items()
            }
            for each in variables
        ]
    is_word = isinstance(variables, str) and variables.isalpha()  # Such as `env: production`.
    return variables if is_word else _hidden(variables)


def _secret_step(manifest: Any) -> Any:
    """A plan's step names the kind, which its inline manifest then need not."""
    try:
        [obj] = parse(str(manifest), "step.json")
    except (BadInput, ValueError):
        return _hidden(manifest)
    if not isinstance(obj, dict):
        return HIDDEN
    hidden = {key: _hidden(obj[key]) for key in ("data", "stringData") if key in obj}
    return json.dumps(_mapping(obj) | hidden) if hidden else _text(manifest, "")


def _text(text: str, key: str) -> str:
    if text.lstrip()[:1] in ("{", "["):
        try:
            [inner] = parse(text, "text.json")
        except (BadInput, ValueError):
            pass
        else:
            # Text that needs no change is kept to the letter, as 4.10 in it is not 4.1.
            return text if (cleaned := _value(inner)) == inner else json.dumps(cleaned)
    holds_secret = key not in ("description", "message") and _EMBEDDED_SECRET.search(text)
    if holds_secret or _PRIVATE_KEY in text:
        return _stand_in(text)
    if "=" not in text and "@" not in text:
        return text
    return _IN_TEXT.sub(lambda found: f"{found[1] or ''}{HIDDEN}", text)
