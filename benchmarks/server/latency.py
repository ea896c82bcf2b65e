"""From the webhook to the comment, for a new pull request of 10 files, when every API call takes 100 ms."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks.server import real_ci, workload
from benchmarks.server.pipelines import ci_files, one_for_each_platform
from benchmarks.server.processes import Deployment, deploy
from benchmarks.server.result import Result, require
from bot.sandbox.driver.repo import RepoHandle
from bot.sandbox.gitstore.edits import Files

API_SECONDS = 0.1
# These fill the caches of the token, the config, the tree and the workflows, and create the labels.
WARM_UPS = 2
SAMPLES = 11
WAITING, OFFERED = "waiting for `", "`@backendbot verify"


async def run() -> list[Result]:
    async with deploy() as bot:
        files = workload.repository_files() | ci_files(one_for_each_platform(jobs=200))
        repo = await bot.world.create_repo(files=files)
        idle = bot.processes[0].megabytes()
        result = await _measure("Webhook to comment", bot, repo, workload.change, WAITING)
        used = bot.processes[0].megabytes()
    memory = Result(
        "Memory with workers", f"{idle:.0f} MB idle; {used:.0f} MB after {WARM_UPS + SAMPLES} pull requests"
    )
    return [
        memory,
        result,
        await _on_executorch("the item waits for CI", "backends/cuda/runtime", WAITING),
        await _on_executorch("`verify` is offered", "kernels/portable/cpu", OFFERED),
    ]


async def _on_executorch(case: str, folder: str, expected: str) -> Result:
    """The folder decides whether the path filter of its ROCm workflow lets the change through."""
    name, clone = f"Webhook to comment on executorch, {case}", real_ci.clone()
    if clone is None:
        return real_ci.skipped(name)
    change = partial(_change_under, folder)
    async with deploy() as bot:
        repo = await bot.world.create_repo("pytorch/executorch", await real_ci.read_files(clone) | change(0))
        return await _measure(name, bot, repo, change, expected)


def _change_under(folder: str, version: int) -> dict[str, bytes]:
    return {f"{folder}/{path}": text.encode() for path, text in workload.change(version).items()}


async def _measure(
    name: str, bot: Deployment, repo: RepoHandle, change: Callable[[int], Files], expected: str
) -> Result:
    world = bot.world
    world.faults.latency = API_SECONDS
    written_at: list[float] = []
    world.faults.after("POST */comments", lambda: written_at.append(time.perf_counter()), times=None)
    seconds, cpu_seconds = [], []
    for version in range(1, 1 + WARM_UPS + SAMPLES):
        world.webhooks.hold()
        pull = await repo.open_pr(change(version))
        world.requests.clear()
        before, sent_at = bot.cpu_seconds(), time.perf_counter()
        world.webhooks.release()
        await bot.quiet()
        require(pull.labels and expected in (pull.sticky or ""), f"a pull request got no label, or no {expected!r}")
        seconds.append(written_at[-1] - sent_at)
        cpu_seconds.append(bot.cpu_seconds() - before)
    cold, seconds = seconds[0], seconds[WARM_UPS:]
    measured = (
        f"median {median(seconds):.2f} s, worst {max(seconds):.2f} s, of {SAMPLES}; "
        f"CPU {median(cpu_seconds[WARM_UPS:]) * 1000:.0f} ms and {len(world.requests)} requests in all; "
        f"{cold:.2f} s with nothing cached"
    )
    return Result(name, measured, "median under 1 s", median(seconds) < 1)
