"""A release going from one revision to another, worked out into a preview and its plan."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from kubyl_kube.changes import Plan, Seen
from kubyl_tui.helm import crds
from kubyl_tui.helm.cautions import DROPS_VALUES
from kubyl_tui.helm.comparison import Comparison, compare
from kubyl_tui.helm.connection import Connection
from kubyl_tui.helm.consequences import refusals, removals
from kubyl_tui.helm.drift import drift_findings
from kubyl_tui.helm.manifest import Manifest
from kubyl_tui.helm.operations import Options, RunHelm
from kubyl_tui.helm.payload import Payload
from kubyl_tui.helm.program import File
from kubyl_tui.helm.resources import address_in, read_members
from kubyl_tui.helm.storage import Revision
from kubyl_tui.helm.values import credentials_in
from kubyl_tui.review.crd_changes import CrdPair
from kubyl_tui.review.findings import Finding, Level
from kubyl_tui.revisions.losses import Losses

SAMPLED_MEMBERS = 2


@dataclass(frozen=True)
class Preview:
    name: str
    plan: Plan
    comparison: Comparison
    losses: Losses
    findings: list[Finding]
    hooks: list[str]
    shipped: Sequence[CrdPair]

    @property
    def need_typing(self) -> bool:
        grave = (f.level == Level.BLOCKER or f.check == DROPS_VALUES for f in self.findings)
        return self.losses.need_typing or any(grave)


@dataclass
class Change:
    connection: Connection
    title: str
    arguments: list[str | File]
    """For helm, from the operation's name on."""
    options: Options
    newest: Revision | None
    old: Payload
    new: Payload
    findings: list[Finding] = field(default_factory=list)
    values: str = field(default="", repr=False)
    rehearsed: bool = False
    shipped: Sequence[CrdPair] = ()
    """The CRDs under the chart's `crds/`, against the live ones."""

    async def preview(self) -> Preview:
        client, address = self.connection.client, self.connection.address
        namespace, ending = address.namespace, self.arguments[0] == "uninstall"
        old, new = await asyncio.to_thread(
            lambda: [Manifest.of(side.manifest, namespace) for side in (self.old, self.new)]
        )
        secrets = [*credentials_in([self.old.values, self.new.values])]
        secrets += [*old.secrets(), *new.secrets()]
        comparison, (losses, staying), refused, drift, about_crds, members = await asyncio.gather(
            asyncio.to_thread(compare, self.old, self.new, namespace, old, new),
            removals(client, old, new, namespace, uninstalling=ending),
            refusals(client, old, new, namespace, secrets),
            drift_findings(client, old, new, namespace),
            self._crd_findings(new),
            self._sample(old),
        )
        step = RunHelm(
            self.connection,
            [*self.arguments, *self.options.flags(self.connection.helm)],
            self.options.most_seconds(len(self.old.hooks) + len(self.new.hooks)),
            self.newest,
            self.rehearsed and not refused,
            self.values,
            secrets,
            members,
        )
        hooks = (
            self.old.hooks_for("delete") if ending else self.new.hooks_for(str(self.arguments[0]))
        )
        return Preview(
            address.name,
            Plan(client, self.title, (step,)),
            comparison,
            losses,
            [*self.findings, *about_crds, *refused, *drift, *staying],
            hooks if self.options.hooks else [],
            self.shipped,
        )

    async def _crd_findings(self, new: Manifest) -> list[Finding]:
        client = self.connection.client
        return await crds.if_applied(client, await crds.crd_pairs(client, new.crds))

    async def _sample(self, old: Manifest) -> list[Seen]:
        client, namespace = self.connection.client, self.connection.address.namespace
        sample = dict(islice(old.objects.items(), SAMPLED_MEMBERS))
        return [
            Seen.of((await address_in(client, member.manifest, namespace)).resource, member.live)
            for member in await read_members(client, sample, namespace)
            if isinstance(member.live, dict)
        ]
