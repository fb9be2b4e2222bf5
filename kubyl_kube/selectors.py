"""Label and field selectors, evaluated locally."""

import re

from kubyl_kube.objects import Json, labels_of, text_at

_TERM = re.compile(r"(?:[^,(]|\([^)]*\))+")
_SET = re.compile(r"(\S+)\s+(in|notin)\s*\((.*)\)")


def terms(selector: str) -> list[str]:
    return [term.strip().replace("==", "=") for term in _TERM.findall(selector)] if selector else []


def matches(obj: Json, labels: str = "", fields: str = "") -> bool:
    """Whether `obj` passes selectors of `a=b`, `a!=b`, `a`, `!a`, `a in (b)` and `a notin (b)`."""
    return all(_label_term(obj, term) for term in terms(labels)) and all(
        _field_term(obj, term) for term in terms(fields)
    )


def needed_words(labels: str, fields: str) -> list[str]:
    """What the text of an object must contain, if the object is to match."""
    positive = [term for term in terms(labels) if "!" not in term and not _SET.fullmatch(term)]
    values = [term.partition("=")[2] for term in terms(fields) if "!" not in term]
    return [word for term in positive for word in term.split("=")] + values


def _label_term(obj: Json, term: str) -> bool:
    if found := _SET.fullmatch(term):
        values = [value.strip() for value in found[3].split(",")]
        return (labels_of(obj).get(found[1]) in values) == (found[2] == "in")
    key, equals, value = term.partition("=")
    if not equals:
        return (key.removeprefix("!") in labels_of(obj)) != key.startswith("!")
    return (labels_of(obj).get(key.removesuffix("!")) == value) != key.endswith("!")


def _field_term(obj: Json, term: str) -> bool:
    path, _, value = term.partition("=")
    return (text_at(obj, *path.removesuffix("!").split(".")) == value) != path.endswith("!")
