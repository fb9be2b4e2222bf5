"""Each hop is judged on what the hops before it leave."""

from datetime import date

import pytest

from kubyl_kube.errors import KubeError
from kubyl_tui.features.lookahead.output import as_text
from kubyl_tui.features.lookahead.report import path_findings
from kubyl_tui.features.lookahead.reviewing import PathRequest, look_ahead_from
from kubyl_tui.features.lookahead.v0.scenario import Scenario
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.paths.v0 import path_of
from tests.extensions.builders import extension, owned_by
from tests.lookahead import graphs
from tests.lookahead.staging import WholeDump, ahead, alarms, installed, records, said, saved
from tests.review.invented import NUMBER, TEXT, bundle, crd, instance, record, rule, thing, version
from tests.support import builders

KILN = crd(version())
SMALL = crd(version(spec=record(size=NUMBER | {"maximum": 5})))


def storing(storage, *names):
    return crd(*(version(name, storage=name == storage) for name in names))


def service(**spec):
    return thing("v1", "Service", "kiln-metrics", spec={"ports": [{"port": 80}], **spec})


CHAINS = {
    "nothing changes": ([[KILN]] * 3, [], [set(), set()]),
    "a version that only an earlier hop stores": (
        [
            [storing("v1", "v1")],
            [storing("v2", "v1", "v2")],
            [storing("v1", "v1", "v2")],
            [storing("v1", "v1")],
        ],
        [],
        [set(), set(), {"stored-version"}],
    ),
    "a refused hop is not blamed on the next": (
        [[storing("v1", "v1")], [storing("v2", "v2")], [storing("v2", "v2")]],
        [],
        [{"stored-version"}, set()],
    ),
    "a live instance fails at the second hop": (
        [[KILN], [KILN], [SMALL]],
        [instance("big", size=9)],
        [set(), {"instance-invalid", "bound-narrowed"}],
    ),
    "an earlier hop's default meets a later requirement": (
        [
            [KILN],
            [crd(version(spec=record(size=NUMBER, fuel=TEXT | {"default": "gas"})))],
            [crd(version(spec=record("fuel", size=NUMBER, fuel=TEXT | {"default": "gas"})))],
        ],
        [instance("big", size=9)],
        [set(), set()],
    ),
    "a CRD comes and goes": (
        [[KILN], [KILN, crd(kind="Glaze")], [KILN]],
        [],
        [set(), {"crd-removed"}],
    ),
    "an earlier hop's object cannot be changed": (
        [[], [service(clusterIP="None")], [service(clusterIP="127.77.0.9")]],
        [],
        [set(), {"immutable-field"}],
    ),
}


def chain(files):
    return [bundle(f"{number}.0.0", *each) for number, each in enumerate(files, 1)]


@pytest.mark.parametrize(("files", "live", "expected"), CHAINS.values(), ids=CHAINS)
async def test_a_subscription(tmp_path, files, live, expected):
    bundles = chain(files)
    review = await ahead([*installed(bundles[0]), *live], saved(tmp_path, records(*bundles)))
    assert list(alarms(review).values()) == expected
    assert not review.of_path


@pytest.mark.parametrize("case", list(CHAINS)[:3])
async def test_with_no_cluster(tmp_path, case):
    files, _, expected = CHAINS[case]
    reader = CatalogReader()
    catalog = await reader.catalog_at(saved(tmp_path, records(*chain(files))))
    review = await look_ahead_from(reader, PathRequest("kiln", catalog=catalog), "1.0.0")
    assert list(alarms(review).values()) == expected


def as_extension(files):
    crds = [owned_by("kiln", each) for each in files[1:]]
    return [extension("1.0.0", package="kiln", version="1.0.0").obj, *crds]


async def test_an_extension(tmp_path):
    glaze = crd(kind="Glaze")
    moved, back = storing("v2", "v1", "v2"), storing("v1", "v1", "v2")
    bundles = chain([[KILN, glaze], [moved, glaze], [back], [KILN]])
    live = [*as_extension(bundles[0]), instance("blue", "Glaze")]
    review = await ahead(live, saved(tmp_path, records(*bundles)))
    assert list(alarms(review).values()) == [set(), {"crd-deleted"}, {"stored-version"}]
    assert "OperatorCondition" not in as_text([review])
    assert "1 instance (works/blue)" in said(review, "crd-deleted")[0]


async def test_a_permission_is_gained_once(tmp_path):
    secrets = [rule("get", "secrets")]
    bundles = [bundle("1.0.0"), *(bundle(f"{n}.0.0", cluster=secrets) for n in (2, 3))]
    review = await ahead(installed(bundles[0]), saved(tmp_path, records(*bundles)))
    assert [bool(checks) for checks in alarms(review).values()] == [True, False]


@pytest.mark.parametrize("install", [installed, as_extension])
async def test_an_unread_bundle_leaves_its_hop_and_the_later_ones_unchecked(tmp_path, install):
    bundles = chain([[KILN]] * 4)
    review = await ahead(install(bundles[0]), saved(tmp_path, records(*bundles, unread=["3.0.0"])))
    assert [each.verdict for each in review.hops] == ["clean", "unchecked", "unchecked"]
    summary = as_text([review]).partition("==")[0]
    assert summary.count("neither the manifests nor an image") == 1
    assert str(review.hops[2].review.move) == "kiln 3.0.0 → 4.0.0"


async def test_a_dependency_is_reviewed_with_the_hop_that_brings_it(tmp_path):
    glaze = crd(kind="Glaze")
    required = {"required": [{"name": "glazes.example.com", "kind": "Glaze", "version": "v1"}]}
    bundles = [
        bundle("1.0.0"),
        *(bundle(f"{n}.0.0", customresourcedefinitions=required) for n in (2, 3)),
    ]
    needs = dict.fromkeys(["2.0.0", "3.0.0"], (graphs.needs_api("Glaze"),))
    listed = records(*bundles, properties=needs) + records(bundle("1.0.0", glaze, package="glaze"))
    review = await ahead(installed(bundles[0]), saved(tmp_path, listed))
    assert list(alarms(review)) == ["kiln.v2.0.0", "glaze.v1.0.0", "kiln.v3.0.0"]
    assert review.review.verdict != "blocked" and not said(review, "required-crd")


async def test_a_first_install_needs_its_namespace(tmp_path):
    catalog = saved(tmp_path, records(*chain([[KILN]] * 3)))
    cluster = [builders.operator_group("works")]
    with pytest.raises(KubeError, match="name its namespace with -n"):
        await ahead(cluster, catalog)
    review = await ahead(cluster, catalog, "2.0.0", namespace="works")
    assert [(each.hop.edge, each.hop.bundle.version) for each in review.hops] == [
        ("install", "2.0.0")
    ]


async def test_a_catalog_that_cannot_be_read_is_never_clean():
    address = builders.catalog_source(address="127.0.0.1:1")
    review = await ahead([*installed(bundle("1.0.0")), address], None)
    assert review.review.verdict == "unchecked" and "--catalog" in review.of_path[0].fix


async def test_a_missing_csv_does_not_pass_for_a_clean_first_install(tmp_path):
    bundles = chain([[]] * 2)
    review = await ahead(installed(bundles[0])[:3], saved(tmp_path, records(*bundles)))
    assert "kiln.v1.0.0" in said(review, "path-uncertain")[0]


async def test_a_changed_catalog_source_is_read_from_its_image(registry):
    bundles = chain([[]] * 2)
    source = WholeDump([*installed(bundles[0]), builders.catalog_source(address="127.0.0.1:1")])
    scenario = await Scenario.read(source, "works")
    scenario.publish(builders.catalog_source(image=registry.push_catalog(records(*bundles))))
    path = await scenario.path(CatalogReader(source), "kiln")
    assert [hop.bundle.version for hop in path.hops] == ["2.0.0"]


async def test_an_extension_takes_the_catalog_that_it_selects(registry):
    bundles = chain([[KILN]] * 3)
    image = registry.push_catalog(records(*bundles))
    review = await ahead([*as_extension(bundles[0]), builders.cluster_catalog("main", image)], None)
    assert [(each.hop.bundle.version, each.verdict) for each in review.hops] == [
        ("2.0.0", "clean"),
        ("3.0.0", "clean"),
    ]


async def test_automatic_approval_and_deprecations_are_warnings(tmp_path):
    bundles = chain([[]] * 3)
    notice = {"reference": {"schema": "olm.bundle", "name": "kiln.v2.0.0"}, "message": "Use 3."}
    listed = [
        *records(*bundles),
        {"schema": "olm.deprecations", "package": "kiln", "entries": [notice]},
    ]
    cluster = installed(bundles[0], installPlanApproval="Automatic")
    review = await ahead(cluster, saved(tmp_path, listed), "2.0.0")
    assert said(review, "deprecated") == ["kiln.v2.0.0: Deprecated: Use 3."]
    assert "goes on to 3.0.0" in said(review, "path-continues")[0]


@pytest.mark.parametrize(("day", "level"), [(30, "info"), (31, "warning")])
def test_support_ends_after_its_last_day(day, level):
    phases = [{"name": "Full", "startDate": "2026-01-01", "endDate": "2026-12-30"}]
    dates = {"schema": "io.openshift.operators.lifecycles.v1alpha1", "package": "kite"}
    listed = graphs.package("kite", stable="1.0.0; 1.1.2")
    listed.append(dates | {"versions": [{"name": "1.1", "phases": phases}]})
    path = path_of(graphs.namespace(listed, "kite 1.0.0"), "kite")
    assert [each.level for each in path_findings(path, date(2026, 12, day))] == [level]
