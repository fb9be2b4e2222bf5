import pytest

from kubyl_tui.domain.schemas import as_stored
from kubyl_tui.olm.bundles.shapes import well_formed
from tests.review.invented import crd, record, version

TEXT = {"type": "string"}
PLACES = {
    "the root": lambda node: node,
    "a property": lambda node: {"properties": {"description": node}},
    "items": lambda node: {"items": node},
    "a map's values": lambda node: {"additionalProperties": node},
    "an alternative": lambda node: {"anyOf": [TEXT, {"not": node}]},
}
DROPPED = {"unknown": 1, "nullable": False, "required": [], "default": None, "description": ""}


@pytest.mark.parametrize("keyword", DROPPED)
@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_what_the_server_drops_goes_wherever_it_is(place, keyword):
    assert as_stored(place(TEXT | {keyword: DROPPED[keyword]})) == place(TEXT)


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_a_schema_with_nothing_to_drop_is_not_copied(place):
    schema = place(TEXT | {"minLength": 0, "default": ""})
    assert as_stored(schema) is schema


def test_a_property_with_no_schema_takes_anything():
    assert as_stored({"properties": {"size": None}}) == {"properties": {"size": {}}}


def test_a_null_deep_in_a_crd_is_absent():
    nulled, plain = (crd(version(spec=record(a=TEXT | more))) for more in ({"enum": None}, {}))
    assert well_formed(nulled, "crd.yaml") == plain
