"""Signed webhooks, and the ways in which their delivery goes wrong."""

import asyncio
import hashlib
import hmac
import secrets
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode, urlsplit

import aiohttp
import msgspec

from bot.sandbox.core.apps import permits
from bot.sandbox.core.part import Part
from bot.sandbox.refusal import Refusal
from bot.sandbox.shapes import basics
from bot.sandbox.state import JSON, Account, Installation, Repo

# An App receives an event only if it has this permission, even when it subscribes to it.
PERMISSION_OF = {
    **dict.fromkeys(("pull_request", "pull_request_review"), "pull_requests"),
    **dict.fromkeys(("issue_comment", "issues"), "issues"),
    **dict.fromkeys(("check_run", "check_suite"), "checks"),
    **dict.fromkeys(("workflow_run", "workflow_job"), "actions"),
    **dict.fromkeys(("push", "create", "delete"), "contents"),
    **dict.fromkeys(("label", "repository"), "metadata"),
    "status": "statuses",
    "merge_group": "merge_queues",
}
TIMEOUT = aiohttp.ClientTimeout(total=10)


@dataclass(eq=False)
class Delivery:
    """One attempt. A redelivery has a new id and the same guid."""

    guid: str
    event: str
    action: str | None
    installation_id: int | None
    repository_id: int | None
    body: bytes = field(repr=False)
    redelivery: bool = False
    id: int = 0
    delivered_at: int = 0
    # 0 when nothing answered.
    status: int = 0

    @property
    def payload(self) -> JSON:
        return msgspec.json.decode(self.body, type=JSON)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class Webhooks(Part):
    def reset(self) -> None:
        # None: the App's webhook is off, and nothing is sent or listed.
        self.url: str | None = None
        self.secret = secrets.token_hex(20)
        self.content_type = "json"
        # False while the receiver is known to be down, so that nothing is sent to a port that it gave up.
        self.reachable = True
        self.double = False
        self.pending: list[Delivery] = []
        self.held: list[Delivery] = []
        self.deliveries: list[Delivery] = []
        self.observers: list[Callable[[str, JSON], None]] = []
        self.queued = asyncio.Event()
        self._holding = False
        self._to_drop: list[str | None] = []
        self._session: aiohttp.ClientSession | None = None

    def point_at(self, url: str) -> None:
        if urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
            raise Refusal(422, "The sandbox delivers webhooks to loopback only")
        self.url, self.reachable = url, True

    def wanted(self, event: str, repo: Repo) -> bool:
        installation = repo.installation
        return bool(
            self.url
            and installation
            and not installation.suspended_at
            and event in installation.app.events
            and permits(installation.permissions, f"{PERMISSION_OF[event]}:read")
        )

    def emit(self, event: str, repo: Repo, sender: Account, /, **fields: Any) -> None:
        if repo.installation and self.wanted(event, repo):
            installation = basics.ids("IN", repo.installation.id)
            self._queue(event, sender, {**fields, "repository": basics.repository(repo), "installation": installation})

    def emit_for(self, event: str, installation: Installation, sender: Account, /, **fields: Any) -> None:
        """An event about the installation itself, which needs no subscription."""
        if self.url:
            self._queue(event, sender, {**fields, "installation": basics.installation(installation)})

    def _queue(self, event: str, sender: Account, fields: JSON) -> None:
        payload = {**fields, "sender": basics.account(sender)}
        for observer in self.observers:
            observer(event, payload)
        guid = str(uuid.UUID(int=self.github.new_id(), version=4))
        installation_id, repository_id = payload["installation"]["id"], payload.get("repository", {}).get("id")
        body = msgspec.json.encode(payload)
        delivery = Delivery(guid, event, payload.get("action"), installation_id, repository_id, body)
        for wanted in self._to_drop:
            if wanted in (None, event):
                self._to_drop.remove(wanted)
                self.fail(delivery)
                return
        self.enqueue(delivery)

    def enqueue(self, delivery: Delivery) -> None:
        (self.held if self._holding else self.pending).append(delivery)
        self.queued.set()

    def redeliver(self, delivery: Delivery) -> None:
        self.enqueue(replace(delivery, redelivery=True))

    def hold(self) -> None:
        """Keep new webhooks in `held` until they are released or dropped."""
        self._holding = True

    def release(self, reverse: bool = False, twice: bool = False) -> None:
        self._holding = False
        held, self.held = self.held[:: -1 if reverse else 1], []
        for delivery in held * (2 if twice else 1):
            self.enqueue(delivery)

    def drop(self, listed: bool = True) -> None:
        """Lose the held webhooks and stop holding. Unless `listed`, they cannot be redelivered either."""
        for delivery in self.held if listed else ():
            self.fail(delivery)
        self.held, self._holding = [], False

    def fail(self, delivery: Delivery) -> None:
        """List it as a delivery that nothing answered."""
        self._record(delivery, 0)

    def drop_next(self, count: int = 1, event: str | None = None) -> None:
        self._to_drop += [event] * count

    async def flush(self) -> None:
        while self.pending:
            delivery = self.pending.pop(0)
            for _ in range(2 if self.double else 1):
                await self.send(delivery)

    async def send(self, delivery: Delivery) -> int:
        """Deliver it now, and return the receiver's status."""
        status = await self._post(self.url, delivery) if self.url and self.reachable else 0
        self._record(delivery, status)
        return status

    def _record(self, delivery: Delivery, status: int) -> None:
        self.deliveries.append(
            replace(delivery, id=self.github.new_id(), delivered_at=self.github.now(), status=status)
        )

    async def _post(self, url: str, delivery: Delivery) -> int:
        as_form = self.content_type == "form"
        body = urlencode({"payload": delivery.body}).encode() if as_form else delivery.body
        headers = {
            "Content-Type": "application/x-www-form-urlencoded" if as_form else "application/json",
            "User-Agent": "GitHub-Hookshot/sandbox",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.secret.encode(), body, hashlib.sha256).hexdigest(),
        }
        self._session = self._session or aiohttp.ClientSession(timeout=TIMEOUT)
        try:
            async with self._session.post(url, data=body, headers=headers, allow_redirects=False) as response:
                await response.read()
                return response.status
        except (aiohttp.ClientError, TimeoutError):
            return 0

    async def close(self) -> None:
        if self._session:
            await self._session.close()
