"""What the store needs from SQLite or PostgreSQL.

Queries are plain SQL that both accept, with `?` for parameters. The server then runs without importing SQLAlchemy,
which only the migrations and `move-database` need.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from bot.errors import UserError

Row = tuple[Any, ...]
Statement = tuple[str, Sequence[object]]


class Upsert(str):
    """SQL that writes one `VALUES` row and returns nothing, and so can be joined with others like it.

    A table has at most one such statement, and none depends on what another writes.
    """


class StoreUnavailable(Exception):
    """The database is unreachable, full or gone. A write that raises this must not be taken as stored."""


class Database(Protocol):
    async def read(self, sql: str, *parameters: object) -> list[Row]: ...

    async def write(self, statements: Sequence[Statement]) -> list[Row]:
        """Run the statements as one durable transaction, and return the rows of the last."""

    async def identity(self) -> str:
        """A value that changes when the database is restored from a backup, or copied."""

    async def close(self) -> None: ...


def is_postgres(url: str) -> bool:
    return url.lower().startswith(("postgres://", "postgresql://"))


def sqlite_path(url: str) -> Path:
    prefix = "sqlite:///"
    path = url[len(prefix) :]
    if not url.lower().startswith(prefix) or path in ("", ":memory:"):
        raise UserError("DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")
    return Path(path).expanduser().resolve()
