"""One verified delivery, with the methods that handlers use to store facts and schedule work."""

import asyncio
import time
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import msgspec

from bot.github.app import GitHubApp
from bot.logs import get_logger
from bot.model.observations import BoxesEdited, ButtonPressed, CommentSeen, HeadSeen, ReviewSeen
from bot.model.pull import Account, AppIdentity
from bot.model.record import pull_scope
from bot.model.work import Repository, Work, WorkKind
from bot.server.handlers.payloads import Envelope, HasId, PullFields
from bot.store.changes import Changes

T = TypeVar("T")

# This uses the real clock, because GitHub waits only 10 seconds for our answer.
IDENTITY_TIMEOUT_SECONDS = 3
IDENTITY_RETRY_SECONDS = 30

log = get_logger(__name__)


class MalformedPayload(Exception):
    pass


@cache
def _decoder(payload_type: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(payload_type)


def decode(body: bytes, payload_type: type[T]) -> T:
    try:
        payload: T = _decoder(payload_type).decode(body)  # type: ignore[arg-type]
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MalformedPayload(str(error)) from None
    except RecursionError:
        raise MalformedPayload("JSON is nested too deeply") from None
    return payload


class Myself:
    """Recognises events that the App itself caused.

    If GitHub cannot say who the App is, the event counts as somebody else's. That only costs an extra reconcile.
    """

    def __init__(self, github: GitHubApp, app_id: int) -> None:
        self.github = github
        self._app_id = app_id
        self._identity: AppIdentity | None = None
        self._retry_at = 0.0

    async def is_account(self, account: Account | None) -> bool:
        if account is None or not account.is_bot:
            return False
        identity = await self._learn()
        return identity is not None and identity.is_self(account)

    def is_app(self, app: HasId | None) -> bool:
        return app is not None and app.id == self._app_id

    async def _learn(self) -> AppIdentity | None:
        if self._identity is None and time.monotonic() >= self._retry_at:
            try:
                async with asyncio.timeout(IDENTITY_TIMEOUT_SECONDS):
                    self._identity = await self.github.identity()
            except Exception as error:
                self._retry_at = time.monotonic() + IDENTITY_RETRY_SECONDS
                log.warning("cannot read the App's identity", error=repr(error))
        return self._identity


@dataclass(slots=True)
class Delivery:
    id: str
    body: bytes
    envelope: Envelope
    installation_id: int
    changes: Changes
    myself: Myself
    _repository: Repository | None = None

    def decode(self, payload_type: type[T]) -> T:
        return self.envelope if isinstance(self.envelope, payload_type) else decode(self.body, payload_type)

    def repository(self) -> Repository:
        """Returns the event's repository, and stores it too."""
        if self._repository is None:
            fields = self.envelope.repository
            if fields is None:
                raise MalformedPayload("Object missing required field `repository`")
            self._repository = Repository(fields.id, self.installation_id, fields.full_name)
            self.changes.put_repository(self._repository, fields.as_of)
        return self._repository

    def observe(self, number: int, seen: HeadSeen | CommentSeen | BoxesEdited | ButtonPressed | ReviewSeen) -> None:
        self.changes.add_record(self.repository().id, pull_scope(number), seen, seen.key)

    def schedule(self, kind: WorkKind, key: object, delay: float = 0) -> None:
        self.changes.schedule(Work.of(kind, self.repository(), key), self.changes.now + delay)

    def look_at_pull(self, pull: PullFields) -> None:
        """Schedules a reconcile, and stores the head commit, because CI events for a fork name only the commit."""
        if (as_of := pull.as_of) is not None:
            self.changes.put_pull(self.repository().id, pull.number, pull.head.sha, pull.state == "open", as_of)
        self.schedule(WorkKind.PULL, pull.number)
