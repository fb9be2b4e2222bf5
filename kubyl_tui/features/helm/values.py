"""A release's values: hiding them, combining them, and finding those that a change would lose."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from kubyl_kube.documents import MAX_DEPTH, parse, to_yaml
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json
from kubyl_tui.domain.schemas import FieldPath

HIDDEN = "(hidden)"
CHANGED = "(hidden, changed)"
SHORTEST_SECRET = 4
_CREDENTIAL = re.compile("pass|secret|token|key|credential|auth|dsn|ur[li]$", re.IGNORECASE)


def mapping(value: Any) -> Json:
    """Stored values, with their nesting checked once for all that walk them."""
    level, depth = [value], 0
    while level := [v for each in level for v in _members(each)]:
        if (depth := depth + 1) > MAX_DEPTH:
            raise BadInput(f"the values are nested more than {MAX_DEPTH} levels deep")
    return value if isinstance(value, dict) else {}


def _members(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def read_values(text: str) -> Json:
    documents = parse(text, "values")
    if len(documents) > 1:
        raise BadInput("values: there must be one YAML document, with no '---' in it")
    if documents and not isinstance(documents[0], dict):
        raise BadInput("values: they must be a mapping, such as 'replicas: 2'")
    return documents[0] if documents else {}


def values_text(values: Json) -> str:
    return to_yaml(values) if values else ""


def masked(values: Any) -> Any:
    """Keys and switches stay. Any text or number may be a password, whatever it is called."""
    return masked_against(values, values)


def masked_against(new: Any, old: Any) -> Any:
    """Masks `new` so that a diff with the masked `old` still shows which values changed."""
    if isinstance(new, dict):
        before = old if isinstance(old, dict) else new
        return {key: masked_against(value, before.get(key, value)) for key, value in new.items()}
    if isinstance(new, list):
        earlier = [*old, *new[len(old) :]] if isinstance(old, list) else new
        return list(map(masked_against, new, earlier))
    if new in (None, "") or isinstance(new, bool):
        return new
    return HIDDEN if new == old else CHANGED


def combined(defaults: Json, given: Json) -> Json:
    """As Helm does it: mappings merge, anything else replaces, and null removes a default."""
    result = dict(defaults)
    for key, value in given.items():
        if value is None and key in defaults:
            del result[key]
        elif isinstance(value, dict) and isinstance(defaults.get(key), dict):
            result[key] = combined(defaults[key], value)
        else:
            result[key] = value
    return result


def dropped(old: Json, new: Any, above: FieldPath = ()) -> list[FieldPath]:
    """The outermost keys of `old` that `new` no longer has."""
    paths = []
    for key, value in old.items():
        if not isinstance(new, dict) or key not in new:
            paths.append((*above, key))
        elif isinstance(value, dict):
            paths += dropped(value, new[key], (*above, key))
    return paths


def forsaken(given: Json, old_defaults: Json, new_defaults: Json) -> list[FieldPath]:
    """Given values that the old chart had a default for and the new lacks: often a renamed key."""
    return [path for path in dropped(old_defaults, new_defaults) if _has(given, path)]


def _has(values: Any, path: FieldPath) -> bool:
    for key in path:
        if not isinstance(values, dict) or key not in values:
            return False
        values = values[key]
    return True


def credentials_in(values: Any, suspect: bool = False) -> Iterator[str]:
    """The values whose keys suggest a credential."""
    if isinstance(values, dict):
        # In a list of environment variables, the telling word is the entry's name.
        suspect = suspect or (
            "value" in values and bool(_CREDENTIAL.search(str(values.get("name"))))
        )
        for key, value in values.items():
            yield from credentials_in(value, suspect or bool(_CREDENTIAL.search(key)))
    elif isinstance(values, list):
        for value in values:
            yield from credentials_in(value, suspect)
    elif suspect and values is not None and not isinstance(values, bool):
        yield str(values)


def withheld(message: str, secrets: Iterable[str]) -> str:
    for secret in sorted(set(secrets), key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            message = message.replace(secret, HIDDEN)
    return message
