from tests.support.code import DOCUMENT, KERNEL, skipping, with_release_item


async def test_an_advisory_check_is_neutral_while_items_are_open_on_every_head(repo):
    pr = await repo.open_pr(KERNEL)
    assert (pr.check.conclusion, pr.check.title) == ("neutral", "CUDA: 1 of 1 check still open")
    await pr.push(DOCUMENT)
    assert pr.check.conclusion == "neutral"
    await pr.run_ci({"cuda test": "success"})
    assert pr.check.conclusion == "success"


async def test_a_required_check_follows_the_proof(repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    waiting = pr.check
    assert waiting.conclusion == "action_required"
    await pr.comment("@backendbot verify", by=repo.maintainer)
    assert pr.check.status == "in_progress"
    assert pr.check.id != waiting.id
    await repo.last_run.finish("success", jobs={"build": "success"})
    assert (pr.check.conclusion, len(pr.checks)) == ("success", 2)


async def test_suggestions_do_not_hold_a_required_check(repo):
    await repo.configure("gate: required")
    pr = await repo.open_pr({"src/util.py": "x = 1\n"}, title="Prepare for ROCm")
    assert pr.item("rocm-tests").state == "open"
    assert pr.check.conclusion == "success"


async def test_the_verify_button_starts_the_run(repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    await pr.press("Verify", by=repo.maintainer)
    assert len(repo.dispatches) == 1


async def test_the_button_of_an_old_head_starts_nothing(repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    old = pr.check
    await pr.push(skipping("gfx906"))
    await pr.press("Verify", by=repo.maintainer, check=old)
    assert f"verify {pr.head}" in pr.reply()
    assert repo.dispatches == []


async def test_pull_requests_that_share_a_head_get_the_worst_verdict(world, repo):
    await repo.configure("gate: required\nchecklist: [{id: backport, text: Is on main, when: {base: 'release/*'}}]")
    await repo.create_branch("release/2.5")
    easy = await repo.open_pr({"src/util.py": "x = 1\n"})
    assert easy.check.conclusion == "success"
    hard = await repo.open_pr(branch=easy.branch, base="release/2.5")
    assert easy.check.conclusion == "action_required"
    world.requests.clear()
    await easy.edit(title="Another title")
    assert world.writes == []
    await hard.close()
    assert easy.check.conclusion == "success"


async def test_a_merge_group_gets_its_pull_requests_verdict(repo):
    await repo.configure("gate: required")
    pr = await repo.open_pr(KERNEL)
    group = await pr.merge_group()
    assert group.check.conclusion == "action_required"
    await pr.run_ci({"cuda test": "success"})
    assert group.check.conclusion == "success"


async def test_ci_that_cannot_be_read_passes_nothing(world, repo):
    world.allow("errors")
    await repo.configure("gate: required")
    pr = await repo.open_pr(KERNEL)
    world.faults.fail("GET */status", times=None)
    await pr.run_ci({"cuda test": "success"})
    assert "could not be read" in pr.item("cuda-tests").text
    assert pr.check.conclusion == "action_required"
    world.faults.clear()
    await world.advance(600)
    assert pr.check.conclusion == "success"
