"""The world without faults. Its bot runs in this process, and gets no help from the sweep."""

import contextlib
import itertools
import os
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from benchmarks.faults.events import Event
from benchmarks.faults.flows import create_flow
from benchmarks.faults.oracle import View
from benchmarks.faults.project import PROJECT, create_project
from bot.sandbox import World
from bot.sandbox.driver.databases import SqliteFiles
from bot.sandbox.driver.stage import SETTLE_SECONDS

# Nothing here is killed, so nothing needs a disk.
MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
UNPACED = {"writes_per_minute": 10**6, "writes_per_hour": 10**6}


class CalmWorld(World):
    async def settle(self) -> None:
        """`play_calmly` does the waiting."""


async def create_views(world: World, flows: Iterable[str]) -> dict[str, View]:
    views = {PROJECT: View(await create_project(world))}
    return views | {flow: View(await create_flow(world, flow)) for flow in flows}


@contextlib.asynccontextmanager
async def calm_views(flows: Iterable[str] = ()) -> AsyncIterator[dict[str, View]]:
    with tempfile.TemporaryDirectory(prefix="backendbot-bench-", dir=MEMORY) as directory:
        async with CalmWorld(databases=SqliteFiles(Path(directory)), **UNPACED) as world:
            world.github.limits.lift()
            await world.start_bot()
            yield await create_views(world, flows)


async def play_calmly(views: dict[str, View], events: list[Event], then_seconds: float) -> None:
    """The bot finishes with each event before the next one of that pull request, or of that story."""
    world = views[PROJECT].repo.world
    world.api.requests.clear()
    bursts = defaultdict[object, list[Event]](list)
    for event in events:
        bursts[event.number if event.repo == PROJECT else event.repo].append(event)
    for wave in itertools.zip_longest(*bursts.values()):
        for event in filter(None, wave):
            await event.play(views[event.repo].repo)
        await world.advance(SETTLE_SECONDS)
    await world.advance(then_seconds)
