"""What `--accept` takes, and the file of accepted findings."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.errors import BadInput
from kubyl_tui.cli import main
from kubyl_tui.domain.findings import Section, Unread
from kubyl_tui.domain.validation import Validator
from kubyl_tui.features.review.acceptance import (
    Acceptance,
    Accepted,
    add_acceptances,
    read_acceptances,
)
from kubyl_tui.features.review.report import OperatorReview
from tests.review.invented import (
    TEXT,
    bundle,
    crd,
    instance,
    record,
    reviewed,
    rule,
    version,
    waiting,
    write_bundle,
)
from widgets.plain import plain

ID = "kiln/rbac-gained/3f9a61c07be2"
ENTRY = f'[[accepted]]\nid = "{ID}"\nreason = "needed"\n'


def gaining(package, verbs="get"):
    new = bundle("2.0.0", package=package, cluster=[rule(verbs, "secrets")])
    return bundle("1.0.0", package=package), new


async def test_an_id_accepts_one_operators_finding_and_lapses_when_that_grows():
    both = await reviewed(waiting(gaining("kiln"), gaining("loom")))
    accepted = Accepted.from_flag(",".join(c.id for c in both.concerns if c.operator == "kiln"))
    assert [each.operator for each in accepted.left_in(both)] == ["loom"]
    assert accepted.left_in(await reviewed(waiting(gaining("kiln"), namespace="elsewhere"))) == []
    grown = await reviewed(waiting(gaining("kiln", "get list")))
    assert len(accepted.left_in(grown)) == 1
    assert ["it differs from kiln/" in each for each in accepted.remarks([grown])] == [True]


async def test_nothing_accepts_a_blocker():
    review = await reviewed(waiting((bundle("1.0.0"), bundle("2.0.0", minKubeVersion="99.0.0"))))
    accepted = Accepted.from_flag(f"warning,unchecked,{review.concerns[0].id}")
    assert accepted.objection(review) == "the plan is blocked"


async def test_no_finding_quotes_a_credential_into_a_ticket_or_a_file_for_git():
    strict = record(adminPassword=TEXT | {"minLength": 12}, glaze=TEXT | {"pattern": "^tin$"})
    old = bundle("1.0.0", crd(version(spec=record(adminPassword=TEXT, glaze=TEXT))))
    objects = waiting((old, bundle("2.0.0", crd(version(spec=strict)))))
    review = await reviewed([*objects, instance("one", adminPassword="hunter2", glaze="ash")])
    said = " ".join(each.message for each in review.findings if each.check == "instance-invalid")
    assert ("hunter2" in said, "shorter than 12" in said, '"ash"' in said) == (False, True, True)


def test_what_could_not_be_checked_is_accepted_for_one_version_only():
    doubt = Unread("403").finding(Section.INSTANCES, "instances", "kilns", "the instances")

    def id_for(target):
        review = OperatorReview(SimpleNamespace(version=target), [], [doubt])
        return replace(review).findings[0].id("kiln")

    assert id_for("2.0.0") == id_for("2.0.0") != id_for("3.0.0")


def test_no_finding_quotes_an_environment_variable():
    schema = record(env={"type": "array", "items": record(value=TEXT)})
    (found,) = Validator(schema).violations({"env": [{"value": 80551234}]})
    assert found.field == "env[0].value" and "80551234" not in found.problem


def test_comparing_bundles_takes_the_id_that_it_prints(tmp_path, capsys):
    old, new = (write_bundle(tmp_path / str(n), files) for n, files in enumerate(gaining("kiln")))
    argv = ["review", "--bundles", str(old), str(new), "-o", "json"]
    assert main(argv) == 1
    id = capsys.readouterr().out.partition('"id": "')[2].partition('"')[0]
    assert (main([*argv, "--accept", id]), main([*argv, "--accept", ID])) == (0, 1)


BAD_FILES = {
    "": "which starts: format = 1",
    ENTRY: "which starts: format = 1",
    "format = true": "which starts: format = 1",
    "format = 2\nnews = 1": "upgrade kubyl-tui",
    "format: 1": "is not TOML",
    "format = 1\nacepted = []": "unknown key 'acepted'",
    "format = 1\naccepted = ['x']": r"must start with \[\[accepted",
    f"format = 1\n{ENTRY}expires = 2027-01-01": "entry 1 has the key 'expires'",
    f"format = 1\n{ENTRY}{ENTRY.replace('needed', ' ')}": "entry 2 needs a reason",
    f"format = 1\n{ENTRY.replace(ID, 'warning')}": "needs the id of a finding",
    f"format = 1\n{ENTRY}by = 7": "by must be text",
}


@pytest.mark.parametrize("text", BAD_FILES)
def test_a_bad_file_is_refused_and_never_written_to(tmp_path, text):
    (file := tmp_path / "accept.toml").write_text(text)
    with pytest.raises(BadInput, match=BAD_FILES[text]):
        Accepted.from_flag(f"warning,@{file}")
    if text:
        with pytest.raises(BadInput):
            add_acceptances(file, [Acceptance(ID, "needed")])
        assert file.read_text() == text


@pytest.mark.parametrize("flag", ["blocker", "warnings", "kiln/rbac-gained", "@", "@/no/file"])
def test_a_bad_flag_is_refused(flag):
    with pytest.raises(BadInput):
        Accepted.from_flag(flag)


@given(reason=st.text(min_size=1).filter(lambda text: plain(text).strip()), crlf=st.booleans())
def test_adding_keeps_what_is_there_and_reads_back(tmp_path_factory, reason, crlf):
    file = tmp_path_factory.getbasetemp() / "accept.toml"
    before = f"format = 1\n{ENTRY}# no line end".replace("\n", "\r\n" if crlf else "\n").encode()
    file.write_bytes(before)
    other = ID.replace("kiln", "loom")
    add_acceptances(file, [Acceptance(ID, "again"), Acceptance(other, reason)])
    assert file.read_bytes().startswith(before)
    assert read_acceptances(file) == [Acceptance(ID, "needed"), Acceptance(other, plain(reason))]
