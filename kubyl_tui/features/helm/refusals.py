"""What the API server will say to helm's writes. Helm's own dry run sends it no object."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kubyl_kube.errors import ApiError, Conflict, KubeError, NotFound, NotServed
from kubyl_kube.objects import Identity, Json, mapping_at
from kubyl_kube.steps import several_at_once
from kubyl_tui.domain.findings import Finding, Level
from kubyl_tui.features.helm.cautions import remark
from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.resources import address_in
from kubyl_tui.features.helm.storage import Address
from kubyl_tui.features.helm.values import withheld
from reconciler.content import DeclaredObject
from reconciler.refusals import safe_text

MANAGER = "helm"
_RESOLVE = "Make the chart's value match the cluster's, or run helm with --force-conflicts."
_RIVAL = re.compile(r'conflicts? with "([^"]*)"')


@dataclass(frozen=True)
class Apply:
    """One batch of helm's writes, sent as a dry run."""

    connection: HelmTarget
    secrets: Sequence[str] = field(repr=False)
    server_side: bool
    """A server-side apply stops at another manager's field. A client-side one overwrites it."""
    migrates: bool = False
    """Whether helm first takes over the fields that it once wrote client-side."""

    async def refusals(self, objects: Mapping[Identity, Json]) -> list[Finding]:
        found = await several_at_once(objects, lambda key: self._refusal(key, objects[key]))
        return list(filter(None, found))

    async def _refusal(self, identity: Identity, manifest: Json) -> Finding | None:
        try:
            await self._send(manifest)
        except (NotFound, NotServed):
            pass  # The release itself may bring the namespace or the kind.
        except KubeError as error:
            if _rivals(error):
                fields = " ".join(withheld(str(error), self.secrets).split())
                message = (
                    "Helm 4 will fail here, because another manager has set a field that the chart"
                    " sets. "
                    f"The server says: {fields}"
                )
                return remark(Level.BLOCKER, "conflict", identity, message, _RESOLVE)
            reason = withheld(safe_text(error, DeclaredObject(manifest, "")), self.secrets)
            if isinstance(error, ApiError) and error.status < 500:
                return remark(
                    Level.WARNING,
                    "refused",
                    identity,
                    f"It fails a dry run: {reason}",
                    "Correct the values.",
                )
            return remark(
                Level.UNCHECKED,
                "refused",
                identity,
                f"It had no dry run: {reason}",
                "Preview it again.",
            )
        return None

    async def _send(self, manifest: Json) -> None:
        client = self.connection.client
        ref = await address_in(client, manifest, self.connection.address.namespace)

        async def apply(*, force: bool) -> None:
            await client.patch(
                ref, manifest, "apply-patch+yaml", manager=MANAGER, force=force, dry_run=True
            )

        try:
            await apply(force=not self.server_side)
        except Conflict as conflict:
            if not (self.migrates and _rivals(conflict) == {MANAGER}):
                raise
            await apply(force=True)


def _rivals(error: KubeError) -> set[str]:
    """The field managers that an apply conflicts with. Such a message names fields, not values."""
    return set(_RIVAL.findall(error.message)) if isinstance(error, Conflict) else set()


def as_member(manifest: Json, release: Address) -> Json:
    """With the marks that helm adds to each object of a release."""
    marks = {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {
            "meta.helm.sh/release-name": release.name,
            "meta.helm.sh/release-namespace": release.namespace,
        },
    }
    marked = {key: mapping_at(manifest, "metadata", key) | more for key, more in marks.items()}
    return manifest | {"metadata": manifest["metadata"] | marked}
