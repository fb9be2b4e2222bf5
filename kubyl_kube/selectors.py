"""Label and field selectors, evaluated locally."""

from kubyl_kube.objects import Json, labels_of, text_at


def matches(obj: Json, labels: str = "", fields: str = "") -> bool:
    """Whether `obj` passes query selectors made of `a=b`, `a!=b`, `a` and `!a` terms."""
    return all(_label_term(obj, term) for term in labels.split(",") if term) and all(
        _field_term(obj, term) for term in fields.split(",") if term
    )


def _label_term(obj: Json, term: str) -> bool:
    key, equals, value = term.partition("=")
    if not equals:
        return (key.removeprefix("!") in labels_of(obj)) != key.startswith("!")
    return (labels_of(obj).get(key.removesuffix("!")) == value) != key.endswith("!")


def _field_term(obj: Json, term: str) -> bool:
    path, _, value = term.partition("=")
    return (text_at(obj, *path.removesuffix("!").split(".")) == value) != path.endswith("!")
