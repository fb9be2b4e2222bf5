"""What the API server will say to helm's writes. Helm's own dry run sends it no object."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import Conflict, KubeError
from kubyl_kube.objects import Json, mapping_at, namespace_of
from kubyl_tui.domain.findings import Finding, Level
from kubyl_tui.domain.patches import three_way
from kubyl_tui.domain.rehearsal.engine import rehearse
from kubyl_tui.domain.rehearsal.findings import coverage_note, refusal_findings
from kubyl_tui.domain.rehearsal.outcomes import Cause, Outcome, State
from kubyl_tui.domain.rehearsal.writes import Verb, Write
from kubyl_tui.features.helm.cautions import remark
from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.storage import Address
from kubyl_tui.features.helm.values import withheld

MANAGER = "helm"
_RIVAL = re.compile(r'conflicts? with "([^"]*)"')


def as_member(manifest: Json, release: Address) -> Json:
    """With the marks that helm adds to each object of a release, and in its namespace."""
    marks = {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {
            "meta.helm.sh/release-name": release.name,
            "meta.helm.sh/release-namespace": release.namespace,
        },
    }
    marked = {key: mapping_at(manifest, "metadata", key) | more for key, more in marks.items()}
    home = {"namespace": namespace_of(manifest) or release.namespace}
    return manifest | {"metadata": manifest["metadata"] | marked | home}


def helm_write(body: Json, previous: Json | None = None, *, server_side: bool) -> Write:
    if server_side:
        return Write(body, Verb.APPLY, previous=previous, manager=MANAGER)
    over = partial(three_way, previous)
    return Write(body, Verb.PATCH, previous=previous, manager=MANAGER, over=over)


@dataclass(frozen=True)
class HelmRehearsal:
    connection: HelmTarget
    secrets: Sequence[str] = field(repr=False)
    migrating: Sequence[Write]
    """The writes before which helm takes over the fields that it once wrote client-side."""
    runs_hooks: bool

    async def findings(self, writes: Sequence[Write], others: list[Finding]) -> list[Finding]:
        """Less what the `others` have said already."""
        if not writes:
            return []
        rehearsal = await rehearse(self.connection.client, writes)
        outcomes = rehearsal.outcomes
        found = [
            *map(self._excused, refusal_findings(outcomes, "Helm", _consequence, others)),
            *filter(None, await several_at_once(outcomes, self._conflict)),
            *_not_allowed(outcomes),
            coverage_note(rehearsal, "Dry run"),
        ]
        return [replace(each, message=withheld(each.message, self.secrets)) for each in found]

    def _excused(self, finding: Finding) -> Finding:
        if finding.check != Cause.MISSING or not self.runs_hooks:
            return finding
        level = Level.WARNING if finding.level == Level.BLOCKER else Level.INFO
        return replace(finding, level=level, message=f"{finding.message} A hook may create it.")

    async def _conflict(self, outcome: Outcome) -> Finding | None:
        """The rehearsal forces each apply. Helm 4 does not, and stops at another's field."""
        write = outcome.write
        if write.verb != Verb.APPLY or write.workload or outcome.live is None:
            return None
        try:
            await self.connection.client.patch(
                outcome.ref,
                write.body,
                "apply-patch+yaml",
                manager=MANAGER,
                force=False,
                dry_run=True,
            )
        except KubeError as error:
            # Such a message names fields, not values. Any other answer is the rehearsal's to tell.
            rivals = set(_RIVAL.findall(error.message)) if isinstance(error, Conflict) else set()
            if rivals - ({MANAGER} if write in self.migrating else set()):
                message = (
                    "Helm 4 will fail here, because another manager has set a field that the chart"
                    f" sets. The server says: {' '.join(str(error).split())}"
                )
                return remark(Level.BLOCKER, "conflict", outcome.ref, message)
        return None


def _not_allowed(outcomes: Sequence[Outcome]) -> Iterator[Finding]:
    """Unlike OLM, helm writes with the user's own rights. A pod is its controller's to create."""
    for outcome in outcomes:
        write = outcome.write
        if outcome.state == State.NOT_ALLOWED and not write.workload:
            message = (
                "You may not write this object in a dry run, so Helm will probably be refused too."
            )
            yield remark(Level.WARNING, "refused", outcome.ref, message)


def _consequence(outcome: Outcome) -> str:
    if outcome.write.workload:
        return "Helm goes on, but the pods will never start."
    return "Helm will fail here, and may have written other objects already."
