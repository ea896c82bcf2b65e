"""Pending work. Each key has one row, so a burst of events collapses and only one worker runs a key at a time."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from bot.logs import get_logger
from bot.model.work import Work, WorkKind
from bot.store.changes import work_id
from bot.store.crashes import CRASHED, is_to_blame, restart_delay
from bot.store.database import Database, Row, Statement

WORK_COLUMNS = "kind, installation_id, repository_id, key"
CRASHES = f"CASE WHEN error = '{CRASHED}' THEN failures ELSE 0 END"
CLAIM_COLUMNS = f"{WORK_COLUMNS}, claim, claimed_due_at, delivery, failures, failing_since, {CRASHES}"
# Installations with nothing running go first, so that one's backlog does not delay another.
NEXT_IN_LINE = """
    SELECT id FROM work WHERE due_at <= ? AND claim IS NULL
    ORDER BY installation_id IN (SELECT installation_id FROM work WHERE claim IS NOT NULL), due_at LIMIT ?
"""
CLAIM = f"""
    UPDATE work SET claim = ?, claimed_due_at = due_at, due_at = NULL
    WHERE claim IS NULL AND due_at IS NOT NULL AND id {{}} RETURNING {CLAIM_COLUMNS}
"""
SETTLE = """
    UPDATE work SET claim = NULL, claimed_due_at = NULL, failures = ?, failing_since = ?, error = ?,
        due_at = CASE WHEN due_at IS NULL OR due_at > CAST(? AS DOUBLE PRECISION) THEN ? ELSE due_at END
    WHERE id = ? AND claim = ?
"""
RELEASE = """
    UPDATE work SET claim = NULL, claimed_due_at = NULL,
        due_at = CASE WHEN due_at < claimed_due_at THEN due_at ELSE claimed_due_at END
    WHERE claim IS NOT NULL
"""
RELEASE_CRASHED = f"""
    UPDATE work SET claim = NULL, claimed_due_at = NULL, due_at = ?,
        failures = ?, failing_since = ?, error = '{CRASHED}'
    WHERE id = ? AND claim = ?
"""
DEPTH = """
    SELECT CASE WHEN claim IS NOT NULL THEN 'running' WHEN due_at IS NULL THEN 'parked'
        WHEN due_at <= ? THEN 'due' ELSE 'waiting' END, COUNT(*), MIN(due_at)
    FROM work GROUP BY 1
"""
STATES = ("due", "running", "waiting", "parked")

log = get_logger(__name__)


@dataclass(frozen=True, slots=True)
class Claim:
    work: Work
    token: str
    due_at: float
    delivery: str | None
    failures: int
    failing_since: float | None
    # How many runs in a row ended with their process.
    crashes: int = 0

    @classmethod
    def from_row(cls, row: Row) -> "Claim":
        return cls(_work(row), *row[4:])


@dataclass(frozen=True, slots=True)
class WorkFailure:
    count: int
    since: float
    error: str


@dataclass(frozen=True, slots=True)
class TroubledWork:
    work: Work
    # None for work that belongs to no repository.
    repository: str | None
    failure: WorkFailure
    parked: bool


@dataclass(frozen=True, slots=True)
class Depth:
    by_state: dict[str, int]
    oldest_due_seconds: float


def _work(row: Row) -> Work:
    return Work(WorkKind(row[0]), *row[1:4])


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Set when this process may have made work claimable.
        self.changed = asyncio.Event()

    async def claim(self, now: float, limit: int) -> list[Claim]:
        rows = await self._database.write([(CLAIM.format(f"IN ({NEXT_IN_LINE})"), (secrets.token_hex(8), now, limit))])
        return [Claim.from_row(row) for row in rows]

    async def settle(self, claim: Claim, again_at: float | None, failure: WorkFailure | None = None) -> None:
        """Records the end of a run. Failed work with no retry time is parked until the next event for it."""
        state = (failure.count, failure.since, failure.error) if failure else (0, None, None)
        name = work_id(claim.work)
        await self._change(
            (SETTLE, (*state, again_at, again_at, name, claim.token)),
            ("DELETE FROM work WHERE id = ? AND claim IS NULL AND due_at IS NULL AND failures = 0", (name,)),
        )

    async def release(self, claim: Claim) -> None:
        """Put back work that was interrupted."""
        await self._change((RELEASE + " AND id = ? AND claim = ?", (work_id(claim.work), claim.token)))

    async def release_all(self) -> None:
        await self._change((RELEASE, ()))

    async def held_claims(self) -> list[Claim]:
        rows = await self._database.read(f"SELECT {CLAIM_COLUMNS} FROM work WHERE claim IS NOT NULL ORDER BY id")
        return [Claim.from_row(row) for row in rows]

    async def release_crashed(self, claims: Sequence[Claim], now: float) -> None:
        """Puts back the work of a process that died, and parks work that it has died on several times in a row."""
        for place, claim in enumerate(claims):
            name, crashes = work_id(claim.work), claim.crashes + 1
            due_at: float | None = now + delay if (delay := restart_delay(crashes, place)) else claim.due_at
            if is_to_blame(crashes, len(claims)) and claim.work.can_park:
                due_at = None
                log.error("parked work that ends the process", work=name, crashes=crashes)
            await self._change((RELEASE_CRASHED, (due_at, crashes, now, name, claim.token)))

    async def forget_crashes(self, claim: Claim) -> None:
        sql = "UPDATE work SET failures = 0, failing_since = NULL, error = NULL WHERE id = ? AND claim = ?"
        await self._change((sql, (work_id(claim.work), claim.token)))

    async def unpark(self, now: float) -> None:
        """Work that ended the process stays parked, or it would end every start."""
        await self._change(
            (f"UPDATE work SET due_at = ? WHERE due_at IS NULL AND claim IS NULL AND {CRASHES} = 0", (now,))
        )

    async def _change(self, *statements: Statement) -> None:
        await self._database.write(statements)
        self.changed.set()

    async def next_due(self) -> float | None:
        rows = await self._database.read(
            "SELECT due_at FROM work WHERE due_at IS NOT NULL AND claim IS NULL ORDER BY due_at LIMIT 1"
        )
        return float(rows[0][0]) if rows else None

    async def is_busy(self, now: float) -> bool:
        rows = await self._database.read(
            """SELECT EXISTS (SELECT 1 FROM work WHERE claim IS NOT NULL)
                OR EXISTS (SELECT 1 FROM work WHERE due_at <= ?)""",
            now,
        )
        return bool(rows[0][0])

    async def depth(self, now: float) -> Depth:
        found = {state: (count, oldest) for state, count, oldest in await self._database.read(DEPTH, now)}
        by_state = {state: found[state][0] if state in found else 0 for state in STATES}
        return Depth(by_state, now - found["due"][1] if "due" in found else 0.0)

    async def troubled(self, limit: int = 100) -> list[TroubledWork]:
        """Work whose last run failed, longest failing first."""
        rows = await self._database.read(
            f"""SELECT {WORK_COLUMNS}, (SELECT full_name FROM repositories WHERE id = repository_id),
                failures, failing_since, error, due_at IS NULL AND claim IS NULL
            FROM work WHERE failures > 0 ORDER BY failing_since LIMIT ?""",
            limit,
        )
        return [TroubledWork(_work(row), row[4], WorkFailure(*row[5:8]), bool(row[8])) for row in rows]
