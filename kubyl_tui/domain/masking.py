"""Keeps the values of Secrets off the screen, wherever in an object a Secret is."""

import base64
from collections.abc import Callable
from typing import Any

from kubyl_kube.objects import Json, dig
from reconciler.ownership import with_data_encoded

HIDDEN = "(hidden)"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_VALUE_FIELDS = ("data", "stringData")

Mask = Callable[[str, str, Any], Any]
"""From the field, key and value of a secret to what stands in for it."""


def is_secret(value: Any) -> bool:
    return isinstance(value, dict) and value.get("kind") == "Secret"


def masked(value: Any, mask: Mask = lambda field, key, value: HIDDEN) -> Any:
    if isinstance(value, list):
        return [masked(item, mask) for item in value]
    if not isinstance(value, dict):
        return value
    copy = {key: masked(member, mask) for key, member in value.items()}
    # kubectl keeps a whole copy of what it applied in this annotation.
    applied = str(value.get(LAST_APPLIED, ""))
    if '"Secret"' in applied or applied.startswith("(hidden"):
        copy[LAST_APPLIED] = mask("annotations", LAST_APPLIED, value[LAST_APPLIED])
    for field in _VALUE_FIELDS if is_secret(value) else ():
        held = value.get(field)
        if isinstance(held, dict):
            copy[field] = {key: mask(field, key, secret) for key, secret in held.items()}
        elif held:
            copy[field] = mask(field, "", held)
    return copy


def masked_against(new: Json, old: Json) -> Json:
    """Masks `new` so that a diff with the masked `old` still shows which values changed."""

    def mask(field: str, key: str, value: Any) -> str:
        before = dig(old.get("metadata") if field == "annotations" else old, field, key)
        if is_secret(new) and before in (None, value):
            return HIDDEN
        return HIDDEN if masked(old) == old else "(hidden, changed)"

    # A Secret nested in another kind has no address in `old`; there, any change marks them all.
    result: Json = masked(new) if new == old else masked(new, mask)
    return result


def decoded(manifest: Json) -> Json:
    """A Secret for reading: values that are text move to `stringData`."""
    if not is_secret(manifest) or not isinstance(manifest.get("data"), dict):
        return manifest
    binary, texts = {}, {}
    for key, value in with_data_encoded(manifest)["data"].items():
        try:
            texts[key] = base64.b64decode(value, validate=True).decode()
        except (ValueError, TypeError):
            binary[key] = value
    fields = manifest | {"data": binary, "stringData": texts}
    return {key: value for key, value in fields.items() if value or key not in _VALUE_FIELDS}
