"""Works on many items side by side, within a bound."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

AT_ONCE = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


async def several_at_once(
    items: Iterable[Item], work: Callable[[Item], Awaitable[Result]]
) -> list[Result]:
    """Results in order. After a failure nothing more starts, and what has started finishes."""
    waiting = iter(enumerate(items))
    results: dict[int, Result] = {}
    failures: list[Exception] = []

    async def take_turns() -> None:
        for index, item in waiting:
            if failures:
                return
            try:
                results[index] = await work(item)
            except Exception as error:
                failures.append(error)

    await asyncio.gather(*(take_turns() for _ in range(AT_ONCE)))
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(results))]
