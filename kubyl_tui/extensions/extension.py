"""One ClusterExtension: what it asks for and what it has."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kubyl_kube.objects import Json, condition, dig, is_true, mapping_at, name_of, text_at, texts_at
from kubyl_tui.extensions import kinds
from kubyl_tui.extensions.ranges import is_pin
from kubyl_tui.extensions.status import Status, status_of
from reconciler.probes import selects


class Installed(NamedTuple):
    name: str
    version: str


@dataclass(frozen=True)
class Extension:
    obj: Json = field(repr=False)

    def _asked(self, name: str) -> object:
        return dig(self.obj, "spec", "source", "catalog", name, default="")

    @property
    def name(self) -> str:
        return name_of(self.obj)

    @property
    def namespace(self) -> str:
        """Empty where OLM v1 makes a namespace for it, which then goes with it."""
        return text_at(self.obj, "spec", "namespace")

    @property
    def package(self) -> str:
        return str(self._asked("packageName"))

    @property
    def wanted(self) -> str:
        """A version or a range. Empty is any version."""
        return str(self._asked("version"))

    @property
    def pinned(self) -> bool:
        return is_pin(self.wanted)

    @property
    def channels(self) -> tuple[str, ...]:
        """Empty is every channel."""
        return tuple(texts_at(self._asked("channels")))

    @property
    def self_certified(self) -> bool:
        return self._asked("upgradeConstraintPolicy") == "SelfCertified"

    @property
    def checks_crds(self) -> bool:
        path = "spec", "install", "preflight", "crdUpgradeSafety", "enforcement"
        return text_at(self.obj, *path) != "None"

    @property
    def account(self) -> str:
        return text_at(self.obj, "spec", "serviceAccount", "name")

    @property
    def watch_namespace(self) -> str:
        return text_at(self.obj, "spec", "config", "inline", "watchNamespace")

    @property
    def installed(self) -> Installed | None:
        bundle = dig(self.obj, "status", "install", "bundle")
        found = Installed(text_at(bundle, "name"), text_at(bundle, "version"))
        return found if any(found) else None

    @property
    def version(self) -> str:
        return self.installed.version if self.installed else ""

    @property
    def owner_labels(self) -> str:
        """Selects what it installed."""
        kind = kinds.CLUSTER_EXTENSIONS.kind
        return f"{kinds.OWNER_KIND_LABEL}={kind},{kinds.OWNER_NAME_LABEL}={self.name}"

    @cached_property
    def status(self) -> Status:
        return status_of(self.obj)

    @property
    def deprecations(self) -> list[str]:
        parts = [k for k in ("Package", "Channel", "Bundle") if is_true(self.obj, f"{k}Deprecated")]
        # `Deprecated` repeats the other three.
        return [
            f"{part or 'Extension'}: {text_at(condition(self.obj, f'{part}Deprecated'), 'message')}"
            for part in parts or [""] * is_true(self.obj, "Deprecated")
        ]

    def asking_for(self, version: str, channels: tuple[str, ...]) -> "Extension":
        """The same extension with another version and other channels."""
        source = self.obj["spec"]["source"]
        asked = source["catalog"] | {"version": version, "channels": list(channels)}
        catalog = {name: value for name, value in asked.items() if value}
        return self.with_spec(self.obj["spec"] | {"source": source | {"catalog": catalog}})

    def once_at(self, bundle: Installed) -> "Extension":
        """The same extension after it has installed that bundle."""
        status = mapping_at(self.obj, "status") | {"install": {"bundle": bundle._asdict()}}
        return Extension(self.obj | {"status": status})

    def with_spec(self, spec: object) -> "Extension":
        return Extension(self.obj | {"spec": spec})

    def selects(self, catalog: Json) -> bool:
        try:
            return selects({"label": self._asked("selector")}, catalog)
        except (AttributeError, TypeError):  # A selector of the wrong shape, in an edited dump.
            return False
