from tests.support.code import HIP_KERNEL, KERNEL, with_item

PROBOT = {
    ".github/backendbot.yml": "pytorch_probot: true\n",
    ".github/pytorch-probot.yml": "ciflow_push_tags: [ciflow/rocm]\n",
}


async def test_verify_adds_the_label_and_tag_and_the_tags_run_proves_it(repo):
    await with_item(repo, "ciflow: h100")
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot verify gpu", by=repo.maintainer)
    assert "ciflow/h100" in pr.labels
    assert repo.tags == {"ciflow/h100/1": pr.head}
    await pr.run_ci({"test": "success"})
    assert pr.item("gpu").state == "running"
    await repo.run_ci({"test": "success"}, workflow="h100.yml", ref="ciflow/h100/1")
    assert pr.item("gpu").state == "passed"


async def test_a_tag_that_starts_nothing_or_skips_everything_is_no_pass(world, repo):
    await with_item(repo, "ciflow: h100")
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot verify", by=repo.maintainer)
    await world.advance(301)
    assert "started no workflow" in pr.item("gpu").text
    await repo.run_ci({"test": "skipped"}, workflow="h100.yml", ref="ciflow/h100/1")
    assert "was skipped" in pr.item("gpu").text
    assert pr.check.conclusion == "action_required"


async def test_a_listed_label_keeps_its_tag_on_the_head_and_no_other_tag(repo):
    await repo.commit(PROBOT)
    await repo.set_ref("refs/tags/ciflow/rocm/12", "main")
    others = dict(repo.tags)
    pr = await repo.open_pr(HIP_KERNEL, labels=["ciflow/rocm", "ciflow/unlisted"])
    await pr.push(KERNEL)
    assert repo.tags == others | {"ciflow/rocm/1": pr.head}
    await pr.remove_label("ciflow/rocm")
    assert repo.tags == others
    await pr.add_label("ciflow/rocm")
    await pr.close()
    assert repo.tags == others


async def test_a_label_on_a_fork_tags_nothing(repo):
    await repo.commit(PROBOT)
    pr = await repo.open_pr(HIP_KERNEL, by=repo.contributor, labels=["ciflow/rocm"])
    await pr.comment(f"@backendbot label ciflow/rocm {pr.head}", by=repo.maintainer)
    assert "allow_forks" in pr.reply()
    assert repo.tags == {}


async def test_a_fork_is_tagged_for_the_named_commit_alone(repo):
    await with_item(repo, "ciflow: h100\nallow_forks: true")
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    allowed = pr.head
    await pr.comment(f"@backendbot verify {allowed}", by=repo.maintainer)
    await pr.push(HIP_KERNEL)
    assert repo.tags == {"ciflow/h100/1": allowed}
    assert f"`@backendbot verify gpu {pr.head}`" in pr.item("gpu").text


async def test_cancel_stops_the_tags_run(repo):
    await with_item(repo, "ciflow: h100")
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot verify", by=repo.maintainer)
    run = await repo.start_ci(["test"], workflow="h100.yml", ref="ciflow/h100/1")
    await pr.comment("@backendbot cancel", by=repo.maintainer)
    assert (run.conclusion, repo.tags) == ("cancelled", {})


async def test_a_cancel_that_a_crash_cuts_short_is_finished(world, repo):
    await with_item(repo, "ciflow: h100")
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot verify", by=repo.maintainer)
    run = await repo.start_ci(["test"], workflow="h100.yml", ref="ciflow/h100/1")
    world.faults.after("POST */cancel", world.crash)
    comment = await pr.comment("@backendbot cancel", by=repo.maintainer)
    await world.start_bot()
    assert (run.conclusion, repo.tags, comment.reactions, pr.replies()) == ("cancelled", {}, ["+1"], [])


async def test_a_missing_permission_is_named(world, repo):
    await with_item(repo, "ciflow: h100")
    world.withhold("contents:write")
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot verify", by=repo.maintainer)
    assert "`contents: write`" in pr.reply()


async def test_verify_does_not_tag_again_when_ci_cannot_be_read(world, repo):
    await with_item(repo, "ciflow: h100")
    pr = await repo.open_pr(KERNEL)
    await pr.comment("@backendbot verify", by=repo.maintainer)
    await repo.start_ci(["test"], workflow="h100.yml", ref="ciflow/h100/1")
    world.requests.clear()
    world.faults.fail("GET */commits/*/status", 403)
    await pr.comment("@backendbot verify", by=repo.maintainer)
    assert "cannot read this commit's CI" in pr.reply()
    assert not [request for request in world.writes if "/git/refs" in request.path]
