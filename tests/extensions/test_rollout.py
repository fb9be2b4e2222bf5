"""Changes made while a revision rolls out, on what a real operator-controller left behind."""

import pytest

from kubyl_kube.dump import Dump
from kubyl_tui.domain.findings import Unread
from kubyl_tui.features.extensions.review import review_change
from kubyl_tui.features.extensions.ui.reviewing import review_cards, verdict_card
from kubyl_tui.olm.v1.eligibility import Support
from kubyl_tui.olm.v1.extension import Extension
from tests.extensions.builders import bundle, catalog
from tests.support.shared import corpus, objects_at

GADGETS = "gadgets.dropper.example.com"


def offering(package):
    """1.1.0 replaces 1.0.0."""
    entries = [{"name": f"{package}.v1.0.0"}]
    entries += [{"name": f"{package}.v1.1.0", "replaces": f"{package}.v1.0.0"}]
    records = [
        {"schema": "olm.package", "name": package, "defaultChannel": "stable"},
        {"schema": "olm.channel", "package": package, "name": "stable", "entries": entries},
        *(bundle(version, package=package) for version in ("1.0.0", "1.1.0")),
    ]
    return [catalog(records)]


async def review(case, *, without="", catalogs=None):
    objects = objects_at(corpus(f"olm-v1/{case}.yaml.gz"))
    extensions = [each for each in objects if each["kind"] == "ClusterExtension"]
    obj = max(extensions, key=lambda each: len(each["status"]["activeRevisions"]))
    obj["spec"]["source"]["catalog"].pop("selector", None)
    extension, source = Extension(obj), Dump([o for o in objects if o["kind"] != without])
    return await review_change(
        source, extension, catalogs or offering(extension.package), Support.standard("")
    )


def checks(found):
    return {each.check for each in found.findings}


@pytest.mark.parametrize(
    ("case", "lost"),
    [("box-pin-back-crd-at-risk", [(GADGETS, 1)]), ("box-pin-back-ignored", [])],
)
@pytest.mark.parametrize("without", ["", "Secret"], ids=["manifests read", "manifests unread"])
async def test_pinning_back_does_not_stop_a_rollout(case, lost, without):
    found = await review(case, without=without)
    assert [(loss.crd, loss.instances) for loss in found.losses] == lost
    assert (found.start.version, found.verdict, found.needs_typing) == ("1.1.0", "blocked", True)
    assert "1.0.0 → 1.1.0 is rolling out" in str(verdict_card(found))
    assert "stays" not in str(review_cards(found))


async def test_a_rollouts_losses_need_no_catalog():
    found = await review("box-pin-back-crd-at-risk", catalogs=Unread("403"))
    assert [loss.crd for loss in found.losses] == [GADGETS]


async def test_revisions_that_cannot_be_read_give_no_all_clear():
    found = await review("box-pin-back-crd-at-risk", without="ClusterObjectSet")
    assert (found.verdict, found.needs_typing) == ("unchecked", True)
    assert "stays" not in str(review_cards(found))


async def test_a_first_install_finishes_before_the_new_version_is_looked_at():
    found = await review("box-first-install-new-version-ignored")
    first, then = verdict_card(found).lines
    assert "stillborn 1.0.0 is rolling out" in first
    assert then.startswith("After that: stillborn 1.0.0 → 1.1.0")


@pytest.mark.parametrize("case", ["box-unavailable", "box-crd-dropped", "box-pin-overrun"])
async def test_a_revision_that_has_succeeded_is_no_rollout(case):
    found = await review(case)
    assert found.rollout is None
    assert "rolling-out" not in checks(found)
