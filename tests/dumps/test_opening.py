"""`--from` on trees, archives and pipes, whole and damaged."""

import io
import json
import random
import shlex
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube import dump_files
from kubyl_kube.documents import parse, to_yaml, unpack_lists
from kubyl_kube.dump import Dump
from kubyl_kube.dump_files import read_dump
from kubyl_kube.dump_objects import without_labelled
from kubyl_kube.errors import BadInput, NotInDump
from kubyl_kube.kinds import CONFIG_MAPS, DEPLOYMENTS, SECRETS
from kubyl_kube.selectors import matches, needed_words
from kubyl_kube.source import PartlyRead
from kubyl_tui.cli import main
from kubyl_tui.olm.kinds import CSVS, OPERATOR_CONDITIONS, SUBSCRIPTIONS
from kubyl_tui.shell import opening
from kubyl_tui.shell.opening import open_dump
from tests.dumps.gathers import CSV, FORMS, OLM, ROOT, copy_of, gather, packed, path_of
from tests.review.invented import thing
from tests.support.shared import corpus
from tests.support.terminal import OnTerminal


@pytest.fixture
def run(capsys):
    def command(*args):
        return main(list(map(str, args))), *capsys.readouterr()

    return command


def names(output):
    return sorted(row["name"] for row in json.loads(output))


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("form", FORMS[1:])
def test_an_archive_reads_as_its_folder(tmp_path, run, monkeypatch, form, piped):
    archive, folder = packed(gather(), form, tmp_path), packed(gather(), "folder", tmp_path)
    for command in ["get", "operators"], ["review", "kiln"], ["doctor"]:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(archive.read_bytes())))
        expected = run(*command, "--from", folder, "-o", "json")
        assert (expected[0], expected[2]) == (0, "")
        assert run(*command, "--from", "-" if piped else archive, "-o", "json") == expected


REAL = {
    "must-gather-aws": ("catalogs", 4, 0),
    "must-gather-metal": ("subscriptions", 2, 0),
    "insights": ("subscriptions", 1, 0),
    "installplans": ("installplans", 1, 0),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [*REAL, "subscriptions"])
def test_real_dumps_open(tmp_path, run, name, form):
    folder = corpus(f"dumps/{name}")
    files = {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*.*") if f.is_file()}
    path = packed(files, form, tmp_path)
    tab, count, expected = REAL.get(name, ("subscriptions", 0, 2))
    status, out, said = run("get", tab, "--from", path, "-o", "json")
    if not count:  # They are of several clusters, and share names.
        objects = [parse(content, file)[0]["metadata"] for file, content in files.items()]
        count = len({(each["namespace"], each["name"]) for each in objects})
        assert "mixes clusters" in said
    assert (status, len(names(out))) == (expected, count)
    assert run("doctor", "--from", path)[0] in (0, 1)


@pytest.mark.parametrize("form", ["folder", "tar.gz", "zip"])
async def test_only_what_is_asked_for_is_parsed(tmp_path, monkeypatch, form):
    files, parsed, objects_in = gather(), [], dump_files.objects_in
    copy = copy_of(parse(files[CSV], "")[0], "elsewhere")
    ours = thing("apps/v1", "Deployment", "ours", "a", metadata={"labels": {"olm.owner": "kiln"}})
    others = [copy, ours, thing("apps/v1", "Deployment", "theirs", "a", spec={})]
    files |= {path_of(obj): to_yaml(obj).encode() for obj in others}

    def spied(text, name):
        parsed.append(name.rpartition("/")[2])
        return objects_in(text, name)

    monkeypatch.setattr(dump_files, "objects_in", spied)
    dump = open_dump(packed(files, form, tmp_path))
    assert len(await dump.list_all(CSVS)) == 1
    assert await dump.list_all(DEPLOYMENTS, labels="olm.owner") == [ours]
    assert parsed == ["works.yaml", "kiln.v1.0.0.yaml", "ours.yaml"]
    assert len(await dump.list_all(DEPLOYMENTS)) == 2
    assert (dump.skipped, dump.is_complete(CSVS)) == ([], False)
    assert dump.taken_at.replace(microsecond=0) == datetime(2027, 3, 1, 12, tzinfo=UTC)
    with pytest.raises(NotInDump):
        await dump.list_all(SECRETS)


def test_without_a_timestamp_the_latest_past_time_is_taken():
    status = {"conditions": [{"lastTransitionTime": "2027-01-02T00:00:00Z"}, {"lastUpdateTime": 7}]}
    obj = thing("v1", "X", "a", status=status | {"certsRotateAt": "2029-01-01T00:00:00Z"})
    assert Dump([obj]).taken_at == datetime(2027, 1, 2, tzinfo=UTC)


async def test_a_must_gather_gives_the_api_servers_version(tmp_path):
    versions = [{"name": "operator", "version": "4.20.1"}]
    versions.append({"name": "kube-apiserver", "version": "1.33.5"})
    operator = thing("config.openshift.io/v1", "ClusterOperator", "kube-apiserver")
    files = {path_of(operator): to_yaml(operator | {"status": {"versions": versions}}).encode()}
    assert await read_dump(packed(files, "zip", tmp_path)).server_version() == "v1.33.5"


async def test_a_folder_of_manifests_is_not_taken_for_a_must_gather(tmp_path):
    content = gather()[f"{OLM}/subscriptions/kiln.yaml"]
    dump = read_dump(packed({"namespaces/a/apps/operators/a.yaml": content}, "folder", tmp_path))
    assert len(await dump.list_all(SUBSCRIPTIONS)) == 1


DAMAGE = {"unparsable": b"a: [", "empty": b"", "an error": b"error: no\n", "binary": b"\xff\x00"}
DAMAGED = {
    "instance": f"{ROOT}/namespaces/other/example.com/kilns.yaml",
    "condition": f"{OLM}/operatorconditions/kiln.v1.0.0.yaml",
    "plan": f"{OLM}/installplans/install-3.yaml",
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("what", DAMAGED)
def test_a_damaged_file_never_gives_a_clean_review(tmp_path, run, what, damage):
    path = packed(gather() | {DAMAGED[what]: DAMAGE[damage]}, "tar", tmp_path)
    status, out, said = run("review", "kiln", "--from", path, "-o", "json")
    assert (status, json.loads(out)["verdict"]) == (1, "unchecked")
    assert DAMAGED[what].removeprefix(ROOT) in out
    assert DAMAGED[what].removeprefix(ROOT) in said


@pytest.mark.parametrize("name", [f"{OLM}/subscriptions/other.yaml", "more.yaml"])
def test_a_damaged_file_is_named_and_the_rest_is_shown(tmp_path, run, name):
    path = packed(gather() | {name: b"apiVersion: v1\nitems: [\n"}, "folder", tmp_path)
    name = name.removeprefix(ROOT)
    status, out, said = run("get", "operators", "--from", path, "-o", "json")
    assert (status, names(out), f"{name}: line 3" in said) == (2, ["kiln"], True)
    for command in ["doctor"], ["readiness", "--kubernetes", "1.35"]:
        status, out, said = run(*command, "--from", path)
        assert (status > 0, name in out + said) == (True, True)


async def test_damage_casts_doubt_only_on_what_the_file_could_hold(tmp_path):
    dump = read_dump(packed(gather() | {DAMAGED["condition"]: b"["}, "zip", tmp_path))
    with pytest.raises(PartlyRead):
        await dump.find(OPERATOR_CONDITIONS.ref("kiln.v1.0.0", "works"))
    assert len(await dump.list_all(SUBSCRIPTIONS)) == 1
    assert len(dump.skipped) == 1


async def test_one_misshapen_object_costs_only_itself(tmp_path):
    good, bad = thing("v1", "ConfigMap", "a"), thing("v1", "ConfigMap", "b", metadata={"labels": 1})
    (tmp_path / "a.json").write_text(json.dumps([good, bad]))
    with pytest.raises(PartlyRead, match=r"ConfigMap b: metadata\.labels") as raised:
        await read_dump(tmp_path / "a.json").list_all(CONFIG_MAPS)
    assert raised.value.objects == [good]


@pytest.mark.parametrize("form", FORMS[1:])
async def test_an_archive_cut_or_damaged_anywhere_never_passes_for_whole(tmp_path, form):
    path = packed(gather(), form, tmp_path)
    whole, expected = path.read_bytes(), read_dump(path).objects()
    end, chance = len(whole.rstrip(b"\0")), random.Random(1)
    versions = [whole[:cut] for cut in range(0, end, 512 if form == "tar" else 97)]
    if form in ("tar.gz", "tar.xz"):  # The others have no checksum over everything.
        places = chance.sample(range(end), 30)
        versions += [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in places]
    for content in versions:
        path.write_bytes(content)
        try:
            dump = read_dump(path)
        except BadInput as error:
            assert path.name in str(error)
        else:
            assert dump.objects() == expected or dump.skipped


def test_a_dangling_link_is_named(tmp_path):
    folder = packed(gather(), "folder", tmp_path)
    (folder / "gone.yaml").symlink_to("nowhere")
    assert read_dump(folder).skipped == [f"{folder}/gone.yaml: No such file or directory"]


LABELS = st.dictionaries(st.sampled_from(["a", "copy", "copy.not", "z"]), st.sampled_from("ab"))
OBJECTS = st.builds(
    lambda labels, note, inner: thing(
        "v1", "X", "x", metadata={"labels": labels, "annotations": note}, spec={"labels": inner}
    ),
    LABELS,
    LABELS | st.just({"note": "\nmetadata:\n  labels:\n    copy: a\n"}),
    LABELS,
)


@given(st.lists(OBJECTS, min_size=1, max_size=4), st.booleans(), st.sampled_from(["\n", "\r\n"]))
def test_copies_are_dropped_from_the_text_and_nothing_else_is(objects, listed, newline):
    objects = objects if listed else objects[:1]
    text = to_yaml({"apiVersion": "v1", "kind": "List", "items": objects} if listed else objects[0])
    trimmed = without_labelled(text.replace("\n", newline).encode(), "copy")
    kept = [obj for obj in objects if "copy" not in obj["metadata"]["labels"]]
    assert list(unpack_lists(parse(trimmed, "a"))) == kept
    assert not listed or trimmed.count(b"\n") == text.count("\n")


SELECTORS = ["a", "!a", "a=b", "a==b", "a!=b", "a in (a, b),z", "a notin (a)", "copy=a,!z"]


@given(OBJECTS, st.sampled_from(SELECTORS))
def test_an_object_that_matches_has_the_words_that_files_are_searched_for(obj, selector):
    if matches(obj, selector):
        assert all(word in to_yaml(obj) for word in needed_words(selector, ""))


def test_set_selectors():
    obj = thing("v1", "X", "x", metadata={"labels": {"a": "b", "z": "a"}})
    passed = [selector for selector in SELECTORS if matches(obj, selector)]
    assert passed == ["a", "a=b", "a==b", "a in (a, b),z", "a notin (a)"]


def test_progress_is_drawn_on_a_terminal_and_then_erased(tmp_path, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(opening, "QUIET_SECONDS", 0)
    open_dump(packed(gather() | {"a.log": bytes(2**18)}, "tar", tmp_path))
    assert "░" in terminal.getvalue()
    assert terminal.getvalue().endswith("\r\x1b[K")


def test_the_app_takes_keys_while_its_dump_is_piped_in(tmp_path):
    path = packed(gather() | {f"{OLM}/subscriptions/other.yaml": b"["}, "tar.gz", tmp_path)
    script = (
        f"cat {shlex.quote(str(path))} | exec {shlex.quote(sys.executable)} -m kubyl_tui --from -"
    )
    with OnTerminal(["sh", "-c", script]) as app:
        app.expect(r"other\.yaml")
        app.type("3")
        app.expect("install-2")
        app.type("\x03")
        assert app.wait() == 0


@pytest.mark.parametrize("form", ["folder", "tar", "zip"])
@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("namespaces/works/subscriptions.operators.coreos.com/redis.yaml", "alone"),
        ("namespaces/works/operators.coreos.com/subs.yaml", "alone"),
        ("namespaces/works/operators.coreos.com/subs.yaml", "typed list"),
        ("namespaces/works/operators.coreos.com/subscriptions/renamed.yaml", "alone"),
        ("namespaces/moved/operators.coreos.com/subscriptions/redis.yaml", "alone"),
        ("namespaces/works/operators.coreos.com/operatorgroups.yaml", "list"),
        ("namespaces/works/operators.coreos.com/operatorgroups/works.yaml", "documents"),
    ],
)
async def test_a_path_that_only_looks_like_ocs_hides_nothing(tmp_path, form, name, how):
    redis = thing(SUBSCRIPTIONS.api_version, SUBSCRIPTIONS.kind, "redis", "works")
    group = thing("operators.coreos.com/v1", "OperatorGroup", "works", "works")
    typed = {"apiVersion": redis["apiVersion"], "kind": "SubscriptionList", "items": [redis]}
    text = {
        "alone": to_yaml(redis),
        "typed list": to_yaml(typed),
        "list": to_yaml({"apiVersion": "v1", "kind": "List", "items": [group, redis]}),
        "documents": f"{to_yaml(group)}---\n{to_yaml(redis)}",
    }[how]
    dump = read_dump(packed({name: text.encode()}, form, tmp_path))
    assert await dump.get(SUBSCRIPTIONS.ref("redis", "works")) == redis


async def test_a_gathered_file_that_is_cut_within_a_line_is_damaged(tmp_path):
    made = {"creationTimestamp": "2027-01-02T00:00:00Z", "uid": "1"}
    csv = thing(CSVS.api_version, CSVS.kind, "a", "works", metadata=made, spec={"version": "1.0.0"})
    whole = to_yaml(csv | {"status": {"message": "it is not well", "phase": "Failed"}}).encode()
    for cut in range(1, len(whole)):
        if not whole[:cut].endswith(b"\n"):
            with pytest.raises(PartlyRead, match=r"a\.yaml"):
                dump = read_dump(packed({path_of(csv): whole[:cut]}, "zip", tmp_path))
                await dump.list_all(CSVS)


@pytest.mark.parametrize("form", ["folder", "tar", "zip"])
def test_an_archive_within_is_named_when_there_is_nothing_else(tmp_path, form):
    with pytest.raises(BadInput, match=r"open the archive inside.*inner\.tar\.gz"):
        read_dump(packed({"case/inner.tar.gz": b"", "case/notes.txt": b""}, form, tmp_path))
