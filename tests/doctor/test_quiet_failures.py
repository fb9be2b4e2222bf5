"""Failures that OLM's own objects do not show. No list may show them as well."""

import pytest

from kubyl_kube.cache import Cache
from kubyl_kube.documents import to_yaml
from kubyl_kube.dump_files import read_dump
from kubyl_kube.kinds import CONFIG_MAPS, DEPLOYMENTS
from kubyl_tui.features.extensions.subject import SUBJECT as EXTENSIONS
from kubyl_tui.features.operators.diagnosed import Diagnosed
from kubyl_tui.features.operators.judged import OPERATORS
from tests.doctor.builders import (
    WholeDump,
    catalog,
    csv,
    findings_in,
    grave,
    group,
    made,
    package,
    report_on,
    running,
    said,
    subscription,
)
from tests.support.screens import NOW
from tests.support.shared import corpus

UNPACKING = said("BundleUnpacking", reason="UnpackingInProgress")


def offer(*versions):
    offered = package("kiln", {"stable": list(versions)})
    offered["metadata"]["labels"] = {"catalog": "shelf", "catalog-namespace": "olm"}
    offered["status"]["channels"][0]["currentCSVDesc"] = {"version": versions[0]}
    return offered


def unpacked(strategy="deployment", minutes=30, **spec):
    shipped = csv("kiln", "2.0.0", spec=spec)
    shipped["spec"]["install"]["strategy"] = strategy
    marks = {"annotations": {"operators.operatorframework.io.bundle.package.v1": "kiln"}}
    data = {"csv.yaml": to_yaml(shipped)}
    return made(CONFIG_MAPS, f"bundle{minutes}", "olm", minutes, marks, data=data)


async def statuses(*objects):
    dump = WholeDump([catalog(), group(), group("home"), *objects])
    dump.taken_at = NOW
    await OPERATORS.load(cache := Cache(dump))
    await Diagnosed.of(cache).refresh()  # As the tab does once the channels' heads have come.
    return {op.package: op.status for op in OPERATORS.rows(cache)}


@pytest.mark.parametrize("bundle", [unpacked("deploymnet"), unpacked(keywords="kiln")])
@pytest.mark.parametrize(
    "kiln", [running("kiln", UNPACKING), [subscription("kiln", "", UNPACKING)]]
)
async def test_a_bundle_that_gives_no_plan_is_the_cause(kiln, bundle):
    objects = [catalog(), group(), *kiln, *running("oven", UNPACKING), bundle]
    (finding,) = grave(await findings_in([*objects, offer("2.0.0", "1.0.0")]))
    assert (finding.check, finding.level) == ("bundle-unplannable", "blocker")
    assert finding.blocked == "oven" and finding.proof


@pytest.mark.parametrize("since", [offer("1.0.0"), unpacked(minutes=1)])
async def test_a_bundle_that_was_withdrawn_or_corrected_is_no_cause(since):
    objects = [catalog(), group(), *running("kiln", UNPACKING), unpacked("deploymnet"), since]
    assert not await findings_in(objects)


async def test_a_withheld_upgrade_is_no_green_row():
    objects = [*running("kiln"), *running("oven")]
    assert set((await statuses(*objects, offer("1.0.0"))).values()) == {"Succeeded"}
    shown = await statuses(*objects, offer("2.0.0", "1.0.0"))
    assert shown == {"kiln": "Upgrade blocked", "oven": "Succeeded"}


@pytest.mark.parametrize(("replicas", "status"), [(0, "Upgrade blocked"), (1, "Succeeded")])
async def test_no_row_is_green_while_olm_is_down(replicas, status):
    parts = {"spec": {"replicas": replicas}, "status": {"availableReplicas": replicas}}
    labels = {"labels": {"app": "catalog-operator"}}
    olm = made(DEPLOYMENTS, "catalog-operator", "olm", metadata=labels, **parts)
    shown = await statuses(olm, *running("kiln"), *running("oven", namespace="home"))
    assert shown == {"kiln": status, "oven": status}


@pytest.mark.parametrize(
    ("recording", "expected"),
    [
        ("std-installed-but-pods-down", {"crashy": "Pod not ready", "stillborn": "Not running"}),
        ("std-healthy", {}),
        ("box-upgraded", {}),
    ],
)
async def test_an_extension_whose_pods_are_down_is_not_just_installed(recording, expected):
    await EXTENSIONS.load(cache := Cache(read_dump(corpus(f"olm-v1/{recording}.yaml.gz"))))
    rows = list(map(EXTENSIONS.to_json, EXTENSIONS.rows(cache)))
    assert rows and {r["name"]: r["status"] for r in rows if r["status"] != "Installed"} == expected


@pytest.mark.parametrize(
    "name", ["api-conflict-namespace", "required-crd-absent", "dependent-range"]
)
async def test_a_dump_with_no_catalog_says_that_withheld_upgrades_went_unchecked(name):
    report = await report_on(read_dump(corpus(f"upgrades/{name}-after.yaml.gz")))
    assert any("no plan and no error" in note for note in report.notes)
