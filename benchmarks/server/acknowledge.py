"""Durable acknowledgements a second, and memory, beside Probot with an empty handler."""

import asyncio
import contextlib
import hmac
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.server.processes import SCRATCH, Process, listening, scratch_directory, serve
from benchmarks.server.result import Result, require
from bot.sandbox import World

HERE = Path(__file__).parent
CONNECTIONS = 32
# Node needs several thousand requests to reach its speed.
WARM_UP_SECONDS, ROUND_SECONDS, ROUNDS = 6, 4, 5
DELIVERIES_A_ROUND = 120_000
PULL_REQUESTS = 1000
# The size of GitHub's own example of this event.
PAYLOAD_BYTES = 24_000
# Every delivery is at a later second, so that each stores a new record.
FIRST_SECOND = 1_700_000_000


@dataclass(frozen=True)
class Round:
    requests: int
    per_second: float
    p99_ms: float


async def run() -> list[Result]:
    require(shutil.which("wrk") and shutil.which("npm"), "it needs wrk, Node.js 20 or later and npm")
    probot_command = ["node", str(_install_probot())]
    with scratch_directory() as directory:
        database = directory / "bot.sqlite3"
        async with (
            World() as world,
            serve(world, f"sqlite:///{database}", directory, WORKERS="0") as bot,
            listening(probot_command, _probot_variables(world), directory) as probot,
        ):
            payload = await _push_payload(world)
            await asyncio.sleep(1)
            idle = [process.megabytes() for process in (bot, probot)]
            ours, theirs, seconds = [], [], itertools.count(FIRST_SECOND)
            for duration in (WARM_UP_SECONDS, *[ROUND_SECONDS] * ROUNDS):
                _write_deliveries(directory / "deliveries", payload, world.webhooks.secret, seconds)
                ours.append(_load(bot, directory / "deliveries", duration))
                theirs.append(_load(probot, directory / "deliveries", duration))
            peak = [process.megabytes("VmHWM") for process in (bot, probot)]
        # Counted after SIGKILL.
        with contextlib.closing(sqlite3.connect(database)) as connection:
            [(stored,)] = connection.execute("SELECT COUNT(*) FROM records")
        require(stored >= sum(each.requests for each in ours), "fewer deliveries were stored than acknowledged")
        return _results(ours[1:], theirs[1:], idle, peak, _sync_ms(directory))


def _results(ours: list[Round], theirs: list[Round], idle: list[float], peak: list[float], sync: float) -> list[Result]:
    ratios = [mine.per_second / other.per_second for mine, other in zip(ours, theirs, strict=True)]
    rates = [median(each.per_second for each in rounds) for rounds in (ours, theirs)]
    p99 = [median(each.p99_ms for each in rounds) for rounds in (ours, theirs)]
    speed = (
        f"{rates[0]:,.0f} against Probot's {rates[1]:,.0f}: {median(ratios):.2f} times ({min(ratios):.2f} to "
        f"{max(ratios):.2f}); p99 {p99[0]:.0f} ms against {p99[1]:.0f} ms; a disk sync takes {sync:.2f} ms"
    )
    memory = "{:.0f} MB against Probot's {:.0f} MB".format
    return [
        Result("Durable acknowledgements a second", speed, "0.8 times Probot; aim 1.5", median(ratios) >= 0.8),
        Result("Memory, idle", memory(*idle), "under Probot's; aim 60 MB", idle[0] < idle[1]),
        Result("Memory, peak under that load", memory(*peak), "under Probot's", peak[0] < peak[1]),
    ]


def _install_probot() -> Path:
    folder = Path(shutil.copytree(HERE / "probot", SCRATCH / "probot", dirs_exist_ok=True))
    if not (folder / "node_modules" / ".package-lock.json").exists():
        command = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"]
        installed = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        require(installed.returncode == 0, f"npm could not install Probot: {installed.stderr[-200:]!r}")
    return folder / "app.mjs"


def _probot_variables(world: World) -> dict[str, str]:
    ours = world.environment()
    return {
        "NODE_ENV": "production",
        "LOG_FORMAT": "json",
        "APP_ID": ours["GITHUB_APP_ID"],
        "PRIVATE_KEY": ours["GITHUB_PRIVATE_KEY"],
        "WEBHOOK_SECRET": ours["GITHUB_WEBHOOK_SECRET"],
        "WEBHOOK_PATH": "/webhook",
        "GHE_PROTOCOL": "http",
        "GHE_HOST": world.url.removeprefix("http://"),
    }


async def _push_payload(world: World) -> dict[str, Any]:
    world.webhooks.point_at(f"{world.url}/unused")
    world.webhooks.hold()
    pull = await (await world.create_repo()).open_pr({"kernel.cu": "1"})
    await pull.push({"kernel.cu": "2"})
    payload = next(each.payload for each in world.webhooks.held if each.action == "synchronize")
    payload["pull_request"]["body"] = "x" * max(0, PAYLOAD_BYTES - len(_compact(payload)))
    return payload


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _write_deliveries(file: Path, payload: dict[str, Any], secret: str, seconds: Iterator[int]) -> None:
    """The fields that differ go last, so that the start of the body is hashed once."""
    pull = {key: value for key, value in payload["pull_request"].items() if key not in ("number", "updated_at")}
    others = {key: value for key, value in payload.items() if key != "pull_request"}
    shared = _compact({**others, "pull_request": pull}).removesuffix("}}")
    started = hmac.new(secret.encode(), shared.encode(), "sha256")
    with file.open("w") as output:
        print(shared, file=output)
        for second in itertools.islice(seconds, DELIVERIES_A_ROUND):
            at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))
            rest = f',"number":{second * 7919 % PULL_REQUESTS + 1},"updated_at":"{at}"}}}}'
            signature = started.copy()
            signature.update(rest.encode())
            print(signature.hexdigest() + rest, file=output)


def _load(server: Process, deliveries: Path, seconds: int) -> Round:
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s", "-s", HERE / "deliveries.lua"]
    output = subprocess.run(["wrk", *options, server.url, "--", deliveries], capture_output=True, check=True).stdout
    requests, microseconds, failed, p99 = map(float, output.splitlines()[-1].split())
    require(not failed, f"{failed:.0f} requests failed: {server.log.read_text()[-300:]!r}")
    return Round(int(requests), requests / microseconds * 1e6, p99 / 1000)


def _sync_ms(directory: Path) -> float:
    times = []
    with (directory / "probe").open("wb", buffering=0) as file:
        for _ in range(50):
            started = time.perf_counter()
            file.write(bytes(4096))
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - started)
    return median(times) * 1000
