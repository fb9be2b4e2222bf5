"""A release's objects as the cluster has them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import (
    Identity,
    Json,
    Ref,
    condition,
    is_deleting,
    is_true,
    namespace_of,
    number_at,
    text_at,
)
from kubyl_kube.source import Source
from kubyl_tui.domain.manifests import Live
from widgets.tones import Tone


@dataclass(frozen=True)
class ReleaseObject:
    identity: Identity
    manifest: Json = field(repr=False)
    live: Live = field(repr=False)

    @property
    def standing(self) -> tuple[str, Tone]:
        live = self.live
        if isinstance(live, KubeError):
            return "unknown", "unknown"
        if live is None:
            return "missing", "error"
        if is_deleting(live):
            return "deleting", "warning"
        if self.identity.group == "apps" and self.identity.kind in _COUNTS:
            return _rollout(live, self.identity.kind)
        if is_true(live, "Failed"):
            return "failed", "error"
        for kind in ("Ready", "Available", "Established", "Complete"):
            if found := condition(live, kind):
                holds = found.get("status") == "True"
                return (kind.lower(), "good") if holds else (f"not {kind.lower()}", "warning")
        phase = text_at(live, "status", "phase").lower()
        return phase or "present", "warning" if phase in ("pending", "failed", "lost") else "good"


_REPLICAS = "spec.replicas", "status.readyReplicas", "status.updatedReplicas"
_COUNTS = {
    "Deployment": _REPLICAS,
    "StatefulSet": _REPLICAS,
    "DaemonSet": (
        "status.desiredNumberScheduled",
        "status.numberReady",
        "status.updatedNumberScheduled",
    ),
}


def _rollout(live: Json, kind: str) -> tuple[str, Tone]:
    """After a bad upgrade the old pods are still ready, so their count alone would look well."""
    paths = (*_COUNTS[kind], "status.replicas", "metadata.generation", "status.observedGeneration")
    wanted, ready, updated, pods, generation, observed = (
        number_at(live, *path.split(".")) or 0 for path in paths
    )
    if updated < max(wanted, pods) or observed < generation:
        return f"{ready}/{wanted} ready, not rolled out", "warning"
    return f"{ready}/{wanted} ready", "good" if ready >= wanted else "warning"


async def address_in(source: Source, manifest: Json, namespace: str) -> Ref:
    """Helm puts an object that names no namespace into the release's."""
    resource = await source.resolve(manifest["apiVersion"], manifest["kind"])
    return resource.ref(manifest["metadata"]["name"], namespace_of(manifest) or namespace)


async def read_members(
    source: Source, objects: Mapping[Identity, Json], namespace: str
) -> list[ReleaseObject]:
    async def read(identity: Identity) -> ReleaseObject:
        manifest = objects[identity]
        try:
            live = await source.find(await address_in(source, manifest, namespace))
        except KubeError as error:
            return ReleaseObject(identity, manifest, error)
        return ReleaseObject(identity, manifest, live)

    return await several_at_once(objects, read)
