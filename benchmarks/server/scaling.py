"""What one event costs the server with ten times the files, comments, jobs and open pull requests."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from benchmarks.server import workload
from benchmarks.server.processes import Deployment, deploy
from benchmarks.server.result import Result, require
from bot.sandbox.driver.pull import PullHandle
from bot.sandbox.driver.repo import RepoHandle

# The cheapest counts. In the others, webhooks that came a moment apart may have caused a run each.
SAMPLES = 4
# The most that ten times the size may multiply the cost by. Both leave a fifth or more for noise.
LINEAR, FLAT = 12, 1.5


@dataclass(frozen=True)
class Cost:
    cpu_ms: float
    requests: int


class Scenarios:
    """Each method sets its scene, and returns the cost of one event there."""

    def __init__(self, bot: Deployment, repo: RepoHandle) -> None:
        self._bot, self._repo = bot, repo
        self._versions = itertools.count(1)
        self._discussed: dict[int, PullHandle] = {}

    def _change(self, files: int = 10) -> dict[str, str]:
        return workload.change(next(self._versions), files)

    async def _cost(self, event: Awaitable[object]) -> Cost:
        await self._bot.quiet()
        self._bot.world.requests.clear()
        before = self._bot.cpu_seconds()
        await event
        await self._bot.quiet()
        return Cost((self._bot.cpu_seconds() - before) * 1000, len(self._bot.world.requests))

    async def files(self, count: int) -> Cost:
        cost = await self._cost(self._repo.open_pr(self._change(count)))
        require(self._repo.pulls[-1].labels, "a pull request got no label")
        return cost

    async def comments(self, count: int) -> Cost:
        if count not in self._discussed:
            self._bot.world.webhooks.hold()
            pull = self._discussed[count] = await self._repo.open_pr(self._change())
            for number in range(count):
                mention = "" if number % 10 else "@reviewer "
                await pull.comment(f"{mention}Remark {number}. " + "Some more words. " * 20)
            await self._bot.world.release()
        pull = self._discussed[count]
        cost = await self._cost(pull.push(self._change()))
        require(pull.head[:7] in (pull.sticky or ""), "the comment is not about the new head")
        return cost

    async def jobs(self, count: int) -> Cost:
        pull = await self._repo.open_pr(self._change())
        results = {name: "success" if index % 33 else "failure" for index, name in enumerate(workload.job_names(count))}
        logs = dict.fromkeys(results, workload.failure_log(1))
        cost = await self._cost(pull.run_ci(results, logs=logs))
        require("test_gemm" in (pull.sticky or ""), "the comment does not name the failing test")
        return cost

    async def open_pulls(self, count: int) -> Cost:
        self._bot.world.webhooks.hold()
        for _ in range(count - len(self._repo.pulls)):
            await self._repo.open_pr(self._change(1))
        await self._bot.world.release()
        pull = self._repo.pulls[0]
        push = await self._cost(pull.push(self._change()))
        checks = await self._cost(pull.run_ci(dict.fromkeys(workload.job_names(10), "success")))
        return Cost(push.cpu_ms + checks.cpu_ms, push.requests + checks.requests)


async def _compare(name: str, scenario: Callable[[int], Awaitable[Cost]], size: int, most: float) -> Result:
    await scenario(size)
    costs = []
    for count in (size, size * 10):
        samples = [await scenario(count) for _ in range(SAMPLES)]
        costs.append(min(samples, key=lambda each: each.cpu_ms))
    small, large = costs
    measured = (
        f"CPU {small.cpu_ms:.0f} to {large.cpu_ms:.0f} ms ({large.cpu_ms / small.cpu_ms:.1f} times); "
        f"{small.requests} to {large.requests} requests"
    )
    met = large.cpu_ms <= small.cpu_ms * most and large.requests <= small.requests * most
    return Result(f"{size} to {size * 10:,} {name}", measured, "linear" if most == LINEAR else "flat", met)


async def run() -> list[Result]:
    async with deploy() as bot:
        scenarios = Scenarios(bot, await bot.world.create_repo(files=workload.repository_files(1000)))
        # First, while it can still count the pull requests from none.
        flat = await _compare("open pull requests", scenarios.open_pulls, 20, FLAT)
        return [
            await _compare("files", scenarios.files, 100, LINEAR),
            await _compare("comments", scenarios.comments, 100, LINEAR),
            await _compare("jobs", scenarios.jobs, 50, LINEAR),
            flat,
        ]
