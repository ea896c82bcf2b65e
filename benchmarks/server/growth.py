"""The server's memory over 2,000 pull requests."""

from benchmarks.server import workload
from benchmarks.server.processes import deploy
from benchmarks.server.result import Result, require

PULL_REQUESTS = 2000
AT_ONCE = 10
SHOWN = (100, 200, 400, 700, 1000, 1500, 2000)
# Memory has levelled off if the second thousand adds less than this.
LEVEL_MEGABYTES = 3


async def run() -> list[Result]:
    sizes = {}
    async with deploy() as bot:
        repo = await bot.world.create_repo(files=workload.repository_files())
        for done in range(AT_ONCE, PULL_REQUESTS + 1, AT_ONCE):
            pulls = [await repo.open_pr(workload.change(version + 1)) for version in range(done - AT_ONCE, done)]
            await bot.quiet()
            require(all(pull.sticky for pull in pulls), "a pull request got no comment")
            sizes[done] = sum(bot.processes[0].megabytes_by_process().values())
    growth = sizes[PULL_REQUESTS] - sizes[PULL_REQUESTS // 2]
    measured = ", ".join(f"{sizes[count]:.0f} MB at {count:,}" for count in SHOWN)
    target = f"the second thousand adds under {LEVEL_MEGABYTES} MB"
    return [
        Result("Memory over 2,000 pull requests", f"{measured}: {growth:+.1f} MB", target, growth < LEVEL_MEGABYTES)
    ]
