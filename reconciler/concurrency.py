"""Works on the objects of one phase side by side, within a bound."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from http import HTTPStatus
from typing import TypeVar

from kubyl_kube.errors import ApiError, KubeError

OBJECTS_AT_ONCE = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


async def each(work: Callable[[Item], Awaitable[Result]], items: Iterable[Item]) -> list[Result]:
    """Raises a failure only after every item was tried, except that a 429 stops the rest."""
    slots = asyncio.Semaphore(OBJECTS_AT_ONCE)
    errors: list[KubeError] = []

    async def one(item: Item) -> Result | KubeError:
        async with slots:
            if throttled := next(filter(_is_throttling, errors), None):
                return throttled
            try:
                return await work(item)
            except KubeError as error:
                errors.append(error)
                return error

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(one(item)) for item in items]
    results = []
    for result in (task.result() for task in tasks):
        if isinstance(result, KubeError):
            raise result
        results.append(result)
    return results


def _is_throttling(error: KubeError) -> bool:
    cause = error.__cause__ or error
    return isinstance(cause, ApiError) and cause.status == HTTPStatus.TOO_MANY_REQUESTS
