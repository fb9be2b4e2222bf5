import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubyl_kube import long_list
from kubyl_kube.errors import BadInput

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


async def chunked(data, size):
    for start in range(0, len(data), size):
        yield data[start : start + size]


async def items(data, size=7):
    return [item async for item in long_list.items_in(chunked(data, size), "things")]


@given(st.lists(VALUES, max_size=4), VALUES, st.integers(1, 30), st.sampled_from([None, 1]))
def test_any_chunks_give_the_same_items_and_no_prefix_passes(listed, other, size, indent):
    document = {"before": {"items": other}, "items": listed, "after": other}
    data = json.dumps(document, ensure_ascii=False, indent=indent).encode()
    assert asyncio.run(items(data, size)) == listed
    with pytest.raises(BadInput):
        asyncio.run(items(data[: len(data) * size // 31], size))


async def test_null_items_are_none():
    assert await items(b'{"items": null}') == []


REFUSED = {
    "login page": (b"<html>Sign in</html>", "not a JSON list"),
    "notice": (b'{"message": "sign in"}', "has no items"),
    "mistyped": (b'{"items": "none"}', "has no items"),
    "cut": (b'{"items": [{"a": 1},', "cut short"),
    "deep": (b'{"items": [' + b"[" * 100_000, "nested too deeply"),
    "long item": (b'{"items": ["' + b"a" * (3 << 20), "an item over 1 MiB"),
    "long list": (b'{"items": [' + (b'"' + b"a" * 2**16 + b'",') * 80, "is over 4 MiB"),
}


@pytest.mark.parametrize("name", REFUSED)
async def test_refusals(name, monkeypatch):
    monkeypatch.setattr(long_list, "MAX_ITEM_CHARACTERS", 1 << 20)
    monkeypatch.setattr(long_list, "MAX_LIST_BYTES", 4 << 20)
    with pytest.raises(BadInput, match=REFUSED[name][1]):
        await items(REFUSED[name][0], 2**16)


async def test_other_tasks_run_between_items_that_arrived_together():
    reading, turns = asyncio.create_task(items(json.dumps({"items": [{}] * 50}).encode(), 999)), 0
    while not reading.done():
        turns += 1
        await asyncio.sleep(0)
    assert turns >= 50
