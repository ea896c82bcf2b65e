"""A sandbox in which everything goes wrong at random: requests, webhooks, and the processes that it serves."""

import asyncio
import contextvars
import math
import random
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

from aiohttp import web

from benchmarks.faults.cluster import POLL_SECONDS, Cluster, Replica, shared_clock
from benchmarks.postgres import Postgres
from bot.sandbox import World
from bot.sandbox.core.webhooks import Delivery
from bot.sandbox.refusal import Refusal

# The odds of each fault, for one request or one webhook. Effects are the writes that must not be repeated.
EFFECTS = ("POST */comments", "POST */dispatches", "POST */rerun*", "POST */cancel", "PUT */merge")
BEFORE = {
    "read": {"5xx": 0.02, "kill": 0.001, "secondary rate limit": 0.0005, "primary rate limit": 0.0002},
    "write": {"5xx": 0.05, "kill": 0.01, "secondary rate limit": 0.005},
    "effect": {"5xx": 0.08, "kill": 0.04, "secondary rate limit": 0.02, "primary rate limit": 0.005},
}
AFTER = {
    "read": {},
    "write": {"lost reply": 0.05, "kill": 0.01},
    "effect": {"lost reply": 0.12, "kill": 0.08},
}
WEBHOOKS = {"dropped": 0.08, "lost for good": 0.02, "doubled": 0.1, "delayed": 0.12}
KILL_AT_ANY_MOMENT = 0.02
DOWN_SECONDS = (0, 0, 0, 5, 20, 90)
LONGEST_DELAY_SECONDS = 45
LONGEST_QUOTA_SECONDS = 600
# Time moves on in steps, each of which waits for the bot.
LEAST_STEP_SECONDS = 10
STUCK_SECONDS = 90

_REQUEST = contextvars.ContextVar[web.BaseRequest]("request")


class StormyWorld(World):
    def __init__(self, seed: int, replicas: int, directory: Path, postgres: Postgres | None, harshness: float) -> None:
        """`harshness` multiplies the odds of every fault."""
        self._harshness = harshness
        self.shared_clock = shared_clock(replicas)
        url = postgres.url if postgres else f"sqlite:///{directory}/bot.sqlite3"
        super().__init__(self.shared_clock, sweep_seconds=None, database_url=url)
        self.log = directory / "server.log"
        self.cluster = Cluster(self.settings(), self.shared_clock, self.log, postgres)
        self.stormy = False
        self.restart_database_at_next_effect = False
        self.injected: Counter[str] = Counter()
        self.limited_until = 0.0
        self._random = random.Random(seed)
        self._delayed: list[tuple[float, Delivery]] = []
        self._handle, self.api.handle = self.api.handle, self._note_request  # type: ignore[method-assign]
        self.faults.before("*", self._before_request, times=None)
        self.faults.after("*", self._after_request, times=None)
        # Replaced at each delivery by the address of a replica.
        self.webhooks.url = self.url
        self.webhooks.hold()

    async def __aexit__(self, *details: object) -> None:
        self.stormy = False
        try:
            await self.cluster.close()
        finally:
            await super().__aexit__(*details)

    async def settle(self) -> None:
        """Nothing waits for the bot here."""

    async def carry_on(self) -> None:
        """Between two events the bot gets all the time it needs, a few milliseconds, or none."""
        pace = self._random.random()
        if pace < 0.15:
            await self.advance(0)
        elif pace < 0.6:
            await self._deliver()
            await self.cluster.is_busy()
            await asyncio.sleep(self._random.uniform(0, 0.02))
        if self._random.random() < KILL_AT_ANY_MOMENT * self._harshness:
            victim = self._random.choice(self.cluster.replicas)
            asyncio.get_running_loop().call_later(self._random.uniform(0, 0.05), self._kill, victim, "at any moment")

    async def advance(self, seconds: float) -> None:
        end = self.clock.now() + seconds
        while True:
            await self._work_off()
            due = min([await self.cluster.next_due(), *(at for at, _ in self._delayed)])
            if due > max(end, self.clock.now()) and not self.webhooks.held:
                break
            if not self.webhooks.held:
                self.shared_clock.move_to(min(end, max(due, self.clock.now() + LEAST_STEP_SECONDS)))
        self.shared_clock.move_to(end)

    async def _work_off(self) -> None:
        async with asyncio.timeout(STUCK_SECONDS):
            await self._deliver()
            while await self.cluster.is_busy():
                await asyncio.sleep(POLL_SECONDS)
                await self._deliver()

    def _draw(self, odds: dict[str, float]) -> str | None:
        if not self.stormy:
            return None
        return self._random.choices([*odds, None], [*odds.values(), 1 / self._harshness - sum(odds.values())])[0]

    def _kill(self, victim: Replica, when: str) -> bool:
        killed = self.stormy and self.cluster.kill(victim, self._random.choice(DOWN_SECONDS))
        self.injected[f"kill {when}"] += killed
        return killed

    async def _deliver(self) -> None:
        now, fresh, self.webhooks.held = self.clock.now(), self.webhooks.held, []
        for delivery in fresh:
            self._route(delivery)
        due = [delivery for at, delivery in self._delayed if at <= now]
        self._delayed = [(at, delivery) for at, delivery in self._delayed if at > now]
        if self.stormy:
            self._random.shuffle(due)
        await asyncio.gather(*map(self._send, due))

    def _route(self, delivery: Delivery) -> None:
        fault, now = self._draw(WEBHOOKS), self.clock.now()
        # Only its webhook tells who ticked a box.
        if fault == "lost for good" and (delivery.event, delivery.action) == ("issue_comment", "edited"):
            fault = "dropped"
        later = now + self._random.uniform(1, LONGEST_DELAY_SECONDS)
        times = {None: [-math.inf], "doubled": [-math.inf, self._random.choice((-math.inf, later))], "delayed": [later]}
        self._delayed += [(at, delivery) for at in times.get(fault, ())]
        if fault == "dropped":
            self.webhooks.fail(delivery)
        if fault:
            self.injected[f"webhook {fault}"] += 1

    async def _send(self, delivery: Delivery) -> None:
        if not self.cluster.alive:
            self.webhooks.fail(delivery)
        else:
            self.webhooks.point_at(f"{self._random.choice(self.cluster.alive).url}/webhook")
            await self.webhooks.send(delivery)

    async def _note_request(self, request: web.BaseRequest) -> web.StreamResponse:
        _REQUEST.set(request)
        return await self._handle(request)

    def _before_request(self) -> None:
        request = _REQUEST.get()
        kind = _kind_of(request)
        match self._draw(BEFORE[kind]):
            case "kill" if self._kill(self._sender(), "at a read" if kind == "read" else "before a write"):
                raise ConnectionResetError
            case "5xx":
                self.injected["5xx"] += 1
                raise Refusal(self._random.choice((500, 502, 503, 504)), "Server Error")
            case "secondary rate limit":
                self._limit_briefly()
            case "primary rate limit":
                self._use_up_quota()

    def _after_request(self) -> None:
        request = _REQUEST.get()
        kind = _kind_of(request)
        if kind == "effect" and self.restart_database_at_next_effect and self.cluster.restart_database():
            self.restart_database_at_next_effect = False
            self.injected["database restart"] += 1
            return
        match self._draw(AFTER[kind]):
            case "kill":
                self._kill(self._sender(), "after a write")
            case "lost reply":
                self.injected["lost reply"] += 1
                if request.transport and self._random.random() < 0.5:
                    request.transport.abort()
                raise Refusal(502, "Bad Gateway")

    def _sender(self) -> Replica:
        return self.cluster.sender_of(_REQUEST.get().headers["User-Agent"])

    def _limit_briefly(self) -> None:
        self.injected["secondary rate limit"] += 1
        headers = self._random.choice(({}, {"Retry-After": "5"}, {"Retry-After": "60"}))
        raise Refusal(self._random.choice((403, 429)), "You have exceeded a secondary rate limit.", headers)

    def _use_up_quota(self) -> None:
        self.injected["primary rate limit"] += 1
        for installation in self.github.apps.installations:
            quota = self.github.limits.quota(installation)
            if quota.used < quota.limit:
                quota.used = quota.limit
                self.limited_until = quota.reset = self.github.now() + self._random.randint(30, LONGEST_QUOTA_SECONDS)


def _kind_of(request: web.BaseRequest) -> str:
    if any(fnmatchcase(f"{request.method} {request.path}", pattern) for pattern in EFFECTS):
        return "effect"
    return "write" if request.method != "GET" and request.path.startswith("/repos/") else "read"
