"""The objects in a rendered manifest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kubyl_kube.documents import missing_identity, parse, to_yaml, unpack_lists
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Identity, Json, text_at
from kubyl_tui.domain.masking import decoded, is_secret, masked
from kubyl_tui.features.helm.values import credentials_in
from reconciler.ownership import with_data_encoded

CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
POLICY = "helm.sh/resource-policy"
_SEPARATOR = re.compile(r"^---[ \t]*", re.MULTILINE)
_SOURCE = re.compile(r"^# Source: (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Manifest:
    objects: dict[Identity, Json] = field(default_factory=dict, repr=False)
    """An identity names a namespace only if that is not the release's own."""
    sources: dict[Identity, str] = field(default_factory=dict)
    """The template that each came from."""
    unreadable: list[str] = field(default_factory=list)
    kept: set[Identity] = field(default_factory=set)
    """The objects that an uninstall keeps. Helm looks at whole documents, not a List's items."""

    @classmethod
    def of(cls, text: str, namespace: str) -> "Manifest":
        """Split as Helm splits it, so that a bad document costs only itself."""
        manifest = cls()
        for part in _SEPARATOR.split(text):
            source = found[1] if (found := _SOURCE.search(part)) else ""
            name = f"a document of {source or 'the manifest'}"
            try:
                documents = parse(part, "manifest", last_key_wins=True)
            except BadInput:
                # The parser's message can quote the text, which may be a Secret's.
                manifest.unreadable.append(f"{name} is not valid YAML")
                continue
            spared = any(annotation(each, POLICY).strip().lower() == "keep" for each in documents)
            for obj in unpack_lists(documents):
                if missing := missing_identity(obj):
                    manifest.unreadable.extend([f"{name} has no {missing[0]}"] if obj else [])
                    continue
                identity = Identity.of(obj)
                if identity.namespace == namespace or identity[:2] == CRD:
                    identity = identity._replace(namespace="")
                manifest.objects[identity], manifest.sources[identity] = obj, source
                manifest.kept.update([identity] * spared)
        return manifest

    @property
    def crds(self) -> dict[str, Json]:
        return {identity.name: obj for identity, obj in self.objects.items() if identity[:2] == CRD}

    def in_other_api_versions(self, other: "Manifest") -> list[Identity]:
        """The objects that both have, each under an apiVersion of its own."""
        return [
            identity
            for identity, obj in self.objects.items()
            if other.objects.get(identity, obj)["apiVersion"] != obj["apiVersion"]
        ]

    @property
    def has_secrets(self) -> bool:
        return any(masked(obj) != obj for obj in self.objects.values())

    def text(self, *, reveal: bool) -> str:
        parts = [f"# Not shown: {fault}\n" for fault in self.unreadable]
        for identity, obj in self.objects.items():
            source = f"# Source: {self.sources[identity]}\n" if self.sources[identity] else ""
            parts.append(source + to_yaml(decoded(obj) if reveal else masked(obj), sort_keys=False))
        return "---\n".join(parts)

    def secrets(self) -> Iterator[str]:
        """Each value of its Secrets, both as text and encoded."""
        for obj in filter(is_secret, self.objects.values()):
            for form in (with_data_encoded(obj), decoded(with_data_encoded(obj))):
                yield from credentials_in([form.get("data"), form.get("stringData")], True)


def annotation(obj: object, name: str) -> str:
    return text_at(obj, "metadata", "annotations", name)
