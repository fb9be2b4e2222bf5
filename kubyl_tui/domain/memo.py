"""Remembers slow, pure work by the content that it was done on, so that it is never out of date."""

import hashlib
import json
import threading
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Generic, TypeVar

import orjson

T = TypeVar("T")


def encoded(value: object) -> bytes:
    """Compact JSON, which is searched or hashed far faster than the value is walked."""
    try:
        return orjson.dumps(value)
    except TypeError:  # A dump may hold an integer or a string that orjson refuses.
        return json.dumps(value, default=repr, separators=(",", ":")).encode()


def digest(*values: object) -> bytes:
    return hashlib.sha256(encoded(values)).digest()


class SharedMemo(Generic[T]):
    """Threads that ask for one key at the same moment wait for the first one's result."""

    def __init__(self, size: int) -> None:
        self._finding = threading.Lock()
        self._slot: Callable[[Hashable], tuple[threading.Lock, list[T]]] = lru_cache(size)(
            lambda key: (threading.Lock(), [])
        )

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._finding:
            making, held = self._slot(key)
        with making:
            if not held:
                held.append(make())
            return held[0]
