"""Copies a SQLite database into an empty PostgreSQL one."""

import asyncio
import sqlite3

import sqlalchemy

from bot.clock import Clock
from bot.errors import UserError
from bot.store.database import is_postgres, sqlite_path
from bot.store.opening import open_store
from bot.store.store import ORIGIN
from bot.store.tables import metadata
from bot.store.upgrade import exclusive_transaction

BATCH = 2000


async def move_database(source_url: str, target_url: str, clock: Clock) -> dict[str, int]:
    """Returns the rows copied from each table. All of them arrive or none, and the source stays usable."""
    if is_postgres(source_url):
        raise UserError("DATABASE_URL must name the SQLite database to copy from")
    if not is_postgres(target_url):
        raise UserError("the target must be a postgresql:// URL")
    if not sqlite_path(source_url).is_file():
        raise UserError(f"there is no database at {sqlite_path(source_url)}; set DATABASE_URL to the one to copy")
    # Holding it open keeps a server from starting on it meanwhile.
    source = await open_store(source_url, clock)
    try:
        await source.queue.release_all()
        target = await open_store(target_url, clock)
        try:
            # The copy keeps the original's creation time. It lost no data, so it must not be treated as a restored
            # backup.
            origin = f"{source.created_at}|{await target.database.identity()}"
        finally:
            await target.close()
        return await asyncio.to_thread(_copy, source_url, target_url, origin)
    finally:
        await source.close()


def _copy(source_url: str, target_url: str, origin: str) -> dict[str, int]:
    values = metadata.tables["app_values"]
    engine = sqlalchemy.create_engine("sqlite://", creator=lambda: sqlite3.connect(sqlite_path(source_url)))
    try:
        with engine.connect() as source, exclusive_transaction(target_url) as target:
            for table in metadata.sorted_tables:
                if table is not values and target.execute(table.select().limit(1)).first():
                    raise UserError(f"the PostgreSQL database is already in use: its table {table.name} has rows")
            target.execute(values.delete())
            copied = {table.name: _copy_table(table, source, target) for table in metadata.sorted_tables}
            target.execute(values.update().where(values.c.name == ORIGIN).values(value=origin))
            return copied
    finally:
        engine.dispose()


def _copy_table(table: sqlalchemy.Table, source: sqlalchemy.Connection, target: sqlalchemy.Connection) -> int:
    count = 0
    for rows in source.execute(table.select()).mappings().partitions(BATCH):
        target.execute(table.insert(), [dict(row) for row in rows])
        count += len(rows)
    return count
