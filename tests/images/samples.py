"""Small catalogs, and short ways to read them."""

import random

from kubyl_tui.olm.content.extraction import CONFIGS_LABEL
from kubyl_tui.olm.content.reader import CatalogReader
from tests.support.registry import as_lines

LABELS = {CONFIGS_LABEL: "/configs"}


def package(name, **images):
    """Its records. Keywords such as `v1="image"` are its bundles."""
    names = {f"{name}.{version}.0.0": image for version, image in (images or {"v1": ""}).items()}
    api = {"group": f"{name}.example.com", "kind": name.title(), "version": "v1"}
    return [
        {"schema": "olm.package", "name": name, "defaultChannel": "stable"},
        {
            "schema": "olm.channel",
            "package": name,
            "name": "stable",
            "entries": [{"name": each} for each in names],
        },
        *(
            {
                "schema": "olm.bundle",
                "package": name,
                "name": each,
                "image": image,
                "properties": [
                    {
                        "type": "olm.package",
                        "value": {"packageName": name, "version": each.split(".v")[1]},
                    },
                    {"type": "olm.gvk", "value": api},
                ],
            }
            for each, image in names.items()
        ),
    ]


def file_of(name):
    return as_lines(package(name))


def push_kiln(registry, name="catalog:latest"):
    """Its layer is large enough to be cut in several places."""
    layer = {"padding": random.Random(0).randbytes(50_000), "configs/kiln.json": file_of("kiln")}
    return registry.push(name, layer, labels=LABELS)


async def names_in(place, **options):
    return list((await CatalogReader(**options).catalog_at(place)).packages)
