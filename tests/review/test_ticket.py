"""The page for a change ticket."""

import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kubyl_tui.arguments import parse_args
from kubyl_tui.features.review import output
from kubyl_tui.features.review.acceptance import Acceptance, Accepted
from kubyl_tui.features.review.folders import read_bundle, review_bundles
from kubyl_tui.features.review.markdown import code_in_table, prose, table
from kubyl_tui.features.review.record import ApprovalOutcome, Ending, PlanRecord
from kubyl_tui.features.review.ticket import ticket
from tests.review.invented import bundle, crd, page_of, reviewed, rule, version, waiting
from tests.review.showcase import showcase
from tests.support.screens import NOW
from tests.support.shared import corpus

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


async def gaining(*rules):
    return await reviewed(waiting((bundle("1.0.0"), bundle("2.0.0", cluster=rules))))


async def test_one_review():
    review = await reviewed(showcase())
    page = ticket([PlanRecord("eu", review, prod=True)], now=NOW)
    assert page.startswith("# Upgrade review: blocked") and "2027-03-01 12:00 UTC" in page
    assert "| kiln | stable | 1.4.0 | 2.0.0 | blocked | eu (PROD) | works/install-2 |" in page
    assert "| glaze | stable | not installed | 0.3.0 | blocked |" in page
    assert all(concern.id in page for concern in review.concerns)
    assert "OLM does not roll back" in page and "`startingCSV` set to `kiln.v1.4.0`" in page
    assert "To remove `glaze`" in page and "container manager" not in page
    whole = ticket([PlanRecord("eu", review, prod=True)], now=NOW, details=True)
    assert whole.startswith(page) and "container manager" in whole


async def test_many_clusters_with_an_acceptance_and_a_rollout():
    secrets, shell = rule("get", "secrets"), rule("create", "pods/exec")
    usual, wider = await gaining(secrets), await gaining(secrets, shell)
    (known,) = usual.concerns
    accepted = Accepted({known.id: Acceptance(known.id, "Reads TLS keys", by="ada")})
    done = ApprovalOutcome(Ending.HEALTHY, "", "grace", NOW, NOW + timedelta(minutes=2))
    left = ApprovalOutcome(Ending.NOT_APPROVED, "a finding is not accepted")
    records = [PlanRecord("dev", usual, outcome=done), PlanRecord("eu", wider, outcome=left)]
    page = ticket(records, accepted, now=NOW)
    assert page.startswith("# Upgrade rollout: 1 healthy, 1 not approved")
    assert "| 2.0.0 | risky | dev, eu |" in page
    assert "| grace | 2027-03-01 12:00 UTC | **healthy** | 2027-03-01 12:02 UTC |" in page
    open_part, _, accepted_part = page.partition("## Accepted")
    assert (
        "for kiln on eu\n" in open_part and "pods/exec" in open_part and known.id not in open_part
    )
    assert "for kiln on dev, eu\n" in accepted_part and "by ada: Reads TLS keys" in accepted_part
    assert "Until an InstallPlan is approved" in page
    assert "Until an InstallPlan is approved" not in ticket(records[:1], now=NOW)


async def test_a_cluster_that_was_not_read_is_never_clean():
    for records in ([], [PlanRecord("dev", await gaining())]):
        page = ticket(records, now=NOW, unread={"eu": "connection refused"})
        assert page.startswith("# Upgrade review: unchecked") and "`eu`: connection refused" in page


@pytest.mark.parametrize("known_before", [True, False])
async def test_a_new_storage_version_closes_the_way_back(known_before):
    old = crd(version("v1"), *([version("v2", storage=False)] if known_before else []))
    new = crd(version("v1", storage=False), version("v2"))
    page = page_of(await reviewed(waiting((bundle("1.0.0", old), bundle("2.0.0", new)))))
    assert ("storage version of `kilns.example.com`" in page) != known_before


def test_strimzi_fits_a_page_and_its_details_have_every_id():
    folder = corpus("bundles/strimzi-kafka-operator")
    review = review_bundles(read_bundle(folder / "0.51.0"), read_bundle(folder / "1.0.0"))
    assert len(page_of(review, details=False).split()) < 600
    whole = page_of(review)
    assert all(concern.id in whole for concern in review.concerns)


PIECES = [*"\\`*_[]()<>|&~#!$ \nx", "@a", "http://b", "<b>", "&amp;"]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_cluster_text_stays_text_in_its_cell(text):
    lines = table(("A", "B", "C"), [(f"a {prose(text)} a", code_in_table(text), "end")])
    cells = [token for token in MARKDOWN.parse("\n".join(lines)) if token.type == "inline"][3:]
    assert [cell.content for cell in cells[2:]] == ["end"]
    assert {part.type for cell in cells for part in cell.children} <= {"text", "code_inline"}
    assert not any("@" in part.content for part in cells[0].children if part.type == "text")


def test_details_are_refused_where_they_would_be_ignored(capsys):
    with pytest.raises(SystemExit):
        parse_args(["review", "kiln", "--details"])
    assert "without -o markdown does not take --details" in capsys.readouterr().err


async def test_text_wraps_with_a_hanging_indent_only_where_a_width_is_known(monkeypatch):
    review = await reviewed(showcase())
    unwrapped = output.as_text(review)
    monkeypatch.setenv("COLUMNS", "80")
    wrapped = output.as_text(review)
    assert wrapped.split() == unwrapped.split()
    assert max(map(len, wrapped.splitlines())) <= 80 < max(map(len, unwrapped.splitlines()))
    assert re.search(r"^✗ Kiln works/anagama spec.shelves: .*\n  \w", wrapped, re.MULTILINE)
    assert wrapped.index("▲ RBAC") < wrapped.index("✗ Kiln")
