"""Proposals on a real cluster: what each says will be deleted is held against what then is."""

import shutil
from dataclasses import replace

import pytest

from kubyl_kube import changes
from kubyl_kube.client import Client
from kubyl_kube.documents import read_file
from kubyl_kube.errors import BadInput, Changed, KubeError
from kubyl_kube.kinds import CONFIG_MAPS, CRDS, NAMESPACES, SECRETS
from kubyl_kube.objects import is_deleting, name_of, uid_of
from kubyl_tui.features.revisions import proposals
from kubyl_tui.features.revisions.comparison import compare_revisions, compare_with_live
from kubyl_tui.features.revisions.phasing import USUAL_PROBES
from kubyl_tui.features.revisions.subject import RevisionRow
from kubyl_tui.features.revisions.ui.preview import loss_cards
from reconciler import api
from tests.reconciler.builders import custom_kind
from tests.revisions import samples
from tests.revisions.cluster import (
    carry_out,
    deployed,
    install,
    read_rollout,
    reconciling,
    standing_at,
    write_manifests,
)
from tests.revisions.samples import config_map, content, manifest
from tests.support.builders import encoded
from tests.support.cluster import eventually, kubectl, kubyl
from tests.support.shared import corpus

_collecting = set()


@pytest.fixture
async def installed(plane, client):
    await install(client)
    if plane not in _collecting:
        plane.start_controllers()
        _collecting.add(plane)


@pytest.fixture
async def controller(installed, client):
    async with reconciling(client):
        yield


def doomed(proposal):
    return {loss.identity.name for loss in proposal.losses.objects}


async def config_maps(client, prefix):
    listed = await client.list_all(CONFIG_MAPS, "default")
    return {name_of(obj) for obj in listed if name_of(obj).startswith(prefix)}


async def test_the_deletions_named_are_those_that_happen(client, controller):
    """Revision 1 still serves, with one object in a Secret, while revision 2 is stuck."""
    holder, reference = samples.stored("a-holder", config_map("a-stored"))
    await client.create(SECRETS, holder)
    await client.create(CONFIG_MAPS, config_map("a-foreign"))
    first = content(one=[config_map("a-kept"), config_map("a-old"), reference])
    family = await deployed(client, "a", first)
    second = content(one=[config_map("a-kept"), config_map("a-new"), config_map("a-foreign")])
    stuck = await proposals.edit_template(client, family, {"spec": second})
    assert stuck.warnings == [
        "ConfigMap default/a-foreign exists already, with no controller:"
        " the rollout will stop at it."
    ]
    await carry_out(stuck)
    family = await standing_at(client, "a", 2, "Collision")
    [phase] = await read_rollout(client, family, family.head)
    assert [obj.standing.word for obj in phase.objects] == ["Ready", "Ready", "Collision"]

    before = await config_maps(client, "a-")
    third = {"spec": content(one=[config_map("a-kept")])}
    proposal = await proposals.edit_template(client, family, third)
    await carry_out(proposal)
    await standing_at(client, "a", 3)
    assert doomed(proposal) == before - await config_maps(client, "a-")
    assert doomed(proposal) == {"a-old", "a-stored", "a-new"}
    assert not proposal.losses.need_typing


async def test_rolling_back_makes_a_higher_revision_and_names_what_is_pruned(client, controller):
    family = await deployed(client, "b", content(one=[config_map("b-1")]), revisionHistoryLimit=1)
    original = family.template
    changed = {"spec": content(one=[config_map("b-1", "B"), config_map("b-2")])}
    await carry_out(await proposals.edit_template(client, family, changed))
    family = await standing_at(client, "b", 2)
    proposal = await proposals.roll_back(client, family, family.named("b-1"))
    assert (doomed(proposal), [r.name for r in proposal.losses.revisions]) == ({"b-2"}, ["b-1"])
    await carry_out(proposal)

    async def pruned():
        return [r.name for r in (await standing_at(client, "b", 3)).revisions] == ["b-3", "b-2"]

    await eventually(pruned)
    family = await proposals.read_family(client, "b")
    assert family.template == original
    limits = await proposals.change_limits(client, family, 7, 0)
    assert [r.name for r in limits.losses.revisions] == ["b-2"]
    await carry_out(limits)
    spec = (await client.get(api.DEPLOYMENTS.ref("b")))["spec"]
    assert (spec["progressDeadlineMinutes"], spec["revisionHistoryLimit"]) == (7, 0)


async def test_orphaning_keeps_all_and_a_new_deployment_names_what_it_drops(
    client, controller, tmp_path
):
    family = await deployed(client, "c", content(one=[config_map("c-1"), config_map("c-2")]))
    orphaning = await proposals.delete(client, family, orphan=True)
    assert doomed(orphaning) == {"c"}
    await carry_out(orphaning)

    async def gone():
        return not await client.find(api.DEPLOYMENTS.ref("c"))

    await eventually(gone)
    assert await config_maps(client, "c-") == {"c-1", "c-2"}
    again = await proposals.from_files(
        client, "c", write_manifests(tmp_path, config_map("c-1")), ""
    )
    assert doomed(again) == {"c-2"}
    await carry_out(again)
    family = await standing_at(client, "c", 2)
    cascade = await proposals.delete(client, family, orphan=False)
    assert doomed(cascade) == {"c", "c-1"}
    assert [r.name for r in cascade.losses.revisions] == ["c-2", "c-1"]
    await carry_out(cascade)

    async def collected():
        return not await config_maps(client, "c-")

    await eventually(collected)


async def test_files_with_a_crd_its_instance_and_a_secret(client, controller, tmp_path):
    namespace = manifest("Namespace", "d", "")
    instance = manifest("Widget", "one", "", "example.com/v1")
    login = manifest("Secret", "login", "", stringData={"password": samples.PASSWORD})
    file = write_manifests(tmp_path, instance, login, custom_kind("Widget"), namespace)
    creation = await proposals.from_files(client, "d", file, "d", "Prevent")
    assert not [warning for warning in creation.warnings if "controller" not in warning]
    await carry_out(creation)
    family = await standing_at(client, "d", 1)
    assert family.head.phase_names == ["namespaces", "crds", "configuration", "resources"]
    assert family.template["spec"]["progressionProbes"] == USUAL_PROBES
    assert encoded(samples.PASSWORD) not in str(family.deployment)
    live = await client.get(SECRETS.ref("login", "d"))
    assert live["data"] == {"password": encoded(samples.PASSWORD)}
    assert {pair.verdict for pair in await compare_with_live(client, family.head)} == {"unchanged"}
    with pytest.raises(BadInput, match="nothing to do"):
        await proposals.from_files(client, family, file, "d")

    cascade = await proposals.delete(client, family, orphan=False)
    assert cascade.losses.need_typing
    assert list(map(str, cascade.losses.objects[:2])) == [
        "CustomResourceDefinition widgets.example.com, with all its instances",
        "Namespace d, with everything in it",
    ]

    # The stored manifest stays in use for as long as revision 1 is retained.
    file = write_manifests(tmp_path, custom_kind("Widget"), namespace)
    await carry_out(await proposals.from_files(client, family, file, "d"))
    family = await standing_at(client, "d", 2)
    with pytest.raises(BadInput, match="No stored manifest is unused"):
        await proposals.remove_unused_secrets(client)
    await carry_out(await proposals.change_limits(client, family, None, 0))

    async def pruned():
        return not await client.find(api.OBJECT_SETS.ref("d-1"))

    await eventually(pruned)
    cleaning = await proposals.remove_unused_secrets(client)
    [name] = doomed(cleaning)
    await carry_out(cleaning)
    assert await client.find(SECRETS.ref(name, api.SYSTEM_NAMESPACE)) is None
    with pytest.raises(BadInput, match="gone or damaged"):
        await proposals.roll_back(client, await standing_at(client, "d", 2), family.named("d-1"))
    assert await client.find(NAMESPACES.ref("d"))


async def test_a_real_bundles_crds_roll_out_and_upgrade(client, controller, tmp_path):
    def folder(version):
        target = tmp_path / version
        target.mkdir()
        for file in corpus(f"bundles/argocd-operator/{version}/manifests").glob("argoproj.io_*"):
            shutil.copy(file, target)
        return target

    name = "argocds.argoproj.io"
    await carry_out(await proposals.from_files(client, "argo", folder("0.17.0"), ""))
    family = await standing_at(client, "argo", 1)
    before = await client.get(CRDS.ref(name))
    upgrade = await proposals.from_files(client, family, folder("0.18.0"), "")
    assert doomed(upgrade) == set()
    await carry_out(upgrade)
    family = await standing_at(client, "argo", 2)
    after = await client.get(CRDS.ref(name))
    [wanted] = read_file(tmp_path / "0.18.0" / "argoproj.io_argocds.yaml")
    assert uid_of(after) == uid_of(before)
    assert before["spec"]["versions"] != after["spec"]["versions"] == wanted["spec"]["versions"]
    pairs = await compare_revisions(client, *reversed(family.revisions))
    assert {p.title: p.verdict for p in pairs}[f"CustomResourceDefinition {name}"] == "changed"


async def test_what_the_server_rewrites_is_no_drift(client, controller):
    web = samples.workload("h", "web:1")
    web["metadata"] |= {"labels": {api.MANAGED_BY_LABEL: "Helm"}, "creationTimestamp": None}
    pod = web["spec"]["template"]["spec"]
    pod["hostNetwork"] = False
    pod["containers"][0]["resources"] = {"limits": {"cpu": 0.5, "memory": "1024Mi"}}
    family = await deployed(client, "h", content(one=[web]))
    [phase] = await read_rollout(client, family, family.head)
    assert phase.standing == ("Ready", "1 of 1 ready")
    assert [pair.verdict for pair in await compare_with_live(client, family.head)] == ["unchanged"]


async def test_what_cannot_be_read_is_unknown_and_needs_typing(plane, client, controller):
    holder, reference = samples.stored("e-holder", config_map("e-stored"))
    await client.create(SECRETS, holder)
    family = await deployed(client, "e", content(one=[config_map("e-1"), reference]))
    resources = f"{api.DEPLOYMENTS},{api.OBJECT_SETS}"
    await kubectl(plane, "create", "clusterrole", "e", "--verb=*", f"--resource={resources}")
    await kubectl(plane, "create", "clusterrolebinding", "e", "--clusterrole=e", "--user=eve")
    limited = Client.connect(replace(plane.target, as_user="eve"))
    try:
        proposal = await proposals.edit_template(limited, family, {"spec": content(one=[])})
        with pytest.raises(KubeError, match="403"):
            await proposals.remove_unused_secrets(limited)
    finally:
        await limited.close()
    [loss], [unknown] = proposal.losses.objects, proposal.losses.unknown
    assert str(loss).startswith("ConfigMap default/e-1, if it exists (403")
    assert "Secret default/e-holder cannot be read" in unknown
    assert proposal.losses.need_typing
    assert proposal.warnings[0].startswith("Cannot tell whether a controller is running")


async def test_a_dropped_namespace_takes_what_the_new_template_keeps(client, controller):
    kept = config_map("kept", namespace="n")
    family = await deployed(client, "n", content(one=[manifest("Namespace", "n", "")], two=[kept]))
    await client.create(SECRETS, samples.secret("foreign", namespace="n"))
    proposal = await proposals.edit_template(client, family, {"spec": content(two=[kept])})
    cards = {card.title: list(card.lines) for card in loss_cards(proposal.losses)}
    lost = cards["1 object meant to stay will be deleted too"]
    assert lost == ["ConfigMap n/kept, with Namespace n"]
    assert "Secret n/foreign, with Namespace n" in proposal.losses.account.lines()

    await client.create(SECRETS, samples.secret("late", namespace="n"))
    with pytest.raises(Changed, match="Secret n/late would be deleted too"):
        await changes.execute(proposal.plan)


async def test_an_unfinished_teardown_is_in_every_preview(client, controller):
    """Revision 1's teardown waits on a finalizer in its last phase, with its Secret yet to go."""
    first = content(one=[samples.secret("t-data")], two=[config_map("t-slow")])
    family = await deployed(client, "t", first)
    slow, data = CONFIG_MAPS.ref("t-slow", "default"), SECRETS.ref("t-data", "default")
    await client.patch(slow, {"metadata": {"finalizers": ["example.com/slow"]}})
    second = {"spec": content(one=[config_map("t-new")])}
    await carry_out(await proposals.edit_template(client, family, second))

    async def held_up():
        return is_deleting(await client.get(slow))

    await eventually(held_up)
    family = await proposals.read_family(client, "t")
    for proposal in (
        await proposals.roll_back(client, family, family.named("t-1")),
        await proposals.change_limits(client, family, 5, 5),
        await proposals.delete(client, family, orphan=True),
    ):
        [loss] = [str(each) for each in proposal.losses.objects if each.identity.name == "t-data"]
        assert loss.startswith("Secret default/t-data, by the unfinished teardown of revision 1")
        assert proposal.losses.need_typing
    await client.patch(slow, {"metadata": {"finalizers": None}})

    async def deleted():
        return not await client.find(data)

    await eventually(deleted)


async def test_a_job_gets_a_ttl_only_when_it_is_written_into_the_template(
    client, controller, tmp_path
):
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "127.0.0.1/a"}]}
    spec = {"suspend": True, "template": {"spec": pod}}
    job = manifest("Job", "migrate", "default", "batch/v1", spec=spec)
    expiring = job | {"spec": spec | {"ttlSecondsAfterFinished": 0}}
    creation = await proposals.from_files(client, "j", write_manifests(tmp_path, expiring), "")
    assert any("Left out the ttlSecondsAfterFinished" in each for each in creation.warnings)
    await carry_out(creation)
    family = await standing_at(client, "j", 1)
    assert [entry.inline for entry in family.head.entries] == [job]
    assert not RevisionRow(family).message

    told = "Job default/migrate runs again and again"
    edit = await proposals.edit_template(client, family, {"spec": content(one=[expiring])})
    assert any(each.startswith(told) for each in edit.warnings)
    await carry_out(edit)
    family = await standing_at(client, "j", 2)
    assert RevisionRow(family).message.startswith(told)
    [phase] = await read_rollout(client, family, family.head)
    assert phase.standing.word == "Repeats"


async def test_with_no_controller_the_template_itself_counts(client, installed):
    await client.create(api.DEPLOYMENTS, samples.deployment("f", content(one=[config_map("f-1")])))
    family = await proposals.read_family(client, "f")
    proposal = await proposals.edit_template(client, family, {"spec": content(one=[])})
    assert doomed(proposal) == {"f-1"}
    assert "No controller is running" in proposal.warnings[0]
    assert "finalizer" in proposal.warnings[0]

    twice = {"spec": content(one=[config_map("f-1")], two=[config_map("f-1")])}
    with pytest.raises(BadInput, match="listed 2 times"):
        await proposals.edit_template(client, family, twice)

    await client.patch(api.DEPLOYMENTS.ref("f"), {"spec": {"revisionHistoryLimit": 2}})
    with pytest.raises(Changed):
        await changes.execute(proposal.plan)
    with pytest.raises(Changed):
        await proposals.delete(client, family, orphan=False)


async def test_the_server_is_asked_about_each_manifest(client, installed, tmp_path):
    web = samples.workload("i", "web:1")
    web["spec"]["replicas"] = "2"
    login = manifest("Secret", "i", data={"password": "not base64, " + samples.PASSWORD})
    file = write_manifests(tmp_path, web, login, config_map("i", namespace="nowhere"))
    _, homeless, secret, replicas = (await proposals.from_files(client, "i", file, "")).warnings
    assert homeless.startswith("ConfigMap nowhere/i needs a namespace")
    assert "Secret default/i fails" in secret and samples.PASSWORD not in secret
    assert "Deployment default/i fails" in replicas and ".spec.replicas" in replicas
    assert await client.find(api.DEPLOYMENTS.ref("i")) is None


async def test_a_refused_deadline_quotes_no_secret(client, installed):
    """Upstream's later shape has no deadline."""
    await client.create(
        api.DEPLOYMENTS, samples.deployment("k", content(one=[samples.secret("k")]))
    )
    proposal = await proposals.change_limits(client, await proposals.read_family(client, "k"), 5, 5)
    crd = CRDS.ref(str(api.DEPLOYMENTS))
    versions = (await client.get(crd))["spec"]["versions"]
    path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties"
    removal = [{"op": "remove", "path": f"{path}/progressDeadlineMinutes"}]
    await client.patch(crd, removal, "json-patch+json")

    async def refusal():
        return (await changes.dry_run(proposal.plan))[0].error

    try:
        message = str(await eventually(refusal))
    finally:
        await client.patch(crd, {"spec": {"versions": versions}})
    assert "unknown field" in message and encoded(samples.PASSWORD) not in message


async def test_rights_to_a_kind_that_is_not_served_are_not_needed(plane, installed):
    resources = f"{api.DEPLOYMENTS},{api.OBJECT_SETS}"
    await kubectl(plane, "create", "clusterrole", "j", "--verb=list", f"--resource={resources}")
    await kubectl(plane, "create", "clusterrolebinding", "j", "--clusterrole=j", "--user=joe")
    done = await kubyl("get", "revisions", "--kubeconfig", plane.kubeconfig, "--as", "joe")
    assert done.returncode == 0, done.stderr


async def test_an_extensions_deployment_points_there(client, installed):
    owner = samples.saved(manifest("ClusterExtension", "ledger", "", samples.API_VERSION))
    body = samples.deployment("g", content(one=[]))
    body["metadata"]["ownerReferences"] = samples.saved(body, owner=owner)["metadata"][
        "ownerReferences"
    ]
    await client.create(api.DEPLOYMENTS, body)
    with pytest.raises(KubeError, match="kubectl edit clusterextension ledger"):
        await proposals.delete(client, await proposals.read_family(client, "g"), orphan=False)
