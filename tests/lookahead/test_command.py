"""`review --to`, on a real API server and registry, on a dump, and with no cluster."""

import asyncio
import json

import pytest
import yaml

from kubyl_kube.documents import to_yaml
from kubyl_kube.kinds import CRDS, NAMESPACES
from kubyl_tui.cli import main
from kubyl_tui.olm.kinds import CATALOG_SOURCES
from kubyl_tui.sandbox.loader import load_objects
from tests.lookahead.staging import ahead, alarms, installed, records, saved
from tests.lookahead.test_paths_v0 import RECORDED
from tests.review.conftest import olm  # noqa: F401
from tests.review.invented import bundle, crd, csv_and_crds, thing
from tests.support import builders
from tests.support.shared import corpus

GROUP = "kepler.system.sustainable.computing.io"
KEPLER = "0.18.0", "0.20.0", "0.21.0"


@pytest.fixture
def run(capsys):
    async def command(*args):
        try:
            status = await asyncio.to_thread(main, ["review", *map(str, args)])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return command


async def test_kepler_loses_two_crds_two_hops_on(olm, plane, registry, run):  # noqa: F811
    folders = {each: corpus(f"bundles/kepler-operator/{each}") for each in KEPLER}
    bundles = [csv_and_crds(folder) for folder in folders.values()]
    images = {each: registry.push_bundle(folder, "kepler") for each, folder in folders.items()}
    image = registry.push_catalog(records(*bundles, images=images), "power:latest")
    source = builders.catalog_source("power", "power", sourceType="grpc", image=image)
    left = thing(f"{GROUP}/v1alpha1", "Kepler", "on-every-node", spec={})
    cluster = installed(bundles[0], "power", source="power", sourceNamespace="power")
    monitors = crd(kind="ServiceMonitor", group="monitoring.coreos.com")
    monitors["metadata"]["name"] = "servicemonitors.monitoring.coreos.com"
    for each in bundles[0][1:]:
        each["spec"].pop("conversion", None)  # No webhook runs here.
    await load_objects(olm, [*cluster, source, left, monitors])
    asked = "kepler-operator", "--to", "0.21.0", "--kubeconfig", plane.kubeconfig

    status, out, _ = await run(*asked, "-o", "json")
    review = json.loads(out)
    (operator,) = review["operators"]
    assert (status, operator["from"], operator["stopsBecause"]) == (1, "0.18.0", None)
    assert [(hop["version"], hop["verdict"]) for hop in operator["hops"]] == [
        ("0.20.0", "risky"),
        ("0.21.0", "risky"),
    ]
    removed = {f["subject"]: f for f in review["findings"] if f["check"] == "crd-removed"}
    assert {name: f["version"] for name, f in removed.items()} == {
        f"keplers.{GROUP}": "0.21.0",
        f"keplerinternals.{GROUP}": "0.21.0",
    }
    left_behind = [f for f in review["findings"] if f["subject"] == "Kepler on-every-node"]
    assert [(f["level"], f["version"]) for f in left_behind] == [("warning", "0.21.0")]
    assert not [f for f in review["findings"] if f["level"] in ("unchecked", "blocker")]
    for each in (*bundles[0][1:], monitors):
        await olm.delete(CRDS.ref(each["metadata"]["name"]))
    await olm.delete(CATALOG_SOURCES.ref("power", "power"))


async def test_the_server_judges_a_later_hop_and_nothing_is_written(olm, tmp_path):  # noqa: F811
    invalid = thing("v1", "Service", "oven", spec={"ports": [{"port": 80}], "sessionAffinity": "X"})
    settings = [thing("v1", "ConfigMap", "oven", data={"heat": heat}) for heat in "12"]
    bundles = [
        bundle("1.0.0", package="oven"),
        bundle("2.0.0", settings[0], package="oven"),
        bundle("3.0.0", settings[1], invalid, package="oven"),
    ]
    await load_objects(olm, installed(bundles[0], "bakery"))
    review = await ahead(olm, saved(tmp_path, records(*bundles)), name="oven")
    assert list(alarms(review).values()) == [set(), {"invalid-object"}]
    made = [
        outcome for outcome in review.review.rehearsal.outcomes if outcome.write.kind == "ConfigMap"
    ]
    assert [outcome.state for outcome in made] == ["accepted", "accepted"]
    assert await olm.find(made[0].ref) is None
    await olm.delete(NAMESPACES.ref("bakery"))


@pytest.mark.parametrize("folder", RECORDED)
async def test_a_recorded_graph_on_its_dump(folder, tmp_path, run):
    name, channel, hops, cause = RECORDED[folder]
    listed = yaml.safe_load_all(corpus(f"graphs/{folder}/catalog.yaml").read_text())
    catalog = saved(tmp_path, [record | {"image": ""} for record in listed])
    dump = corpus(f"graphs/{folder}/cluster.yaml.gz")
    flags = "--to", "head", "--catalog", catalog, "--from", dump, "-o", "json"
    status, out, _ = await run(
        f"{name}-operator", *flags, *(["--channel", channel] if channel else [])
    )
    review = json.loads(out)
    operator = review["operators"][0]
    assert [hop["version"] for hop in operator["hops"]] == hops.split()
    assert bool(operator["stopsBecause"]) == bool(cause)
    assert (status, review["verdict"]) == (1, "risky" if cause else "unchecked")


@pytest.fixture
def catalog(tmp_path):
    return saved(tmp_path, records(*(bundle(f"{number}.0.0") for number in (1, 2, 3))))


async def test_text_and_markdown_with_no_cluster(catalog, run):
    asked = "kiln", "--to", "head", "--catalog", catalog, "--installed", "1.0.0"
    status, text, _ = await run(*asked)
    assert status == 0 and text.startswith("CLEAN")
    assert "kiln: 1.0.0 → 3.0.0, 2 hops" in text and "== kiln 2.0.0 → 3.0.0" in text
    _, markdown, _ = await run(*asked, "-o", "markdown")
    assert "| kiln | stable | 2.0.0 | 3.0.0 | clean |" in markdown


async def test_a_short_path_fails_until_it_is_accepted(catalog, run):
    asked = "kiln", "--to", "head", "--catalog", catalog, "--installed", "0.5.0"
    status, text, _ = await run(*asked)
    assert status == 1 and "OLM stays at 0.5.0" in text
    assert (await run(*asked, "--accept", "warning"))[0] == 0


MISTAKES = {
    "kiln --channel fast": "without --to does not take --channel",
    "kiln --pull-secrets": "without --to does not take --pull-secrets",
    "--bundles a b --to head": "--bundles does not take --to",
    "kiln --to head --installed 1.0.0": "--installed needs --catalog",
    "kiln --to head --installed 1.0.0 --catalog C -n works": "no cluster is read",
    "kiln --to 9.0.0 --installed 1.0.0 --catalog C": "no version 9.0.0 of kiln; it has 3.0.0",
    "kiln --to head --installed one --catalog C": "--installed takes a version",
    "klin --to head --installed 1.0.0 --catalog C": "did you mean kiln?",
    "kiln --to head --installed 1.0.0 --catalog C --channel fast": "it has stable",
    "kiln --to head --from D --catalog C": "installed in east, west; choose one with -n",
}


@pytest.mark.parametrize("line", MISTAKES)
async def test_a_mistake_is_named(line, catalog, tmp_path, run):
    twice = [obj for home in ("east", "west") for obj in installed(bundle("1.0.0"), home)]
    (tmp_path / "dump.yaml").write_text("---\n".join(map(to_yaml, twice)))
    places = {"C": catalog, "D": tmp_path / "dump.yaml"}
    status, out, error = await run(*(places.get(word, word) for word in line.split()))
    assert (status, out) == (2, "") and MISTAKES[line] in error
