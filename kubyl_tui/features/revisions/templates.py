"""Templates: the one that made a revision, and one as text for an editor."""

import re
from dataclasses import dataclass, field
from typing import Any

from kubyl_kube.documents import missing_identity, parse, to_yaml
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, annotations_of, dig, labels_of
from kubyl_tui.domain.masking import LAST_APPLIED, masked
from kubyl_tui.features.revisions.revision import Revision
from reconciler import api

_PLACEHOLDER = re.compile(r"\(hidden #\d+\)")
_SHORTEST_SECRET = 4
_NOT_FROM_TEMPLATE = ("group", "revision", "lifecycleState", "previous")


def template_of(revision: Revision) -> Json:
    added = {api.TEMPLATE_HASH_LABEL, api.REVISION_MANAGED_BY_LABEL}
    if labels_of(revision.obj).get(api.MANAGED_BY_LABEL) == api.REVISION_MANAGER:
        added.add(api.MANAGED_BY_LABEL)
    metadata = {
        "labels": {k: v for k, v in labels_of(revision.obj).items() if k not in added},
        "annotations": {k: v for k, v in annotations_of(revision.obj).items() if k != LAST_APPLIED},
    }
    metadata = {key: value for key, value in metadata.items() if value}
    spec = {key: value for key, value in revision.spec.items() if key not in _NOT_FROM_TEMPLATE}
    return {"metadata": metadata, "spec": spec} if metadata else {"spec": spec}


@dataclass
class TemplateDraft:
    """A template as text. Secret values are placeholders, so no editor or its files hold them."""

    text: str = ""
    _values: dict[str, Any] = field(default_factory=dict, repr=False)
    _fields: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, template: Json) -> "TemplateDraft":
        draft = cls()
        draft.text = to_yaml(masked(template, draft._hide))
        return draft

    def _hide(self, field: str, key: str, value: Any) -> str:
        placeholder = f"(hidden #{len(self._values) + 1})"
        self._values[placeholder], self._fields[placeholder] = value, field
        return placeholder

    @property
    def hides_values(self) -> bool:
        return bool(self._values)

    def template(self, text: str) -> Json:
        """The edited text as a template, with the values put back. Raises `BadInput`."""
        documents = parse(text, "template")
        if len(documents) != 1 or not isinstance(dig(documents[0], "spec", "phases"), list):
            raise BadInput("template: must be one YAML document with a list at spec.phases")
        _check_shape(documents[0]["spec"]["phases"])
        if self._values and (stray := _PLACEHOLDER.search(to_yaml(masked(documents[0])))):
            raise BadInput(f"template: {stray[0]} stands for a secret, and is outside any Secret")
        template: Json = masked(documents[0], self._restore)
        return template

    def without_values(self, message: str) -> str:
        """A server's refusal may quote what it refuses."""
        for placeholder, value in self._values.items():
            if len(str(value)) >= _SHORTEST_SECRET:
                message = message.replace(str(value), placeholder)
        return message

    def _restore(self, field: str, key: str, value: Any) -> Any:
        # What stands in for a value in the YAML view or a diff may have been pasted here, too.
        if not isinstance(value, str) or "(hidden" not in value:
            return value
        if value not in self._values:
            raise BadInput(f"template: at {key}, keep the placeholder as it was or replace it all")
        if (home := self._fields[value]) != field:
            raise BadInput(f"template: {value} is encoded for {home}, and cannot move to {field}")
        return self._values[value]


def _check_shape(phases: list[Any]) -> None:
    """Only as much as it takes to find the objects. The server judges the rest."""
    for number, phase in enumerate(phases, 1):
        objects = dig(phase, "objects")
        if not dig(phase, "name") or not isinstance(objects, list):
            raise BadInput(f"template: phase {number} needs a name and a list of objects")
        for position, entry in enumerate(objects, 1):
            if isinstance(dig(entry, "secretRef"), dict):
                continue
            if missing := missing_identity(dig(entry, "inlineManifest")):
                raise BadInput(
                    f"template: object {position} of phase {phase['name']} needs a secretRef,"
                    f" or an inlineManifest with {missing[0]}"
                )
