"""The one source of time, so that tests and benchmarks can simulate it."""

import asyncio
import contextlib
import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since the epoch."""

    async def sleep(self, seconds: float) -> None:
        """Pause inside a piece of work. A simulated clock jumps ahead instead."""

    async def wait(self, event: asyncio.Event, seconds: float) -> None:
        """Idle until the event is set or the time has passed. A simulated clock waits to be advanced."""


class SystemClock:
    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, event: asyncio.Event, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()
