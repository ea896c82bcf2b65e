"""The queue as replicas share it.

The `work` table says what is due, by the injected clock. procrastinate takes it from there: it gives each job to one
replica, holds the key's lock while it runs, and knows by heartbeats whose jobs have stalled.
"""

import contextlib
import secrets
from collections.abc import AsyncIterator

import msgspec
import psycopg
from procrastinate import PsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager

from bot.store.changes import work_id
from bot.store.database import StoreUnavailable
from bot.store.postgres import PostgresDatabase, dialect, first_line
from bot.store.queue import CLAIM, NEXT_IN_LINE, Claim, Queue

CLAIM_UNLOCKED = CLAIM.format(f"= ANY (ARRAY ({NEXT_IN_LINE} FOR UPDATE SKIP LOCKED))")


def claim_of(job: Job) -> Claim:
    return msgspec.convert(job.task_kwargs, Claim)


def _job_for(claim: Claim) -> Job:
    key = work_id(claim.work)
    arguments = msgspec.to_builtins(claim)
    return Job(queue="work", task_name=claim.work.kind.value, lock=key, queueing_lock=key, task_kwargs=arguments)


class SharedQueue:
    def __init__(self, database: PostgresDatabase, queue: Queue) -> None:
        self._pool = database.pool
        self._queue = queue
        self._connector = PsycopgConnector()
        self._jobs = JobManager(self._connector)

    async def open(self) -> None:
        await self._connector.open_async(self._pool)

    @contextlib.asynccontextmanager
    async def _reaching_database(self) -> AsyncIterator[None]:
        try:
            yield
        except (ConnectorException, psycopg.Error) as error:
            await self._pool.check()
            raise StoreUnavailable(first_line(error.__cause__ or error)) from error

    async def register(self, replacing: int | None) -> int:
        async with self._reaching_database():
            if replacing is not None:
                await self._jobs.unregister_worker(replacing)
            return await self._jobs.register_worker()

    async def unregister(self, worker_id: int) -> None:
        """Removes this replica, so that the others can take over its jobs at once."""
        async with self._reaching_database():
            await self._jobs.unregister_worker(worker_id)

    async def beat(self, worker_id: int) -> None:
        async with self._reaching_database():
            await self._jobs.update_heartbeat(worker_id)

    async def hand_over(self, now: float, limit: int) -> int:
        """Turn due work into jobs, in one transaction. Returns how many."""
        async with self._reaching_database(), self._pool.connection() as connection:
            # A key can still have a job when its row was deleted and made again; that job goes first.
            with contextlib.suppress(AlreadyEnqueued):
                async with connection.transaction():
                    cursor = await connection.execute(dialect(CLAIM_UNLOCKED), (secrets.token_hex(8), now, limit))
                    jobs = [_job_for(Claim.from_row(row)) for row in await cursor.fetchall()]
                    if jobs:
                        await self._jobs.batch_defer_jobs_async(jobs, connection=connection)
                return len(jobs)
        return 0

    async def fetch(self, worker_id: int) -> Job | None:
        async with self._reaching_database():
            return await self._jobs.fetch_job(None, worker_id)

    async def finish(self, job: Job) -> None:
        async with self._reaching_database():
            try:
                await self._jobs.finish_job(job, Status.SUCCEEDED, delete_job=True)
            except ConnectorException as error:
                # Raised for a job that another replica has already recovered.
                if not isinstance(error.__cause__, psycopg.errors.RaiseException):
                    raise

    async def recover(self, stalled_after: float, now: float) -> int:
        """Puts back the work of dead replicas.

        The job is finished rather than retried, because a retry is refused when the key has a newer job.
        """
        async with self._reaching_database():
            await self._jobs.prune_stalled_workers(stalled_after)
            stalled = list(await self._jobs.get_stalled_jobs(seconds_since_heartbeat=stalled_after))
        if stalled:
            # A job holds its claim as it was at the start, and the table holds it as it is now.
            lost = {(work_id(claim.work), claim.token) for claim in map(claim_of, stalled)}
            held = await self._queue.held_claims()
            await self._queue.release_crashed([one for one in held if (work_id(one.work), one.token) in lost], now)
        for job in stalled:
            await self.finish(job)
        return len(stalled)

    async def release_own(self, worker_id: int, running: set[str]) -> None:
        """Puts back each job that this replica holds and is not running."""
        async with self._reaching_database():
            own = await self._jobs.list_jobs_async(status=Status.DOING.value, worker_id=worker_id)
        for job in own:
            if str(job.id) not in running:
                await self._queue.release(claim_of(job))
                await self.finish(job)
