"""Reads a list that cannot be paged, item by item as it arrives.

Parsing 100 MB in one call would hold the interpreter, and so the screen, even from a thread.
"""

import asyncio
import codecs
import json
import re
from collections.abc import AsyncIterator
from typing import Any

from kubyl_kube.errors import BadInput

MAX_ITEM_CHARACTERS = 32 << 20
MAX_LIST_BYTES = 1 << 30
_SIGN = re.compile(r"\S")
_decode = json.JSONDecoder().raw_decode


class _Window:
    """The part of the text that has arrived and is not yet read."""

    def __init__(self, chunks: AsyncIterator[bytes], what: str) -> None:
        self._chunks, self._what = chunks, what
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._text, self._at, self._received = "", 0, 0

    def refusal(self, fault: str) -> BadInput:
        return BadInput(f"the list of {self._what} {fault}")

    async def _widen(self) -> None:
        """Doubles the window, so that a long item is not parsed again for every chunk."""
        rest = self._text[self._at :]
        if len(rest) > MAX_ITEM_CHARACTERS:
            raise self.refusal(f"has an item over {MAX_ITEM_CHARACTERS >> 20} MiB, or is not JSON")
        pieces, start = [], self._received
        async for chunk in self._chunks:
            pieces.append(self._utf8.decode(chunk))
            self._received += len(chunk)
            if self._received - start > len(rest):
                break
        if self._received == start:
            raise self.refusal("is cut short, or is not JSON")
        if self._received > MAX_LIST_BYTES:
            raise self.refusal(f"is over {MAX_LIST_BYTES >> 20:,} MiB")
        self._text, self._at = "".join([rest, *pieces]), 0

    async def _next_sign(self) -> str:
        while not (found := _SIGN.search(self._text, self._at)):
            self._at = len(self._text)
            await self._widen()
        self._at = found.start()
        return found[0]

    async def takes(self, sign: str) -> bool:
        if there := await self._next_sign() == sign:
            self._at += 1
        return there

    async def expect(self, sign: str) -> None:
        if not await self.takes(sign):
            raise self.refusal("is not a JSON list")

    async def value(self) -> Any:
        await self._next_sign()
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except RecursionError:
                raise self.refusal("is nested too deeply") from None
            except ValueError:
                pass
            else:
                if end < len(self._text):  # Otherwise a number may go on in the next chunk.
                    self._at = end
                    return value
            await self._widen()


async def items_in(chunks: AsyncIterator[bytes], what: str) -> AsyncIterator[Any]:
    """The `items` of a JSON object. Other tasks get a turn after each."""
    window, listed = _Window(chunks, what), False
    await window.expect("{")
    while not await window.takes("}"):
        key = await window.value()
        await window.expect(":")
        if key == "items" and await window.takes("["):
            listed = True
            while not await window.takes("]"):
                yield await window.value()
                await window.takes(",")
                await asyncio.sleep(0)
        else:
            listed |= await window.value() is None and key == "items"
        await window.takes(",")
    if not listed:  # A gateway's login notice must not pass for an empty list.
        raise window.refusal("has no items field")
