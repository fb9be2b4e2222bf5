"""What Create Instance starts from, and the reading of what the user made of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from kubyl_kube.documents import missing_identity, parse, to_yaml
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig, group_kind, name_of, text_at
from kubyl_tui.features.manage.apis import ProvidedApi, apis_of, json_annotation
from kubyl_tui.olm.csvs import INITIALIZATION

EXAMPLES = "alm-examples"
LONGEST_TEXT = 3 * 2**20
"""The API server refuses a larger request."""


@dataclass(frozen=True)
class Example:
    api: ProvidedApi
    body: Json
    origin: str

    def __str__(self) -> str:
        return f"{self.api.kind} · {self.origin}"

    def text(self, namespace: str) -> str:
        """`namespace` is empty for a kind that has none. An example's own is a placeholder."""
        given = self.body.get("metadata")
        kept = {part: dig(given, part) for part in ("labels", "annotations") if dig(given, part)}
        place = {"namespace": namespace} if namespace else {}
        head = {
            "apiVersion": self.body["apiVersion"],
            "kind": self.api.kind,
            "metadata": {"name": name_of(self.body) or "example", **place, **kept},
        }
        rest = {key: value for key, value in self.body.items() if key not in (*head, "status")}
        return to_yaml(head | rest, sort_keys=False)


def examples_of(csv: Json) -> list[Example]:
    """The CSV's examples of its own kinds, and an empty start for each kind that has none."""
    apis = {api.key: api for api in apis_of(csv)}
    found = []
    for annotation, label in ((INITIALIZATION, "needed first: "), (EXAMPLES, "")):
        for body in json_annotation(csv, annotation):
            if isinstance(body, dict) and (api := apis.get(group_kind(body))):
                version = text_at(body, "apiVersion").rpartition("/")[2]
                found.append(Example(api, body, f"{label}{name_of(body) or 'example'} ({version})"))
    covered = {example.api.key for example in found}
    found += [
        Example(api, {"apiVersion": f"{api.group}/{api.versions[0]}", "spec": {}}, "no example")
        for api in apis.values()
        if api.key not in covered
    ]
    return sorted(found, key=lambda example: example.api.internal)


def parse_instance(text: str, apis: Sequence[ProvidedApi]) -> Json:
    if len(text) > LONGEST_TEXT:
        raise BadInput(f"The text is longer than the limit of {LONGEST_TEXT // 2**20} MiB.")
    documents = parse(text, "YAML")
    if len(documents) != 1:
        raise BadInput(f"The text must hold one object, and holds {len(documents)}.")
    body: Json = documents[0]
    if missing := missing_identity(body):
        raise BadInput(f"The object needs {' and '.join(missing)}.")
    if group_kind(body) not in {api.key for api in apis}:
        provided = ", ".join(f"{api.kind} ({api.group})" for api in apis)
        raise BadInput(f"{body['kind']} in {body['apiVersion']} is not one of {provided}.")
    return body
