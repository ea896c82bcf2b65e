"""Asks GitHub to send again the webhooks that failed."""

import contextlib

import msgspec

from bot.github.deliveries import DeliveryAttempt, list_attempts, redeliver
from bot.github.errors import NotFound, Unprocessable
from bot.logs import get_logger
from bot.services import Services

STORED_AS = "redelivery"
# GitHub keeps a delivery for three days.
KEEP_SECONDS = 3 * 24 * 3600
FIRST_LOOK_BACK_SECONDS = 3600
# A delivery is listed only once it has ended, which can be after later ones.
OVERLAP_SECONDS = 60
MAX_LISTED = 10_000
MAX_REMEMBERED = 2000
MAX_ASKS = 5
ASKS_PER_SWEEP = 100
# The server would refuse the same bytes again.
HOPELESS_STATUSES = (400, 413)
# The sweep can recover these events by reading GitHub, so they are redelivered last and dropped first.
REPLACEABLE_EVENTS = ("check_run", "check_suite", "push", "status", "workflow_job", "workflow_run")
BUTTON_ACTIONS = ("requested_action", "rerequested")
# A button press is redelivered for only this long. Its webhook has no time, so an old press would look new.
BUTTON_SECONDS = 3600

log = get_logger(__name__)


class Failed(msgspec.Struct):
    attempt_id: int
    # When it first failed.
    at: float
    replaceable: bool
    expires_at: float
    asks: int = 0
    # Whether we have asked GitHub to redeliver this attempt. A new failure resets it.
    asked: bool = False


class Backlog(msgspec.Struct):
    listed_until: float
    # By guid.
    failed: dict[str, Failed] = {}

    def note(self, attempts: list[DeliveryAttempt], database_created_at: float) -> None:
        """`attempts` are newest first."""
        delivered = {attempt.guid for attempt in attempts if attempt.ok or attempt.status in HOPELESS_STATUSES}
        for attempt in reversed(attempts):
            self.listed_until = max(self.listed_until, attempt.at)
            is_button = attempt.action in BUTTON_ACTIONS
            if attempt.guid in delivered:
                self.failed.pop(attempt.guid, None)
            elif known := self.failed.get(attempt.guid):
                if attempt.id > known.attempt_id:
                    known.attempt_id, known.asked = attempt.id, False
            elif attempt.event != "ping" and not (is_button and attempt.at < database_created_at):
                replaceable = attempt.event in REPLACEABLE_EVENTS and not is_button
                expires_at = attempt.at + (BUTTON_SECONDS if is_button else KEEP_SECONDS)
                self.failed[attempt.guid] = Failed(attempt.id, attempt.at, replaceable, expires_at)

    def trim(self, now: float) -> None:
        alive = [(guid, failed) for guid, failed in self.failed.items() if failed.at + KEEP_SECONDS > now]
        alive.sort(key=lambda entry: (entry[1].replaceable, -entry[1].at))
        self.failed = dict(alive[:MAX_REMEMBERED])

    def to_ask(self, now: float) -> list[Failed]:
        due = [one for one in self.failed.values() if not one.asked and one.asks < MAX_ASKS and now < one.expires_at]
        return sorted(due, key=lambda failed: (failed.replaceable, failed.at, failed.attempt_id))


async def redeliver_failures(services: Services) -> tuple[int, int]:
    """Returns how many were asked for, and how many still wait their turn."""
    store, client, now = services.store, services.github.client, services.clock.now()
    stored = await store.get_value(STORED_AS)
    backlog = msgspec.json.decode(stored, type=Backlog) if stored else Backlog(now - FIRST_LOOK_BACK_SECONDS)
    since = max(backlog.listed_until - OVERLAP_SECONDS, now - KEEP_SECONDS)
    backlog.note(await list_attempts(client, since, MAX_LISTED), store.created_at)
    backlog.trim(now)
    due = backlog.to_ask(now)
    batch = due[:ASKS_PER_SWEEP]
    try:
        for failed in batch:
            with contextlib.suppress(NotFound, Unprocessable):  # It has expired, or its installation is gone.
                await redeliver(client, failed.attempt_id)
            failed.asks, failed.asked = failed.asks + 1, True
    finally:
        if (updated := msgspec.json.encode(backlog).decode()) != stored:
            await store.put_value(STORED_AS, updated)
    if batch:
        log.info("asked for failed webhooks again", count=len(batch), waiting=len(due) - len(batch))
    return len(batch), len(due) - len(batch)
