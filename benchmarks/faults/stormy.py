"""A sandbox in which everything goes wrong at random: requests, webhooks, and the processes that it serves."""

import asyncio
import contextvars
import math
import random
from collections import Counter
from datetime import datetime
from http import HTTPStatus
from pathlib import Path
from typing import ClassVar

from aiohttp import web

from benchmarks.faults import odds
from benchmarks.faults.cluster import POLL_SECONDS, Cluster, Replica, shared_clock
from benchmarks.postgres import Postgres
from bot.sandbox import World
from bot.sandbox.clock import START
from bot.sandbox.core.webhooks import Delivery
from bot.sandbox.refusal import Refusal

# Time moves on in steps, each of which waits for the bot.
LEAST_STEP_SECONDS = 10
STUCK_SECONDS = 90
# Ten times GitHub's. The rounds need more, and work that waited for the next hour would miss its round's comparison.
REQUESTS_PER_HOUR = 50_000
WRITES_PER_HOUR = 5000

# The request that is being served, and its kind.
_REQUEST = contextvars.ContextVar[tuple[web.BaseRequest, str]]("request")


class StormyWorld(World):
    # What the server is told, beyond its default settings.
    SETTINGS: ClassVar[dict[str, int]] = {"writes_per_hour": WRITES_PER_HOUR}

    def __init__(self, seed: int, replicas: int, directory: Path, postgres: Postgres | None, harshness: float) -> None:
        """`harshness` multiplies the odds of every fault."""
        self._harshness = harshness
        self.shared_clock = shared_clock(replicas)
        url = postgres.url if postgres else f"sqlite:///{directory}/bot.sqlite3"
        super().__init__(self.shared_clock, sweep_seconds=None, database_url=url, **self.SETTINGS)
        self.github.limits.requests_per_hour, self.github.limits.writes_per_hour = REQUESTS_PER_HOUR, WRITES_PER_HOUR
        self.log = directory / "server.log"
        self.cluster = Cluster(self.settings(), self.shared_clock, self.log, postgres)
        self.stormy = False
        self.restart_database_at_next_effect = False
        self.injected: Counter[str] = Counter()
        self._trace = (directory / "trace.log").open("w", buffering=1)
        self.limited_until = 0.0
        self._random = random.Random(seed)
        self._delayed: list[tuple[float, Delivery]] = []
        self._handle, self.api.handle = self.api.handle, self._note_request  # type: ignore[method-assign]
        # The moments of changes that reads show at once.
        self._unannounced: set[float] = set()
        self._trails, self.faults.trails = self.faults.trails, self._trails_its_webhook  # type: ignore[method-assign]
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
            self._trace.close()

    async def settle(self) -> None:
        """Nothing waits for the bot here."""

    def begin_storm(self) -> None:
        self.stormy, faults, choose = True, self.faults, self._random.choice
        faults.read_lag, faults.run_list_lag = choose(odds.READ_LAG_SECONDS), choose(odds.RUN_LIST_LAG_SECONDS)
        faults.token_lag = choose(odds.TOKEN_LAG_SECONDS)
        for name in ("read_lag", "run_list_lag", "token_lag"):
            self.injected[f"rounds with {name}"] += bool(getattr(faults, name))

    def end_storm(self) -> None:
        self.stormy = False
        self.faults.read_lag = self.faults.run_list_lag = self.faults.token_lag = 0

    def _trails_its_webhook(self, moment: float) -> bool:
        """No bot can know of a push or a review that neither a webhook nor a read shows, so only one may be late."""
        trails = self._trails(moment) and moment not in self._unannounced
        self.injected["trailing reads"] += trails
        return trails

    async def carry_on(self) -> None:
        """Between two events the bot gets all the time it needs, a few milliseconds, or none."""
        pace = self._random.random()
        if pace < 0.15:
            await self.advance(0)
        elif pace < 0.6:
            await self._deliver()
            await self.cluster.is_busy()
            await asyncio.sleep(self._random.uniform(0, 0.02))
        if self._random.random() < odds.KILL_AT_ANY_MOMENT * self._harshness:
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

    def _draw(self, chances: dict[str, float]) -> str | None:
        if not self.stormy:
            return None
        no_fault = 1 / self._harshness - sum(chances.values())
        fault = self._random.choices([*chances, None], [*chances.values(), no_fault])[0]
        if fault:
            self._note(fault)
        return fault

    def _note(self, what: str) -> None:
        print(f"{self.clock.now() - START:.2f} {what}", file=self._trace)

    def _kill(self, victim: Replica, when: str) -> bool:
        killed = self.stormy and self.cluster.kill(victim, self._random.choice(odds.DOWN_SECONDS))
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
        announcements = [each for each in due if each in fresh and self.faults.read_lag and _change_in(each)]
        await self._send_all(announcements)
        await self._send_all([each for each in due if each not in announcements])

    async def _send_all(self, deliveries: list[Delivery]) -> None:
        await asyncio.gather(*map(self._send, deliveries))

    def _route(self, delivery: Delivery) -> None:
        fault, now = self._draw(odds.WEBHOOKS), self.clock.now()
        # Only its webhook tells who ticked a box.
        if fault == "lost for good" and (delivery.event, delivery.action) == ("issue_comment", "edited"):
            fault = "dropped"
        later = now + self._random.uniform(1, odds.LONGEST_DELAY_SECONDS)
        times = {None: [-math.inf], "doubled": [-math.inf, self._random.choice((-math.inf, later))], "delayed": [later]}
        self._delayed += [(at, delivery) for at in times.get(fault, ())]
        if fault == "dropped":
            self.webhooks.fail(delivery)
        if fault not in (None, "doubled"):
            self._unannounced.add(_change_in(delivery))
        if fault:
            self.injected[f"webhook {fault}"] += 1

    async def _send(self, delivery: Delivery) -> None:
        if not self.cluster.alive:
            self.webhooks.fail(delivery)
        else:
            self.webhooks.point_at(f"{self._random.choice(self.cluster.alive).url}/webhook")
            if await self.webhooks.send(delivery) == HTTPStatus.ACCEPTED:
                return
        self._unannounced.add(_change_in(delivery))

    async def _note_request(self, request: web.BaseRequest) -> web.StreamResponse:
        kind = await odds.kind_of(request)
        _REQUEST.set((request, kind))
        if kind != "read":
            self._note(f"{request.method} {request.path}")
        return await self._handle(request)

    def _before_request(self) -> None:
        request, kind = _REQUEST.get()
        # The API's rate limits do not apply to git.
        spared = [fault for fault in odds.BEFORE[kind] if "rate limit" in fault and odds.is_git(request)]
        chances = {fault: chance for fault, chance in odds.BEFORE[kind].items() if fault not in spared}
        match self._draw(chances) if self._may_fail(kind) else None:
            case "kill" if self._kill(self._sender(), "at a read" if kind == "read" else "before a write"):
                raise ConnectionResetError
            case "5xx":
                self.injected["5xx"] += 1
                raise Refusal(self._random.choice((500, 502, 503, 504)), "Server Error")
            case "secondary rate limit":
                self._limit_briefly()
            case "primary rate limit":
                self._use_up_quota()

    async def _after_request(self) -> None:
        _, kind = _REQUEST.get()
        if kind == "effect" and self.restart_database_at_next_effect and self.cluster.restart_database():
            self.restart_database_at_next_effect = False
            self.injected["database restart"] += 1
            await self._during_outage()
            return
        match self._draw(odds.AFTER[kind]) if self._may_fail(kind) else None:
            case "kill":
                self._kill(self._sender(), "after a write")
            case "lost reply":
                self.injected["lost reply"] += 1
                raise self._random.choice((ConnectionAbortedError(), Refusal(502, "Bad Gateway")))

    async def _during_outage(self) -> None:
        """The bot gets its reply while the database is still down."""

    def _may_fail(self, kind: str) -> bool:
        return True

    def _sender(self) -> Replica:
        request, _ = _REQUEST.get()
        if odds.is_git(request):
            # git does not say which replica started it.
            return self._random.choice(self.cluster.replicas)
        return self.cluster.sender_of(request.headers["User-Agent"])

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
                self.limited_until = quota.reset = self.github.now() + self._random.randint(
                    30, odds.LONGEST_QUOTA_SECONDS
                )


def _change_in(delivery: Delivery) -> float:
    """When the push or the review that it announces happened; 0 for any other webhook."""
    if delivery.action not in ("synchronize", "submitted"):
        return 0
    return datetime.fromisoformat(delivery.payload["pull_request"]["updated_at"]).timestamp()
