"""The file beside a SQLite database that keeps a second process out, and notices a restored backup.

The database counts its commits in `user_version`, and this file holds the last count. A database whose count is
behind has been put back from a backup.
"""

import fcntl
import os
import secrets
from pathlib import Path

from bot.errors import UserError

# `user_version` is a signed 32-bit number, so the count goes round.
COUNT_LIMIT = 2**31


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
        """The same value on each opening, until the database is found to have gone back."""
        lineage, _, count = os.pread(self._descriptor, 64, 0).decode(errors="replace").partition(" ")
        continuous = count.isdecimal() and (commits - int(count)) % COUNT_LIMIT < COUNT_LIMIT // 2
        self._lineage = lineage if continuous else secrets.token_hex(8)
        os.ftruncate(self._descriptor, 27)
        self.note(commits)
        os.fsync(self._descriptor)
        return self._lineage

    def note(self, commits: int) -> None:
        os.pwrite(self._descriptor, f"{self._lineage} {commits:010}".encode(), 0)

    def close(self) -> None:
        os.close(self._descriptor)
