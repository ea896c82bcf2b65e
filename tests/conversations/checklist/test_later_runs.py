"""A result on a commit stands until that job runs again, and carried proof never outweighs a failure."""

import pytest

from tests.support.actions import cuda_build, cuda_tests, job, passes_its_tests, workflow
from tests.support.code import DOCUMENT, KERNEL
from tests.support.verdicts import (
    ALL_SKIPPED,
    DISPATCHABLE,
    EXIT_1,
    GREEN,
    JUST_LABELLED,
    MERGE,
    ON_LABELS,
    ONE_FAILED,
    RED,
    SKIPPED,
    WITH_TRUNK,
    cuda,
    say,
)


@pytest.fixture(autouse=True)
def _replies_may_go_unread(world):
    world.allow("unread")


async def test_a_timeout_stands_when_a_later_run_skips_the_job(repo):
    await repo.commit(workflow("ci.yml", {"small": cuda_tests(), "big": cuda_tests(if_=JUST_LABELLED)}, on=ON_LABELS))
    await repo.configure(MERGE)
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"small": GREEN, "big": "timed_out"})
    assert cuda(pr).state == "failed"
    await pr.run_ci({"small": GREEN, "big": SKIPPED})
    await pr.review()
    await say(pr, "merge")
    assert (cuda(pr).state, pr.merged) == ("failed", False)


async def test_a_hidden_failure_stands_when_a_later_run_skips_the_job(repo):
    await repo.commit(workflow("ci.yml", {"small": cuda_tests(), "big": cuda_tests(if_=JUST_LABELLED)}, on=ON_LABELS))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"small": GREEN, "big": GREEN}, logs={"big": ONE_FAILED})
    assert cuda(pr).state == "open"
    await pr.run_ci({"small": GREEN, "big": SKIPPED})
    assert cuda(pr).state != "passed"


async def test_a_pass_survives_a_later_run_that_skips_the_job(repo):
    jobs = {"lint": job({"run": "ruff check"}), "gpu": cuda_tests(if_=JUST_LABELLED)}
    await repo.commit(workflow("gpu.yml", jobs, on=ON_LABELS))
    pr = await repo.open_pr(KERNEL)
    await say(pr, "verify")
    await pr.run_ci({"lint": GREEN, "gpu": GREEN}, "gpu.yml")
    assert passes_its_tests(pr)
    await pr.add_label("bug")
    await pr.run_ci({"lint": GREEN, "gpu": SKIPPED}, "gpu.yml")
    assert passes_its_tests(pr)


async def test_carried_proof_does_not_outweigh_a_hidden_failure(repo):
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": GREEN})
    await pr.push(DOCUMENT)
    await pr.run_ci({"gpu": GREEN}, logs={"gpu": ONE_FAILED})
    assert cuda(pr).state != "passed"


async def test_a_carried_test_by_hand_does_not_outweigh_an_excused_failure(repo):
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests()}, on=WITH_TRUNK))
    await repo.run_ci({"gpu": RED}, logs={"gpu": ONE_FAILED + EXIT_1})
    pr = await repo.open_pr(KERNEL)
    await say(pr, "tested cuda H100")
    await pr.push(DOCUMENT)
    await pr.run_ci({"gpu": RED}, logs={"gpu": ONE_FAILED + EXIT_1})
    assert cuda(pr).state != "passed"


async def test_a_run_of_verify_that_fails_after_a_push_of_documents_counts(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=DISPATCHABLE))
    pr = await repo.open_pr(KERNEL)
    await say(pr, "verify")
    await say(pr, "tested cuda H100")
    await pr.push(DOCUMENT)
    await repo.dispatches[0].finish(jobs={"gpu": RED})
    await say(pr, "refresh")
    assert cuda(pr).state != "passed"


async def test_a_replaced_run_is_not_called_expired(world, repo):
    await repo.commit(workflow("ci.yml", {"gpu": cuda_tests()}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": GREEN})
    await world.advance(90_000)
    await pr.run_ci({"gpu": GREEN}, logs={"gpu": ALL_SKIPPED})
    assert "no longer keeps" not in cuda(pr).text


async def test_an_edit_to_the_test_script_is_not_documentation(repo):
    gpu = cuda_tests({"run": "bash docs/run_tests.sh"})
    await repo.commit(workflow("ci.yml", {"gpu": gpu}) | {"docs/run_tests.sh": "ctest\n"})
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    await pr.run_ci({"gpu": GREEN})
    await pr.push({"docs/run_tests.sh": "true\n"})
    assert cuda(pr).state != "passed"


async def test_carried_proof_does_not_offer_to_confirm_the_old_commit(repo):
    await repo.commit(workflow("ci.yml", {"linux": cuda_build()}))
    pr = await repo.open_pr(KERNEL)
    old = pr.head
    await pr.run_ci({"linux": GREEN})
    await say(pr, "tested cuda A100", repo.author)
    await pr.push(DOCUMENT)
    assert f"check cuda-tests {old}" not in cuda(pr).text


async def test_a_failed_run_by_hand_does_not_take_back_a_pass(repo):
    await repo.commit(workflow("gpu.yml", {"gpu": cuda_tests()}, on=DISPATCHABLE))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"gpu": GREEN}, "gpu.yml", event="workflow_dispatch", by=repo.maintainer)
    await pr.run_ci({"gpu": RED}, "gpu.yml", event="workflow_dispatch", by=repo.maintainer)
    assert passes_its_tests(pr)


async def test_a_test_by_hand_outlasts_a_push_of_documents_that_ci_builds(repo):
    await repo.commit(workflow("ci.yml", {"linux": cuda_build()}))
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"linux": GREEN})
    await say(pr, "tested cuda H100")
    await pr.push(DOCUMENT)
    await pr.run_ci({"linux": GREEN})
    assert "tested by hand" in cuda(pr).text
