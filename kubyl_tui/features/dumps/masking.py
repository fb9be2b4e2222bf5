"""Makes objects fit to send to a stranger: a value stays only if the allow-list names its field."""

import fnmatch
import hmac
import json
import re
import secrets
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from kubyl_kube.documents import missing_identity
from kubyl_kube.dump_index import stand_in
from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CONFIG_MAPS, PODS
from kubyl_kube.objects import Json, annotations_of, group_kind, labels_of, text_at
from kubyl_kube.quotations import Vocabulary, without_values
from kubyl_tui.features.doctor.evidence import UNPACK_LABEL
from kubyl_tui.features.dumps import allow_list
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.bundles.unpacked import CONTENT_ENCODING, contents_of, first_document
from kubyl_tui.olm.kinds import CSVS

UNREADABLE = "left out: it could not be read: so its values could not be masked"
"""Not YAML, so that a review of the dump cannot take the file for harmless."""

_KEEP = "keep"
_LOGIN = re.compile(r"(?<=://)[^\s/]+(?=@(?!sha\d))|^[^\s/@:]+:[^\s/]+(?=@(?!sha\d))")
_TEXT_AS_KEY = re.compile(r"[\s@=]|://")
_BUNDLE_REFERENCE = """kind name namespace catalogSourceName catalogSourceNamespace replaces
    properties:properties"""


@dataclass
class _Rule:
    """The allow-list as a tree. A field with no treatment is masked, but for those below it."""

    treatment: str = ""
    below: dict[str, "_Rule"] = field(default_factory=dict)


_MASK, _KEEP_ALL, _KEEP_PROPERTIES = _Rule(), _Rule(_KEEP), _Rule("properties")


@cache
def _tree(*paths: str) -> _Rule:
    root = _Rule()
    for entry in " ".join(paths).split():
        path, _, treatment = entry.partition(":")
        rule = root
        for key in path.split("."):
            rule = rule.below.setdefault(key, _Rule())
        rule.treatment = treatment or _KEEP
    return root


def _rules_for(group: str, kind: str) -> _Rule:
    return _tree(allow_list.EVERY_OBJECT, *allow_list.KEPT.get(f"{kind}.{group}".rstrip("."), ()))


def _rules_in_bundle(kind: str) -> _Rule:
    """OLM goes by a file's kind alone, and published bundles do get their groups wrong."""
    listed = (name.partition(".") for name in allow_list.KEPT)
    return _rules_for(next((group for name, _, group in listed if name == kind), ""), kind)


@cache
def _any_of(globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs.split())))


class Masker:
    """Lasts for one dump. Give it every object, and then call `restore_messages`."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes()
        self._known = Vocabulary()
        self._messages: list[tuple[Json, str, Any]] = []
        self._masked_keys: set[str] = set()
        self._plain_keys: set[str] = set()

    def mask(self, value: object) -> str:
        """Equal for equal values. The key is never saved, so a guess cannot be tried."""
        return stand_in(hmac.digest(self._key, ascii(value).encode(), "sha256"))

    def masked(self, obj: Json) -> Json:
        files = self._bundle_files(obj) if group_kind(obj) == ("", CONFIG_MAPS.kind) else None
        if group_kind(obj) == ("", PODS.kind) and UNPACK_LABEL in labels_of(obj):
            kept = allow_list.EVERY_OBJECT, *allow_list.KEPT[PODS.kind], *allow_list.UNPACK_POD
            return self._mapping(obj, _tree(*kept))
        if files is None:
            return self._mapping(obj, _rules_for(*group_kind(obj)))
        rest = {key: value for key, value in obj.items() if key not in ("data", "binaryData")}
        result = self._mapping(rest, _rules_for(*group_kind(obj)))
        annotations_of(result).pop(CONTENT_ENCODING, None)
        return result | {"data": files}

    def restore_messages(self) -> None:
        """Messages are masked whole until now, as any object may hold a value that they quote."""
        for holder, key, said in self._messages:
            if isinstance(said, str):
                holder[key] = self.message(said)
            elif isinstance(said, list):
                holder[key] = [self.message(str(each)) for each in said]

    def message(self, text: str) -> str:
        return without_values(text, self._known, self.mask)

    def with_keys_masked(self, text: str) -> str:
        """For text that names a field of an object that was masked."""
        for key in sorted(self._masked_keys, key=len, reverse=True):
            text = text.replace(key, self.mask(key))
        return text

    def _value(self, value: Any, rule: _Rule) -> Any:
        if rule.treatment == _KEEP and type(value) is str:  # Most values are.
            return value and self._name(value)
        if rule.treatment == "verbatim" or value is None or isinstance(value, bool) or value == "":
            return value
        if isinstance(value, list):
            return [self._value(item, rule) for item in value]
        if isinstance(value, dict):
            is_object = rule.treatment == "manifest"
            return self._mapping(value, _rules_for(*group_kind(value)) if is_object else rule)
        if rule.treatment == _KEEP:
            return value
        if rule.treatment == "properties" and isinstance(value, str):
            return self._properties(value)
        if rule.treatment != "message":
            self._known.add_value(str(value))
        return self.mask(value)

    def _name(self, text: str) -> str:
        """An image or an address can have a login in front."""
        if "@" in text:
            text = _LOGIN.sub(lambda login: self.mask(login[0]), text)
        self._known.add_name(text)
        return text

    def _mapping(self, obj: Json, rule: _Rule) -> Json:
        result: Json = {}
        for key, value in obj.items():
            below = _rule_below(rule, key)
            if key not in self._plain_keys:
                if _TEXT_AS_KEY.search(key):
                    self._masked_keys.add(key)
                    result[self.mask(key)] = self._value(value, _MASK)
                    continue
                self._plain_keys.add(key)
                self._known.add_name(key)
            if rule.treatment == "step" and key == "manifest" and value:
                result[key] = self._step(obj)
                continue
            result[key] = self._value(value, below)
            if below.treatment == "message":
                self._messages.append((result, key, value))
        return result

    def _step(self, resource: Json) -> str:
        """The step names the kind, which its inline manifest then need not."""
        if not (manifest := plans.manifest_of({"resource": resource})):
            return UNREADABLE
        if plans.is_reference(manifest):
            return json.dumps(self._mapping(manifest, _tree(_BUNDLE_REFERENCE)))
        rules = _rules_in_bundle(text_at(manifest, "kind") or text_at(resource, "kind"))
        return json.dumps(self._mapping(manifest, rules))

    def _properties(self, text: str) -> str:
        """A property of another type may be a whole manifest, as `olm.bundle.object` is."""
        listed, kept = csvs.parse_properties(text), allow_list.PROPERTIES.split()
        entries = [
            self._mapping(entry, _tree("type value" if entry.get("type") in kept else "type"))
            for entry in listed
        ]
        if not entries and not re.fullmatch(r'[\s\[\]{}:]*("properties")?[\s\[\]{}:]*', text):
            return UNREADABLE
        return json.dumps(entries if text.lstrip()[:1] == "[" else {"properties": entries})

    def _bundle_files(self, config_map: Json) -> dict[str, str] | None:
        """Unzipped, so that the user can search them. None if it holds no bundle."""
        try:
            documents = {key: _document(key, content) for key, content in contents_of(config_map)}
        except BadInput:
            return {"bundle": UNREADABLE}
        has_csv = any(text_at(document, "kind") == CSVS.kind for document in documents.values())
        if not (has_csv or CONTENT_ENCODING in annotations_of(config_map)):
            return None
        return {key: self._bundle_file(document) for key, document in documents.items()}

    def _bundle_file(self, document: Any) -> str:
        if isinstance(document, BadInput):
            return UNREADABLE
        if missing_identity(document):
            return self.mask(document)
        return json.dumps(self._mapping(document, _rules_in_bundle(document["kind"])))


def _document(key: str, content: bytes | str) -> Any:
    try:
        return first_document(key, content)
    except BadInput as error:
        return error


def _rule_below(rule: _Rule, key: str) -> _Rule:
    if named := rule.below.get(key) or rule.below.get("*"):
        return named
    match rule.treatment:
        case "annotations" if key in allow_list.PROPERTY_ANNOTATIONS:
            return _KEEP_PROPERTIES
        case "annotations":
            return _KEEP_ALL if _any_of(allow_list.ANNOTATIONS).match(key) else _MASK
        case "labels":
            return _KEEP_ALL if _any_of(allow_list.LABELS).match(key) else _MASK
    return rule if rule.treatment == _KEEP else _MASK
