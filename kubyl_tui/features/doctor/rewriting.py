"""The steps that store every instance in one version, and then say so in the CRD's status."""

import asyncio
import hashlib
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from kubyl_kube.changes import Batch, PartlyDone, Patch, Progress, Seen, Step
from kubyl_kube.client import Client
from kubyl_kube.concurrency import several_at_once
from kubyl_kube.errors import Changed, Conflict, KubeError, NotFound
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Json, Resource, resource_version_of, uid_of
from kubyl_kube.steps import MOST_NAMED
from kubyl_kube.write_steps import ATTEMPTS
from kubyl_tui.domain.instance_facts import instance_name
from kubyl_tui.domain.schemas import Place, show_path
from kubyl_tui.features.doctor.stored_versions import Migration
from widgets.words import counted, first_of, several

SETTLE_SECONDS = 5
"""What Kubernetes itself allows for every replica of the API server to learn of a new CRD."""
PATIENCE_SECONDS = 60
_REHEARSED = 100
STAYS_MOVED = (
    "The interrupted repair has moved a CRD's storage version, and moving it back is not safe"
    " either. Save those values now: the next write of such an instance loses them."
)


def migration_steps(migrations: Sequence[Migration]) -> Iterator[Step]:
    if moves := [_moving(each) for each in migrations if each.moves_storage]:
        yield Batch(f"change the storage version of {counted(len(moves), 'CRD')}", moves)
    yield Rewrite(migrations)


def _moving(migration: Migration) -> Patch:
    return Patch(Seen.of(CRDS, migration.obj), {"spec": {"versions": migration.versions}})


@dataclass(frozen=True)
class Rewrite(Step):
    """An empty patch overwrites no edit, but the server stores the object in the storage version.

    A CRD's storedVersions are trimmed by this same step, so that no later run can take a rewrite
    for granted.
    """

    migrations: Sequence[Migration] = field(repr=False)

    def __str__(self) -> str:
        crds = counted(len(self.migrations), "CRD")
        return f"rewrite every instance of {crds}, then trim status.storedVersions"

    async def rehearse(self, client: Client) -> bool:
        async def first_few(migration: Migration) -> list[str]:
            # Storage has not moved yet, so only its own version can come back unchanged.
            resource = migration.views[0]
            page = await anext(client.pages(resource))
            return await _altered(client, resource, page[:_REHEARSED])

        altered = [
            text for found in await several_at_once(self.migrations, first_few) for text in found
        ]
        if altered:
            raise KubeError(" ".join(first_of(altered, MOST_NAMED)))
        return True

    async def run(self, client: Client, progress: Progress) -> None:
        progress.report("Waiting for the API server to use the storage version")
        await several_at_once(self.migrations, partial(_storage_in_use, client))
        # An earlier run may have moved storage a moment ago, so this is never left out.
        await asyncio.sleep(SETTLE_SECONDS)
        # What is written from here on is stored in the target, so these lists are all there is.
        checks = []
        for migration in self.migrations:
            with _blamed_on(migration):
                checks.append(await _checked(client, migration))
        left = [each for each in checks if not each.now.is_done]
        if objections := [text for each in left for text in each.objections]:
            # Until storage is back, any write of an instance loses the value.
            moved = [each for each in left if each.shown.moves_storage or each.shown.moved_from]
            back = [way for each in moved if (way := await each.way_back(client))]
            await several_at_once(back, lambda each: _moving(each).run(client, progress))
            was = several(sorted({each.target for each in back}))
            undone = [f"The storage version is {was} again."] if back else []
            stays = [STAYS_MOVED] if len(back) < len(moved) else []
            raise Changed(" ".join([*first_of(objections, MOST_NAMED), *undone, *stays]))
        for each in left:
            with _blamed_on(each.now):
                await _migrate(client, each.now, each.instances, progress)


@contextmanager
def _blamed_on(migration: Migration) -> Iterator[None]:
    try:
        yield
    except Changed:
        raise
    except KubeError as error:
        raise PartlyDone(f"{migration.crd.name}: {error}") from error


async def _storage_in_use(client: Client, migration: Migration) -> None:
    """Until then a write is still stored in the old version. Discovery tells, by a hash."""
    crd, deadline = migration.crd, time.monotonic() + PATIENCE_SECONDS
    assert migration.written_as
    digest = hashlib.sha256(f"{crd.spec['group']}/{migration.target}/{crd.kind}".encode()).digest()
    wanted = b64encode(digest[:8]).decode() if migration.target in crd.served else ""
    while await client.storage_version_hash(migration.written_as) != wanted:
        if time.monotonic() > deadline:
            raise KubeError(f"the API server does not store {crd.name} as {migration.target} yet")
        await asyncio.sleep(0.2)


class _Checked(NamedTuple):
    shown: Migration
    now: Migration
    instances: list[Json]
    objections: list[str]

    async def way_back(self, client: Client) -> Migration | None:
        """To the storage version from before the repair, if that has changed."""
        if self.shown.moves_storage:
            return Migration(self.now.obj, self.shown.crd.storage)
        back = Migration(self.now.obj, self.shown.moved_from)
        # Since an earlier run, instances may have got values that the old version lacks.
        return back if back.target and not (await back.survey(client)).refusals else None


async def retreat(
    client: Client, migrations: Sequence[Migration]
) -> tuple[list[Migration | None], list[str]]:
    """If those whose storage version has moved cannot be finished: each one's way back, and why."""
    moved = [await _checked(client, each) for each in migrations if each.moved_from]
    objections = [text for each in moved for text in each.objections]
    left = [each for each in moved if objections and not each.now.is_done]
    return [await each.way_back(client) for each in left], objections


async def _checked(client: Client, shown: Migration) -> _Checked:
    ref = CRDS.ref_to(shown.obj)
    now = replace(shown, obj=await client.get(ref))
    expected = shown.obj["spec"] | {"versions": shown.versions}
    if uid_of(now.obj) != uid_of(shown.obj) or now.obj["spec"] != expected:
        raise Changed(f"{ref} changed after it was shown")
    if now.is_done:
        return _Checked(shown, now, [], [])
    survey = await now.survey(client)
    objections = survey.refusals or await _lost_in_dry_runs(client, now)
    return _Checked(shown, now, survey.instances, objections)


async def _migrate(
    client: Client, now: Migration, instances: list[Json], progress: Progress
) -> None:
    seen = Seen.of(CRDS, now.obj)
    await seen.check(client)
    resource, done = now.written_as, 0
    assert resource

    async def rewrite(instance: Json) -> None:
        nonlocal done
        await _rewrite(client, now, resource, instance)
        done += 1
        progress.report(f"{resource.kind}: {done:,} of {len(instances):,} rewritten")

    await several_at_once(instances, rewrite)
    await Patch(seen, {"status": {"storedVersions": [now.target]}}, status=True).run(
        client, progress
    )


async def _rewrite(client: Client, migration: Migration, resource: Resource, listed: Json) -> None:
    for attempts_left in reversed(range(ATTEMPTS)):
        # Unlike the list, the answer has the managedFields.
        stored = await _patched(client, resource, listed, {})
        try:
            if stored and (patch := migration.patch_for(stored)):
                await _patched(client, resource, listed, patch)
            return
        except Conflict:
            if not attempts_left:
                raise


async def _lost_in_dry_runs(client: Client, migration: Migration) -> list[str]:
    """A dry run passes through storage and the webhooks, whose effect no schema tells."""
    views = migration.views if migration.crd.has_webhook else [migration.written_as]
    return [
        text
        for view in filter(None, views)
        async for page in client.pages(view)
        for text in await _altered(client, view, page)
    ]


async def _patched(
    client: Client, resource: Resource, obj: Json, patch: Json, *, dry: bool = False
) -> Json | None:
    ref = resource.ref_to(obj)
    try:
        return await client.patch(ref, patch, dry_run=dry)
    except NotFound:
        # A version that is no longer served is a 404 too, but then the list fails.
        fields = f"metadata.name={ref.name}"
        if await client.list_all(resource, ref.namespace, fields=fields):
            raise
        return None


async def _altered(client: Client, resource: Resource, instances: list[Json]) -> list[str]:
    async def tried(before: Json) -> list[str]:
        after = await _patched(client, resource, before, {}, dry=True)
        if not after or resource_version_of(after) != resource_version_of(before):
            return []  # Someone else has just written it, or deleted it.
        who = instance_name(resource.ref_to(before))
        places = _not_kept(_values(before), _values(after))
        return [f"Saving {who} again would change {show_path(place)}." for place in places]

    return [text for found in await several_at_once(instances, tried) for text in found]


def _values(instance: Json) -> Json:
    return {key: value for key, value in instance.items() if key != "metadata"}


def _not_kept(before: Any, after: Any, at: Place = ()) -> Iterator[Place]:
    """Defaults may be added."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key, value in before.items():
            yield from _not_kept(value, after.get(key), (*at, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _not_kept(*pair, (*at, index))
    elif before != after:
        yield at
