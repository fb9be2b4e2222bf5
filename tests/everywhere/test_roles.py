"""Every tab and action, for a user who may only view and for one who has one namespace."""

import json
import re
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import pytest

from kubyl_kube.documents import parse, to_yaml
from kubyl_kube.errors import KubeError
from kubyl_kube.kubeconfig import Target
from kubyl_tui import get
from kubyl_tui.app import KubylApp
from kubyl_tui.arguments import parse_args
from kubyl_tui.features.tabs import TABS
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.shell.session import Session
from tests.everywhere.walk import walker
from tests.support.screens import loaded, screen_text

HOME, READ = "caching", ["get", "list", "watch"]
OLM, RBAC = "operators.coreos.com", "rbac.authorization.k8s.io"
REMOVABLE = ["clusterserviceversions", "installplans", "catalogsources", "subscriptions"]


def rule(group, resources, verbs):
    return {"apiGroups": [group], "resources": resources, "verbs": verbs}


# Kubernetes' own `view` and `edit`, as far as they matter here, with what OLM adds to each.
VIEW = [
    rule("", ["configmaps", "events", "namespaces", "pods", "pods/log", "services"], READ),
    rule("apps", ["deployments", "replicasets"], READ),
    rule("batch", ["jobs"], READ),
    rule(OLM, [*REMOVABLE, "operatorgroups"], READ),
    rule(f"packages.{OLM}", ["packagemanifests"], READ),
    rule("pantry.example.com", ["*"], READ),
]
EDIT = [
    *VIEW,
    rule("", ["configmaps", "secrets", "services"], ["*"]),
    rule("apps", ["deployments"], ["*"]),
    rule(OLM, ["subscriptions"], ["create", "update", "patch"]),
    rule(OLM, REMOVABLE, ["delete"]),
    rule("pantry.example.com", ["*"], ["*"]),
]
# The auditor has a row for every action, where the others cannot see some tabs at all.
USERS = {"viewer": (VIEW, ""), "tenant": (EDIT, HOME), "auditor": ([rule("*", ["*"], READ)], "")}
ADMITS = re.compile("403|forbidden|not allowed", re.IGNORECASE)


@pytest.fixture
async def target(user, proxy, client, tmp_path):
    rules, namespace = USERS[user]
    head = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": user}}
    binding = head | {
        "kind": "RoleBinding" if namespace else "ClusterRoleBinding",
        "metadata": {"name": user} | ({"namespace": namespace} if namespace else {}),
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": user},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user}],
    }
    await load_objects(client, [head | {"kind": "ClusterRole", "rules": rules}, binding])
    path = proxy.target(tmp_path / user, {"token": proxy.plane.token, "as": user}).kubeconfig
    [config] = parse(path.read_text(), user)
    config["contexts"][0]["context"]["namespace"] = namespace or "default"
    path.write_text(to_yaml(config))
    return Target(path)


async def got(tab, target):
    """The rows, and what was said beside them."""
    args = parse_args(["get", tab, "-o", "json", "--kubeconfig", str(target.kubeconfig)])
    try:
        with redirect_stdout(out := StringIO()), redirect_stderr(err := StringIO()):
            await get.run(args)
        error = ""
    except KubeError as failure:
        error = str(failure)
    return json.loads(out.getvalue() or "null"), err.getvalue() + error, bool(error)


@pytest.mark.parametrize("user", ["viewer", "tenant"])
async def test_whatever_differs_from_the_admins_view_is_put_down_to_rights(target, proxy, tmp_path):
    admin, differing = proxy.target(tmp_path / "admin"), []
    async with KubylApp(Session.connect(target)).run_test(size=(200, 50)) as pilot:
        await loaded(pilot)
        for tab in TABS:
            all_rows, _, failed = await got(tab, admin)
            assert all_rows and not failed, tab
            rows, said, failed = await got(tab, target)
            await pilot.app.workspace.action_tab(tab)
            view = await loaded(pilot)
            shown = screen_text(pilot.app)
            assert len(view.shown) == len(rows or ()), shown
            if rows != all_rows:
                differing.append(tab)
                assert ADMITS.search(said + json.dumps(rows)), (tab, said)
                assert ADMITS.search(shown), shown
            if not rows:
                assert "403 Forbidden" in shown or "403 Forbidden" not in said, shown
                assert failed or HOME in said, (tab, said)
                assert failed != (view.pane.subject.empty.splitlines()[0] in shown), shown
    assert len(differing) >= 3


@pytest.mark.parametrize("user", USERS)
async def test_a_forbidden_action_says_so_before_its_form(user, target):
    async with walker(Session.connect(target)) as host:
        visits = await host.walk()
    refused = [visit for visit in visits if visit.writes and visit.refused and not visit.agreed]
    assert len(refused) >= 10
    # Where a form names the namespace, nobody can know before it.
    late = [v.id for v in refused if any("namespace" not in fields for fields in v.asked)]
    assert late == []
    allowed = {visit.id for visit in visits if visit.writes and visit.agreed}
    assert ("subscription.edit" in allowed) == (user == "tenant") and "approve" not in allowed
    assert user == "tenant" or not allowed
