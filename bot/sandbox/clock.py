"""A clock that moves only when told to."""

import asyncio
from datetime import UTC, datetime

# Fixed, so that commit ids and timestamps are the same in every run.
START = datetime(2026, 6, 1, 9, tzinfo=UTC).timestamp()


class SimulatedClock:
    def __init__(self, start: float = START) -> None:
        self._now = start
        self._alarms: dict[asyncio.Future[bool], float] = {}

    def now(self) -> float:
        return self._now

    def move_to(self, moment: float) -> None:
        """Time never runs backwards: an earlier moment changes nothing."""
        self._now = max(self._now, moment)
        for alarm, deadline in self._alarms.items():
            if deadline <= self._now and not alarm.done():
                alarm.set_result(True)

    async def sleep(self, seconds: float) -> None:
        deadline = self._now + seconds
        # Yield first, so that concurrent sleeps overlap instead of adding up.
        await asyncio.sleep(0)
        self.move_to(deadline)

    async def wait(self, event: asyncio.Event, seconds: float) -> None:
        if event.is_set() or seconds <= 0:
            await asyncio.sleep(0)
            return
        alarm: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._alarms[alarm] = self._now + seconds
        signal = asyncio.ensure_future(event.wait())
        try:
            await asyncio.wait((alarm, signal), return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._alarms[alarm]
            signal.cancel()
