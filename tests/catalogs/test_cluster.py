"""Adding, editing and removing catalogs, by key presses on a real API server."""

from kubyl_kube.objects import new
from kubyl_tui.olm.kinds import CATALOG_SOURCES, SUBSCRIPTIONS
from kubyl_tui.olm.v1.kinds import CLUSTER_CATALOGS, CLUSTER_EXTENSIONS
from kubyl_tui.sandbox.loader import load_objects
from kubyl_tui.sandbox.sample_extensions import extension_objects
from tests.hub.aggregation import add_crds
from tests.hub.support import source, type_in
from tests.support.builders import subscription
from tests.support.cluster import eventually
from tests.support.screens import NOW, app_on_cluster, checked, loaded, select, shows

SIZE = (140, 40)


async def spec_of(client, ref):
    return (await client.get(ref))["spec"]


async def confirm(pilot, *texts, word=""):
    dialog = await checked(pilot)
    await shows(pilot, *texts)
    assert dialog.word == word
    await pilot.press(*([*word, "enter"] if word else "y"))
    await eventually(
        lambda: pilot.app.screen is pilot.app.workspace and not pilot.app.host._actions
    )


async def test_add_edit_and_remove_a_source(plane, client, server):
    ref = CATALOG_SOURCES.ref("extra", "olm")
    async with app_on_cluster(plane, tab="catalogs").run_test(size=SIZE) as pilot:
        await loaded(pilot)
        await pilot.press("n")
        await shows(pilot, "New CatalogSource", "Every namespace sees")
        await type_in(pilot, name="community", source="registry.example.com/x:1", poll="45")
        await pilot.press("enter")
        await shows(pilot, "needs a unit", "registry.example.com/x:1")
        await type_in(pilot, poll="45m")
        await pilot.press("enter")
        await shows(pilot, "dry run failed", "already exists")
        await pilot.press("escape")
        await shows(pilot, "New CatalogSource")
        await type_in(pilot, name="extra")
        await pilot.press("enter")
        await confirm(pilot, "Add CatalogSource olm/extra", "nothing installs or upgrades")
        made = {"sourceType": "grpc", "image": "registry.example.com/x:1"}
        polled = {"updateStrategy": {"registryPoll": {"interval": "45m"}}}
        assert await spec_of(client, ref) == made | polled

        await load_objects(
            client, [subscription("kiln", namespace="team-a", source="extra")], apply=True
        )
        await select(pilot, "extra")
        await shows(pilot, "team-a/kiln")
        await pilot.press("e")
        await shows(pilot, "Edit CatalogSource olm/extra")
        await client.patch(ref, {"spec": (theirs := {"publisher": "Another admin"})})
        await type_in(pilot, source="registry.example.com/x:2", poll="")
        await pilot.press("enter")
        await confirm(pilot, 'x:1" → ', '"45m" → (not set)', "kiln, Automatic", "is unreachable")
        made["image"] = "registry.example.com/x:2"
        assert await spec_of(client, ref) == made | theirs

        await shows(pilot, "x:2")
        await pilot.press("E")
        await shows(pilot, "The spec of")
        theirs |= {"displayName": "Set while the editor was open"}
        await client.patch(ref, {"spec": theirs | {"priority": 1}})
        pilot.app.screen.area.insert("priority: 5\n")
        await pilot.press("ctrl+s")
        await confirm(pilot, "1 → 5", "You overwrite what changed")
        assert await spec_of(client, ref) == made | theirs | {"priority": 5}

        await eventually(lambda: pilot.app.workspace.view.row.spec("priority") == "5")
        await pilot.press("ctrl+d")
        await checked(pilot)
        await load_objects(
            client, [subscription("late", namespace="team-b", source="extra")], apply=True
        )
        await confirm(pilot, "1 Subscription depends on it", "team-a/kiln", word="extra")
        assert await client.find(ref)
        assert any("team-b/late now depends" in n.message for n in pilot.app._notifications)
        await pilot.press("ctrl+d")
        await confirm(pilot, "2 Subscriptions depend on it", word="extra")
        assert not await client.find(ref)
        assert len(await client.list_all(SUBSCRIPTIONS)) == 2


async def test_removal_looks_beyond_the_namespace_shown(plane, client, server):
    objects = [
        source("wide"),
        source("unused"),
        subscription("far", namespace="team-b", source="wide"),
    ]
    await load_objects(client, objects, apply=True)
    app = app_on_cluster(plane, tab="catalogs", namespace="olm", prod=True)
    async with app.run_test(size=SIZE) as pilot:
        await select(pilot, "wide")
        await shows(pilot, "unknown: only namespace olm is read")
        await pilot.press("ctrl+d")
        await confirm(pilot, "team-b/far", word="wide")
        await select(pilot, "unused")
        await pilot.press("ctrl+d")
        await confirm(pilot, "No Subscription depends on it", word="unused")
    assert len(await client.list_all(CATALOG_SOURCES, "olm")) == 2


async def test_cluster_catalogs_beside_sources(plane, client, server):
    ref = CLUSTER_CATALOGS.ref("extra")
    await add_crds(client, "olm-v1/standard")
    wanted = {"sourceType": "Catalog", "catalog": {"packageName": "kiln"}}
    extension = new(CLUSTER_EXTENSIONS, "kiln", spec={"namespace": "team-a", "source": wanted})
    await load_objects(client, [extension, extension_objects(NOW)[0]], apply=True)
    async with app_on_cluster(plane, tab="catalogs").run_test(size=SIZE) as pilot:
        await shows(pilot, "community", "sample-extensions", "Serving")
        await pilot.press("n")
        await shows(pilot, "ClusterCatalog (OLM v1)")
        await pilot.press("j", "enter")
        await shows(pilot, "New ClusterCatalog")
        await type_in(pilot, name="extra", source="registry.example.com/x:1", poll="10")
        await pilot.press("enter")
        await confirm(pilot, "Add ClusterCatalog extra", "dry run passed")
        image = {"ref": "registry.example.com/x:1", "pollIntervalMinutes": 10}
        assert (await spec_of(client, ref))["source"]["image"] == image
        await select(pilot, "extra")
        await pilot.press("e")
        await shows(pilot, "Edit ClusterCatalog extra")
        await type_in(pilot, poll="", priority="7")
        await pilot.press("tab", "right", "enter")
        await confirm(pilot, '"Available" → "Unavailable"', "10 → (not set)", "kiln, not pinned")
        assert await spec_of(client, ref) == {
            "source": {"type": "Image", "image": {"ref": image["ref"]}},
            "priority": 7,
            "availabilityMode": "Unavailable",
        }
        await shows(pilot, "Turned off")
        await pilot.press("ctrl+d")
        await confirm(pilot, "1 ClusterExtension can draw on it", word="extra")
        assert not await client.find(ref)
        await pilot.press("6", *"/beacon", "enter")
        await shows(pilot, "None known", "On OLM v1: no known blocker")
        await pilot.press("i")
        await eventually(lambda: "beacon" in getattr(pilot.app.screen, "values", {}).values())
