"""PostgreSQL, through psycopg's pool."""

import contextlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg_pool import AsyncConnectionPool, PoolClosed, PoolTimeout

from bot.errors import UserError
from bot.logs import keep_secret
from bot.store.database import Row, Statement, StoreUnavailable
from bot.store.revisions import READ_REVISION

CONNECTIONS = 8
# A webhook must get its 503 before GitHub gives up, after 10 seconds.
WAIT_SECONDS = 4
# The URL can override these.
DEFAULTS = {"connect_timeout": 4, "tcp_user_timeout": 8000, "keepalives_idle": 5, "application_name": "backendbot"}
ATTEMPTS = 3
# These values identify a database. Restoring a dump changes its object ids, and recovery or failover its timeline.
OBJECT_IDS = "SELECT oid || ' ' || 'app_values'::regclass::oid FROM pg_database WHERE datname = current_database()"
TIMELINE = "SELECT substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8)"
# A hosted PostgreSQL refuses a restricted function with one of these SQLSTATE classes.
WITHHELD = ("0A", "42", "55")


def _conninfo(url: str) -> str:
    try:
        given = conninfo_to_dict(url)
    except psycopg.Error:
        # Its message would quote the URL, password and all.
        raise UserError("the PostgreSQL URL is malformed; percent-encode any punctuation in the password") from None
    keep_secret([str(given.get("password", ""))])
    options: dict[str, Any] = {**DEFAULTS, **given}
    return make_conninfo(**options)


def connect(url: str) -> psycopg.Connection[Row]:
    try:
        return psycopg.connect(_conninfo(url))
    except psycopg.Error as error:
        raise UserError(f"DATABASE_URL: {first_line(error)}") from None


def read_revision(url: str) -> str | None:
    with connect(url) as connection:
        try:
            row = connection.execute(READ_REVISION).fetchone()
        except psycopg.errors.UndefinedTable:
            return None
        except psycopg.Error as error:
            raise UserError(f"DATABASE_URL: {first_line(error)}") from None
    return str(row[0]) if row else None


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]


@cache
def dialect(sql: str) -> bytes:
    return sql.replace("?", "%s").encode()


class PostgresDatabase:
    def __init__(self, pool: AsyncConnectionPool) -> None:
        self.pool = pool
        self._has_timeline = True

    @classmethod
    async def open(cls, url: str) -> "PostgresDatabase":
        pool = AsyncConnectionPool(
            _conninfo(url),
            open=False,
            min_size=1,
            max_size=CONNECTIONS,
            timeout=WAIT_SECONDS,
            # Giving up early lets the next request start afresh, rather than wait out a long back-off.
            reconnect_timeout=WAIT_SECONDS,
            configure=_autocommit,
        )
        await pool.open()
        return cls(pool)

    async def read(self, sql: str, *parameters: object) -> list[Row]:
        return await self.write([(sql, parameters)])

    async def write(self, statements: Sequence[Statement]) -> list[Row]:
        """Tries again after a deadlock or a dropped connection. Every statement of the store is safe to repeat."""
        attempts_left = ATTEMPTS
        while True:
            attempts_left -= 1
            try:
                return await self._transact(statements)
            except (psycopg.DataError, psycopg.IntegrityError):
                raise
            except psycopg.Error as error:
                transient = isinstance(error, psycopg.OperationalError)
                if not attempts_left or not transient or isinstance(error, PoolTimeout | PoolClosed):
                    raise StoreUnavailable(first_line(error)) from error
            # When one connection has died, so have the idle ones.
            await self.pool.check()

    async def _transact(self, statements: Sequence[Statement]) -> list[Row]:
        async with (
            self.pool.connection() as connection,
            connection.transaction() if len(statements) > 1 else contextlib.nullcontext(),
            connection.cursor() as cursor,
        ):
            for sql, parameters in statements:
                await cursor.execute(dialect(sql), parameters)
            return await cursor.fetchall() if cursor.rownumber is not None else []

    async def identity(self) -> str:
        objects = (await self.read(OBJECT_IDS))[0][0]
        if self._has_timeline:
            try:
                return f"{objects} {(await self.read(TIMELINE))[0][0]}"
            except StoreUnavailable as error:
                if not (getattr(error.__cause__, "sqlstate", None) or "").startswith(WITHHELD):
                    raise
                self._has_timeline = False
        return str(objects)

    async def close(self) -> None:
        await self.pool.close()


async def _autocommit(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.set_autocommit(True)
