"""A workflow or script that went unread may hold a backend's jobs, so the other jobs' pass is not enough."""

import pytest

from bot.workflows.documents import MAX_WORKFLOW_BYTES
from bot.workflows.shell.parser import MAX_SCRIPT_CHARS
from tests.support.actions import GPU, cuda_build, cuda_tests, is_only_built, job, passes_its_tests, workflow
from tests.support.code import KERNEL
from tests.support.verdicts import GREEN, RED, cuda, say

BUILDS = {".github/backendbot.yml": "gate: required"} | workflow("ci.yml", {"linux": cuda_build()})
SCRIPT = "cmake -B out -DUSE_CUDA=ON && cmake --build out\n"


def too_large(files):
    return {path: text.ljust(MAX_WORKFLOW_BYTES + 1) for path, text in files.items()}


async def built(repo, files, **details):
    await repo.commit(BUILDS | files)
    pr = await repo.open_pr(KERNEL, **details)
    await pr.run_ci({"linux": GREEN})
    return pr


@pytest.mark.parametrize("cause", ["too large", "past the limit", "not list"])
async def test_an_unread_workflow_holds_the_gate_until_it_is_waived(world, repo, monkeypatch, cause):
    files = workflow("slow.yml", {"suite": cuda_tests()})
    if cause == "past the limit":
        for module in ("bot.workflows.planner", "bot.workflows.reader", "bot.features.ci.rules.unread"):
            monkeypatch.setattr(f"{module}.MAX_WORKFLOWS", 1)
    elif cause == "not list":
        world.github.git.most_tree_entries = 3
    pr = await built(repo, too_large(files) if cause == "too large" else files)
    assert (pr.check.conclusion, cause in pr.check.summary) == ("action_required", True)
    await say(pr, "waive unread-workflows it only builds documents")
    assert pr.check.conclusion == "success"


async def test_an_unread_workflow_that_no_pull_request_starts_holds_nothing(repo):
    pr = await built(repo, too_large(workflow("nightly.yml", {"suite": cuda_tests()}, on="workflow_dispatch")))
    assert pr.check.conclusion == "success"


async def test_the_workflows_of_a_tree_that_is_cut_short_are_listed_apart(world, repo):
    world.github.git.most_tree_entries = 6
    early = {f".early/{number}.txt": "" for number in range(6)}
    pr = await built(repo, early | workflow("slow.yml", {"suite": cuda_tests()}))
    await pr.run_ci({"suite": GREEN}, "slow.yml")
    assert (passes_its_tests(pr), pr.check.conclusion) == (True, "success")


@pytest.mark.parametrize("cause", ["too large", "not list"])
async def test_a_job_with_an_unread_script_holds_the_gate_until_it_passes(world, repo, cause):
    files = {"ci/other.sh": SCRIPT.ljust(MAX_SCRIPT_CHARS + 1) if cause == "too large" else SCRIPT}
    if cause == "not list":
        world.github.git.most_tree_entries = 6
    pr = await built(repo, files | workflow("other.yml", {"other": job({"run": "ci/other.sh"})}))
    run = await pr.run_ci({"other": RED}, "other.yml")
    assert (pr.check.conclusion, cause in pr.check.summary) == ("action_required", True)
    await run.rerun()
    await run.finish(GREEN)
    assert pr.check.conclusion == "success"


async def test_a_script_that_a_later_pull_request_adds_is_read(repo):
    await repo.commit(workflow("ci.yml", {"linux": job({"run": "ci/run"})}))
    earlier = await repo.open_pr(KERNEL)
    await earlier.run_ci({"linux": GREEN})
    pr = await repo.open_pr(KERNEL | {"ci/run": f"#!/bin/sh\n{SCRIPT}"}, by=repo.maintainer)
    await pr.run_ci({"linux": GREEN})
    assert (cuda(earlier).state, is_only_built(pr)) == ("open", True)


async def test_an_outsiders_edit_may_reach_proof_through_an_unread_caller(repo):
    caller = workflow("ci.yml", {"gpu": {"uses": "./.github/workflows/_step.yml"}})
    step = workflow("_step.yml", {"go": job({"run": "ctest"}, runner=GPU)}, on="workflow_call")
    await repo.commit(
        too_large(caller) | step | {".github/backendbot.yml": "checklist: [{id: a, text: A, checks: gpu*}]"}
    )
    pr = await repo.open_pr(
        workflow("_step.yml", {"go": job({"run": "true"})}, on="workflow_call"), by=repo.contributor
    )
    await pr.run_ci({"gpu / go": GREEN})
    assert (pr.item("a").state, "edits a workflow" in pr.item("a").text) == ("open", True)


async def test_reading_workflows_past_its_time_holds_the_gate(world, repo, monkeypatch):
    world.allow("errors")
    monkeypatch.setattr("bot.features.ci.workflow_reader.MAX_CPU_SECONDS", 0)
    pr = await built(repo, {})
    assert (pr.check.conclusion, "waive failed-read" in pr.sticky) == ("action_required", True)
    monkeypatch.undo()
    await world.advance(900)
    assert pr.check.conclusion == "success"


async def test_a_reader_that_was_dropped_is_made_again(repo, monkeypatch):
    monkeypatch.setattr("bot.features.ci.workflow_reader.MAX_READERS", 1)
    pr = await built(repo, {})
    await repo.open_pr(KERNEL | workflow("ci.yml", {"linux": job({"run": "true"})}))
    await say(pr, "refresh")
    assert is_only_built(pr)
