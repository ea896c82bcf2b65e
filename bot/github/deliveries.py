"""GitHub's log of the App's webhook deliveries."""

import contextlib
from dataclasses import dataclass

from bot.github.client import Client, api_path
from bot.github.fields import parse_time

_DELIVERIES = ("app", "hook", "deliveries")


@dataclass(frozen=True, slots=True)
class DeliveryAttempt:
    """Attempts at one delivery share a guid."""

    id: int
    guid: str
    event: str
    action: str | None
    at: float
    # 0 when nothing answered.
    status: int

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


async def list_attempts(app_client: Client, since: float, limit: int) -> list[DeliveryAttempt]:
    """Newest first. GitHub's own filter for failures would miss time-outs."""
    attempts: list[DeliveryAttempt] = []
    async with contextlib.aclosing(app_client.each(api_path(*_DELIVERIES), cache=False)) as rows:
        async for row in rows:
            if (at := parse_time(row["delivered_at"])) < since:
                break
            attempts.append(
                DeliveryAttempt(row["id"], row["guid"], row["event"], row.get("action"), at, row["status_code"])
            )
            if len(attempts) >= limit:
                break
    return attempts


async def redeliver(app_client: Client, attempt_id: int) -> None:
    await app_client.post(api_path(*_DELIVERIES, attempt_id, "attempts"), idempotent=True)
