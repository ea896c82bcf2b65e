"""A run's end, or a sweep, causes a visit only when that could show something new."""

import pytest

from tests.support.ci_logs import failing
from tests.support.summaries import KERNEL, PLAIN, headline


def visits(world):
    return sum(request.path.endswith("/git/ref/heads/main") for request in world.requests)


async def start(pr, world, **jobs):
    runs = [await pr.start_ci(names, f"{workflow}.yml") for workflow, names in jobs.items()]
    await world.advance(60)
    world.requests.clear()
    return runs


async def test_only_the_last_of_several_green_runs_is_visited(repo, world):
    pr = await repo.open_pr(KERNEL)
    *early, last = await start(pr, world, a=["lint"], b=["docs"], cuda=["cuda test"])
    for run in early:
        await run.finish("success")
    assert not world.requests
    await last.finish("success")
    assert pr.item("cuda-tests").state == "passed"


async def test_an_item_is_ticked_when_its_own_runs_end_though_others_go_on(repo, world):
    pr = await repo.open_pr(KERNEL)
    first, second, _ = await start(pr, world, cuda=["cuda test"], cuda_old=["cuda 11 test"], docs=["docs"])
    await first.finish("success")
    assert pr.item("cuda-tests").state == "running"
    await second.finish("success")
    assert pr.item("cuda-tests").state == "passed"


@pytest.mark.parametrize("conclusion", ["failure", "timed_out"])
@pytest.mark.parametrize("fails_first", [True, False])
async def test_a_later_failure_reaches_its_item_once_any_run_has_ended(repo, world, conclusion, fails_first):
    pr = await repo.open_pr(KERNEL)
    lint, docs, cuda = await start(pr, world, a=["lint", "slow"], b=["docs"], cuda=["cuda test", "cuda slow test"])
    await lint.finish_job("lint", "failure", failing("test_style"))
    await world.advance(60)
    await pr.comment("@backendbot refresh")
    await world.advance(60)
    if not fails_first:
        await docs.finish("success")
    await cuda.finish_job("cuda test", conclusion, failing("test_add"))
    if fails_first:
        await docs.finish("success")
    assert pr.item("cuda-tests").state == "failed"


async def test_once_everything_has_failed_more_failures_wait_for_the_end(repo, world):
    pr = await repo.open_pr(KERNEL)
    first, second, last = await start(pr, world, a=["cuda test"], b=["docs"], c=["lint"])
    await first.finish("failure")
    world.requests.clear()
    await second.finish("failure")
    assert not world.requests
    await last.finish("success")
    assert headline(pr) == "2 new failures"


async def test_a_run_that_fails_without_a_job_event_is_shown_at_once(repo, world):
    pr = await repo.open_pr(PLAIN)
    broken, _ = await start(pr, world, a=[], b=["docs"])
    await broken.finish("failure", {})
    assert headline(pr) == "1 new failure, 1 pending"


async def test_a_named_check_is_ticked_at_the_end_of_any_run(repo, world):
    await repo.configure("checklist:\n  - id: style\n    text: Style\n    checks: [lint]\n")
    pr = await repo.open_pr(KERNEL)
    lint, _ = await start(pr, world, a=["lint"], cuda=["cuda test"])
    await lint.finish("success")
    assert pr.item("style").state == "passed"


async def test_every_run_is_visited_while_a_merge_waits(repo, world):
    await repo.configure("merge: {enabled: true}\n")
    pr = await repo.open_pr(PLAIN)
    await pr.review()
    first, _ = await start(pr, world, a=["lint"], b=["docs"])
    await pr.comment("@backendbot merge", by=repo.maintainer)
    pr.replies()
    assert "merging" in pr.labels
    world.requests.clear()
    await first.finish("success")
    assert visits(world)


@pytest.mark.settings(sweep_seconds=300)
async def test_the_sweep_counts_the_ends_that_were_lost_and_reads_them_in_one_request(repo, world):
    pr = await repo.open_pr(KERNEL)
    runs = await start(pr, world, cuda=["cuda test"], **{name: [name] for name in "abcde"})
    await world.advance(300)
    for _ in range(30):
        await repo.run_ci({"docs": "success"}, "docs.yml")
    await world.advance(300)
    world.webhooks.reachable = False
    for run in runs:
        await run.finish("success")
    world.requests.clear()
    await world.advance(300)
    assert headline(pr) == "No failures"
    assert not [request for request in world.requests if (request.route or "").endswith("/runs/{run_id}")]


@pytest.mark.settings(sweep_seconds=300)
async def test_the_sweep_passes_over_the_bots_own_writes_but_not_a_lost_edit(repo, world):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda test": "success"})
    await world.advance(60)
    world.requests.clear()
    await world.advance(600)
    assert not visits(world)
    world.webhooks.reachable = False
    await pr.edit(title="[ROCm] Add")
    await world.advance(300)
    assert "rocm-tests" in pr.items
