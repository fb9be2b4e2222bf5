"""Catalogs' rows, and what their forms make of text."""

import pytest

from kubyl_kube.errors import BadInput, Forbidden, NotServed, Unreachable
from kubyl_kube.objects import new
from kubyl_tui.features.catalogs.specs import check_place, new_spec, spec_patch, values_of
from kubyl_tui.features.catalogs.subject import SUBJECT
from kubyl_tui.olm import queries
from kubyl_tui.olm.catalogs import (
    cluster_catalog_health,
    dependents,
    keeper_of,
    names_of,
    source_health,
)
from kubyl_tui.olm.packages.lookup import Packages
from kubyl_tui.olm.v1 import kinds as v1
from tests.hub.support import manifest, read, source
from tests.support.screens import app_on_dump, screen_text, shows
from tests.support.shared import corpus, objects_at


def cluster_catalog(serving="", progress=(), observed=2, **spec):
    conditions = [{"type": "Serving", "status": serving}] if serving else []
    if progress:
        said = dict(zip(("status", "reason"), progress, strict=True)) | {"message": "why"}
        conditions.append({"type": "Progressing", "observedGeneration": observed} | said)
    spec = {"source": {"type": "Image", "image": {"ref": "example.com/c:1"}}} | spec
    obj = new(v1.CLUSTER_CATALOGS, "c", spec=spec, status={"conditions": conditions})
    obj["metadata"] |= {"generation": 2, "labels": {"tier": "gold"}}
    return obj


REST, RETRYING = ("True", "Succeeded"), ("True", "Retrying")
HEALTH = {
    "Serving": cluster_catalog("True", REST),
    "Unpacking": cluster_catalog("True", REST, observed=1),
    "Update failing": cluster_catalog("True", RETRYING),
    "Retrying": cluster_catalog("", RETRYING),
    "Blocked": cluster_catalog("", ("False", "Blocked")),
    "Not serving": cluster_catalog("False", REST),
    "Turned off": cluster_catalog("False", REST, availabilityMode="Unavailable"),
    "Turning off": cluster_catalog("True", REST, availabilityMode="Unavailable"),
}


@pytest.mark.parametrize("status", HEALTH)
def test_cluster_catalog_status(status):
    assert cluster_catalog_health(HEALTH[status]).status == status


def test_a_source_that_olm_rejects_is_not_ready_on_the_strength_of_its_last_state():
    obj = source("main")
    obj["status"] |= {"reason": "SpecInvalidError", "message": "unknown sourcetype: grcp"}
    assert source_health(obj) == ("Degraded", "warning", "unknown sourcetype: grcp")


async def test_v0_and_v1_are_detected_separately():
    cache = await read([source("main"), cluster_catalog()], SUBJECT)
    kinds = [SUBJECT.to_json(row)["kind"] for row in SUBJECT.rows(cache)]
    assert kinds == ["ClusterCatalog", "CatalogSource"]
    cache[v1.CATALOGS].error = Forbidden(403, "Forbidden", "admins only")
    assert not SUBJECT.failures(cache)
    assert "ClusterCatalogs are left out" in SUBJECT.notes(cache)[0]
    cache[queries.CATALOG_SOURCES]._fail(NotServed("no v0"))
    assert SUBJECT.installed(cache)
    assert SUBJECT.failures(cache) == ["403 Forbidden: admins only"]


async def test_packages_that_could_not_be_fetched_again_are_not_counted():
    cache = await read([source("main"), manifest("a")], SUBJECT)
    assert SUBJECT.rows(cache)[0].packages == ["a"]
    Packages.of(cache).error = Unreachable("no answer")
    assert SUBJECT.rows(cache)[0].packages is None


def test_an_extension_depends_on_the_catalogs_that_it_selects():
    def extension(name, **catalog):
        return new(v1.CLUSTER_EXTENSIONS, name, spec={"source": {"catalog": catalog}})

    found = [extension(tier, selector={"matchLabels": {"tier": tier}}) for tier in ("gold", "tin")]
    assert names_of(dependents(cluster_catalog(), [*found, extension("any")])) == ["any", "gold"]


def test_openshifts_own_catalogs_come_back_and_an_untouched_form_changes_nothing():
    objects = objects_at(corpus("dumps/must-gather-aws"))
    catalogs = [obj for obj in objects if obj["kind"] == "CatalogSource"]
    assert ["OperatorHub" in keeper_of(obj) for obj in catalogs] == [True] * 4
    assert [spec_patch(obj, values_of(obj)) for obj in catalogs] == [{}] * 4


def test_a_new_type_of_source_drops_the_old_one():
    old = source("main", updateStrategy={"registryPoll": {"interval": "5m"}})
    patch = spec_patch(old, values_of(old) | {"type": "Address", "source": "c.team.svc:50051"})
    assert patch == {"image": None, "address": "c.team.svc:50051", "updateStrategy": None}


def test_a_form_writes_no_field_beside_the_one_changed():
    patch = spec_patch(old := cluster_catalog(), values_of(old) | {"poll": "5"})
    assert patch == {"source": {"image": {"pollIntervalMinutes": 5}}}


REFUSED = {
    "Give an image": (False, {"source": "two words"}),
    "no scheme": (False, {"source": "https://example.com/c:1"}),
    "with its port": (False, {"type": "Address", "source": "c.team.svc"}),
    "whole number": (False, {"priority": "2147483648"}),
    "needs a unit": (False, {"poll": "1d"}),
    "names of Secrets": (False, {"secrets": "user:Password"}),
    "number of minutes": (True, {"poll": "0"}),
    "never changes": (True, {"poll": "5", "source": "example.com/c@sha256:" + "a" * 64}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    is_v1, typed = REFUSED[message]
    with pytest.raises(BadInput, match=message):
        new_spec(values_of(cluster_catalog() if is_v1 else source("main")) | typed, v1=is_v1)


@pytest.mark.parametrize("place", [("a.b", "olm"), ("1a", "olm"), ("", None), ("a", "../x")])
def test_bad_names(place):
    with pytest.raises(BadInput, match="name"):
        check_place(*place)


async def test_damaged_catalogs_keep_their_rows():
    junk = [None, 7, "[bold]\x1b[2J漢", [1], {"conditions": [7], "source": [], "priority": {}}]
    objects = [
        new(resource, f"c{number}", "olm" * resource.namespaced, spec=each, status=each)
        for number, each in enumerate(junk)
        for resource in (v1.CLUSTER_CATALOGS, queries.CATALOG_SOURCES.resource)
    ]
    async with app_on_dump(objects, tab="catalogs").run_test() as pilot:
        for place in range(1, 11):
            await shows(pilot, f"{place} of 10")
            assert "\x1b" not in screen_text(pilot.app)
            await pilot.press("j")
    assert all(values_of(obj)["source"] == "" for obj in objects)
