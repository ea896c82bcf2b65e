"""SQLite off the event loop: one thread reads, and another commits all the writes that are waiting as one group."""

import asyncio
import contextlib
import itertools
import sqlite3
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from bot.store.database import Row, Statement, StoreUnavailable
from bot.store.sqlite_lock import LockFile
from bot.store.sqlite_merge import can_merge, merge

# Writers wait for a checkpoint, so it is made four times rarer than SQLite's default: every 16 MB of log.
CHECKPOINT_PAGES = 4000
READ_COMMITS = "SELECT value FROM app_values WHERE name = 'commits'"
WRITE_COMMITS = "REPLACE INTO app_values (name, value) VALUES ('commits', ?)"

Answer = asyncio.Future[list[Row]]
Outcome = list[Row] | Exception
# These errors come from one transaction's own statements, so they must not fail the others in its group.
OWN_FAULTS = (sqlite3.IntegrityError, sqlite3.ProgrammingError, sqlite3.DataError, OverflowError, UnicodeError)


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=5)
    connection.execute("PRAGMA synchronous = FULL")
    return connection


def _answer(answers: list[Answer], outcomes: Sequence[Outcome]) -> None:
    for done, outcome in zip(answers, outcomes, strict=True):
        if done.cancelled():
            continue
        if isinstance(outcome, Exception):
            done.set_exception(outcome)
        else:
            done.set_result(outcome)


class SqliteDatabase:
    def __init__(self, path: Path, lock: LockFile | None, loop: asyncio.AbstractEventLoop) -> None:
        """Opens the database, and blocks. Without `lock` it is only inspected, since a server may be using it."""
        self._path = path
        self._lock = lock
        self._loop = loop
        self._writer, self._reader = _connect(path), _connect(path)
        self._writer.execute("PRAGMA journal_mode = WAL")
        self._writer.execute(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")
        self._inode = path.stat().st_ino
        self._commits = int((self._writer.execute(READ_COMMITS).fetchone() or [0])[0])
        self._identity = f"{lock.lineage(self._commits)} {self._inode}" if lock else ""
        self._read_thread = ThreadPoolExecutor(1, "sqlite-read")
        self._closed = False
        # None tells the thread to end.
        self._waiting: SimpleQueue[tuple[Sequence[Statement], Answer] | None] = SimpleQueue()
        self._write_thread = Thread(target=self._write_until_closed, name="sqlite-write", daemon=True)
        self._write_thread.start()

    async def identity(self) -> str:
        return self._identity

    async def read(self, sql: str, *parameters: object) -> list[Row]:
        self._refuse_if_closed()
        return await self._loop.run_in_executor(self._read_thread, self._fetch, sql, parameters)

    async def write(self, statements: Sequence[Statement]) -> list[Row]:
        self._refuse_if_closed()
        done: Answer = self._loop.create_future()
        self._waiting.put((statements, done))
        return await done

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._waiting.put(None)
        await self._loop.run_in_executor(self._read_thread, self._finish)
        self._read_thread.shutdown(wait=False)

    def _finish(self) -> None:
        self._write_thread.join()
        # The connections close one after the other, because only the last to close merges the log into the file.
        self._reader.close()
        self._writer.close()
        if self._lock:
            self._lock.close()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise StoreUnavailable("the database is closed")

    def _fetch(self, sql: str, parameters: Sequence[object]) -> list[Row]:
        try:
            return self._reader.execute(sql, parameters).fetchall()
        except OWN_FAULTS:
            raise
        except sqlite3.Error as error:
            raise StoreUnavailable(str(error)) from error

    def _write_until_closed(self) -> None:
        """Takes the next group without waiting for the event loop, so that syncing overlaps with its work."""
        closing = False
        while not closing:
            taken = [self._waiting.get()]
            taken += (self._waiting.get() for _ in range(self._waiting.qsize()))
            closing = taken[-1] is None
            if group := [write for write in taken if write is not None]:
                outcomes = self._commit([statements for statements, _ in group])
                self._loop.call_soon_threadsafe(_answer, [done for _, done in group], outcomes)

    def _commit(self, group: list[Sequence[Statement]]) -> Sequence[Outcome]:
        try:
            return self._transact(group)
        except OWN_FAULTS as error:
            return [error] if len(group) == 1 else [self._commit([each])[0] for each in group]
        except Exception as error:
            return [StoreUnavailable(str(error)) for _ in group]

    def _transact(self, group: list[Sequence[Statement]]) -> list[list[Row]]:
        commits = self._commits + 1
        with self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            mergeable = [can_merge(statements) for statements in group]
            results = [[] if merged else self._execute(each) for each, merged in zip(group, mergeable, strict=True)]
            self._execute(merge(itertools.compress(group, mergeable)))
            if self._lock:
                self._writer.execute(WRITE_COMMITS, (commits,))
        self._commits = commits
        # SQLite happily commits to a file that was deleted under it.
        if self._path.stat().st_ino != self._inode:
            raise StoreUnavailable(f"{self._path} was replaced while in use")
        if self._lock:
            with contextlib.suppress(OSError):
                self._lock.note(commits)
        return results

    def _execute(self, statements: Iterable[Statement]) -> list[Row]:
        rows: list[Row] = []
        for sql, parameters in statements:
            rows = self._writer.execute(sql, parameters).fetchall()
        return rows
