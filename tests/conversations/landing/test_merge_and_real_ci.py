"""Merging where GitHub's lists lag, runs come in twos, and CI has not started yet."""

import pytest

from tests.support.actions import job, workflow
from tests.support.ci_logs import failing, step

CHANGE = {"a.py": "x = 1\n"}
CI = workflow("ci.yml", {"test": job({"run": "pytest"})})


async def approved(repo, config=""):
    await repo.configure(f"merge: {{enabled: true}}\n{config}")
    pr = await repo.open_pr(CHANGE)
    await pr.review()
    return pr


async def merge(pr, flags=""):
    await pr.comment(f"@backendbot merge {flags}", by=pr.github.account("maintainer"))
    return "\n".join(pr.replies())


async def test_it_waits_for_the_workflows_whose_triggers_match(repo):
    await repo.commit(CI | workflow("docs.yml", {"docs": job()}, on={"pull_request": {"paths": ["docs/**"]}}))
    pr = await approved(repo)
    await pr.report_check("DCO", app="dco")
    assert "CI to start (`ci.yml`)" in await merge(pr)
    await pr.run_ci({"test": "success"})
    assert "Merged" in pr.reply()


async def test_a_workflow_that_never_starts_is_named_and_a_writer_can_go_on(world, repo):
    await repo.commit(CI)
    pr = await approved(repo)
    await pr.report_check("DCO", app="dco")
    await merge(pr)
    await world.advance(301)
    assert "`ci.yml` should have run for this change" in pr.reply()
    assert "Merged" in await merge(pr, "-i")


async def test_a_disabled_workflow_is_not_awaited(world, repo):
    await repo.commit(CI | workflow("old.yml", {"old": job()}))
    pr = await approved(repo)
    world.github.actions.workflow(pr.record.repo, "old.yml").state = "disabled_manually"
    await pr.run_ci({"test": "success"})
    assert "Merged" in await merge(pr)


async def test_a_job_whose_run_is_not_listed_yet_holds_the_merge(world, repo):
    pr = await approved(repo)
    await pr.run_ci({"triage": "success"}, "triage.yml", event="pull_request_target")
    await world.advance(60)
    world.faults.run_list_lag = 40
    unreadable = world.faults.fail("GET */actions/runs/*[0-9]", 404, times=None)
    run = await pr.start_ci(["test"])
    await run.finish_job("test")
    assert "GitHub to list the runs" in await merge(pr)
    await world.advance(60)
    assert not pr.merged
    unreadable.remaining = 0
    await run.finish()
    assert "Merged" in pr.reply()


async def test_a_run_that_is_not_listed_yet_is_found_through_its_jobs(world, repo):
    pr = await approved(repo)
    world.faults.run_list_lag = 40
    run = await pr.run_ci({"test": "failure"})
    await pr.comment("@backendbot rerun failed", by=repo.maintainer)
    assert run.attempt == 2
    assert "CI to finish" in await merge(pr)


async def test_a_cancelled_twin_does_not_hide_the_run_that_passed(repo):
    pr = await approved(repo)
    await (await pr.start_twins(["test"])).finish("success")
    assert "Merged" in await merge(pr)


@pytest.mark.parametrize(
    ("ending", "annotation", "merged"),
    [("failure", "", False), ("cancelled", "exceeded the maximum execution time", False), ("cancelled", "", True)],
)
async def test_a_cancelled_twins_later_failure_stands(repo, ending, annotation, merged):
    pr = await approved(repo)
    first, second = await pr.start_ci(["test"]), await pr.start_ci(["test"])
    await first.finish("success")
    await second.finish_job("test", ending, annotations=[annotation or "The operation was canceled."])
    await second.finish("cancelled")
    assert ("1 new failure" in await merge(pr), pr.merged) == (not merged, merged)


async def test_a_passing_report_replaces_a_failed_one(repo):
    pr = await approved(repo)
    await pr.run_ci({"test": "failure"})
    await pr.report_check("Test report", "failure", app="github-actions")
    await pr.run_ci({"test": "success"})
    assert "Test report" in await merge(pr)
    await pr.report_check("Test report", "success", app="github-actions")
    assert "Merged" in await merge(pr)


@pytest.mark.parametrize(("config", "merged"), [("ci: {unstable: [old-queue]}", True), ("", False)])
async def test_an_unstable_status_that_never_ends_is_not_awaited(repo, config, merged):
    pr = await approved(repo, config)
    await pr.report_status("old-queue", "pending")
    await pr.run_ci({"test": "success"})
    await merge(pr)
    assert pr.merged == merged


@pytest.mark.parametrize(("starter", "merged"), [("maintainer", True), ("github-actions", False)])
async def test_a_failed_dispatch_blocks_unless_a_person_started_it(world, repo, starter, merged):
    pr = await approved(repo)
    by = repo.maintainer if merged else world.github.apps.named(starter).bot
    await pr.run_ci({"test": "success"})
    await pr.run_ci({"bench": "failure"}, "bench.yml", event="workflow_dispatch", by=by)
    await merge(pr)
    assert pr.merged == merged


@pytest.mark.parametrize(
    ("last_step", "lint", "merged"),
    [("./summary.sh", "success", True), ("./summary.sh", "failure", False), ("pytest e2e", "success", False)],
)
async def test_a_roll_up_follows_the_jobs_that_it_needs(repo, last_step, lint, merged):
    jobs = {"test": job({"run": "pytest"}), "lint": job({"run": "ruff check"})}
    jobs["result"] = job({"run": last_step}, needs=list(jobs), if_="always()")
    await repo.commit(workflow("ci.yml", jobs, on={"push": {"branches": ["main"]}, "pull_request": None}))
    await repo.configure("merge: {enabled: true}")
    logs = {"test": "FAILED t/test_a.py::test_a - assert 0\n##[error]Process completed with exit code 1.\n"}
    await repo.run_ci({"test": "failure", "lint": "success", "result": "failure"}, logs=logs)
    pr = await repo.open_pr(CHANGE)
    await pr.review()
    await pr.run_ci({"test": "failure", "lint": lint, "result": "failure"}, logs=logs)
    assert ("follows a job that it needs" in pr.sticky) == merged
    await merge(pr)
    assert pr.merged == merged


@pytest.mark.parametrize(
    ("name", "log", "excused"),
    [
        ("all jobs passed", step("test: failure"), True),
        ("all jobs passed", None, False),
        ("quality gate", step("ValueError: the wheel grew by 40 MB"), False),
        ("wheel size", step("test: failure"), False),
    ],
    ids=["by its name", "no log", "its own error", "another name"],
)
async def test_a_job_with_an_unread_script_is_a_roll_up_by_its_name_and_log(repo, name, log, excused):
    jobs = {
        "test": job({"run": "pytest"}),
        "last": job({"run": "./ci/run.sh"}, name=name, needs="test", if_="always()"),
    }
    await repo.commit(workflow("ci.yml", jobs, on={"push": {"branches": ["main"]}, "pull_request": None}))
    await repo.run_ci({"test": "failure"}, logs={"test": failing("test_a")})
    pr = await repo.open_pr(CHANGE)
    await pr.run_ci({"test": "failure", name: "failure"}, logs={"test": failing("test_a"), name: log})
    assert ("new failure" not in pr.sticky) == excused
