"""What the workers on SQLite and on PostgreSQL share: a number of slots, and a loop that fills them."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import Coroutine

from bot.server.worker.runner import Runner, wait_for_database
from bot.store.database import StoreUnavailable

# The worker wakes at least this often, in case the system clock jumps during a wait.
LONGEST_WAIT_SECONDS = 60


class Worker(ABC):
    def __init__(self, runner: Runner, slots: int) -> None:
        self._runner = runner
        self._slots = slots
        self._clock = runner.services.clock
        self._queue = runner.services.store.queue
        self._running: set[asyncio.Task[None]] = set()
        self._dispatcher: asyncio.Task[None] | None = None
        # Set whenever a job ends.
        self.progress = asyncio.Event()

    async def start(self) -> None:
        self._dispatcher = asyncio.create_task(self._dispatch())

    async def stop(self, grace_seconds: float) -> None:
        """Work that is still running after the grace is interrupted, and taken up again by the next worker.

        Without a grace, its claims stay as a crash would leave them.
        """
        await cancel(self._dispatcher)
        if self._running and grace_seconds:
            await asyncio.wait(self._running, timeout=grace_seconds)
        await cancel(*self._running)
        if grace_seconds:
            with contextlib.suppress(StoreUnavailable):
                await self.hand_back()

    @abstractmethod
    async def hand_back(self) -> None:
        """After an orderly stop, puts back the interrupted work, so that it is not suspected of a crash."""

    @abstractmethod
    async def _start_due_work(self) -> float | None:
        """Starts the work that is due. Returns the time when more will be due, if that is known."""

    async def _dispatch(self) -> None:
        while True:
            self._queue.changed.clear()
            try:
                due_at = await self._start_due_work()
            except Exception as error:
                await wait_for_database(error)
                continue
            pause = LONGEST_WAIT_SECONDS if due_at is None else due_at - self._clock.now()
            if pause > 0:
                await self._wait(min(pause, LONGEST_WAIT_SECONDS))

    async def _wait(self, seconds: float) -> None:
        await self._clock.wait(self._queue.changed, seconds)

    @property
    def _free_slots(self) -> int:
        return self._slots - len(self._running)

    def _spawn(self, job: Coroutine[None, None, None], name: str) -> None:
        task = asyncio.create_task(job, name=name)
        self._running.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self._queue.changed.set()
        self.progress.set()


async def cancel(*tasks: asyncio.Task[None] | None) -> None:
    """Cancels the tasks and waits for them. It cancels repeatedly, since a library may swallow one cancellation."""
    live = {task for task in tasks if task is not None and not task.done()}
    while live:
        for task in live:
            task.cancel()
        _, live = await asyncio.wait(live, timeout=1)
