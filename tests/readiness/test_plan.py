"""The steps before and after an OpenShift upgrade, from catalogs on a real registry."""

import asyncio
import json
from itertools import count

import pytest

from kubyl_kube.documents import to_yaml
from kubyl_tui.cli import main
from kubyl_tui.features.dumps.masking import Masker
from kubyl_tui.features.readiness.next_catalogs import TEMPLATE, UsedCatalog, next_image
from kubyl_tui.features.readiness.subjects import CLUSTER_UPGRADE
from kubyl_tui.features.readiness.survey import Survey
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.shell.session import Session
from tests.lookahead.graphs import needs, package
from tests.lookahead.staging import WholeDump, records, saved
from tests.readiness import samples
from tests.review.invented import bundle
from tests.support import builders
from tests.support.screens import app_on_dump, checked, loaded, shows

_REPOSITORIES = count()


def upto(limit, *versions):
    return {version: [("olm.maxOpenShiftVersion", limit)] for version in versions}


def running(name, version, limit=None, more=(), annotations=(), **spec):
    properties = samples.resolved(*([limit] if limit else []), more=more)
    csv = builders.csv(name, version, metadata={"annotations": properties | dict(annotations)})
    spec = {"channel": "stable", "installPlanApproval": "Manual"} | spec
    return [builders.subscription(name, version, **spec), csv]


def lifecycle(name, **platforms):
    """`v1_0=("2030-01-01", "4.20")` is support for 1.0 until then, on those releases."""
    versions = [
        {
            "name": minor[1:].replace("_", "."),
            "phases": [{"name": "Full", "startDate": "2020-01-01", "endDate": ends}],
            "platformCompatibility": [{"name": "openshift", "versions": releases}],
        }
        for minor, (ends, *releases) in platforms.items()
    ]
    schema = "io.openshift.operators.lifecycles.v1alpha1"
    return [{"schema": schema, "package": name, "versions": versions}]


@pytest.fixture
def cluster(registry):
    def make(installed, today, later):
        """A catalog that is None is missing from the registry."""
        name = f"index{next(_REPOSITORIES)}"
        for tag, listed in (("v4.20", today), ("v4.21", later)):
            if listed is not None:
                registry.push_catalog(listed, f"{name}:{tag}")
        image = f"{registry.host}/{name}:v4.20"
        catalogs = builders.catalog_source(image=image), builders.cluster_catalog("main", image)
        return [samples.openshift("4.20.6"), *catalogs, *installed]

    return make


async def planned(objects):
    cache = Session(WholeDump(objects, version="v1.33.4"), "sample").new_cache()
    survey = Survey.of(cache)
    survey.target = samples.release("4.21")
    await CLUSTER_UPGRADE.load(cache)
    plan = await survey.make_plan(CatalogReader(cache.source))
    told = [f"{s.when} {s.name} {s.label}: {s.route}" for s in plan.ordered()]
    return told, {row.name: row for row in survey.rows()}


LIMITED = upto("4.20", "1.0.0", "1.1.0")
KILN = package("kiln", LIMITED, stable="1.0.0; 1.1.0; 1.2.0; 1.3.0")
OLD = package("kiln", LIMITED, stable="1.0.0; 1.1.0")
OTHER = package("oven", stable="1.0.0")
CHANNELS = package(
    "kiln",
    LIMITED | upto("4.20", "2.0.0"),
    stable="1.0.0; 1.1.0",
    v2="2.0.0 replaces=1.1.0",
    v3="3.0.0 replaces=2.0.0",
)
PLAIN = package("kiln", stable="1.0.0; 1.1.0; 1.2.0")
SUPPORTED = PLAIN + lifecycle(
    "kiln",
    v1_0=("2099-01-01", "4.20"),
    v1_1=("2021-01-01", "4.20", "4.21"),
    v1_2=("2099-01-01", "4.20", "4.21"),
)
TOO_NEW = OLD[:1] + package("kiln", LIMITED, stable="1.0.0; 2.0.0")[1:]
TOO_NEW[-1]["properties"][1]["value"]["minKubeVersion"] = "1.34.0"
PINNING = package(
    "oven", {"1.0.0": [needs("kiln", "<1.1.0")]}, stable="1.0.0", v2="2.0.0 replaces=1.0.0"
)
PIN = {"type": "olm.package.required", "value": needs("kiln", "<1.1.0")[1]}
EXTENSION = samples.extension("kiln", "1.0.0", samples.authored("4.20"))
CASES = {
    "only as far as it must, and the rest afterwards": (
        running("kiln", "1.0.0", "4.20"),
        *(KILN, KILN),
        "before kiln upgrade: 1.0.0 → 1.1.0 → 1.2.0",
        "after kiln optional upgrade: 1.2.0 → 1.3.0",
    ),
    "nothing to do": (running("kiln", "1.3.0"), KILN, KILN),
    "through two more channels": (
        running("kiln", "1.0.0", "4.20"),
        *(CHANNELS, CHANNELS),
        "before kiln upgrade: 1.0.0 → 1.1.0, then in channel v2 → 2.0.0,"
        " then in channel v3 → 3.0.0",
    ),
    "the next catalog has dropped it": (
        [*running("kiln", "1.3.0"), *running("oven", "1.0.0")],
        *(KILN + OTHER, package("oven", stable="1.0.0; 1.1.0")),
        "before kiln dropped: 1.3.0",
        "after oven optional upgrade: 1.0.0 → 1.1.0",
    ),
    "the next catalog starts at a later version": (
        running("kiln", "1.0.0"),
        *(PLAIN, package("kiln", stable="1.3.0 replaces=1.2.0")),
        "before kiln upgrade: 1.0.0 → 1.1.0 → 1.2.0",
        "after kiln optional upgrade: 1.2.0 → 1.3.0",
    ),
    "the next catalog has another channel": (
        running("kiln", "1.2.0"),
        *(PLAIN, package("kiln", v2="2.0.0 range=<2.0.0")),
        "after kiln upgrade: 1.2.0, then in channel v2 → 2.0.0",
    ),
    "no edge into the next catalog": (
        running("kiln", "1.2.0"),
        *(PLAIN, package("kiln", stable="2.0.0")),
        "before kiln no path: 1.2.0",
    ),
    "only the next catalog fits": (
        running("kiln", "1.1.0", "4.20"),
        *(OLD, KILN),
        "before kiln no path: 1.1.0",
    ),
    "the version that fits needs the newer cluster": (
        running("kiln", "1.0.0", "4.20"),
        *(TOO_NEW, TOO_NEW),
        "before kiln no path: 1.0.0",
    ),
    "past a version whose support has ended": (
        running("kiln", "1.0.0"),
        *(SUPPORTED, SUPPORTED),
        "before kiln upgrade: 1.0.0 → 1.1.0 → 1.2.0",
    ),
    "the neighbour that holds it back goes first": (
        [*running("kiln", "1.0.0", "4.20"), *running("oven", "1.0.0", "4.20", [PIN])],
        *(PLAIN + PINNING, PLAIN + PINNING),
        "before oven upgrade: 1.0.0, then in channel v2 → 2.0.0",
        "before kiln upgrade: 1.0.0 → 1.1.0",
        "after kiln optional upgrade: 1.1.0 → 1.2.0",
    ),
    "today's catalog cannot be read": (
        running("kiln", "1.1.0", "4.20"),
        *(None, KILN),
        "before kiln upgrade, not confirmed: 1.1.0 → 1.2.0",
        "after kiln optional upgrade: 1.2.0 → 1.3.0",
    ),
    "the next catalog cannot be read": (
        running("kiln", "1.3.0"),
        *(KILN, None),
        "after kiln unknown: 1.3.0",
    ),
    "an extension": (
        EXTENSION,
        *(KILN, KILN),
        "before kiln upgrade: 1.0.0 → 1.1.0 → 1.2.0",
        "after kiln optional upgrade: 1.2.0 → 1.3.0",
    ),
}


@pytest.mark.parametrize("name", CASES)
async def test_steps(name, cluster):
    installed, today, later, *expected = CASES[name]
    told, rows = await planned(cluster(installed, today, later))
    assert told == expected
    needed = (step for step in expected if step.startswith("before") or "unknown" in step)
    assert {name for name, row in rows.items() if row.verdict != "clean"} == {
        step.split()[1] for step in needed
    }
    reasons = [each for row in rows.values() for each in row.reasons if each.level != "info"]
    assert all(each.fix for each in reasons)


@pytest.mark.parametrize(
    ("image", "template", "expected"),
    [
        ("example.invalid/index:v4.20", "", "example.invalid/index:v4.21"),
        ("example.invalid/index:latest", "", ""),
        (
            "",
            "example.invalid/k:{kube_major_version}.{kube_minor_version}",
            "example.invalid/k:1.34",
        ),
        ("", "example.invalid/k:{kube_patch_version}", ""),
    ],
)
def test_the_next_image(image, template, expected):
    obj = builders.catalog_source(image=image, metadata={"annotations": {TEMPLATE: template}})
    saved_in_a_dump = Masker().masked(obj)
    assert next_image(UsedCatalog(saved_in_a_dump, None, ()), samples.release("4.21")) == expected


async def test_a_limit_that_only_the_csv_shows_is_read_from_each_bundle(cluster):
    limit = {samples.MAX_KUBERNETES: "1.33"}
    listed = records(*(bundle(f"{n}.0.0", annotations=limit if n < 3 else {}) for n in (1, 2, 3)))
    objects = cluster(running("kiln", "1.0.0", annotations=limit), listed, listed)
    told, rows = await planned(objects)
    assert told == ["before kiln upgrade: 1.0.0 → 2.0.0 → 3.0.0"]
    assert rows["kiln"].way_out == "3.0.0 (stable)"


async def test_the_command_takes_a_named_catalog_for_the_one_most_like_it(
    cluster, registry, tmp_path, capsys
):
    own = builders.catalog_source("own", image=registry.push_catalog(OTHER, "own:latest"))
    installed = [*running("kiln", "1.0.0", "4.20"), *running("oven", "1.0.0", source="own"), own]
    dump = tmp_path / "dump.yaml"
    dump.write_text("---\n".join(map(to_yaml, cluster(installed, KILN, None))))
    asked = ["readiness", "--openshift=4.21", f"--from={dump}"]
    asked += ["--catalog", str(saved(tmp_path, KILN))]
    assert await asyncio.to_thread(main, [*asked, "-o", "json"]) == 1
    steps = json.loads(capsys.readouterr().out)["plan"]["steps"]
    assert [(s["when"], s["name"], s["to"], s["review"]) for s in steps] == [
        ("before", "kiln", "1.2.0", "kubyl-tui review kiln -n operators --to 1.2.0"),
        ("after", "kiln", "1.3.0", "kubyl-tui review kiln -n operators --to 1.3.0"),
    ]
    assert await asyncio.to_thread(main, asked) == 1
    text = capsys.readouterr().out
    assert "Before the cluster upgrade:\n  1. kiln in operators, upgrade: 1.0.0 → 1.1.0" in text
    assert "CatalogSource olm/own is taken to stay as it is" in text


async def test_the_app_asks_before_it_reads_the_catalogs(cluster):
    app = app_on_dump(cluster(running("kiln", "1.0.0", "4.20"), KILN, KILN), version="v1.33.4")
    async with app.run_test(size=(120, 34)) as pilot:
        await loaded(pilot)
        for key, awaited in (
            ("U", "This cluster runs"),
            ("enter", "Way out"),
            ("J", "Next catalog"),
            ("enter", "Contact 127.0.0.1"),
        ):
            await pilot.press(key)
            await shows(pilot, awaited)
        await checked(pilot)
        await pilot.press("y")
        await shows(pilot, "Steps to OpenShift 4.21", "1.0.0 → 1.1.0 → 1.2.0", "--to 1.2.0")
        await pilot.press("escape")
        await shows(pilot, "1.2.0 (stable)")
