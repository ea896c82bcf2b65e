"""The server's process: the real bot, on a clock that it shares with the harness."""

import asyncio
import os
import random
import signal
import tempfile
from collections.abc import MutableSequence
from multiprocessing.connection import Connection
from pathlib import Path

import uvloop

import bot.jobs.table  # noqa: F401  Imported before the fork, so that a restart is quick.
from bot.detect.catalogue import load_catalogue
from bot.github import transport
from bot.logs import configure_logging
from bot.sandbox.clock import SimulatedClock
from bot.server.app import start_bot
from bot.server.worker import replica
from bot.settings import Settings

# Tells the process that time has moved.
NUDGE = signal.SIGUSR1
# More often than in production, so that stalled work is looked for as often. When it counts as stalled is unchanged.
HEARTBEAT_SECONDS = 0.2

load_catalogue()


class SharedClock(SimulatedClock):
    """Each process writes only its own cell, and the latest is the time: no lock can die with a process."""

    def __init__(self, cells: MutableSequence[float], own: int) -> None:
        super().__init__(max(cells))
        self.cells, self._own = cells, own

    def now(self) -> float:
        self._now = max(self.cells)
        return self._now

    def move_to(self, moment: float) -> None:
        self.cells[self._own] = max(self.now(), moment)
        super().move_to(self.now())


def user_agent(index: int) -> str:
    """Lets the harness kill the very replica that sent a request."""
    return f"backendbot replica {index}"


def main(settings: Settings, cells: MutableSequence[float], index: int, log: Path, harness: Connection) -> None:
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), 2)
    configure_logging("info")
    # A killed process leaves its git clones behind.
    tempfile.tempdir = str(log.parent)
    # This fixes the length of the pauses between retries.
    random.seed(index)
    transport.USER_AGENT = user_agent(index)
    replica.HEARTBEAT_SECONDS = HEARTBEAT_SECONDS
    uvloop.run(_serve(settings, SharedClock(cells, index), harness))


async def _serve(settings: Settings, clock: SharedClock, harness: Connection) -> None:
    running = await start_bot(settings, clock)

    def catch_up() -> None:
        clock.move_to(clock.now())
        running.services.store.queue.changed.set()

    loop, orphaned = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(NUDGE, catch_up)
    # The harness never writes, so this is its end.
    loop.add_reader(harness.fileno(), orphaned.set)
    harness.send(running.url)
    await orphaned.wait()
    os._exit(1)
