"""docs/checks.md lists the checks that the source emits, and no others."""

import pytest

from scripts import checks

DEFINED = "class Finding:\n    level: str\n    check: str\n"
WAYS = {
    "an argument": "Finding('info', 'new')",
    "a keyword": "Finding('info', check='new')",
    "a constant": "NEW = 'new'\nFinding('info', NEW)",
    "a choice": "Finding('info', 'new' if odd else 'old')",
    "a helper": "def note(check): return Finding('info', check)\nnote('new')",
    "a tuple": "said, check = 'text', 'new'\nFinding(said, check)",
    "a generator": "def faults(): yield 'new', 1\nfor check, _ in faults(): Finding('info', check)",
}
OLD = {"Heading": {"old": ["A meaning"]}}


def disagreements(code):
    ids = checks.emitted({"features/doctor/a.py": f"{DEFINED}{code}"})["Doctor"]
    return list(checks.disagreements(ids, OLD))


def test_the_source_and_the_list_agree():
    assert checks.all_disagreements() == []


def test_the_page_is_current():
    assert checks.PAGE.read_text("utf-8") == checks.page(), "run: make checks"


@pytest.mark.parametrize("code", WAYS.values(), ids=WAYS)
def test_an_unlisted_check_is_found(code):
    [found] = disagreements(f"Finding('info', 'old')\n{code}")
    assert "emits new" in found


@pytest.mark.parametrize("file", ["features/helm/a.py", "features/new/ui/a.py", "shell/a.py"])
def test_no_file_is_passed_over(file):
    reports = checks.emitted({file: f"{DEFINED}Finding('info', 'new')"})
    assert [ids for ids in reports.values() if ids] == [{"new": file}]


def test_a_listed_check_must_be_emitted():
    assert disagreements("print('old')") == ["nothing emits old"]


def test_an_id_that_cannot_be_traced_is_not_passed_over():
    [found] = disagreements("Finding('info', 'old')\nFinding('info', table[key])")
    assert "cannot be traced" in found
