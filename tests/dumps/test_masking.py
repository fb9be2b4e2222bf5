"""What a dump masks, and that masking changes no result."""

import gzip
import json
import re
from pathlib import Path

import pytest

from kubyl_kube import quotations
from kubyl_kube.cache import Cache
from kubyl_kube.documents import to_yaml
from kubyl_kube.dump import Dump
from kubyl_kube.dump_files import read_dump
from kubyl_kube.objects import dig
from kubyl_tui.domain.judgements import Judge
from kubyl_tui.features.doctor import evidence
from kubyl_tui.features.doctor.examination import examine
from kubyl_tui.features.dumps.masking import UNREADABLE, Masker
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from kubyl_tui.olm import csvs, plans
from kubyl_tui.olm.bundles.unpacked import files_in
from tests.dumps.planted import FORMS, MESSAGES, NUMBER, encoded, secret, traces_in
from tests.review.invented import (
    OLM,
    TEXT,
    alarms,
    bundle,
    crd,
    instance,
    only,
    record,
    reviewed,
    said,
    thing,
    version,
    waiting,
)
from tests.revisions.samples import content
from tests.support.regex_steps import CountedPattern, counting
from tests.support.shared import corpus, objects_at

CANARY = "canaryword"
V0, V1 = f"{OLM}/v1alpha1", "olm.operatorframework.io/v1"


def masked(*objects):
    masker = Masker()
    copies = list(map(masker.masked, objects))
    masker.restore_messages()
    return copies


def workload(**container):
    template = {"spec": {"containers": [{"name": "a", **container}]}}
    return thing("apps/v1", "Deployment", "a", spec={"template": template})


def in_step(manifest, kind):
    step = {"resource": {"kind": kind, "name": "a", "manifest": json.dumps(manifest)}}
    return thing(V0, "InstallPlan", "a", status={"plan": [step]})


def in_bundle(*files, **options):
    return only(waiting(((), bundle("1.0.0", *files, **options))), "ConfigMap")


def with_property(value):
    listed = json.dumps([{"type": "olm.bundle.object", "value": value}])
    return bundle("1.0.0", annotations={"olm.properties": listed})[0]


PLACES = {
    "instance": lambda v: instance("a", free=v),
    "instance's status": lambda v: instance("a") | {"status": {"conditions": [{"message": v}]}},
    "annotation": lambda v: thing(V0, "Subscription", "a", metadata={"annotations": {"a": v}}),
    "label": lambda v: thing(V0, "Subscription", "a", metadata={"labels": {"a": v}}),
    "namesake of a listed kind": lambda v: instance("a", "Service", selector=v),
    "Subscription's env": lambda v: thing(
        V0, "Subscription", "a", spec={"config": {"env": [{"name": "A", "value": v}]}}
    ),
    "extension's config": lambda v: thing(
        V1, "ClusterExtension", "a", spec={"config": {"inline": {"a": v}}}
    ),
    "arguments": lambda v: workload(args=[v], command=[v]),
    "probe": lambda v: workload(livenessProbe={"httpGet": {"path": v, "httpHeaders": [v]}}),
    "hook": lambda v: workload(lifecycle={"postStart": {"exec": {"command": [v]}}}),
    "last words": lambda v: thing(
        "v1", "Pod", "a", status={"containerStatuses": [{"state": {"terminated": {"message": v}}}]}
    ),
    "ConfigMap": lambda v: thing("v1", "ConfigMap", "a", data={"a": json.dumps(v)}),
    "examples": lambda v: bundle("1.0.0", annotations={"alm-examples": json.dumps([v])})[0],
    "property": with_property,
    "bundle's pod": lambda v: in_bundle(pod={"initContainers": [{"name": "a", "args": [v]}]}),
    "bundle's file": lambda v: in_bundle(instance("a", "ServiceMonitor", params=v)),
    "step": lambda v: in_step(workload(args=[v]), "Deployment"),
    "step with no kind": lambda v: in_step({"data": {"a": v}}, "BundleSecret"),
    "revision": lambda v: thing(V1, "ClusterObjectSet", "a", spec=content(a=[workload(args=[v])])),
    "template": lambda v: thing(
        V1,
        "ClusterObjectDeployment",
        "a",
        spec={"template": {"spec": content(a=[instance("a", a=v)])}},
    ),
}
SPEAKERS = {
    "CSV": lambda m: thing(V0, "ClusterServiceVersion", "a", status={"message": m}),
    "plan": lambda m: thing(V0, "InstallPlan", "a", status={"conditions": [{"message": m}]}),
    "Event": lambda m: thing("v1", "Event", "a", message=m),
    "revision": lambda m: thing(
        V1,
        "ClusterObjectSet",
        "a",
        status={"observedPhases": [{"message": m, "objectDetails": [{"messages": [m]}]}]},
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_no_form_of_secret_leaves_any_place(place):
    for name, form in FORMS.items():
        obj = PLACES[place](form)
        assert traces_in(json.dumps(obj)), name
        assert not traces_in(json.dumps(masked(obj))), name


@pytest.mark.parametrize("name", MESSAGES)
def test_no_message_quotes_a_secret(name):
    assert traces_in(MESSAGES[name])
    saved = json.dumps(masked(*(speaker(MESSAGES[name]) for speaker in SPEAKERS.values())))
    assert not traces_in(saved)
    assert saved.count(MESSAGES[name][:4]) >= len(SPEAKERS)


def test_a_value_of_one_object_is_taken_from_the_message_of_another():
    event = SPEAKERS["Event"](f'the login "{CANARY}" or canary-one failed for the deployment')
    saved, *_ = masked(event, workload(args=[CANARY, "--with=canary-one", "deployment"]))
    assert not traces_in(saved["message"])
    assert saved["message"].endswith("failed for the deployment")


@pytest.mark.parametrize(
    "message",
    [
        'Back-off pulling image "registry.example.com:5000/kiln/operator:v1.2.0"',
        "constraints not satisfiable: @existing/works//kiln.v1.0.0 and a/olm/stable/kiln.v2.0.0",
        'secrets is forbidden: User "system:serviceaccount:a:b" cannot list resource "secrets"',
        'not currently held:\n{APIGroups:[""], Resources:["nodes"], Verbs:["get"]}',
        "dial tcp 10.0.0.1:50051: i/o timeout after 1m30s; x509: unknown authority",
        "0/3 nodes are available: 3 Insufficient memory (512Mi).",
        "GroupVersionKind policy/v1beta1, Kind=PodDisruptionBudget not found on the cluster",
    ],
)
def test_a_message_that_quotes_nothing_is_kept(message):
    assert masked(SPEAKERS["CSV"](message))[0]["status"]["message"] == message


@pytest.mark.parametrize(
    "piece", ["a", "a:", "a.", "aB", "Aa", '"', "a://", "}: ", "key", "A_", "\n "]
)
def test_the_work_on_a_message_grows_only_with_its_length(piece, monkeypatch):
    steps = counting(quotations, monkeypatch)
    masked(SPEAKERS["Event"](piece * 100 + "9é"))
    short = steps()
    masked(SPEAKERS["Event"](piece * 400 + "9é"))
    assert 0 < steps() - short < 5 * short


def test_the_count_of_steps_shows_a_pattern_that_reads_its_text_again():
    short, long = (CountedPattern(re.compile(r"[\w.]*\{")) for _ in range(2))
    assert short.search("a" * 25) is long.search("a" * 100) is None
    assert long.steps > 10 * short.steps


def test_what_the_checks_need_is_kept():
    pod = {
        "serviceAccountName": "kiln",
        "securityContext": {"runAsUser": 1001},
        "volumes": [{"name": "certs", "secret": {"secretName": "a"}}],
        "initContainers": [
            {
                "name": "a",
                "image": "registry.example.com:5000/a:1@sha256:00",
                "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}],
                "volumeMounts": [{"name": "certs", "mountPath": "/certs"}],
                "resources": {"limits": {"cpu": 1}},
            }
        ],
    }
    hook = {"type": "ConversionWebhook", "generateName": "a", "containerPort": 443}
    rbac = "rbac.authorization.k8s.io/v1"
    objects = [
        *bundle(
            "1.0.0",
            crd(version(spec=record(password=TEXT | {"pattern": "a://b:c@d"}))),
            pod=pod,
            webhookdefinitions=[hook],
        ),
        thing(rbac, "RoleBinding", "a", roleRef={"kind": "Role", "name": "b"}),
        thing("v1", "Service", "a", spec={"clusterIP": "None", "selector": {"tier": "a"}}),
        thing("scheduling.k8s.io/v1", "PriorityClass", "a", value=1000),
        thing("v1", "ConfigMap", "a", immutable=True),
        thing("v1", "Namespace", "a", metadata={"labels": {"team": "a"}}),
        thing("v1", "ResourceQuota", "a", spec={"hard": {"services": "0"}}),
    ]
    assert masked(*objects) == objects


def test_a_bundle_file_may_have_keys_that_are_no_text():
    files = {"csv": to_yaml(bundle("1.0.0")[0]), "odd": to_yaml(secret("a")) + f"7: {CANARY}\n"}
    [saved] = masked(thing("v1", "ConfigMap", "a", data=files))
    assert json.loads(saved["data"]["odd"])["7"].startswith("masked-")


def test_a_login_is_taken_from_an_image():
    saved = masked(workload(image=f"me:{CANARY}@registry.example.com/a"))
    assert not traces_in(json.dumps(saved))
    assert "@registry.example.com/a" in json.dumps(saved)


def test_a_version_among_the_properties_keeps_its_last_zero():
    listed = '[{"type": "olm.maxOpenShiftVersion", "value": 4.10}]'
    [csv] = masked(*bundle("1.0.0", annotations={"olm.properties": listed}))
    [entry] = csvs.parse_properties(dig(csv, "metadata", "annotations", "olm.properties"))
    assert entry["value"] == "4.10"


def test_masked_values_are_equal_within_one_dump_only():
    first, second, other = masked(secret("x"), secret("x"), secret("y"))
    assert first == second != other
    assert masked(secret("x")) != [first]


def test_a_bundle_file_that_cannot_be_searched_is_left_out_and_stays_unreadable():
    files = {
        "broken": f"a: {CANARY}\na: [",
        "second": f"{to_yaml(crd())}# {CANARY}\n---\na: {CANARY}",
    }
    zipped = {k: encoded(encoded(gzip.compress(v.encode()))) for k, v in files.items()}
    metadata = {"annotations": {"olm.contentEncoding": "gzip+base64"}}
    [saved] = masked(thing("v1", "ConfigMap", "a", metadata=metadata, binaryData=zipped))
    found, faults = files_in(saved)
    assert (saved["data"]["broken"], len(faults)) == (UNREADABLE, 1)
    assert [obj for _, obj in found.values()] == [crd()]
    assert CANARY not in json.dumps(saved)


RULES = {
    "enum": ({"enum": ["gas"]}, "gas", CANARY),
    "pattern": ({"pattern": "^g"}, "gas", CANARY),
    "format": ({"format": "ipv4"}, "10.0.0.1", CANARY),
    "maxLength": ({"maxLength": 3}, "gas", CANARY),
    "minLength": ({"minLength": 11}, "gas" * 9, CANARY),
    "type": ({"type": "integer"}, 1, CANARY),
    "maximum": ({"type": "integer", "maximum": 5}, 1, NUMBER),
    "multipleOf": ({"type": "integer", "multipleOf": 5}, 5, NUMBER),
    "anyOf": ({"anyOf": [{"maxLength": 3}, {"pattern": "^g"}]}, "gas", CANARY),
    "not": ({"not": {"minLength": 4}}, "gas", CANARY),
}


def tightened(rule):
    old = crd(version(spec=record(fuel={"x-kubernetes-preserve-unknown-fields": True})))
    new = crd(version(spec=record(fuel=TEXT | rule)))
    return waiting((bundle("1.0.0", old), bundle("2.0.0", new)))


@pytest.mark.parametrize(("rule", "good", "bad"), RULES.values(), ids=RULES)
async def test_a_masked_instance_is_judged_by_its_true_values(rule, good, bad):
    objects, instances = tightened(rule), [instance("good", fuel=good), instance("bad", fuel=bad)]
    copies = masked(*instances)
    unjudged = await reviewed(masked(*objects) + copies)
    assert not said(unjudged, "instance-invalid")
    assert ("unchecked", "instances") in alarms(unjudged)

    [pair] = unjudged.operators[0].crds
    for true, copy in zip(instances, copies, strict=True):
        Judge(pair.new.schema("v1")).record(true, copy, str)
    review = await reviewed(masked(*objects) + copies)
    assert said(review, "instance-invalid") == [("blocker", "Kiln works/bad spec.fuel")]
    assert alarms(review) == alarms(await reviewed(objects + instances))
    assert not traces_in(json.dumps(copies))
    # The judgement of one schema says nothing of another.
    other = await reviewed(masked(*tightened({"maxLength": 99})) + copies)
    assert ("unchecked", "instances") in alarms(other)


async def test_a_dump_of_format_1_opens_and_its_values_are_judged():
    dump = read_dump(Path(__file__).with_name("format-1.json"))
    review = await review_plan(dump, await waiting_plan(dump, "kiln"))
    assert (dump.is_foreign_dump, await dump.server_version()) == (False, "v1.34.3")
    assert sorted(said(review, "instance-invalid")) == [
        ("blocker", "Kiln works/big spec.fuel"),
        ("blocker", "Kiln works/big spec.size"),
    ]
    assert "unchecked" not in {level for level, _ in alarms(review)}


async def results(objects):
    dump = Dump(objects, version="v1.34.0")
    cache = Cache(dump)
    await cache.load(evidence.ALWAYS)
    waiting = [o for o in objects if o["kind"] == "InstallPlan" and plans.awaits_approval(o)]
    reviews = [await review_plan(dump, plan) for plan in waiting]
    # Without a recorded judgement, a masked instance cannot say which changes bear on it.
    findings = [
        f for r in reviews for f in r.findings if f.section != "Instances" and not f.place[2:]
    ]
    findings += [pair.changes for r in reviews for op in r.operators for pair in op.crds]
    return findings + [(f.level, f.check, f.subject) for f in (await examine(cache)).findings]


@pytest.mark.parametrize("folder", ["recordings", "upgrades", "olm-v1"])
async def test_what_a_real_olm_wrote_means_the_same_once_masked(folder):
    compared = []
    for file in sorted(corpus(folder).glob("*.yaml*")):
        if not file.name.startswith("crd-safety"):
            objects = objects_at(file)
            compared += (expected := await results(objects))
            assert await results(masked(*objects)) == expected, file.name
    assert compared
