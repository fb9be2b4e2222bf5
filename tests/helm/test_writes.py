"""Previews and guards, against what a real helm then does."""

import asyncio
import json
import os
import signal
import sys
from datetime import UTC, datetime

import pytest

from kubyl_kube import changes
from kubyl_kube.client import Client
from kubyl_kube.documents import parse, to_yaml
from kubyl_kube.errors import BadInput, Outdated, ReadOnly
from kubyl_kube.kinds import CONFIG_MAPS, CRDS, SECRETS
from kubyl_kube.kubeconfig import Target
from kubyl_kube.objects import Resource, dig, name_of
from kubyl_tui.domain import gitops
from kubyl_tui.features.helm import previews
from kubyl_tui.features.helm.charts import Chart, fetch_chart
from kubyl_tui.features.helm.connection import HelmTarget
from kubyl_tui.features.helm.operations import Options, WaitPolicy
from kubyl_tui.features.helm.program import Helm, HelmError
from kubyl_tui.features.helm.storage import Address, read_release
from kubyl_tui.sandbox.loader import load_objects, until_served
from kubyl_tui.sandbox.sample_charts import CHARTS
from kubyl_tui.sandbox.sample_releases import release_objects
from tests.helm.charts import CONFIG, FROZEN, GATE, KEPT, gadget, gadget_crd
from tests.helm.previewing import QUICK, carry_out, one_helm, packed, said
from tests.support.cluster import eventually, kubectl, kubyl
from tests.support.screens import app_on_cluster, checked, select, shows
from tests.support.terminal import OnTerminal

JOBS = Resource("batch", "v1", "jobs", "Job")


@one_helm
async def test_guards(helm, client, web):
    one = await fetch_chart(web.helm, "samples/web", "1.0.0")
    with pytest.raises(HelmError, match="greeting"):
        await previews.install(web, one, "greeting: 5", QUICK)
    leaky = packed("web", "1.0.0", leak="{{ fail .Values.auth.password }}")
    with pytest.raises(HelmError, match=r"\(hidden\)") as refusal:
        await previews.install(web, leaky, "auth: {password: hunter2}", QUICK)
    assert "hunter2" not in str(refusal.value)

    installing = await previews.install(web, one, "", QUICK)
    client.transport.read_only = True
    with pytest.raises(ReadOnly):
        await changes.execute(installing.plan)
    client.transport.read_only = False
    await helm.install("web")
    with pytest.raises(Outdated, match="revision 1"):
        await changes.execute(installing.plan)
    with pytest.raises(BadInput, match="already"):
        await previews.install(web, one, "", QUICK)

    removing = await previews.uninstall(web, QUICK)
    await helm("upgrade", "web", "samples/web")
    with pytest.raises(Outdated, match="revision 2"):
        await changes.execute(removing.plan)
    assert await helm.listed() == [("web", 2, "deployed", "web-1.1.0")]


async def test_kept_values_survive_exactly(helm, web):
    typed = "greeting: 'no'\nauth: {password: '0123'}\nnone: null\n"
    typed += "odd: [yes, 'y', 1e3, '1e3', 12345678901, 世界]"
    await helm.install("web", values=typed)
    before = await helm.values("web")
    newer = await fetch_chart(web.helm, "samples/web")
    preview = await carry_out(previews.upgrade(web, newer, None, QUICK))
    assert await helm.values("web") == before
    assert not preview.need_typing


@pytest.mark.parametrize("major", [3])
async def test_what_was_changed_behind_helms_back_is_named(helm, client, web):
    await helm.install("web")
    ref, flux = CONFIG_MAPS.ref("web", helm.namespace), {"helm.toolkit.fluxcd.io/name": "web"}
    await client.patch(ref, {"data": {"greeting": "by hand", "more": "stays"}})
    await client.patch(SECRETS.ref("web", helm.namespace), {"metadata": {"labels": flux}})
    await client.delete(CONFIG_MAPS.ref("web-old", helm.namespace))
    same = await fetch_chart(web.helm, "samples/web", "1.0.0")
    preview = await carry_out(previews.upgrade(web, same, None, QUICK))
    assert not preview.comparison.differing
    assert [(f.subject, f.message.split(" ")[-1]) for f in preview.findings] == [
        ("ConfigMap web", "data.greeting."),
        ("ConfigMap web-old", "created."),
    ]
    assert "Flux" in gitops.warnings(preview.plan.steps[0].targets)[0]
    assert (await client.get(ref))["data"] == {"greeting": "hello", "more": "stays"}

    await carry_out(previews.upgrade(web, packed("web", "2.0.0", it=CONFIG % ""), None, QUICK))
    back = await previews.rollback(web, 1, QUICK)
    assert [(f.check, f.subject) for f in back.findings] == [
        ("rehearsed", "Dry run"),
        ("exists", "ConfigMap web-kept"),
    ]


async def test_a_forbidden_dry_run_falls_back_to_the_client_and_says_so(plane, helm):
    await helm.install("web")
    binding = ["it", "--clusterrole=cluster-admin", "--user=tenant", "-n", helm.namespace]
    await kubectl(plane, "create", "rolebinding", *binding)
    tenant = Client.connect(Target(plane.kubeconfig, as_user="tenant"))
    looking = packed("web", "2.0.0", it=CONFIG % '{{ len (lookup "v1" "Node" "" "") }}')
    web = HelmTarget(await Helm.find(), tenant, Address(helm.namespace, "web"))
    other = HelmTarget(web.helm, tenant, Address(helm.namespace, "other"))
    for preview in await asyncio.gather(
        previews.upgrade(web, looking, None, QUICK), previews.install(other, looking, "", QUICK)
    ):
        (doubt,) = (each for each in preview.findings if each.check == "rendered-offline")
        assert "less exact" in doubt.message
        assert "nodes is forbidden" in doubt.message
        assert "1 added" in preview.comparison.tally
        assert not (await changes.dry_run(preview.plan))[0].checked
    await tenant.close()


async def test_an_uninstall_deletes_what_its_preview_says(helm, client, web):
    listed = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [parse(KEPT.replace("{{ .Release.Name }}", "listed"), "")[0]],
    }
    await carry_out(
        previews.install(web, packed("web", "1.0.0", a=KEPT, b=to_yaml(listed)), "", QUICK)
    )
    preview = await carry_out(previews.uninstall(web, QUICK))
    assert [loss.identity.name for loss in preview.losses.objects] == ["listed-kept"]
    assert list(map(name_of, await client.list_all(CONFIG_MAPS, helm.namespace))) == ["web-kept"]


STRANDED = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {serviceAccountName: absent, containers: [{name: web, image: 127.0.0.1/web}]}
"""


async def test_a_pod_that_the_server_would_refuse_is_foreseen(web):
    preview = await previews.install(web, packed("web", "1.0.0", it=STRANDED), "", QUICK)
    assert ("blocker", "missing-object") in said(preview)


@pytest.mark.parametrize("major", [3])
async def test_a_refusal_is_foreseen_and_a_failure_starts_from_the_deployed_revision(helm, web):
    await carry_out(previews.install(web, packed("web", "1.0.0", it=FROZEN % "one"), "a: 1", QUICK))
    preview = await previews.upgrade(web, packed("web", "2.0.0", it=FROZEN % "two"), "a: 2", QUICK)
    assert ("blocker", "immutable-field") in said(preview)
    assert not (await changes.dry_run(preview.plan))[0].checked
    with pytest.raises(changes.Stopped, match="immutable") as stopped:
        await changes.execute(preview.plan)
    assert stopped.value.rest is None
    preview = await carry_out(
        previews.upgrade(web, packed("web", "0.9.0", it=FROZEN % "one"), None, QUICK)
    )
    assert said(preview) == {("warning", "failed-attempt"), ("warning", "chart-downgraded")}
    assert await helm.values("web") == {"a": 1}


@one_helm
async def test_an_upgrade_that_never_gets_ready_is_undone(helm, web):
    await helm.install("web", values="greeting: mine")
    claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: unbound}\n"
    claim += "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}"
    waiting = packed("web", "2.0.0", it=claim, kept=KEPT)
    with pytest.raises(changes.Stopped, match="has been rolled back"):
        await carry_out(previews.upgrade(web, waiting, "", Options(timeout="2s")))
    assert await helm.listed() == [("web", 3, "deployed", "web-1.0.0")]
    assert await helm.values("web") == {"greeting": "mine"}


@one_helm
async def test_templated_crds_get_the_reviews_checks(helm, client, web):
    group = helm.namespace
    first = gadget_crd(group, size={"type": "string"}, colour={"type": "string"})
    await carry_out(previews.install(web, packed("web", "1.0.0", crd=first), "", QUICK))
    await until_served(client, await client.get(CRDS.ref(f"gadgets.{group}.example")))
    instance = gadget(group, "one", size="big", colour="red")
    instance["metadata"]["namespace"] = helm.namespace
    await load_objects(client, [instance], apply=True)

    narrower = packed("web", "2.0.0", crd=gadget_crd(group, size={"type": "integer"}))
    moved = packed("web", "2.0.0", crd=gadget_crd(group, "v2"))
    narrowing, moving, dropping, removing = await asyncio.gather(
        *(
            previews.upgrade(web, each, None, QUICK)
            for each in (narrower, moved, packed("web", "2.0.0", it=CONFIG % ""))
        ),
        previews.uninstall(web, QUICK),
    )
    assert {("blocker", "instance-invalid"), ("warning", "instance-field-removed")} <= said(
        narrowing
    )
    assert ("blocker", "stored-version") in said(moving)
    assert not [f for f in narrowing.findings + moving.findings if "OLM" in f.message]
    for preview in (dropping, removing):
        assert str(preview.losses.objects[0]).endswith("with all its instances (1 now)")
    assert all(each.need_typing for each in (narrowing, moving, dropping, removing))


async def test_what_happens_to_the_crds_folder_is_what_the_preview_says(helm, client, web):
    group = helm.namespace

    def shipping(version, field):
        files = {"crds/gadget.yaml": gadget_crd(group, **{field: {"type": "string"}})}
        return packed("web", version, files=files, it=to_yaml(gadget(group, "one")))

    async def live_fields():
        crd = await client.get(CRDS.ref(f"gadgets.{group}.example"))
        schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        return list(dig(schema, "properties", "spec", "properties"))

    preview = await carry_out(previews.install(web, shipping("1.0.0", "first"), "", QUICK))
    assert {("unchecked", "rendered-offline"), ("info", "crd-added")} <= said(preview)
    assert preview.comparison.tally == "Objects: 1 added"
    preview = await carry_out(previews.upgrade(web, shipping("2.0.0", "second"), None, QUICK))
    assert ("warning", "crd-not-applied") in said(preview)
    assert await live_fields() == ["first"]
    preview = await carry_out(previews.uninstall(web, QUICK))
    assert "The CRDs from crds/" in [finding.subject for finding in preview.findings]

    preview = await carry_out(previews.install(web, shipping("2.0.0", "second"), "", QUICK))
    skipped = ("warning", "crd-not-applied") in said(preview)
    assert (skipped, await live_fields()) == {3: (True, ["first"]), 4: (False, ["second"])}[
        helm.major
    ]


async def open_the_gate(client, namespace):
    """Completes the hook's Job, as no controller here will."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
    status = {"conditions": conditions, "succeeded": 1, "startTime": now, "completionTime": now}
    await client.patch(JOBS.ref("web-gate", namespace), {"status": status}, status=True)


async def newest_status(web):
    return (await read_release(web.client, web.address)).newest.status


async def until_deployed(web):
    async def deployed():
        return await newest_status(web) == "deployed"

    await eventually(deployed)


async def gated_history(web):
    gated = packed("web", "1.0.0", it=CONFIG % "", gate=GATE)
    await carry_out(previews.install(web, gated, "auth: {password: hunter2}", QUICK))
    await carry_out(previews.upgrade(web, gated, None, Options(WaitPolicy.NO, hooks=False)))


@pytest.mark.parametrize(("major", "ending"), [(3, "ctrl+c"), (4, "hang up")])
async def test_quitting_leaves_no_release_pending(plane, helm, client, web, ending, tmp_path):
    await gated_history(web)
    (temp := tmp_path / "temp").mkdir()
    argv = [sys.executable, "-m", "kubyl_tui", "--kubeconfig", plane.kubeconfig, "--tab", "helm"]
    with OnTerminal([*argv, "-n", helm.namespace], {"TMPDIR": str(temp)}) as terminal:
        steps = [
            ("", "deployed"),
            ("b", "To revision"),
            ("\r", "pre-rollback: Job"),
            ("\r", "y confirm"),
        ]
        for keys, expected in [*steps, ("y", "helm finishes")]:
            terminal.type(keys)
            terminal.expect(expected)
        await eventually(lambda: client.find(JOBS.ref("web-gate", helm.namespace)))
        if ending == "ctrl+c":
            terminal.type("\x03")
        else:
            os.killpg(terminal.process.pid, signal.SIGHUP)
        terminal.wait()
    assert await newest_status(web) == "pending-rollback"
    assert not list(temp.iterdir())
    await open_the_gate(client, helm.namespace)
    await until_deployed(web)
    assert await helm.listed() == [("web", 3, "deployed", "web-1.0.0")]


@one_helm
async def test_escape_stops_only_the_waiting(plane, helm, client, web):
    await gated_history(web)
    app = app_on_cluster(plane, tab="helm", namespace=helm.namespace)
    async with app.run_test(size=(140, 50)) as pilot:
        await select(pilot, "deployed")
        for key, text in [("b", "To revision"), ("enter", "pre-rollback: Job")]:
            await pilot.press(key)
            await shows(pilot, text)
        await pilot.press("enter")
        await checked(pilot)
        await pilot.press("y")
        await shows(pilot, "helm finishes")
        await eventually(lambda: client.find(JOBS.ref("web-gate", helm.namespace)))
        await pilot.press("escape")
        await eventually(lambda: not app.host._actions)
        assert any("goes on in the background" in each.message for each in app._notifications)
    await open_the_gate(client, helm.namespace)
    await until_deployed(web)


@one_helm
async def test_the_samples_are_releases_to_helm_and_get_agrees(plane, helm, client):
    await load_objects(client, release_objects(datetime.now(UTC)), apply=True)
    helm.namespace = "shop"
    done = await kubyl("get", "helm", "-o", "json", "-n", "shop", "--kubeconfig", plane.kubeconfig)
    rows = json.loads(done.stdout)
    ours = [(r["name"], r["revision"], r["status"], f"{r['chart']}-{r['version']}") for r in rows]
    assert ours == await helm.listed()
    assert [row["stuck"] for row in rows] == [True, False]

    program = await Helm.find()
    shop = HelmTarget(program, client, Address("shop", "storefront"))
    same = Chart.of(CHARTS["storefront 1.1.0"].archive(), "the chart")
    preview = await previews.upgrade(shop, same, None, QUICK)
    assert (preview.comparison.differing, preview.findings) == ([], [])
    stuck = HelmTarget(program, client, Address("shop", "mailroom"))
    await carry_out(previews.rollback(stuck, 1, QUICK))
    assert await newest_status(stuck) == "deployed"
