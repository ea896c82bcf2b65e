"""Recognises both of GitHub's rate limits, and remembers them so that a limited installation stops asking."""

from bot.clock import Clock
from bot.github.errors import RateLimited
from bot.github.pacing import LONGEST_PAUSE
from bot.github.replies import graphql_errors, message_of
from bot.github.transport import Reply

FIRST_BACKOFF = 60.0
LONGEST_BACKOFF = 900.0
LONGEST_BLOCK = 3660.0
# A secondary limit stops REST and GraphQL alike.
_EVERY_RESOURCE = "*"
_GRAPHQL_LIMITS = ("RATE_LIMITED", "RATE_LIMIT")


class RateLimits:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._blocked_until: dict[str, float] = {}
        self._backoff = FIRST_BACKOFF

    async def wait(self, resource: str) -> None:
        """Waits for a short rate limit to end. Raises RateLimited for a long one."""
        until = self._until(resource)
        pause = until - self._clock.now()
        if pause > LONGEST_PAUSE:
            raise RateLimited(429, "GitHub's rate limit is still in force", retry_at=until)
        if pause > 0:
            await self._clock.sleep(pause)

    def note(self, resource: str, reply: Reply) -> RateLimited | None:
        """The error that this reply amounts to, if it is a rate limit."""
        now = self._clock.now()
        blocked = self._blocked_until.get(_EVERY_RESOURCE, 0) > now
        if not _is_rate_limit(resource, reply):
            if not blocked and reply.status < 300 and self._until(resource) + LONGEST_BACKOFF < now:
                self._backoff = FIRST_BACKOFF
            return None
        retry_after, reset = header_number(reply, "retry-after"), header_number(reply, "x-ratelimit-reset")
        if retry_after is not None:
            self._block(_EVERY_RESOURCE, retry_after)
        elif header_number(reply, "x-ratelimit-remaining") == 0 and reset is not None:
            self._block(resource, reset + 1 - now)
        elif not blocked:  # Requests that were in flight together count as one refusal.
            self._block(_EVERY_RESOURCE, self._backoff)
            self._backoff = min(self._backoff * 2, LONGEST_BACKOFF)
        return RateLimited(reply.status, message_of(reply), reply.json(), retry_at=self._until(resource))

    def _until(self, resource: str) -> float:
        return max(self._blocked_until.get(resource, 0), self._blocked_until.get(_EVERY_RESOURCE, 0))

    def _block(self, resource: str, seconds: float) -> None:
        until = self._clock.now() + min(max(seconds, 1), LONGEST_BLOCK)
        self._blocked_until[resource] = max(until, self._blocked_until.get(resource, 0))


def header_number(reply: Reply, name: str) -> int | None:
    value = reply.headers.get(name, "")
    return int(value) if value.isdecimal() else None


def _is_rate_limit(resource: str, reply: Reply) -> bool:
    if reply.status == 403:
        exhausted = header_number(reply, "x-ratelimit-remaining") == 0
        message = message_of(reply).lower()
        return exhausted or "retry-after" in reply.headers or "rate limit" in message or "abuse detection" in message
    if resource == "graphql" and any(error.get("type") in _GRAPHQL_LIMITS for error in graphql_errors(reply)):
        return True
    return reply.status == 429
