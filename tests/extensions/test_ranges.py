import pytest
import semver
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube.errors import BadInput
from kubyl_tui.domain.versions import order, parse, parse_tolerantly
from kubyl_tui.olm.fbc.ranges import RangeIndex, is_pin, skip_range, skip_span, version_range

# A range, the versions in it, and some that are not.
SKIP_RANGES = [
    (">=1.0.0 <1.2.0", "1.0.0 1.1.9 1.2.0-rc.1", "0.9.0 1.0.0-rc.1 1.2.0"),
    (">= 1.0.0 < 1.2.0", "1.1.0", "1.2.0"),
    ("<1.0.0 || >2.0.0 !2.1.0", "0.1.0 2.0.1", "1.5.0 2.1.0"),
    (">=3.6.x <3.7.1", "3.6.0 3.7.0", "3.5.9 3.7.1"),
    ("1.2.x", "1.2.0 1.2.9", "1.3.0"),
    (">1.x", "2.0.0", "1.9.0"),
    ("<=1.2.x", "1.2.9", "1.3.0"),
    ("1.2.3", "1.2.3 1.2.3+4", "1.2.4"),
    *((bad, "", "1.1.0") for bad in (">=1.0", ">=v1.0.0", ">=1.0.0, <2.0.0", "~1.1.0", "", "||")),
]
VERSION_RANGES = [
    ("", "0.1.0 2.0.0-rc.1", ""),
    ("1.2.3", "1.2.3 1.2.3+4", "1.2.4"),
    ("v1.2", "1.2.0 1.2.7", "1.3.0"),
    ("*", "0.0.1 9.0.0", "1.0.0-rc.1"),
    ("~1.2.3", "1.2.3 1.2.9", "1.2.2 1.3.0"),
    ("~1", "1.9.0", "2.0.0"),
    ("^1.2.3", "1.9.0", "1.2.2 2.0.0"),
    ("^0.2.3", "0.2.9", "0.3.0"),
    ("^0.0.3", "0.0.3", "0.0.4"),
    (">=1.0, <2", "1.0.0 1.9.9", "1.5.0-rc.1 2.0.0"),
    (">=1.0.0-0 <2", "1.5.0-rc.1", "2.0.0"),
    (">1.2 || <=0.3", "1.3.0 0.3.9", "1.2.9 0.4.0"),
    ("!=1.x", "2.0.0", "1.4.0"),
]


@pytest.mark.parametrize(
    ("grammar", "text", "inside", "outside"),
    [(skip_range, *case) for case in SKIP_RANGES] + [(version_range, *c) for c in VERSION_RANGES],
)
def test_range(grammar, text, inside, outside):
    matched = [v for v in f"{inside} {outside}".split() if grammar(text)(parse(v))]
    assert matched == inside.split()
    if grammar is skip_range:
        low, high = skip_span(text)
        assert all(low <= parse(version) <= high for version in matched)


@pytest.mark.parametrize("text", ["latest", ">=", "1.2.3.4", "1 ||", "1,,2", "1." * 40])
def test_a_bad_version_is_refused(text):
    with pytest.raises(BadInput, match="version or"):
        version_range(text)


def test_only_one_whole_version_is_a_pin():
    assert all(map(is_pin, ["1.2.3", "v1.2.3", "= 1.2.3", "1.2.3-rc.1+2"]))
    assert not any(map(is_pin, ["", "1.2", "1.2.x", "~1.2.3", "1.2.3 || 1.2.4"]))


def test_build_metadata_orders_releases():
    assert sorted(["1.0.0+10", "1.0.0+9", "1.0.0"], key=order) == ["1.0.0", "1.0.0+9", "1.0.0+10"]


SMALL = st.integers(0, 2)
PRE = st.lists(st.sampled_from(["0", "2", "10", "rc", "a-1"]), max_size=2).map(".".join)
VERSIONS = st.builds(semver.Version, SMALL, SMALL, SMALL, PRE.map(lambda text: text or None))


@given(
    st.from_regex(r"v?[01]{1,2}(\.[01x]{1,2}){0,3}(-[0a.]{0,4})?(\+[0a.]{0,2})?", fullmatch=True)
)
def test_both_parsers_accept_what_semver_accepts(text):
    assert (parse(text) is not None) == semver.Version.is_valid(text)
    try:
        tolerated = str(semver.Version.parse(text.removeprefix("v"), True).replace(build=None))
    except ValueError:
        tolerated = "None"
    assert str(parse_tolerantly(text)) == tolerated


@given(VERSIONS, VERSIONS)
def test_order_and_both_grammars_agree_with_semver(one, other):
    assert str(parse(str(one))) == str(one)
    assert (parse(str(one)) < parse(str(other))) == (one < other)
    assert skip_range(f"<{other}")(parse(str(one))) == (one < other)
    visible = not one.prerelease or bool(other.prerelease)
    assert version_range(f"<{other}")(parse(str(one))) == (one < other and visible)


@given(st.text("0123x*.<>=!~^|, -+v²", max_size=16))
def test_any_text_is_a_range_or_is_refused(text):
    assert skip_range(text)(parse("1.2.3")) in (True, False)
    try:
        assert version_range(text)(parse("1.2.3")) in (True, False)
    except BadInput as error:
        assert repr(text) in str(error)


MINORS = st.integers(0, 12)


@given(st.lists(st.tuples(MINORS, MINORS, MINORS)), st.lists(MINORS))
def test_the_index_gives_each_matching_range_once(bounds, minors):
    left = {f">=1.{low}.0 <1.{high}.0 || 1.{also}.0" for low, high, also in bounds}
    index, taken = RangeIndex(left), {}
    for version in (parse(f"1.{minor}.0") for minor in minors):
        matching = {text for text in left if skip_range(text)(version)}
        assert sorted(index.take(version, taken)) == sorted(matching)
        left -= matching
