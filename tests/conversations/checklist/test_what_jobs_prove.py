"""A job proves what its definition and its run show, whatever it is called."""

import pytest

from bot.features.ci.evidence import MAX_LOGS_AN_ITEM, SAMPLED_LOGS
from bot.sandbox.driver.runs import CONTINUED
from tests.support.actions import (
    BUILD_STEP,
    GPU,
    TEST_STEP,
    cuda_build,
    cuda_tests,
    is_only_built,
    job,
    passes_its_tests,
    workflow,
)
from tests.support.code import HIP_KERNEL, KERNEL, skipping

GREEN, RED = "success", "failure"
TOLERANT = TEST_STEP | {"continue-on-error": True}


def step_log(*lines, failed=False):
    ending = ["##[error]Process completed with exit code 1."] * failed
    return "\n".join(["##[group]Run ctest --test-dir out", "ctest --test-dir out", "##[endgroup]", *lines, *ending, ""])


def failing(*tests, failed=True):
    lines = [f"FAILED t/test_ops.py::{name} - assert 0" for name in tests]
    return step_log(*lines, f"=== {len(tests)} failed, 9 passed in 1.20s ===", failed=failed)


def log_reads(world):
    return [request for request in world.requests if request.path.endswith("/logs")]


async def test_a_job_tests_by_its_runner_and_steps_though_its_name_says_nothing(repo):
    await repo.commit(workflow("ci.yml", {"linux": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"linux": GREEN})
    assert passes_its_tests(pr)
    assert "judged by its name" not in pr.item("cuda-tests").text
    assert "- CUDA: 1 passed" in pr.sticky


async def test_compiling_the_tests_on_a_hosted_runner_is_a_build(repo):
    step = {"run": "cmake -B out -DGPU_BACKEND=CUDA -DENABLE_TESTS=ON && cmake --build out"}
    await repo.commit(workflow("ci.yml", {"tests": job(step, name="CUDA Release [tests]")}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"CUDA Release [tests]": GREEN})
    assert is_only_built(pr)


async def test_a_failure_inside_another_repositorys_workflow_beats_a_green_roll_up(repo):
    call = {"uses": "other/infra/.github/workflows/job.yml@main", "with": {"runner": GPU, "script": "pytest t/cuda"}}
    await repo.commit(workflow("ci.yml", {"unit-cuda": call, "check-all-cuda-builds": job({"run": "echo ok"})}))
    await repo.configure("gate: required")
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"unit-cuda / linux-job": RED, "check-all-cuda-builds": GREEN})
    assert (pr.item("cuda-tests").state, pr.check.conclusion) == ("failed", "action_required")


async def test_a_failure_of_the_job_that_runs_anothers_artifact_counts(repo):
    build = job({"run": "cmake -B out -DWITH_METAL=ON && cmake --build out"}, runner="macos-14")
    device = job({"uses": "actions/download-artifact@v4"}, {"run": "./unit_tests"}, runner=["self-hosted", "m2"])
    await repo.commit(workflow("ci.yml", {"apple": build, "run-on-device": device | {"needs": "apple"}}))
    pr = await repo.open_pr({"src/add.metal": "kernel void add() {}\n"})
    await pr.run_ci({"apple": GREEN, "run-on-device": RED})
    assert pr.item("mps-tests").state == "failed"


@pytest.mark.parametrize("name", ["test (cuda=off)", "build (no-cuda)", "should-run-cuda-tests", "CodeQL (cuda)"])
async def test_a_name_that_only_mentions_the_backend_proves_nothing(repo, name):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({name: GREEN})
    assert pr.item("cuda-tests").state == "open"


async def test_a_job_without_a_definition_says_that_its_name_was_all_there_was(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.report_status("buildkite: cuda tests", description="120 passed, 3 skipped")
    assert passes_its_tests(pr)
    assert "judged by its name" in pr.item("cuda-tests").text


async def test_the_config_can_state_what_a_job_does(repo):
    await repo.configure("ci: {jobs: [{name: 'farm/*', backend: cuda, level: tested}, {name: cuda test, level: none}]}")
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda test": GREEN})
    assert pr.item("cuda-tests").state == "open"
    await pr.report_status("farm/rack-7")
    assert passes_its_tests(pr)


async def test_a_runs_name_does_not_come_from_the_pull_requests_title(repo):
    jobs = {"test": job({"run": "pytest"})}
    await repo.commit(workflow("ci.yml", jobs, run_name="${{ github.event.pull_request.title }}"))
    await repo.configure("checklist: [{id: named, text: Named, checks: '*CUDA* / test'}]")
    pr = await repo.open_pr(KERNEL, title="Fix CUDA add")
    await pr.run_ci({"test": GREEN, "extra test": GREEN})
    assert (pr.item("cuda-tests").state, pr.item("named").state) == ("open", "open")


@pytest.mark.parametrize("defined", [True, False])
@pytest.mark.parametrize(
    ("steps", "log", "words"),
    [
        ({"Compile": GREEN, "Run the test suite": "skipped"}, "", "did not run its step `Run the test suite`"),
        (None, step_log("=== 14 skipped in 0.31s ==="), "skipped all 14 of its tests"),
        (None, step_log("No tests were found!!!"), "found no test to run"),
        ({"Run the test suite": CONTINUED}, failing("test_a"), "1 test failed (`t/test_ops.py::test_a`)"),
        ({"Run the test suite": CONTINUED}, "Done\n", "a step failed"),
        (None, failing("test_a", failed=False), "1 test failed"),
    ],
)
async def test_a_green_job_that_tested_nothing_or_hid_a_failure_is_no_proof(repo, defined, steps, log, words):
    if defined:
        await repo.commit(workflow("ci.yml", {"cuda-test": cuda_tests(TOLERANT | {"name": "Run the test suite"})}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda-test": GREEN}, logs={"cuda-test": log}, steps={"cuda-test": steps})
    assert pr.item("cuda-tests").state == "open"
    assert words in pr.item("cuda-tests").text


async def test_a_status_that_says_it_skipped_is_no_proof(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.report_status("ci/cuda-tests", description="Build skipped")
    assert "says `Build skipped`" in pr.item("cuda-tests").text
    assert pr.item("cuda-tests").state == "open"


async def test_a_report_that_a_step_published_is_no_job(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"lint": GREEN})
    await pr.report_check("CUDA tests", app="github-actions")
    await pr.comment("@backendbot refresh")
    assert pr.item("cuda-tests").state == "open"


@pytest.mark.parametrize(
    ("own", "state"), [(["test_a"], "passed"), (["test_a", "test_b"], "open"), (["test_b"], "open")]
)
@pytest.mark.parametrize("step_fails", [True, False])
async def test_a_tolerated_failure_passes_only_when_trunk_has_the_same(repo, own, state, step_fails):
    await repo.commit(
        workflow("ci.yml", {"gpu": cuda_tests(TOLERANT)}, on={"push": {"branches": ["main"]}, "pull_request": None})
    )
    await repo.run_ci({"gpu": GREEN}, logs={"gpu": failing("test_a", failed=step_fails)})
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": GREEN}, logs={"gpu": failing(*own, failed=step_fails)})
    assert pr.item("cuda-tests").state == state
    assert ("tolerates that 1 test failed" in pr.item("cuda-tests").text) == (state == "passed")


async def test_an_errand_that_may_fail_does_not_spoil_the_tests(repo):
    upload = {"name": "Send coverage", "uses": "codecov/codecov-action@v4", "continue-on-error": True}
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests(TEST_STEP, upload)}))
    pr = await repo.open_pr(KERNEL)
    steps = {"Compile": GREEN, "Run the suite": GREEN, "Send coverage": CONTINUED}
    await pr.run_ci({"gpu": GREEN}, steps={"gpu": steps})
    assert passes_its_tests(pr)


async def test_logs_are_sampled_and_each_is_read_once(world, repo):
    shards = range(SAMPLED_LOGS + 5)
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests(strategy={"matrix": {"shard": list(shards)}})}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({f"gpu ({shard})": GREEN for shard in shards})
    await world.restart()
    await pr.comment("@backendbot refresh")
    assert passes_its_tests(pr)
    assert len(log_reads(world)) == SAMPLED_LOGS


async def test_a_job_past_the_limit_that_lets_its_tests_fail_is_a_doubt(repo):
    shards = range(MAX_LOGS_AN_ITEM - SAMPLED_LOGS + 1)
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests(TOLERANT, strategy={"matrix": {"shard": list(shards)}})}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({f"gpu ({shard})": GREEN for shard in shards})
    assert pr.item("cuda-tests").state == "open"
    assert "its log was not read" in pr.item("cuda-tests").text


async def test_jobs_whose_logs_were_not_read_do_not_outvote_those_that_skipped_every_test(repo):
    names = [f"cuda test ({shard})" for shard in range(MAX_LOGS_AN_ITEM + 1)]
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci(dict.fromkeys(names, GREEN), logs=dict.fromkeys(names, "=== 3 skipped in 0.1s ===\n"))
    assert pr.item("cuda-tests").state == "open"


@pytest.mark.parametrize("later", [{"cuda test (a100)": "skipped"}, {"cuda test (a100)": "cancelled"}, {}])
async def test_a_failure_stands_when_a_later_run_does_not_repeat_the_job(repo, later):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda build": GREEN, "cuda test (a100)": RED})
    await pr.run_ci({"cuda build": GREEN, **later})
    assert pr.item("cuda-tests").state == "failed"
    await pr.run_ci({"cuda build": GREEN, "cuda test (a100)": GREEN})
    assert passes_its_tests(pr)


async def test_a_failure_stands_when_a_later_attempt_skips_the_job(repo):
    pr = await repo.open_pr(KERNEL)
    run = await pr.run_ci({"cuda test (h100)": GREEN, "cuda test (a100)": RED})
    await run.rerun()
    await run.finish(jobs={"cuda test (a100)": "skipped"})
    assert pr.item("cuda-tests").state == "failed"


async def test_where_two_pull_requests_share_a_branch_the_worst_run_holds(repo):
    await repo.create_branch("release")
    main = await repo.open_pr(KERNEL, branch="fix")
    release = await repo.open_pr(branch="fix", base="release")
    await release.run_ci({"cuda test": RED})
    await main.run_ci({"cuda test": GREEN})
    assert (main.item("cuda-tests").state, release.item("cuda-tests").state) == ("failed", "failed")
    await release.close()
    await main.comment("@backendbot refresh")
    assert main.item("cuda-tests").state == "failed"


async def test_a_new_pull_request_does_not_inherit_the_runs_of_an_old_one(repo):
    await repo.create_branch("release")
    old = await repo.open_pr(KERNEL, branch="fix")
    await old.run_ci({"cuda test": GREEN})
    await old.close()
    new = await repo.open_pr(branch="fix", base="release")
    assert new.item("cuda-tests").state == "open"
    await new.run_ci({"cuda test": GREEN})
    assert passes_its_tests(new)


@pytest.mark.parametrize(("targets", "words"), [("gfx1030;gfx942", ""), ("$TARGETS", "gfx1030 is not confirmed")])
async def test_an_architecture_that_a_script_builds_is_built(repo, targets, words):
    script = {"ci/build.sh": f'cmake -B out -DBACKEND=hip -DGPU_TARGETS="{targets}"\ncmake --build out\n'}
    await repo.commit(workflow("ci.yml", {"build-rocm": job({"run": "bash ci/build.sh"})}) | script | skipping())
    pr = await repo.open_pr(skipping("gfx1030"))
    await pr.run_ci({"build-rocm": GREEN})
    assert is_only_built(pr, "rocm-tests")
    assert words in pr.item("rocm-tests").text
    assert ("not confirmed" in pr.item("rocm-tests").text) == bool(words)


async def test_a_guard_past_every_toolkit_in_ci_says_that_ci_has_one_side(repo):
    await repo.commit(workflow("ci.yml", {"linux": cuda_build(container="nvidia/cuda:12.4.1-devel-ubuntu22.04")}))
    pr = await repo.open_pr({"src/add.cu": "#if CUDART_VERSION >= 14000\nint next;\n#endif\n"})
    await pr.run_ci({"linux": GREEN})
    assert pr.item("cuda-toolkit").state == "open"
    assert "CI has one side only: no CI job builds at or above 14.0" in pr.item("cuda-toolkit").text


async def test_named_checks_do_not_turn_a_build_into_a_test(repo):
    await repo.commit(workflow("ci.yml", {"linux": cuda_build()}))
    await repo.configure("checklist: [{id: cuda-tests, checks: linux}]")
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"linux": GREEN})
    assert is_only_built(pr)


@pytest.mark.parametrize("config", ["", "checklist: [{id: cuda-tests, checks: linux}]"])
async def test_a_job_that_checks_out_another_branch_proves_nothing(repo, config):
    steps = [{"uses": "actions/checkout@v4", "with": {"ref": "nightly"}}, BUILD_STEP, TEST_STEP]
    await repo.commit(workflow("ci.yml", {"linux": {"runs-on": GPU, "steps": steps}}))
    await repo.configure(config)
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"linux": GREEN})
    assert pr.item("cuda-tests").state == "open"


async def test_a_pull_request_target_job_counts_when_it_checks_out_the_head(repo):
    checkout = {"uses": "actions/checkout@v4", "with": {"ref": "${{ github.event.pull_request.head.sha }}"}}
    jobs = {"head": {"runs-on": GPU, "steps": [checkout, BUILD_STEP, TEST_STEP]}, "base": cuda_tests()}
    await repo.commit(workflow("ci.yml", jobs, on="pull_request_target"))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"head": GREEN, "base": RED}, event="pull_request_target")
    assert passes_its_tests(pr)


@pytest.mark.parametrize(("who", "state"), [("contributor", "open"), ("author", "passed")])
@pytest.mark.parametrize("script", ["ctest --test-dir out -R easy\n", "true\n"])
async def test_an_outsiders_edit_to_the_test_script_needs_confirming(repo, who, state, script):
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests({"run": "bash ci/go.sh"})}) | {"ci/go.sh": "ctest\n"})
    pr = await repo.open_pr(KERNEL | {"ci/go.sh": script}, by=getattr(repo, who))
    await pr.run_ci({"gpu": GREEN})
    assert pr.item("cuda-tests").state == state
    if state == "open":
        assert "edits `ci/go.sh`" in pr.item("cuda-tests").text
        await pr.comment(f"@backendbot check cuda-tests {pr.head}", by=repo.maintainer)
    assert passes_its_tests(pr) if "ctest" in script else is_only_built(pr)


async def test_a_workflow_that_does_not_parse_leaves_the_others_working(repo):
    await repo.commit(workflow("ci.yml", {"linux": cuda_tests()}) | {".github/workflows/bad.yml": "on: [\n"})
    pr = await repo.open_pr(KERNEL | HIP_KERNEL)
    await pr.run_ci({"linux": GREEN})
    assert passes_its_tests(pr)


@pytest.mark.parametrize("days", [0, 2])
async def test_proof_stands_when_github_no_longer_keeps_the_run(world, repo, days):
    await repo.commit(workflow("ci.yml", {"linux": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"linux": GREEN})
    await world.advance(days * 86400)
    world.expire_ci()
    if days:
        await pr.report_status("cla")
    await pr.comment("@backendbot refresh")
    assert passes_its_tests(pr)
    await pr.run_ci({"linux": RED})
    assert pr.item("cuda-tests").state == "failed"


@pytest.mark.parametrize("url", ["https://ci.test/2", None])
async def test_a_status_that_was_replaced_has_not_expired(world, repo, url):
    pr = await repo.open_pr(KERNEL)
    await pr.report_status("cuda tests", target_url="https://ci.test/1")
    assert pr.item("cuda-tests").state == "passed"
    await world.advance(2 * 86400)
    await pr.report_status("cuda tests", description="Build skipped", target_url=url)
    assert pr.item("cuda-tests").state == "open"
