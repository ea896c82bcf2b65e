"""The pacer's record of writes to GitHub, shared by every replica."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence

from bot.store.database import Database

FORGET = "DELETE FROM api_writes WHERE installation_id = ? AND at < ?"
BOOK = "INSERT INTO api_writes (installation_id, sequence, at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING at"


class StoredWriteLog:
    """If two replicas book at once, they pick the same sequence number. One insert fails, and that replica retries."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def book_write(self, installation_id: int, since: float, choose: Callable[[Sequence[float]], float]) -> float:
        async with self._turns[installation_id]:
            while True:
                rows = await self._database.read(
                    "SELECT sequence, at FROM api_writes WHERE installation_id = ?", installation_id
                )
                slot = choose(sorted(at for _, at in rows if at >= since))
                sequence = max((row[0] for row in rows), default=0) + 1
                booking = [(FORGET, (installation_id, since)), (BOOK, (installation_id, sequence, slot))]
                if await self._database.write(booking):
                    return slot
