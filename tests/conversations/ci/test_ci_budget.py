"""What a push costs in requests and writes, from the push to its verdict."""

import math

import pytest

from tests.support.ci_logs import failing
from tests.support.summaries import KERNEL, PLAIN, headline

JOBS = [f"cuda / test (default, {shard}, 300, linux.gpu)" for shard in range(1, 301)]
FAILING = {JOBS[place]: failing(f"test_{place}") for place in (20, 90, 150, 210, 280)}


def edits(world):
    return [request for request in world.writes if "/comments" in request.path]


async def pushed(repo, world):
    pr = await repo.open_pr(KERNEL)
    world.tick = 0
    world.requests.clear()
    await pr.push({"src/add.cu": "__global__ void add(int) {}\n"})
    return pr


def minute_it_ends(place, workflows):
    """The workflows run side by side and end at even intervals."""
    workflow, position = divmod(place, 300 // workflows)
    return math.ceil((workflow + 1) * (position + 1) / 10)


@pytest.mark.settings(sweep_seconds=None)
@pytest.mark.parametrize("workflows", [1, 5, 15])
async def test_300_jobs_over_30_minutes(repo, world, workflows):
    size = 300 // workflows
    await repo.run_ci({JOBS[0]: "failure"}, f"{90 // size}.yml", logs={JOBS[0]: failing("test_90")})
    pr = await pushed(repo, world)
    after_the_push = len(edits(world))
    runs = [await pr.start_ci(JOBS[at * size : (at + 1) * size], f"{at}.yml") for at in range(workflows)]
    for minute in range(1, 31):
        await world.advance(60)
        async with world.action():
            for place in (place for place in range(300) if minute_it_ends(place, workflows) == minute):
                run, log = runs[place // size], FAILING.get(JOBS[place])
                run.end_job(JOBS[place], "failure" if log else "success", log)
                if (place + 1) % size == 0:
                    run.end(None, {})
    assert headline(pr) == "4 new failures, 1 broken trunk"
    print(f"{workflows} workflows: {len(world.counted)} counted requests, {len(world.writes)} writes")
    assert len(world.counted) <= 100
    assert len(world.writes) <= 10
    assert len(edits(world)[after_the_push:-1]) <= 2


async def test_only_the_first_failure_among_job_events_costs_a_request(repo, world):
    pr = await pushed(repo, world)
    run = await pr.start_ci(JOBS[:5])
    costs = []
    for name, conclusion in zip(JOBS, ["success", "failure", "failure", "success"], strict=False):
        world.requests.clear()
        await run.finish_job(name, conclusion)
        costs.append(bool(world.requests))
    assert costs == [False, True, False, False]


async def test_a_first_new_failure_shows_after_an_excused_one_once_its_run_ends(repo, world):
    pr = await repo.open_pr(PLAIN)
    slow, quick = await pr.start_ci(["unstable", "long"], "slow.yml"), await pr.start_ci(["lint"], "quick.yml")
    await slow.finish_job("unstable", "failure")
    assert headline(pr) == "1 unstable, 2 pending"
    await quick.finish("failure")
    assert headline(pr) == "1 new failure, 1 unstable, 1 pending"


async def test_counts_wait_for_the_verdict_or_a_command(repo, world):
    pr = await repo.open_pr(KERNEL)
    await pr.start_ci(["cuda / test"], "slow.yml")
    await world.advance(30)
    await pr.run_ci({"lint": "success"}, "quick.yml")
    assert headline(pr) == "1 pending"
    await pr.comment("@backendbot refresh")
    assert headline(pr) == "No failures so far, 1 pending"


async def test_outside_ci_is_read_a_few_times_and_its_end_is_seen_at_once(repo, world):
    pr = await pushed(repo, world)
    for name in JOBS[:30]:
        await pr.report_status(name, "pending")
    for name in JOBS[:30]:
        await world.advance(60)
        await pr.report_status(name, "failure" if name in FAILING else "success")
    assert headline(pr) == "1 new failure"
    assert sum(request.path.endswith("/status") for request in world.requests) <= 15
    assert len(world.writes) <= 10
