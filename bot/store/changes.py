"""Writes that are stored together or not at all, such as everything that one webhook tells."""

import msgspec

from bot.model.record import Record
from bot.model.work import Repository, Work
from bot.store.database import Statement, Upsert

# An unchanged row is filtered out before ON CONFLICT, which would lock it and make webhooks wait for each other.
PUT_REPOSITORY = Upsert("""
    WITH told (id, installation_id, full_name, as_of, added_at) AS (VALUES (?, ?, ?, ?, ?))
    INSERT INTO repositories (id, installation_id, full_name, as_of, added_at) SELECT * FROM told
    WHERE NOT EXISTS (SELECT 1 FROM inactive_installations WHERE id = told.installation_id AND removed)
    AND NOT EXISTS (SELECT 1 FROM repositories WHERE id = told.id AND installation_id = told.installation_id
        AND full_name = told.full_name AND as_of >= told.as_of)
    ON CONFLICT (id) DO UPDATE
    SET installation_id = excluded.installation_id, full_name = excluded.full_name, as_of = excluded.as_of
    WHERE excluded.as_of >= repositories.as_of
""")
MOVE_REPOSITORY = """
    UPDATE repositories SET installation_id = ?, full_name = ?, added_at = ? WHERE id = ? AND installation_id <> ?
    AND NOT EXISTS (SELECT 1 FROM inactive_installations WHERE id = ? AND removed)
"""
INSERT_PULL = """
    INSERT INTO pulls (repository_id, number, head_sha, is_open, as_of, seen_at) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (repository_id, number) DO UPDATE
    SET head_sha = excluded.head_sha, is_open = excluded.is_open, seen_at = excluded.seen_at
"""
PUT_PULL_IF_NEWER = Upsert(INSERT_PULL + ", as_of = excluded.as_of WHERE excluded.as_of >= pulls.as_of")
INSERT_RECORD = """
    INSERT INTO records (repository_id, scope, kind, key, value, written_at) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (repository_id, scope, kind, key) DO
"""
ADD_RECORD = Upsert(INSERT_RECORD + "NOTHING")
PUT_RECORD = INSERT_RECORD + "UPDATE SET value = excluded.value, written_at = excluded.written_at"
SCHEDULE = Upsert("""
    INSERT INTO work (id, kind, installation_id, repository_id, key, due_at, delivery) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET
        due_at = CASE WHEN work.due_at < excluded.due_at THEN work.due_at ELSE excluded.due_at END,
        delivery = COALESCE(excluded.delivery, work.delivery),
        installation_id = excluded.installation_id
    WHERE work.due_at IS NULL OR work.due_at > excluded.due_at OR work.installation_id <> excluded.installation_id
""")
DEACTIVATE = """
    INSERT INTO inactive_installations (id, removed, since) VALUES (?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET removed = excluded.removed, since = excluded.since
    WHERE NOT inactive_installations.removed
"""
REPOSITORY_TABLES = ("records", "pulls", "work")


def work_id(work: Work) -> str:
    """The id omits the installation if there is a repository, so that a transfer does not duplicate its work."""
    return f"{work.kind}/{work.repository_id or work.installation_id}/{work.key}"


class Changes:
    def __init__(self, now: float, delivery: str | None = None) -> None:
        self.now = now
        self.statements: list[Statement] = []
        self.has_work = False
        self._delivery = delivery

    def _add(self, sql: str, *parameters: object) -> None:
        self.statements.append((sql, parameters))

    def put_repository(self, repository: Repository, as_of: float | None = None) -> None:
        """`as_of` is the repository's `updated_at`. Without it, only a new or moved repository is written."""
        installation, name = repository.installation_id, repository.full_name
        self._add(PUT_REPOSITORY, repository.id, installation, name, as_of or 0.0, self.now)
        if as_of is None:
            self._add(MOVE_REPOSITORY, installation, name, self.now, repository.id, installation, installation)

    def put_pull(self, repository_id: int, number: int, head_sha: str, is_open: bool, as_of: float | None) -> None:
        """`as_of` is a payload's `updated_at`, or None for what was just read from GitHub."""
        sql = INSERT_PULL if as_of is None else PUT_PULL_IF_NEWER
        self._add(sql, repository_id, number, head_sha, is_open, as_of or 0.0, self.now)

    def add_record(self, repository_id: int, scope: str, record: Record, key: str) -> None:
        """Keeps the stored record when the key has one."""
        self._add(ADD_RECORD, repository_id, scope, record.KIND, key, msgspec.json.encode(record).decode(), self.now)

    def schedule(self, work: Work, at: float | None = None) -> None:
        self.has_work = True
        place = (work_id(work), work.kind.value, work.installation_id, work.repository_id, work.key)
        self._add(SCHEDULE, *place, self.now if at is None else at, self._delivery)

    def forget_repository(self, repository_id: int, installation_id: int) -> None:
        """Does nothing when the repository has since moved to another installation."""
        self._add("DELETE FROM repositories WHERE id = ? AND installation_id = ?", repository_id, installation_id)
        for table in REPOSITORY_TABLES:
            self._add(
                f"DELETE FROM {table} WHERE repository_id = ? AND NOT EXISTS (SELECT 1 FROM repositories WHERE id = ?)",
                repository_id,
                repository_id,
            )

    def forget_installation(self, installation_id: int) -> None:
        owned = "SELECT id FROM repositories WHERE installation_id = ?"
        for table in REPOSITORY_TABLES:
            self._add(f"DELETE FROM {table} WHERE repository_id IN ({owned})", installation_id)
        self._add("DELETE FROM work WHERE installation_id = ? AND repository_id = 0", installation_id)
        for table in ("api_writes", "repositories"):
            self._add(f"DELETE FROM {table} WHERE installation_id = ?", installation_id)
        self._add(DEACTIVATE, installation_id, True, self.now)

    def reinstate(self, installation_id: int) -> None:
        self._add("DELETE FROM inactive_installations WHERE id = ? AND removed", installation_id)

    def suspend(self, installation_id: int) -> None:
        """Suspends an installation. Its work is kept until it resumes."""
        self._add(DEACTIVATE, installation_id, False, self.now)

    def resume(self, installation_id: int) -> None:
        """End a suspension, if there is one, and bring forward the work that it held."""
        self.has_work = True
        suspended = "SELECT id FROM inactive_installations WHERE id = ? AND NOT removed"
        self._add(f"UPDATE work SET due_at = ? WHERE installation_id IN ({suspended})", self.now, installation_id)
        self._add("DELETE FROM inactive_installations WHERE id = ? AND NOT removed", installation_id)
