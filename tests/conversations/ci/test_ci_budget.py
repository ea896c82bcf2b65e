"""What a push costs in requests and writes, from the push to its verdict."""

import pytest

from tests.support.ci_logs import failing
from tests.support.summaries import KERNEL, headline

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


@pytest.mark.parametrize("workflows", [1, 10])
async def test_300_jobs_over_30_minutes(repo, world, workflows):
    await repo.run_ci(
        dict.fromkeys(JOBS, "success") | {JOBS[0]: "failure"},
        f"{90 * workflows // 300}.yml",
        logs={JOBS[0]: failing("test_90")},
    )
    pr = await pushed(repo, world)
    after_the_push, size = len(edits(world)), 300 // workflows
    runs = [await pr.start_ci(JOBS[at * size : (at + 1) * size], f"{at}.yml") for at in range(workflows)]
    await world.advance(30)
    for place, name in enumerate(JOBS):
        await world.advance(6)
        requests = len(world.requests)
        await runs[place // size].finish_job(name, "failure" if name in FAILING else "success", FAILING.get(name))
        if place == 20:
            assert "1 new failure" in headline(pr)
        else:
            assert len(world.requests) == requests
        if (place + 1) % size == 0:
            await runs[place // size].finish()
    assert headline(pr) == "4 new failures, 1 broken trunk"
    print(len(world.counted), len(world.writes), len(edits(world)))
    assert len(world.counted) <= 100
    assert len(world.writes) <= 10
    assert len(edits(world)[after_the_push:-1]) <= 2


async def test_outside_ci_is_read_a_few_times_and_its_end_is_seen_at_once(repo, world):
    pr = await pushed(repo, world)
    for name in JOBS[:100]:
        await pr.report_status(name, "pending")
    for name in JOBS[:100]:
        await world.advance(18)
        await pr.report_status(name, "failure" if name in FAILING else "success")
    assert headline(pr) == "2 new failures"
    print(len(world.counted), len(world.writes), len(edits(world)))
    assert len(world.counted) <= 40
    assert len(world.writes) <= 10
