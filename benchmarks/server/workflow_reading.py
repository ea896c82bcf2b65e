"""What reading workflows costs: the CPU time of `coverage`, and how often the server parses one file."""

import asyncio
import json
import os
import resource
import sys
from collections import Counter
from statistics import median
from unittest import mock

from benchmarks.server import real_ci, workload
from benchmarks.server.pipelines import ci_files, one_for_each_platform
from benchmarks.server.processes import ROOT, SCRATCH
from benchmarks.server.result import Result, require
from bot.config.yaml_file import load_yaml
from bot.sandbox import World

SAMPLES = 5
ROUNDS, PULLS_A_ROUND = 3, 4
# The code that protects labels reads such a workflow, as the reader of jobs does.
_ON_LABEL = """\
on:
  pull_request: {types: [labeled, synchronize]}
concurrency: {group: slow, cancel-in-progress: true}
jobs:
  slow:
    if: contains(github.event.pull_request.labels.*.name, 'slow')
    runs-on: ubuntu-latest
    steps: [{run: .ci/test.sh slow}]
"""


async def run_coverage() -> list[Result]:
    name, clone = "`coverage` on executorch", real_ci.clone()
    if clone is None:
        return [real_ci.skipped(name)]
    command = (sys.executable, "-m", "bot", "coverage", str(clone), "--commit", real_ci.COMMIT, "--json")
    # An installed copy has its bytecode. The first run writes it, and is left out.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(SCRATCH / "bytecode")}
    seconds = []
    for _ in range(1 + SAMPLES):
        before = _children_cpu_seconds()
        child = await asyncio.create_subprocess_exec(*command, cwd=ROOT, env=variables, stdout=asyncio.subprocess.PIPE)
        output, _ = await child.communicate()
        seconds.append(_children_cpu_seconds() - before)
        require(child.returncode == 0, f"`coverage` failed on {clone}")
        require(json.loads(output)["backends"]["cuda"]["on_pull_request"] == "tested", "`coverage` found no CUDA test")
    del seconds[0]
    measured = f"median {median(seconds):.2f} CPU seconds, worst {max(seconds):.2f}, of {SAMPLES}"
    return [Result(name, measured, "under 3", median(seconds) < 3)]


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


async def run_parses() -> list[Result]:
    with mock.patch("bot.workflows.documents.load_yaml", wraps=load_yaml) as parser:
        await _play()
    parses = Counter((path, data) for (data, path, _), _ in parser.call_args_list)
    require(parses, "no workflow was parsed")
    measured = (
        f"{parses.total()} parses of {len(parses)} versions of files, over {ROUNDS * PULLS_A_ROUND} pull requests"
    )
    return [Result("An unchanged workflow is parsed once", measured, "once each", max(parses.values()) == 1)]


async def _play() -> None:
    """In each round, pull requests open together, one of which edits a workflow. Then trunk gets two pushes."""
    pipelines = one_for_each_platform(jobs=20)
    # Another benchmark in this process may have parsed these files without the comment.
    files = ci_files(pipelines) | {".github/workflows/slow.yml": _ON_LABEL}
    files = {path: f"{text}# To be counted.\n" for path, text in files.items()}
    async with World() as world:
        await world.start_bot()
        repo = await world.create_repo(files=workload.repository_files() | files)
        for number, pipeline in enumerate(pipelines[:ROUNDS]):
            path = f".github/workflows/{pipeline.filename}"
            edit = {path: f"{files[path]}# Edited.\n"}
            world.webhooks.hold()
            for place in range(PULLS_A_ROUND):
                await repo.open_pr(workload.change(len(repo.pulls) + 1) | ({} if place else edit))
            await world.release()
            for each in pipelines:
                await repo.pulls[-1].run_ci(dict.fromkeys(each.jobs, "success"), each.filename)
            require("✅ **ROCm**" in (repo.pulls[-1].sticky or ""), "the green jobs prove nothing")
            for change in ({"NEWS.md": f"Release {number}\n"}, edit):
                await repo.commit(change)
                await repo.pulls[0].comment("@backendbot label slow", by=repo.reviewer)
        require(not world.errors, f"the server logged an error: {world.errors[:1]}")
