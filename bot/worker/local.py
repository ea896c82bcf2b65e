"""The worker of a single process, on SQLite."""

import asyncio
import contextlib

from bot.store.database import StoreUnavailable
from bot.worker.runner import Runner, wait_for_database

# Bounds the harm when the system's clock is stepped during a wait.
LONGEST_WAIT_SECONDS = 60


class LocalWorker:
    def __init__(self, runner: Runner, slots: int) -> None:
        self._runner = runner
        self._slots = slots
        self._clock = runner.services.clock
        self._queue = runner.services.store.queue
        self._running: set[asyncio.Task[None]] = set()
        self._dispatcher: asyncio.Task[None] | None = None
        self.progress = asyncio.Event()

    async def start(self) -> None:
        # No other process has this database, so any claim is from one that died.
        await self._queue.release_all()
        self._dispatcher = asyncio.create_task(self._dispatch())

    async def stop(self, grace_seconds: float) -> None:
        await cancel(self._dispatcher)
        if self._running:
            await asyncio.wait(self._running, timeout=grace_seconds)
        await self.kill()
        with contextlib.suppress(StoreUnavailable):
            await self._queue.release_all()

    async def kill(self) -> None:
        await cancel(self._dispatcher, *self._running)

    async def _dispatch(self) -> None:
        while True:
            self._queue.changed.clear()
            try:
                pause = await self._start_due_work()
            except StoreUnavailable as error:
                await wait_for_database(error)
                # A claim may have been stored though it was reported as failed.
                if not self._running:
                    with contextlib.suppress(StoreUnavailable):
                        await self._queue.release_all()
                continue
            if pause > 0:
                await self._clock.wait(self._queue.changed, pause)

    async def _start_due_work(self) -> float:
        """Returns how long there is nothing more to start."""
        free = self._slots - len(self._running)
        due_at = await self._queue.next_due() if free else None
        now = self._clock.now()
        if due_at is None or due_at > now:
            return LONGEST_WAIT_SECONDS if due_at is None else min(due_at - now, LONGEST_WAIT_SECONDS)
        for claim in await self._queue.claim(now, free):
            task = asyncio.create_task(self._runner.run(claim))
            self._running.add(task)
            task.add_done_callback(self._ended)
        return 0

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self._queue.changed.set()
        self.progress.set()


async def cancel(*tasks: asyncio.Task[None] | None) -> None:
    live = [task for task in tasks if task is not None]
    for task in live:
        task.cancel()
    await asyncio.gather(*live, return_exceptions=True)
