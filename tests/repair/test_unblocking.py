"""The review's repairs and the `repair` command, on a real API server. The tests play OLM."""

import asyncio
import stat
from dataclasses import replace
from unittest.mock import AsyncMock

import pytest

from kubyl_kube import changes, kinds
from kubyl_kube.client import Client
from kubyl_kube.documents import read_file, to_yaml
from kubyl_kube.errors import BadInput, Changed, KubeError
from kubyl_kube.kinds import CRDS
from kubyl_kube.objects import Resource, dig, name_of, resource_version_of, uid_of
from kubyl_tui.arguments import parse_args
from kubyl_tui.features.doctor import journal, rewriting
from kubyl_tui.features.doctor.edits import Refused
from kubyl_tui.features.doctor.examination import examine_afresh
from kubyl_tui.features.doctor.forecasts import forecast
from kubyl_tui.features.doctor.repairing import plan_repair, prepare
from kubyl_tui.features.repair import command
from kubyl_tui.features.repair.corrections import checked_edit, corrections_in
from kubyl_tui.features.repair.offers import Offer, offers_in
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from kubyl_tui.olm.kinds import CSVS, INSTALL_PLANS
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.editor import EditorScreen
from tests.rehearsal.cases import Case, binding, new, relabelled, service, shipped
from tests.rehearsal.staging import staged
from tests.review.invented import NUMBER, TEXT, bundle, crd, instance, record, version
from tests.support.builders import config_map, manifest, object_of
from tests.support.cluster import eventually
from tests.support.screens import app_on_cluster, checked, on, select, shows

SIZED = record(size=NUMBER)
GLAZED = record(size=NUMBER, glaze=TEXT)
HOT = record(size=NUMBER, heat=NUMBER)
SMALL = record(size=NUMBER | {"maximum": 5}, glaze=TEXT)


def dropping(kind, *there, old=None):
    """1.0.0 stores in v1beta1 and serves v1 too. 2.0.0 has only v1."""
    old = old or [version("v1beta1", GLAZED), version("v1", SIZED, storage=False)]
    before, after = crd(*old, kind=kind), crd(version("v1", SIZED), kind=kind)
    instances = [instance(name, kind, api="v1beta1", **spec) for name, spec in there]
    return Case(new(after), old=bundle("1.0.0", before), there=instances)


def both(first, second):
    old, there = bundle("1.0.0", first.old[1], second.old[1]), [*first.there, *second.there]
    return Case(new(first.new[1], second.new[1]), old=old, there=there)


def narrowing(kind):
    before, after = (crd(version("v1", spec), kind=kind) for spec in (GLAZED, SMALL))
    there = [instance("big", kind, size=9, glaze="ash")]
    return Case(new(after), old=bundle("1.0.0", before), there=there)


def sealed(text):
    return config_map("settings", mode=text) | {"immutable": True}


def frozen(plural):
    api, name = "admissionregistration.k8s.io/v1", "frozen"
    rule = {"apiGroups": ["example.com"], "apiVersions": ["*"], "operations": ["UPDATE"]}
    matching = {"resourceRules": [rule | {"resources": [plural]}]}
    policy = {"matchConstraints": matching, "validations": [{"expression": "false"}]}
    enforced = {"policyName": name, "validationActions": ["Deny"]}
    return [
        manifest(api, "ValidatingAdmissionPolicy", name, spec=policy),
        manifest(api, "ValidatingAdmissionPolicyBinding", name, spec=enforced),
    ]


TWO = ("one", {"size": 1}), ("two", {"size": 2})
EACH_HAS_MORE = [version("v1beta1", GLAZED), version("v1", HOT, storage=False)]
REBOUND = shipped(binding("old", "kit"), binding("new", "kit"))
CASES = {
    "moved": dropping("Mug", *TWO),
    "killed": dropping("Jar", *TWO),
    "late": dropping("Urn", *TWO),
    "retreat": dropping("Ewer", *TWO),
    "doctored": dropping("Dish", *TWO),
    "rerun": dropping("Lid", *TWO),
    "cornered": dropping("Tray", *TWO, old=EACH_HAS_MORE),
    "wedged": dropping("Kiln", *TWO, old=EACH_HAS_MORE),
    "several": both(dropping("Keg", *TWO), dropping("Tub", *TWO)),
    "unwritable": dropping("Pot", *TWO),
    "lossy": dropping("Cup", ("plain", {"size": 1}), ("shiny", {"size": 2, "glaze": "ash"})),
    "lossy-now": dropping("Wok", ("shiny", {"glaze": "ash"})),
    "lossy-later": dropping(
        "Pan",
        ("shiny", {"glaze": "ash"}),
        old=[version("v1beta1", GLAZED), version("v1", GLAZED, storage=False)],
    ),
    "strangers": dropping("Vat", old=[version("v1beta1")]),
    "narrowed": narrowing("Tile"),
    "rebound": REBOUND,
    "undone": REBOUND,
    "resumed": REBOUND,
    "resealed": shipped(sealed("a"), sealed("b")),
    "foreign": Case(new(sealed("b")), there=[sealed("mine")]),
    "doomed": Case(new(binding("new", "kit"), service(port={"port": 99999})), old=REBOUND.old),
    "rescoped": shipped(crd(kind="Bowl"), crd(kind="Bowl", scope="Cluster")),
    "relabelled": Case(relabelled()),
    "claimed": Case(relabelled()),
    "shared": Case(relabelled()),
}


class Killed(Exception):
    """Nothing in the product catches it, so it ends a plan as the end of the process would."""


@pytest.fixture(scope="module", autouse=True)
def upgrades(plane):
    async def stage():
        client = Client.connect(plane.target)
        objects = [each for name, case in CASES.items() for each in staged(name, case)]
        try:
            await load_objects(client, [*olm_crds(), *objects])
        finally:
            await client.close()

    asyncio.run(stage())


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(rewriting, "SETTLE_SECONDS", 0)


def kind(name, api="v1beta1"):
    return Resource("example.com", api, f"{name.lower()}s", name)


async def review_in(client, namespace):
    return await review_plan(client, await waiting_plan(client, "kiln", namespace))


async def proposed(client, namespace):
    offers = offers_in(client, await review_in(client, namespace), "kiln")
    (offer,) = (each for each in offers if isinstance(each, Offer))
    return await plan_repair(client, offer.find)


async def finishing(client, namespace):
    findings = (await examine_afresh(client, namespace)).findings
    (finding,) = (each for each in findings if each.check == "repair-interrupted")
    return await prepare(client, finding, finding.repairs[0].label, namespace)


async def run(proposal, before_write=lambda: None):
    plan = proposal.plan
    with proposal.running:
        await changes.execute(replace(plan, client=plan.client.guarded(before_write)))


def killed_after(writes):
    allowed = iter(range(writes))

    def count():
        if next(allowed, None) is None:
            raise Killed

    return count


async def stored(client, name):
    crd = await client.get(CRDS.ref(str(kind(name))))
    storage = next(each["name"] for each in crd["spec"]["versions"] if each["storage"])
    return storage, crd["status"]["storedVersions"]


async def approved(client, namespace):
    return dig(await client.get(INSTALL_PLANS.ref("install-2", namespace)), "spec", "approved")


async def repair(plane, namespace, check, *flags):
    words = ["repair", "kiln", "--check", check, "-n", namespace, "--yes", *flags]
    return await command.run(parse_args([*words, "--kubeconfig", str(plane.kubeconfig)]))


async def test_every_instance_is_saved_and_rewritten_before_the_old_version_goes(
    plane, client, capsys
):
    before = await client.list_all(kind("Mug"))
    assert await repair(plane, "moved", "stored-version") == 0
    out = capsys.readouterr().out
    assert "mugs.example.com: moved/one, moved/two" in out and "kiln is not upgraded yet" in out
    assert await stored(client, "Mug") == ("v1", ["v1"])
    for was, now in zip(before, await client.list_all(kind("Mug")), strict=True):
        assert (now["spec"], uid_of(now)) == (was["spec"], uid_of(was))
        assert resource_version_of(now) != resource_version_of(was)
    (backup,) = journal.folder_of(client).iterdir()
    saved = read_file(backup)[0]["items"]
    assert [name_of(each) for each in saved] == ["one", "two", "mugs.example.com"]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert (await review_in(client, "moved")).verdict != "blocked"
    with pytest.raises(KubeError, match="kiln has no finding of the check stored-version"):
        await repair(plane, "moved", "stored-version")

    await client.patch(CRDS.ref(str(kind("Mug"))), {"spec": CASES["moved"].new[1]["spec"]})

    async def old_version_is_gone():
        return not await client.find(kind("Mug").ref("one", "moved"))

    await eventually(old_version_is_gone)
    applied = instance("one", "Mug", "moved", size=3)
    ref = kind("Mug", "v1").ref_to(applied)
    await client.patch(ref, applied, "apply-patch+yaml", manager="flux", force=True)
    assert (await client.get(ref))["spec"] == {"size": 3}


async def test_a_killed_migration_trims_nothing_and_is_finished_over_later_edits(client):
    with pytest.raises(Killed):
        await run(await proposed(client, "killed"), killed_after(1))
    assert await stored(client, "Jar") == ("v1", ["v1beta1", "v1"])
    again = await proposed(client, "killed")
    rest = await finishing(client, "killed")
    assert again.backup == rest.backup
    two = kind("Jar").ref("two", "killed")
    await client.patch(two, {"spec": {"size": 7}})
    await run(rest)
    assert await stored(client, "Jar") == ("v1", ["v1"])
    assert (await client.get(two))["spec"] == {"size": 7}
    assert read_file(rest.backup)[0]["items"][1]["spec"] == {"size": 2}
    assert not list(journal.unfinished(client))


async def test_a_value_that_comes_at_the_last_moment_is_not_lost(client):
    proposal, one = await proposed(client, "late"), kind("Urn").ref("one", "late")
    check, save, *rest = proposal.plan.steps
    await changes.execute(replace(proposal.plan, steps=(check, save)))
    await client.patch(one, {"spec": {"glaze": "ash"}})
    with pytest.raises(changes.Stopped, match="Urn late/one would lose"), proposal.running:
        await changes.execute(replace(proposal.plan, steps=tuple(rest)))
    assert await stored(client, "Urn") == ("v1beta1", ["v1beta1", "v1"])
    assert dig(await client.get(one), "spec", "glaze") == "ash"


async def interrupted_with_a_loss(client, namespace, name):
    """The value comes after the last check, and the process ends once storage has moved."""
    proposal = await proposed(client, namespace)
    check, save, move, *_ = proposal.plan.steps
    with proposal.running:
        await changes.execute(replace(proposal.plan, steps=(check, save)))
        await client.patch(kind(name).ref("one", namespace), {"spec": {"glaze": "ash"}})
        await changes.execute(replace(proposal.plan, steps=(move,)))
    assert await stored(client, name) == ("v1", ["v1beta1", "v1"])


@pytest.mark.parametrize(("namespace", "name"), [("retreat", "Ewer"), ("doctored", "Dish")])
async def test_a_rerun_that_meets_a_loss_moves_storage_back(plane, client, capsys, namespace, name):
    await interrupted_with_a_loss(client, namespace, name)
    if namespace == "retreat":
        assert await repair(plane, namespace, "stored-version") == 1
        out, error = capsys.readouterr()
        assert "Move the storage version back to v1beta1" in out and "one would lose" in error
    else:
        await run(await finishing(client, namespace))
    assert await stored(client, name) == ("v1beta1", ["v1beta1", "v1"])
    assert dig(await client.get(kind(name).ref("one", namespace)), "spec", "glaze") == "ash"
    assert not list(journal.unfinished(client))
    with pytest.raises(Refused, match="would lose"):
        await proposed(client, namespace)


async def test_a_loss_that_only_the_reruns_last_step_meets_moves_storage_back(client, monkeypatch):
    with pytest.raises(Killed):
        await run(await proposed(client, "rerun"), killed_after(1))
    proposal = await proposed(client, "rerun")

    async def lossy(client, migration):
        return ["Saving Lid rerun/one again would change spec.size."]

    monkeypatch.setattr(rewriting, "_lost_in_dry_runs", lossy)
    with pytest.raises(Changed, match="The storage version is v1beta1 again"):
        await changes.execute(replace(proposal.plan, steps=proposal.plan.steps[2:]))
    assert await stored(client, "Lid") == ("v1beta1", ["v1beta1", "v1"])


async def test_a_reruns_last_step_says_when_storage_stays_moved(client, monkeypatch):
    with pytest.raises(Killed):
        await run(await proposed(client, "wedged"), killed_after(1))
    proposal = await proposed(client, "wedged")

    async def heated():
        hot = await client.patch(kind("Kiln", "v1").ref("two", "wedged"), {"spec": {"heat": 9}})
        return dig(hot, "spec", "heat")

    await eventually(heated)
    monkeypatch.setattr(rewriting, "_lost_in_dry_runs", AsyncMock(return_value=["It is lossy."]))
    with pytest.raises(Changed, match="not safe either"):
        await changes.execute(replace(proposal.plan, steps=proposal.plan.steps[2:]))
    assert (await stored(client, "Kiln"))[0] == "v1"


async def test_storage_stays_moved_where_moving_it_back_loses_a_value_too(client):
    await interrupted_with_a_loss(client, "cornered", "Tray")

    async def heated():
        hot = await client.patch(kind("Tray", "v1").ref("two", "cornered"), {"spec": {"heat": 9}})
        return dig(hot, "spec", "heat")

    await eventually(heated)
    with pytest.raises(Refused, match="moving it back is not safe either"):
        await proposed(client, "cornered")
    assert (await stored(client, "Tray"))[0] == "v1"


async def test_one_crds_late_loss_moves_the_storage_of_every_crd_back(client):
    proposal = await proposed(client, "several")
    check, save, *rest = proposal.plan.steps
    await changes.execute(replace(proposal.plan, steps=(check, save)))
    await client.patch(kind("Keg").ref("one", "several"), {"spec": {"glaze": "ash"}})
    with pytest.raises(changes.Stopped, match="Keg several/one would lose"), proposal.running:
        await changes.execute(replace(proposal.plan, steps=tuple(rest)))
    for name in ("Keg", "Tub"):
        assert await stored(client, name) == ("v1beta1", ["v1beta1", "v1"])


async def test_an_instance_that_cannot_be_written_keeps_the_old_version_stored(client):
    proposal = await proposed(client, "unwritable")
    await load_objects(client, frozen("pots"))

    async def refused_in_the_preview():
        return any(each.error for each in await changes.dry_run(proposal.plan))

    await eventually(refused_in_the_preview)
    with pytest.raises(changes.Stopped, match="frozen"):
        await run(proposal)
    assert "v1beta1" in (await stored(client, "Pot"))[1]


@pytest.mark.parametrize(
    ("namespace", "order"),
    [("lossy-now", ["Edit", "Rewrite"]), ("lossy-later", ["Rewrite", "Edit"])],
)
async def test_a_blockers_repair_is_first_unless_it_needs_an_edit(client, namespace, order):
    offers = offers_in(client, await review_in(client, namespace), "kiln")
    assert [each.label.split()[0] for each in offers] == order
    if order[0] == "Rewrite":
        assert (await plan_repair(client, offers[0].find)).plan.steps


async def test_a_lossy_instance_holds_up_the_migration_until_it_is_edited(plane, client, capsys):
    assert await repair(plane, "lossy", "stored-version") == 1
    assert "v1 has no field spec.glaze, so Cup lossy/shiny would lose" in capsys.readouterr().err
    assert await repair(plane, "lossy", "instance-field-removed") == 1
    assert await stored(client, "Cup") == ("v1beta1", ["v1beta1"])
    assert not journal.folder_of(client).exists()

    async with app_on_cluster(plane, namespace="lossy").run_test(size=(100, 40)) as pilot:
        await select(pilot, "kiln")
        await pilot.press("d")
        await shows(pilot, "BLOCKED", "Repair")
        await pilot.press("r")
        await shows(pilot, "Edit Cup lossy/shiny: spec.glaze", "Rewrite the instances of 1 CRD")
        await pilot.press("enter")
        area = (await on(pilot, EditorScreen)).area
        assert area.selected_text == "glaze: ash"
        await pilot.press("backspace", "ctrl+s")
        await checked(pilot)
        await pilot.press("y")
        await shows(pilot, "but no instance")
        await pilot.press("r")
        await checked(pilot)
        await shows(pilot, "lossy/plain, lossy/shiny")
        await pilot.press("y")
        await shows(pilot, "RISKY")
    assert await stored(client, "Cup") == ("v1", ["v1"])
    assert any("glaze: ash" in each.read_text() for each in journal.folder_of(client).iterdir())


async def test_an_edit_must_fit_both_schemas_and_overwrites_no_other(client):
    (correction,) = corrections_in(await review_in(client, "narrowed"))
    opened = await client.get(correction.ref)

    def edited(**spec):
        text = to_yaml(correction.editable(opened) | {"spec": opened["spec"] | spec})
        return checked_edit(client, correction, opened, text)

    with pytest.raises(BadInput, match=r"spec\.size: 6 is greater .* \(new v1 schema\)"):
        await edited(size=6)
    with pytest.raises(KubeError, match=r'unknown field "spec\.heat"'):
        await edited(size=5, heat=1)
    await client.patch(correction.ref, {"spec": {"glaze": "tin"}})
    with pytest.raises(Changed, match=r"changed spec\.glaze meanwhile"):
        await edited(size=5, glaze="salt")
    await changes.execute((await edited(size=5)).plan)
    assert (await client.get(correction.ref))["spec"] == {"size": 5, "glaze": "tin"}
    assert not corrections_in(await review_in(client, "narrowed"))


REFUSALS = {
    "strangers": "has v1beta1 and the new one has v1, so there is no version in common",
    "foreign": "does not belong to this operator",
    "doomed": "The plan would still fail. Service doomed/metrics",
    "rescoped": "deleting a CRD deletes all its instances",
}


@pytest.mark.parametrize(("namespace", "reason"), REFUSALS.items())
async def test_a_repair_that_would_not_help_says_why(client, namespace, reason):
    with pytest.raises(Refused, match=reason):
        await proposed(client, namespace)


async def test_no_repair_deletes_another_operators_deployment(client):
    plan = await client.get(INSTALL_PLANS.ref("install-2", "shared"))
    assert (await forecast(client, plan)).passes
    owner = {"apiVersion": CSVS.api_version, "kind": CSVS.kind, "name": "loom.v1.0.0", "uid": "1"}
    theirs = {"metadata": {"ownerReferences": [owner]}}
    await client.patch(kinds.DEPLOYMENTS.ref("kiln", "shared"), theirs)
    with pytest.raises(Refused, match="does not belong to this operator"):
        await proposed(client, "shared")
    found = await forecast(client, plan)
    assert (found.passes, found.objects) == (False, [])
    assert "belongs to loom.v1.0.0" in " ".join(found.in_the_way)


async def test_nothing_is_replaced_that_would_take_data_with_it(client):
    deployment = await client.get(kinds.DEPLOYMENTS.ref("kiln", "claimed"))
    owner = {key: deployment[key] for key in ("apiVersion", "kind")}
    owners = {"ownerReferences": [owner | {"name": "kiln", "uid": uid_of(deployment)}]}
    claims = Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim")
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    await client.create(claims, object_of(claims, "clay", "claimed", metadata=owners, spec=spec))
    with pytest.raises(Refused, match="also delete PersistentVolumeClaim claimed/clay"):
        await proposed(client, "claimed")


@pytest.mark.parametrize(
    ("namespace", "resource", "name"),
    [("rebound", kinds.ROLE_BINDINGS, "readers"), ("resealed", kinds.CONFIG_MAPS, "settings")],
)
async def test_a_shipped_object_goes_with_the_approval(
    plane, client, capsys, namespace, resource, name
):
    ref, accept = resource.ref(name, namespace), ("--accept", "warning")
    assert await repair(plane, namespace, "immutable-field", *accept) == 1
    assert await client.find(ref) and not await approved(client, namespace)
    assert await repair(plane, namespace, "immutable-field", *accept, "--confirm", "kiln") == 0
    assert not await client.find(ref) and await approved(client, namespace)
    assert "OLM has yet to install kiln, and this command does not wait" in capsys.readouterr().out


async def test_what_was_deleted_for_an_approval_that_never_came_is_put_back(client):
    ref = kinds.ROLE_BINDINGS.ref("readers", "undone")
    before = await client.get(ref)
    with pytest.raises(Killed):
        await run(await proposed(client, "undone"), killed_after(1))
    assert not await client.find(ref)
    await run(await finishing(client, "undone"))
    assert (await client.get(ref))["roleRef"] == before["roleRef"]
    assert not await approved(client, "undone")


async def test_the_rest_of_a_stopped_replacement_is_reviewed_again(client):
    proposal = await proposed(client, "resumed")
    *deleting, approve, close = proposal.plan.steps
    with proposal.running:
        await changes.execute(replace(proposal.plan, steps=tuple(deleting)))
        rest = replace(proposal.plan, steps=(approve, close))
        for precondition in rest.relies_on:
            await precondition.check(client)
        spec = (await client.get(approve.target.ref))["spec"] | {"generation": 3}
        later = object_of(INSTALL_PLANS, "install-3", "resumed", spec=spec)
        await client.create(INSTALL_PLANS, later)
        with pytest.raises(Changed, match="superseded by install-3"):
            await changes.execute(rest)
    assert not await approved(client, "resumed")


async def test_a_deployment_runs_until_olm_is_refused_the_new_one(client):
    ref, said = kinds.DEPLOYMENTS.ref("kiln", "relabelled"), []
    proposal = await proposed(client, "relabelled")
    assert proposal.word == "kiln" and "stops until the new pod" in " ".join(proposal.effects)
    with proposal.running:
        work = asyncio.ensure_future(changes.execute(proposal.plan, changes.Progress(said.append)))
        await eventually(lambda: "not complete yet" in "".join(said))
        csv = CASES["relabelled"].new[0]
        body = csv | {"metadata": csv["metadata"] | {"namespace": "relabelled"}}
        made = CSVS.ref_to(await client.create(CSVS, body))
        plan = INSTALL_PLANS.ref("install-2", "relabelled")
        await client.patch(plan, {"status": {"phase": "Complete"}}, status=True)
        await eventually(lambda: "has not tried the Deployment" in "".join(said))
        assert await client.find(ref)
        message = 'Deployment.apps "kiln" is invalid: spec.selector: field is immutable'
        status = {"phase": "Failed", "reason": "InstallComponentFailed", "message": message}
        await client.patch(made, {"status": status}, status=True)
        await work
    assert not await client.find(ref)


async def test_the_command_runs_the_doctors_repairs_too(plane, client, capsys):
    groups = Resource("operators.coreos.com", "v1", "operatorgroups", "OperatorGroup")
    await client.create(groups, object_of(groups, "second", "strangers"))
    with pytest.raises(KubeError, match="--choice 3 names no repair"):
        await repair(plane, "strangers", "too-many-groups", "--choice", "3")
    assert await repair(plane, "strangers", "too-many-groups", "--choice", "2") == 0
    assert "--choice 2: " in capsys.readouterr().out
    assert len(await client.list_all(groups, "strangers")) == 1
