"""The upgrade graph, reached by keys from each tab."""

import pytest

from kubyl_tui.features.lookahead.origin import Origin, review_saving
from kubyl_tui.features.lookahead.ui.screen import GraphScreen
from kubyl_tui.features.review.ui.screen import ReviewScreen
from kubyl_tui.olm.content.extraction import keep_catalog
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.kinds import SUBSCRIPTIONS
from kubyl_tui.sandbox.samples import all_samples
from tests.lookahead.graphs import package
from tests.lookahead.staging import WholeDump, installed, records
from tests.review.invented import bundle, csv_and_crds, thing
from tests.support import builders
from tests.support.brisk import brisk_keys as brisk_keys
from tests.support.cluster import eventually
from tests.support.screens import NOW, app_on_dump, checked, on, screen_text, select, shows
from tests.support.shared import corpus


def serving(listed):
    return builders.catalog_source(image=f"localhost/catalog@{keep_catalog(listed)}")


async def graph_after(pilot, *keys):
    await pilot.press(*keys)
    screen = await on(pilot, GraphScreen)
    await eventually(lambda: screen.review)
    await pilot.pause()
    return screen


def path(screen):
    return [(each.hop.bundle.version, each.verdict) for each in screen.review.hops]


async def test_one_key_shows_what_kepler_leaves_behind_two_hops_on():
    folder = corpus("bundles/kepler-operator")
    bundles = [csv_and_crds(folder / version) for version in ("0.18.0", "0.20.0", "0.21.0")]
    api = "kepler.system.sustainable.computing.io/v1alpha1"
    instances = [thing(api, "Kepler", "on-every-node"), thing(api, "KeplerInternal", "inner")]
    cluster = [*installed(bundles[0], "power"), *instances, serving(records(*bundles))]
    async with app_on_dump(cluster).run_test(size=(80, 24)) as pilot:
        await select(pilot, "0.18.0")
        await graph_after(pilot, "d")
        shown = await shows(pilot, "0.18.0 → 0.21.0, 2 hops", "on-every-node", "inner")
        row = next(line for line in shown.splitlines() if "▶" in line and "0.21.0" in line)
        assert "removes 2 CRDs, leaves 2 instances behind" in row


async def test_a_waiting_plan_opens_first_and_each_hop_has_a_review():
    async with app_on_dump(all_samples(NOW)).run_test(size=(100, 30)) as pilot:
        await select(pilot, "transfers")
        await pilot.press("d")
        assert (await on(pilot, ReviewScreen)).plan
        screen = await graph_after(pilot, "ctrl+g")
        assert [version for version, _ in path(screen)] == ["1.2.1", "1.3.0", "2.0.0"]
        assert not screen.check_action("upgrade", ())
        await pilot.press("enter")
        assert (await on(pilot, ReviewScreen)).plan
        await graph_after(pilot, "escape", *"kkkk")
        await pilot.press("enter")
        await shows(pilot, "ferry 1.3.0 → 2.0.0", "foreseen", "transfers/nightly")
        await graph_after(pilot, "escape", "g")
        await pilot.press("enter")
        await shows(pilot, "ferry 2.1.0 → 2.2.0")
        await pilot.press("escape")
        await shows(pilot, "if followed")


@pytest.mark.parametrize(
    ("tab", "row", "versions"),
    [
        ("operators", "lighthouse", []),
        ("subscriptions", "almanac", []),
        ("extensions", "beacon", ["1.1.1", "2.0.0"]),
        ("hub", "orchard", ["2.1.0"]),
        ("hub", "inkwell", ["0.2.0"]),
        ("hub", "ferry", ["1.2.1", "1.3.0", "2.0.0"]),
        ("hub", "buoy", ["1.1.0"]),
    ],
)
async def test_d_works_on_every_kind_of_row(tab, row, versions):
    async with app_on_dump(all_samples(NOW), tab=tab, sandbox="Samples").run_test() as pilot:
        await select(pilot, row)
        screen = await graph_after(pilot, "d")
        assert [version for version, _ in path(screen)] == versions
        assert screen.review.package and not screen.review.path.stop


async def test_an_operator_with_no_subscription_has_no_path():
    cluster = [builders.csv("kiln", "1.0.0"), *installed(bundle("2.0.0", package="oven"))]
    async with app_on_dump(cluster).run_test() as pilot:
        await select(pilot, "kiln")
        await graph_after(pilot, "d")
        await shows(pilot, "RISKY", "has no Subscription, so OLM never upgrades it")


async def test_a_declined_registry_is_unchecked_and_can_be_asked_again():
    cluster = [*installed(bundle("1.0.0")), builders.catalog_source(image="localhost/catalog:1")]
    async with app_on_dump(cluster).run_test() as pilot:
        await select(pilot, "1.0.0")
        for key in "dR":
            await pilot.press(key)
            await checked(pilot)
            await graph_after(pilot, "escape")
            shown = await shows(pilot, "UNCHECKED", "contact localhost", "installed")
            assert "Nothing newer" not in shown


async def test_a_version_that_olm_passes_over_says_so():
    listed = package("kiln", stable="1.0.0; 1.1.0; 2.0.0 range=<2.0.0")
    async with app_on_dump([*installed(bundle("1.0.0")), serving(listed)]).run_test() as pilot:
        await select(pilot, "1.0.0")
        await graph_after(pilot, "d")
        await pilot.press("k")
        await shows(pilot, "OLM passes over 1.1.0", "skipped")
        assert "clean" not in screen_text(pilot.app)


@pytest.mark.parametrize(("neighbour", "moved"), [("Automatic", 2), ("Manual", 1)])
async def test_turning_automatic_on_also_reviews_the_neighbours_that_it_frees(neighbour, moved):
    kilns, ovens = ([bundle(f"{n}.0.0", package=p) for n in (1, 2)] for p in ("kiln", "oven"))
    own, others = installed(kilns[0]), installed(ovens[0], installPlanApproval=neighbour)[2:]
    source = WholeDump([*own, *others, serving(records(kilns[0]) + records(*ovens))])
    origin = Origin("kiln", own[2]).with_spec(installPlanApproval="Automatic")
    reviews = await review_saving(source, CatalogReader(source), origin, "head", print)
    assert [len(each.hops) for each in reviews] == [0, 1][:moved]


async def test_a_channel_change_is_reviewed_in_the_new_channel():
    source = WholeDump(all_samples(NOW), version="v1.34.0")
    origin = Origin("ferry", await source.get(SUBSCRIPTIONS.ref("ferry", "transfers")))
    changed = origin.following("fast")
    (review,) = await review_saving(source, CatalogReader(source), changed, "head", print)
    assert review.path.end.version == "2.2.0"
