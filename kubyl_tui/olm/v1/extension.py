"""One ClusterExtension: what it asks for, what it has, and its status."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from kubyl_kube.cache import Cache
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import (
    Json,
    condition,
    conditions_of,
    dig,
    is_deleting,
    is_true,
    mapping_at,
    mappings_at,
    name_of,
    text_at,
    texts_at,
)
from kubyl_tui.domain.versions import parse
from kubyl_tui.olm.fbc.ranges import is_pin, version_range
from kubyl_tui.olm.v1 import kinds
from kubyl_tui.olm.v1.kinds import EXTENSIONS
from reconciler.probes import selects
from widgets.tones import Tone

_URGENCY: tuple[Tone, ...] = ("error", "warning", "unknown", "busy", "muted", "good")


@dataclass(frozen=True)
class ExtensionStatus:
    word: str
    tone: Tone
    message: str = ""
    """The controller's own."""

    @property
    def urgency(self) -> int:
        return _URGENCY.index(self.tone)


def status_of(extension: Json) -> ExtensionStatus:
    progressing, installed = condition(extension, "Progressing"), condition(extension, "Installed")
    reason, message = text_at(progressing, "reason"), text_at(progressing, "message")
    running = is_true(extension, "Installed")
    if is_deleting(extension):
        return ExtensionStatus("Deleting", "busy", message if reason == "Retrying" else "")
    if not conditions_of(extension) or _is_behind(progressing or installed, extension):
        return ExtensionStatus("Reconciling", "busy")
    if progressing.get("status") == "False" and reason != "Succeeded":
        return ExtensionStatus("Blocked", "error", message or reason)
    if reason == "Retrying":
        return ExtensionStatus("Upgrade failing" if running else "Retrying", "error", message)
    if running and (unwell := _unavailability(extension)):
        return unwell
    if reason == "RollingOut":
        return ExtensionStatus("Upgrading" if running else "Installing", "busy", message)
    if running and progressing and reason != "Succeeded":
        return ExtensionStatus(
            "Unknown", "unknown", f"Installed, but Progressing is {reason}: {message}"
        )
    if running:
        return ExtensionStatus("Installed", "good")
    if installed.get("reason") == "Absent":
        return ExtensionStatus("Installing", "busy")
    if installed.get("status") == "False":
        return ExtensionStatus("Failed", "error", text_at(installed, "message"))
    return ExtensionStatus("Unknown", "unknown", text_at(installed, "message") or message)


def _unavailability(extension: Json) -> ExtensionStatus | None:
    """A revision whose probes begin to fail says `RollingOut` again, with no upgrade under way."""
    available = condition(extension, "Available")
    upgrading = len(mappings_at(extension, "status", "activeRevisions")) > 1
    if not available or is_true(extension, "Available") or upgrading:
        return None
    message = text_at(available, "message") or text_at(available, "reason")
    if available.get("status") == "False":
        return ExtensionStatus("Unavailable", "warning", message)
    return ExtensionStatus("Unknown", "unknown", message)


def _is_behind(found: Json, extension: Json) -> bool:
    observed, generation = found.get("observedGeneration"), dig(extension, "metadata", "generation")
    return isinstance(observed, int) and isinstance(generation, int) and observed < generation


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
    def revisions(self) -> list[str]:
        """The active ones, oldest first. Only the Boxcutter runtime has any."""
        return [
            text_at(each, "name") for each in mappings_at(self.obj, "status", "activeRevisions")
        ]

    @property
    def rolling_out(self) -> bool:
        """The extension has a revision that has not been installed yet."""
        return len(self.revisions) > bool(self.installed)

    def admits(self, version: str) -> bool:
        """Whether `wanted` allows that version. What cannot be read is taken to."""
        parsed = parse(version)
        try:
            return not parsed or version_range(self.wanted)(parsed)
        except BadInput:
            return True

    @property
    def owner_labels(self) -> str:
        """Selects what the extension installed."""
        kind = kinds.CLUSTER_EXTENSIONS.kind
        return f"{kinds.OWNER_KIND_LABEL}={kind},{kinds.OWNER_NAME_LABEL}={self.name}"

    @cached_property
    def status(self) -> ExtensionStatus:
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


def extensions_in(cache: Cache) -> list[Extension]:
    found = map(Extension, cache.objects(EXTENSIONS))
    return [each for each in found if cache.namespace in ("", each.namespace)]
