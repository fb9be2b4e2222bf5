"""The review and the approve dialog, driven by keys."""

import re

import pytest
from textual.events import Key

from kubyl_tui.features.review.ui.screen import ReviewScreen
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.sandbox.loader import load_objects
from tests.review.invented import (
    NUMBER,
    bundle,
    crd,
    instance,
    only,
    record,
    rule,
    version,
    waiting,
    without,
)
from tests.review.showcase import showcase
from tests.support.cluster import eventually
from tests.support.screens import (
    app_on_cluster,
    app_on_dump,
    burst,
    checked,
    screen_text,
    select,
    shows,
)
from tests.support.shared import objects_at, recording
from widgets.details import Details

SIZE = 140, 40


async def approved_plans(client, namespace):
    listed = await client.list_all(INSTALL_PLANS, namespace)
    return {plan["metadata"]["name"] for plan in listed if plan["spec"]["approved"]}


async def test_the_real_keycloak_diff_and_exactly_that_plan(olm, plane):
    recorded = objects_at(recording("lifecycle-3-upgrade-awaiting-approval"))
    await load_objects(olm, without(recorded, "Job"))  # A Job's selector holds its old UID.
    before, plan = await approved_plans(olm, "keycloak"), "install-fzhhv"
    async with app_on_cluster(plane, namespace="keycloak").run_test(size=SIZE) as pilot:
        await select(pilot, "26.6.0")
        await pilot.press("d")
        await shows(pilot, "CLEAN", "keycloak-operator 26.5.7 → 26.6.0")
        await pilot.press("d")
        await shows(pilot, "keycloaks.k8s.keycloak.org", "Please migrate to v2beta1")
        await pilot.press("a")
        await checked(pilot)
        await olm.patch(
            INSTALL_PLANS.ref(plan, "keycloak"), {"status": {"message": "x"}}, status=True
        )
        await pilot.press("y")
        await eventually(
            lambda: any("Nothing was written" in n.message for n in pilot.app._notifications)
        )
        await pilot.press("a")
        assert not (await checked(pilot)).passed
        assert await approved_plans(olm, "keycloak") == before
        shown = pilot.app.screen_stack[-2].review
        await pilot.press("escape", "R")
        await eventually(lambda: pilot.app.screen.review not in (None, shown))
        await pilot.press("a")
        await checked(pilot)
        await shows(pilot, "CLEAN", "InstallPlan moves 1 operator")
        await pilot.press("y")
        await shows(pilot, "OLM is running plan")
        await pilot.press("escape")
        await eventually(lambda: pilot.app.screen is pilot.app.workspace)
    assert await approved_plans(olm, "keycloak") == before | {plan}


GUARDS = {
    "prod": ({"prod": True}, {}, ["y", "kiln"], "oven"),
    "blocked": ({}, {"minKubeVersion": "99.0.0"}, ["y", "oven"], "override oven"),
}


@pytest.mark.parametrize("name", GUARDS)
async def test_a_word_must_be_typed(olm, plane, name):
    session, spec, wrong_words, word = GUARDS[name]
    kiln = bundle("1.0.0"), bundle("2.0.0", **spec)
    oven = bundle("0.1.0", package="oven"), bundle("0.2.0", package="oven")
    await load_objects(olm, waiting(kiln, oven, namespace=name))
    async with app_on_cluster(plane, namespace=name, **session).run_test(size=SIZE) as pilot:
        await select(pilot, "0.2.0")
        await pilot.press("a")
        dialog = await checked(pilot)
        await shows(
            pilot, "InstallPlan moves 2 operators", "kiln 1.0.0 → 2.0.0", "oven 0.1.0 → 0.2.0"
        )
        for wrong in wrong_words:
            await pilot.press(*wrong, "enter", "ctrl+u")
            assert pilot.app.screen is dialog
        assert not await approved_plans(olm, name)
        await pilot.press(*word, "enter")
        await eventually(lambda: approved_plans(olm, name))


async def test_a_plan_superseded_while_its_review_is_open_is_not_offered(olm, plane):
    move = bundle("1.0.0"), bundle("2.0.0")
    await load_objects(olm, waiting(move, namespace="stale"))
    async with app_on_cluster(plane, namespace="stale").run_test(size=SIZE) as pilot:
        await select(pilot, "2.0.0")
        await pilot.press("d")
        await shows(pilot, "CLEAN")
        await load_objects(
            olm, [only(waiting(move, namespace="stale", generation=3), "InstallPlan")]
        )
        await pilot.press("a")
        await eventually(lambda: any("superseded" in n.message for n in pilot.app._notifications))
        assert isinstance(pilot.app.screen, ReviewScreen)
    assert not await approved_plans(olm, "stale")


async def test_a_plan_superseded_while_the_dialog_is_open_is_not_approved(olm, plane):
    move = bundle("1.0.0"), bundle("2.0.0")
    await load_objects(olm, waiting(move, namespace="late"))
    async with app_on_cluster(plane, namespace="late").run_test(size=SIZE) as pilot:
        await select(pilot, "2.0.0")
        await pilot.press("a")
        await checked(pilot)
        later = only(waiting(move, namespace="late", generation=3), "InstallPlan")
        await load_objects(olm, [later])
        await pilot.press("y")
        await eventually(lambda: any("superseded" in n.message for n in pilot.app._notifications))
    assert not await approved_plans(olm, "late")


async def test_an_instance_made_while_the_dialog_is_open_stops_the_approval(olm, plane):
    small = version(spec=record(size=NUMBER | {"maximum": 5}))
    move = bundle("1.0.0", crd(kind="Mug")), bundle("2.0.0", crd(small, kind="Mug"))
    await load_objects(olm, waiting(move, namespace="mugs"))
    async with app_on_cluster(plane, namespace="mugs").run_test(size=SIZE) as pilot:
        await select(pilot, "2.0.0")
        await pilot.press("a")
        await checked(pilot)
        await load_objects(olm, [instance("big", "Mug", "mugs", size=9)])
        await pilot.press("y")
        await eventually(
            lambda: any("Mug mugs/big spec.size" in n.message for n in pilot.app._notifications)
        )
    assert not await approved_plans(olm, "mugs")


async def opened(pilot):
    await select(pilot, "2.0.0")
    await pilot.press("d")
    await shows(pilot, "BLOCKED")


async def test_a_dump_offers_no_approval_and_an_export_replaces_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (taken := tmp_path / "review-kiln-2.0.0.md").write_text("mine")
    async with app_on_dump(showcase()).run_test(size=SIZE) as pilot:
        await opened(pilot)
        assert "a Approve" not in screen_text(pilot.app)
        await pilot.press("a", "x")
        await shows(pilot, "Export as Markdown")
        await pilot.press("enter")
        await shows(pilot, "That file exists already")
        await pilot.press("ctrl+u", *"b.md", "enter")
        await eventually(lambda: isinstance(pilot.app.screen, ReviewScreen))
    assert taken.read_text() == "mine"
    assert (tmp_path / "b.md").read_text().startswith("# Upgrade review: blocked")


async def test_a_finding_leads_to_its_line_of_the_diff():
    async with app_on_dump(showcase()).run_test(size=SIZE) as pilot:
        await opened(pilot)
        await pilot.press("2", "/", *"removed", "enter")
        await shows(pilot, "1 of 1")
        await pilot.press("enter")
        marked = next(line for line in (await shows(pilot, "▶")).splitlines() if "▶" in line)
        assert marked.split()[-2:] == ["-", "chimney:"]
        await shows(pilot, "Shelves to stack")
        await pilot.press("D")
        assert "Shelves to stack" not in await shows(pilot, "descriptions hidden")


async def test_reviewing_again_in_a_burst_of_keys():
    async with app_on_dump(showcase()).run_test(size=SIZE) as pilot:
        await opened(pilot)
        for key in "3rr2r8":
            pilot.app.post_message(Key(key, key))
        await shows(pilot, "BLOCKED", "container manager")


async def test_ten_thousand_failures_can_be_browsed():
    many = [instance(f"k{n:04}", shelves=99, fuel="gas") for n in range(10_000)]
    async with app_on_dump([*showcase(), *many]).run_test(size=SIZE) as pilot:
        await opened(pilot)
        await pilot.press("4", "/", *"k9999")
        await shows(pilot, "Kiln works/k9999 spec.shelves", "1 of 1,")


async def test_no_finding_is_cut_off_however_long():
    objects = showcase()
    said = [f"word{number}" for number in range(200)]
    only(objects, "OperatorCondition")["status"]["conditions"][0]["message"] = " ".join(said)
    async with app_on_dump(objects).run_test(size=(80, 24)) as pilot:
        await opened(pilot)
        await pilot.press("7")
        first = await shows(pilot, "word0 ", "1 of 1")
        assert "word199" not in first
        await burst(pilot, "j" * 40)
        last = await shows(pilot, "word199", "when the hold ends")
    assert set(said) <= set(re.findall(r"word\d+", first + last))


async def test_an_export_adds_the_details_on_request(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with app_on_dump(showcase()).run_test(size=SIZE) as pilot:
        await opened(pilot)
        await pilot.press("x")
        await shows(pilot, "[ ] Details")
        await pilot.press("tab")
        await shows(pilot, "[x] Details")
        await pilot.press("enter")
        await eventually(lambda: isinstance(pilot.app.screen, ReviewScreen))
    assert (
        "## Details: kiln 1.4.0 → 2.0.0 on sample"
        in (tmp_path / "review-kiln-2.0.0.md").read_text()
    )


ENDINGS = {
    "clear": ({}, "dry run passed"),
    "perilous": ({"cluster": [rule("get", "secrets")]}, "Still risky"),
    "stopped": ({"minKubeVersion": "99.0.0"}, "Still blocked"),
}


@pytest.mark.parametrize("name", ENDINGS)
async def test_only_a_clean_approval_ends_in_green(olm, plane, name):
    spec, ending = ENDINGS[name]
    await load_objects(olm, waiting((bundle("1.0.0"), bundle("2.0.0", **spec)), namespace=name))
    async with app_on_cluster(plane, namespace=name).run_test(size=SIZE) as pilot:
        await select(pilot, "2.0.0")
        await pilot.press("a")
        blocks = (await checked(pilot)).query_one(Details).blocks
        assert ending in blocks[-1].title
        assert "when run" not in str(blocks[-1]).lower()
        assert any(block.tone == "good" for block in blocks) == (name == "clear")
