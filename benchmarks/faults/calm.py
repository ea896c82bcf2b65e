"""The world without faults. Its bot runs in this process, and gets no help from the sweep."""

import contextlib
import itertools
import os
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.faults.events import Event
from benchmarks.faults.oracle import View
from benchmarks.faults.project import create_project
from bot.sandbox import World
from bot.sandbox.driver.databases import SqliteFiles
from bot.sandbox.driver.stage import SETTLE_SECONDS

# Nothing here is killed, so nothing needs a disk.
MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
UNPACED = {"writes_per_minute": 10**6, "writes_per_hour": 10**6}


class CalmWorld(World):
    async def settle(self) -> None:
        """`play_calmly` does the waiting."""


@contextlib.asynccontextmanager
async def calm_view() -> AsyncIterator[View]:
    with tempfile.TemporaryDirectory(prefix="backendbot-bench-", dir=MEMORY) as directory:
        async with CalmWorld(databases=SqliteFiles(Path(directory)), **UNPACED) as world:
            world.github.limits.lift()
            await world.start_bot()
            yield View(await create_project(world))


async def play_calmly(view: View, events: list[Event], then_seconds: float) -> None:
    """The bot finishes with each event before the next one of that pull request."""
    world = view.repo.world
    world.api.requests.clear()
    bursts = defaultdict[int, list[Event]](list)
    for event in events:
        bursts[event.number].append(event)
    for wave in itertools.zip_longest(*bursts.values()):
        for event in filter(None, wave):
            await event.play(view.repo)
            view.note_head(event.number)
        await world.advance(SETTLE_SECONDS)
    await world.advance(then_seconds)
