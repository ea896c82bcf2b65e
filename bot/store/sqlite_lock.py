"""The file beside a SQLite database that keeps a second process out, and notices a restored backup.

The database counts its commits, and this file holds the last count. A database whose count is
behind has been put back from a backup.
"""

import fcntl
import os
import secrets
from pathlib import Path

from bot.errors import UserError

NOTE_BYTES = 32


class LockFile:
    def __init__(self, database: Path) -> None:
        try:
            database.parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(f"{database}-lock", os.O_RDWR | os.O_CREAT, 0o600)
            database.touch(mode=0o600)
        except OSError as error:
            raise UserError(f"DATABASE_URL: cannot write to {database}: {error.strerror}") from None
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise UserError(
                f"another backendbot process is using {database}. "
                "Stop it, or set DATABASE_URL to PostgreSQL to run several"
            ) from None
        self._lineage = ""

    def lineage(self, commits: int) -> str:
        """Returns an id that stays the same on each opening, until the database is restored from a backup."""
        lineage, _, count = os.pread(self._descriptor, NOTE_BYTES, 0).decode(errors="replace").partition(" ")
        continuous = count.isdecimal() and commits >= int(count)
        self._lineage = lineage if continuous else secrets.token_hex(8)
        self.note(commits)
        os.fsync(self._descriptor)
        return self._lineage

    def note(self, commits: int) -> None:
        os.pwrite(self._descriptor, f"{self._lineage} {commits:015}".encode(), 0)

    def close(self) -> None:
        os.close(self._descriptor)
