"""Reads the bundle that a plan's steps install."""

import asyncio

from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import CONFIG_MAPS
from kubyl_kube.objects import Json, text_at
from kubyl_kube.source import Source
from kubyl_tui.domain.findings import Unread
from kubyl_tui.domain.reading import find
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.bundles.bundle import Bundle
from kubyl_tui.olm.bundles.unpacked import bundle_of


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
        bundle = await asyncio.to_thread(bundle_of, steps, config_map, properties)
    except BadInput as error:
        return Unread(str(error)), properties
    return bundle, bundle.properties
