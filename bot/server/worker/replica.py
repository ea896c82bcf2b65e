"""The worker of one among any number of processes, on PostgreSQL.

Its intervals are real time: heartbeats are judged by the database's clock.
"""

import asyncio
import contextlib

from procrastinate.jobs import Job

from bot.logs import get_logger
from bot.server.worker.base import Worker, cancel
from bot.server.worker.runner import Runner, wait_for_database
from bot.store.database import StoreUnavailable
from bot.store.postgres import PostgresDatabase
from bot.store.shared_queue import SharedQueue, claim_of

HEARTBEAT_SECONDS = 5.0
# A replica that is cut off gives up its jobs well before the others take them over.
LEASE_SECONDS = 20.0
STALLED_SECONDS = 30.0
# A replica polls this often for work that another replica stored but has no free slot for.
POLL_SECONDS = 0.25

log = get_logger(__name__)


class ReplicaWorker(Worker):
    def __init__(self, runner: Runner, slots: int, database: PostgresDatabase) -> None:
        super().__init__(runner, slots)
        self._shared = SharedQueue(database, self._queue)
        self._loop = asyncio.get_running_loop()
        self._worker_id = 0
        # None while this replica may run nothing.
        self._lease: asyncio.TimerHandle | None = None
        self._heart: asyncio.Task[None] | None = None
        self._recover_at = 0.0

    async def start(self) -> None:
        await self._shared.open()
        await self._renew_lease()
        self._heart = asyncio.create_task(self._keep_lease())
        await super().start()

    async def stop(self, grace_seconds: float) -> None:
        await super().stop(grace_seconds)
        await cancel(self._heart)
        if self._lease:
            self._lease.cancel()
        with contextlib.suppress(StoreUnavailable):
            await self._shared.unregister(self._worker_id)

    async def hand_back(self) -> None:
        await self._shared.release_own(self._worker_id, running=set())

    async def _keep_lease(self) -> None:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        while True:
            try:
                await self._renew_lease()
                # The database may have been restored, or failed over, since this process started.
                await self._runner.services.store.stamp()
                await asyncio.sleep(HEARTBEAT_SECONDS)
            except StoreUnavailable as error:
                await wait_for_database(error)

    async def _renew_lease(self) -> None:
        asked_at = self._loop.time()
        if self._lease is not None:
            await self._shared.beat(self._worker_id)
        if self._lease is None:
            await cancel(*self._running)
            asked_at = self._loop.time()
            self._worker_id = await self._shared.register(replacing=self._worker_id or None)
        else:
            self._lease.cancel()
        self._lease = self._loop.call_at(asked_at + LEASE_SECONDS, self._lose_lease)

    def _lose_lease(self) -> None:
        log.warning("cut off from the database; dropping the running jobs", jobs=len(self._running))
        self._lease = None
        for task in self._running:
            task.cancel()

    async def _start_due_work(self) -> float | None:
        if self._lease is None:
            return None
        if self._loop.time() >= self._recover_at:
            running = {task.get_name() for task in self._running}
            await self._shared.release_own(self._worker_id, running)
            if recovered := await self._shared.recover(STALLED_SECONDS, self._clock.now()):
                log.warning("took over stalled work", jobs=recovered)
            self._recover_at = self._loop.time() + HEARTBEAT_SECONDS
        due_at = await self._queue.next_due() if self._free_slots else None
        now = self._clock.now()
        is_due = due_at is not None and due_at <= now
        handed_over = await self._shared.hand_over(now, self._free_slots) if is_due else 0
        await self._fill_slots()
        # If due work could not be claimed, another transaction has locked it, so we wait instead of spinning.
        return None if is_due and not handed_over else due_at

    async def _fill_slots(self) -> None:
        worker_id = self._worker_id
        while self._free_slots and (job := await self._shared.fetch(worker_id)):
            if self._lease is None or worker_id != self._worker_id:
                return
            self._spawn(self._run(job), str(job.id))

    async def _run(self, job: Job) -> None:
        await self._runner.run(claim_of(job))
        # If this fails, the job stays assigned to this replica until the next recovery releases it.
        with contextlib.suppress(StoreUnavailable):
            await self._shared.finish(job)

    async def _wait(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await super()._wait(seconds)
