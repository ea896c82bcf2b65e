"""`verify` offers only a run that is safe and can help, and starts it once."""

import pytest

from tests.support.actions import TEST_STEP, cuda_build, cuda_tests, job, workflow
from tests.support.code import HIP_KERNEL, KERNEL, skipping
from tests.support.verdicts import (
    ALWAYS_AND_BY_HAND,
    DISPATCHABLE,
    GREEN,
    HAS_LABEL,
    ON_LABELS,
    SKIPPED,
    UPLOAD,
    cuda,
    say,
)


@pytest.fixture(autouse=True)
def _replies_may_go_unread(world):
    world.allow("unread")


@pytest.mark.parametrize("who", ["author", "contributor"])
async def test_a_label_is_judged_by_the_trunks_pull_request_target_workflows(repo, who):
    on = {"pull_request_target": {"types": ["labeled"]}}
    await repo.commit(
        workflow("gpu.yml", {"gpu": cuda_tests(if_=HAS_LABEL)}, on=ON_LABELS)
        | workflow("ship.yml", {"ship": job(UPLOAD, if_=HAS_LABEL)}, on=on)
    )
    harmless = workflow("ship.yml", {"ship": job({"run": "echo hi"}, if_=HAS_LABEL)}, on=on)
    pr = await repo.open_pr(KERNEL | harmless, by=getattr(repo, who))
    await say(pr, f"verify cuda {pr.head}")
    assert "run-gpu" not in pr.labels


@pytest.mark.parametrize("how", ["the pull request deletes it", "the base lacks it"])
async def test_a_dispatch_is_judged_by_the_trunks_workflow_run_workflows(repo, how):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=DISPATCHABLE))
    await repo.create_branch("release")
    on = {"workflow_run": {"workflows": ["gpu"], "types": ["completed"]}}
    await repo.commit(workflow("ship.yml", {"ship": job(UPLOAD)}, on=on))
    if how == "the base lacks it":
        pr = await repo.open_pr(KERNEL, base="release")
    else:
        pr = await repo.open_pr(KERNEL | {".github/workflows/ship.yml": None})
    await say(pr, "verify")
    assert not repo.dispatches


async def test_a_disabled_workflow_is_not_offered(world, repo):
    await repo.commit(
        workflow("gpu.yml", {"gpu": cuda_tests()}, on=ALWAYS_AND_BY_HAND) | workflow("ci.yml", {"linux": cuda_build()})
    )
    pr = await repo.open_pr(KERNEL)
    world.github.actions.workflow(pr.record.repo, "gpu.yml").state = "disabled_manually"
    await pr.run_ci({"linux": GREEN})
    await world.advance(301)
    assert "@backendbot verify" not in cuda(pr).text


async def test_a_route_that_cannot_cover_the_architecture_is_not_offered(repo):
    build = {"run": "cmake -B out -DUSE_ROCM=ON -DGPU_TARGETS=gfx942 && cmake --build out"}
    amd = job(build, TEST_STEP, runner="linux.rocm.gpu.mi300")
    await repo.commit(workflow("gpu.yml", {"amd": amd}, on=ALWAYS_AND_BY_HAND) | skipping())
    pr = await repo.open_pr(skipping("gfx1030"))
    await pr.run_ci({"amd": GREEN}, "gpu.yml")
    assert "no CI job builds or tests gfx1030" in pr.item("rocm-tests").text
    assert "@backendbot verify" not in pr.item("rocm-tests").text


async def test_a_run_under_way_for_one_backend_serves_another(repo):
    build = {"run": "cmake -B out -DUSE_ROCM=ON && cmake --build out"}
    amd = job(build, TEST_STEP, runner="linux.rocm.gpu.mi300", needs="prep")
    jobs = {"prep": job({"run": "echo"}), "nv": cuda_tests(needs="prep"), "amd": amd}
    await repo.commit(workflow("gpu.yml", jobs, on=DISPATCHABLE))
    pr = await repo.open_pr(KERNEL | HIP_KERNEL)
    await say(pr, "verify cuda")
    await say(pr, "verify rocm")
    assert len(repo.dispatches) == 1


async def test_a_cancelled_run_of_verify_can_be_started_again(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=DISPATCHABLE))
    pr = await repo.open_pr(KERNEL)
    await say(pr, "verify")
    await repo.last_run.finish(jobs={"gpu": "cancelled"})
    assert "@backendbot rerun" in cuda(pr).text or "@backendbot verify" in cuda(pr).text


@pytest.mark.parametrize("held_by", ["draft", "label"])
async def test_a_job_that_was_held_when_ci_ran_says_to_push_again(repo, held_by):
    condition = HAS_LABEL if held_by == "label" else "${{ !github.event.pull_request.draft }}"
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests(if_=condition)}))
    pr = await repo.open_pr(KERNEL, draft=held_by == "draft")
    await pr.run_ci({"gpu": SKIPPED}, "gpu.yml")
    await (pr.ready() if held_by == "draft" else pr.add_label("run-gpu"))
    assert "push" in cuda(pr).text or "reopen" in cuda(pr).text
