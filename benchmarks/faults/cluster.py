"""The processes under test and their database: killing them, starting them again, and telling when they are idle."""

import asyncio
import contextlib
import math
import multiprocessing
import os
import signal
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from benchmarks.faults import replica
from benchmarks.postgres import Postgres
from benchmarks.server.result import require
from bot.sandbox.clock import START
from bot.server.worker.replica import STALLED_SECONDS
from bot.settings import Settings
from bot.store.database import StoreUnavailable
from bot.store.opening import open_store
from bot.store.store import Store

# Each replica is forked from a process that has the imports done. It shares no memory but the clock's.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([replica.__name__])
POLL_SECONDS = 0.02
OUTAGE_SECONDS = 1.5
AGE_HEARTBEAT = "UPDATE procrastinate_workers SET last_heartbeat = now() - make_interval(secs => ?) WHERE id = ?"


def shared_clock(replicas: int) -> replica.SharedClock:
    return replica.SharedClock(FORKS.RawArray("d", [START] * (replicas + 1)), replicas)


@dataclass
class Replica:
    index: int
    process: BaseProcess | None = None
    line: Connection | None = None
    url: str = ""
    worker_id: int | None = None
    back_at: float = 0


class Cluster:
    def __init__(self, settings: Settings, clock: replica.SharedClock, log: Path, postgres: Postgres | None) -> None:
        self.replicas = [Replica(index) for index in range(len(clock.cells) - 1)]
        self.postgres = postgres
        self._settings, self._clock, self._log = settings, clock, log
        self._store: Store | None = None
        self._outage: asyncio.Task[None] | None = None

    @property
    def alive(self) -> list[Replica]:
        return [each for each in self.replicas if each.process]

    def sender_of(self, user_agent: str) -> Replica:
        return next(each for each in self.replicas if replica.user_agent(each.index) == user_agent)

    def kill(self, victim: Replica, down_seconds: float) -> bool:
        """Returns once the process is gone; False when it was already."""
        process, victim.process = victim.process, None
        if process is None or victim.line is None:
            return False
        process.kill()
        process.join()
        victim.line.close()
        victim.back_at = self._clock.now() + down_seconds
        require(process.exitcode == -signal.SIGKILL, f"a replica ended by itself; see {self._log}")
        return True

    def restart_database(self) -> bool:
        """It is down for a moment of real time, while the replicas go on."""
        if self.postgres is None or (self._outage and not self._outage.done()):
            return False
        self.postgres.crash()
        self._outage = asyncio.create_task(self._end_outage(self.postgres))
        return True

    async def _end_outage(self, postgres: Postgres) -> None:
        await asyncio.sleep(OUTAGE_SECONDS)
        await asyncio.to_thread(postgres.start)

    async def await_database(self) -> None:
        if self._outage:
            await self._outage

    async def is_busy(self) -> bool:
        """Also starts the replicas whose time has come, and tells the others the time."""
        try:
            await self._mend()
            if not self.alive or not await self._queue_store.queue.is_busy(self._clock.now()):
                return False
        except StoreUnavailable:
            return True
        for each in self.alive:
            require(each.process and each.process.is_alive(), f"a replica ended by itself; see {self._log}")
            os.kill(each.process.pid, replica.NUDGE)  # type: ignore[union-attr, arg-type]
        return True

    async def next_due(self) -> float:
        """When there is next something to do: work, or a replica to start."""
        times = [each.back_at for each in self.replicas if not each.process]
        try:
            due = await self._queue_store.queue.next_due() if self.alive else None
        except StoreUnavailable:
            due = self._clock.now()
        return min([*times, math.inf if due is None else due])

    async def troubled_work(self) -> list[str]:
        return [f"{each.work}: {each.failure.error}" for each in await self._queue_store.queue.troubled()]

    @property
    def _queue_store(self) -> Store:
        assert self._store is not None
        return self._store

    async def _mend(self) -> None:
        for each in self.replicas:
            if each.process is None and each.worker_id is not None:
                # PostgreSQL judges heartbeats by its own clock, so its half minute is skipped here.
                await self._queue_store.database.write([(AGE_HEARTBEAT, (STALLED_SECONDS + 1, each.worker_id))])
                each.worker_id = None
            if each.process is None and each.back_at <= self._clock.now():
                await self._start(each)

    async def _start(self, starting: Replica) -> None:
        await self.await_database()
        if not self.postgres:
            # With no other connection open, the server has to recover the write-ahead log by itself.
            await self._close_store()
        ours, theirs = FORKS.Pipe()
        arguments = (self._settings, self._clock.cells, starting.index, self._log, theirs)
        process = FORKS.Process(target=replica.main, args=arguments, daemon=True)
        process.start()
        theirs.close()
        try:
            starting.url = await asyncio.to_thread(ours.recv)
        except EOFError:
            require(self._outage and not self._outage.done(), f"a replica did not start; see {self._log}")
            return
        starting.process, starting.line = process, ours
        self._store = self._store or await open_store(self._settings.database_url, self._clock, inspect=True)
        if self.postgres:
            starting.worker_id = await self._newest_worker()

    async def _newest_worker(self) -> int:
        while True:
            with contextlib.suppress(StoreUnavailable):
                return int((await self._queue_store.database.read("SELECT max(id) FROM procrastinate_workers"))[0][0])
            await asyncio.sleep(POLL_SECONDS)

    async def _close_store(self) -> None:
        store, self._store = self._store, None
        if store:
            await store.close()

    async def close(self) -> None:
        for each in self.replicas:
            self.kill(each, math.inf)
        await self.await_database()
        await self._close_store()
