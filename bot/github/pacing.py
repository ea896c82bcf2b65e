"""Keeps an installation's writes inside GitHub's limits on content creation."""

import bisect
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from enum import IntEnum
from typing import Protocol

from bot.clock import Clock
from bot.github.errors import RateLimited, WriteDeferred

# If the wait would be longer, the work is rescheduled so that it does not hold a worker.
LONGEST_PAUSE = 10.0
# GitHub counts a write when it arrives, a little after we do, so our windows are a second longer.
MINUTE = 61.0
HOUR = 3601.0
# In a backlog, the seconds between writes are this divided by the limit per minute: 1 at GitHub's own limit.
SPACING_AT_ONE_PER_MINUTE = 80.0


class Urgency(IntEnum):
    """The percentage of the hour's writes that a write must leave for more urgent ones."""

    ORDINARY = 10
    CHECK = 5
    LANDING = 0


_urgency = ContextVar("urgency", default=Urgency.ORDINARY)


@contextlib.contextmanager
def writing_as(urgency: Urgency) -> Iterator[None]:
    token = _urgency.set(urgency)
    try:
        yield
    finally:
        _urgency.reset(token)


class WriteLog(Protocol):
    """The times of each installation's recent and booked writes. Replicas share one."""

    async def book_write(self, installation_id: int, since: float, choose: Callable[[Sequence[float]], float]) -> float:
        """Atomically: forget the times before `since`, pass the rest in ascending order to `choose`, and store and
        return its result. When `choose` raises, nothing is stored."""


class MemoryWriteLog:
    def __init__(self) -> None:
        self._times: defaultdict[int, list[float]] = defaultdict(list)

    async def book_write(self, installation_id: int, since: float, choose: Callable[[Sequence[float]], float]) -> float:
        times = self._times[installation_id]
        del times[: bisect.bisect_left(times, since)]
        slot = choose(times)
        bisect.insort(times, slot)
        return slot


class Pacer:
    def __init__(self, log: WriteLog, clock: Clock, per_minute: int, per_hour: int) -> None:
        self._log = log
        self._clock = clock
        self._per_minute = per_minute
        self._per_hour = per_hour

    async def wait_for_turn(self, installation_id: int) -> None:
        """Waits until one write may be made. If the wait would be long, it books nothing and raises RateLimited."""
        slot = await self._log.book_write(installation_id, self._clock.now() - HOUR, self._next_slot)
        if (pause := slot - self._clock.now()) > 0:
            await self._clock.sleep(pause)

    def _next_slot(self, times: Sequence[float]) -> float:
        now = slot = self._clock.now()
        for allowed, window in ((self._per_minute, MINUTE), (self._per_hour, HOUR)):
            if len(times) >= allowed:
                slot = max(slot, times[-allowed] + window)
        in_last_minute = len(times) - bisect.bisect_right(times, now - MINUTE)
        if in_last_minute * 2 >= self._per_minute:
            slot = max(slot, times[-1] + min(1.0, SPACING_AT_ONE_PER_MINUTE / self._per_minute))
        if slot - now > LONGEST_PAUSE:
            raise RateLimited(429, "this installation has made as many writes as it may for now", retry_at=slot)
        share = self._per_hour - self._per_hour * _urgency.get() // 100
        if len(times) >= share and (freed := times[-share] + HOUR) > slot:
            raise WriteDeferred(429, "the hour's last writes are kept for checks and merges", retry_at=freed)
        return slot
