"""Reviews and approvals on a real API server."""

import asyncio
import json
import os
import pty
import signal
import sys
from contextlib import nullcontext
from functools import partial

import pytest

from kubyl_kube import changes
from kubyl_kube.errors import ApiError, Outdated
from kubyl_kube.kinds import CONFIG_MAPS, CRDS
from kubyl_kube.objects import Resource
from kubyl_tui.cli import main
from kubyl_tui.features.review.approval import approval
from kubyl_tui.features.review.plan_review import review_plan, waiting_plan
from kubyl_tui.olm.kinds import INSTALL_PLANS, OPERATOR_CONDITIONS
from kubyl_tui.sandbox.loader import load_objects
from tests.review.invented import (
    NUMBER,
    alarms,
    bundle,
    crd,
    instance,
    only,
    record,
    rule,
    said,
    thing,
    version,
    waiting,
)
from tests.support.cluster import eventually, kubectl

SMALL = version(spec=record(size=NUMBER | {"maximum": 5}))
APPROVE = ("approve", "kiln", "--version", "2.0.0", "--yes")


async def stage(client, namespace, *files, old=(), more=(), **spec):
    move = bundle("1.0.0", *old), bundle("2.0.0", *files, **spec)
    await load_objects(client, [*waiting(move, namespace=namespace), *more])


async def review_in(client, namespace):
    return await review_plan(client, await waiting_plan(client, "kiln", namespace))


async def approved(client, namespace, name="install-2"):
    return (await client.get(INSTALL_PLANS.ref(name, namespace)))["spec"]["approved"]


@pytest.fixture
def command(plane, capsys):
    async def run(namespace, *args, kubeconfig=plane.kubeconfig):
        argv = [*args, "--kubeconfig", str(kubeconfig), "-n", namespace]
        return await asyncio.to_thread(main, argv), *capsys.readouterr()

    return run


async def test_approve_takes_only_the_named_version_and_only_once(olm, command):
    await stage(olm, "quiet")
    status, _, error = await command("quiet", "approve", "kiln", "--version", "2.0.1", "--yes")
    assert (status, "is for kiln 2.0.0, not 2.0.1" in error) == (1, True)
    for args, why in [((*APPROVE, "--read-only"), "read-only"), (APPROVE[:-1], "add --yes")]:
        status, _, error = await command("quiet", *args)
        assert (status, why in error) == (2, True)
    assert not await approved(olm, "quiet")
    status, out, _ = await command("quiet", *APPROVE)
    assert (status, out.startswith("CLEAN"), await approved(olm, "quiet")) == (0, True, True)
    where = f"sandbox ({olm.context.server})"
    assert out.splitlines()[-2:] == ["", f"Approved InstallPlan quiet/install-2 on {where}."]
    assert (await command("quiet", *APPROVE))[0] == 2


async def test_warnings_must_be_accepted_by_name(olm, command):
    await stage(olm, "risky", cluster=[rule("get", "secrets")])
    status, out, error = await command("risky", *APPROVE, "--accept", "unchecked")
    assert (status, "get on secrets" in out, "--accept warning,unchecked" in error) == (
        1,
        True,
        True,
    )
    assert not await approved(olm, "risky")
    assert (await command("risky", *APPROVE, "--accept", "warning"))[0] == 0
    assert await approved(olm, "risky")


async def test_nothing_approves_a_blocked_plan(olm, command):
    await stage(olm, "blocked", minKubeVersion="99.0.0")
    assert (await command("blocked", *APPROVE, "--accept", "warning,unchecked"))[0] == 1
    assert (await command("blocked", *APPROVE, "--accept", "blocker"))[0] == 2
    assert not await approved(olm, "blocked")


async def test_nothing_approves_a_superseded_plan(olm, command):
    later = waiting(([], bundle("1.0.0", package="oven")), namespace="stale", generation=3)
    await stage(olm, "stale", more=[only(later, "InstallPlan")])
    status, _, error = await command("stale", *APPROVE, "--accept", "warning,unchecked")
    assert (status, "superseded" in error, await approved(olm, "stale")) == (1, True, False)
    status, out, error = await command("stale", "review", "kiln", "--accept", "warning,unchecked")
    assert (status, out, "install-2 is superseded by install-3" in error) == (2, "", True)


async def test_prod_needs_the_package_confirmed(olm, plane, command, tmp_path):
    await stage(olm, "guarded")
    config = tmp_path / "kubeconfig"
    config.write_text(plane.kubeconfig.read_text().replace(": sandbox\n", ": eu-prod\n"))
    for confirm in ((), ("--confirm", "oven")):
        assert (await command("guarded", *APPROVE, *confirm, kubeconfig=config))[0] == 2
    assert not await approved(olm, "guarded")
    assert (await command("guarded", *APPROVE, "--confirm", "kiln", kubeconfig=config))[0] == 0


@pytest.mark.parametrize(
    ("name", "answer", "touched", "status"),
    [
        ("no", b"\n", False, 1),
        ("yes", b"y\n", False, 0),
        ("changed", b"y\n", True, 2),
        ("overtaken", b"y\n", False, 1),
        ("interrupted", b"", False, 130),
    ],
)
async def test_the_question_on_a_terminal(olm, plane, name, answer, touched, status):
    await stage(olm, name)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")  # Typed ahead, so it must not count.
    argv = ["-m", "kubyl_tui", *APPROVE[:-1], "--kubeconfig", str(plane.kubeconfig), "-n", name]
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *argv,
        stdin=terminal,
        stderr=asyncio.subprocess.PIPE,
        # A test run in the background passes on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        await asyncio.wait_for(process.stderr.readuntil(b"[y/N]"), 90)
        if not answer:
            process.send_signal(signal.SIGINT)
        if name == "overtaken":
            later = waiting(([], bundle("3.0.0")), namespace=name, generation=3)
            await load_objects(olm, [only(later, "InstallPlan")])
        if touched:
            await olm.patch(
                INSTALL_PLANS.ref("install-2", name), {"metadata": {"labels": {"a": "b"}}}
            )
    finally:
        os.write(keyboard, answer)
        await asyncio.wait_for(process.wait(), 90)
        os.close(keyboard)
        os.close(terminal)
    assert (process.returncode, await approved(olm, name)) == (status, status == 0)


async def _made(olm, name, kind, size):
    await load_objects(olm, [instance("late", kind, name, size=size)])


async def _held(olm, name, kind):
    hold = {"type": "Upgradeable", "status": "False", "reason": "Busy", "message": "Busy."}
    ref = OPERATOR_CONDITIONS.ref("kiln.v1.0.0", name)
    await olm.patch(ref, {"spec": {"overrides": [hold]}})


async def _repacked(olm, name, kind):
    other = bundle("2.0.0", crd(SMALL, kind=kind), cluster=[rule("get", "pods")])
    data = only(waiting(([], other)), "ConfigMap")["binaryData"]
    await olm.patch(CONFIG_MAPS.ref("kiln.v2.0.0", name), {"binaryData": data})


MEANWHILE = {
    "invalid": (partial(_made, size=9), r"now finds Invalid invalid/late spec.size \(blocker\)"),
    "hold": (_held, "now finds OperatorCondition kiln.v1.0.0"),
    "repack": (_repacked, "now finds get on pods"),
    "sound": (partial(_made, size=1), ""),
}


@pytest.mark.parametrize("name", MEANWHILE)
async def test_the_review_must_still_hold_at_the_write(olm, name):
    (change, objection), kind = MEANWHILE[name], name.title()
    await stage(olm, name, crd(SMALL, kind=kind), old=[crd(kind=kind)])
    review = await review_in(olm, name)
    await change(olm, name, kind)
    with pytest.raises(Outdated, match=objection) if objection else nullcontext():
        await changes.execute(approval(olm, review.plan, review))
    assert await approved(olm, name) == (not objection)


async def test_each_missing_permission_is_named(olm, plane, command):
    await stage(olm, "shy", crd(kind="Urn"), old=[crd(kind="Urn")])

    async def grant(name, resources):
        await kubectl(
            plane, "create", "clusterrole", name, "--verb=get,list", f"--resource={resources}"
        )
        await kubectl(
            plane, "create", "clusterrolebinding", name, f"--clusterrole={name}", "--user=ann"
        )

    async def refused(*permissions):
        status, out, _ = await command("shy", "review", "kiln", "--as", "ann", "-o", "json")
        assert status == 1 and json.loads(out)["verdict"] == "unchecked"
        assert all(f"you need permission to {permission}" in out for permission in permissions)
        return True

    await grant("plans", "installplans")
    await eventually(
        lambda: refused(
            "get configmaps in the namespace shy",
            "get customresourcedefinitions.apiextensions.k8s.io",
            "list operatorgroups.operators.coreos.com in the namespace shy",
            "get operatorconditions.operators.coreos.com in the namespace shy",
        )
    )
    await grant("more", "configmaps,customresourcedefinitions,clusterserviceversions")
    await eventually(lambda: refused("list urns.example.com in all namespaces"))


async def test_ten_thousand_instances_are_paged_through(olm):
    await stage(olm, "many", crd(SMALL, kind="Cup"), old=[crd(kind="Cup")])
    cups, numbers = Resource("example.com", "v1", "cups", "Cup"), iter(range(10_000))

    async def create():
        for n in numbers:
            await olm.create(
                cups, instance(f"c{n:04}", "Cup", "many", size=9 if n % 3333 == 0 else 1)
            )

    await asyncio.gather(*(create() for _ in range(8)))
    review = await review_in(olm, "many")
    failing = [f"Cup many/c{n:04} spec.size" for n in (0, 3333, 6666, 9999)]
    assert said(review, "instance-invalid") == [("blocker", subject) for subject in failing]
    assert "10,000 instances checked as v1." in [finding.message for finding in review.findings]


async def test_instances_are_validated_in_every_served_version_even_if_nothing_changes(olm):
    same = crd(version(), SMALL | {"name": "v2", "storage": False}, kind="Jug")
    await stage(olm, "twice", same, old=[same], more=[instance("a", "Jug", "twice", size=9)])
    assert alarms(await review_in(olm, "twice")) == {("blocker", "instance-invalid")}


async def test_a_conversion_webhook_whose_service_is_gone(olm):
    both = version(), version("v2", storage=False)
    service = {"name": "gone", "namespace": "hooked"}
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}}
    hooked = crd(*both, kind="Vase", conversion={"strategy": "Webhook", "webhook": webhook})
    await stage(olm, "hooked", hooked, old=[hooked])
    gone = ("warning", "conversion-service")
    assert alarms(await review_in(olm, "hooked")) == {gone}
    await load_objects(olm, [instance("a", "Vase", "hooked", size=1)])
    assert alarms(await review_in(olm, "hooked")) == {gone, ("blocker", "instances-unlistable")}


async def test_a_file_of_an_api_that_is_not_served_blocks(olm):
    budget = thing("policy/v2", "PodDisruptionBudget", "b")
    await stage(olm, "dated", budget, thing("policy/v1", "PodDisruptionBudget", "c"))
    expected = [("blocker", "PodDisruptionBudget policy/v2")]
    assert said(await review_in(olm, "dated"), "missing-api") == expected


REFUSED = {
    "scope": {"scope": "Cluster"},
    "kind": {"names": {"kind": "Other", "plural": "kinds"}},
    "stored": {"versions": [version("v2")]},
}


@pytest.mark.parametrize(("name", "change"), REFUSED.items())
async def test_the_server_refuses_what_the_review_calls_a_blocker(olm, name, change):
    new = crd(kind=name.title(), **change)
    await stage(olm, name, new, old=[crd(kind=name.title())])
    assert (await review_in(olm, name)).operators[0].section("CRDs")[0].level == "blocker"
    live = await olm.get(CRDS.ref_to(new))
    with pytest.raises(ApiError, match="422"):
        await olm.replace(CRDS.ref_to(new), live | {"spec": new["spec"]}, dry_run=True)
