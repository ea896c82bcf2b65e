"""Green CI that proves less than it seems to, and odd CI that still counts."""

from dataclasses import replace

import pytest

from bot.github.runs import read_jobs
from bot.model.ci import Outcome
from tests.support.actions import BUILD_STEP, GPU, TEST_STEP, cuda_build, cuda_tests, job, passes_its_tests, workflow
from tests.support.code import KERNEL
from tests.support.verdicts import (
    ALL_SKIPPED,
    ALWAYS_AND_BY_HAND,
    DISPATCHABLE,
    EXIT_1,
    GREEN,
    HAS_LABEL,
    MERGE,
    ON_LABELS,
    ON_TAG,
    ONE_FAILED,
    PLAIN,
    RED,
    SKIPPED,
    WITH_TRUNK,
    cuda,
    say,
)


@pytest.fixture(autouse=True)
def _replies_may_go_unread(world):
    world.allow("unread")


async def test_a_log_that_is_not_uploaded_yet_holds_the_tick_and_the_merge(world, repo):
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests()}))
    await repo.configure("gate: required\n" + MERGE)
    pr = await repo.open_pr(KERNEL)
    await pr.review()
    run = await pr.start_ci(["gpu"])
    await say(pr, "merge")
    world.faults.fail("GET */logs", 404, times=None)
    await run.finish_job("gpu", log=ALL_SKIPPED)
    await run.finish()
    assert (cuda(pr).state == "passed", pr.merged) == (False, False)


@pytest.mark.parametrize("proof", ["ciflow: gpu", "workflow: gpu.yml"])
async def test_a_configured_item_is_not_built_by_a_job_that_builds_nothing(repo, proof):
    jobs = {
        "plan": job({"run": "echo go=0 >> $GITHUB_OUTPUT"}),
        "gpu": cuda_tests(needs="plan", if_="needs.plan.outputs.go == '1'"),
    }
    await repo.commit(workflow("gpu.yml", jobs, on=ON_TAG | ALWAYS_AND_BY_HAND))
    await repo.configure(f"checklist: [{{id: cuda-tests, {proof}}}]")
    pr, results = await repo.open_pr(KERNEL), {"plan": GREEN, "gpu": SKIPPED}
    await say(pr, "verify")
    if proof.startswith("ciflow"):
        await repo.run_ci(results, "gpu.yml", ref=f"ciflow/gpu/{pr.number}")
    else:
        await repo.last_run.finish(jobs=results)
    assert cuda(pr).state == "open"
    assert "skipped, which is not a pass" in cuda(pr).text


@pytest.mark.parametrize("other_run", ["failed by hand", "old base", "push"])
async def test_merge_waits_for_the_pull_requests_own_run(repo, other_run):
    jobs = {"lint": job({"run": "ruff check"}), "test": job({"run": "pytest"}, if_="github.event_name != 'push'")}
    on = ALWAYS_AND_BY_HAND | ({"push": None} if other_run == "push" else {})
    await repo.commit(workflow("ci.yml", jobs, on=on))
    await repo.configure(MERGE)
    await repo.create_branch("old")
    pr = await repo.open_pr(PLAIN, base="old" if other_run == "old base" else "main")
    await pr.report_check("DCO", app="dco")
    if other_run == "failed by hand":
        await pr.run_ci({"lint": GREEN, "test": RED}, event="workflow_dispatch", by=repo.maintainer)
    elif other_run == "push":
        await pr.run_ci({"lint": GREEN, "test": SKIPPED}, event="push")
    else:
        await pr.run_ci({"lint": GREEN, "test": GREEN})
        await pr.edit(base="main")
    await pr.review()
    await say(pr, "merge")
    assert not pr.merged


@pytest.mark.parametrize("route", ["dispatch", "label"])
async def test_a_test_job_that_was_skipped_after_a_failure_holds_a_route(repo, route):
    gate = {"if_": HAS_LABEL} if route == "label" else {}
    jobs = {"prep": job({"run": "make wheel"}, **gate), "gpu": cuda_tests(needs="prep"), "smoke": cuda_tests(**gate)}
    await repo.commit(workflow("gpu.yml", jobs, on=ON_LABELS if gate else DISPATCHABLE))
    pr, results = await repo.open_pr(KERNEL), {"prep": RED, "gpu": SKIPPED, "smoke": GREEN}
    await say(pr, "verify")
    await (pr.run_ci(results, "gpu.yml") if gate else repo.last_run.finish(jobs=results))
    assert cuda(pr).state != "passed"


async def test_a_failed_pull_request_target_job_blocks_though_its_ref_is_unknown(repo):
    checkout = {"uses": "actions/checkout@v4", "with": {"ref": "${{ needs.auth.outputs.sha }}"}}
    auth = job({"id": "pick", "run": "./auth.sh"}, outputs={"sha": "${{ steps.pick.outputs.sha }}"})
    gpu = {"runs-on": GPU, "needs": "auth", "steps": [checkout, BUILD_STEP, TEST_STEP]}
    await repo.commit(
        workflow("gpu.yml", {"auth": auth, "gpu": gpu}, on="pull_request_target")
        | workflow("ci.yml", {"small": cuda_tests()})
    )
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"small": GREEN})
    await pr.run_ci({"auth": GREEN, "gpu": RED}, "gpu.yml", event="pull_request_target")
    assert cuda(pr).state == "failed"


async def test_a_failure_that_allow_excused_lets_through_does_not_open_a_held_item(repo):
    await repo.commit(
        workflow("ci.yml", {"linux": cuda_build()}, on=WITH_TRUNK)
        | workflow("gpu.yml", {"gpu": cuda_tests(if_=HAS_LABEL)}, on=ON_LABELS)
    )
    await repo.configure("checklist: [{id: cuda-tests, allow_excused: true}]")
    logs = {"linux": "src/z.cu:1:1: error: boom\n" + EXIT_1}
    await repo.run_ci({"linux": RED}, logs=logs)
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": SKIPPED}, "gpu.yml")
    await pr.run_ci({"linux": GREEN})
    assert cuda(pr).state == "open"
    await pr.run_ci({"linux": RED}, logs=logs)
    assert cuda(pr).state != "passed"


async def test_a_ciflow_item_heeds_a_hidden_failure_in_the_pull_requests_jobs(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=ON_TAG) | workflow("ci.yml", {"own": cuda_tests()}))
    await repo.configure("checklist: [{id: cuda-tests, ciflow: gpu}]")
    pr = await repo.open_pr(KERNEL)
    await say(pr, "verify")
    await repo.run_ci({"gpu": GREEN}, "gpu.yml", ref=f"ciflow/gpu/{pr.number}")
    await pr.run_ci({"own": GREEN}, logs={"own": ONE_FAILED})
    assert cuda(pr).state != "passed"


async def test_a_tolerated_step_that_ran_no_test_does_not_pass_its_tests(repo):
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests(TEST_STEP | {"continue-on-error": True})}, on=WITH_TRUNK))
    log = "##[group]Run ctest --test-dir out\nctest\n##[endgroup]\nRuntimeError: No CUDA GPUs are available\n" + EXIT_1
    await repo.run_ci({"gpu": GREEN}, logs={"gpu": log})
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": GREEN}, logs={"gpu": log})
    assert not passes_its_tests(pr)


async def test_an_actions_check_that_never_gets_a_run_does_not_block_for_ever(world, repo):
    pr = await repo.open_pr(KERNEL)
    await pr.report_status("buildkite/cuda-tests")
    await pr.report_check("Preview", app="github-actions")
    await world.advance(3600)
    await say(pr, "refresh")
    assert cuda(pr).state == "passed" or "@backendbot" in cuda(pr).text


async def test_a_named_check_may_skip_a_step_that_its_cache_made_needless(repo):
    fetch = {"name": "Build doxygen", "if": "steps.cache.outputs.cache-hit != 'true'", "run": "./get-doxygen.sh"}
    await repo.commit(workflow("ci.yml", {"docs": job(fetch, {"name": "Sphinx", "run": "sphinx-build -W docs out"})}))
    await repo.configure("checklist: [{id: docs, text: Docs, checks: docs}]")
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"docs": GREEN}, steps={"docs": {"Build doxygen": SKIPPED, "Sphinx": GREEN}})
    assert pr.item("docs").state == "passed"


@pytest.mark.parametrize("words", ["120 tests run, 3 skipped, 0 failed.", "All tests passed (3 skipped)"])
async def test_a_status_that_counts_a_few_skipped_tests_is_proof(repo, words):
    pr = await repo.open_pr(KERNEL)
    await pr.report_status("jenkins/cuda-tests", description=words)
    assert passes_its_tests(pr)


@pytest.mark.parametrize("words", ["Build #12 passed: tests skipped", "0 tests run"])
async def test_a_status_that_ran_no_test_is_no_proof(repo, words):
    pr = await repo.open_pr(KERNEL)
    await pr.report_status("jenkins/cuda-tests", description=words)
    assert not passes_its_tests(pr)


async def test_a_test_job_whose_log_never_comes_proves_nothing(world, repo):
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    world.faults.fail("GET */logs", 404, times=None)
    await pr.run_ci({"gpu": GREEN})
    assert cuda(pr).state == "running"
    await world.advance(61)
    assert cuda(pr).state == "open"
    assert "could not read" in cuda(pr).text


@pytest.mark.parametrize("status", [403, 404])
async def test_a_green_job_does_not_pass_while_its_steps_are_refused(world, repo, status):
    world.allow("errors")
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests()}))
    await repo.configure("gate: required")
    pr = await repo.open_pr(KERNEL)
    world.faults.fail("GET */jobs", status, times=None)
    await pr.run_ci({"gpu": GREEN})
    assert (cuda(pr).state, pr.check.conclusion) == ("open", "action_required")
    world.faults.clear()
    await world.advance(900)
    assert passes_its_tests(pr)


async def test_a_green_log_past_its_size_proves_nothing(repo, monkeypatch):
    monkeypatch.setattr("bot.features.ci.evidence.MAX_GREEN_LOG_BYTES", 99)
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": GREEN}, logs={"gpu": "=== 3 passed in 0.1s ===\n".rjust(100)})
    assert (cuda(pr).state, "could not read to its end" in cuda(pr).text) == ("open", True)


async def test_a_list_of_jobs_that_trails_the_runs_end_is_read_again(world, repo, monkeypatch):
    async def trailing(*arguments):
        steps = ((TEST_STEP["name"], Outcome.PENDING),)
        return [replace(one, outcome=Outcome.PENDING, steps=steps) for one in await read_jobs(*arguments)]

    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    with monkeypatch.context() as patch:
        patch.setattr("bot.features.ci.run_jobs.read_jobs", trailing)
        await pr.run_ci({"gpu": GREEN})
    assert cuda(pr).state == "open"
    await world.advance(10)
    assert passes_its_tests(pr)
