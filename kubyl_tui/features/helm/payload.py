"""What one revision holds: its chart, values, manifest and notes."""

from base64 import b64decode
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson

from kubyl_kube.documents import gunzip
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Json, dig, mappings_at, name_of, parse_time, text_at
from kubyl_tui.features.helm.values import credentials_in, mapping, withheld

MAX_BYTES = 64 * 2**20
LONGEST_DESCRIPTION = 2000
_GZIP = b"\x1f\x8b\x08"


@dataclass(frozen=True, slots=True)
class Summary:
    """What the list shows. It is small and holds no secret, so it can be kept."""

    chart: str
    version: str
    app_version: str
    updated: datetime | None
    description: str
    about: str


@dataclass(frozen=True)
class Payload:
    json: Json = field(repr=False)

    @classmethod
    def stored_in(cls, obj: Json) -> "Payload":
        name, stored = name_of(obj), text_at(obj, "data", "release")
        try:
            data = b64decode(stored, validate=True)
            if obj.get("kind") == "Secret":
                data = b64decode(data, validate=True)
        except ValueError:
            raise BadInput(f"{name}: its release is not base64") from None
        return cls.of(gunzip(data, name, MAX_BYTES) if data.startswith(_GZIP) else data, name)

    @classmethod
    def of(cls, data: bytes | str, name: str) -> "Payload":
        try:
            document: Any = orjson.loads(data)
        except orjson.JSONDecodeError:
            document = None
        if not isinstance(dig(document, "chart"), dict):
            raise BadInput(f"{name}: it holds no release that can be read")
        return cls(document)

    @property
    def summary(self) -> Summary:
        chart, info = dig(self.json, "chart", "metadata"), self.json.get("info")
        description = text_at(info, "description")
        # A failure's description quotes whatever the server refused, which may be a whole Secret.
        secrets = self.secrets() if "failed" in description else credentials_in(self.values)
        description = withheld(description, secrets)
        updated = parse_time(dig(info, "last_deployed"))  # Go writes "never" as the year 1.
        return Summary(
            text_at(chart, "name"),
            text_at(chart, "version"),
            text_at(chart, "appVersion"),
            updated if updated and 2000 < updated.year < 9000 else None,
            description[:LONGEST_DESCRIPTION],
            text_at(chart, "description")[:LONGEST_DESCRIPTION],
        )

    @property
    def values(self) -> Json:
        """The values that the user gave."""
        return mapping(self.json.get("config"))

    def secrets(self) -> list[str]:
        """The credentials among its values, and the data of its Secrets."""
        from kubyl_tui.features.helm.manifest import Manifest

        manifest = Manifest.of(self.manifest + self.hooks_manifest, "")
        return [*credentials_in(self.values), *manifest.secrets()]

    @property
    def defaults(self) -> Json:
        return mapping(dig(self.json, "chart", "values"))

    @property
    def manifest(self) -> str:
        return text_at(self.json, "manifest")

    @property
    def hooks_manifest(self) -> str:
        return "".join(
            f"\n---\n# Source: {text_at(hook, 'path')} (a hook)\n{text_at(hook, 'manifest')}"
            for hook in self.hooks
        )

    @property
    def server_side(self) -> bool:
        """Whether the revision was applied server-side. Helm 4 keeps to a release's method."""
        return text_at(self.json, "apply_method") == "ssa"

    def without_objects(self) -> "Payload":
        return Payload(self.json | {"manifest": ""})

    @property
    def notes(self) -> str:
        return text_at(self.json, "info", "notes")

    @property
    def hooks(self) -> list[Json]:
        return mappings_at(self.json, "hooks")

    def hooks_for(self, operation: str) -> list[str]:
        """The hooks that run before or after `install`, `upgrade`, `rollback` or `delete`."""
        return [
            f"{event}: {text_at(hook, 'kind')} {text_at(hook, 'name')}"
            for event in (f"pre-{operation}", f"post-{operation}")
            for hook in self.hooks
            if event in text_at(hook, "events")
        ]
