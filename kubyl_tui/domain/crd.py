"""A CRD in one form, whether it is live or a bundle's file, and `v1` or `v1beta1`."""

import re
from dataclasses import dataclass, replace

from kubyl_kube.objects import Json, Resource, dig, name_of, text_at
from kubyl_tui.domain.schemas import as_stored

V1BETA1 = "apiextensions.k8s.io/v1beta1"


@dataclass(frozen=True)
class Crd:
    name: str
    api_version: str
    spec: Json
    """In `v1` form, less what the API server fills in and what OLM rewrites."""
    stored_versions: tuple[str, ...]
    declares_webhook: bool
    """The document itself asks for webhook conversion, which makes OLM lenient."""
    webhook_service: Json

    @classmethod
    def of(cls, obj: Json, *, converted: bool = False) -> "Crd":
        """`converted` says that the CSV has OLM add a conversion webhook."""
        given, api_version = obj["spec"], text_at(obj, "apiVersion")
        declares_webhook = dig(given, "conversion", "strategy") == "Webhook"
        versions = [_version(given, version) for version in _listed_versions(given)]
        spec = {
            "group": given["group"],
            "names": _names(given["names"]),
            "scope": given.get("scope") or "Namespaced",
            "versions": versions,
        }
        if declares_webhook or converted:
            spec["conversion"] = {"strategy": "Webhook"}
        if dig(given, "preserveUnknownFields", default=api_version == V1BETA1):
            spec["preserveUnknownFields"] = True
        storage = [version["name"] for version in versions if version["storage"]]
        stored = dict.fromkeys([*dig(obj, "status", "storedVersions", default=[]), *storage])
        service = dig(given, "conversion", "webhook", "clientConfig", "service", default={})
        return cls(name_of(obj), api_version, spec, tuple(stored), declares_webhook, service)

    @property
    def document(self) -> Json:
        return {"metadata": {"name": self.name}, "spec": self.spec}

    @property
    def kind(self) -> str:
        return text_at(self.spec, "names", "kind")

    @property
    def versions(self) -> dict[str, Json]:
        return {version["name"]: version for version in self.spec["versions"]}

    @property
    def served(self) -> list[str]:
        """Least mature first."""
        return sorted((name for name, v in self.versions.items() if v["served"]), key=maturity)

    @property
    def storage(self) -> str:
        return next((name for name, version in self.versions.items() if version["storage"]), "")

    @property
    def has_webhook(self) -> bool:
        return "conversion" in self.spec

    @property
    def prunes(self) -> bool:
        return "preserveUnknownFields" not in self.spec

    def after(self, new: "Crd") -> "Crd":
        """The cluster's CRD once `new` is applied over this one: stored versions add up.

        A stored version that `new` lacks is left out: the API server accepts `new` only after that
        version has been migrated.
        """
        stored = dict.fromkeys([*self.stored_versions, *filter(None, [new.storage])])
        return replace(new, stored_versions=tuple(v for v in stored if v in new.versions))

    def schema(self, version: str) -> Json:
        schema: Json = dig(self.versions[version], "schema", "openAPIV3Schema", default={})
        return schema

    def resource(self, version: str) -> Resource:
        plural, namespaced = self.spec["names"]["plural"], self.spec.get("scope") != "Cluster"
        return Resource(self.spec["group"], version, plural, self.kind, namespaced)


def _listed_versions(spec: Json) -> list[Json]:
    return spec.get("versions") or [{"name": spec.get("version"), "served": True, "storage": True}]


def _version(spec: Json, version: Json) -> Json:
    """In `v1beta1`, the schema, subresources and columns may be given once for all versions."""
    schema = dig(version.get("schema") or spec.get("validation"), "openAPIV3Schema", default={})
    columns = version.get("additionalPrinterColumns") or spec.get("additionalPrinterColumns") or []
    subresources = version.get("subresources") or spec.get("subresources") or {}
    optional = {
        "additionalPrinterColumns": [
            {key.replace("JSONPath", "jsonPath"): value for key, value in column.items() if value}
            for column in columns
        ],
        "subresources": {name: value for name, value in subresources.items() if value is not None},
        **{k: version.get(k) for k in ("deprecated", "deprecationWarning", "selectableFields")},
    }
    return {
        "name": version["name"],
        "served": bool(version.get("served")),
        "storage": bool(version.get("storage")),
        "schema": {"openAPIV3Schema": as_stored(schema)},
        **{key: value for key, value in optional.items() if value},
    }


def _names(names: Json) -> Json:
    defaults = {"singular": names["kind"].lower(), "listKind": names["kind"] + "List"}
    return defaults | {key: value for key, value in names.items() if value}


def maturity(version: str) -> tuple[int, int, int, str]:
    """Kubernetes' order of API versions: other names, then alpha, beta and stable."""
    match = re.fullmatch(r"v(\d{1,9})(?:(alpha|beta)(\d{1,9}))?", version)
    if not match:
        return 0, 0, 0, version
    return {"alpha": 1, "beta": 2}.get(match[2], 3), int(match[1]), int(match[3] or 0), version
