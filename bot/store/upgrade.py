"""Running Alembic. Imported only when there is something to migrate."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext

from bot.errors import UserError
from bot.store.database import is_postgres, sqlite_path
from bot.store.revisions import refuse_newer

MIGRATIONS = Path(__file__).parent / "migrations"


@contextlib.contextmanager
def exclusive_transaction(url: str) -> Iterator[sqlalchemy.Connection]:
    """Opens a transaction that only one process at a time can hold."""
    if is_postgres(url):
        from bot.store.postgres import connect

        engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: connect(url))
        begin = "SELECT pg_advisory_xact_lock(hashtext('backendbot schema'))"
    else:
        engine = sqlalchemy.create_engine("sqlite://", creator=lambda: _connect_sqlite(sqlite_path(url)))
        begin = "BEGIN IMMEDIATE"
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection
    except sqlalchemy.exc.DBAPIError as error:
        raise UserError(f"the database refused: {str(error.orig).splitlines()[0]}") from None
    finally:
        engine.dispose()


def _connect_sqlite(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None, timeout=60)
    connection.execute("PRAGMA journal_mode = WAL")
    return connection


def upgrade(url: str, revision: str = "head") -> None:
    with exclusive_transaction(url) as connection:
        refuse_newer(MigrationContext.configure(connection).get_current_revision())
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, revision)
