"""The summary does not look better than CI is, and does not stay behind it."""

import pytest

from tests.support.ci_logs import failing, step
from tests.support.code import RELEASE_OF_A_COMMIT, skipping, with_release_item
from tests.support.summaries import KERNEL, PLAIN, entry, headline


async def fail(place, *tests, job="cuda / test", **details):
    return await place.run_ci({job: "failure"}, logs={job: failing(*tests)}, **details)


async def test_cancelled_and_unapproved_ci_is_not_no_failures(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"lint": "success"}, "lint.yml")
    await pr.run_ci({}, conclusion="action_required")
    assert headline(pr) == "No failures so far, 1 awaiting approval"
    await pr.run_ci({"cuda / test": "cancelled"})
    assert headline(pr) == "1 cancelled"


async def test_a_run_cancelled_between_its_jobs(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda / build": "success"}, conclusion="cancelled")
    assert headline(pr) == "1 cancelled"


async def test_a_signed_cla_alone_is_not_ci(repo):
    await repo.configure("people: {cla_check: EasyCLA}")
    pr = await repo.open_pr(KERNEL)
    await pr.report_status("EasyCLA")
    assert headline(pr) == "no results yet"


@pytest.mark.parametrize("skipped", ["cuda / test (a, 1, 2)", "cuda / test", "cuda", "cuda / test (${{ matrix.x }})"])
async def test_a_later_run_that_skips_the_job_does_not_hide_its_failure(repo, skipped):
    pr = await repo.open_pr(PLAIN)
    first = await fail(pr, "test_a", job="cuda / test (a, 1, 2)")
    await pr.run_ci({"read labels": "success", skipped: "skipped"})
    assert headline(pr) == "1 new failure"
    await first.rerun()
    await first.finish("success")
    assert headline(pr) == "1 flaky"


async def test_a_later_run_that_passes_the_job_replaces_it(repo):
    pr = await repo.open_pr(KERNEL)
    await fail(pr, "test_a")
    await pr.run_ci({"cuda / test": "success", "cuda": "skipped"})
    await pr.run_ci({"read labels": "success", "cuda / test": "skipped"})
    assert headline(pr) == "No failures"


async def test_a_push_of_another_ref_does_not_hide_a_failure(repo):
    pr = await repo.open_pr(PLAIN)
    for ref in ("one", "other"):
        await repo.set_ref(f"refs/heads/{ref}", pr.head)
    await fail(repo, "test_a", ref="one")
    await repo.run_ci({"cuda / test": "success"}, ref="other")
    assert headline(pr) == "1 new failure"


@pytest.mark.parametrize(
    ("job", "details", "shown"),
    [
        ("test", {"name": "CI for Fix the unstable reduction"}, "1 new failure"),
        ("build (debian:unstable)", {}, "1 new failure"),
        ("test-unstable-sort", {}, "1 new failure"),
        ("test", {"workflow": "unstable-periodic.yml"}, "1 unstable"),
    ],
)
async def test_the_word_unstable_in_another_sense(repo, job, details, shown):
    pr = await repo.open_pr(PLAIN)
    await fail(pr, "test_a", job=job, **details)
    assert headline(pr) == shown


async def test_a_job_that_hangs_after_a_known_failure_is_new(repo):
    await fail(repo, "test_a")
    pr = await repo.open_pr(PLAIN)
    log = step("FAILED test_ops.py::test_a", "##[error]The operation was canceled.", failed=False)
    await pr.run_ci({"cuda / test": "timed_out"}, logs={"cuda / test": log})
    assert "timed out" in entry(pr, "New failure")


@pytest.mark.parametrize(
    "why",
    [
        "The deployment was rejected or didn't satisfy other protection rules.",
        "Error when evaluating 'runs-on' for job",
    ],
)
async def test_a_job_that_was_refused_or_is_invalid_is_not_infrastructure(repo, why):
    pr = await repo.open_pr(PLAIN)
    run = await pr.start_ci(["gpu"])
    await run.finish_job("gpu", "failure", runner=None, annotations=[why])
    await run.finish()
    assert why[:20] in entry(pr, "New failure")


@pytest.mark.parametrize("status", [404, 403])
async def test_a_log_that_comes_after_the_verdict_is_read_unasked(repo, world, status):
    pr = await repo.open_pr(PLAIN)
    world.faults.fail("GET */logs", status, times=None)
    await fail(pr, "test_a")
    assert "test_a" not in pr.sticky
    world.faults.clear()
    await world.advance(180)
    assert "test_a" in entry(pr, "New failure")


@pytest.mark.parametrize(("conclusion", "shown"), [("failure", "1 broken trunk"), ("success", "1 new failure")])
async def test_trunks_run_ends_after_the_pull_requests(repo, conclusion, shown):
    if conclusion == "success":
        await fail(repo, "test_a")
        await repo.commit({"a.txt": "the fix"})
    on_trunk = await repo.start_ci(["cuda / test"])
    pr = await repo.open_pr(PLAIN)
    await fail(pr, "test_a")
    assert headline(pr) != shown
    await on_trunk.finish(conclusion, logs={"cuda / test": failing("test_a")})
    assert headline(pr) == shown


async def test_a_status_that_stays_pending_does_not_hold_back_the_workflows_results(repo):
    pr = await repo.open_pr(PLAIN)
    await pr.report_status("internal review", "pending")
    run = await pr.start_ci(["one", "two", "three"])
    await run.finish_job("one", "failure")
    await run.finish(jobs={"two": "failure"})
    assert headline(pr) == "2 new failures, 1 pending"


async def test_a_tick_and_a_summary_written_at_once_both_survive(repo, world):
    await repo.configure("checklist: [{id: docs, text: Read the docs}]")
    pr = await repo.open_pr(KERNEL)
    world.faults.before("PATCH */issues/comments/*", lambda *_: pr.tick("docs", by=repo.maintainer))
    await fail(pr, "test_a")
    assert (pr.item("docs").state, headline(pr)) == ("passed", "1 new failure")


async def test_reverting_a_forward_fix_fixes_nothing(repo):
    pr = await repo.open_pr(KERNEL, title='Revert "Forward fix of #7 (#8)"')
    assert pr.sticky.endswith("This reverts #8")


async def test_a_label_added_by_command_tells_its_owners(repo):
    await repo.configure("people: {owners: {'oncall: *': ['@acme/oncall']}}")
    repo.create_label("oncall: gpu")
    pr = await repo.open_pr(KERNEL)
    await pr.comment('@backendbot label "oncall: gpu"')
    assert pr.reply().startswith("cc @acme/oncall")


async def test_a_dispatch_replaces_only_one_of_the_same_title(repo):
    pr = await repo.open_pr(KERNEL)
    for title, conclusion in [("gfx900", "failure"), ("gfx906", "success")]:
        await pr.run_ci({"build": conclusion}, event="workflow_dispatch", title=title)
    assert headline(pr) == "1 new failure"
    await pr.run_ci({"build": "success"}, event="workflow_dispatch", title="gfx900")
    assert headline(pr) == "No failures"


async def test_verifying_again_replaces_the_run_that_failed(repo):
    await with_release_item(repo, workflow=RELEASE_OF_A_COMMIT, inputs='{family: "{arch}", token: "{key}"}')
    pr = await repo.open_pr(skipping("gfx900"))
    for conclusion, shown in [("failure", "1 new failure"), ("success", "No failures")]:
        await pr.comment("@backendbot verify", by=repo.maintainer)
        await repo.last_run.finish(conclusion)
        assert headline(pr) == shown


async def test_a_job_is_listed_under_its_backend_and_not_its_host(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda-x86-build": "success", "test (default, 1, 2, linux.rocm.gpu)": "success"})
    assert "- CUDA: 1 passed\n- ROCm: 1 passed" in pr.sticky


async def test_a_server_without_actions_still_has_outside_ci(repo, world):
    world.faults.fail("GET */actions/runs", 404, times=None)
    pr = await repo.open_pr(KERNEL)
    await pr.report_status("cuda test")
    assert (headline(pr), pr.item("cuda-tests").state) == ("No failures", "passed")
    world.faults.fail("GET */actions/runs/*", 404, times=None)
    await pr.run_ci({"lint": "success"})
    await pr.comment("@backendbot refresh")
    assert headline(pr) == "could not be read in full"
