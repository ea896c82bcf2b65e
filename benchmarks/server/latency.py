"""From the webhook to the comment, for a new pull request of 10 files, when every API call takes 100 ms."""

import time
from statistics import median

from benchmarks.server import workload
from benchmarks.server.processes import deploy
from benchmarks.server.result import Result, require

API_SECONDS = 0.1
# These fill the caches of the token, the config and the tree, and create the labels.
WARM_UPS = 2
SAMPLES = 11


async def run() -> list[Result]:
    async with deploy() as bot:
        world = bot.world
        repo = await world.create_repo(files=workload.repository_files())
        idle = bot.processes[0].megabytes()
        world.faults.latency = API_SECONDS
        written_at: list[float] = []
        world.faults.after("POST */comments", lambda: written_at.append(time.perf_counter()), times=None)
        seconds, requests = [], []
        for version in range(1, 1 + WARM_UPS + SAMPLES):
            world.webhooks.hold()
            pull = await repo.open_pr(workload.change(version))
            world.requests.clear()
            sent_at = time.perf_counter()
            world.webhooks.release()
            await bot.quiet()
            require(pull.sticky and pull.labels, "a pull request got no comment or no label")
            seconds.append(written_at[-1] - sent_at)
            requests.append(len(world.requests))
        used = bot.processes[0].megabytes()
    cold, seconds = seconds[0], seconds[WARM_UPS:]
    measured = (
        f"median {median(seconds):.2f} s, worst {max(seconds):.2f} s, of {SAMPLES}; {requests[-1]} requests in all; "
        f"{cold:.2f} s with nothing cached"
    )
    return [
        Result("Memory with workers", f"{idle:.0f} MB idle; {used:.0f} MB after {WARM_UPS + SAMPLES} pull requests"),
        Result("Webhook to comment", measured, "median under 1 s", median(seconds) < 1),
    ]
