"""What goes with an extension, on a real API server."""

from kubyl_kube.kinds import NAMESPACES, SECRETS
from kubyl_kube.objects import Resource, new, uid_of
from kubyl_tui.features.extensions.removal import removal_of
from kubyl_tui.features.extensions.review import review_change
from kubyl_tui.features.extensions.ui.reviewing import removal_cards, review_cards
from kubyl_tui.olm.v1.eligibility import Support
from kubyl_tui.sandbox.crds import OPEN, crd
from kubyl_tui.sandbox.loader import load_objects
from tests.extensions.builders import api, bundle, catalog, extension, kite, owned_by

KITES = Resource("kite.example.com", "v1", "kites", "Kite")


async def test_a_namespace_that_olm_made_goes_with_the_extension(client):
    given = extension("1.0.0", package="sail")
    managed = given.with_spec({"source": given.obj["spec"]["source"]})
    await load_objects(client, [new(NAMESPACES, "ops")], apply=True)
    assert "The namespace ops stays" in str(removal_cards(given, await removal_of(client, given)))
    unnamed = await removal_of(client, managed)
    assert "namespace will be deleted" in removal_cards(managed, unnamed)[0].title

    home = owned_by("sail", new(NAMESPACES, "sail-system"))
    await load_objects(client, [home, new(SECRETS, "precious", "sail-system")], apply=True)
    removal = await removal_of(client, managed)
    shown = str(removal_cards(managed, removal))
    assert "Namespace sail-system will be deleted" in shown
    assert "Secret sail-system/precious" in shown
    assert "stays" not in shown
    assert "Secret sail-system/precious would be deleted too" in removal.beyond(unnamed)


async def test_what_the_instances_of_a_dropped_crd_own_is_named(client):
    world = [owned_by("kite", crd(KITES, {"v1": OPEN})), new(KITES, "red", "default")]
    await load_objects(client, world, apply=True)
    red, secret = await client.get(KITES.ref("red", "default")), new(SECRETS, "string", "default")
    secret["metadata"]["ownerReferences"] = [
        {"apiVersion": red["apiVersion"], "kind": "Kite", "name": "red", "uid": uid_of(red)}
    ]
    await client.create(SECRETS, secret)
    catalogs = [catalog(kite(bundle("1.0.0", api("Kite")), stable={"1.0.0": "", "1.1.0": "1.0.0"}))]
    asking = extension("1.0.0", version="1.1.0")
    review = await review_change(client, asking, catalogs, Support.standard(""))
    line = "Secret default/string, with its owner Kite default/red"
    assert line in str(review_cards(review))
    assert line in str(removal_cards(asking, await removal_of(client, asking)))
