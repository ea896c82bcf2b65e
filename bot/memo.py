"""A bounded cache for coroutines, which cachetools' decorators cannot hold."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

T = TypeVar("T")


class Memo(Generic[T]):
    """Concurrent callers with the same key share one computation. A failure is not cached."""

    def __init__(self, capacity: int, size: Callable[[T], int] | None = None) -> None:
        self._values: LRUCache[Hashable, T] = LRUCache(capacity, size)
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def get(self, key: Hashable, compute: Callable[[], Awaitable[T]]) -> T:
        async with self._locks.setdefault(key, asyncio.Lock()):
            if key in self._values:
                return self._values[key]
            value = await compute()
            # A value larger than the whole cache is simply not kept.
            with contextlib.suppress(ValueError):
                self._values[key] = value
            return value

    def forget(self, key: Hashable) -> None:
        self._values.pop(key, None)
