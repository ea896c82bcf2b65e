"""Servers in processes of their own, so that their time and memory can be told from the sandbox's."""

import asyncio
import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.server.result import require
from bot.clock import SystemClock
from bot.sandbox import World
from bot.store.opening import open_store
from bot.store.store import Store

ROOT = Path(__file__).parents[2]
# Not under the system's temporary folder, which may be memory, where a sync costs nothing.
SCRATCH = ROOT / ".bench_cache"
NO_PACING = {"WRITES_PER_MINUTE": "1000000", "WRITES_PER_HOUR": "1000000"}


@dataclass(frozen=True)
class Process:
    pid: int
    url: str
    log: Path

    def megabytes(self, field: str = "VmRSS") -> float:
        found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{self.pid}/status").read_text())
        return int(found[1]) / 1024 if found else 0

    def megabytes_by_process(self, field: str = "VmRSS") -> dict[int, float]:
        """The server and each process that it has started."""
        sizes = {}
        for file in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                status = file.read_text()
                if re.search(rf"^P?Pid:\s*{self.pid}$", status, re.M):
                    found = re.search(rf"{field}:\s*(\d+) kB", status)
                    sizes |= {int(file.parent.name): int(found[1]) / 1024} if found else {}
        return sizes

    def cpu_seconds(self) -> float:
        """Of the server and its live child processes."""
        seconds = 0.0
        for pid in self.megabytes_by_process():
            with contextlib.suppress(OSError):
                # The id that clock_getcpuclockid(3) gives, which Python does not wrap.
                seconds += time.clock_gettime(~pid << 3 | 2)
        return seconds

    def require_no_errors(self) -> None:
        errors = [line for line in self.log.read_text().splitlines() if '"level":"error"' in line]
        require(not errors, f"the server logged an error: {errors[:1]}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def scratch_directory() -> Iterator[Path]:
    SCRATCH.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as directory:
        yield Path(directory)


@contextlib.asynccontextmanager
async def listening(command: Sequence[str], variables: Mapping[str, str], directory: Path) -> AsyncIterator[Process]:
    """Runs with none of the user's variables, and away from their `.env`."""
    port = free_port()
    log = directory / f"{port}.log"
    environment = {"PATH": os.environ["PATH"], "HOST": "127.0.0.1", "PORT": str(port), **variables}
    with log.open("w") as output:
        child = subprocess.Popen(command, env=environment, cwd=directory, stdout=output, stderr=output)
    try:
        async with asyncio.timeout(60):
            while not _accepts(port):
                require(child.poll() is None, f"{command[0]} ended at once: {log.read_text()[-300:]!r}")
                await asyncio.sleep(0.05)
        yield Process(child.pid, f"http://127.0.0.1:{port}", log)
    finally:
        child.kill()
        child.wait()


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def serve(world: World, url: str, directory: Path, **variables: str) -> contextlib.AbstractAsyncContextManager[Process]:
    own = {"PYTHONPATH": str(ROOT), "DATABASE_URL": url, "SWEEP_SECONDS": "0"}
    return listening([sys.executable, "-m", "bot", "serve"], world.environment() | own | variables, directory)


@dataclass(frozen=True)
class Deployment:
    world: World
    processes: list[Process]
    store: Store

    async def quiet(self) -> None:
        """Deliver webhooks until there are none, and no work is due. Asks the database, to cost the bot nothing."""
        async with asyncio.timeout(120):
            while True:
                await self.world.webhooks.flush()
                if not await self.store.queue.is_busy(self.world.clock.now()) and not self.world.webhooks.pending:
                    return
                await asyncio.sleep(0.02)

    def cpu_seconds(self) -> float:
        return sum(process.cpu_seconds() for process in self.processes)


@contextlib.asynccontextmanager
async def deploy(url: str | None = None, replicas: int = 1) -> AsyncIterator[Deployment]:
    """`backendbot serve` and the sandbox on the real clock, with GitHub's rate limits and the pacing lifted."""
    async with contextlib.AsyncExitStack() as stack:
        directory = stack.enter_context(scratch_directory())
        url = url or f"sqlite:///{directory}/bot.sqlite3"
        world = await stack.enter_async_context(World(SystemClock()))
        world.github.limits.lift()
        starts = (serve(world, url, directory, **NO_PACING) for _ in range(replicas))
        processes = [await stack.enter_async_context(start) for start in starts]
        world.webhooks.point_at(f"{processes[0].url}/webhook")
        store = await open_store(url, world.clock, inspect=True)
        stack.push_async_callback(store.close)
        yield Deployment(world, processes, store)
        for process in processes:
            process.require_no_errors()
