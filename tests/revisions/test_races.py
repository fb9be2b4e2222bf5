"""The cluster changes while a preview is open. No controller runs, so each change is the test's."""

import pytest

from kubyl_kube import changes
from kubyl_kube.errors import BadInput, Changed
from kubyl_kube.kinds import SECRETS
from kubyl_kube.objects import name_of
from kubyl_tui.features.revisions import proposals, storage
from kubyl_tui.features.revisions.revision import entries_in
from reconciler import api
from reconciler.hashing import template_hash
from tests.revisions import samples
from tests.revisions.cluster import carry_out, install, write_manifests
from tests.revisions.samples import config_map, content, deployment, manifest


@pytest.fixture(autouse=True)
async def installed(client):
    await install(client)


async def add_revision(client, group, number, spec, owner=None, state="Active"):
    fields = spec | {"group": group, "revision": number, "lifecycleState": state}
    body = manifest(api.OBJECT_SETS.kind, f"{group}-{number}", "", samples.API_VERSION, spec=fields)
    body["metadata"]["labels"] = {api.TEMPLATE_HASH_LABEL: template_hash({"spec": spec})}
    if owner:
        body["metadata"]["ownerReferences"] = [api.controller_reference(api.DEPLOYMENTS, owner)]
    await client.create(api.OBJECT_SETS, body)


EMPTY = content(one=[])
WRITES = {
    "edit": lambda client, family: proposals.edit_template(
        client, family, {"spec": content(two=[])}
    ),
    "delete": lambda client, family: proposals.delete(client, family, orphan=False),
    "limits": lambda client, family: proposals.change_limits(client, family, None, 0),
}


@pytest.mark.parametrize(
    ("name", "unnamed"),
    [("edit", "Namespace late"), ("delete", "Namespace late"), ("limits", "Set limits-1")],
)
async def test_a_revision_made_meanwhile_stops_the_write(client, name, unnamed):
    before = await client.create(api.DEPLOYMENTS, deployment(name, EMPTY))
    proposal = await WRITES[name](client, await proposals.read_family(client, name))
    await add_revision(client, name, 1, content(one=[manifest("Namespace", "late", "")]), before)
    with pytest.raises(Changed, match=f"{unnamed} would be deleted too"):
        await carry_out(proposal)
    assert await client.get(api.DEPLOYMENTS.ref(name)) == before


async def test_a_revision_that_adds_no_loss_stops_nothing(client):
    spec = content(one=[config_map("calm")])
    owner = await client.create(api.DEPLOYMENTS, deployment("calm", spec))
    proposal = await WRITES["edit"](client, await proposals.read_family(client, "calm"))
    await add_revision(client, "calm", 1, spec, owner)
    await carry_out(proposal)
    assert (await proposals.read_family(client, "calm")).template == {"spec": content(two=[])}


async def test_a_new_deployment_names_the_orphans_that_it_prunes(client, tmp_path):
    for number in range(1, 7):
        await add_revision(client, "heir", number, EMPTY, state="Archived")
    file = write_manifests(tmp_path, config_map("heir"))
    proposal = await proposals.from_files(client, "heir", file, "")
    assert [r.name for r in proposal.losses.revisions] == ["heir-1"]
    await add_revision(client, "heir", 7, content(one=[config_map("late")]))
    with pytest.raises(Changed, match="ConfigMap default/late would be deleted too"):
        await carry_out(proposal)


async def test_a_lower_limit_names_the_revision_that_is_about_to_be_archived(client):
    owner = await client.create(api.DEPLOYMENTS, deployment("busy", EMPTY))
    await add_revision(client, "busy", 1, content(old=[]), owner)
    await add_revision(client, "busy", 2, EMPTY, owner)
    proposal = await WRITES["limits"](client, await proposals.read_family(client, "busy"))
    assert [r.name for r in proposal.losses.revisions] == ["busy-1"]


@pytest.mark.parametrize("user", ["template", "revision", "no-namespace"])
async def test_a_secret_that_comes_into_use_is_not_cleaned_up(client, user):
    phases, [secret] = storage.pack(user, {"one": [samples.secret(user)]})
    creates, _ = await storage.storing(client, [secret])
    await changes.execute(changes.Plan(client, "", tuple(creates)))
    cleaning = await proposals.remove_unused_secrets(client)
    spec = EMPTY | {"phases": phases}
    if user == "no-namespace":
        del entries_in(spec)[0].secret_ref["namespace"]
    if user == "revision":
        await add_revision(client, user, 1, spec)
    else:
        await client.create(api.DEPLOYMENTS, deployment(user, spec))
    with pytest.raises(Changed, match=f"now refers to Secret olmv1-system/{name_of(secret)}"):
        await carry_out(cleaning)
    assert await client.find(SECRETS.ref_to(secret))
    with pytest.raises(BadInput, match="No stored manifest is unused"):
        await proposals.remove_unused_secrets(client)
