"""Changes made outside Helm. Helm reverts them, even where the two manifests agree."""

from collections.abc import Iterator
from typing import Any

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json
from kubyl_kube.source import Source
from kubyl_tui.domain.drift import as_declared, declared_by
from kubyl_tui.domain.findings import Finding, Level
from kubyl_tui.domain.schemas import FieldPath
from kubyl_tui.features.helm.cautions import named, remark
from kubyl_tui.features.helm.manifest import Manifest
from kubyl_tui.features.helm.resources import read_members


def _differing(declared: Any, live: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    if isinstance(declared, dict) and isinstance(live, dict):
        for key, value in declared.items():
            yield from _differing(value, live.get(key), (*path, key))
    elif isinstance(declared, list) and isinstance(live, list):
        for at, value in enumerate(declared):
            yield from _differing(value, live[at] if at < len(live) else None, (*path, str(at)))
    elif declared not in (None, "", [], {}) and declared != live and (declared or live):
        yield path


def drifted(manifest: Json, live: Json) -> list[FieldPath]:
    """The fields that the manifest sets, and the live object has otherwise."""
    declared = declared_by(manifest)
    paths = _differing(declared, as_declared(live, declared))
    return [path for path in paths if path != ("metadata", "namespace")]


def _overwritten(old: Json, new: Json, live: Json) -> list[FieldPath]:
    """Where the live object follows neither manifest."""
    before = set(drifted(old, live))
    return [path for path in drifted(new, live) if path in before] if before else []


async def drift_findings(
    source: Source, old: Manifest, new: Manifest, namespace: str
) -> list[Finding]:
    findings = []
    for member in await read_members(source, new.objects, namespace):
        identity, live = member.identity, member.live
        if identity not in old.objects:
            if isinstance(live, dict):
                message = "This object exists already. Helm will take it over, or fail."
                findings.append(remark(Level.WARNING, "exists", identity, message))
        elif isinstance(live, KubeError):
            message = f"The live object could not be read: {live}"
            findings.append(remark(Level.UNCHECKED, "drift", identity, message))
        elif live is None:
            message = "This object is missing from the cluster, and will be created."
            findings.append(remark(Level.WARNING, "drift", identity, message))
        elif paths := _overwritten(old.objects[identity], member.manifest, live):
            message = f"Helm may overwrite these outside changes, or fail on them: {named(paths)}."
            findings.append(remark(Level.WARNING, "drift", identity, message))
    return findings
