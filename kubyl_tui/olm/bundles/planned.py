"""Reads the bundle that a plan's steps install."""

import asyncio

from kubyl_kube.documents import missing_identity
from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.objects import Json, annotations_of, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.memo import SharedMemo, digest
from kubyl_tui.domain.reading import find
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.bundles.unpacked import bundle_of, step_identity

_BUNDLES = SharedMemo[Bundle](128)


async def planned_bundle(source: Source, steps: list[Json]) -> tuple[Bundle | Unread, list[Json]]:
    if not steps:
        return Unread("the plan has no steps for it yet"), []
    reference = next(filter(plans.is_reference, map(plans.manifest_of, steps)), {})
    properties = csvs.parse_properties(reference.get("properties"))
    config_map = None
    if reference:
        ref = CONFIG_MAPS.ref(text_at(reference, "name"), text_at(reference, "namespace"))
        found = await find(source, ref)
        if not isinstance(found, dict):
            return found or Unread(f"the bundle's {ref} is gone"), properties
        config_map = found
    try:
        bundle = await asyncio.to_thread(_remembered, steps, config_map, properties)
    except BadInput as error:
        return Unread(str(error)), properties
    return bundle, bundle.properties


def _remembered(steps: list[Json], config_map: Json | None, properties: list[Json]) -> Bundle:
    """Parsed once, however many clusters have it and however often it is reviewed."""

    def gist(manifest: Json) -> object:
        return plans.is_reference(manifest) or (None if missing_identity(manifest) else manifest)

    files = config_map or {}
    key = digest(
        [(step_identity(step), gist(plans.manifest_of(step))) for step in steps],
        [annotations_of(files), files.get("data"), files.get("binaryData"), properties],
    )
    return _BUNDLES.get(key, lambda: bundle_of(steps, config_map, properties))
