"""Storage, values, manifests and charts, with no cluster and no helm."""

import gzip
import io
import tarfile
from base64 import b64encode
from datetime import timedelta
from types import SimpleNamespace

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubyl_kube.dump import Dump
from kubyl_kube.errors import BadInput
from kubyl_kube.objects import Identity
from kubyl_tui.features.helm import cautions, values
from kubyl_tui.features.helm.charts import Chart, fetch_chart
from kubyl_tui.features.helm.comparison import compare
from kubyl_tui.features.helm.manifest import Manifest
from kubyl_tui.features.helm.operations import SLACK_SECONDS, Options, check_names
from kubyl_tui.features.helm.payload import MAX_BYTES, Payload
from kubyl_tui.features.helm.program import File, Helm, HelmError
from kubyl_tui.features.helm.repositories import add_repository
from kubyl_tui.features.helm.resources import ReleaseObject
from kubyl_tui.features.helm.subject import SUBJECT
from kubyl_tui.features.helm.ui.pane import PANE
from kubyl_tui.sandbox.sample_charts import CHARTS
from kubyl_tui.sandbox.sample_releases import release_json, stored
from kubyl_tui.shell.session import Session
from tests.helm.charts import gadget_crd
from tests.support.screens import NOW

TEXT = st.sampled_from(
    ["", "a", "[bold]x[/", "\x1b[2J", "世界", "1", "kind: [", "2027-01-01T00:00:00Z"]
)
SECRET = st.sampled_from(["s3cret-one", "s3cret-two", 3141592])
KEYS = st.sampled_from(["a", "b", "name", "value"])


def trees(leaves, keys=KEYS):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner),
        max_leaves=6,
    )


VALUES = st.dictionaries(KEYS, trees(SECRET | st.booleans() | st.none()))
ANYTHING = trees(TEXT | st.none() | st.integers(-1, 9))


def release(name="web", number=1, status="deployed", given=None, age=timedelta(0)):
    return release_json(
        CHARTS["guestbook 0.1.0"], "home", name, number, status, given or {}, NOW - age
    )


async def rows_of(objects):
    cache = Session(Dump(objects), "sample").new_cache()
    cache.now = lambda: NOW
    await SUBJECT.load(cache)
    return SUBJECT.rows(cache), SUBJECT.failures(cache)


async def test_only_the_highest_revision_is_read_and_a_stuck_one_comes_first():
    objects = [stored(release(number=9)) | {"data": {"release": "never read"}}]
    objects += [
        stored(release(number=10)),
        stored(release(), "configmap"),
        stored(release("young", status="pending-install", age=timedelta(minutes=2))),
        stored(release("zombie", status="pending-upgrade", age=timedelta(hours=1))),
    ]
    rows, failures = await rows_of(objects)
    fields = ("name", "driver", "revision", "version", "stuck")
    assert [tuple(SUBJECT.to_json(row)[field] for field in fields) for row in rows] == [
        ("zombie", "secret", 1, "0.1.0", True),
        ("web", "configmap", 1, "0.1.0", False),
        ("web", "secret", 10, "0.1.0", False),
        ("young", "secret", 1, "0.1.0", False),
    ]
    assert not failures
    assert all("data" not in PANE.documents(row)[0] for row in rows)


def packed(data):
    return b64encode(b64encode(gzip.compress(data, 1))).decode()


DAMAGE = {
    "not base64": (lambda: "!", "not base64"),
    "cut short": (lambda: packed(b"{}" * 99)[:32], "gzip"),
    "not JSON": (lambda: packed(b"hello"), "no release"),
    "too large": (lambda: packed(bytes(MAX_BYTES + 1)), "limit of 64 MiB"),
    "too deep": (
        lambda: packed(b'{"chart":{},"config":' + b'{"a":' * 900 + b"1" + b"}" * 901),
        "nested",
    ),
}


@pytest.mark.parametrize(("damage", "cause"), DAMAGE.values(), ids=DAMAGE)
async def test_a_damaged_release_keeps_its_row_and_says_so(damage, cause):
    bad = stored(release("bad")) | {"data": {"release": damage()}}
    rows, (failure,) = await rows_of([bad, stored(release("good"))])
    assert [SUBJECT.to_json(row)["version"] for row in rows] == [None, "0.1.0"]
    assert cause in failure


PLACES = [
    "info",
    "info.description",
    "info.last_deployed",
    "info.notes",
    "config",
    "manifest",
    "hooks",
]
PLACES += ["chart", "chart.metadata", "chart.metadata.version", "chart.values"]


@given(
    st.sampled_from(PLACES),
    st.sampled_from(["name", "version", "status", "modifiedAt"]),
    ANYTHING,
    TEXT,
)
async def test_one_odd_release_costs_its_own_row_at_most(place, label, value, text):
    odd = release("odd", status="uninstalling")
    parent, (*above, last) = odd, place.split(".")
    for step in above:
        parent = parent[step]
    obj, parent[last] = stored(odd), value
    obj["data"]["release"] = packed(orjson.dumps(odd))
    obj["metadata"]["labels"][label] = text
    rows, _ = await rows_of([obj, stored(release("good"))])
    assert "good" in [row.release.address.name for row in rows]
    for row in rows:
        assert PANE.details(SimpleNamespace(now=lambda: NOW), row)
        assert all(isinstance(column.text(row, NOW), str) for column in SUBJECT.columns)
    for pair in compare(Payload(release()), Payload(odd), "home").differing:
        assert pair.diff(reveal=False).title


@given(VALUES, VALUES)
def test_a_masked_diff_hides_every_value_and_no_change(old, new):
    differing = compare(Payload({"config": old}), Payload({"config": new}), "").differing
    assert bool(differing) == (old != new)
    for diff in (pair.diff(reveal=False) for pair in differing):
        assert diff.changes
        assert not [line for line in [*diff.old, *diff.new] if "s3cret" in line or "314" in line]


@settings(max_examples=60)
@given(VALUES, VALUES)
def test_nothing_is_dropped_by_adding_and_all_by_resetting(old, more):
    assert values.dropped(old, more | old) == []
    assert values.dropped(old, {}) == [(key,) for key in old]
    assert values.read_values(values.values_text(old)) == old


def test_values_that_a_change_loses_are_named():
    old = {
        "config": {"image": {"tag": "1", "pull": "x"}, "size": 1},
        "chart": {"values": {"size": 0}},
    }
    new = {"config": {"image": {"tag": "2"}, "size": 1}, "chart": {"values": {"replicas": 0}}}
    lost, unlisted = cautions.about_values(Payload(old), Payload(new))
    assert lost.message.endswith(": image.pull.")
    assert unlisted.message.endswith(": size.")


def test_a_failures_description_does_not_quote_a_password():
    failed = release(
        given={"db": {"password": "hunter2"}, "env": [{"name": "API_TOKEN", "value": "abcdef"}]}
    )
    failed["info"]["description"] = 'cannot patch: "hunter2" and "abcdef"'
    assert Payload(failed).summary.description == 'cannot patch: "(hidden)" and "(hidden)"'


def test_nor_does_it_quote_a_secret_that_the_chart_made():
    failed = release()
    failed["info"]["description"] = f"Upgrade failed: patch: {b64encode(b'change-me').decode()}"
    assert Payload(failed).summary.description == "Upgrade failed: patch: (hidden)"


def test_a_manifest_is_read_as_helm_reads_it():
    parts = [
        "# Source: a\n# Only a comment.",
        "apiVersion: v1\nkind: Service\nmetadata: {name: twice, name: last, namespace: home}",
        "# Source: b\nkind: Secret\nstringData: {password: 'hunter2",
        "kind: PodList\napiVersion: v1\nitems: [{metadata: {name: p, namespace: away}}]",
    ]
    manifest = Manifest.of("\n---\n".join(parts), "home")
    assert list(map(str, manifest.objects)) == ["Service last", "Pod away/p"]
    assert manifest.unreadable == ["a document of b is not valid YAML"]
    assert "hunter2" not in manifest.text(reveal=False)


STANDINGS = [
    ("Deployment", {"replicas": 2, "readyReplicas": 2, "updatedReplicas": 2}, "good"),
    ("Deployment", {"replicas": 3, "readyReplicas": 2, "updatedReplicas": 1}, "warning"),
    ("Deployment", {"replicas": 4, "readyReplicas": 2, "updatedReplicas": 2}, "warning"),
    ("StatefulSet", {"readyReplicas": "2", "updatedReplicas": None}, "warning"),
    ("DaemonSet", {"desiredNumberScheduled": 2, "numberReady": 2}, "warning"),
    ("Job", {"conditions": [{"type": "Failed", "status": "True"}]}, "error"),
]


@pytest.mark.parametrize(("kind", "status", "tone"), STANDINGS)
def test_old_pods_that_are_ready_do_not_make_a_rollout_look_well(kind, status, tone):
    live = {"apiVersion": "batch/v1" if kind == "Job" else "apps/v1", "kind": kind}
    live |= {"metadata": {"name": "web"}, "spec": {"replicas": 2}, "status": status}
    assert ReleaseObject(Identity.of(live), live, live).standing[1] == tone


def archive(name, files):
    packing = io.BytesIO()
    with tarfile.open(fileobj=packing, mode="w:gz", compresslevel=1) as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(f"{name}/{path}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packing.getvalue()


def test_a_subcharts_crds_count_unless_it_is_turned_off():
    files = {"Chart.yaml": b"name: top\ndependencies: [{name: one, alias: first}, {name: two}]"}
    for name in ("one", "two"):
        files[f"charts/{name}-1.tgz"] = archive(name, {"crds/it.yaml": gadget_crd(name).encode()})
    chart = Chart.of(archive("top", files), "top")
    assert list(chart.crds().crds) == ["gadgets.one.example", "gadgets.two.example"]
    rendered = Payload({"chart": {"metadata": {"dependencies": [{"name": "first"}]}}})
    assert list(chart.crds(rendered).crds) == ["gadgets.one.example"]


def test_a_chart_past_the_limits_is_refused():
    large = archive("sub", {"zeros": bytes(60 * 2**20)})
    with pytest.raises(BadInput, match="limit of 100 MiB"):
        Chart.of(archive("top", {"charts/a.tgz": large, "charts/b.tgz": large}), "top")
    deep = archive("sub", {})
    for _ in range(10):
        deep = archive("sub", {"charts/sub.tgz": deep})
    with pytest.raises(BadInput, match="nested"):
        Chart.of(deep, "top")


async def test_bad_input_never_reaches_helm():
    helm = Helm("/nowhere/helm")
    for reference in (
        "--post-renderer=x",
        "",
        "oci://user:hunter2@127.0.0.1/chart",
        "./missing.tgz",
    ):
        with pytest.raises(BadInput):
            await fetch_chart(helm, reference)
    with pytest.raises(BadInput, match="password"):
        await add_repository(helm, "name", "https://user:hunter2@127.0.0.1", "", "")
    for name in ("-x", "Upper", "a" * 54, ""):
        with pytest.raises(BadInput, match="cannot name a release"):
            check_names(name, "home")
    for timeout in ("5", "0s", "soon"):
        with pytest.raises(BadInput, match="unit"):
            Options(timeout=timeout)


def script(folder, text):
    (folder / "helm").write_text(f"#!/bin/sh\n{text}\n")
    (folder / "helm").chmod(0o700)
    return Helm(str(folder / "helm"))


async def test_a_helm_that_is_too_old_is_refused(tmp_path, monkeypatch):
    script(tmp_path, "echo v3.12.3+g3a31588")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HelmError, match=r"v3\.12\.3.* Helm 3\.13"):
        await Helm.find()


async def test_a_helm_that_hangs_is_stopped_with_its_children(tmp_path):
    deaf = script(tmp_path, "trap '' TERM; sleep 600; true")
    with pytest.raises(HelmError, match="helm upgrade was stopped; its limit is 1 s"):
        await deaf.run(["upgrade"], writes_for=1)
    assert Options(timeout="1h30s").most_seconds(hooks=2) == 6 * 3630 + SLACK_SECONDS


async def test_no_credential_is_left_on_disk_when_helms_keeper_is_killed(tmp_path, monkeypatch):
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temp))
    fatal = script(tmp_path, 'grep -q s3cret "$2" && kill -9 $PPID')
    with pytest.raises(HelmError, match="was lost"):
        await fatal.run(["list", File("kubeconfig", b"token: s3cret")])
    assert not list(temp.iterdir())
