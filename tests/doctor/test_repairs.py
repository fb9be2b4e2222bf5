"""Every repair's writes, on a real API server with OLM's own CRDs and a garbage collector."""

import asyncio
import itertools
import json
import stat
from dataclasses import replace

import pytest

from kubyl_kube import changes
from kubyl_kube.client import Client
from kubyl_kube.documents import read_file
from kubyl_kube.dump_files import read_dump
from kubyl_kube.errors import Changed
from kubyl_kube.kinds import CRDS, DEPLOYMENTS, NAMESPACES, ROLE_BINDINGS, SECRETS
from kubyl_kube.objects import (
    Resource,
    annotations_of,
    dig,
    is_deleting,
    name_of,
    new,
    split_api_version,
    uid_of,
)
from kubyl_tui.features.doctor import journal, rewriting
from kubyl_tui.features.doctor.edits import Refused
from kubyl_tui.features.doctor.examination import examine_afresh
from kubyl_tui.features.doctor.repairing import prepare
from kubyl_tui.features.doctor.resubscribing import RESUBSCRIBED
from kubyl_tui.features.review.ui.screen import ReviewScreen
from kubyl_tui.olm import kinds
from kubyl_tui.olm.waking import TOUCHED
from kubyl_tui.sandbox.loader import load_objects
from tests.doctor.builders import ago, catalog, group, package, report_on, subscription
from tests.doctor.staging import CONFIG, SECRET, contents, finding_in, install_olm, stage
from tests.support.cluster import eventually, kubectl, kubyl
from tests.support.screens import app_on_cluster, checked, on, screen_text, select, shows

QUEUES = Resource("queue.example.com", "v1", "queues", "Queue")
LEDGERS = Resource("ledger.example.com", "v1", "ledgers", "Ledger")
CSV, SUB, GROUP = kinds.CSVS.kind, kinds.SUBSCRIPTIONS.kind, kinds.OPERATOR_GROUPS.kind


class Killed(Exception):
    """Nothing in the product catches it, so it ends a plan as the end of the process would."""


@pytest.fixture(autouse=True)
async def olm(plane, client, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(rewriting, "SETTLE_SECONDS", 0)
    if not await client.find(CRDS.ref(str(kinds.INSTALL_PLANS))):
        await install_olm(client)
        plane.start_controllers()


async def proposed(client, namespace, words, check=""):
    async def offered():
        finding = await finding_in(client, namespace, check)
        return [(finding, repair.label) for repair in finding.repairs if words in repair.label]

    finding, label = (await eventually(offered))[0]
    return await prepare(client, finding, label, namespace)


async def ran(proposal, writes=1000):
    """Whether it came to its end before it was killed, just ahead of one write too many."""
    allowed = iter(range(writes))

    def count():
        if next(allowed, None) is None:
            raise Killed

    plan = proposal.plan
    assert not [each.error for each in await changes.dry_run(plan) if each.error]
    try:
        with proposal.running:
            await changes.execute(replace(plan, client=plan.client.guarded(count)))
    except Killed:
        return False
    return True


async def offer_plan(client, namespace, name):
    """What OLM does for a new Subscription with Manual approval."""
    spec = {"clusterServiceVersionNames": [f"{name}.v1.0.0"], "approval": "Manual"}
    body = new(kinds.INSTALL_PLANS, "install-new", namespace, spec=spec | {"approved": False})
    plan = kinds.INSTALL_PLANS.ref_to(await client.create(kinds.INSTALL_PLANS, body))
    resource = dict.fromkeys(
        ("group", "kind", "name", "sourceName", "sourceNamespace", "version"), "x"
    )
    steps = [{"resolving": f"{name}.v1.0.0", "resource": resource, "status": "Unknown"}]
    status = {"phase": "RequiresApproval", "catalogSources": [], "plan": steps}
    await client.patch(plan, {"status": status}, status=True)
    named = {"status": {"installPlanRef": {"name": plan.name}, "lastUpdated": ago(0)}}
    await client.patch(kinds.SUBSCRIPTIONS.ref(name, namespace), named, status=True)


async def user_with(plane, namespace, *rights):
    await kubectl(plane, "create", "role", "some", "-n", namespace, *rights)
    await kubectl(
        plane, "create", "rolebinding", "some", "-n", namespace, "--role=some", "--user=kit"
    )
    return Client.connect(replace(plane.target, as_user="kit"))


def names(objects, kind):
    return sorted(name for held, name in objects if held == kind)


def touched(obj):
    return TOUCHED in annotations_of(obj)


def one_group(before, after):
    assert names(after, GROUP) == ["first"] and touched(after[GROUP, "first"])


def new_group(before, after):
    (name,) = names(after, GROUP)
    assert after[GROUP, name]["spec"]["targetNamespaces"] == [name]


def adopted(before, after):
    wish = after[SUB, "relic-operator"]
    assert not names(after, CSV) and touched(wish)
    assert wish["spec"]["startingCSV"] == "relic-operator.v1.0.0"


def unsubscribed(before, after):
    assert names(after, SUB) == ["harbor-operator"] and touched(after[SUB, "harbor-operator"])
    assert names(after, CSV) == names(before, CSV) != []


def catalog_gone(before, after):
    assert before.keys() - after.keys() == {("CatalogSource", "team-catalog")}


def unpacked_again(before, after):
    assert sorted(kind for kind, _ in before.keys() - after.keys()) == ["ConfigMap", "Job"]
    assert touched(after[SUB, "kettle-operator"])


def overridden(before, after):
    (override,) = after["OperatorCondition", "vault-operator.v1.0.0"]["spec"]["overrides"]
    assert (override["type"], override["status"]) == ("Upgradeable", "True")


def resubscribed(**changed):
    def check(before, after):
        (name,) = names(before, SUB)
        old, new = before[SUB, name], after[SUB, name]
        assert uid_of(new) != uid_of(old) and not names(after, CSV)
        assert new["spec"] == old["spec"] | changed and new["spec"]["config"] == CONFIG
        assert new["metadata"]["labels"] == old["metadata"]["labels"]
        assert annotations_of(new) == {"team": "blue", RESUBSCRIBED: "true"}

    return check


# The recording, words of the repair's label, and what must be so afterwards.
REPAIRS = {
    "keep one group": ("stuck-two-groups-after-install", "Keep first", one_group),
    "create a group": ("stuck-no-group", "its own namespace", new_group),
    "retarget the group": ("stuck-install-mode", "its own namespace", new_group),
    "delete the orphan": ("stuck-orphan-csv", "reinstall 1.0.0", adopted),
    "unsubscribe": ("stuck-missing-package", "Delete", unsubscribed),
    "delete the catalog": ("stuck-catalog-unreachable", "Delete", catalog_gone),
    "unpack again": ("stuck-unpack-failed", "Unpack", unpacked_again),
    "override": ("upgradeable-held", "Override", overridden),
    "resubscribe": (
        "stuck-csv-deleted",
        "at 1.0.0",
        resubscribed(startingCSV="anvil-operator.v1.0.0"),
    ),
    "go back": (
        "invalid-instance-failed",
        "Go back",
        resubscribed(startingCSV="queue-operator.v1.0.0", installPlanApproval="Manual"),
    ),
}


@pytest.mark.parametrize(("name", "words", "holds"), REPAIRS.values(), ids=REPAIRS)
async def test_a_repair_killed_before_any_of_its_writes_can_be_finished(client, name, words, holds):
    for writes in itertools.count():
        namespace = await stage(client, name)
        before = await contents(client, namespace)
        proposal = await proposed(client, namespace, words)
        whole = await ran(proposal, writes)
        if proposal.backup:
            saved = read_file(proposal.backup)[0]["items"]
            doomed = [edit.obj for edit in proposal.repair.edits if edit.verb == "delete"]
            assert [(uid_of(o), o.get("spec")) for o in saved] == [
                (uid_of(o), o.get("spec")) for o in doomed
            ]
            assert stat.S_IMODE(proposal.backup.stat().st_mode) == 0o600
        if not whole:
            rest = ("Finish", "repair-interrupted") if proposal.backup else (words,)
            assert await ran(await proposed(client, namespace, *rest))
        holds(before, await contents(client, namespace))
        assert not list(journal.unfinished(client))
        if whole:
            assert writes == len(proposal.repair.edits) or name == "invalid-instance-failed"
            return


async def test_a_csv_that_an_interrupted_repair_is_to_delete_gets_no_advice_of_its_own(client):
    namespace = await stage(client, "invalid-instance-failed")
    assert not await ran(await proposed(client, namespace, "Go back"), 1)

    async def plans_are_collected():
        return not await client.list_all(kinds.INSTALL_PLANS, namespace)

    await eventually(plans_are_collected)
    findings = (await examine_afresh(client, namespace)).findings
    assert [each.check for each in findings if each.namespace == namespace] == [
        "repair-interrupted"
    ]
    assert await ran(await proposed(client, namespace, "Finish", "repair-interrupted"))


async def test_a_wrong_channel_is_corrected_and_a_stale_failure_is_woken(client):
    namespace = await stage(client, "stuck-missing-package")
    await client.delete(kinds.SUBSCRIPTIONS.ref("lighthouse-operator", namespace))
    harbor = kinds.SUBSCRIPTIONS.ref("harbor-operator", namespace)
    assert not await ran(await proposed(client, namespace, "Wake"), 0)
    assert await ran(await proposed(client, namespace, "Wake"))
    assert touched(await client.get(harbor))
    await client.patch(harbor, {"spec": {"channel": "beta"}})
    await client.patch(harbor, {"status": {"currentCSV": None}}, status=True)
    assert not await ran(await proposed(client, namespace, "stable"), 0)
    assert await ran(await proposed(client, namespace, "stable"))
    assert dig(await client.get(harbor), "spec", "channel") == "stable"


async def test_stored_versions_change_only_once_every_instance_is_rewritten(client):
    namespace, crd = await stage(client, "stored-version-failed"), CRDS.ref(str(LEDGERS))

    async def store_in(version):
        versions = (await client.get(crd))["spec"]["versions"]
        await client.patch(
            crd, {"spec": {"versions": [v | {"storage": v["name"] == version} for v in versions]}}
        )

    async def rewritten_by_a_patch():
        was = await client.get(probe)
        return (await client.patch(probe, {})) != was

    first, *_ = await client.list_all(LEDGERS, namespace)
    probe, old = LEDGERS.ref_to(first), LEDGERS.ref("old", namespace)
    await client.patch(probe, {})
    await store_in("v1alpha1")  # The server takes a moment to follow, which the probe shows.
    await eventually(rewritten_by_a_patch)
    body = {key: first[key] for key in ("apiVersion", "kind", "spec")}
    before = await client.create(
        LEDGERS, body | {"metadata": {"name": "old", "namespace": namespace}}
    )
    await store_in("v1")
    await eventually(rewritten_by_a_patch)

    assert not await ran(await proposed(client, namespace, "Rewrite"), 1)
    assert "v1alpha1" in (await client.get(crd))["status"]["storedVersions"]
    assert await ran(await proposed(client, namespace, "Finish", "repair-interrupted"))
    after = await client.get(old)
    assert after["spec"] == before["spec"]
    assert after["metadata"]["resourceVersion"] != before["metadata"]["resourceVersion"]
    assert (await client.get(crd))["status"]["storedVersions"] == ["v1"]

    held = await contents(client, namespace)
    assert await ran(await proposed(client, namespace, "Resubscribe at 2.0.0"))
    resubscribed(startingCSV="ledger-operator.v2.0.0")(held, await contents(client, namespace))
    assert uid_of(await client.get(old)) == uid_of(before)


async def test_no_operator_is_stopped_for_an_upgrade_that_would_fail_again(plane, client):
    namespace = await stage(client, "invalid-instance-failed", versions=["2.0.0", "1.0.0"])
    finding = await finding_in(client, namespace)
    assert [repair.label for repair in finding.repairs] == ["Go back to 1.0.0, and hold it there"]
    words = f"repair queue-operator --check invalid-instance --yes -n {namespace} --confirm"
    refused = await kubyl(*words.split(), "queue-operator", "--kubeconfig", plane.kubeconfig)
    assert refused.returncode == 1 and "--choice 1: Go back to 1.0.0" in refused.stderr
    for queue in await client.list_all(QUEUES):
        await client.patch(QUEUES.ref_to(queue), {"spec": {"size": 5}})
    orders = QUEUES.ref("orders", namespace)
    late = await proposed(client, namespace, "at 2.0.0")
    assert any("stays stopped until you approve" in caution for caution in late.cautions)
    await client.patch(orders, {"spec": {"size": 8}})
    with pytest.raises(Changed, match=r"In the way now.*spec\.size"):
        await ran(late)
    assert len(await client.list_all(kinds.CSVS, namespace)) == 2 and not late.backup.exists()
    await client.patch(orders, {"spec": {"size": 5}})
    assert await ran(await proposed(client, namespace, "at 2.0.0"))
    deployments = Resource("apps", "v1", "deployments", "Deployment")

    async def collected():
        return not await client.list_all(deployments, namespace)

    await eventually(collected)
    assert await client.find(orders) and await client.find(CRDS.ref(str(QUEUES)))


async def test_no_operator_is_removed_that_could_not_come_back(client):
    namespace = await stage(client, "stuck-orphan-csv", versions=["3.0.0", "2.0.0"])
    with pytest.raises(Refused, match=r"no longer has relic-operator\.v1\.0\.0"):
        await proposed(client, namespace, "reinstall")
    assert not any("newest" in each.label for each in (await finding_in(client, namespace)).repairs)

    extra = await client.create(kinds.OPERATOR_GROUPS, group(namespace, "extra"))
    with pytest.raises(Refused, match=r"Repair this first.*2 OperatorGroups"):
        await proposed(client, namespace, "reinstall", "orphan-csv")
    await client.delete(kinds.OPERATOR_GROUPS.ref_to(extra))

    (csv,) = await client.list_all(kinds.CSVS, namespace)
    owner = {key: csv[key] for key in ("apiVersion", "kind")}
    owner |= {"name": name_of(csv), "uid": uid_of(csv)}
    relics = Resource("relic.example.com", "v1", "relics", "Relic")
    metadata = {"name": "default", "namespace": namespace, "ownerReferences": [owner]}
    body = {"apiVersion": relics.api_version, "kind": relics.kind, "metadata": metadata}
    await client.patch(relics.ref("default", namespace), body, "apply-patch+yaml")
    with pytest.raises(Refused, match="Relic default would be deleted"):
        await proposed(client, namespace, "reinstall")


async def test_a_repair_names_the_data_that_goes_with_what_it_deletes(client):
    namespace = await stage(client, "stuck-catalog-unreachable")
    earlier = await proposed(client, namespace, "Delete")
    assert not earlier.word
    [edit] = earlier.repair.edits
    owner = {"apiVersion": edit.resource.api_version, "kind": edit.resource.kind}
    token = new(SECRETS, "token", namespace)
    token["metadata"]["ownerReferences"] = [
        owner | {"name": edit.ref.name, "uid": uid_of(edit.obj)}
    ]
    await client.create(SECRETS, token)
    with pytest.raises(Changed, match="token would be deleted too"):
        await changes.execute(earlier.plan)
    proposal = await proposed(client, namespace, "Delete")
    assert proposal.word == "team-catalog"
    assert f"Secret {namespace}/token, with its owner {edit.ref}" in proposal.account.lines()


async def test_a_catalog_that_another_namespace_uses_is_not_deleted(client):
    namespace = await stage(client, "stuck-catalog-unreachable")
    far = subscription("far", namespace="default", source="team-catalog", sourceNamespace=namespace)
    await client.create(kinds.SUBSCRIPTIONS, far)
    with pytest.raises(Refused, match="default/far"):
        await proposed(client, namespace, "Delete")


async def test_finishing_respects_what_was_done_by_hand_meanwhile(plane, client):
    namespace = await stage(client, "stuck-csv-deleted")
    wish = kinds.SUBSCRIPTIONS.ref("anvil-operator", namespace)
    assert not await ran(await proposed(client, namespace, "at 1.0.0"), 0)
    await client.patch(wish, {"spec": {"installPlanApproval": "Manual"}})
    finding = await finding_in(client, namespace, "repair-interrupted")
    assert [repair.label for repair in finding.repairs] == ["Leave things as they are"]
    assert await ran(await proposed(client, namespace, "Leave", "repair-interrupted"))

    proposal = await proposed(client, namespace, "at 1.0.0")
    assert not await ran(proposal, 1)
    said = await kubyl("doctor", "--kubeconfig", plane.kubeconfig, "-n", namespace)
    assert said.returncode == 1 and str(proposal.backup) in said.stdout
    assert SECRET not in said.stdout + said.stderr + repr(proposal)
    await kubectl(plane, "create", "-f", proposal.backup)
    assert dig(await client.get(wish), "spec", "config") == CONFIG
    finding = await finding_in(client, namespace, "repair-interrupted")
    assert (finding.level, len(finding.repairs)) == ("warning", 1)

    proposal.backup.with_suffix(".unfinished").write_text("{cut sh")
    assert await ran(await proposed(client, namespace, "Leave", "repair-interrupted"))
    assert proposal.backup.exists() and not list(journal.unfinished(client))


async def test_finishing_stops_no_operator_that_could_not_come_back(client):
    namespace = await stage(client, "invalid-instance-plan-deleted")
    assert not await ran(await proposed(client, namespace, "Go back"), 1)
    await client.delete(kinds.PACKAGE_MANIFESTS.ref("queue-operator", namespace))
    with pytest.raises(Refused, match="would not come back"):
        await proposed(client, namespace, "Finish", "repair-interrupted")


async def test_no_resubscribe_leaves_csvs_behind_that_it_could_not_see(plane, client):
    namespace = await stage(client, "invalid-instance-failed")
    rights = "--verb=*", "--resource=subscriptions,installplans,operatorgroups"
    limited = await user_with(plane, namespace, *rights)
    assert not (await finding_in(limited, namespace, "invalid-instance")).repairs
    await limited.close()


async def test_nothing_is_deleted_when_it_cannot_be_saved(client, tmp_path):
    namespace = await stage(client, "stuck-csv-deleted")
    (tmp_path / "state").write_text("a file, where the folder should be")
    with pytest.raises(changes.Stopped, match="cannot be saved"):
        await ran(await proposed(client, namespace, "at 1.0.0"))
    assert await client.list_all(kinds.SUBSCRIPTIONS, namespace)


async def test_what_is_forbidden_is_unchecked(plane, client):
    namespace = await stage(client, "stuck-no-group")
    rights = "--verb=list", "--resource=subscriptions,clusterserviceversions"
    limited = await user_with(plane, namespace, *rights)
    findings = (await report_on(limited, namespace)).findings
    await limited.close()
    assert {each.level for each in findings if each.check != "in-progress"} == {"unchecked"}
    assert {"OperatorGroup", "InstallPlan", "CatalogSource"} <= {each.subject for each in findings}
    refused = await kubyl("doctor", "--kubeconfig", plane.kubeconfig, "--as", "nobody")
    assert (refused.returncode, refused.stdout) == (2, "") and "403" in refused.stderr


async def test_a_dump_of_the_cluster_gives_the_same_findings(plane, client, tmp_path):
    for name in ("stuck-no-group", "stuck-missing-package", "stored-version-failed"):
        await stage(client, name)
    cluster, saved = ("--kubeconfig", plane.kubeconfig), tmp_path / "saved.json.gz"
    assert (await kubyl("dump", saved, *cluster)).returncode == 0
    reports = [await report_on(source) for source in (client, read_dump(saved))]
    live, dumped = ([(f.key, f.level, f.message) for f in report.findings] for report in reports)
    assert live == dumped and len(live) >= 3 and not reports[1].notes


async def test_a_refusal_is_shown_and_cannot_be_confirmed(plane, client):
    namespace = await stage(client, "stuck-csv-deleted", versions=["2.0.0"])
    async with app_on_cluster(plane, tab="doctor", namespace=namespace).run_test() as pilot:
        await shows(pilot, "csv-deleted")
        await pilot.press("r")
        await shows(pilot, "Which repair?")
        await pilot.press("enter")
        await shows(pilot, "Not safe now", "no longer has")
        await pilot.press("y", "enter")
        await shows(pilot, "Not safe now")
    assert not journal.folder_of(client).exists()


async def test_a_repair_outlives_the_app_that_began_it(plane, client):
    namespace = await stage(client, "invalid-instance-plan-deleted", finalizers=True)
    before = await contents(client, namespace)

    async def all_deleting():
        return all(map(is_deleting, await client.list_all(kinds.CSVS, namespace)))

    async with app_on_cluster(plane, namespace=namespace).run_test(size=(100, 40)) as pilot:
        await select(pilot, "queue-operator")
        await pilot.press("w")
        await shows(pilot, "Why", "stuck half-way", "Go back to 1.0.0")
        await pilot.press("r")
        await checked(pilot)
        await shows(pilot, "The operator stops", "first saved in")
        assert SECRET not in screen_text(pilot.app)
        await pilot.press(*"queue-operator", "enter")
        await eventually(all_deleting)
        checks = [each.check for each in (await report_on(client, namespace)).findings]
        assert "in-progress" in checks and "repair-interrupted" not in checks
    assert not await client.list_all(kinds.SUBSCRIPTIONS, namespace)

    app = app_on_cluster(plane, tab="doctor", namespace=namespace)
    async with app.run_test(size=(100, 40)) as pilot:
        await shows(pilot, "repair-interrupted", "Still to do: create Subscription")
        await pilot.press("r")
        await shows(pilot, "Which repair?")
        await pilot.press("enter")
        await checked(pilot)
        await pilot.press(*"queue-operator", "enter")
        await shows(pilot, "2 left")
        assert not await client.list_all(kinds.SUBSCRIPTIONS, namespace)
        csvs = map(kinds.CSVS.ref_to, await client.list_all(kinds.CSVS, namespace))
        await asyncio.gather(*(client.patch(r, {"metadata": {"finalizers": None}}) for r in csvs))
        await eventually(lambda: not list(journal.unfinished(client)))
        await shows(pilot, "Waiting for OLM's new plan")
        held = resubscribed(startingCSV="queue-operator.v1.0.0", installPlanApproval="Manual")
        held(before, await contents(client, namespace))
        await offer_plan(client, namespace, "queue-operator")
        await on(pilot, ReviewScreen)


def kiln(version, label, replicas=1):
    labels = {"app": label}
    pod = {"containers": [{"name": "manager", "image": f"registry.invalid/kiln:{version}"}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    workload = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    spec = {
        "displayName": "Kiln",
        "version": version,
        "installModes": [{"type": "AllNamespaces", "supported": True}],
        "install": {
            "strategy": "deployment",
            "spec": {"deployments": [{"name": "kiln", "spec": workload}]},
        },
    }
    return spec | ({"replaces": "kiln.v1.0.0"} if version != "1.0.0" else {})


def binding(namespace, role):
    role_ref = {"apiGroup": ROLE_BINDINGS.group, "kind": "Role", "name": role}
    return new(ROLE_BINDINGS, "readers", namespace, roleRef=role_ref)


def plan_of(namespace, spec, phase, message="", *others):
    name = f"kiln.v{spec['version']}"
    steps = []
    for obj in (new(kinds.CSVS, name, namespace, spec=spec), *others):
        api_group, version = split_api_version(obj["apiVersion"])
        resource = {"group": api_group, "version": version, "kind": obj["kind"]}
        resource |= {"name": name_of(obj), "sourceName": "shelf", "sourceNamespace": namespace}
        resource["manifest"] = json.dumps(obj)
        steps.append({"resolving": name, "resource": resource, "status": "Unknown"})
    wish = {"clusterServiceVersionNames": [name], "approval": "Manual", "approved": True}
    status = {"phase": phase, "message": message, "catalogSources": [], "plan": steps}
    return new(kinds.INSTALL_PLANS, f"install-{name}", namespace, spec=wish, status=status)


async def half_upgraded(client, namespace, plan, failure, *others):
    """1.0.0 runs, and `plan` has created the CSV of 2.0.0."""
    old, coming = (
        kiln("1.0.0", "old"),
        json.loads(plan["status"]["plan"][0]["resource"]["manifest"]),
    )
    wish = subscription("kiln", "2.0.0", namespace=namespace, sourceNamespace=namespace)
    wish["status"]["installPlanRef"] = {"name": name_of(plan)}
    replacing = {"phase": "Replacing", "conditions": [{"phase": "Succeeded"}]}
    objects = [
        new(NAMESPACES, namespace),
        group(namespace),
        catalog(namespace=namespace) | {"spec": {"sourceType": "grpc"}},
        package("kiln", {"stable": ["2.0.0", "1.0.0"]}, home=namespace),
        wish,
        new(kinds.CSVS, "kiln.v1.0.0", namespace, spec=old, status=replacing),
        coming | {"status": failure},
        new(DEPLOYMENTS, "kiln", namespace, spec=old["install"]["spec"]["deployments"][0]["spec"]),
    ]
    await load_objects(client, [*objects, plan, *others])
    return [repair.label for repair in (await finding_in(client, namespace)).repairs]


GO_BACK = "Go back to 1.0.0, and hold it there"
SELECTOR = {
    "phase": "Failed",
    "reason": "InstallComponentFailed",
    "message": 'Deployment.apps "kiln" is invalid: spec.selector: field is immutable',
}


async def test_a_changed_selector_costs_only_its_deployment_and_only_if_the_new_one_passes(client):
    broken = plan_of("broken", kiln("2.0.0", "new", replicas=-1), "Complete")
    assert await half_upgraded(client, "broken", broken, SELECTOR) == [GO_BACK]
    sound = plan_of("sound", kiln("2.0.0", "new"), "Complete")
    offered = await half_upgraded(client, "sound", sound, SELECTOR)
    assert offered == ["Delete Deployment kiln", GO_BACK]
    proposal, before = await proposed(client, "sound", "Delete"), await contents(client, "sound")
    lap = {"status": {"phase": "Pending", "reason": "NeedsReinstall", "conditions": [SELECTOR]}}
    await client.patch(kinds.CSVS.ref("kiln.v2.0.0", "sound"), lap, status=True)
    assert await ran(proposal)
    assert not await client.list_all(DEPLOYMENTS, "sound")
    assert (await contents(client, "sound")).keys() == before.keys()


async def test_what_would_fail_the_plan_again_is_deleted_with_the_old_version(client):
    error = 'RoleBinding "readers" is invalid: roleRef: Invalid value: cannot change roleRef'
    plan = plan_of("bound", kiln("2.0.0", "old"), "Failed", error, binding("bound", "viewer"))
    shipped = binding("bound", "reader")
    shipped["metadata"]["labels"] = {"olm.managed": "true"}
    offered = await half_upgraded(client, "bound", plan, {"phase": "Pending"}, shipped)
    assert offered == ["Delete RoleBinding readers, and resubscribe at 2.0.0", GO_BACK]
    assert not await ran(await proposed(client, "bound", "Delete"), 2)
    assert await ran(await proposed(client, "bound", "Finish", "repair-interrupted"))
    assert not await client.list_all(ROLE_BINDINGS, "bound")


async def test_going_back_is_refused_if_the_old_version_would_not_install(client):
    first = plan_of("oneway", kiln("1.0.0", "old"), "Complete", "", binding("oneway", "reader"))
    plan = plan_of("oneway", kiln("2.0.0", "new"), "Complete")
    await half_upgraded(client, "oneway", plan, SELECTOR, first, binding("oneway", "viewer"))
    with pytest.raises(Refused, match=r"would not install again.*roleRef"):
        await proposed(client, "oneway", "Go back")
