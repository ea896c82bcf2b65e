"""The same faults with nothing left to real time, so that a seed always gives the same run."""

import asyncio
from typing import ClassVar

from benchmarks.faults.stormy import STUCK_SECONDS, StormyWorld
from bot.sandbox.core.webhooks import Delivery

POLL_SECONDS = 0.01


class LockstepWorld(StormyWorld):
    """The bot runs one job at a time, and an event or a webhook comes only while it is idle."""

    SETTINGS: ClassVar[dict[str, int]] = StormyWorld.SETTINGS | {"workers": 1}

    async def carry_on(self) -> None:
        """The bot catches up after some events, and gets the others together."""
        if self._random.random() < 0.3:
            await self.advance(0)

    async def _work_off(self) -> None:
        async with asyncio.timeout(STUCK_SECONDS):
            await self._until_idle()
            await self._deliver()

    async def _send_all(self, deliveries: list[Delivery]) -> None:
        for delivery in deliveries:
            await self._send(delivery)
            await self._until_idle()

    async def _until_idle(self) -> None:
        while await self.cluster.is_busy():
            await asyncio.sleep(POLL_SECONDS)

    async def _during_outage(self) -> None:
        await self.cluster.await_database()

    def _may_fail(self, kind: str) -> bool:
        """A job sends its reads side by side, so their order is not fixed."""
        return kind != "read"
