"""Turning `dry_run` on and off while work is pending."""

from tests.support.code import HIP_KERNEL, KERNEL, RELEASE_OF_A_COMMIT, skipping, with_release_item


async def test_a_tag_that_another_bot_pushed_during_a_dry_run_is_left_alone(repo):
    await repo.commit({".github/pytorch-probot.yml": "ciflow_push_tags: [ciflow/rocm]\n"})
    await repo.configure("pytorch_probot: true\ndry_run: true")
    pr = await repo.open_pr(HIP_KERNEL, labels=["ciflow/rocm"])
    await repo.set_ref("refs/tags/ciflow/rocm/1", pr.head)
    await pr.remove_label("ciflow/rocm")
    await repo.configure("pytorch_probot: true")
    await pr.comment("@backendbot refresh")
    assert repo.tags == {"ciflow/rocm/1": pr.head}


async def test_pending_dispatches_rest_during_a_dry_run_and_delay_no_later_one(world, repo):
    async def configure(top):
        inputs = '{family: "{arch}", ref: "{sha}"}'
        await with_release_item(repo, "allow_forks: true", workflow=RELEASE_OF_A_COMMIT, inputs=inputs, top=top)

    await configure("")
    *pending, later = [
        await repo.open_pr(skipping(arch), by=repo.contributor) for arch in ("gfx900", "gfx906", "gfx942")
    ]
    world.faults.fail("POST */dispatches", status=502)
    for pr in pending:
        await pr.comment(f"@backendbot verify {pr.head}", by=repo.maintainer)
    await configure("dry_run: true")
    await world.advance(60)
    world.requests.clear()
    await world.advance(740)
    assert not world.requests
    await configure("")
    await later.comment(f"@backendbot verify {later.head}", by=repo.maintainer)
    assert [run.inputs["ref"] for run in repo.dispatches] == [later.head]


async def test_an_answer_that_falls_due_during_a_dry_run_is_not_posted_afterwards(world, repo):
    world.allow("errors")
    pr = await repo.open_pr(KERNEL)
    world.faults.fail("POST */reactions", 500, times=None)
    await pr.comment("@backendbot help")
    await repo.configure("dry_run: true")
    world.faults.clear()
    await world.advance(3000)
    await repo.configure("dry_run: false")
    await pr.run_ci({"lint": "success"})
    assert pr.replies() == []
