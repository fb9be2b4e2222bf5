"""YAML to JSON's types and back. Values are built from libyaml's events, with no tree between."""

import base64
import math
import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
)

from kubyl_kube.limits import MAX_ALIASED_TEXT, MAX_ALIASED_VALUES, MAX_DEPTH, TOO_DEEP, size_text
from kubyl_kube.objects import Json
from kubyl_kube.scalars import key_text, meaning

_TAG = "tag:yaml.org,2002:"
_TYPES: dict[str, tuple[type, ...]] = {
    _TAG + "bool": (bool,),
    _TAG + "int": (int,),
    _TAG + "float": (int, float),
    _TAG + "null": (type(None),),
}
_SLIPS = {
    " *\t": "indented with a tab, where YAML needs spaces",
    "```": "a Markdown fence; leave it out",
    "//": "a comment starts with # in YAML, and JSON has none",
    "[^:]*:\xa0| *\xa0": "a no-break space, as from a web page; type a plain one",
}


def _fault(event: Any, problem: str) -> ValueError:
    return ValueError(f"line {event.start_mark.line + 1}: {problem}")


class _Reader:
    def __init__(self, text: str, repeats: list[tuple[str, int]] | None) -> None:
        self._repeats = repeats
        self._next: Any = yaml.CBaseLoader(text).get_event
        self._anchors: dict[str, Any] = {}
        self._words: dict[str, str] = {}
        """The scalars that are the same text with or without quotes, each held once."""
        self._spare_values = MAX_ALIASED_VALUES
        self._spare_text = MAX_ALIASED_TEXT

    def documents(self) -> Iterator[Any]:
        while event := self._next():
            if type(event) is DocumentStartEvent:
                self._anchors.clear()
                yield self._value(self._next(), 1)

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        value: Any
        if kind is ScalarEvent:
            value = _scalar(event)
            if type(value) is str and not (event.tag or event.style):
                self._words[value] = value
        elif kind is AliasEvent:
            if event.anchor not in self._anchors:
                raise _fault(event, "this alias names no anchor that ends above it")
            return self._copy(self._anchors[event.anchor], event, depth)
        elif depth > MAX_DEPTH:
            raise _fault(event, TOO_DEEP)
        elif kind is MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while type(item := self._next()) is not SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, depth: int) -> Json:
        mapping: Json = {}
        inherited: set[str] = set()
        following, word = self._next, self._words.get
        # Nearly every key and value is a word that has been met before.
        while type(event := following()) is not MappingEndEvent:
            is_bare = type(event) is ScalarEvent and not (event.tag or event.anchor)
            key = (is_bare and word(event.value)) or self._key(event, depth)
            member = following()
            is_bare = type(member) is ScalarEvent and not (member.tag or member.anchor)
            value = (is_bare and word(member.value)) or self._value(member, depth)
            if key == "<<" and type(event) is ScalarEvent and not event.style:
                # Unlike the YAML standard, kubectl lets a merge replace the keys above it.
                for source in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _fault(event, "'<<' takes a mapping or a list of mappings")
                    inherited |= source.keys() - mapping.keys()
                    mapping |= source
                continue
            if key in inherited:
                inherited.remove(key)
            elif key in mapping:
                if self._repeats is None:
                    hint = "two documents need a '---' line between them"
                    raise _fault(event, f"the key {key[:60]!r} is there twice ({hint})")
                self._repeats.append((key, event.start_mark.line + 1))
            mapping[key] = value
        return mapping

    def _key(self, event: Any, depth: int) -> str:
        key = self._value(event, depth)
        if key is None or isinstance(key, dict | list):
            raise _fault(event, "a key must be text (is this a template?)")
        return key_text(key)

    def _copy(self, value: Any, alias: Any, depth: int) -> Any:
        self._spare_values -= 1
        if isinstance(value, str | dict):
            self._spare_text -= len(value) if isinstance(value, str) else sum(map(len, value))
        if self._spare_values < 0 or self._spare_text < 0:
            most = f"{MAX_ALIASED_VALUES:,} values or {size_text(MAX_ALIASED_TEXT)} of text"
            raise _fault(alias, f"its aliases expand to more than {most}")
        if not isinstance(value, dict | list):
            return value
        if depth > MAX_DEPTH:
            raise _fault(alias, TOO_DEEP)
        if isinstance(value, list):
            return [self._copy(item, alias, depth + 1) for item in value]
        return {key: self._copy(item, alias, depth + 1) for key, item in value.items()}


def _scalar(event: Any) -> Any:
    tag = event.tag
    if tag == _TAG + "binary":
        try:
            return base64.b64decode(event.value).decode(errors="replace")
        except ValueError:
            raise _fault(event, "the !!binary value is not base64") from None
    if tag not in _TYPES and (tag or event.style):
        return event.value
    value = meaning(event.value)
    if tag and type(value) not in _TYPES[tag]:
        raise _fault(event, f"the value is not a valid !!{tag.removeprefix(_TAG)}")
    if type(value) is float and not math.isfinite(value):
        raise _fault(event, f"Kubernetes has no {event.value}; put it in quotes")
    return value


def read(text: str, repeats: list[tuple[str, int]] | None = None) -> list[Any]:
    """Raises a `ValueError` that starts with the line. It quotes no value, as any may be secret."""
    try:
        return [each for each in _Reader(text, repeats).documents() if each is not None]
    except yaml.MarkedYAMLError as error:
        raise ValueError(_explained(error, text)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise ValueError(f"line {line}: holds a control character, so it is not YAML") from None


def _explained(error: yaml.MarkedYAMLError, text: str) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and has its own limit.
        return f"line {line}: {TOO_DEEP}"
    # The parser often reports an error a line or two after the real mistake.
    for number, content in list(enumerate(text.split("\n", line)[:line], 1))[-3:]:
        for pattern, cause in _SLIPS.items():
            if re.match(pattern, content):
                return f"line {number}: {cause}"
    begun = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
    return f"line {line}: {error.problem}" + (f" {error.context}{begun}" if error.context else "")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    style = "|" if "\n" in text else None if type(meaning(text)) is str else "'"
    return dumper.represent_scalar(_TAG + "str", text, style=style)


_Dumper.add_representer(str, _represent_text)


def write(value: Any, sort_keys: bool) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=sort_keys, allow_unicode=True, width=2**30)
