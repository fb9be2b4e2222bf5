"""Key presses against OLM's own CRDs, with what a real OLM wrote played back in its place."""

import asyncio
from copy import deepcopy
from dataclasses import replace

import pytest

from kubyl_kube import changes
from kubyl_kube.client import Client
from kubyl_kube.errors import KubeError, Outdated, ReadOnly
from kubyl_kube.kinds import CONFIG_MAPS, CRDS, NAMESPACES, SECRETS
from kubyl_kube.objects import Resource, is_deleting, name_of, namespace_of, new, uid_of
from kubyl_tui.app import KubylApp
from kubyl_tui.cli import main
from kubyl_tui.features.install import first_plan, removal
from kubyl_tui.features.install.first_plan import approve_if_as_shown
from kubyl_tui.features.install.footprint import read_footprint
from kubyl_tui.features.install.installation import assess, install_plan
from kubyl_tui.features.install.offer import read_offer, survey
from kubyl_tui.features.install.removal import Reach, account_of, removal_plan
from kubyl_tui.features.install.request import request_from
from kubyl_tui.features.install.ui import following
from kubyl_tui.features.install.ui.install import install
from kubyl_tui.features.install.ui.uninstall import uninstall
from kubyl_tui.features.install.unused_crds import clearing_plan, read_unused_crds
from kubyl_tui.features.review.plan_review import review_plan
from kubyl_tui.olm import kinds
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS, OPERATOR_GROUPS, SUBSCRIPTIONS
from kubyl_tui.olm.plans import manifest_of, steps_of
from kubyl_tui.sandbox.crds import OPEN, crd
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.session import Session
from tests.install.keys import SIZE, agree, fill, open_install, open_uninstall, told
from tests.install.worlds import (
    group,
    installed_again,
    manifest_for,
    of_kind,
    one,
    operator_in,
    real_manifest,
    recorded,
)
from tests.support.cluster import eventually
from tests.support.screens import app_on_cluster, checked, loaded, select, shows
from tests.support.shared import corpus, objects_at

BEACONS = Resource("beacon.example.com", "v1", "beacons", "Beacon")
BEACON = "all-namespaces-copied-csvs"
BEACON_CSV = CSVS.ref("beacon-operator.v1.0.0", "operators")
FIRST, INSTALLED = "lifecycle-1-install-awaiting-approval", "lifecycle-2-installed"
RBAC = "rbac.authorization.k8s.io"
KEYCLOAK = SUBSCRIPTIONS.ref("keycloak-operator", "keycloak")
KEYCLOAK_GROUP = OPERATOR_GROUPS.ref("keycloak", "keycloak")
UNPIN = {"metadata": {"finalizers": None}}


def keycloak():
    """The real manifest, in the catalog that the recording used, with its older version."""
    manifest = real_manifest("keycloak-operator", "team-catalog")
    manifest["metadata"]["namespace"] = "olm"
    manifest["metadata"]["labels"] = {"catalog": "community-catalog", "catalog-namespace": "olm"}
    manifest["status"] |= {"catalogSource": "community-catalog", "catalogSourceNamespace": "olm"}
    older = {"name": "keycloak-operator.v26.5.7", "version": "26.5.7"}
    manifest["status"]["channels"][0]["entries"].append(older)
    return manifest | {"apiVersion": kinds.PACKAGE_MANIFESTS.api_version, "kind": "PackageManifest"}


@pytest.fixture(scope="module")
def prepared(plane):
    async def load():
        client = Client.connect(plane.target)
        packages = crd(kinds.PACKAGE_MANIFESTS, {"v1": OPEN})
        homes = [new(NAMESPACES, name) for name in ("olm", "operators", "team-a", "team-b")]
        relic = one(recorded("csv-without-subscription"), "ClusterServiceVersion")
        manifests = [keycloak(), manifest_for(relic, "relic-operator")]
        await load_objects(client, [*objects_at(corpus("crds/olm-v0")), packages, *homes])
        await load_objects(client, manifests, apply=True)
        await client.close()

    asyncio.run(load())


@pytest.fixture(autouse=True)
async def cleared(prepared, client):
    yield
    served = [BEACONS] if await client.find(CRDS.ref(str(BEACONS))) else []
    for resource in (*served, SUBSCRIPTIONS, CSVS, INSTALL_PLANS, OPERATOR_GROUPS):
        for obj in await client.list_all(resource):
            await client.patch(resource.ref_to(obj), UNPIN)
            if not is_deleting(obj):
                await client.delete(resource.ref_to(obj))


async def load_beacon(client, *, finalizers=(), csv_finalizer=False):
    kept = ("CustomResourceDefinition", "OperatorGroup", "Subscription", "Beacon")
    objects = recorded(BEACON)
    csv = one(objects, "ClusterServiceVersion", namespace="operators")
    csv["metadata"]["finalizers"] = csv["metadata"]["finalizers"] if csv_finalizer else []
    for obj in of_kind(objects, "Beacon"):
        obj["metadata"]["finalizers"] = list(finalizers)
    copy = one(objects, "ClusterServiceVersion", namespace="team-a")
    await load_objects(client, [*(o for o in objects if o["kind"] in kept), csv, copy], apply=True)
    return csv


async def app_as(plane, client, user, rules, namespace="", **options):
    """The app as a user who may read everything, and beyond that has `rules`."""
    subjects = [{"kind": "User", "name": user, "apiGroup": RBAC}]
    reading = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    for name, granted, home in ((f"{user}-reads", [reading], ""), (user, rules, namespace)):
        role = {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": name}}
        binding = role | {"kind": "RoleBinding" if home else "ClusterRoleBinding"}
        binding["metadata"] = {"name": name, "namespace": home}
        binding |= {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name}}
        await load_objects(client, [role | {"rules": granted}, binding | {"subjects": subjects}])
    return KubylApp(Session.connect(replace(plane.target, as_user=user)), **options)


def may(verb, *resources):
    return {"apiGroups": ["*"], "resources": list(resources), "verbs": [verb]}


async def play(client, name, *kinds_played):
    objects = recorded(name)
    await load_objects(client, [obj for obj in objects if obj["kind"] in kinds_played], apply=True)
    subscription = one(objects, "Subscription")
    status = {"status": subscription["status"]}
    await client.patch(SUBSCRIPTIONS.ref_to(subscription), status, status=True)


async def approvals(client):
    return [plan["spec"]["approved"] for plan in await client.list_all(INSTALL_PLANS)]


async def test_an_older_version_on_prod_from_form_to_running(plane, client):
    app = app_on_cluster(plane, tab="hub", prod=True)
    async with app.run_test(size=SIZE) as pilot:
        await open_install(pilot, "keycloak", version="26.5.7", namespace="keycloak")
        await pilot.press("enter")
        await agree(pilot, app.host.session.name)
        await shows(pilot, "✓ Create the Subscription", "◐ Unpack")
        (made,) = await client.list_all(SUBSCRIPTIONS, "keycloak")
        wanted = one(recorded(FIRST), "Subscription")["spec"]
        assert made["spec"] == wanted | {"startingCSV": "keycloak-operator.v26.5.7"}
        (made,) = await client.list_all(OPERATOR_GROUPS, "keycloak")
        assert made["spec"] == one(recorded(FIRST), "OperatorGroup", "keycloak")["spec"]
        await play(client, FIRST, "ConfigMap", "InstallPlan")
        await shows(pilot, "✓ Approve the plan")
        assert await approvals(client) == [True]
        await play(client, INSTALLED, "ClusterServiceVersion")
        await shows(pilot, "keycloak-operator 26.5.7 is running")


async def test_a_plan_for_another_version_is_not_approved(plane, client):
    async with app_on_cluster(plane, tab="hub").run_test(size=SIZE) as pilot:
        await open_install(pilot, "keycloak", namespace="keycloak", approval="Manual")
        await pilot.press("enter")
        await agree(pilot)
        await shows(pilot, "◐ Unpack")
        await play(client, FIRST, "ConfigMap", "InstallPlan")
        await shows(pilot, "was not approved", "does not install keycloak-operator 26.6.0")
        await pilot.press("escape")
        await told(pilot, "needs its plan approved")
    assert await approvals(client) == [False]


async def following_keycloak(pilot):
    await open_install(pilot, "keycloak", version="26.5.7", namespace="keycloak")
    await pilot.press("enter")
    await agree(pilot)
    await shows(pilot, "◐ Unpack")


async def _widen(client):
    await client.patch(KEYCLOAK_GROUP, {"spec": {"targetNamespaces": ["team-a"]}})


async def _unpin(client):
    await client.patch(KEYCLOAK, {"spec": {"installPlanApproval": "Automatic"}})


async def _replace(client):
    spec = (await client.get(KEYCLOAK))["spec"]
    await client.delete(KEYCLOAK)
    await client.create(SUBSCRIPTIONS, new(SUBSCRIPTIONS, KEYCLOAK.name, "keycloak", spec=spec))


@pytest.mark.parametrize(
    ("meddle", "said"),
    [(_widen, "one OperatorGroup, for keycloak"), (_unpin, "Manual"), (_replace, "replaced")],
)
async def test_a_first_plan_is_not_approved_once_others_have_changed_the_install(
    client, meddle, said
):
    offer = await read_offer(client, "olm", "community-catalog", "keycloak-operator")
    context = await survey(client, offer, "keycloak")
    request = request_from(offer, {"version": "26.5.7", "namespace": "keycloak"}, context)
    await changes.execute(install_plan(client, assess(request, context)))
    uid = uid_of(await client.get(KEYCLOAK))
    await play(client, FIRST, "ConfigMap", "InstallPlan")
    await meddle(client)
    (plan,) = await client.list_all(INSTALL_PLANS)
    assert said in " ".join(await approve_if_as_shown(client, request, uid, plan))
    assert await approvals(client) == [False]


async def test_a_first_plan_is_not_approved_if_its_review_no_longer_holds(client, monkeypatch):
    async def review_and_lose_the_bundle(client, plan):
        review = await review_plan(client, plan)
        bundle = manifest_of(steps_of(plan)[0])
        await client.delete(CONFIG_MAPS.ref(bundle["name"], bundle["namespace"]))
        return review

    monkeypatch.setattr(first_plan, "review_plan", review_and_lose_the_bundle)
    await test_a_first_plan_is_not_approved_once_others_have_changed_the_install(
        client, lambda client: asyncio.sleep(0), "the review now finds"
    )


@pytest.mark.parametrize("key", ["escape", "question_mark"])
async def test_nothing_is_approved_while_the_dialog_is_out_of_sight(
    plane, client, monkeypatch, key
):
    reviewing, away, over = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def slowly(*args):
        reviewing.set()
        try:
            await away.wait()
            return await approve_if_as_shown(*args)
        finally:
            over.set()

    monkeypatch.setattr(following, "approve_if_as_shown", slowly)
    async with app_on_cluster(plane, tab="hub").run_test(size=SIZE) as pilot:
        await following_keycloak(pilot)
        await play(client, FIRST, "ConfigMap", "InstallPlan")
        await eventually(reviewing.is_set, 30)
        await pilot.press(key)
        away.set()
        await eventually(over.is_set, 30)
        assert await approvals(client) == [False]
        if key == "escape":
            await told(pilot, "needs its plan approved")
        else:
            await pilot.press("escape")
            await shows(pilot, "✓ Approve the plan")


async def test_a_plan_that_another_has_approved_ends_the_consent(plane, client):
    async with app_on_cluster(plane, tab="hub").run_test(size=SIZE) as pilot:
        await following_keycloak(pilot)
        await play(client, INSTALLED, "ClusterServiceVersion")
        await shows(pilot, "26.5.7 is running")
        assert not pilot.app.screen.approves


async def test_the_approve_command_says_who_manages_the_plan(plane, client, capsys):
    await play(client, FIRST, "Namespace", "Subscription", "ConfigMap", "InstallPlan")
    (plan,) = await client.list_all(INSTALL_PLANS)
    labels = {"argocd.argoproj.io/instance": "login"}
    await client.patch(INSTALL_PLANS.ref_to(plan), {"metadata": {"labels": labels}})
    argv = ["approve", "keycloak-operator", "--version", "26.5.7", "--accept", "warning,unchecked"]
    await load_objects(client, [group("keycloak", "keycloak")], apply=True)
    assert not await asyncio.to_thread(main, [*argv, "--yes", f"--kubeconfig={plane.kubeconfig}"])
    assert "is managed by Argo CD (Application login)" in capsys.readouterr().out


async def planned_install(client, namespace):
    offer = await read_offer(client, "olm", "demo-catalog", "relic-operator")
    context = await survey(client, offer, namespace)
    values = {"namespace": namespace, "mode": "OwnNamespace"}
    return install_plan(client, assess(request_from(offer, values, context), context))


def _manual_neighbour():
    spec = {"name": "x", "source": "c", "sourceNamespace": "olm", "installPlanApproval": "Manual"}
    return new(SUBSCRIPTIONS, "x", "team-a", spec=spec)


@pytest.mark.parametrize(
    "arrival",
    [group("team-a", "team-a", name="other"), group("team-a", "team-b"), _manual_neighbour()],
    ids=["a second group", "a group of that name for other namespaces", "a Manual neighbour"],
)
async def test_what_arrives_after_the_summary_stops_an_install(client, arrival):
    plan = await planned_install(client, "team-a")
    await load_objects(client, [arrival], apply=True)
    with pytest.raises(Outdated):
        await changes.execute(plan)
    found = [*await client.list_all(OPERATOR_GROUPS), *await client.list_all(SUBSCRIPTIONS)]
    assert list(map(name_of, found)) == [name_of(arrival)]


async def test_half_an_install_is_finished_by_the_same_plan_or_a_new_one(client):
    plan = await planned_install(client, "half")
    await changes.execute(replace(plan, steps=plan.steps[:2]))
    again = await planned_install(client, "half")
    assert list(map(str, again.steps)) == ["create Subscription half/relic-operator"]
    await changes.execute(plan)
    assert len(await client.list_all(SUBSCRIPTIONS, "half")) == 1


async def test_rbac_is_asked_before_any_form(plane, client):
    await load_beacon(client)
    app = await app_as(plane, client, "viewer", [], tab="hub")
    async with app.run_test(size=SIZE) as pilot:
        await select(pilot, "relic")
        await pilot.press("i")
        await told(pilot, "not allowed to create subscriptions")
        await pilot.press("1")
        await select(pilot, "beacon")
        await pilot.press("ctrl+d")
        await told(pilot, "not allowed to delete subscriptions")
        assert app.screen is app.workspace


async def test_a_namespace_admin_installs_there_and_is_told_who_must_approve(plane, client):
    await load_objects(client, [group("team-b", "team-b")], apply=True)
    app = await app_as(
        plane, client, "tenant", [may("create", "subscriptions")], "team-b", tab="hub"
    )
    async with app.run_test(size=SIZE) as pilot:
        await open_install(pilot, "relic", approval="Manual")
        assert (app.screen.values["namespace"], app.screen.values["mode"]) == (
            "team-b",
            "OwnNamespace",
        )
        await fill(pilot, namespace="team-a")
        await pilot.press("enter")
        await shows(pilot, "not allowed to create operatorgroups")
        await fill(pilot, namespace="team-b")
        await pilot.press("enter")
        assert "approve plans here (RBAC)" in await agree(pilot)
        await shows(pilot, "✓ Create the Subscription")
    assert list(map(namespace_of, await client.list_all(SUBSCRIPTIONS))) == ["team-b"]


async def test_read_only_refuses_both(plane):
    app = KubylApp(Session.connect(plane.target, locked=True))
    async with app.run_test(size=SIZE) as pilot:
        await loaded(pilot)
        with pytest.raises(ReadOnly):
            await install(app.host, "olm", "demo-catalog", "relic-operator")
        with pytest.raises(ReadOnly):
            await uninstall(app.host, operator_in(recorded(BEACON), "beacon-operator"))


async def test_by_default_only_the_operator_goes_and_prod_asks_for_its_name(plane, client):
    await load_beacon(client, csv_finalizer=True)
    async with app_on_cluster(plane, prod=True).run_test(size=SIZE) as pilot:
        await open_uninstall(pilot, "beacon")
        await agree(pilot, "beacon-operator")
        await shows(pilot, "wait for OLM to clean up after the CSV")
        await client.patch(BEACON_CSV, UNPIN)
        await told(pilot, "Uninstalled beacon-operator")
    assert await client.list_all(SUBSCRIPTIONS) == []
    assert list(map(namespace_of, await client.list_all(CSVS))) == ["team-a"]  # OLM's own copy
    assert not any(map(is_deleting, found := await client.list_all(BEACONS))) and len(found) == 2


async def test_stuck_instances_leave_the_operator_intact_and_the_rest_runs_later(
    plane, client, monkeypatch
):
    monkeypatch.setattr(removal, "WAIT_SECONDS", 0.5)
    await load_beacon(client, finalizers=["beacon.example.com/off"])
    async with app_on_cluster(plane).run_test(size=SIZE) as pilot:
        await open_uninstall(pilot, "beacon", choice=1)
        await agree(pilot, "beacon-operator")
        await shows(pilot, "2 still there after 0.5 s", "Not done", "delete Subscription")
        assert await client.list_all(SUBSCRIPTIONS) and await client.find(BEACON_CSV)
        for obj in await client.list_all(BEACONS):
            await client.patch(BEACONS.ref_to(obj), UNPIN)
        await agree(pilot, "beacon-operator")
        await told(pilot, "Uninstalled beacon-operator")
    assert not await client.find(BEACON_CSV) and await client.list_all(BEACONS) == []
    assert not is_deleting(await client.get(CRDS.ref(str(BEACONS))))


async def test_half_an_uninstall_is_finished_from_the_leftover_csv(plane, client):
    await load_beacon(client)
    await client.delete(SUBSCRIPTIONS.ref("beacon-operator", "operators"))
    async with app_on_cluster(plane, prod=True).run_test(size=SIZE) as pilot:
        await open_uninstall(pilot, "beacon")
        await agree(pilot, BEACON_CSV.name)
        await told(pilot, "Uninstalled beacon-operator")
    assert not await client.find(BEACON_CSV)


async def test_one_refused_deletion_is_seen_before_any_is_made(plane, client):
    await load_beacon(client)
    rules = [may("delete", "subscriptions", "clusterserviceversions")]
    async with (await app_as(plane, client, "tidy", rules)).run_test(size=SIZE) as pilot:
        await open_uninstall(pilot, "beacon", choice=2)
        await told(pilot, "not allowed to delete customresourcedefinitions")
        await open_uninstall(pilot, "beacon", choice=1)
        assert (await checked(pilot)).passed is False
    assert await client.find(BEACON_CSV)


async def planned_removal(client, reach=Reach.CRDS):
    package = "beacon-operator"
    footprint = await read_footprint(client, package, "operators", package, [])
    return removal_plan(client, footprint, reach, await account_of(client, footprint, reach))


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    return {"ownerReferences": [reference | {"name": name_of(owner), "uid": uid_of(owner)}]}


async def test_an_instance_that_the_csv_owns_is_never_said_to_stay(client):
    await load_beacon(client)
    earlier = await planned_removal(client, Reach.OPERATOR)
    body = new(BEACONS, "default", "operators", spec={})
    body["metadata"] |= owned_by(await client.get(BEACON_CSV))
    await client.create(BEACONS, body)
    with pytest.raises(Outdated, match="Beacon operators/default would be deleted too"):
        await changes.execute(earlier)
    with pytest.raises(KubeError, match=r"keeps Beacon operators/default \(with its owner Cluster"):
        await planned_removal(client, Reach.OPERATOR)
    assert await client.find(BEACON_CSV)
    await changes.execute(await planned_removal(client, Reach.INSTANCES))
    assert not await client.find(BEACON_CSV)


async def test_a_secret_that_the_csv_owns_is_named_and_needs_the_typed_name(plane, client):
    await load_beacon(client)
    owner = owned_by(await client.get(BEACON_CSV))
    for name, labels in {"unseal-key": {}, "serving-cert": {"olm.managed": "true"}}.items():
        body = new(SECRETS, name, "operators")
        body["metadata"] |= owner | {"labels": labels}
        await client.create(SECRETS, body)
    try:
        async with app_on_cluster(plane).run_test(size=SIZE) as pilot:
            await open_uninstall(pilot, "beacon")
            assert (await checked(pilot)).word == "beacon-operator"
            await shows(pilot, "1 with data", "Secret operators/unseal-key, with its owner")
    finally:
        for name in ("unseal-key", "serving-cert"):
            await client.delete(SECRETS.ref(name, "operators"))


class Meanwhile(changes.Step):
    """What someone else does in the middle of a plan."""

    def __init__(self, work):
        self.work = work

    def __str__(self):
        return "let others act"

    async def run(self, client, progress):
        await self.work()


def _requiring(csv):
    other = installed_again(csv, "team-b", "team-b")
    other["metadata"] |= {"name": "user.v1", "annotations": {}}
    apis = other["spec"]["customresourcedefinitions"]
    apis["required"] = apis.pop("owned")
    return other


LATECOMERS = {
    "instance": lambda csv: new(BEACONS, "late", "team-a", spec={}),
    "owner": lambda csv: installed_again(csv, "team-b", "team-b"),
    "dependent": _requiring,
}


@pytest.mark.parametrize("before_step", [0, 2, 5], ids=["at once", "after the wait", "at the end"])
@pytest.mark.parametrize("latecomer", LATECOMERS.values(), ids=LATECOMERS)
async def test_a_latecomer_saves_the_crd(client, latecomer, before_step):
    csv = await load_beacon(client)
    plan, late = await planned_removal(client), latecomer(deepcopy(csv))
    arrive = Meanwhile(lambda: load_objects(client, [late], apply=True))
    if before_step:
        plan = replace(plan, steps=(*plan.steps[:before_step], arrive, *plan.steps[before_step:]))
    else:
        await arrive.work()
    with pytest.raises((Outdated, changes.Stopped), match="out of date"):
        await changes.execute(plan)
    assert not is_deleting(await client.get(CRDS.ref(str(BEACONS))))
    assert bool(await client.find(BEACON_CSV)) == (before_step < 5)
    assert (len(await client.list_all(BEACONS)) >= 2) == (before_step == 0)


async def test_a_csv_that_lands_as_the_subscription_goes_is_reported(client):
    late = await load_beacon(client)
    late["metadata"]["name"] = "beacon-operator.v1.1.0"
    plan = await planned_removal(client)
    arrive = Meanwhile(lambda: load_objects(client, [late], apply=True))
    with pytest.raises(changes.Stopped, match=r"just created the CSV beacon-operator\.v1\.1\.0"):
        await changes.execute(replace(plan, steps=(*plan.steps[:3], arrive, *plan.steps[3:])))
    assert not is_deleting(await client.get(CRDS.ref(str(BEACONS))))


async def test_an_instance_made_after_the_summary_saves_a_leftover_crd(client):
    await load_beacon(client)
    plan = await planned_removal(client)
    await changes.execute(replace(plan, steps=plan.steps[:-1]))
    (unused,) = await read_unused_crds(client, "beacon-operator")
    plan = clearing_plan(client, unused)
    await client.create(BEACONS, new(BEACONS, "late", "team-a", spec={}))
    with pytest.raises(Outdated, match="in use now"):
        await changes.execute(plan)


async def test_edits_by_the_operator_and_olm_do_not_stop_it(client):
    await load_beacon(client)
    plan, ref = await planned_removal(client), CRDS.ref(str(BEACONS))
    await client.delete(BEACONS.ref("north", "team-a"))
    # OLM rewrites a CRD's conversion when its CSV goes, which raises the generation as this does.
    await client.patch(ref, {"spec": {"names": {"shortNames": ["bcn"]}}})
    await changes.execute(plan)

    async def gone():
        return not await client.find(ref)

    await eventually(gone)
