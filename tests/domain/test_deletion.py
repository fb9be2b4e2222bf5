"""The account is checked against what a real garbage collector then does."""

import asyncio
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.client import Client
from kubyl_kube.dump import Dump
from kubyl_kube.kinds import CONFIG_MAPS, CRDS, NAMESPACES, SECRETS, SERVICE_ACCOUNTS
from kubyl_kube.objects import Identity, Resource, is_true, name_of, new, uid_of
from kubyl_tui.domain.deletion import account_for
from tests.install.worlds import Whole
from tests.support.cluster import eventually, kubectl

WIDGETS = Resource("example.com", "v1", "widgets", "Widget")


@pytest.fixture(scope="module", autouse=True)
def collector(plane):
    plane.start_controllers()


async def make(client, resource, name, namespace="", owners=(), **metadata):
    body = new(resource, name, namespace)
    body["metadata"] |= metadata
    body["metadata"]["ownerReferences"] = [
        {"apiVersion": o["apiVersion"], "kind": o["kind"], "name": name_of(o), "uid": uid_of(o)}
        for o in owners
    ]
    return await client.create(resource, body)


def data_in(account):
    return [str(loss) for loss in account.losses if loss.data]


async def test_an_object_goes_only_with_all_of_its_owners(client):
    await make(client, NAMESPACES, "owners")
    root, other = [await make(client, SERVICE_ACCOUNTS, n, "owners") for n in ("root", "other")]
    leaving = await make(client, SERVICE_ACCOUNTS, "leaving", "owners", finalizers=["a.b/c"])
    child = await make(client, SERVICE_ACCOUNTS, "child", "owners", [root])
    both = await make(client, SECRETS, "both", "owners", [root, child])
    shared = await make(client, SECRETS, "shared", "owners", [root, other])
    await make(client, SECRETS, "late", "owners", [root, leaving])
    await client.delete(SERVICE_ACCOUNTS.ref_to(leaving))

    account = await account_for(client, [root], staying=[both, shared])

    assert account.lines() == [
        "2 Secret objects, each with its owner ServiceAccount owners/root:"
        " owners/both, owners/late",
        "ServiceAccount owners/child, with its owner ServiceAccount owners/root",
    ]
    assert [loss.identity for loss in account.not_staying] == [Identity.of(both)]
    assert account.needs_typed_name
    assert not account.unknown
    await client.delete(SERVICE_ACCOUNTS.ref_to(root))
    await client.patch(SERVICE_ACCOUNTS.ref_to(leaving), {"metadata": {"finalizers": None}})

    async def only_shared_is_left():
        return list(map(name_of, await client.list_all(SECRETS, "owners"))) == ["shared"]

    await eventually(only_shared_is_left)


async def test_a_namespace_takes_its_contents_and_what_was_yet_to_be_made(client):
    await make(client, NAMESPACES, "shop")
    await make(client, SECRETS, "kept", "shop")
    staying = [new(SECRETS, "kept", "shop"), new(CONFIG_MAPS, "coming", "shop")]

    account = await account_for(client, [new(NAMESPACES, "shop")], staying=staying)

    assert data_in(account) == list(map(str, account.not_staying))
    assert data_in(account) == [
        "ConfigMap shop/coming, with Namespace shop",
        "Secret shop/kept, with Namespace shop",
    ]


async def test_an_empty_namespace_needs_no_typed_name_until_data_arrives(client):
    empty = await make(client, NAMESPACES, "empty")
    shown = await account_for(client, [empty])
    assert not shown.needs_typed_name
    await make(client, SECRETS, "new", "empty")
    now = await account_for(client, [empty])
    assert now.beyond(shown) == ["Secret empty/new would be deleted too"]


async def test_a_crd_takes_its_instances_and_their_dependents(client):
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": WIDGETS.group,
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    crd = await client.create(CRDS, new(CRDS, str(WIDGETS), spec=spec))

    async def served():
        established = is_true(await client.get(CRDS.ref_to(crd)), "Established")
        return established and WIDGETS in (await client.discover()).resources

    await eventually(served)
    widget = await make(client, WIDGETS, "one", "default")
    await make(client, SECRETS, "password", "default", [widget])

    assert data_in(await account_for(client, [crd])) == [
        "Secret default/password, with its owner Widget default/one",
        "Widget default/one, with CustomResourceDefinition widgets.example.com",
    ]
    assert not (await account_for(client, [crd], foreseen=lambda obj: True)).needs_typed_name


async def test_nothing_stays_in_a_namespace_that_is_being_deleted(client):
    await make(client, NAMESPACES, "closing")
    await make(client, SERVICE_ACCOUNTS, "slow", "closing", finalizers=["a.b/c"])
    await client.delete(NAMESPACES.ref("closing"))
    account = await account_for(client, [], staying=[new(SECRETS, "kept", "closing")])
    assert list(map(str, account.not_staying)) == [
        "Secret closing/kept, with Namespace closing, which is being deleted already"
    ]


async def test_what_may_not_be_listed_is_unknown(plane, client):
    await make(client, NAMESPACES, "narrow")
    root, other = [await make(client, SERVICE_ACCOUNTS, n, "narrow") for n in ("root", "other")]
    await make(client, SECRETS, "hidden", "narrow", [root])
    await make(client, CONFIG_MAPS, "shared", "narrow", [root, other])
    unrelated = await make(client, CONFIG_MAPS, "unrelated", "narrow", [other])
    role = ("create", "role", "maps", "-n", "narrow", "--verb=get,list", "--resource=configmaps")
    await kubectl(plane, *role)
    await kubectl(plane, "create", "rolebinding", "maps", "-n", "narrow", "--role=maps", "--user=m")
    limited = Client.connect(replace(plane.target, as_user="m"))
    try:
        account = await account_for(limited, [root], staying=[unrelated])
    finally:
        await limited.close()
    assert account.lines() == [
        "ConfigMap narrow/shared, with its owner ServiceAccount narrow/root,"
        " unless its owner ServiceAccount other stays"
    ]
    [gap] = account.unknown
    assert gap.startswith("You may not list ") and "in namespace narrow" in gap


NUMBERS = st.integers(0, 7)


@given(st.lists(st.sets(NUMBERS, max_size=3), min_size=8, max_size=8), st.sets(NUMBERS), NUMBERS)
def test_any_graph_of_owners_is_collected_until_nothing_changes(owners, deleted, kept):
    """Cycles included: objects that own each other stay."""

    def secret(number):
        references = [
            {"apiVersion": "v1", "kind": "Secret", "name": str(n), "uid": str(n)}
            for n in owners[number]
        ]
        obj = new(SECRETS, str(number), "default")
        obj["metadata"] |= {"uid": str(number), "ownerReferences": references}
        return obj

    gone = set(deleted)
    for _ in owners:
        gone |= {n for n, mine in enumerate(owners) if mine and mine <= gone}
    source = Whole(map(secret, range(8)))
    account = asyncio.run(account_for(source, map(secret, deleted), staying=[secret(kept)]))
    assert {int(loss.identity.name) for loss in account.losses} == gone - deleted
    assert bool(account.not_staying) == (kept in gone - deleted)


async def test_a_dump_cannot_tell():
    account = await account_for(Dump(), [new(NAMESPACES, "shop")])
    assert account.needs_typed_name
    assert "unknown" in account.unknown[0]
