"""`POST /webhook`: verify, store durably, and only then answer."""

import asyncio
import functools
import re
from urllib.parse import unquote_to_bytes

from aiohttp import StreamReader, web
from gidgethub import ValidationFailure, sansio

from bot import metrics
from bot.clock import Clock
from bot.logs import get_logger
from bot.server.handlers.delivery import MalformedPayload, Myself
from bot.server.handlers.routes import handle
from bot.store.changes import Changes
from bot.store.database import StoreUnavailable
from bot.store.store import Store

# GitHub sends nothing larger.
LARGEST_BODY = 25 * 1024 * 1024
# Anybody can send a large body, so it is hashed off the event loop and only a few are read at once.
LARGE_BODY = 1024 * 1024
LARGE_BODIES_AT_ONCE = 4
BODY_TIMEOUT_SECONDS = 30
# Checked before gidgethub sees it, because gidgethub accepts SHA-1 and raises TypeError outside ASCII.
SIGNATURE = re.compile(r"sha256=[0-9a-fA-F]{64}")
HEADER_WORD = re.compile(r"[\w.:-]{1,100}", re.ASCII)
FORM_FIELD = re.compile(rb"(?:\A|&)payload=([^&]*)")

log = get_logger(__name__)


_counter = functools.cache(metrics.WEBHOOKS.labels)


class Refused(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Webhook:
    def __init__(self, secret: str, store: Store, clock: Clock, myself: Myself) -> None:
        self._validate = functools.partial(sansio.validate_event, secret=secret)
        self._store = store
        self._clock = clock
        self._myself = myself
        self._large_bodies = asyncio.Semaphore(LARGE_BODIES_AT_ONCE)

    async def receive(self, request: web.BaseRequest) -> web.Response:
        event = _header_word(request, "X-GitHub-Event")
        delivery = _header_word(request, "X-GitHub-Delivery")
        try:
            status, answer = 202, await self._accept(request, event, delivery)
        except Refused as refusal:
            status, answer = refusal.status, str(refusal)
            log.warning("webhook refused", delivery=delivery, name=event, status=status, reason=answer)
        _counter(status).inc()
        return web.Response(status=status, text=answer + "\n")

    async def _accept(self, request: web.BaseRequest, event: str | None, delivery: str | None) -> str:
        body = await self._verified_body(request)
        if event is None or delivery is None:
            raise Refused(400, "X-GitHub-Event or X-GitHub-Delivery is missing or malformed")
        changes = Changes(self._clock.now(), delivery)
        try:
            await handle(event, delivery, _json_of(request, body), changes, self._myself)
        except MalformedPayload as error:
            raise Refused(400, f"malformed payload: {error}") from None
        try:
            await self._store.commit(changes)
        except StoreUnavailable as error:
            metrics.ERRORS.labels("database").inc()
            log.warning("database unavailable", delivery=delivery, error=error)
            raise Refused(503, "the database is unavailable, so the event was not stored") from None
        if not changes.statements:
            log.debug("webhook ignored", delivery=delivery, name=event)
            return "ignored"
        log.info("webhook stored", delivery=delivery, name=event)
        return "stored"

    async def _verified_body(self, request: web.BaseRequest) -> bytes:
        if (request.content_length or 0) > LARGEST_BODY:
            raise Refused(413, "the body is over 25 MB")
        signature = SIGNATURE.fullmatch(request.headers.get("X-Hub-Signature-256", ""))
        if signature is None:
            raise Refused(401, "X-Hub-Signature-256 is missing or malformed")
        body = await self._read(request.content)
        try:
            if len(body) <= LARGE_BODY:
                self._validate(body, signature=signature[0].lower())
            else:
                await asyncio.to_thread(self._validate, body, signature=signature[0].lower())
        except ValidationFailure:
            raise Refused(401, "the signature does not match GITHUB_WEBHOOK_SECRET") from None
        return body

    async def _read(self, stream: StreamReader) -> bytes:
        # Most bodies have arrived whole by now, and need no timer.
        if stream.is_eof() and stream.exception() is None and stream.total_bytes <= LARGE_BODY:
            return stream.read_nowait()
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
                if not await _read_up_to(stream, body, LARGE_BODY):
                    async with self._large_bodies:
                        if not await _read_up_to(stream, body, LARGEST_BODY):
                            raise Refused(413, "the body is over 25 MB")
        except TimeoutError:
            raise Refused(408, f"the body did not arrive within {BODY_TIMEOUT_SECONDS} seconds") from None
        except (ConnectionError, web.RequestPayloadError):
            raise Refused(400, "the body was cut short") from None
        return bytes(body)


async def _read_up_to(stream: StreamReader, body: bytearray, limit: int) -> bool:
    """Whether the body ended within the limit."""
    while len(body) <= limit and (chunk := await stream.readany()):
        body += chunk
    return len(body) <= limit


def _header_word(request: web.BaseRequest, name: str) -> str | None:
    value = request.headers.get(name, "")
    return value if HEADER_WORD.fullmatch(value) else None


def _json_of(request: web.BaseRequest, body: bytes) -> bytes:
    if not request.headers.get("Content-Type", "").lower().startswith("application/x-www-form-urlencoded"):
        return body
    field = FORM_FIELD.search(body)
    if field is None:
        raise MalformedPayload("the form has no `payload` field")
    return unquote_to_bytes(field[1].replace(b"+", b" "))
