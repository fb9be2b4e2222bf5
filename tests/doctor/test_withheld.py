"""The upgrade that OLM withholds in silence is named once its catalog has been downloaded."""

import pytest
import yaml

from kubyl_kube.dump import Dump
from kubyl_tui.features.doctor.examination import examine_afresh
from kubyl_tui.olm.content.reader import CatalogReader
from tests.support import builders
from tests.support.shared import corpus, objects_at

RECORDED = {
    "channel-switch-no-edge": ("v2", "nothing in channel v2 replaces or skips"),
    "channel-switch": ("v2", None),
    "dependency-missing": (None, None),
}
"""The last two have a hop still to take."""


async def withheld(objects):
    report = await examine_afresh(Dump(objects), "")
    return [each.message for each in report.findings if each.check == "upgrade-withheld"]


def recorded(folder, registry, channel=None):
    listed = list(yaml.safe_load_all(corpus(f"graphs/{folder}/catalog.yaml").read_text()))
    image = registry.push_catalog(listed, f"withheld-{folder}:latest")
    objects = objects_at(corpus(f"graphs/{folder}/cluster.yaml.gz"))
    specs = [each["spec"] for each in objects if each["kind"] == "Subscription"]
    for spec in specs:
        spec["channel"] = channel or spec["channel"]
    source = builders.catalog_source(specs[0]["source"], specs[0]["sourceNamespace"], image=image)
    return [*(each for each in objects if each["kind"] != "CatalogSource"), source], image


@pytest.mark.parametrize("folder", RECORDED)
async def test_a_recorded_graph(folder, registry):
    channel, cause = RECORDED[folder]
    objects, image = recorded(folder, registry, channel)
    assert await withheld(objects) == [], "the doctor downloads nothing"
    await CatalogReader().catalog_at(image)
    assert [cause in each for each in await withheld(objects)] == ([True] if cause else [])


@pytest.mark.parametrize(
    ("folder", "name", "resting", "said"),
    [
        ("dependency-missing", "galley-operator", "2.0.0", "which no catalog offers"),
        ("held-by-a-dependent", "hawser-operator", "1.1.0", "<2.0.0"),
    ],
)
async def test_where_olm_came_to_rest(folder, name, resting, said, registry):
    objects, image = recorded(folder, registry)
    text = yaml.safe_dump(objects).replace(f"{name}.v1.0.0", f"{name}.v{resting}")
    objects = yaml.safe_load(text)
    for each in objects:
        if each["metadata"]["name"] == f"{name}.v{resting}" and "version" in each["spec"]:
            each["spec"]["version"] = resting
    await CatalogReader().catalog_at(image)
    (message,) = await withheld(objects)
    assert f"OLM stays at {resting}" in message and said in message
