"""What helm would destroy or stop at, against what a real helm then does."""

from dataclasses import replace

import pytest

from kubyl_kube import changes
from kubyl_kube.documents import parse, to_yaml
from kubyl_kube.errors import BadInput, Outdated
from kubyl_kube.kinds import CONFIG_MAPS, CRDS, NAMESPACES, SECRETS
from kubyl_kube.objects import Resource, is_deleting, new, uid_of
from kubyl_tui.features.helm import previews
from kubyl_tui.features.helm.manifest import POLICY
from kubyl_tui.features.helm.operations import Options
from kubyl_tui.features.helm.refusals import as_member
from kubyl_tui.features.helm.ui.preview import consequences
from kubyl_tui.sandbox.loader import load_objects, until_served
from tests.helm.charts import CONFIG, KEPT, gadget, gadget_crd
from tests.helm.previewing import QUICK, carry_out, one_helm, packed, said

UNDOING = Options(timeout="1s")
CLAIM = """\
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %s}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}
"""
NEVER_READY = CLAIM % "unbound"
DATABASE = """\
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: 127.0.0.1/db}]}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}
"""
SCALER = """\
apiVersion: autoscaling/%s
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
"""


async def put(web, text, *, adoptable=True):
    """Makes an object behind helm's back."""
    (obj,) = parse(text.replace("{{ .Release.Name }}", "web"), "")
    obj = as_member(obj, web.address) if adoptable else obj
    if obj["kind"] != CRDS.kind:
        obj["metadata"]["namespace"] = web.address.namespace
    await load_objects(web.client, [new(NAMESPACES, web.address.namespace), obj], apply=True)


def undoes(preview):
    return bool({"--atomic", "--rollback-on-failure"} & set(preview.plan.steps[0].arguments))


@pytest.mark.parametrize("operation", ["install", "upgrade"])
async def test_a_failure_spares_an_adopted_crd_and_its_instances(helm, client, web, operation):
    group = helm.namespace
    if operation == "upgrade":
        await helm.install("web")
    await put(web, gadget_crd(group))
    await until_served(client, await client.get(CRDS.ref(f"gadgets.{group}.example")))
    await put(web, to_yaml(gadget(group, "precious")), adoptable=False)
    ref = Resource(f"{group}.example", "v1", "gadgets", "Gadget").ref("precious", group)
    before = uid_of(await client.get(ref))

    failing = packed("web", "2.0.0", crd=gadget_crd(group), claim=NEVER_READY)
    preview = await getattr(previews, operation)(web, failing, "", UNDOING)
    (warning,) = (each for each in preview.findings if each.check == "undo-off")
    assert f"CustomResourceDefinition gadgets.{group}.example" in warning.message
    with pytest.raises(changes.Stopped):
        await changes.execute(preview.plan)
    assert uid_of(await client.get(ref)) == before
    assert (await helm.listed())[0][2] == "failed"


@one_helm
async def test_the_undo_is_on_only_while_it_can_delete_nothing_older(helm, web):
    chart = packed("web", "1.0.0", it=CONFIG % "", kept=KEPT)
    await put(web, KEPT)
    preview = await previews.install(web, chart, "", UNDOING)
    assert undoes(preview)
    await put(web, "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}")
    with pytest.raises(Outdated, match="would now delete ConfigMap web"):
        await changes.execute(preview.plan)
    assert await helm.listed() == []

    database = packed("web", "1.0.0", it=DATABASE)
    assert undoes(await previews.install(web, database, "", UNDOING))
    await put(web, CLAIM % "data-db-0", adoptable=False)
    assert not undoes(await previews.install(web, database, "", UNDOING))


@one_helm
async def test_a_helm_that_deletes_on_a_change_of_api_version_is_not_run(web):
    def with_helm(*version):
        return replace(web, helm=replace(web.helm, version=version))

    first, second = (packed("web", "1.0.0", it=SCALER % version) for version in ("v1", "v2"))
    await carry_out(previews.install(web, first, "", QUICK))
    for version in ((4, 0, 0), (4, 1, 0)):
        with pytest.raises(BadInput, match="would delete HorizontalPodAutoscaler web"):
            await previews.upgrade(with_helm(*version), second, None, QUICK)
    await previews.upgrade(with_helm(4, 1, 0), first, None, QUICK)
    await carry_out(previews.upgrade(with_helm(4, 1, 1), second, None, QUICK))
    with pytest.raises(BadInput, match="this rollback would delete"):
        await previews.rollback(with_helm(4, 0, 5), 1, QUICK)


async def conflicts_as_previewed(preview):
    foreseen = ("blocker", "conflict") in said(preview)
    if foreseen:
        with pytest.raises(changes.Stopped, match="conflict"):
            await changes.execute(preview.plan)
    else:
        await changes.execute(preview.plan)
    return foreseen


async def test_the_preview_meets_the_conflicts_that_helm_meets(helm, client, web):
    chart = packed("web", "1.0.0", it=CONFIG % "")
    await carry_out(previews.install(web, chart, "", QUICK))
    await client.patch(CONFIG_MAPS.ref("web", helm.namespace), {"data": {"greeting": "by hand"}})
    same = await previews.upgrade(web, chart, None, QUICK)
    assert await conflicts_as_previewed(same) == (helm.major == 4)
    assert await conflicts_as_previewed(await previews.rollback(web, 1, QUICK)) == (helm.major == 4)
    matching = await previews.upgrade(web, chart, "greeting: by hand", QUICK)
    assert not await conflicts_as_previewed(matching)


@one_helm
async def test_helm_4_meets_no_conflict_with_what_was_applied_client_side(helm, client, web):
    await helm.install("web")
    await helm("upgrade", "web", "samples/web", "--server-side=false", "--set=greeting=two")
    assert not await conflicts_as_previewed(await previews.rollback(web, 1, QUICK))
    await helm("upgrade", "web", "samples/web", "--server-side=false")
    await client.patch(CONFIG_MAPS.ref("web", helm.namespace), {"data": {"greeting": "by hand"}})
    chart = packed("web", "2.0.0", it=CONFIG % "")
    assert not await conflicts_as_previewed(await previews.upgrade(web, chart, None, QUICK))


@one_helm
async def test_a_conflict_in_the_crds_folder_is_foreseen(helm, web):
    await put(web, gadget_crd(helm.namespace), adoptable=False)
    files = {"crds/gadget.yaml": gadget_crd(helm.namespace, size={"type": "string"})}
    chart = packed("web", "1.0.0", files=files, it=CONFIG % "")
    assert await conflicts_as_previewed(await previews.install(web, chart, "", QUICK))


@one_helm
async def test_nothing_is_said_to_stay_in_a_namespace_that_goes(helm, client, web):
    other = f"{helm.namespace}-data"
    secret = new(SECRETS, "precious", other)
    secret["metadata"]["annotations"] = {POLICY: "keep"}
    inside = {"secret": to_yaml(secret), "plain": to_yaml(new(CONFIG_MAPS, "plain", other))}
    whole = packed("web", "1.0.0", space=to_yaml(new(NAMESPACES, other)), **inside)
    await carry_out(previews.install(web, whole, "", QUICK))

    dropping = await previews.upgrade(web, packed("web", "2.0.0", **inside), None, QUICK)
    assert {loss.identity.name for loss in dropping.losses.account.not_staying} == {
        "precious",
        "plain",
    }
    removing = await previews.uninstall(web, QUICK)
    assert ("info", "kept") not in said(removing)
    assert f"Secret {other}/precious, with Namespace {other}" in str(consequences(removing))

    await client.create(SECRETS, new(SECRETS, "late", other))
    with pytest.raises(Outdated, match="late would be deleted too"):
        await changes.execute(removing.plan)
    await carry_out(previews.uninstall(web, QUICK))
    assert is_deleting(await client.get(NAMESPACES.ref(other)))


@one_helm
async def test_data_that_goes_with_its_owner_asks_for_the_name(helm, client, web):
    await helm.install("web")
    await helm("upgrade", "web", "samples/web")
    assert not (await previews.rollback(web, 1, QUICK)).need_typing
    owner = await client.get(CONFIG_MAPS.ref("web-new", helm.namespace))
    owned = new(SECRETS, "issued", helm.namespace)
    owned["metadata"]["ownerReferences"] = [
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "web-new", "uid": uid_of(owner)}
    ]
    await client.create(SECRETS, owned)
    for preview in (await previews.rollback(web, 1, QUICK), await previews.uninstall(web, QUICK)):
        assert [loss.identity.name for loss in preview.losses.account.losses] == ["issued"]
        assert preview.need_typing
