"""How fast 1, 2 and 4 replicas clear a backlog of new pull requests, when every API call takes 100 ms."""

import os
import time
from pathlib import Path

from benchmarks.postgres import throwaway_postgres
from benchmarks.server import workload
from benchmarks.server.latency import API_SECONDS
from benchmarks.server.processes import Deployment, deploy
from benchmarks.server.result import Result, require
from bot.sandbox.driver.repo import RepoHandle
from bot.settings import ServerSettings

REPLICAS = (1, 2, 4)
BACKLOG = 128
WORKERS = ServerSettings().workers


def _machine_busy_seconds() -> float:
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


async def _clear_backlog(bot: Deployment, repo: RepoHandle, count: int) -> str:
    bot.world.webhooks.hold()
    pulls = [await repo.open_pr(workload.change(len(repo.pulls) + 1)) for _ in range(count)]

    def meters() -> tuple[float, ...]:
        return time.perf_counter(), bot.cpu_seconds(), time.process_time(), _machine_busy_seconds()

    before = meters()
    bot.world.webhooks.release()
    await bot.quiet()
    seconds, replicas, sandbox, machine = (now - then for then, now in zip(before, meters(), strict=True))
    require(all(len(pull.comments) == 1 for pull in pulls), "a pull request did not get exactly one comment")
    return (
        f"{count / seconds:.1f} pull requests a second; cores in use: replicas {replicas / seconds:.2f}, "
        f"sandbox {sandbox / seconds:.2f}, PostgreSQL and the rest {(machine - replicas - sandbox) / seconds:.2f}"
    )


async def run() -> list[Result]:
    results = []
    for count in REPLICAS:
        with throwaway_postgres() as postgres:
            async with deploy(postgres.url, count) as bot:
                repo = await bot.world.create_repo(files=workload.repository_files())
                bot.world.faults.latency = API_SECONDS
                # Enough to reach every replica, and fill its caches.
                await _clear_backlog(bot, repo, WORKERS * count)
                measured = await _clear_backlog(bot, repo, BACKLOG)
        results.append(Result(f"{count} {'replica' if count == 1 else 'replicas'} on PostgreSQL", measured))
    return results
