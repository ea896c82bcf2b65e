import pytest

from tests.support.code import DOCUMENT, RELEASE_OF_A_COMMIT, RELEASE_WORKFLOW, skipping, with_release_item

THEN = "then: {workflow: wheels.yml, title: '*{sha}*{arch}*', jobs: ['Build | *'], within_minutes: 30}"
BUILT = {"build": "success"}


async def verified(repo, *archs):
    pr = await repo.open_pr(skipping(*archs or ["gfx900"]))
    await pr.comment("@backendbot verify", by=repo.maintainer)
    return pr


@pytest.mark.parametrize("returns_run_id", [True, False])
async def test_verify_dispatches_on_the_branch_and_follows_the_run(world, repo, returns_run_id):
    world.dispatch_returns_run_id = returns_run_id
    await with_release_item(repo, inputs='{family: "{arch}", wheels: true}')
    pr = await verified(repo)
    [run] = repo.dispatches
    assert (run.ref, run.inputs) == (pr.branch, {"family": "gfx900", "wheels": "true"})
    assert pr.item("release").state == "running"
    await run.finish("success", jobs=BUILT)
    assert pr.item("release").state == "passed"
    assert run.url in pr.item("release").text
    assert "started by maintainer" in pr.item("release").text
    await pr.push(skipping("gfx900", "gfx906"))
    assert (pr.item("release").state, len(repo.dispatches)) == ("stale", 1)


@pytest.mark.parametrize("returns_run_id", [True, False])
async def test_each_architecture_gets_a_run_under_the_workflows_own_name(world, repo, returns_run_id):
    world.dispatch_returns_run_id = returns_run_id
    await with_release_item(repo, "archs: {gfx900: gfx900, gfx942: gfx94x, gfx941: gfx94x}")
    pr = await verified(repo, "gfx900", "gfx941", "gfx942")
    runs = {run.inputs["family"]: run for run in repo.dispatches}
    assert (sorted(runs), len(repo.dispatches)) == (["gfx900", "gfx94x"], 2)
    await runs["gfx900"].finish("success", jobs=BUILT)
    assert pr.item("release").state == "running"
    await runs["gfx94x"].finish("failure")
    assert pr.item("release").state == "failed"
    await pr.comment("@backendbot verify rocm", by=repo.maintainer)
    assert [run.inputs["family"] for run in repo.dispatches[2:]] == ["gfx94x"]
    await repo.last_run.finish("success", jobs=BUILT)
    assert pr.item("release").state == "passed"


@pytest.mark.parametrize(
    ("item", "inputs", "archs", "cause"),
    [
        ("archs: {gfx900: gfx900}", '{family: "{arch}"}', ["gfx906"], "`archs` lacks `gfx906`"),
        ("", '{family: "{arch}"}', ["gfx1100"], "would refuse the configured inputs"),
        ("", "{publish: true}", ["gfx900"], "would refuse the configured inputs"),
        ("", '{family: "{arch}"}', [f"gfx103{digit}" for digit in range(7)] + ["gfx900", "gfx906"], "the limit is 8"),
    ],
)
async def test_inputs_are_checked_before_anything_is_sent(world, repo, item, inputs, archs, cause):
    await with_release_item(repo, item, inputs=inputs)
    pr = await verified(repo, *archs)
    assert cause in pr.reply()
    assert cause in pr.item("release").text
    assert not [request for request in world.requests if request.path.endswith("/dispatches")]


async def test_an_input_without_a_default_needs_an_architecture(repo):
    await with_release_item(repo, "when: {paths: build.py}", workflow=RELEASE_WORKFLOW.replace(", default: gfx906", ""))
    pr = await verified(repo, "other")
    assert "needs an architecture" in pr.reply()
    assert not repo.dispatches


async def test_a_dispatched_run_that_times_out_fails_the_item(repo):
    await with_release_item(repo)
    pr = await verified(repo, "gfx900")
    await repo.last_run.finish("cancelled", jobs={"build": "timed_out"})
    assert pr.item("release").state == "failed"
    assert "timed out" in pr.item("release").text


async def test_no_input_comes_from_a_comment(repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    await pr.comment("@backendbot verify release family=gfx906", by=repo.maintainer)
    assert "There is no item" in pr.reply()
    assert repo.dispatches == []


async def test_asking_while_it_runs_or_has_passed_dispatches_nothing_more(repo):
    await with_release_item(repo)
    pr = await verified(repo)
    await pr.comment("@backendbot verify", by=repo.reviewer)
    await repo.last_run.finish("success", jobs=BUILT)
    await pr.comment("@backendbot verify", by=repo.reviewer)
    assert "Nothing to verify" in pr.reply()
    assert len(repo.dispatches) == 1


async def test_two_items_share_one_run(repo):
    second = "checklist:\n  - {id: wheels, text: Wheels build, workflow: release.yml, inputs: {family: '{arch}'}}\n"
    await with_release_item(repo)
    await repo.configure(repo.file(".github/backendbot.yml").decode().replace("checklist:\n", second))
    pr = await verified(repo)
    [run] = repo.dispatches
    await run.finish("success", jobs=BUILT)
    assert [item.state for item in pr.items.values()] == ["passed", "passed"]


@pytest.mark.parametrize(
    ("conclusion", "jobs", "state"), [("success", {"build": "skipped"}, "failed"), ("cancelled", None, "open")]
)
async def test_a_run_that_did_nothing_is_no_pass(repo, conclusion, jobs, state):
    await with_release_item(repo)
    pr = await verified(repo)
    await repo.last_run.finish(conclusion, jobs=jobs)
    assert pr.item("release").state == state


async def test_a_run_of_a_branch_that_moved_proves_nothing(world, repo):
    await with_release_item(repo)
    pr = await repo.open_pr(skipping("gfx900"))
    meant = pr.head
    world.faults.before("POST */dispatches", lambda: pr.push(skipping("gfx900", "gfx906")))
    await pr.comment("@backendbot verify", by=repo.maintainer)
    await repo.last_run.finish("success", jobs=BUILT)
    await pr.reset(meant)
    assert "the branch had moved" in pr.item("release").text
    assert pr.check.conclusion == "action_required"


async def test_a_run_outlasts_a_push_of_documents(repo):
    await with_release_item(repo)
    pr = await verified(repo)
    await pr.push(DOCUMENT)
    assert pr.item("release").state == "running"
    await repo.last_run.finish("success", jobs=BUILT)
    assert "carried over" in pr.item("release").text


async def test_a_follow_on_must_match_and_its_jobs_must_pass(repo):
    await with_release_item(repo, THEN)
    pr = await repo.open_pr(skipping("gfx900"))
    early = await repo.start_run("wheels.yml", f"Wheels {pr.head} gfx900")
    await early.finish("success", jobs={"Build | 3.12": "success"})
    await pr.comment("@backendbot verify", by=repo.maintainer)
    await repo.last_run.finish("success", jobs=BUILT)
    other = await repo.start_run("wheels.yml", f"Wheels {pr.head} gfx906")
    await other.finish("success", jobs={"Build | 3.12": "success"})
    assert "waiting for `wheels.yml`" in pr.item("release").text
    wheels = await repo.start_run("wheels.yml", f"Wheels {pr.head} gfx900")
    await wheels.finish("success", jobs={"Build | 3.12": "success", "Build | 3.13": "skipped"})
    assert pr.item("release").state == "failed"
    await wheels.rerun()
    await wheels.finish("success", jobs={"Build | 3.12": "success", "Build | 3.13": "success"})
    assert pr.item("release").state == "passed"


async def test_a_follow_on_that_never_appears_fails_the_item(world, repo):
    await with_release_item(repo, THEN)
    pr = await verified(repo)
    await repo.last_run.finish("success", jobs=BUILT)
    await world.advance(29 * 60)
    assert pr.item("release").state == "running"
    await world.advance(2 * 60)
    assert pr.item("release").state == "failed"


async def test_a_key_in_the_title_finds_the_run_among_others(world, repo):
    world.dispatch_returns_run_id = False
    await with_release_item(repo, workflow=RELEASE_OF_A_COMMIT, inputs='{family: "{arch}", token: "{key}"}')
    bot = world.github.apps.own.bot
    world.faults.after("POST */dispatches", lambda: repo.start_run("release.yml", "Release", ref="change-1", by=bot))
    pr = await verified(repo)
    await repo.runs[1].finish("success", jobs=BUILT)
    assert pr.item("release").state == "running"
    await repo.runs[0].finish("success", jobs=BUILT)
    assert pr.item("release").state == "passed"


async def test_without_id_or_key_only_a_sole_new_run_of_the_app_counts(world, repo):
    world.dispatch_returns_run_id = False
    await with_release_item(repo)
    bot = world.github.apps.own.bot
    world.faults.after("POST */dispatches", lambda: repo.start_run("release.yml", "Release", ref="change-1", by=bot))
    pr = await verified(repo)
    for run in repo.runs:
        await run.finish("success", jobs=BUILT)
    assert "none is surely this one" in pr.reply()
    assert pr.item("release").state == "open"


async def test_someone_elses_run_is_not_taken_for_ours(world, repo):
    world.dispatch_returns_run_id = False
    await with_release_item(repo)
    world.faults.before("POST */dispatches", lambda: repo.start_run("release.yml", "Theirs", "change-1", by=repo.admin))
    pr = await verified(repo)
    await repo.runs[0].finish("success", jobs=BUILT)
    assert pr.item("release").state == "running"


@pytest.mark.parametrize("moment", ["before", "after"])
async def test_a_crash_mid_dispatch_ends_in_one_run(world, repo, moment):
    await with_release_item(repo)
    if moment == "before":
        world.faults.fail("POST */dispatches", status=502)
    else:
        world.faults.after("POST */dispatches", world.crash)
    pr = await verified(repo)
    await world.restart(crash=True)
    await world.advance(400)
    [run] = repo.dispatches
    await run.finish("success", jobs=BUILT)
    assert pr.item("release").state == "passed"


async def test_a_dispatch_whose_outcome_stays_unknown_is_said_aloud(world, repo):
    await with_release_item(repo)
    world.faults.fail("POST */dispatches", status=502, times=None)
    pr = await verified(repo)
    await world.advance(600)
    assert "cannot tell whether it started" in pr.reply()
    assert pr.item("release").state == "open"


async def test_githubs_refusal_is_passed_on(world, repo):
    await with_release_item(repo)
    world.withhold("actions:write")
    pr = await verified(repo)
    assert "`actions: write`" in pr.reply()
    assert pr.item("release").state == "open"


async def test_a_lost_webhook_delays_the_tick_but_does_not_lose_it(world, repo):
    await with_release_item(repo)
    pr = await verified(repo)
    world.webhooks.hold()
    await repo.last_run.finish("success", jobs=BUILT)
    world.webhooks.drop()
    await world.advance(601)
    assert pr.item("release").state == "passed"


async def test_a_follow_on_that_appears_later_counts_too(repo):
    await with_release_item(repo, "then: {workflow: wheels.yml, title: '* {sha}'}")
    pr = await verified(repo)
    await repo.last_run.finish("success", jobs=BUILT)
    linux = await repo.start_run("wheels.yml", f"Linux {pr.head}")
    await pr.comment("@backendbot refresh")
    await (await repo.start_run("wheels.yml", f"Windows {pr.head}")).finish("failure")
    await linux.finish("success")
    assert pr.item("release").state == "failed"


async def test_a_workflow_that_would_check_out_another_ref_is_not_dispatched(repo):
    workflow = RELEASE_OF_A_COMMIT.replace("ref: {type: string}", "ref: {type: string, default: main}")
    await with_release_item(repo, workflow=workflow)
    pr = await verified(repo)
    assert "set that to `{sha}`" in pr.reply()
    assert repo.dispatches == []


async def test_a_dispatched_run_whose_tests_were_cancelled_proves_no_backend(repo):
    await with_release_item(repo)
    await repo.configure(repo.file(".github/backendbot.yml").decode().replace("builtin_items: false", ""))
    pr = await verified(repo)
    await repo.last_run.finish("cancelled", jobs={"Build gfx900": "success", "Test gfx900": "cancelled"})
    assert "cancelled, which is not a pass" in pr.item("rocm-tests").text
