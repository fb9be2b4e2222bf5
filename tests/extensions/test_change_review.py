import pytest

from kubyl_kube.dump import Dump
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Resource, new
from kubyl_tui.domain.findings import Unread
from kubyl_tui.features.extensions import writes
from kubyl_tui.features.extensions.review import review_change
from kubyl_tui.features.extensions.ui.reviewing import review_cards
from kubyl_tui.features.lookahead.v1.holdings import InstanceCount, beyond
from kubyl_tui.olm.v1.eligibility import Support
from kubyl_tui.sandbox.crds import OPEN, crd
from tests.extensions.builders import api, bundle, catalog, extension, kite, owned_by

KITES = Resource("kite.example.com", "v1", "kites", "Kite")
WORLD = [owned_by("kite", crd(KITES, {"v1beta1": OPEN, "v1": OPEN})), new(KITES, "red", "ops")]
BOTH = api("Kite"), api("Kite", "v1beta1")
CHAIN = {"1.0.0": "", "1.1.0": "1.0.0", "1.2.0": "1.1.0"}


async def review(*bundles, world=WORLD, catalogs=None, **asked):
    plain = [bundle(version, *BOTH) for version in CHAIN]
    catalogs = catalogs or [catalog(kite(*plain, *bundles, stable=CHAIN))]
    asking = extension("1.0.0", **{"version": "1.1.0"} | asked)
    source = Dump(world, version="v1.34.0")
    return await review_change(source, asking, catalogs, Support.standard(""))


def grave(found):
    return {f.check for f in found.findings if f.level in ("blocker", "warning")}


CASES = {
    "quiet": ([], {}, "unchecked", set()),
    "pinned where it is": ([], {"version": "1.0.0"}, "clean", set()),
    "two hops": ([], {"version": "1.2.0"}, "blocked", {"resolution"}),
    "unpinned": ([], {"version": ""}, "risky", {"unpinned"}),
    "a mistyped channel": ([], {"channels": ["stable", "fats"]}, "risky", {"channel"}),
    "served version dropped": ([bundle("1.1.0", BOTH[0])], {}, "risky", {"version-dropped"}),
    "stored version dropped": ([bundle("1.1.0", BOTH[1])], {}, "blocked", {"stored-version"}),
    "a dependency": (
        [bundle("1.1.0", *BOTH, ("olm.constraint", {}))],
        {},
        "blocked",
        {"ineligible"},
    ),
    "CRD dropped": ([bundle("1.1.0")], {}, "risky", {"crd-deleted"}),
    "CRD dropped in a later hop": (
        [bundle("1.2.0")],
        {"version": ""},
        "risky",
        {"crd-deleted", "unpinned"},
    ),
}


@pytest.mark.parametrize(("bundles", "asked", "verdict", "checks"), CASES.values(), ids=CASES)
async def test_review(bundles, asked, verdict, checks):
    found = await review(*bundles, **asked)
    assert (found.verdict, grave(found)) == (verdict, checks)
    assert found.needs_typing == (verdict == "blocked" or "crd-deleted" in checks)
    assert [loss.instances for loss in found.losses] == [1] * ("crd-deleted" in checks)


async def test_what_the_catalog_lacks_is_unchecked():
    found = await review()
    (only,) = found.findings
    assert (only.level, only.check) == ("unchecked", "manifests")


@pytest.mark.parametrize(
    "blind",
    [{"catalogs": Unread("403")}, {"world": []}, {"catalogs": [catalog(kite(stable=CHAIN))]}],
    ids=["no catalog", "no CRDs", "a catalog that lists no APIs"],
)
async def test_an_upgrade_whose_losses_are_unknown_needs_the_name(blind):
    found = await review(**blind)
    assert (found.verdict, found.needs_typing, found.losses) == ("unchecked", True, [])


@pytest.mark.parametrize(
    ("spec", "verdict", "checks"),
    [
        ({"config": {"inline": {"watchNamespace": "ops"}}}, "blocked", {"watch-namespace"}),
        ({"config": {"inline": {"deploymentConfig": {}}}}, "unchecked", set()),
        (
            {"install": {"preflight": {"crdUpgradeSafety": {"enforcement": "None"}}}},
            "risky",
            {"crd-safety"},
        ),
    ],
)
async def test_an_edit_that_moves_nothing_is_not_thereby_clean(spec, verdict, checks):
    before, catalogs = extension("1.0.0", version="1.0.0"), [catalog(kite(stable=CHAIN))]
    after = before.with_spec(before.obj["spec"] | spec)
    found = await review_change(Dump(WORLD), after, catalogs, Support(), before=before)
    assert (found.verdict, grave(found), found.moves) == (verdict, checks, [])


async def test_every_edited_field_is_in_the_summary():
    before = extension("1.0.0", version="1.0.0")
    moved = extension("1.0.0", version="1.0.0", selector={"matchExpressions": []})
    after = moved.with_spec(moved.obj["spec"] | {"progressDeadlineMinutes": 10})
    catalogs = [catalog(kite(stable=CHAIN))]
    found = await review_change(Dump(WORLD), after, catalogs, Support(), before=before)
    summary = str(review_cards(found, before)[1])
    assert "source.catalog.selector" in summary
    assert "progressDeadlineMinutes" in summary
    assert found.verdict == "unchecked"


def test_only_more_loss_outdates_a_preview():
    shown = [InstanceCount("a", 2), InstanceCount("b", Unread("403"))]
    assert beyond([InstanceCount("a", 1), InstanceCount("b", 9)], shown) == []
    for now in (
        [InstanceCount("a", 3)],
        [InstanceCount("c", 0)],
        [InstanceCount("a", Unread("403"))],
        Unread("403"),
    ):
        assert len(beyond(now, shown)) == 1


HEAD = "apiVersion: olm.operatorframework.io/v1\nkind: ClusterExtension\nmetadata: {name: kite}\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[1]", "one YAML mapping"),
        ("kind: Secret", "must be a ClusterExtension"),
        (HEAD + "spec: 7", "give a package"),
        (HEAD + "spec: {source: {catalog: {packageName: kite, version: 1.10}}}", "in quotes"),
        (HEAD + "spec: {namespace: A/b, source: {catalog: {packageName: kite}}}", "'A/b' must be"),
    ],
)
def test_bad_text_is_refused(text, said):
    with pytest.raises(BadInput, match=said):
        writes.extension_in(text)


def test_only_an_extension_that_exists_may_lack_a_namespace():
    draft = extension("1.0.0").with_spec({"source": {"catalog": {"packageName": "kite"}}})
    draft.obj["metadata"].pop("uid", None)
    with pytest.raises(BadInput, match="give a namespace"):
        writes.checked(draft)
    draft.obj["metadata"]["uid"] = "1"
    assert writes.checked(draft) is draft
