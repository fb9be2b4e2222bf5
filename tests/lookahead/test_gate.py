"""`review -f`: what merging some manifests would set off."""

import copy
import json
from itertools import count
from pathlib import Path

import pytest

from kubyl_kube.client import Client
from kubyl_kube.documents import to_yaml
from kubyl_kube.dump import Dump
from kubyl_kube.errors import BadInput
from kubyl_kube.kinds import NAMESPACES, SERVICE_ACCOUNTS
from kubyl_tui.domain.masking import LAST_APPLIED
from kubyl_tui.domain.patches import merged
from kubyl_tui.features.lookahead.gate import output
from kubyl_tui.features.lookahead.gate.manifests import read_manifests
from kubyl_tui.features.lookahead.gate.reviewing import review_manifests
from kubyl_tui.olm.content.reader import CatalogReader
from kubyl_tui.olm.kinds import CATALOG_SOURCES, CSVS, INSTALL_PLANS
from kubyl_tui.sandbox.loader import load_objects
from tests.lookahead.graphs import needs
from tests.lookahead.staging import WholeDump, installed, records
from tests.lookahead.test_command import run  # noqa: F401
from tests.review.conftest import olm  # noqa: F401
from tests.review.invented import bundle, rule
from tests.support import builders
from tests.support.cluster import kubectl, kubyl
from tests.support.fault_proxy import fault_proxy

_REPOSITORIES = count()
RIGHTS = Path(__file__).parents[2] / "docs/examples/gate-rights.yaml"
KILN = [bundle("1.0.0"), bundle("2.0.0"), bundle("3.0.0", cluster=[rule("*", "secrets")])]
OVEN = [bundle(number, package="oven") for number in ("1.0.0", "2.0.0")]


def stated(obj, **spec):
    """The object as a repository keeps it, with those fields changed."""
    metadata = {k: v for k, v in obj["metadata"].items() if k in ("name", "namespace")}
    return merged(obj | {"metadata": metadata}, {"spec": spec, "status": None})


def written(folder, *objects, name="manifests.yaml"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("---\n".join(map(to_yaml, objects)))
    return folder / name


@pytest.fixture
def push(registry):
    def image(*listed):
        name = f"gate{next(_REPOSITORIES)}:v1"
        registry.push_catalog([record for each in listed for record in each], name)
        return f"{registry.host}/{name}"

    return image


@pytest.fixture
def gate(tmp_path):
    async def review(cluster, *manifests, kind=WholeDump):
        source = kind(copy.deepcopy(cluster), version="v1.34.0")
        read = read_manifests([written(tmp_path, *manifests)])
        return output.as_json(await review_manifests(source, CatalogReader(source), read))

    return review


def catalog(image, name="samples"):
    return builders.catalog_source(name, sourceType="grpc", image=image)


def moves(review):
    return {
        f"{each['namespace']}/{each['name']}": [hop["version"] for hop in each["hops"]]
        for each in review["operators"]
    }


def alarms(review):
    return {each["check"] for each in review["findings"] if each["level"] != "info"}


async def test_a_new_tag_reviews_every_operator_that_it_moves_and_each_hop_once(gate, push):
    still = [bundle("1.0.0", package="hearth")]
    old = catalog(push(records(KILN[0]), records(OVEN[0]), records(*still)))
    cluster = [old, *installed(KILN[0]), *installed(OVEN[0])[2:], *installed(still[0], "home")]
    cluster += installed(OVEN[0], "bakery", installPlanApproval="Automatic")
    assert (await gate(cluster, stated(old)))["objects"][0]["action"] == "none"
    new = push(records(*KILN), records(*OVEN), records(*still))
    review = await gate(cluster, stated(old, image=new))
    assert moves(review) == {
        "bakery/oven": ["2.0.0"],
        "works/kiln": ["2.0.0", "3.0.0"],
        "works/oven": ["2.0.0"],
    }
    assert [each["automatic"] for each in review["operators"]] == [True, False, False]
    grave = [(f["operator"], f["version"]) for f in review["findings"] if f["level"] != "info"]
    assert (review["verdict"], set(grave)) == ("risky", {("kiln", "3.0.0")})


async def test_a_tag_that_drops_a_package_or_cannot_be_read_is_not_clean(gate, push, registry):
    old = catalog(push(records(KILN[0])))
    cluster = [old, *installed(KILN[0])]
    dropped = await gate(cluster, stated(old, image=push(records(*OVEN))))
    assert alarms(dropped) == {"path-unresolvable"}
    assert alarms(await gate(cluster, stated(old, secrets=["login"]))) == {"catalog-pod"}
    for users in (cluster, [old]):
        missing = await gate(users, stated(old, image=f"{registry.host}/absent:v2"))
        assert missing["verdict"] == "unchecked" and "catalog-unread" in alarms(missing)


async def test_a_new_catalog_frees_an_upgrade_that_waits_for_a_dependency(gate, push):
    waiting = records(*KILN[:2], properties={"2.0.0": [needs("oven", ">=1.0.0")]})
    cluster = [catalog(push(waiting)), *installed(KILN[0])]
    review = await gate(cluster, stated(catalog(push(records(OVEN[0])), "extra")))
    assert moves(review) == {"works/kiln": ["2.0.0"], "works/oven": ["1.0.0"]}
    unrelated = push(records(bundle("1.0.0", package="hearth")))
    assert moves(await gate(cluster, stated(catalog(unrelated, "extra")))) == {}


ENV = {"env": [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "k"}}}]}
TIGHT = {"resources": {"requests": {"memory": "2Gi"}, "limits": {"memory": "1Gi"}}}
EDITS = {
    "channel": ({"channel": "fast"}, ["2.0.0"], set()),
    "no such channel": ({"channel": "fats"}, [], {"path-unresolvable"}),
    "source": ({"source": "extra"}, ["2.0.0"], set()),
    "no such source": ({"source": "extar"}, [], {"path-unresolvable"}),
    "misspelt field": ({"chanel": "fast"}, None, {"unknown-field"}),
    "misspelt approval": ({"installPlanApproval": "manual"}, None, {"approval"}),
    "a pin that is none": ({"startingCSV": "kiln.v2.0.0"}, None, {"starting-csv"}),
    "harmless config": ({"config": {"nodeSelector": {"zone": "a"}}}, None, set()),
    "config with a missing Secret": ({"config": ENV}, None, {"missing-object"}),
    "request above limit": ({"config": TIGHT}, None, {"config"}),
}


@pytest.mark.parametrize("name", EDITS)
async def test_an_edited_subscription(name, gate, push):
    edit, hops, checks = EDITS[name]
    listed = records(*KILN[:2])
    fast = listed[1] | {"name": "fast"}
    stable = listed[1] | {"entries": listed[1]["entries"][:1]}
    cluster = [
        catalog(push([listed[0], stable, fast, *listed[2:]])),
        catalog(push(listed), "extra"),
    ]
    cluster += (objects := installed(KILN[0]))
    review = await gate(cluster, stated(objects[2], **edit))
    assert (moves(review).get("works/kiln"), alarms(review)) == (hops, checks)


async def test_approval(gate, push):
    source = catalog(push(records(*KILN), records(*OVEN)))
    manual, automatic = installed(KILN[0]), installed(OVEN[0], installPlanApproval="Automatic")[2:]
    released = await gate(
        [source, *manual, *automatic], stated(manual[2], installPlanApproval=None)
    )
    assert moves(released) == {"works/kiln": ["2.0.0", "3.0.0"], "works/oven": ["2.0.0"]}
    assert all(each["automatic"] for each in released["operators"])
    held = await gate([source, *automatic], stated(automatic[0], installPlanApproval="Manual"))
    assert (held["verdict"], moves(held)) == ("clean", {})


async def test_a_plan_that_waits_is_not_started_by_automatic_approval(push, tmp_path):
    objects = installed(KILN[0])
    pending = {"state": "UpgradePending", "installPlanRef": {"name": "install-x"}}
    objects[2]["status"] |= pending | {"currentCSV": "kiln.v2.0.0"}
    source = WholeDump([catalog(push(records(*KILN))), *objects], version="v1.34.0")
    read = read_manifests([written(tmp_path, stated(objects[2], installPlanApproval="Automatic"))])
    (kiln,) = (await review_manifests(source, CatalogReader(source), read)).consequences
    assert output._heading(kiln).endswith("2 hops; only the plan that waits needs approval")


async def test_a_field_that_someone_else_set_survives_an_apply(gate):
    objects = installed(KILN[0])
    manifest = stated(objects[2], installPlanApproval=None)
    objects[2]["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(manifest)}
    assert (await gate(objects, manifest))["objects"][0]["action"] == "none"


async def test_a_masked_config_is_neither_changed_nor_clean(gate):
    masked = installed(KILN[0], config={"env": [{"name": "A", "value": "masked-0123456789ab"}]})
    review = await gate(masked, stated(masked[2], config={"env": [{"name": "A", "value": "b"}]}))
    assert (review["verdict"], review["objects"][0]["action"]) == ("unchecked", "none")


async def test_a_first_install_counts_the_operator_group_beside_it(gate, push):
    cluster = [catalog(push(records(*KILN[:2])))]
    namespace, group, subscription = map(stated, installed(KILN[0])[:3])
    review = await gate(cluster, namespace, group, subscription)
    assert (moves(review), alarms(review)) == ({"works/kiln": ["2.0.0"]}, set())
    assert review["passedOver"] == {"Namespace": 1, "OperatorGroup": 1}
    labelled = merged(namespace, {"metadata": {"labels": {"team": "a"}}})
    selecting = stated(group, selector={"matchLabels": {"team": "a"}})
    assert alarms(await gate(cluster, labelled, selecting, subscription)) == set()
    assert alarms(await gate(cluster, namespace, selecting, subscription)) == {"install-mode"}
    assert (await gate(cluster, namespace, subscription))["verdict"] == "blocked"


async def test_extensions(gate, push):
    old = builders.cluster_catalog("main", push(records(KILN[0])))
    extension = builders.extension("kiln", "1.0.0", "works", version="<3.0.0")
    cluster = [old, extension, builders.object_of(NAMESPACES, "works")]
    newer = stated(old, source={"image": {"ref": push(records(*KILN))}})
    assert moves(await gate(cluster, newer)) == {"works/kiln": ["2.0.0"]}
    wider = stated(extension, source={"catalog": {"version": None}})
    assert moves(await gate(cluster, wider)) == {}
    assert moves(await gate(cluster, newer, wider)) == {"works/kiln": ["2.0.0", "3.0.0"]}
    assert alarms(await gate(cluster, stated(extension, namespace="other"))) == {"invalid-object"}
    off = stated(old, availabilityMode="Unavailable")
    assert alarms(await gate(cluster, off)) == {"path-unresolvable"}


async def test_a_partial_dump_may_lack_the_operators_that_a_tag_moves(gate, push):
    old = catalog(push(records(KILN[0])))
    review = await gate([old], stated(old, image=push(records(*KILN))), kind=Dump)
    assert alarms(review) == {"subscribers"}


SUBSCRIPTION = stated(builders.subscription("kiln", namespace="works", channel="stable"))
KNATIVE = SUBSCRIPTION | {"apiVersion": "messaging.knative.dev/v1"}


async def test_other_kinds_are_passed_over_unless_they_hold_ours(gate):
    assert (await gate([], KNATIVE, builders.config_map("a"), {"replicas": 2}))[
        "verdict"
    ] == "clean"
    template = builders.manifest(
        "template.openshift.io/v1", "Template", "t", objects=[SUBSCRIPTION]
    )
    assert alarms(await gate([], template)) == {"wrapped"}


async def test_a_change_to_a_group_in_use_or_an_approval_is_not_clean(gate):
    cluster = installed(KILN[0])
    (group,) = (each for each in cluster if each["kind"] == "OperatorGroup")
    assert not alarms(await gate(cluster, stated(group, upgradeStrategy="Default")))
    second = merged(stated(group), {"metadata": {"name": "second"}})
    approval = builders.object_of(INSTALL_PLANS, "install-x", "works", spec={"approved": True})
    for manifest in (stated(group, targetNamespaces=["elsewhere"]), second, approval):
        assert alarms(await gate(cluster, manifest)) == {"not-reviewed"}
    assert not alarms(await gate(cluster, merged(second, {"metadata": {"namespace": "new"}})))


def wide(text):
    return "".join(chr(ord(letter) + 0xFEE0) for letter in text)


@pytest.mark.parametrize(
    "slip",
    [
        {"kind": wide("Subscription")},
        {"kind": wide("Subscription"), "apiVersion": wide("operators.coreos.com/v1alpha1")},
        {"kind": None, wide("kind"): "Subscription"},
        {"kind": "Sub"},
        {"kind": None},
        {"apiVersion": "operators.coroes.com/v1alpha1"},
    ],
)
def test_a_misspelt_subscription_is_not_passed_over(slip, tmp_path):
    path = written(tmp_path, builders.config_map("a"), merged(SUBSCRIPTION, slip))
    with pytest.raises(BadInput, match="kind"):
        read_manifests([path])


def test_files_as_a_repository_keeps_them(tmp_path):
    homeless = merged(SUBSCRIPTION, {"metadata": {"name": "oven", "namespace": None}})
    written(tmp_path, {"apiVersion": "v1", "kind": "List", "items": [homeless]}, name="a/b/c.yml")
    written(tmp_path, SUBSCRIPTION, SUBSCRIPTION, stated(catalog("example.invalid/a:1")))
    written(tmp_path, {"resources": ["manifests.yaml"]}, name="kustomization.yaml")
    (tmp_path / "README.md").write_text("{ not YAML")
    assert sorted(map(str, read_manifests([tmp_path], "bakery").reviewed.values())) == [
        "CatalogSource olm/samples",
        "Subscription bakery/oven",
        "Subscription works/kiln",
    ]


def building(**kustomization):
    return {
        "kustomization.yaml": [{"resources": ["a.yaml"], **kustomization}],
        "a.yaml": [SUBSCRIPTION],
    }


SLIPS = {
    "holds no Kubernetes objects": {"a.yaml": []},
    "name one with -n": {"a.yaml": [merged(SUBSCRIPTION, {"metadata": {"namespace": None}})]},
    "spec.channel must be text": {"a.yaml": [stated(SUBSCRIPTION, channel=4.1)]},
    "has no spec.source": {"a.yaml": [stated(SUBSCRIPTION, source=None)]},
    "write apiVersion": {"a.yaml": [SUBSCRIPTION | {"apiVersion": "operators.coreos.com/v1"}]},
    "kind: Subscription": {"a.yaml": [SUBSCRIPTION | {"kind": "Subscripton"}]},
    "priority must be": {"a.yaml": [stated(catalog("example.invalid/a:1"), priority="high")]},
    "the two differ": {"a.yaml": [SUBSCRIPTION], "b.yaml": [stated(SUBSCRIPTION, channel="fast")]},
    "has patches": building(patches=[{"patch": "..."}]),
    "to the namespace other": building(namespace="other"),
    "from elsewhere": building(resources=["../base"]),
}


@pytest.mark.parametrize("said", SLIPS)
def test_a_slip_is_named(said, tmp_path):
    for name, objects in SLIPS[said].items():
        written(tmp_path, *objects, name=name)
    with pytest.raises(BadInput, match=said):
        read_manifests([tmp_path])


async def test_on_a_cluster_from_a_pipe(olm, plane, push, tmp_path, run):  # noqa: F811
    source = builders.catalog_source(
        "gate", "gate", sourceType="grpc", image=push(records(KILN[0]))
    )
    objects = installed(KILN[0], "gate", source="gate", sourceNamespace="gate")
    await load_objects(olm, [*objects, source])
    flags = "--kubeconfig", str(plane.kubeconfig)
    same = written(tmp_path, *map(stated, [*objects[:3], source]))
    status, text, _ = await run("-f", same, *flags)
    assert status == 0 and "Unchanged: 2 objects." in text

    bumped = written(tmp_path, stated(source, image=push(records(*KILN))))
    status, page, _ = await run("-f", bumped, "-o", "markdown", *flags)
    assert status == 1 and page.startswith("# Upgrade review: risky")
    assert "`CatalogSource gate/gate` changes" in page and "1.0.0 → 3.0.0, 2 hops" in page
    _, out, _ = await run("-f", bumped, "-o", "json", *flags)
    ids = [each["id"] for each in json.loads(out)["findings"] if each["level"] != "info"]
    assert all(each in page for each in ids)
    assert (await run("-f", bumped, "--accept", ",".join(ids), *flags))[0] == 0

    await kubectl(plane, "apply", "-f", RIGHTS.with_name("roles.yaml"), "-f", RIGHTS)
    viewer = "--as", "system:serviceaccount:default:kubyl-gate", "--read-only"
    _, seen, _ = await run("-f", bumped, "-o", "json", *viewer, *flags)
    assert alarms(json.loads(seen)) == alarms(json.loads(out))
    await kubectl(plane, "delete", "-f", RIGHTS.with_name("roles.yaml"), "-f", RIGHTS)

    config = {"env": [{"name": "A", "value": "hunter2"}], "tolerations": [{"operator": "Maybe"}]}
    piped = to_yaml(stated(objects[2], config=config))
    done = await kubyl("review", "-f", "-", *flags, stdin=piped)
    status, text = done.returncode, done.stdout + done.stderr
    assert status == 1 and text.startswith("BLOCKED") and "hunter2" not in text
    live = await olm.get(CATALOG_SOURCES.ref("gate", "gate"))
    assert live["spec"]["image"] == source["spec"]["image"]
    await olm.delete(CATALOG_SOURCES.ref("gate", "gate"))


async def test_many_namespaces_and_hops_share_one_list_of_the_csvs(plane, olm, push, tmp_path):  # noqa: F811
    homes = ["sharing-a", "sharing-b"]
    old = catalog(push(records(KILN[0])), "sharing")
    cluster = [builders.object_of(NAMESPACES, "olm"), old]
    for home in homes:
        cluster += installed(KILN[0], home, source="sharing")
        cluster.append(builders.object_of(SERVICE_ACCOUNTS, "default", home))
    await load_objects(olm, cluster, apply=True)
    manifests = read_manifests([written(tmp_path, stated(old, image=push(records(*KILN))))])
    async with fault_proxy(plane) as proxy:
        source = Client.connect(proxy.target(tmp_path / "config"))
        review = await review_manifests(source, CatalogReader(source), manifests)
        await source.close()
    assert moves(output.as_json(review)) == {f"{home}/kiln": ["2.0.0", "3.0.0"] for home in homes}
    assert [request.path for request in proxy.requests].count(CSVS.path("")) == 1
