"""Kubernetes' rules for names, labels and annotations."""

import re

DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_1035_LABEL = "[a-z]([-a-z0-9]*[a-z0-9])?"
DNS_SUBDOMAIN = rf"{DNS_LABEL}(\.{DNS_LABEL})*"
_WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?"
MAX_ANNOTATION_BYTES = 256 * 1024


def fits(text: str, pattern: str, longest: int = 63) -> bool:
    return len(text) <= longest and re.fullmatch(pattern, text) is not None


def is_label_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return fits(name, _WORD) and (not slash or fits(prefix, DNS_SUBDOMAIN, 253))


def is_label_value(value: str) -> bool:
    return not value or fits(value, _WORD)


def metadata_problems(labels: dict[str, str], annotations: dict[str, str]) -> list[str]:
    problems = [f"{key!r} is not a valid label key" for key in labels if not is_label_key(key)]
    problems += [
        f"the value of label {key!r} is not valid"
        for key, value in labels.items()
        if not is_label_value(value)
    ]
    problems += [
        f"{key!r} is not a valid annotation key"
        for key in annotations
        if not is_label_key(key.lower())
    ]
    size = sum(len(key.encode()) + len(value.encode()) for key, value in annotations.items())
    if size > MAX_ANNOTATION_BYTES:
        problems.append(f"the annotations take {size} bytes, over {MAX_ANNOTATION_BYTES}")
    return problems
