"""A release's objects as the cluster has them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, Ref, condition, dig, is_deleting, namespace_of, text_at
from kubyl_kube.source import Source
from kubyl_kube.steps import several_at_once
from kubyl_tui.revisions.contents import Identity, Live
from widgets.tones import Tone


@dataclass(frozen=True)
class Member:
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
            ready, wanted = (dig(live, *path, default=0) for path in _COUNTS[self.identity.kind])
            return f"{ready}/{wanted} ready", "good" if ready == wanted else "warning"
        for kind in ("Ready", "Available", "Established", "Complete"):
            if found := condition(live, kind):
                holds = found.get("status") == "True"
                return (kind.lower(), "good") if holds else (f"not {kind.lower()}", "warning")
        phase = text_at(live, "status", "phase").lower()
        return phase or "present", "warning" if phase in ("pending", "failed", "lost") else "good"


_REPLICAS = ("status", "readyReplicas"), ("spec", "replicas")
_COUNTS = {
    "Deployment": _REPLICAS,
    "StatefulSet": _REPLICAS,
    "DaemonSet": (("status", "numberReady"), ("status", "desiredNumberScheduled")),
}


async def address_in(source: Source, manifest: Json, namespace: str) -> Ref:
    """Helm puts an object that names no namespace into the release's."""
    resource = await source.resolve(manifest["apiVersion"], manifest["kind"])
    return resource.ref(manifest["metadata"]["name"], namespace_of(manifest) or namespace)


async def read_members(
    source: Source, objects: Mapping[Identity, Json], namespace: str
) -> list[Member]:
    async def read(identity: Identity) -> Member:
        manifest = objects[identity]
        try:
            live = await source.find(await address_in(source, manifest, namespace))
        except KubeError as error:
            return Member(identity, manifest, error)
        return Member(identity, manifest, live)

    return await several_at_once(objects, read)
