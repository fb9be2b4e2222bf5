"""Takes out of an object whatever is, or may well be, a credential."""

import hmac
import json
import re
import secrets
from base64 import b64decode
from typing import Any

from kubyl_kube.documents import GZIP_MAGIC, missing_identity, parse
from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CONFIG_MAPS, CRDS
from kubyl_kube.objects import Json, annotations_of, group_kind, text_at
from kubyl_tui.dumping import credentials
from kubyl_tui.dumping.credentials import HIDDEN, names_credential
from kubyl_tui.review.unpacked import CONTENT_ENCODING, contents_of, first_document
from kubyl_tui.revisions.masking import LAST_APPLIED

_SALT = secrets.token_bytes()
UNREADABLE = "left out: it could not be read: so it could not be searched for secrets"
"""Not YAML, so that a review of the dump cannot take the file for harmless."""

_PRIVATE_KEY = "PRIVATE KEY-----"
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}+=*")
_HOLDERS = ("Secret", "BundleSecret", "SecretList", "ConfigMap")
_VALUE_FIELDS = ("data", "binaryData", "items")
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


def _value(value: Any, key: str = "", held: bool = False) -> Any:
    """`held` says that it is somewhere below a name such as `credentials`."""
    if isinstance(value, dict):
        return _mapping(value, held or credentials.names_holder(key))
    if isinstance(value, list):
        return [
            _hidden(item) if _is_flag_value(before, item) else _value(item, key, held)
            for before, item in zip([None, *value], value, strict=False)
        ]
    if not isinstance(value, str):
        return (
            _hidden(value) if names_credential(key) and credentials.names_password(key) else value
        )
    if names_credential(key) or (held and not credentials.names_reference(key)):
        return _hidden(value)
    return redacted_text(value, key)


def _is_flag_value(before: Any, item: Any) -> bool:
    return credentials.is_credential_flag(before) and isinstance(item, str) and item[:1] != "-"


def _mapping(obj: Json, held: bool = False) -> Json:
    kind, result = obj.get("kind"), {}
    for key, value in obj.items():
        if key == LAST_APPLIED:
            continue
        if key in _SELECTORS or (kind == CRDS.kind and key in ("spec", "status")):
            result[key] = value
        elif key == "stringData" or (key in _VALUE_FIELDS and kind in _HOLDERS):
            result[key] = _hidden(value)
        elif key == "manifest" and kind in _HOLDERS:
            result[key] = _secret_step(value)
        elif credentials.names_environment(key):
            result[key] = _environment(value)
        elif key == "value" and names_credential(text_at(obj, "name")):
            result[key] = _hidden(value)
        else:
            result[key] = _value(value, key, held)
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
    return json.dumps(_mapping(obj) | hidden) if hidden else redacted_text(manifest, "")


def redacted_text(text: str, key: str) -> str:
    """`key` is the name that it is under."""
    if text.lstrip()[:1] in ("{", "["):
        try:
            [inner] = parse(text, "text.json")
        except (BadInput, ValueError):
            pass
        else:
            # Text that needs no change is kept to the letter, as 4.10 in it is not 4.1.
            return text if (cleaned := _value(inner)) == inner else json.dumps(cleaned)
    if _PRIVATE_KEY in text or _encodes_secret(text):
        return _stand_in(text)
    if key != "description":  # Its examples are public.
        text = credentials.without_quoted_data(text)
        # The doctor needs a message's words, and only a quoted file has several lines.
        if (key != "message" or "\n" in text) and credentials.is_secret_file(text):
            return _stand_in(text)
    return credentials.scrubbed(text)


def _encodes_secret(text: str) -> bool:
    """Some controllers keep a zipped copy of the whole object in an annotation."""
    if not _BASE64.fullmatch(text):
        return False
    try:
        data = b64decode(text + "==")
        if data.startswith((GZIP_MAGIC + b"\x08", b"PK\x03\x04")):
            return True
        inner = data.decode()
    except ValueError:
        return False
    return redacted_text(inner, "") != inner
