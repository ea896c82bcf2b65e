"""Eight heavy pull requests at once: the slowest acknowledgement meanwhile, and the memory of all processes."""

import asyncio
import contextlib
import hmac
import json
import multiprocessing
import os
import time
import urllib.request
import uuid
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.server import workload
from benchmarks.server.processes import NO_PACING, ROOT, Process, scratch_directory, serve
from benchmarks.server.result import Result, require
from bot.clock import SystemClock
from bot.sandbox import World

PULL_REQUESTS, FILES, LINES = 8, 5, 20_000
PROBE_SECONDS = 0.1
# Names another checkout of the bot, which then gets the same load.
BASELINE_VARIABLE = "BACKENDBOT_BASELINE"


@dataclass(frozen=True)
class Load:
    slowest_acknowledgement: float
    megabytes: float
    light_seconds: float
    all_seconds: float


async def run() -> list[Result]:
    baseline = os.environ.get(BASELINE_VARIABLE)
    require(not baseline or Path(baseline, "bot").is_dir(), f"{BASELINE_VARIABLE} is not a checkout of the bot")
    theirs = await _measure(Path(baseline).resolve()) if baseline else None
    ours = await _measure(ROOT)

    def both(template: str) -> str:
        return " against ".join(template.format(load) for load in (ours, theirs) if load)

    tenth = ours.slowest_acknowledgement <= theirs.slowest_acknowledgement / 10 if theirs else None
    slowest, memory = both("{0.slowest_acknowledgement:.2f} s"), both("{0.megabytes:.0f} MB")
    return [
        Result("Heavy load: slowest acknowledgement", slowest, "a tenth of 6f3b327's", tenth),
        Result("Heavy load: peak memory, all processes", memory, "under 350 MB", ours.megabytes < 350),
        Result("Heavy load: a light pull request gets its check", both("{0.light_seconds:.1f} s")),
        Result("Heavy load: all eight get theirs", both("{0.all_seconds:.1f} s")),
    ]


def _dense_file(seed: int, edited: bool = False) -> str:
    """Every line is a directive. The file is small enough for the sandbox to send its patch."""
    lines = [line for n in range(LINES // 2) for line in (f"#ifdef USE_{('CUDA', 'ROCM')[n % 2]}_{n}", "#endif")]
    first, last = (f"int {name}_{seed} = {int(edited)};" for name in ("first", "last"))
    return "\n".join([lines[0], first, *lines[1:-1], last, lines[-1], ""])


def _files(pull: int, edited: bool = False) -> dict[str, str]:
    return {f"src/dense_{pull}_{n}.cpp": _dense_file(pull * FILES + n, edited) for n in range(FILES)}


async def _measure(checkout: Path) -> Load:
    async with contextlib.AsyncExitStack() as stack:
        directory = stack.enter_context(scratch_directory())
        world = await stack.enter_async_context(World(SystemClock()))
        world.github.limits.lift()
        database = f"sqlite:///{directory}/bot.sqlite3"
        bot = await stack.enter_async_context(serve(world, database, directory, PYTHONPATH=str(checkout), **NO_PACING))
        world.webhooks.point_at(f"{bot.url}/webhook")
        # Half of the pull requests add their files. The others edit both ends of files that exist.
        existing = {path: text for pull in range(0, PULL_REQUESTS, 2) for path, text in _files(pull).items()}
        repo = await world.create_repo(files=workload.repository_files() | existing)
        world.webhooks.hold()
        first = await repo.open_pr(workload.change(1))
        payload = next(each.payload for each in world.webhooks.held if each.action == "opened")
        world.webhooks.release()
        await _until_checked(world, [first])
        # The probe's event is stored like any other. It names no real pull request, so it adds almost no work.
        payload = {**payload, "number": 9999, "pull_request": {**payload["pull_request"], "number": 9999}}

        world.webhooks.hold()
        heavy = [await repo.open_pr(_files(pull, edited=True)) for pull in range(PULL_REQUESTS)]
        light = await repo.open_pr(workload.change(2))
        # The probe has a process of its own, so that the sandbox's work is not counted as the bot's delay.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        probe = context.Process(target=_probe, args=(bot, json.dumps(payload).encode(), world.webhooks.secret, theirs))
        probe.start()
        theirs.close()
        stack.callback(probe.kill)
        await asyncio.to_thread(ours.recv)
        started = time.perf_counter()
        world.webhooks.release()
        await _until_checked(world, [light])
        light_seconds = time.perf_counter() - started
        await _until_checked(world, heavy)
        all_seconds = time.perf_counter() - started
        ours.send("stop")
        slowest, megabytes = await asyncio.to_thread(ours.recv)
        judged = all(pull.labels == {"backend: cuda", "backend: rocm"} for pull in heavy)
        require(judged, "a heavy pull request did not get its labels, so it was not analysed in full")
        return Load(slowest, megabytes, light_seconds, all_seconds)


async def _until_checked(world, pulls) -> None:
    async with asyncio.timeout(600):
        while not all(pull.check for pull in pulls):
            await world.webhooks.flush()
            await asyncio.sleep(0.05)


def _probe(bot: Process, body: bytes, secret: str, parent: Connection) -> None:
    """Sends a signed webhook ten times a second, and adds up the highest resident size of each live process."""
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    headers = {"Content-Type": "application/json", "X-GitHub-Event": "pull_request", "X-Hub-Signature-256": signature}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    slowest = megabytes = 0.0
    parent.send("ready")
    while not parent.poll(PROBE_SECONDS):
        request = urllib.request.Request(f"{bot.url}/webhook", body, headers | {"X-GitHub-Delivery": str(uuid.uuid4())})
        sent = time.perf_counter()
        opener.open(request).close()
        slowest = max(slowest, time.perf_counter() - sent)
        megabytes = max(megabytes, sum(bot.megabytes_by_process("VmHWM").values()))
    parent.send((slowest, megabytes))
