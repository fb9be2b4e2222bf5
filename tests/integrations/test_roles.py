"""Each ClusterRole that is shipped does its job, and no more than the manual says."""

import asyncio
import json
from contextlib import redirect_stdout
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module
from io import StringIO
from pathlib import Path

import pytest

from kubyl_kube.client import Client
from kubyl_kube.documents import read_file
from kubyl_kube.errors import Forbidden, KubeError
from kubyl_kube.kinds import CLUSTER_ROLE_BINDINGS, SECRETS
from kubyl_tui.arguments import parse_args
from kubyl_tui.cli import COMMANDS
from kubyl_tui.olm.bundles.kinds import INSTALLED
from kubyl_tui.olm.kinds import INSTALL_PLANS
from kubyl_tui.sandbox.crds import olm_crds
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.samples import all_samples
from tests.support import builders
from tests.support.cluster import kubectl

ROLES = Path(__file__).parents[2] / "docs" / "examples" / "roles.yaml"
RBAC = "rbac.authorization.k8s.io"
READ = {"get", "list", "watch"}
USERS = {
    "viewer": ["kubyl-tui-view", "instances"],
    "rehearser": ["kubyl-tui-view", "instances", "kubyl-tui-rehearse"],
    "approver": ["kubyl-tui-view", "instances", "kubyl-tui-approve"],
}
APPROVE = "approve pantry --version 1.3.0 --yes"


def binding(user, role):
    return builders.manifest(
        f"{RBAC}/v1",
        "ClusterRoleBinding",
        f"{user}-{role}",
        "",
        roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        subjects=[{"apiGroup": RBAC, "kind": "User", "name": user}],
    )


@pytest.fixture(scope="module", autouse=True)
def samples(plane):
    objects = [
        each for each in all_samples(datetime.now(UTC)) if "olm.op" not in each["apiVersion"]
    ]
    groups = [each["spec"]["group"] for each in objects if each["kind"].endswith("Definition")]
    # What OLM adds to Kubernetes' `view`.
    rules = [{"apiGroups": groups, "resources": ["*"], "verbs": sorted(READ)}]
    instances = builders.manifest(f"{RBAC}/v1", "ClusterRole", "instances", "", rules=rules)
    bindings = [binding(user, role) for user, roles in USERS.items() for role in roles]

    async def fill():
        await kubectl(plane, "apply", "--validate=strict", "-f", ROLES)
        client = Client.connect(plane.target)
        await load_objects(client, [instances, *bindings, *olm_crds(), *objects], apply=True)
        await client.close()

    asyncio.run(fill())


async def run(plane, command, user=""):
    flags = ["--kubeconfig", str(plane.kubeconfig), *(["--as", user] if user else [])]
    args = parse_args([*command.split(), "-o", "json", *flags])
    with redirect_stdout(out := StringIO()):
        status = await import_module(f"kubyl_tui.{COMMANDS[args.command]}").run(args)
    return status, json.loads(out.getvalue())


def granted(role):
    [rules] = [each["rules"] for each in read_file(ROLES) if each["metadata"]["name"] == role]
    return {(verb, name) for rule in rules for verb in rule["verbs"] for name in rule["resources"]}


@pytest.mark.parametrize(
    "command",
    [
        *(f"get {tab}" for tab in ("operators", "installplans", "catalogs", "hub")),
        "doctor",
        "readiness --kubernetes 1.35",
        "readiness --olm-v1",
        "review granary --read-only",
        "review semaphore --read-only",
    ],
)
async def test_a_viewer_sees_what_an_admin_sees(plane, command):
    assert await run(plane, command, "viewer") == await run(plane, command)


@pytest.mark.parametrize("package", ["granary", "pantry", "semaphore"])
async def test_only_a_rehearser_rehearses(plane, package):
    admin, rehearser, viewer = [
        (await run(plane, f"review {package}", user))[1] for user in ("", "rehearser", "viewer")
    ]
    assert rehearser == admin and admin["rehearsal"]["rehearsed"] > 0
    assert viewer["rehearsal"]["rehearsed"] == 0 and viewer["verdict"] == admin["verdict"]


async def test_only_an_approver_approves(plane, client):
    async def approved():
        return sum(each["spec"]["approved"] for each in await client.list_all(INSTALL_PLANS))

    before = await approved()
    for user in ("viewer", "rehearser"):
        with pytest.raises(KubeError, match="installplans"):
            await run(plane, APPROVE, user)
    assert await approved() == before
    assert (await run(plane, APPROVE, "approver"))[0] == 0
    assert await approved() == before + 1


@pytest.mark.parametrize("user", USERS)
async def test_the_right_to_rehearse_is_the_right_to_write(plane, user):
    client = Client.connect(replace(plane.target, as_user=user))
    attempts = (
        lambda: client.find(SECRETS.ref("absent", "default")),
        lambda: client.create(CLUSTER_ROLE_BINDINGS, binding("nobody", "cluster-admin")),
    )
    answers = await asyncio.gather(*(each() for each in attempts), return_exceptions=True)
    await client.close()
    refusals = [type(each) for each in answers if isinstance(each, Exception)]
    assert refusals == ([] if user == "rehearser" else [Forbidden, Forbidden])


def test_the_roles_grant_what_the_manual_says():
    verbs, resources = map(set, zip(*granted("kubyl-tui-view"), strict=True))
    assert verbs <= READ and not resources & {"*", "secrets", "services/proxy"}
    assert granted("kubyl-tui-approve") == {("patch", "installplans")}


@pytest.mark.parametrize(
    ("role", "needed", "left_out"),
    [("view", "get", "Secret"), ("rehearse", "create", "Subscription")],
)
def test_the_roles_have_every_kind_that_a_bundle_may_ship(role, needed, left_out):
    names = [name for verb, name in granted(f"kubyl-tui-{role}") if verb == needed]
    lacking = {kind for kind in INSTALLED if not any(kind.lower()[:-1] in name for name in names)}
    assert lacking == {left_out}
