"""`dump` on a real API server: the file answers as the cluster did, and holds no credential."""

import asyncio
import gzip
import json
import re
import stat
from datetime import UTC, datetime

import pytest

from kubyl_kube.client import Client
from kubyl_kube.documents import read_file
from kubyl_kube.dump_files import read_dump
from kubyl_kube.errors import ApiError, NotInDump, NotServed
from kubyl_kube.feed import Query
from kubyl_kube.kinds import CONFIG_MAPS, SECRETS
from kubyl_tui.cli import main
from kubyl_tui.domain.masking import LAST_APPLIED
from kubyl_tui.features.dumps import allow_list
from kubyl_tui.features.dumps.collecting import Recorder, take_dump
from kubyl_tui.olm.kinds import CSVS, SUBSCRIPTIONS
from kubyl_tui.olm.platform import CLUSTER_VERSIONS
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.session import fill
from reconciler.api import OBJECT_SETS
from tests.dumps.planted import FORMS, MESSAGES, encoded, secret, traces_in
from tests.review.invented import (
    TEXT,
    bundle,
    crd,
    instance,
    only,
    record,
    rule,
    thing,
    version,
    waiting,
)
from tests.revisions.samples import content
from tests.support.cluster import kubectl, kubyl

CANARY = "canaryword"
ENCODED = encoded(CANARY)
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
RBAC = "rbac.authorization.k8s.io"


def leaky_operator():
    """A waiting upgrade with the canary in every place where a credential is found."""
    schema = version(spec=record(password=TEXT, url=TEXT, free=ANYTHING))
    env = [{"name": "DSN", "value": CANARY}]
    pod = {"initContainers": [{"name": "a", "image": "a", "env": env, "args": ["--token", CANARY]}]}
    shipped = secret(CANARY)
    examples = {"alm-examples": json.dumps([shipped])}
    old = bundle("1.0.0", crd(schema), pod=pod, annotations=examples)
    objects = waiting((old, bundle("2.0.0", crd(schema), shipped, pod=pod)))
    subscription = only(objects, "Subscription")
    subscription["spec"]["config"] = {"env": env}
    subscription["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(subscription)}
    inline = {"version": "v1", "kind": "BundleSecret", "name": "inline"}
    inline["manifest"] = json.dumps({"metadata": {"name": "inline"}, "data": {"a": ENCODED}})
    only(objects, "InstallPlan")["status"]["plan"].append(
        {"resolving": "kiln.v2.0.0", "resource": inline}
    )
    release = thing("v1", "Secret", "sh.helm.release.v1.a.v1", "works", data={"release": ENCODED})
    release["metadata"]["labels"] = {"owner": "helm", "name": "a"}
    subscription["metadata"]["annotations"] |= {"copy": FORMS["zipped"]}
    conditions = [{"type": name, "status": "True", "message": m} for name, m in MESSAGES.items()]
    subscription["status"]["conditions"] = conditions
    free = {str(number): place for number, place in enumerate(FORMS.values())}
    kiln = instance("a", password=CANARY, url=f"db://me:{CANARY}@db/a", free=free)
    return [*objects, release, kiln, leaky_revision()]


def leaky_revision():
    spec = content(a=[secret(CANARY)]) | {
        "group": "leaky",
        "revision": 1,
        "lifecycleState": "Active",
    }
    return thing(OBJECT_SETS.api_version, OBJECT_SETS.kind, "leaky-1", spec=spec)


def picky_operator():
    """Its instance breaks the new schema only in a value that a dump must hide."""
    lax = crd(version(spec=record(password=TEXT)), kind="Vault")
    strict = crd(version(spec=record(password=TEXT | {"maxLength": 19})), kind="Vault")
    hooks = [{"type": "ValidatingAdmissionWebhook", "generateName": "a", "deploymentName": "vault"}]
    move = (
        bundle("1.0.0", lax, package="vault", webhookdefinitions=hooks),
        bundle("2.0.0", strict, package="vault"),
    )
    return [*waiting(move, namespace="picky"), instance("a", "Vault", "picky", password=CANARY * 2)]


def stuck_operator():
    spec = {"name": "absent", "source": "nowhere", "sourceNamespace": "stuck"}
    subscription = thing(
        SUBSCRIPTIONS.api_version, SUBSCRIPTIONS.kind, "absent", "stuck", spec=spec
    )
    copy = thing(CSVS.api_version, CSVS.kind, "copied.v1.0.0", "stuck")
    copy["metadata"]["labels"] = {"olm.copiedFrom": "operators"}
    unrelated = thing("v1", "ConfigMap", "unrelated", "stuck")
    return [thing("v1", "Namespace", "stuck"), subscription, copy, unrelated]


def one_namespace_user():
    groups = "operators.coreos.com packages.operators.coreos.com"
    role = {"apiGroup": RBAC, "kind": "Role", "name": "tenant"}
    subjects = [{"apiGroup": RBAC, "kind": "User", "name": "tenant"}]
    return [
        thing(f"{RBAC}/v1", "Role", "tenant", "caching", rules=[rule("get list", "*", groups)]),
        thing(f"{RBAC}/v1", "RoleBinding", "tenant", "caching", roleRef=role, subjects=subjects),
    ]


@pytest.fixture(scope="module")
def cluster(plane):
    """The flags that reach a filled cluster."""

    async def load():
        client = Client.connect(plane.target)
        await fill(plane)
        more = leaky_operator() + picky_operator() + stuck_operator() + one_namespace_user()
        await load_objects(client, more, apply=True)
        await client.close()

    asyncio.run(load())
    return ["--kubeconfig", str(plane.kubeconfig)]


@pytest.fixture(scope="module")
def saved(cluster, tmp_path_factory):
    file = tmp_path_factory.mktemp("saved") / "cluster.json.gz"
    assert main(["dump", str(file), *cluster]) == 0
    return file


COVERAGE = re.compile(r'(?m)^  "rehearsal": \{\n(    .*\n)*  \},\n|^.* writes rehearsed.*\n')
"""Only a cluster can be sent dry runs, so this part of a review differs."""


@pytest.fixture
def run(capsys):
    def command(*args):
        capsys.readouterr()
        status, (out, err) = main(list(map(str, args))), capsys.readouterr()
        return status, COVERAGE.sub("", out), err

    return command


REVIEWED = ["pantry", "granary", "semaphore"]
TABS = ["operators", "subscriptions", "installplans", "catalogs", "revisions", "hub"]
COMMANDS = [
    *(f"review {package}" for package in REVIEWED),
    *(f"get {tab}" for tab in TABS),
    "get operators -n caching",
    "doctor",
    "doctor -n stuck",
    "readiness --kubernetes 1.99",
    "readiness --openshift 4.99",
    "readiness --olm-v1",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_dump_answers_as_the_cluster_does(cluster, saved, run, command):
    status, live, _ = run(*command.split(), "-o", "json", *cluster)
    assert status < 2
    assert json.loads(live)
    live = re.sub(r'(?<="message": ")(\d+|\\"\w+\\")(?= is .* schema\))', "The value", live)
    assert run(*command.split(), "-o", "json", "--from", saved)[:2] == (status, live)


def test_a_dump_cannot_tell_what_a_shipped_secret_replaces(cluster, saved, run):
    live, dumped = (
        json.loads(run("review", "kiln", "-o", "json", *source)[1])["findings"]
        for source in (cluster, ["--from", saved])
    )
    assert [each for each in live if each not in dumped] == []
    extra = {(each["level"], each["check"]) for each in dumped if each not in live}
    assert extra == {("unchecked", "object-overwritten")}


def test_a_refusal_is_saved_as_a_refusal(cluster, run, tmp_path):
    tenant, file = [*cluster, "--as", "tenant", "-n", "caching"], tmp_path / "tenant.yaml"
    status, _, said = run("dump", file, *tenant)
    assert (status, "Not saved: ConfigMap: 403" in said) == (1, True)
    for command in ["review", "pantry"], ["doctor"], ["get", "operators"]:
        assert (
            run(*command, "-o", "json", "--from", file)[:2]
            == run(*command, "-o", "json", *tenant)[:2]
        )
    assert (
        json.loads(run("review", "pantry", "-o", "json", "--from", file)[1])["verdict"]
        == "unchecked"
    )
    assert run("get", "operators", "-n", "databases", "--from", file)[0] == 2


def test_no_credential_is_saved(saved):
    text = gzip.decompress(saved.read_bytes()).decode()
    assert not traces_in(text)
    assert ENCODED not in text
    assert "binaryData" not in text  # Nothing hides in a zipped value either.
    assert all(name in text for name in ("shipped", "DSN", "leaky-1", "Invalid value"))
    assert "sh.helm.release" not in text
    assert "unrelated" not in text
    assert "copied.v1.0.0" not in text
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


async def test_a_refusal_is_searched_for_credentials_too(client, cluster, monkeypatch):
    async def refused(ref):
        raise ApiError(500, "InternalError", MESSAGES["patch"])

    monkeypatch.setattr(client, "find", refused)
    taken = await take_dump(client, "works", lambda *progress: None)
    assert "Invalid value" in json.dumps(taken.document)
    assert not traces_in(json.dumps([taken.document, taken.gaps]))


async def test_an_object_too_deep_to_read_back_costs_only_its_kind(plane, cluster, tmp_path):
    deep = instance("deep", free=json.loads('{"a":' * 400 + "1" + "}" * 400))
    (tmp_path / "deep.json").write_text(json.dumps(deep))
    await kubectl(plane, "create", "-f", tmp_path / "deep.json")
    try:
        written = await kubyl("dump", tmp_path / "dump.json", "-n", "works", *cluster)
    finally:
        await kubectl(plane, "delete", "-f", tmp_path / "deep.json")
    assert "Not saved: Kiln: nested more than 200" in written.stderr
    assert await read_dump(tmp_path / "dump.json").list_all(SUBSCRIPTIONS, "works")


def test_a_fault_in_a_masked_value_is_found_and_not_quoted(
    cluster, saved, run, tmp_path, monkeypatch
):
    # The dump must hide the value whether or not its field is named like a credential.
    monkeypatch.setattr("kubyl_tui.domain.validation._CREDENTIAL", re.compile("$^"))

    def review(*source):
        return run("review", "vault", "-o", "json", *source)[1]

    live, expected = review(*cluster), "is longer than 19 characters"
    assert json.loads(live)["verdict"] == "blocked"
    assert f'\\"{CANARY * 2}\\" {expected}' in live
    assert review("--from", saved) == live.replace(f'\\"{CANARY * 2}\\"', "The value")
    # In a folder the index does not count, and the judgement still does.
    (tmp_path / saved.name).write_bytes(saved.read_bytes())
    (tmp_path / "more.json").write_text(json.dumps(thing("v1", "Namespace", "more")))
    assert f"The value {expected}" in review("--from", tmp_path)


def test_one_flag_keeps_the_values(cluster, run, tmp_path):
    file = tmp_path / "whole.json"
    status, _, said = run("dump", file, "--keep-values", *cluster)
    assert (status, "passwords" in said, "masked-" in file.read_text()) == (0, True, False)
    assert len(traces_in(file.read_text())) >= 64
    assert "sh.helm.release" not in file.read_text()
    assert run("review", "vault", "--from", file)[:2] == run("review", "vault", *cluster)[:2]


def test_a_review_that_masking_would_change_is_unchecked(cluster, run, tmp_path, monkeypatch):
    monkeypatch.delitem(allow_list.KEPT, f"{CSVS.kind}.{CSVS.group}")
    status, _, said = run("dump", tmp_path / "a.json", "-n", "picky", *cluster)
    assert (status, "Not saved: the manifests of InstallPlan install-2" in said) == (1, True)
    review = run("review", "vault", "-o", "json", "--from", tmp_path / "a.json")[1]
    assert json.loads(review)["verdict"] == "unchecked"


async def test_a_list_of_metadata_does_not_stand_in_for_whole_objects(client, cluster):
    recorder = Recorder(client, "v1.34.0")
    await recorder.listed(Query(SUBSCRIPTIONS, "works", metadata_only=True))
    [subscription] = await recorder.listed(Query(SUBSCRIPTIONS, "works"))
    assert subscription["spec"]["name"] == "kiln"
    assert [read.metadata_only for read in recorder.answers] == [False]


async def test_the_index_says_what_was_listed(saved, client):
    dump = read_dump(saved)
    assert await dump.server_version() == await client.server_version()
    assert 0 <= (datetime.now(UTC) - dump.taken_at).total_seconds() < 3600
    assert dump.is_complete(SUBSCRIPTIONS)
    assert await dump.find(SUBSCRIPTIONS.ref("other", "works")) is None
    assert not dump.is_complete(SECRETS)
    assert not dump.is_complete(CONFIG_MAPS)
    with pytest.raises(NotInDump):
        await dump.find(CONFIG_MAPS.ref("never-read", "works"))
    with pytest.raises(NotServed):
        await dump.find(CLUSTER_VERSIONS.ref("version"))


def test_an_edited_dump_is_not_taken_for_complete(saved, run, tmp_path):
    [document] = read_file(saved)
    document["items"] = [o for o in document["items"] if o["metadata"].get("namespace") != "stuck"]
    (tmp_path / "edited.json").write_text(json.dumps(document))
    assert not read_dump(tmp_path / "edited.json").is_complete(SUBSCRIPTIONS)
    status, out, said = run("get", "operators", "--from", tmp_path / "edited.json")
    assert (status, "pantry" in out, "do not match its index" in said) == (2, True, True)


def test_a_later_format_is_refused(saved, run, tmp_path):
    [document] = read_file(saved)
    document["items"][0]["format"] = 3
    (tmp_path / "later.json").write_text(json.dumps(document))
    status, _, said = run("doctor", "--from", tmp_path / "later.json")
    assert (status, "format 3" in said) == (2, True)


def test_a_file_is_replaced_only_when_asked(cluster, run, tmp_path):
    file = tmp_path / "mine.json"
    file.write_text("precious")
    status, _, said = run("dump", file, *cluster)
    assert (status, "--force" in said, file.read_text()) == (2, True, "precious")
    assert run("dump", file, "--force", "-n", "caching", *cluster)[0] == 0
    assert read_dump(file).namespace == "caching"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_nothing_is_written_when_nothing_can_be_read(cluster, run, tmp_path):
    status, _, said = run("dump", tmp_path / "a.json", "--as", "nobody", *cluster)
    assert (status, "403" in said, list(tmp_path.glob("a.*"))) == (2, True, [])


async def test_a_dump_can_be_piped(cluster):
    written = await kubyl("dump", "-", "-n", "caching", *cluster)
    read = await kubyl("get", "operators", "--from", "-", "-o", "json", stdin=written.stdout)
    assert [row["name"] for row in json.loads(read.stdout)] == ["pantry"]
