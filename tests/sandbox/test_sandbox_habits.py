"""Habits of GitHub that a simple mock would not have."""

import pytest

from bot.sandbox.driver.landing import open_ghstack

NAMED = "name: CI\nrun-name: ${{ github.event.pull_request.title }}\non: pull_request\n"


async def jobs_of(api, run):
    return (await api.get(f"actions/runs/{run.id}/jobs"))["jobs"]


async def test_a_run_is_named_by_its_run_name(api, repo):
    await repo.commit({".github/workflows/ci.yml": NAMED})
    pr = await repo.open_pr({"a": "a"}, "Fix CUDA add")
    named, plain = await pr.start_ci(), await pr.start_ci(workflow="lint.yml", title="Fix CUDA add")
    assert [(await api.get(f"actions/runs/{run.id}"))["name"] for run in (named, plain)] == ["Fix CUDA add", "lint"]
    assert (await api.get("actions/workflows/ci.yml"))["name"] == "CI"


async def test_a_job_past_its_limit_is_cancelled_and_only_its_annotation_says_why(api, repo):
    run = await repo.run_ci({"test": "timed_out"})
    (job,) = await jobs_of(api, run)
    assert (job["conclusion"], run.conclusion) == ("cancelled", "cancelled")
    assert "maximum execution time" in (await api.get(f"check-runs/{job['id']}/annotations"))[0]["message"]


async def test_a_step_that_may_fail_shows_as_a_success_with_an_annotation(api, repo):
    run = await repo.run_ci({"test": "success"}, steps={"test": {"Build": "skipped", "Test": "continue-on-error"}})
    (job,) = await jobs_of(api, run)
    assert [step["conclusion"] for step in job["steps"]] == ["skipped", "success"]
    assert "exit code 1" in (await api.get(f"check-runs/{job['id']}/annotations"))[0]["message"]


async def test_a_job_has_labels_from_its_start_and_a_long_name_is_cut(api, repo):
    long = f"test ({'x' * 100})"
    run = await repo.start_ci([long, "lint"], labels={long: ["self-hosted", "gpu"]})
    assert [job["labels"] for job in await jobs_of(api, run)] == [["self-hosted", "gpu"], []]
    await run.finish_job(long)
    await run.finish_job("lint", runner="ubuntu-latest")
    cut, lint = await jobs_of(api, run)
    assert (cut["name"], cut["labels"]) == (long[:97] + "...", ["self-hosted", "gpu"])
    assert lint["labels"] == ["ubuntu-latest"]
    assert (await api.get(f"check-runs/{cut['id']}"))["name"] == cut["name"]


async def test_base_sha_does_not_follow_a_force_push(api, repo):
    start = repo.sha()
    dropped = await repo.commit({"dropped": "x"})
    pr = await repo.open_pr({"a": "a"})
    await repo.create_branch("main", start)
    assert (await api.get(f"pulls/{pr.number}"))["base"]["sha"] == dropped


async def test_a_filtered_run_list_can_lag(api, repo, sandbox):
    sandbox.faults.run_list_lag = 30
    await repo.start_ci(["test"])
    paths = f"actions/runs?head_sha={repo.sha()}", "actions/runs", "commits/main/check-runs"
    assert [(await api.get(path))["total_count"] for path in paths] == [0, 1, 1]
    await sandbox.advance(30)
    assert (await api.get(paths[0]))["total_count"] == 1


async def test_reads_can_trail_their_webhooks(api, repo, sandbox):
    sandbox.faults.read_lag = 10
    pr = await repo.open_pr({"a": "a"})
    assert await api.status("GET", "pulls/1") == 404
    await sandbox.advance(10)
    old, new = pr.head, await pr.push({"b": "b"})
    await pr.comment("Done")
    await pr.review()
    lists = "pulls/1/files", "issues/1/comments", "pulls/1/reviews"
    for head, lengths in ((old, [1, 0, 0]), (new, [2, 1, 1])):
        assert (await api.get("pulls/1"))["head"]["sha"] == head
        assert [len(await api.get(path)) for path in lists] == lengths
        await sandbox.advance(10)


async def test_a_check_that_a_workflow_creates_joins_the_first_suite(api, repo):
    first = await repo.run_ci({"lint": "success"}, "lint.yml")
    await repo.start_ci(["test"])
    await repo.report_check("Test report", "failure", app="github-actions")
    (report,) = (await api.get("commits/main/check-runs?check_name=Test%20report"))["check_runs"]
    assert report["check_suite"]["id"] == (await api.get(f"actions/runs/{first.id}"))["check_suite_id"]
    assert [job["name"] for job in await jobs_of(api, first)] == ["lint"]


async def test_the_cancelled_twin_has_the_higher_id(repo):
    kept = await repo.start_twins(["test"])
    assert (kept.status, repo.last_run.conclusion, kept.id < repo.last_run.id) == ("in_progress", "cancelled", True)


@pytest.mark.parametrize("at_once", [False, True])
async def test_checks_runs_and_statuses_expire_with_the_logs(api, repo, sandbox, at_once):
    job = (await repo.run_ci({"test": "failure"})).jobs["test"]
    await repo.report_check("outside")
    await repo.report_status("jenkins")
    paths = "actions/runs", "commits/main/check-runs", "commits/main/status"
    await sandbox.advance(89 * 86400)
    api.renew_token()
    assert [(await api.get(path))["total_count"] for path in paths] == [1, 2, 1]
    if at_once:
        sandbox.expire_ci()
    else:
        await sandbox.advance(86400)
        api.renew_token()
    assert [(await api.get(path))["total_count"] for path in paths] == [0, 0, 0]
    assert await api.status("GET", f"actions/jobs/{job.id}/logs") == 410


async def test_rerun_leaves_the_suite_queued_until_a_check_run_is_created(api, repo):
    pr = await repo.open_pr({"a": "a"})
    for _ in range(2):
        await api("POST", "check-runs", {"name": "backendbot", "head_sha": pr.head, "conclusion": "success"})
        assert (await api.get(f"commits/{pr.head}/check-suites"))["check_suites"][0]["status"] == "completed"
        await pr.rerequest()
        assert (await api.get(f"commits/{pr.head}/check-suites"))["check_suites"][0]["status"] == "queued"


async def test_graphql_reports_its_rate_limit_under_a_200(api, sandbox):
    sandbox.faults.limit_graphql()
    reply = await api("POST", "/graphql", {"query": "{ viewer { login } }"})
    assert (reply.status, reply.data["errors"][0]["type"]) == (200, "RATE_LIMIT")


async def test_a_new_token_can_be_refused_for_a_moment(api, sandbox):
    sandbox.faults.token_lag = 3
    api.renew_token()
    assert await api.status("GET", "labels") == 401
    await sandbox.advance(3)
    assert await api.status("GET", "labels") == 200


async def test_a_direct_ghstack_has_no_base_branches(repo):
    lower, upper = await open_ghstack(repo, {"One": {"a": "a"}, "Two": {"b": "b"}}, direct=True)
    assert (lower.base, upper.base, len(upper.record.files)) == ("main", lower.branch, 1)
    assert not [name for name in repo.branches if name.endswith("/base")]
