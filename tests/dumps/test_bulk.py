"""Many questions about one kind are answered from one list, with the same answers."""

from kubyl_kube.client import Client
from kubyl_kube.kinds import NAMESPACES, ROLE_BINDINGS, ROLES, SERVICE_ACCOUNTS
from kubyl_kube.kubeconfig import Target
from kubyl_kube.objects import name_of, new
from kubyl_tui.features.dumps import bulk
from kubyl_tui.sandbox.loader import load_objects


async def test_answers_are_the_same_with_or_without_the_right_to_list(client, plane, monkeypatch):
    monkeypatch.setattr(bulk, "MANY", 1)
    rule = {"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["get", "list"]}
    binding = {
        "roleRef": {"apiGroup": ROLES.group, "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "User", "name": "tenant"}],
    }
    objects = [new(NAMESPACES, "works"), new(ROLES, "reader", "works", rules=[rule])]
    objects += [new(ROLE_BINDINGS, "reader", "works", **binding)]
    objects += [new(SERVICE_ACCOUNTS, "kiln", "works"), new(SERVICE_ACCOUNTS, "oven", "default")]
    await load_objects(client, objects)
    tenant = Client.connect(Target(plane.kubeconfig, as_user="tenant"))
    for reads in (bulk.BulkReads(client), bulk.BulkReads(tenant)):
        for _ in range(2):
            assert name_of(await reads.find(SERVICE_ACCOUNTS.ref("kiln", "works"))) == "kiln"
            assert await reads.find(SERVICE_ACCOUNTS.ref("oven", "works")) is None
            assert list(map(name_of, await reads.list_in(SERVICE_ACCOUNTS, "works"))) == ["kiln"]
    await tenant.close()
