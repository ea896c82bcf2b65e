"""From DATABASE_URL to a store."""

import asyncio
import contextlib
import sqlite3

from bot.clock import Clock
from bot.errors import UserError
from bot.store.database import Database, StoreUnavailable, is_postgres, sqlite_path
from bot.store.schema import is_current, migrate, migrate_in_child
from bot.store.sqlite import SqliteDatabase
from bot.store.sqlite_lock import LockFile
from bot.store.store import Store


async def open_store(url: str, clock: Clock, *, inspect: bool = False) -> Store:
    """Migrate the database and take it into use. With `inspect`, only look: a server may be running on it."""
    if inspect and not await asyncio.to_thread(is_current, url):
        raise UserError("the database is missing or has an older schema; `backendbot serve` brings it up to date")
    store = Store(await _open_database(url, inspect), clock)
    if not inspect:
        try:
            await store.stamp()
        except StoreUnavailable as error:
            await store.close()
            raise UserError(f"DATABASE_URL: cannot write to the database: {error}") from None
    return store


def prepare_database(url: str) -> None:
    """Runs migrations in a child process before `open_store`, to keep this process small. It blocks."""
    with contextlib.nullcontext() if is_postgres(url) else contextlib.closing(LockFile(sqlite_path(url))):
        migrate_in_child(url)


async def _open_database(url: str, inspect: bool) -> Database:
    if not is_postgres(url):
        return await asyncio.to_thread(_open_sqlite, url, inspect, asyncio.get_running_loop())
    from bot.store.postgres import PostgresDatabase

    await asyncio.to_thread(migrate, url)
    return await PostgresDatabase.open(url)


def _open_sqlite(url: str, inspect: bool, loop: asyncio.AbstractEventLoop) -> Database:
    path = sqlite_path(url)
    lock = None if inspect else LockFile(path)
    try:
        migrate(url)
        return SqliteDatabase(path, lock, loop)
    except (UserError, OSError, sqlite3.Error) as error:
        if lock:
            lock.close()
        if isinstance(error, UserError):
            raise
        raise UserError(f"DATABASE_URL: cannot open {path}: {error}") from None
