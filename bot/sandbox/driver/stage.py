"""The sandbox and the bot, running side by side, and the passing of time."""

import asyncio
import base64
import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bot.clock import Clock
from bot.sandbox.clock import SimulatedClock
from bot.sandbox.core.apps import private_key
from bot.sandbox.core.faults import IN_HOOK
from bot.sandbox.driver.databases import Databases, SqliteFiles
from bot.sandbox.http.server import Server
from bot.settings import Settings

if TYPE_CHECKING:
    from bot.server.app import RunningBot

# The bot acts on an event within this time, so an action waits for work that is due that soon.
SETTLE_SECONDS = 5
# After this many rounds of webhooks and work at one instant, we assume that the bot is in an endless loop.
MOST_ROUNDS = 100


class Stage:
    def __init__(
        self, clock: Clock | None = None, databases: Databases | None = None, port: int = 0, **settings: Any
    ) -> None:
        """With a real clock, nothing waits for the bot: see `connect`. `settings` override the bot's."""
        self.clock = clock or SimulatedClock()
        # Seconds that pass before each action.
        self.tick = 2.0
        self.directory = Path(tempfile.mkdtemp(prefix="backendbot-sandbox-"))
        try:
            self._server = Server(self.clock, self.directory, port)
        except OSError:
            self.directory.rmdir()
            raise
        self.api, self.github = self._server.api, self._server.github
        self.url, self.webhooks, self.faults = self.github.url, self.github.webhooks, self.github.faults
        self._databases = databases or SqliteFiles(self.directory)
        self._settings = {"sweep_seconds": 0, **settings}
        self._bot: RunningBot | None = None
        self._courier: asyncio.Task[None] | None = None
        self._closing: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        await self._server.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            if self._courier:
                self._courier.cancel()
                await asyncio.wait([self._courier])
            await self.stop_bot()
            await asyncio.gather(*self._closing)
        finally:
            await self._server.stop()
            shutil.rmtree(self.directory, ignore_errors=True)

    @property
    def bot(self) -> "RunningBot":
        if self._bot is None:
            raise RuntimeError("the bot is not running")
        return self._bot

    def settings(self, **overrides: Any) -> Settings:
        """For a bot that talks to this sandbox."""
        if "database_url" not in self._settings:
            self._settings["database_url"] = self._databases.create()
        own = {"app_id": self.github.apps.own.id, "private_key": private_key(), "webhook_secret": self.webhooks.secret}
        return Settings(**{**own, "api_url": self.url, "host": "127.0.0.1", "port": 0, **self._settings, **overrides})

    def environment(self) -> dict[str, str]:
        """The variables for a bot in another process."""
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_APP_ID": str(self.github.apps.own.id),
            "GITHUB_PRIVATE_KEY": base64.b64encode(private_key().encode()).decode(),
            "GITHUB_WEBHOOK_SECRET": self.webhooks.secret,
            "HOST": "127.0.0.1",
        }

    def connect(self, webhook_url: str | None = None) -> None:
        """Deliver webhooks as they arise, to a bot in another process."""
        if webhook_url:
            self.webhooks.point_at(webhook_url)
        self._courier = self._courier or asyncio.create_task(self._deliver_for_ever())

    async def _deliver_for_ever(self) -> None:
        while True:
            await self.webhooks.queued.wait()
            self.webhooks.queued.clear()
            await self.webhooks.flush()

    async def start_bot(self, **settings: Any) -> None:
        """Start the real server in this process. `settings` hold for later starts too."""
        from bot.server.app import start_bot

        if self._bot is not None:
            raise RuntimeError("the bot is running already")
        await asyncio.gather(*self._closing)
        self._settings |= settings
        chosen = self.settings()
        self._bot = await start_bot(chosen, self.clock)
        self.webhooks.url = f"{self._bot.url}/webhook" if chosen.webhooks else None
        self.webhooks.reachable = True
        await self.settle()

    async def stop_bot(self) -> None:
        """Until it starts again, deliveries fail and are listed as failed."""
        if bot := self._detach():
            await bot.stop()

    async def crash(self) -> None:
        self.faults.crashes += 1
        if bot := self._detach():
            # The kill gets its own task, because in a hook the current request may be cancelled when the bot dies.
            self._closing.append(asyncio.create_task(bot.kill()))
            await asyncio.shield(self._closing[-1])

    def _detach(self) -> "RunningBot | None":
        bot, self._bot = self._bot, None
        if bot:
            self.webhooks.reachable = False
        return bot

    async def restart(self, crash: bool = False, lose_database: bool = False, **settings: Any) -> None:
        await (self.crash() if crash else self.stop_bot())
        self._tick()
        if lose_database:
            self._settings.pop("database_url", None)
        await self.start_bot(**settings)

    @contextlib.asynccontextmanager
    async def action(self) -> AsyncIterator[None]:
        """Wraps an action of a person or CI. The clock ticks before it, and the bot finishes reacting after it."""
        self._tick()
        self._notice_pushes()
        yield
        await self.settle()

    def _tick(self) -> None:
        if isinstance(self.clock, SimulatedClock):
            self.clock.move_to(self.clock.now() + self.tick)

    def _notice_pushes(self) -> None:
        # In a hook, or beside another process, a push of the bot's own may be half done.
        if not IN_HOOK.get() and not self._courier:
            for repo in list(self.github.repos.by_id.values()):
                self.github.git.notice(repo)

    async def settle(self) -> None:
        """Deliver webhooks and let the bot work, until nothing is due within five seconds."""
        await self._run_until(self.clock.now() + SETTLE_SECONDS)

    async def advance(self, seconds: float) -> None:
        """Let time pass, and run work as it falls due."""
        end = self.clock.now() + seconds
        await self._run_until(end)
        if isinstance(self.clock, SimulatedClock):
            self.clock.move_to(end)
        else:
            await self.clock.sleep(end - self.clock.now())
        await self._run_until(end)

    async def release(self, reverse: bool = False, twice: bool = False) -> None:
        """Deliver the held webhooks, and stop holding."""
        self.webhooks.release(reverse, twice)
        await self.settle()

    async def _run_until(self, end: float) -> None:
        while (due := await self._quiet_down()) is not None and due <= end:
            if isinstance(self.clock, SimulatedClock):
                self.clock.move_to(due)
            else:
                await self.clock.sleep(due - self.clock.now())

    async def _quiet_down(self) -> float | None:
        """Delivers webhooks and lets the bot work until it is idle. Returns the time of its next work."""
        for _ in range(MOST_ROUNDS):
            self._notice_pushes()
            await self.webhooks.flush()
            bot = self._bot
            if bot is None or IN_HOOK.get():
                return None
            try:
                await bot.idle()
            except Exception:
                if bot is self._bot:  # otherwise a hook has killed it meanwhile
                    raise
            await asyncio.gather(*self._closing)
            if self.api.exceptions:
                raise self.api.exceptions.pop(0)
            if bot is self._bot and not self.webhooks.pending:
                return await bot.next_due()
        recent = ", ".join(str(request) for request in self.api.requests[-6:])
        raise AssertionError(f"the bot never settles; its last requests were {recent}")
