"""A release going from one revision to another, worked out into a preview and its plan."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from kubyl_kube.changes import Plan, Precondition, Seen
from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import NAMESPACES
from kubyl_kube.objects import new as new_object
from kubyl_tui.domain.crd_changes import CrdPair
from kubyl_tui.domain.findings import Finding, Level, gravest
from kubyl_tui.domain.rehearsal.writes import Verb, Write
from kubyl_tui.features.helm import crds
from kubyl_tui.features.helm.cautions import DROPS_VALUES, HISTORY, MOST_NAMED, remark
from kubyl_tui.features.helm.comparison import Comparison, compare
from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.consequences import Undo, removals
from kubyl_tui.features.helm.drift import drift_findings
from kubyl_tui.features.helm.manifest import Manifest
from kubyl_tui.features.helm.operations import Options, RunHelm, WaitPolicy
from kubyl_tui.features.helm.payload import Payload
from kubyl_tui.features.helm.program import File
from kubyl_tui.features.helm.refusals import HelmRehearsal, as_member, helm_write
from kubyl_tui.features.helm.resources import address_in, read_members
from kubyl_tui.features.helm.storage import ReleaseRevision
from kubyl_tui.features.helm.values import credentials_in
from kubyl_tui.features.revisions.losses import Losses
from widgets.words import several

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
class ReleaseChange:
    connection: HelmTarget
    title: str
    arguments: list[str | File]
    """For helm, from the operation's name on."""
    options: Options
    newest: ReleaseRevision | None
    old: Payload
    new: Payload
    findings: list[Finding] = field(default_factory=list)
    values: str = field(default="", repr=False)
    rehearsed: bool = False
    shipped: Sequence[CrdPair] = ()
    """The CRDs under the chart's `crds/`, against the live ones."""
    applied_crds: Manifest = field(default_factory=Manifest)
    """The CRDs that an install creates, or with Helm 4 applies."""
    restored: Payload | None = None
    """What helm goes back to if an upgrade fails."""

    @property
    def operation(self) -> str:
        return str(self.arguments[0])

    async def preview(self) -> Preview:
        client, address = self.connection.client, self.connection.address
        namespace, ending = address.namespace, self.operation == "uninstall"
        old, new = await asyncio.to_thread(
            lambda: [Manifest.of(side.manifest, namespace) for side in (self.old, self.new)]
        )
        self._refuse_api_version_changes(old, new)
        options, about_undo, preconditions = await self._safe_options(new)
        secrets = [*credentials_in([self.old.values, self.new.values])]
        secrets += [*old.secrets(), *new.secrets()]
        find_removals = partial(removals, client, old, new, namespace, uninstalling=ending)
        comparison, removed, drift, about_crds, members = await asyncio.gather(
            asyncio.to_thread(compare, self.old, self.new, namespace, old, new),
            find_removals(),
            drift_findings(client, old, new, namespace),
            self._crd_findings(new),
            self._sample(old),
        )
        refused = await self._refusals(old, new, secrets, [*self.findings, *about_crds])

        async def further_losses() -> list[str]:
            return (await find_removals()).losses.beyond(removed.losses)

        findings = self.findings
        if removed.deletes_namespace(namespace):
            message = (
                f"Helm keeps the history in namespace {namespace}, so the history is deleted too, "
                "with your values."
            )
            lost = remark(Level.WARNING, HISTORY, "The release's history", message)
            findings = [*(each for each in findings if each.check != HISTORY), lost]
        step = RunHelm(
            self.connection,
            [*self.arguments, *options.flags(self.connection.helm)],
            self.options.most_seconds(len(self.old.hooks) + len(self.new.hooks)),
            self.newest,
            self.rehearsed and gravest(refused) == Level.INFO,
            self.values,
            secrets,
            members,
        )
        hooks = self.old.hooks_for("delete") if ending else self.new.hooks_for(self.operation)
        return Preview(
            address.name,
            Plan(client, self.title, (step,), (*preconditions, Precondition(further_losses))),
            comparison,
            removed.losses,
            [*findings, *about_undo, *about_crds, *refused, *drift, *removed.staying],
            hooks if self.options.hooks else [],
            self.shipped,
        )

    def _refuse_api_version_changes(self, old: Manifest, new: Manifest) -> None:
        helm = self.connection.helm
        if helm.deletes_on_api_version_change and (moved := new.in_other_api_versions(old)):
            raise BadInput(
                f"Helm {'.'.join(map(str, helm.version))} deletes an object whose apiVersion"
                f" changes, so this {self.operation} would delete"
                f" {several(list(map(str, moved)), MOST_NAMED)}. Install Helm 4.1.1 or newer, and"
                " try again."
            )

    async def _safe_options(
        self, new: Manifest
    ) -> tuple[Options, list[Finding], tuple[Precondition, ...]]:
        """Turns undo-on-failure off if the undo could delete anything that exists now."""
        if self.options.wait != WaitPolicy.UNDO or self.operation not in ("install", "upgrade"):
            return self.options, [], ()
        client, namespace = self.connection.client, self.connection.address.namespace
        restored = None
        if self.restored:
            restored = await asyncio.to_thread(Manifest.of, self.restored.manifest, namespace)
            self._refuse_api_version_changes(restored, new)
        undo = Undo(
            namespace,
            new,
            restored,
            runs_delete_hooks=self.options.hooks and bool(self.new.hooks_for("delete")),
            changes_crds=any(pair.state == "changed" for pair in self.shipped),
        )
        if casualties := await undo.casualties(client):
            message = (
                f"Turned off for this {self.operation}, because Helm's undo would also delete what"
                f" is in the cluster already: {several(casualties, MOST_NAMED)}. If the"
                f" {self.operation} fails, the release will be left as failed."
            )
            finding = remark(Level.WARNING, "undo-off", "Undo on failure", message)
            return replace(self.options, wait=WaitPolicy.WAIT), [finding], ()

        async def objections() -> list[str]:
            appeared = await undo.casualties(client)
            return [f"an undo on failure would now delete {each}" for each in appeared]

        return self.options, [], (Precondition(objections),)

    async def _refusals(
        self, old: Manifest, new: Manifest, secrets: list[str], others: list[Finding]
    ) -> list[Finding]:
        address, is_helm_4 = self.connection.address, self.connection.helm.major >= 4
        server_side = is_helm_4 and (self.operation == "install" or self.new.server_side)
        first = [
            helm_write(crd, server_side=True) if is_helm_4 else Write(crd, Verb.CREATE)
            for crd in self.applied_crds.objects.values()
        ]
        if "--create-namespace" in self.arguments:
            first.append(Write(new_object(NAMESPACES, address.namespace), Verb.CREATE))
        before = {key: as_member(manifest, address) for key, manifest in old.objects.items()}
        # Server-side, an object that the chart leaves as it was is applied too, and can conflict.
        members = [
            helm_write(as_member(manifest, address), before.get(key), server_side=server_side)
            for key, manifest in new.objects.items()
            if server_side or old.objects.get(key) != manifest
        ]
        migrates = self.operation != "upgrade" or not self.old.server_side
        hooked = self.options.hooks and bool(self.new.hooks_for(self.operation))
        rehearsal = HelmRehearsal(self.connection, secrets, members if migrates else (), hooked)
        return await rehearsal.findings([*first, *members], others)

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
