"""A read can trail the webhook that announced a change. The bot then looks again within seconds."""

from typing import ClassVar

from bot.model.record import Record
from bot.store.ledger import Ledger

TRAILING_SECONDS = 60


class TrailingRead(Record, frozen=True, kw_only=True):
    """Since when the bot has waited for GitHub to show what `awaited` names."""

    KIND: ClassVar[str] = "trailing_read"

    awaited: str
    since: float


def next_look(since: float, now: float) -> float | None:
    """Returns when to read again, or None once GitHub has had long enough. The pauses grow from 1 to 8 seconds."""
    waited = now - since
    return now + min(max(waited, 1), 8) if waited < TRAILING_SECONDS else None


async def await_read(ledger: Ledger, awaited: str, now: float) -> float | None:
    """Like `next_look`, counting from the first call that named `awaited`."""
    known = ledger.get(TrailingRead)
    if known is None or known.awaited != awaited:
        await ledger.put(known := TrailingRead(awaited=awaited, since=now))
    return next_look(known.since, now)
