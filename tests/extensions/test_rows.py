import copy
import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.cache import Cache
from kubyl_kube.dump import Dump
from kubyl_kube.objects import keyed
from kubyl_tui.features.extensions.subject import SUBJECT, ExtensionRow
from kubyl_tui.features.extensions.ui.pane import describe
from kubyl_tui.olm.fbc import store
from kubyl_tui.olm.v1 import eligibility, kinds
from kubyl_tui.olm.v1.explanations import explain
from kubyl_tui.olm.v1.outlook import outlook_of
from tests.extensions.builders import RESTING, api, bundle, catalog, extension, indexed, kite
from tests.support.screens import NOW

RUNS, ABSENT = RESTING[0], ("Installed", "False", "Absent")
STATUSES = {
    "Installed": RESTING,
    "Reconciling": [],
    "Upgrade failing": [RUNS, ("Progressing", "True", "Retrying")],
    "Retrying": [ABSENT, ("Progressing", "True", "Retrying")],
    "Blocked": [RUNS, ("Progressing", "False", "ProgressDeadlineExceeded")],
    "Upgrading": [RUNS, ("Progressing", "True", "RollingOut")],
    "Installing": [ABSENT, ("Progressing", "True", "RollingOut")],
    "Failed": [("Installed", "False", "Failed")],
    "Unavailable": [*RESTING, ("Available", "False", "ProbeFailure")],
    "Unknown": [RUNS, ("Progressing", "True", "SomethingNew")],
}


@pytest.mark.parametrize("word", STATUSES)
def test_status(word):
    assert extension(said=STATUSES[word]).status.word == word


@pytest.mark.parametrize(
    ("available", "revisions", "word"),
    [("False", 1, "Unavailable"), ("False", 2, "Upgrading"), ("Unknown", 0, "Unknown")],
)
def test_an_operator_that_has_broken_down_is_not_upgrading(available, revisions, word):
    progressing = "Progressing", "True", "RollingOut" if revisions else "Succeeded"
    found = extension("1.0.0", [RUNS, progressing, ("Available", available, "ProbeFailure")])
    found.obj["status"]["activeRevisions"] = [{"name": f"kite-{n}"} for n in range(revisions)]
    assert found.status.word == word


@pytest.mark.parametrize(
    ("metadata", "word"),
    [({"generation": 2}, "Reconciling"), ({"deletionTimestamp": "2027-01-01"}, "Deleting")],
)
def test_resting_conditions_can_be_out_of_date(metadata, word):
    resting = extension("1.0.0")
    resting.obj["metadata"] |= metadata
    assert resting.status.word == word


UPGRADING = 'error upgrading from currently installed version "1.0.0": '
MESSAGES = {
    'no bundles found for package "kite"': "No catalog offers",
    f'{UPGRADING}no bundles found for package "kite" matching version "3.0.0"': "No upgrade edge",
    f'{UPGRADING}found bundles for package "kite" in multiple catalogs with the same priority': (
        "Several catalogs"
    ),
    "unsupported bundle: apiServiceDefintions are not supported": "API service",
    "unsupported bundle: webhookDefinitions are not supported: certificate provider is nil": (
        "certificates"
    ),
    "unsupported bundle: bundle does not support AllNamespaces install mode": "all namespaces",
    'validating upgrade for CRD "kites.example.com": v1: ^.spec.size: type': "safety check",
    "CustomResourceDefinition 'a' already exists in namespace '' and cannot be managed by"
    " operator-controller": "another installer",
}


@pytest.mark.parametrize("message", MESSAGES)
def test_explanation(message):
    assert MESSAGES[message] in explain(message).cause


def test_a_damaged_cache_is_a_miss_and_old_files_go(tmp_path, monkeypatch):
    monkeypatch.setattr(store.CACHE, "most", 2)
    for number in range(4):
        store.remember(f"sha256:{number}", indexed(RECORDS))
    files = list(tmp_path.rglob("*.cache"))
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600, 0o600]
    digest = next(d for n in range(4) if store.CACHE.path(d := f"sha256:{n}") == files[0])
    whole = files[0].read_bytes()
    assert list(store.recall(digest)) == ["kite"]
    for damaged in (b"", whole[:-9], whole[1:], b"\xff" + whole[1:], bytes(16)):
        files[0].write_bytes(damaged)
        assert store.recall(digest) is None


ODD = st.sampled_from(
    [None, 7, True, "", "[bold]x[/]\x1b[2J界", [], [None], [[1]], {}, {"name": []}, [{"type": []}]]
)
RECORDS = kite(
    bundle("1.1.0", api("Kite"), ("olm.package.required", {"packageName": "string"})),
    stable={"1.0.0": "", "1.1.0": {"skips": ["kite.v1.0.0"], "skipRange": "<1.1.0"}},
    deprecated=["1.0.0"],
)


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def spoiled(data, value):
    value = copy.deepcopy(value)
    for _ in range(3):
        places = list(_places(value))
        holder, key = places[data.draw(st.integers(0, len(places) - 1))]
        holder[key] = copy.deepcopy(data.draw(ODD))
    return value


@given(st.data())
def test_odd_objects_still_make_a_row_and_details(data):
    selector = {"matchExpressions": [{"key": "team", "operator": "DoesNotExist"}]}
    sound = extension("1.0.0", version="1.0.0", channels=["stable"], selector=selector)
    odd = type(sound)(spoiled(data, sound.obj))
    cache = Cache(Dump())
    cache[kinds.EXTENSIONS].objects = keyed([odd.obj])
    catalogs = [catalog(spoiled(data, RECORDS))]
    host = SimpleNamespace(cache=cache, now=lambda: NOW)
    for line in (
        *SUBJECT.rows(cache),
        *(ExtensionRow(e, outlook_of(e, catalogs)) for e in (sound, odd)),
    ):
        assert all(isinstance(column.text(line, NOW), str) for column in SUBJECT.columns)
        assert json.loads(json.dumps(SUBJECT.to_json(line)))["status"]
        assert describe(host, line)
    assert eligibility.of_csv(odd.obj, eligibility.Support()).outcome == "unknown"
