import pytest

from tests.support.code import (
    HIP_KERNEL,
    KERNEL,
    RELEASE_OF_A_COMMIT,
    RELEASE_WORKFLOW,
    skipping,
    with_item,
    with_release_item,
)

BY_COMMIT = {"workflow": RELEASE_OF_A_COMMIT, "inputs": '{family: "{arch}", ref: "{sha}"}'}
CALLER = "on: pull_request\njobs: {gpu: {uses: ./.github/workflows/gpu.yml}}\n"
CALLED = "on: workflow_call\njobs: {test: {runs-on: x, steps: [{run: make test}]}}\n"


@pytest.mark.parametrize("delivery", ["in order", "reversed", "push lost"])
async def test_a_command_means_the_head_as_it_stood(world, repo, delivery):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    world.webhooks.hold()
    await pr.comment("@backendbot verify", by=repo.maintainer)
    comment_events = len(world.webhooks.held)
    await pr.push(skipping("gfx906"))
    if delivery == "push lost":
        del world.webhooks.held[comment_events:]
    await world.release(reverse=delivery == "reversed")
    assert f"`@backendbot verify {pr.head}`" in pr.reply()
    assert repo.dispatches == []


async def test_a_command_after_a_push_runs_although_it_arrives_first(world, repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    world.webhooks.hold()
    await pr.push(skipping("gfx906"))
    await pr.comment("@backendbot verify", by=repo.maintainer)
    await world.release(reverse=True)
    assert [run.head_sha for run in repo.dispatches] == [pr.head]


async def test_a_push_in_the_same_second_leaves_the_head_in_doubt(world, repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    await pr.push(skipping("gfx906"))
    world.tick = 0
    world.webhooks.hold()
    await pr.comment("@backendbot verify", by=repo.maintainer)
    await pr.push(skipping("gfx900", "gfx906"))
    await world.release()
    assert pr.head in pr.reply()
    assert repo.dispatches == []


async def test_a_head_that_left_and_came_back_unseen_has_moved(world, repo):
    await with_item(repo, "")
    pr = await repo.open_pr(KERNEL)
    first = pr.head
    world.webhooks.hold()
    await pr.push(HIP_KERNEL)
    world.webhooks.held.clear()
    await pr.comment("@backendbot waive gpu seen it", by=repo.maintainer)
    comment_events = len(world.webhooks.held)
    await pr.reset(first)
    del world.webhooks.held[comment_events:]
    await world.release()
    assert f"`@backendbot waive gpu {first} seen it`" in pr.reply()
    await pr.comment(f"@backendbot waive gpu {first} seen it", by=repo.maintainer)
    assert pr.item("gpu").state == "waived"


async def test_a_tick_means_the_head_as_it_stood(world, repo):
    await with_item(repo, "")
    pr = await repo.open_pr(KERNEL)
    world.webhooks.hold()
    await pr.tick("gpu")
    await pr.push(HIP_KERNEL)
    await world.release()
    assert f"`@backendbot check gpu {pr.head}`" in pr.reply()
    assert not pr.item("gpu").ticked


async def test_an_author_without_write_asks_the_owners_once(repo):
    await with_release_item(repo, "allow_forks: true", top="backends: {rocm: {owners: '@acme/rocm'}}", **BY_COMMIT)
    pr = await repo.open_pr(skipping("gfx900"), by=repo.contributor)
    pr.replies()
    await pr.comment("@backendbot verify", by=repo.outsider)
    assert "You may not" in pr.reply()
    await pr.comment("@backendbot verify")
    assert pr.reply().startswith("@acme/rocm: contributor asks")
    await pr.push(skipping("gfx906"))
    await pr.comment("@backendbot verify")
    assert "@acme" not in pr.reply()
    assert repo.dispatches == []


async def test_a_fork_runs_on_the_base_for_the_full_commit_that_a_writer_names(repo):
    await with_release_item(repo, "allow_forks: true", **BY_COMMIT)
    pr = await repo.open_pr(skipping("gfx900"), by=repo.contributor)
    line = f"@backendbot verify release {pr.head}"
    assert f"`{line}`" in pr.item("release").text
    assert not pr.check.buttons
    for vague in ("@backendbot verify release", line[:-30]):
        await pr.comment(vague, by=repo.maintainer)
        assert f"`{line}`" in pr.reply()
    await pr.comment(line, by=repo.maintainer)
    [run] = repo.dispatches
    assert (run.ref, run.inputs["ref"]) == ("main", pr.head)
    await run.finish("success")
    assert pr.item("release").state == "passed"
    await pr.push(skipping("gfx906"))
    await pr.comment(line, by=repo.maintainer)
    assert "is not the head" in pr.reply()
    assert len(repo.dispatches) == 1


@pytest.mark.parametrize(
    ("item", "workflow", "cause"),
    [("", BY_COMMIT, "`allow_forks` is off"), ("allow_forks: true", {}, "use a `ciflow` item instead")],
)
async def test_a_fork_does_not_run_where_the_item_cannot_take_it(repo, item, workflow, cause):
    await with_release_item(repo, item, **workflow)
    pr = await repo.open_pr(skipping("gfx900"), by=repo.contributor)
    await pr.comment(f"@backendbot verify {pr.head}", by=repo.maintainer)
    reply = pr.reply()
    assert cause in reply
    assert "`@backendbot waive release REASON`" in reply
    assert repo.dispatches == []


async def test_forks_without_id_or_key_take_turns(world, repo):
    world.dispatch_returns_run_id = False
    await with_release_item(repo, "allow_forks: true", **BY_COMMIT)
    pulls = [await repo.open_pr(skipping(arch), by=repo.contributor) for arch in ("gfx900", "gfx906")]
    world.webhooks.hold()
    for pr in pulls:
        await pr.comment(f"@backendbot verify {pr.head}", by=repo.maintainer)
    await world.release()
    for run in repo.dispatches:
        await run.finish("success" if run.inputs["ref"] == pulls[0].head else "failure")
    assert [pr.item("release").state for pr in pulls] == ["passed", "failed"]


async def test_a_run_on_the_base_proves_no_workflow_edit(repo):
    await with_release_item(repo, "allow_forks: true", **BY_COMMIT)
    edit = {".github/workflows/release.yml": RELEASE_OF_A_COMMIT + "# faster\n"}
    pr = await repo.open_pr(skipping("gfx900") | edit, by=repo.contributor)
    await pr.comment(f"@backendbot verify {pr.head}", by=repo.maintainer)
    await repo.last_run.finish("success")
    assert "proves none of this pull request's edits" in pr.item("release").text
    assert pr.check.conclusion == "action_required"


async def test_a_rule_never_puts_a_ci_label_on_a_fork_and_a_writers_does_not_carry(repo):
    await repo.configure("arch_labels: {gfx942: gfx94x}")
    repo.create_label("gfx94x")
    pr = await repo.open_pr(skipping("gfx942"), by=repo.contributor)
    assert pr.labels == {"backend: rocm"}
    assert f"`@backendbot label gfx94x {pr.head}`" in pr.sticky
    await pr.comment("@backendbot label gfx94x", by=repo.maintainer)
    assert pr.head in pr.reply()
    await pr.comment(f"@backendbot label gfx94x {pr.head}", by=repo.maintainer)
    assert "gfx94x" in pr.labels
    await pr.push(KERNEL)
    assert "gfx94x" not in pr.labels


@pytest.mark.parametrize(
    "path", [".github/workflows/ci.yml", ".github/workflows/gpu.yml", ".github/actions/a/action.yml"]
)
async def test_an_outsiders_edit_of_the_proving_workflow_needs_a_writers_word(repo, path):
    await repo.commit({".github/workflows/ci.yml": CALLER, ".github/workflows/gpu.yml": CALLED})
    await with_item(repo, "checks: test")
    pr = await repo.open_pr(KERNEL | {path: "jobs: {test: {steps: [{run: 'true'}]}}\n"}, by=repo.contributor)
    await pr.run_ci({"test": "success"})
    assert (pr.item("gpu").state, pr.check.conclusion) == ("open", "action_required")
    await pr.comment("@backendbot check gpu")
    assert "Only a maintainer" in pr.reply()
    await pr.comment("@backendbot check gpu", by=repo.maintainer)
    assert pr.check.conclusion == "success"
    await pr.push(HIP_KERNEL)
    await pr.run_ci({"test": "success"})
    assert pr.check.conclusion == "action_required"


@pytest.mark.parametrize(("who", "path"), [("author", "ci.yml"), ("contributor", "unrelated.yml")])
async def test_a_writers_edit_or_an_unrelated_one_needs_no_word(repo, who, path):
    await with_item(repo, "checks: test")
    pr = await repo.open_pr(KERNEL | {f".github/workflows/{path}": CALLED}, by=repo.user(who))
    await pr.run_ci({"test": "success"})
    assert pr.item("gpu").state == "passed"


async def test_an_outsiders_edited_workflow_is_dispatched_only_for_a_named_commit(repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900") | {".github/workflows/release.yml": RELEASE_WORKFLOW + "# faster\n"})
    repo.user("author", role="read")
    await pr.comment("@backendbot verify", by=repo.maintainer)
    assert "edits what would run" in pr.reply()
    await pr.comment(f"@backendbot verify {pr.head[:8]}", by=repo.maintainer)
    await repo.last_run.finish("success")
    assert pr.item("release").state == "passed"


async def test_losing_the_database_loses_proof_rather_than_trusting_the_comment(world, repo):
    await with_item(repo, "")
    pr = await repo.open_pr(KERNEL)
    await pr.tick("gpu")
    await world.restart(lose_database=True)
    await pr.edit(title="Add faster")
    assert (pr.item("gpu").state, pr.check.conclusion) == ("open", "action_required")


async def test_an_outsider_cannot_pass_on_a_build_by_deleting_the_tests(repo):
    await repo.commit({".github/workflows/gpu.yml": f"name: CUDA tests\n{CALLER}"})
    pr = await repo.open_pr(KERNEL | {".github/workflows/gpu.yml": None}, by=repo.contributor)
    await pr.run_ci({"cuda build": "success"})
    assert "A maintainer confirms" in pr.item("cuda-tests").text


async def test_a_forks_follow_on_must_be_told_by_its_title(repo):
    await with_release_item(repo, "allow_forks: true\nthen: {workflow: wheels.yml}", **BY_COMMIT)
    pr = await repo.open_pr(skipping("gfx900"), by=repo.contributor)
    await pr.comment(f"@backendbot verify {pr.head}", by=repo.maintainer)
    assert "in `then.title`" in pr.reply()
    assert repo.dispatches == []


async def test_where_any_label_lets_a_fork_run_none_is_added_unasked(repo):
    await repo.commit({".github/workflows/gpu.yml": "on: {pull_request_target: {types: [labeled]}}\njobs: {}\n"})
    repo.create_label("bug")
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    await pr.comment("@backendbot label bug")
    assert "needs write access" in pr.reply()
    assert pr.labels == set()


async def test_an_invalid_config_leaves_no_label_unprotected(repo):
    await repo.configure("commands: {protected_labels: run-gpu}\ngaet: required\n")
    repo.create_label("run-gpu")
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    await pr.comment("@backendbot label run-gpu")
    assert "needs write access" in pr.reply()
