"""The worker of a single process, on SQLite."""

from bot.server.worker.base import Worker
from bot.store.changes import work_id


class LocalWorker(Worker):
    async def start(self) -> None:
        # No other process uses this database, so any claim was left by a process that has died.
        await self._queue.release_crashed(await self._queue.held_claims(), self._clock.now())
        await super().start()

    async def hand_back(self) -> None:
        await self._queue.release_all()

    async def _start_due_work(self) -> float | None:
        due_at = await self._queue.next_due() if self._free_slots else None
        now = self._clock.now()
        if due_at is not None and due_at <= now:
            for claim in await self._queue.claim(now, self._free_slots):
                self._spawn(self._runner.run(claim), work_id(claim.work))
        return due_at
