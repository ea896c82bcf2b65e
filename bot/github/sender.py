"""Gets one request through: credentials, rate limits, pacing and retries."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextvars import ContextVar

from bot import metrics
from bot.clock import Clock
from bot.github.auth import Credentials
from bot.github.errors import GitHubError, OutcomeUnknown, RateLimited, Unauthorized, Unavailable
from bot.github.pacing import Pacer
from bot.github.rate_limits import RateLimits, header_number
from bot.github.replies import graphql_errors, message_of, refusal
from bot.github.transport import NoReply, Reply, Request, Transport

# Seconds before each retry. The queue backs off further, without holding a worker.
RETRY_PAUSES = (0.25, 1.0, 3.0)
NEW_TOKEN_PAUSES = (1.0, 2.0, 3.0)
# GitHub allows an installation 100 at once, which leaves room for several replicas.
MAX_CONCURRENT_REQUESTS = 20
# A job sets this to hear of each write that GitHub has carried out for it. Making a token is none.
after_write: ContextVar[Callable[[], Awaitable[None]] | None] = ContextVar("after_write", default=None)


class Sender:
    def __init__(
        self,
        transport: Transport,
        clock: Clock,
        credentials: Credentials,
        installation_id: int = 0,
        pacer: Pacer | None = None,
    ) -> None:
        self.endpoints = transport.endpoints
        self.credentials = credentials
        self._transport = transport
        self._clock = clock
        self._installation_id = installation_id
        self._pacer = pacer
        self._limits = RateLimits(clock)
        self._slots = asyncio.Semaphore(MAX_CONCURRENT_REQUESTS)

    async def send(self, request: Request) -> Reply:
        """Returns a 2xx or 304 reply, or raises GitHubError."""
        resource = "graphql" if request.url == self.endpoints.graphql else "core"
        pauses, token_pauses = iter(RETRY_PAUSES), iter(NEW_TOKEN_PAUSES)
        renewed = False
        while True:
            await self._limits.wait(resource)
            token = await self.credentials.token()
            await self._pace(request)
            was_new = self.credentials.is_new(token)
            try:
                return await self._attempt(request, resource, token)
            except Unauthorized:
                if was_new and (pause := next(token_pauses, None)):
                    await self._clock.sleep(pause)
                elif renewed or not self.credentials.discard(token):
                    raise
                else:
                    renewed, token_pauses = True, iter(NEW_TOKEN_PAUSES)
            except RateLimited:
                if next(pauses, None) is None:
                    raise
            except Unavailable:
                if (pause := next(pauses, None)) is None:
                    raise
                await self._clock.sleep(pause * random.uniform(0.8, 1.2))

    async def _pace(self, request: Request) -> None:
        if request.write and self._pacer is not None:
            try:
                await self._pacer.wait_for_turn(self._installation_id)
            except RateLimited:
                metrics.ERRORS.labels("write_pacing").inc()
                raise

    async def _attempt(self, request: Request, resource: str, token: str) -> Reply:
        try:
            async with self._slots:
                # Another request may have been refused while this one queued.
                await self._limits.wait(resource)
                reply = await self._transport.send(request, {self.credentials.kind: token} if token else {})
        except NoReply as failure:
            metrics.ERRORS.labels("github_network").inc()
            error_type = OutcomeUnknown if failure.sent and not request.idempotent else Unavailable
            raise error_type(0, str(failure)) from None
        remaining = header_number(reply, "x-ratelimit-remaining")
        if remaining is not None and resource == "core" and self._installation_id:
            metrics.QUOTA.labels(self._installation_id).set(remaining)
        if error := self._error_in(request, resource, reply):
            raise error
        if request.write and self._installation_id and (listener := after_write.get()):
            await listener()
        return reply

    def _error_in(self, request: Request, resource: str, reply: Reply) -> GitHubError | None:
        if limited := self._limits.note(resource, reply):
            metrics.ERRORS.labels("github_rate_limit").inc()
            return limited
        if reply.status >= 500 or (resource == "graphql" and _is_graphql_outage(reply)):
            metrics.ERRORS.labels("github_server").inc()
            return (Unavailable if request.idempotent else OutcomeUnknown)(reply.status, message_of(reply))
        if reply.status < 300 or (reply.status == 304 and request.etag):
            return None
        if reply.status in (401, 403):
            metrics.ERRORS.labels("github_access").inc()
        return refusal(reply)


def _is_graphql_outage(reply: Reply) -> bool:
    """Whether a GraphQL reply reports a server failure, which REST would report as a 5xx."""
    return any(str(error.get("message")).startswith("Something went wrong") for error in graphql_errors(reply))
