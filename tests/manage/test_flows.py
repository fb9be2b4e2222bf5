"""Each flow and refusal in managing an operator, by key presses on a real API server."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import count

import pytest

from kubyl_kube import changes
from kubyl_kube.changes import execute
from kubyl_kube.documents import parse, read_file, to_yaml
from kubyl_kube.errors import Changed, KubeError, NotServed, Outdated
from kubyl_kube.kinds import CRDS, SECRETS
from kubyl_kube.kubeconfig import Target
from kubyl_kube.objects import Resource, dig, is_deleting, new, uid_of
from kubyl_tui.app import KubylApp
from kubyl_tui.domain.declared import can_be_committed
from kubyl_tui.features.manage import logs
from kubyl_tui.features.manage.apis import apis_of
from kubyl_tui.features.manage.subscription import change_plan, read_situation
from kubyl_tui.features.manage.superseded import deletion_plan
from kubyl_tui.features.operators.subject import SUBJECT
from kubyl_tui.olm import kinds
from kubyl_tui.olm.workloads import containers_of
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.config_fields import EDIT
from kubyl_tui.shell.editor import EditorScreen
from kubyl_tui.shell.forms import Form
from kubyl_tui.shell.help import offered
from kubyl_tui.shell.session import Session
from tests.install.keys import fill
from tests.manage import invented as kiln
from tests.manage.invented import GLAZES, OVENS
from tests.manage.kubelet import kubelet
from tests.support import builders
from tests.support.cluster import eventually, kubyl
from tests.support.screens import app_on_dump, checked, on, screen_text, select, shows
from tests.support.shared import corpus

ROLES = Resource("rbac.authorization.k8s.io", "v1", "roles", "Role")
CLUSTER_ROLES = Resource(ROLES.group, "v1", "clusterroles", "ClusterRole", namespaced=False)
ACCOUNTS = Resource("", "v1", "serviceaccounts", "ServiceAccount")
READ = ["get", "list", "watch"]
_numbers = count()


@pytest.fixture
async def ns(client):
    """A namespace for one test."""
    name = f"pottery-{next(_numbers)}"
    fresh = [] if await client.find(CRDS.ref(str(OVENS))) else [*olm_crds(), *kiln.crds()]
    await put(client, *fresh, kiln.namespace_object(name), new(ACCOUNTS, "default", name))
    return name


async def put(client, *objects):
    await load_objects(client, objects, apply=True)


async def grant(client, user, namespace, verbs, resources=("*",)):
    kind = ROLES if namespace else CLUSTER_ROLES
    name, binding = f"role-{next(_numbers)}", f"{kind.kind}Binding"
    rule = {"apiGroups": ["*"], "resources": list(resources), "verbs": verbs}
    bound = new(
        replace(kind, kind=binding),
        name,
        namespace,
        subjects=[{"kind": "User", "name": user, "apiGroup": kind.group}],
        roleRef={"kind": kind.kind, "name": name, "apiGroup": kind.group},
    )
    await put(client, new(kind, name, namespace, rules=[rule]), bound)


@asynccontextmanager
async def on_kiln(plane, ns, *, user="", locked=False, prod=False, tab="operators"):
    session = Session.connect(replace(plane.target, as_user=user), ns, locked=locked)
    session.prod = prod
    async with KubylApp(session, tab=tab).run_test(size=(130, 40), notifications=True) as pilot:
        await select(pilot, "kiln")
        yield pilot


async def confirm(pilot, *texts):
    await checked(pilot)
    await shows(pilot, *texts)
    await pilot.press("y")


async def saving(pilot, old, new_text):
    editor = await on(pilot, EditorScreen)
    assert old in editor.area.text
    editor.area.text = typed = editor.area.text.replace(old, new_text)
    await pilot.press("ctrl+s")
    await eventually(lambda: pilot.app.screen is not editor)
    return typed


async def refused(pilot, old, new_text, message):
    """The editor comes back with the message and the text as typed, which is then put right."""
    before = (await on(pilot, EditorScreen)).area.text
    typed = await saving(pilot, old, new_text)
    editor = await on(pilot, EditorScreen)
    await shows(pilot, message)
    assert editor.area.text == typed
    editor.area.text = before


def field_is(client, ref, path, expected):
    async def check():
        return dig(await client.find(ref), *path.split(".")) == expected

    return eventually(check)


def told(pilot, text):
    return eventually(lambda: any(text in each.message for each in pilot.app._notifications))


def action_ids(pilot):
    return {binding.id for _, binding, _ in offered(pilot.app.screen)}


async def test_channel_and_approval_change_after_saying_what_follows(plane, client, ns):
    objects = kiln.installed(ns)
    objects[0]["metadata"]["annotations"] = {
        "argocd.argoproj.io/tracking-id": f"crafts:operators.coreos.com/Subscription:{ns}/kiln"
    }
    await put(client, *objects, kiln.subscription(ns, "Automatic", "loom"))
    ref = kinds.SUBSCRIPTIONS.ref("kiln", ns)
    async with on_kiln(plane, ns, prod=True, tab="subscriptions") as pilot:
        await pilot.press("e")
        await on(pilot, Form)
        await pilot.press("enter")
        await shows(pilot, "Nothing is changed")
        await pilot.press("right")
        await shows(pilot, "The upgrade will wait for approval", "1.0.0 → 1.2.0")
        await pilot.press("tab", "right", "enter")
        await checked(pilot)
        await shows(pilot, "will upgrade at once, without review", "them in", "loom", "Argo CD")
        await pilot.press("y", "enter")
        await shows(pilot, "does not match")
        assert (await client.get(ref))["spec"] == objects[0]["spec"]
        await pilot.press("backspace", *"kiln", "enter")
        wanted = objects[0]["spec"] | {"channel": "fast", "installPlanApproval": "Automatic"}
        await field_is(client, ref, "spec", wanted)


async def test_a_change_stops_when_the_neighbour_that_held_it_goes_automatic(client, ns):
    objects = kiln.installed(ns, "Automatic")
    await put(client, *objects, kiln.subscription(ns, "Manual", "loom"))
    plan = change_plan(client, await read_situation(client, objects[0]), "fast", "Automatic")
    loom = kinds.SUBSCRIPTIONS.ref("loom", ns)
    await client.patch(loom, {"spec": {"installPlanApproval": "Automatic"}})
    with pytest.raises(Outdated):
        await execute(plan)
    assert (await client.get(kinds.SUBSCRIPTIONS.ref("kiln", ns)))["spec"]["channel"] == "stable"


async def test_a_field_left_alone_keeps_what_someone_else_set_meanwhile(plane, client, ns):
    await put(client, *kiln.installed(ns, "Automatic")[:2])
    ref = kinds.SUBSCRIPTIONS.ref("kiln", ns)
    async with on_kiln(plane, ns) as pilot:
        await pilot.press("e")
        await shows(pilot, "channels are unknown")
        await client.patch(ref, {"spec": {"installPlanApproval": "Manual"}})
        await pilot.press("end", "2", "enter")
        await confirm(pilot, "stable → stable2", "could not be checked")
        await field_is(client, ref, "spec.channel", "stable2")
    assert (await client.get(ref))["spec"]["installPlanApproval"] == "Manual"


async def test_an_instance_is_created_from_an_example_and_no_refusal_loses_text(plane, client, ns):
    await put(client, *kiln.installed(ns), kiln.oven("taken", ns))
    async with on_kiln(plane, ns) as pilot:
        await pilot.press("n")
        await shows(pilot, "Oven · example (v1)", "Glaze · no example")
        await pilot.press("enter")
        await refused(pilot, "900", "9000", "spec.heat: Invalid value: 9000")
        await refused(pilot, "fuel", "fule", 'unknown field "spec.fule"')
        await refused(pilot, "name: example", "name: taken", "already exists")
        await refused(pilot, f"  namespace: {ns}\n", "", "needs metadata.namespace")
        await saving(pilot, "900", "1100")
        await checked(pilot)
        await pilot.press("escape")
        assert not await client.find(OVENS.ref("example", ns))
        await saving(pilot, "1100", "1100")
        await confirm(pilot, "dry run passed", "heat: 1100")
        await field_is(client, OVENS.ref("example", ns), "spec.heat", 1100)


async def test_a_kind_with_no_namespace_is_created_from_its_row_and_counted(plane, client, ns):
    await put(client, *kiln.installed(ns), kiln.oven("one", ns), kiln.oven("two", ns))
    async with on_kiln(plane, ns) as pilot:
        await pilot.press("o")
        await shows(pilot, f"2 in {ns}", "Glaze  0 ")
        await pilot.press("n")
        await refused(pilot, "name: example", "name: a\n  namespace: b", "is cluster-wide")
        await saving(pilot, "name: example", "name: celadon")
        await confirm(pilot, "Create Glaze celadon")
        await shows(pilot, "Glaze  1 ")
    await client.delete(GLAZES.ref("celadon"))


async def test_deleting_an_instance_names_the_data_that_it_owns(plane, client, ns):
    await put(client, *kiln.installed(ns), kiln.oven("big", ns))
    uid = uid_of(await client.get(OVENS.ref("big", ns)))
    owner = {"apiVersion": OVENS.api_version, "kind": OVENS.kind, "name": "big", "uid": uid}
    recipe = new(SECRETS, "recipe", ns)
    recipe["metadata"]["ownerReferences"] = [owner]
    await client.create(SECRETS, recipe)
    async with on_kiln(plane, ns) as pilot:
        await pilot.press("o")
        await shows(pilot, f"1 in {ns}")
        await pilot.press("j", "enter")
        await shows(pilot, "Oven instances", "heat: 900")
        await pilot.press("ctrl+d")
        assert (await checked(pilot)).word == "big"
        await shows(pilot, f"Secret {ns}/recipe, with its owner Oven {ns}/big")


async def test_an_instance_is_edited_and_deleted(plane, client, ns):
    await put(client, *kiln.installed(ns), kiln.oven("big", ns, finalizers=["example.com/cool"]))
    ref = OVENS.ref("big", ns)
    async with on_kiln(plane, ns) as pilot:
        await pilot.press("o")
        await shows(pilot, f"1 in {ns}")
        await pilot.press("j", "enter")
        await shows(pilot, "Oven instances", "heat: 900", "No status")
        await pilot.press("e")
        await refused(pilot, "name: big", "name: small", "metadata.name cannot be changed")
        await client.patch(ref, {"spec": {"fuel": "wood", "heat": 950}})
        await saving(pilot, "900", "1000")
        await confirm(pilot, "You overwrite what changed", "950 → 1000")
        await field_is(client, ref, "spec", {"fuel": "wood", "heat": 1000})
        await shows(pilot, "heat: 1000")
        await pilot.press("ctrl+d")
        await checked(pilot)
        await client.patch(ref, {"spec": {"heat": 1}})
        await confirm(pilot, "cannot be undone", "example.com/cool")
        await told(pilot, "changed after it was shown")
        await shows(pilot, "heat: 1 ")
        assert not is_deleting(await client.get(ref))
        await pilot.press("ctrl+d")
        await confirm(pilot)
        await shows(pilot, "Deleting", "waiting for example.com/cool")
        await pilot.press("e")
        await on(pilot, EditorScreen)
        await client.patch(ref, {"metadata": {"finalizers": None}})
        await refused(pilot, "wood", "coal", "was deleted while you were editing")


async def test_events_are_this_operators_and_arrive_live(plane, client, ns):
    mine = kiln.event(ns, "ClusterServiceVersion", "kiln.v1.0.0", "InstallSucceeded")
    theirs = kiln.event(ns, "Pod", "kiln-agent-6d9f7c58b4-x7k2p", "Evicted")
    await put(client, *kiln.installed(ns), mine, theirs)
    async with on_kiln(plane, ns) as pilot:
        await pilot.press("T")
        await shows(pilot, "InstallSucceeded")
        await put(client, kiln.event(ns, "Pod", kiln.POD, "BackOff", "[red]it crashed"))
        assert "Evicted" not in await shows(pilot, "BackOff", "[red]it crashed")


async def test_an_override_is_set_and_cleared_under_olms_own_schema(plane, client, ns):
    real = read_file(next(corpus("crds/olm-v0").glob("*operatorconditions*")))[0]
    await client.patch(CRDS.ref_to(real), {"spec": {"versions": real["spec"]["versions"]}})
    await put(client, *kiln.held_upgrade(ns, overrides=[kiln.OTHER_OVERRIDE]))
    ref = kinds.OPERATOR_CONDITIONS.ref("kiln.v1.0.0", ns)
    async with on_kiln(plane, ns) as pilot:
        await pilot.press("H")
        await shows(pilot, "Holds upgrades", "1.1.0 is waiting", "still in the oven")
        assert "override.clear" not in action_ids(pilot)
        await pilot.press("e")
        await on(pilot, Form)
        await pilot.press("enter")
        await shows(pilot, "an override needs a message")
        await pilot.press(*"done", "enter")
        await confirm(pilot, "The upgrade to 1.1.0 starts at once", "keeps 1 other override")
        await shows(pilot, "Allows upgrades", "is of generation 1, and the object is at 2")
        spec = (await client.get(ref))["spec"]
        assert [(o["type"], o["status"], o["message"]) for o in spec["overrides"]] == [
            ("Audited", "True", "Checked."),
            ("Upgradeable", "True", "done"),
        ]
        await pilot.press("ctrl+d")
        await confirm(pilot, "The operator decides again")
        await field_is(client, ref, "spec", spec | {"overrides": [kiln.OTHER_OVERRIDE]})


async def test_an_override_stops_if_an_upgrade_comes_to_wait_for_it_unseen(plane, client, ns):
    await put(client, *kiln.installed(ns), kiln.holder(ns))
    async with on_kiln(plane, ns) as pilot:
        await pilot.press("H")
        await shows(pilot, "Holds upgrades")
        await pilot.press("e")
        await on(pilot, Form)
        await pilot.press("x", "enter")
        await checked(pilot)
        await put(client, kiln.csv(ns, "1.1.0", "Pending", replaces="kiln.v1.0.0"))
        await eventually(lambda: SUBJECT.rows(pilot.app.host.cache)[0].target)
        await pilot.press("y")
        await shows(pilot, "1.1.0 now waits", "starts at once")
    assert (
        "overrides"
        not in (await client.get(kinds.OPERATOR_CONDITIONS.ref("kiln.v1.0.0", ns)))["spec"]
    )


async def test_logs_are_picked_followed_paused_and_bounded(plane, client, ns):
    neighbour = kiln.pod(ns, "loom-6d9f7c58b4-x7k2p")
    await put(client, *kiln.installed(ns), kiln.pod(ns), neighbour)
    texts = {
        "manager": b"\x1b[32mINFO\x1b[0m [bold]lit\n",
        ("manager", "previous"): b"panic: too hot\n",
        "proxy": b"listening\n",
    }
    async with kubelet(plane, client, texts) as node, on_kiln(plane, ns) as pilot:
        await pilot.press("l")
        assert "loom" not in await shows(pilot, "manager · Running, 1 restart", "proxy · Running")
        await pilot.press("enter")
        await shows(pilot, "INFO [bold]lit", "Following")
        assert node.asked == [("manager", {"follow": "true", "tailLines": "5000"})]
        await eventually(lambda: node.followers)
        node.write(b"".join(b"line %d.\n" % number for number in range(20_000)))
        await shows(pilot, "line 19999.", "of 5,000 · the last 5,000 only")
        await pilot.press("pageup", "pageup")
        await shows(pilot, "line 19900.")
        node.write(b"more\n" * 50)
        await eventually(lambda: pilot.app.screen.view.lines[-1] == "more")
        await pilot.pause()
        assert "line 19900." in screen_text(pilot.app)
        await pilot.press("f")
        await eventually(lambda: not node.followers)
        await pilot.press("p")
        await shows(pilot, "panic: too hot", "The previous run")
        await pilot.press("c")
        await shows(pilot, "Logs of kiln")
        await pilot.press("j", "enter")
        await shows(pilot, "listening")
        await eventually(lambda: node.followers)
        node.write(None)
        await shows(pilot, "The log has ended")
        await pilot.press("p")
        await shows(pilot, "could not be read", '"proxy" not found')
        await pilot.press("f")
        await eventually(lambda: node.followers)
        await pilot.press("escape")
        await eventually(lambda: not node.followers)


async def test_a_quiet_log_is_asked_for_again_and_not_doubled(plane, client, ns, monkeypatch):
    monkeypatch.setattr(logs, "QUIET_SECONDS", 0.5)
    await put(client, pod := kiln.pod(ns))
    log = logs.Log()
    async with kubelet(plane, client, {"manager": b"lit\n"}) as node:
        reading = asyncio.create_task(
            logs.read_log(client, containers_of(pod)[0], log, previous=False, follow=True)
        )
        await eventually(lambda: reading.done() or (len(node.asked) > 2 and log.total))
        assert not reading.done()
        reading.cancel()
    assert log.lines() == ["lit"]


async def test_without_a_running_pod_logs_say_why(plane, client, ns):
    await put(client, *kiln.installed(ns))
    async with on_kiln(plane, ns) as pilot:
        await pilot.press("l")
        await shows(pilot, "kiln has no logs")
        await put(client, kiln.pod(ns, containers=["manager"], node=""))
        await pilot.press("l")
        await shows(pilot, "the pod is not on a node")


async def test_a_dump_has_no_logs():
    async with app_on_dump(kiln.installed("ns")).run_test() as pilot:
        await select(pilot, "kiln")
        await pilot.press("l")
        await told(pilot, "this is a dump")


async def test_what_has_gone_or_was_never_served_is_named(client, ns):
    with pytest.raises(Changed, match="has been deleted"):
        await read_situation(client, kiln.subscription(ns))
    ovens = apis_of(kiln.csv(ns))[1]
    assert await replace(ovens, versions=("v2", "v1")).resolve(client) == OVENS
    with pytest.raises(NotServed, match="does not serve Oven"):
        await replace(ovens, versions=("v2",)).resolve(client)


async def tour(pilot):
    """Stops on each screen that has writes, with their ids and keys."""
    yield {"subscription.edit": "e", "instance.create": "n", "uninstall": "ctrl+d"}
    await pilot.press("H")
    await shows(pilot, "Allows upgrades")
    yield {"override.set": "e", "override.clear": "ctrl+d"}
    await pilot.press("escape", "o")
    await shows(pilot, "1 in pottery")
    await pilot.press("j")
    yield {"instance.create": "n"}
    await pilot.press("enter")
    await shows(pilot, "heat: 900")
    yield {
        "instance.edit": "e",
        "instance.edit_outside": "E",
        "instance.delete": "ctrl+d",
        "instance.create": "n",
    }


async def everything(client, ns):
    allowed = kiln.OTHER_OVERRIDE | {"type": "Upgradeable"}
    await put(client, *kiln.installed(ns), kiln.holder(ns, [allowed]), kiln.oven("big", ns))


async def test_read_only_offers_no_write_on_any_screen(plane, client, ns):
    await everything(client, ns)
    async with on_kiln(plane, ns, locked=True) as pilot:
        async for writes in tour(pilot):
            screen = pilot.app.screen
            assert not action_ids(pilot) & writes.keys()
            await pilot.press(*writes.values())
            assert pilot.app.screen is screen


async def test_rbac_refuses_each_write_before_any_form_and_names_each_read(plane, client, ns):
    await everything(client, ns)
    readable = ["subscriptions", "clusterserviceversions", "installplans", "operatorgroups"]
    await grant(client, "viewer", ns, READ, [*readable, "operatorconditions", "ovens"])
    async with on_kiln(plane, ns, user="viewer") as pilot:
        await pilot.press("l")
        await told(pilot, "403 Forbidden: pods")
        await pilot.press("T")
        await shows(pilot, "could not be read", "events is forbidden")
        await pilot.press("escape")
        async for writes in tour(pilot):
            screen = pilot.app.screen
            assert writes.keys() <= action_ids(pilot)
            for key in writes.values():
                pilot.app.clear_notifications()
                await pilot.press(key)
                if key == "n" and screen is pilot.app.workspace:
                    await shows(pilot, "Create for kiln")
                    await pilot.press("enter")
                await told(pilot, "You are not allowed to")
                assert pilot.app.screen is screen
        await pilot.press("escape")
        await shows(pilot, "Glaze  ? unknown")


async def test_who_may_create_only_elsewhere_is_asked_for_the_namespace(plane, client, ns):
    await put(client, *kiln.installed(ns, watches=""), kiln.namespace_object("team"))
    await grant(client, "maker", "", READ)
    await grant(client, "maker", "team", ["create"], ["ovens"])
    async with on_kiln(plane, ns, user="maker") as pilot:
        await pilot.press("n")
        await shows(pilot, "Create for kiln")
        await pilot.press("enter")
        await shows(pilot, f"not allowed to create {OVENS}")
        await pilot.press(*"team", "enter")
        await saving(pilot, "namespace: team", "namespace: team")
        await confirm(pilot)
        await field_is(client, OVENS.ref("example", "team"), "spec.heat", 900)


async def test_only_a_confined_user_is_shown_copies(plane, client, ns, tmp_path):
    copy = kiln.copy_of(kiln.csv("operators", watches=""), ns)
    await put(client, copy)
    await grant(client, "tenant", ns, ["*"])
    config = read_file(plane.kubeconfig)[0]
    config["contexts"][0]["context"]["namespace"] = ns
    (path := tmp_path / "kubeconfig").write_text(to_yaml(config))
    done = await kubyl("get", "operators", "--as=tenant", "--kubeconfig", path, "-ojson")
    rows = [(r["name"], r["copiedFrom"], r["status"]) for r in json.loads(done.stdout)]
    assert (done.returncode, rows) == (0, [("kiln", "operators", "Succeeded")])
    for namespace in ("", ns):
        async with Session.connect(Target(path), namespace) as session:
            await SUBJECT.load(cache := session.new_cache())
            assert not [op for op in SUBJECT.rows(cache) if op.copied_from]

    ref = kinds.CSVS.ref_to(copy)
    async with on_kiln(plane, ns, user="tenant") as pilot:
        await shows(pilot, f"{ns} (copy)", "Installed in operators")
        never = {"subscription.edit", "uninstall", "condition", "approve", "logs", "events"}
        assert not action_ids(pilot) & never
        failed = await client.patch(ref, {"status": {"phase": "Failed"}}, status=True)
        await shows(pilot, "Failed")
        await pilot.press("n")
        await shows(pilot, "Create for kiln")
        await pilot.press("enter")
        await saving(pilot, f"namespace: {ns}", f"namespace: {ns}")
        await confirm(pilot, "kiln is not running")
        await field_is(client, OVENS.ref("example", ns), "spec.heat", 900)
    assert await client.get(ref) == failed


async def test_config_can_be_saved_for_git_or_written(plane, client, ns, tmp_path):
    objects, ref = kiln.installed(ns), kinds.SUBSCRIPTIONS.ref("kiln", ns)
    proxy = {"name": "HTTP_PROXY", "value": "http://ada:hunter2@proxy:3128"}
    config = objects[0]["spec"]["config"] = {"env": [proxy], "nodeSelector": {"role": "infra"}}
    objects[0]["metadata"]["labels"] = {f"operators.coreos.com/kiln.{ns}": ""}
    wanted = objects[0]["spec"] | {"config": config | {"resources": {"limits": {"cpu": "2"}}}}
    await put(client, *objects)
    async with on_kiln(plane, ns, prod=True) as pilot:
        await pilot.press("e")
        await fill(pilot, config=EDIT, limits="cpu=2x")
        assert "hunter2" not in await shows(pilot, "is not a resource and a quantity")
        await pilot.press("backspace", "enter")
        await checked(pilot)
        await shows(pilot, "not set → cpu=2", "restart the operator's pods", "no requests")
        await pilot.press("ctrl+y")
        assert "hunter2" not in await shows(pilot, "nothing is written", "(hidden)@proxy")
        await pilot.press("x")
        await told(pilot, "Press v first")
        await pilot.press("v", "x")
        await fill(pilot, path=str(tmp_path))
        await pilot.press("enter")
        await shows(pilot, "Choose another name")
        await fill(pilot, path=str(file := tmp_path / "kiln.yaml"))
        await pilot.press("enter")
        await told(pilot, "Saved")
        assert parse(file.read_text(), "") == [new(ref.resource, "kiln", ns, spec=wanted)]
        assert (await client.get(ref))["spec"] == objects[0]["spec"]
        await pilot.press("escape")
        await checked(pilot)
        await pilot.press(*"kiln", "enter")
        await field_is(client, ref, "spec", wanted)


async def test_only_a_superseded_plan_is_deleted(client, ns):
    old, later = (
        builders.install_plan(name, ["kiln.v1.1.0"], ns, generation=at + 1, approval="Manual")
        for at, name in enumerate(("old", "later"))
    )
    await put(client, old, later)
    old, later = [await client.get(kinds.INSTALL_PLANS.ref_to(plan)) for plan in (old, later)]
    with pytest.raises(KubeError, match="no later plan supersedes later"):
        await deletion_plan(client, later)
    status = {"installPlanRef": {"name": "old"}, "currentCSV": "kiln.v1.1.0"}
    await put(client, waits := builders.subscription("kiln", "1.0.0", ns, status=status))
    with pytest.raises(KubeError, match="Subscription kiln still waits on old"):
        await deletion_plan(client, old)
    upgraded = {"status": {"installedCSV": "kiln.v1.1.0"}}
    await client.patch(kinds.SUBSCRIPTIONS.ref_to(waits), upgraded, status=True)
    plan, _ = await deletion_plan(client, old)
    assert not can_be_committed(plan)
    await client.delete(kinds.INSTALL_PLANS.ref_to(later))
    with pytest.raises(KubeError, match="no later plan supersedes old"):
        await changes.execute(plan)
    await put(client, builders.install_plan("last", [], ns, generation=3, approval="Manual"))
    await changes.execute(plan)
    assert [p["metadata"]["name"] for p in await client.list_all(kinds.INSTALL_PLANS, ns)] == [
        "last"
    ]
