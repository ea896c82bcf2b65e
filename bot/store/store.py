"""The database as handlers and jobs see it."""

from typing import Literal

from bot.clock import Clock
from bot.logs import current_delivery
from bot.model.work import Repository, Work
from bot.store.changes import ADD_RECORD, PUT_RECORD, Changes
from bot.store.database import Database
from bot.store.queue import Queue

REPOSITORIES = "SELECT id, installation_id, full_name FROM repositories"
PUT_VALUE = "INSERT INTO app_values (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
# Holds "<created_at>|<the identity of the database that this was written in>".
ORIGIN = "origin"


class Store:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.queue = Queue(database)
        self._clock = clock
        # The time when this database was made or restored. It holds no record of what the bot did before then.
        self.created_at = clock.now()

    async def stamp(self) -> None:
        """Loads `created_at`, and resets it to now if the database has been restored or copied since."""
        identity = await self.database.identity()
        created_at, _, stamped_in = (await self.get_value(ORIGIN) or "").partition("|")
        if stamped_in != identity:
            created_at = str(self._clock.now())
            await self.put_value(ORIGIN, f"{created_at}|{identity}")
        self.created_at = float(created_at)

    async def close(self) -> None:
        await self.database.close()

    def changes(self) -> Changes:
        return Changes(self._clock.now(), current_delivery())

    async def commit(self, changes: Changes) -> None:
        if changes.statements:
            await self.database.write(changes.statements)
        if changes.has_work:
            self.queue.changed.set()

    async def schedule(self, work: Work, at: float | None = None) -> None:
        """Ask for a run, by default now. The earliest time asked for wins."""
        changes = self.changes()
        changes.schedule(work, at)
        await self.commit(changes)

    async def load_records(self, repository_id: int, scope: str) -> dict[tuple[str, str], str]:
        rows = await self.database.read(
            "SELECT kind, key, value FROM records WHERE repository_id = ? AND scope = ?", repository_id, scope
        )
        # Sorted here, because PostgreSQL's order would depend on its locale.
        return {(kind, key): value for kind, key, value in sorted(rows)}

    async def put_record(self, repository_id: int, scope: str, kind: str, key: str, value: str) -> None:
        await self._write(PUT_RECORD, repository_id, scope, kind, key, value, self._clock.now())

    async def add_record(self, repository_id: int, scope: str, kind: str, key: str, value: str) -> None:
        await self._write(ADD_RECORD, repository_id, scope, kind, key, value, self._clock.now())

    async def delete_record(self, repository_id: int, scope: str, kind: str, key: str) -> None:
        sql = "DELETE FROM records WHERE repository_id = ? AND scope = ? AND kind = ? AND key = ?"
        await self._write(sql, repository_id, scope, kind, key)

    async def count_recent(self, installation_id: int, scope: str, kind: str, since: float) -> int:
        """Counts the records written since then, in all of the installation's repositories."""
        rows = await self.database.read(
            """SELECT COUNT(*) FROM records WHERE scope = ? AND kind = ? AND written_at > ?
            AND repository_id IN (SELECT id FROM repositories WHERE installation_id = ?)""",
            scope,
            kind,
            since,
            installation_id,
        )
        return int(rows[0][0])

    async def repository(self, repository_id: int) -> Repository | None:
        rows = await self.database.read(f"{REPOSITORIES} WHERE id = ?", repository_id)
        return Repository(*rows[0]) if rows else None

    async def repositories(self, installation_id: int) -> list[Repository]:
        rows = await self.database.read(f"{REPOSITORIES} WHERE installation_id = ? ORDER BY id", installation_id)
        return [Repository(*row) for row in rows]

    async def repository_added_at(self, repository_id: int) -> float | None:
        """When this database first heard of the repository."""
        rows = await self.database.read("SELECT added_at FROM repositories WHERE id = ?", repository_id)
        return float(rows[0][0]) if rows else None

    async def installation_ids(self) -> list[int]:
        rows = await self.database.read("SELECT DISTINCT installation_id FROM repositories ORDER BY 1")
        return [row[0] for row in rows]

    async def installation_state(self, installation_id: int) -> Literal["active", "suspended", "removed"]:
        rows = await self.database.read("SELECT removed FROM inactive_installations WHERE id = ?", installation_id)
        if not rows:
            return "active"
        return "removed" if rows[0][0] else "suspended"

    async def remember_pull(self, repository_id: int, number: int, head_sha: str, is_open: bool) -> None:
        known = await self.database.read(
            "SELECT head_sha, is_open FROM pulls WHERE repository_id = ? AND number = ?", repository_id, number
        )
        if known != [(head_sha, is_open)]:
            changes = self.changes()
            changes.put_pull(repository_id, number, head_sha, is_open, None)
            await self.commit(changes)

    async def open_pulls_at(self, repository_id: int, sha: str) -> list[int]:
        rows = await self.database.read(
            "SELECT number FROM pulls WHERE repository_id = ? AND head_sha = ? AND is_open", repository_id, sha
        )
        return sorted(row[0] for row in rows)

    async def pulls_at(self, repository_id: int, sha: str) -> list[int]:
        """Open or closed."""
        sql = "SELECT number FROM pulls WHERE repository_id = ? AND head_sha = ?"
        return sorted(row[0] for row in await self.database.read(sql, repository_id, sha))

    async def open_pulls(self, repository_id: int) -> dict[int, str]:
        """Number -> head commit."""
        sql = "SELECT number, head_sha FROM pulls WHERE repository_id = ? AND is_open ORDER BY number"
        return {row[0]: row[1] for row in await self.database.read(sql, repository_id)}

    async def get_value(self, name: str) -> str | None:
        rows = await self.database.read("SELECT value FROM app_values WHERE name = ?", name)
        return str(rows[0][0]) if rows else None

    async def put_value(self, name: str, value: str) -> None:
        await self._write(PUT_VALUE, name, value)

    async def _write(self, sql: str, *parameters: object) -> None:
        await self.database.write([(sql, parameters)])
