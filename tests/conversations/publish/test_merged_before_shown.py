"""A merge can come before the bot has shown the results that allowed it."""

from tests.support.code import HIP_KERNEL


async def test_the_check_and_the_summary_of_a_merged_pull_request_catch_up(world, repo):
    await repo.configure("gate: required\n")
    pr = await repo.open_pr(HIP_KERNEL)
    run = await pr.start_ci(["rocm test"])
    await pr.comment("@backendbot refresh")
    assert (pr.check.conclusion, "1 pending" in pr.sticky) == (None, True)
    world.webhooks.hold()
    await run.finish()
    await pr.merge()
    await world.release()
    assert (pr.check.conclusion, "pending" in pr.sticky) == ("success", False)


async def test_a_merged_pull_request_gets_no_first_check(world, repo):
    world.webhooks.hold()
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.merge()
    await world.release()
    assert pr.checks == []
