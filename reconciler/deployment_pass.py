"""One pass over a deployment: read, decide, write."""

from dataclasses import replace

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError
from kubyl_kube.objects import Json, dig, is_deleting, name_of, owners_of, uid_of
from reconciler import api
from reconciler.clock import Clock
from reconciler.deployment_rules import Decision, decide, rolling_out
from reconciler.hashing import template_hash
from reconciler.journal import Journal
from reconciler.refusals import logged
from reconciler.writes import delete_unchanged, patch_metadata, write_status


class DeploymentPasses:
    def __init__(self, client: Client, clock: Clock, journal: Journal) -> None:
        self._client = client
        self._clock = clock
        self._journal = journal
        self._hashes: dict[str, tuple[tuple[str, int], str]] = {}

    def decide(self, deployment: Json, group: list[Json]) -> Decision:
        name = name_of(deployment)
        edition = uid_of(deployment), dig(deployment, "metadata", "generation")
        if name not in self._hashes or self._hashes[name][0] != edition:
            self._hashes[name] = edition, template_hash(deployment["spec"]["template"])
        return decide(deployment, group, self._hashes[name][1], self._clock.now())

    def forget(self, name: str) -> None:
        self._hashes.pop(name, None)

    def has_work(self, deployment: Json, decision: Decision) -> bool:
        status = decision.status(deployment, self._clock.now())
        acts = decision.adopt or decision.prune or decision.create
        return bool(acts) or status != deployment.get("status")

    async def run(self, name: str) -> None:
        """Reads afresh: a cache that lags would make a revision twice, or prune the wrong one."""
        group = await self._client.list_all(api.OBJECT_SETS, fields=f"spec.group={name}")
        # Read the deployment after its revisions. Otherwise revisions that an orphaning delete has
        # just freed could be adopted again, and then garbage-collected.
        deployment = await self._client.find(api.DEPLOYMENTS.ref(name))
        if deployment is None or is_deleting(deployment):
            return
        errors: list[KubeError] = []
        members = {name_of(revision): revision for revision in group}
        for orphan in self.decide(deployment, group).adopt:
            try:
                members[name_of(orphan)] = await self._adopt(deployment, orphan)
            except KubeError as error:
                errors.append(error)
        decision = self.decide(deployment, list(members.values()))
        # Create before pruning, or the highest revision number could be pruned and then reused.
        if decision.create:
            new_name, wanted = name_of(decision.create), decision.create
            try:
                made = await self._client.create(api.OBJECT_SETS, wanted)
                self._journal.add(name, "info", f"created {new_name}")
                # Or the next pass would write the whole deployment again, for one reason.
                available = self.decide(deployment, [*members.values(), made]).available
                decision = replace(decision, available=available)
            except KubeError as error:
                reason = logged(error, wanted)
                errors.append(KubeError(f"could not create {new_name}: {reason}"))
                decision = replace(decision, progressing=rolling_out(str(errors[-1])), prune=())
        for revision in decision.prune:
            try:
                await delete_unchanged(self._client, api.OBJECT_SETS, revision)
                self._journal.add(name, "info", f"pruned {name_of(revision)}")
            except KubeError as error:
                errors.append(error)
        status = decision.status(deployment, self._clock.now())
        await write_status(self._client, self._journal, name, api.DEPLOYMENTS, deployment, status)
        if errors:
            raise errors[0]

    async def _adopt(self, deployment: Json, orphan: Json) -> Json:
        owners = [owner for owner in owners_of(orphan) if owner["uid"] != uid_of(deployment)]
        owners.append(api.controller_reference(api.DEPLOYMENTS, deployment))
        adopted = await patch_metadata(
            self._client, api.OBJECT_SETS, orphan, ownerReferences=owners
        )
        self._journal.add(name_of(deployment), "info", f"adopted {name_of(orphan)}")
        return adopted
