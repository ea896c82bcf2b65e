"""A job past its time limit, which GitHub reports as cancelled."""

from bot.features.ci.time_limits import MAX_CANCELLED_JOBS
from tests.support.ci_logs import step
from tests.support.summaries import KERNEL, PLAIN, entry, headline

TOO_LONG = "The job running on runner gpu-2 has exceeded the maximum execution time of 45 minutes."
STOPPED = "The operation was canceled."


async def run_out_of_time(place, *lines):
    run = await place.start_ci(["cuda / test", "lint"])
    await run.finish_job("lint")
    log = step(*lines, f"##[error]{STOPPED}", failed=False)
    await run.finish_job("cuda / test", "cancelled", log, annotations=[STOPPED, TOO_LONG])
    await run.finish("cancelled")


def annotation_reads(world):
    return sum(request.path.endswith("/annotations") for request in world.requests)


async def test_it_is_a_failure_that_names_the_hung_test_and_stops_a_merge(repo, world):
    await repo.configure("merge: {enabled: true}")
    pr = await repo.open_pr(KERNEL)
    await run_out_of_time(pr, "[ RUN      ] Fft.Huge")
    assert headline(pr) == "1 new failure"
    assert "timed out: Fft.Huge" in entry(pr, "New failure")
    assert pr.item("cuda-tests").state == "failed"
    await pr.review()
    await pr.comment("@backendbot merge")
    await world.advance(400)
    assert not pr.merged and "CI has 1 new failure" in pr.reply()


async def test_a_replaced_runs_cancellation_stops_a_merge_while_its_cause_is_unread(repo, world):
    await repo.configure("merge: {enabled: true}")
    pr = await repo.open_pr(PLAIN)
    await pr.review()
    world.faults.fail("GET */annotations", 403, times=None)
    await run_out_of_time(pr)
    await pr.run_ci({"lint": "success", "cuda / test": "skipped"})
    await pr.comment("@backendbot merge")
    assert "(cancelled)" in pr.replies()[-1] and not pr.merged


async def test_the_same_test_hanging_on_trunk_is_broken_trunk(repo):
    await run_out_of_time(repo, "[ RUN      ] Fft.Huge")
    same, other = await repo.open_pr(PLAIN), await repo.open_pr(KERNEL)
    await run_out_of_time(same, "[ RUN      ] Fft.Huge")
    await run_out_of_time(other, "[ RUN      ] Fft.Tiny")
    assert (headline(same), headline(other)) == ("1 broken trunk", "1 new failure")


async def test_many_cancelled_jobs_cost_few_requests_and_only_once(repo, world):
    pr = await repo.open_pr(PLAIN)
    quick = [f"build {number}" for number in range(MAX_CANCELLED_JOBS + 5)]
    run = await pr.start_ci([*quick, "soak"])
    async with world.action():
        for name in quick:
            run.end_job(name, "cancelled", None, annotations=[STOPPED])
    await world.advance(600)
    before = annotation_reads(world)
    await run.finish_job("soak", "cancelled", step("Segmentation fault"), annotations=[TOO_LONG])
    await run.finish("cancelled")
    await pr.comment("@backendbot refresh")
    assert "timed out" in entry(pr, "New failure")
    assert before <= MAX_CANCELLED_JOBS and annotation_reads(world) <= MAX_CANCELLED_JOBS + 1


async def test_a_cancelled_job_without_annotations_costs_no_request(repo, world):
    pr = await repo.open_pr(PLAIN)
    await pr.run_ci({"test": "cancelled"})
    assert annotation_reads(world) == 0
