"""Brings a database to this release's schema."""

import contextlib
import os
import sqlite3
import subprocess
import sys

from bot.errors import UserError
from bot.store.database import is_postgres, sqlite_path
from bot.store.revisions import READ_REVISION, REVISIONS, refuse_newer


def is_current(url: str) -> bool:
    """Whether the database needs no migration. Cheap: it imports neither Alembic nor SQLAlchemy."""
    if is_postgres(url):
        from bot.store.postgres import read_revision

        revision = read_revision(url)
    else:
        revision = _sqlite_revision(url)
    refuse_newer(revision)
    return revision == REVISIONS[-1]


def migrate(url: str) -> None:
    """Create or upgrade the database. Safe when several processes do so at once."""
    if not is_current(url):
        from bot.store.upgrade import upgrade

        upgrade(url)


def migrate_in_child(url: str) -> None:
    """Spares a long-lived process the 25 MB that Alembic and SQLAlchemy never give back.

    A failure is left for `migrate` to meet again and report.
    """
    if not is_current(url):
        script = "import sys; from bot.store.schema import migrate; migrate(sys.stdin.read())"
        command = [sys.executable, "-P", "-c", script]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        # On standard input, as the URL may hold a password.
        subprocess.run(command, input=url, env=environment, text=True, capture_output=True, check=False)


def _sqlite_revision(url: str) -> str | None:
    path = sqlite_path(url)
    if not path.exists():
        return None
    try:
        with contextlib.closing(sqlite3.connect(path)) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
                return None
            row = connection.execute(READ_REVISION).fetchone()
    except sqlite3.Error as error:
        raise UserError(f"DATABASE_URL: cannot read {path}: {error}") from None
    return str(row[0]) if row else None
