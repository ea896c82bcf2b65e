"""API use of one push whose 300 jobs, in 15 workflows, end over 30 simulated minutes."""

import math
from collections.abc import Collection

from benchmarks.server import workload
from benchmarks.server.pipelines import Pipeline, ci_files
from benchmarks.server.result import Result, require
from bot.sandbox import World

WORKFLOWS, JOBS_EACH, MINUTES = 15, 20, 30
FAILING, ALSO_ON_TRUNK = (20, 90, 150, 210, 280), 90
PIPELINES = [
    Pipeline(f"ci-{at}.yml", "linux-cuda12.4", range(at * JOBS_EACH, (at + 1) * JOBS_EACH)) for at in range(WORKFLOWS)
]


def _minute_it_ends(suite: int) -> int:
    """The workflows run side by side and end at even intervals."""
    workflow, position = divmod(suite, JOBS_EACH)
    return math.ceil((workflow + 1) * (position + 1) * MINUTES / (WORKFLOWS * JOBS_EACH))


async def _measure(name: str, failing: Collection[int], verdict: str) -> Result:
    async with World(sweep_seconds=None) as world:
        await world.start_bot()
        repo = await world.create_repo(files=ci_files(PIPELINES))
        broken = PIPELINES[ALSO_ON_TRUNK // JOBS_EACH]
        logs = {broken.jobs[ALSO_ON_TRUNK % JOBS_EACH]: workload.failure_log(ALSO_ON_TRUNK)}
        await repo.run_ci(dict.fromkeys(logs, "failure"), broken.filename, logs=logs)
        pull = await repo.open_pr({"src/add.cu": "__global__ void add() {}\n"})
        world.tick = 0
        world.requests.clear()
        await pull.push({"src/add.cu": "__global__ void add(int) {}\n"})
        runs = [await pull.start_ci(pipeline.jobs, pipeline.filename) for pipeline in PIPELINES]
        for minute in range(1, MINUTES + 1):
            await world.advance(60)
            async with world.action():
                for pipeline, run in zip(PIPELINES, runs, strict=True):
                    for suite, job in zip(pipeline.suites, pipeline.jobs, strict=True):
                        if _minute_it_ends(suite) == minute:
                            pipeline.end_job(run, job, workload.failure_log(suite) if suite in failing else None)
                    if _minute_it_ends(pipeline.suites[-1]) == minute:
                        run.end(None, {})
        require(not world.errors, f"the server logged an error: {world.errors[:1]}")
        require(verdict in (pull.sticky or ""), f"the comment does not say {verdict!r}")
        counted = len(world.counted)
        measured = f"{counted} counted requests of {len(world.requests)}; {len(world.writes)} writes"
    return Result(f"A push with 300 jobs over 15 workflows, {name}", measured, "100 or fewer", counted <= 100)


async def run() -> list[Result]:
    return [
        await _measure("5 failing", FAILING, "4 new failures, 1 broken trunk"),
        await _measure("all passing", (), "✅ **CUDA**"),
    ]
