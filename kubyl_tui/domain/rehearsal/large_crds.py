"""Tells when the dry-run create of a large CRD answers for its update too.

The API server takes three times as long over the update, which can be most of a review. It checks
a create at least as strictly, so an update can add only two kinds of refusal: for what may not
change, and from admission. Where either is possible, the update is sent all the same.
"""

import asyncio
from collections.abc import Iterable, Iterator

import orjson

from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, NotServed
from kubyl_kube.kinds import CRDS, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS
from kubyl_kube.objects import Json, Resource, dig, is_deleting, mappings_at, text_at, texts_at
from kubyl_tui.domain.rehearsal.outcomes import Outcome
from kubyl_tui.domain.rehearsal.writes import Verb, Write

LARGE_BYTES = 100_000
_POLICIES = [
    Resource(VALIDATING_WEBHOOKS.group, version, f"{kind.lower()[:-1]}ies", kind, False)
    for kind in ("ValidatingAdmissionPolicy", "MutatingAdmissionPolicy")
    for version in ("v1", "v1beta1", "v1alpha1")
]
_IMMUTABLE = ("group",), ("scope",), ("names", "plural"), ("names", "kind")
_JUDGED_ALIKE = {"name", "labels", "annotations"}
"""A create discards some of the other metadata that an update refuses, such as `uid`."""


async def judged_by_create(client: Client, outcomes: Iterable[Outcome]) -> set[Write]:
    writes = {each.write for each in outcomes if _replaces_plainly(each.write, each.live)}
    return writes if writes and not await _may_admit_crd_updates(client) else set()


def _replaces_plainly(write: Write, live: object) -> bool:
    is_crd = (write.identity.group, write.kind) == (CRDS.group, CRDS.kind)
    if not (is_crd and isinstance(live, dict) and write.verb == Verb.UPDATE and not write.over):
        return False
    new = write.body
    versions = {text_at(version, "name") for version in mappings_at(new, "spec", "versions")}
    return (
        all(dig(live, "spec", *path) == dig(new, "spec", *path) for path in _IMMUTABLE)
        and versions.issuperset(texts_at(live, "status", "storedVersions"))
        and not is_deleting(live)
        and all(value is None or key in _JUDGED_ALIKE for key, value in new["metadata"].items())
        and len(orjson.dumps(new)) > LARGE_BYTES
    )


async def _may_admit_crd_updates(client: Client) -> bool:
    """Whether a webhook or policy may match CRD updates. True if they cannot be read."""

    async def among(resource: Resource) -> bool:
        try:
            listed = await client.list_all(resource)
        except KubeError as error:
            return not isinstance(error, NotServed)
        return any(_matches_crd_updates(rule) for obj in listed for rule in _rules(obj))

    return any(
        await asyncio.gather(*map(among, [VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS, *_POLICIES]))
    )


def _rules(obj: Json) -> Iterator[Json]:
    yield from mappings_at(obj, "spec", "matchConstraints", "resourceRules")
    for webhook in mappings_at(obj, "webhooks"):
        yield from mappings_at(webhook, "rules")


def _matches_crd_updates(rule: Json) -> bool:
    wanted = {"operations": "UPDATE", "apiGroups": CRDS.group, "resources": CRDS.plural}
    return all(
        any(entry.partition("/")[0] in ("*", name) for entry in texts_at(rule, field))
        for field, name in wanted.items()
    )
