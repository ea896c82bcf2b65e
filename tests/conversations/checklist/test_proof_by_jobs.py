import pytest

from tests.support.code import DOCUMENT, HIP_KERNEL, KERNEL, skipping, with_item

GUARDED = "#if CUDART_VERSION >= 12030\nint multicast;\n#endif\n"


async def test_a_backends_jobs_tick_its_item_and_no_other(repo):
    pr = await repo.open_pr(KERNEL | HIP_KERNEL)
    await pr.run_ci({"linux-cuda12.4 / build": "success", "linux-cuda12.4 / test (1, 2)": "success", "lint": "success"})
    assert pr.item("cuda-tests").state == "passed"
    assert "passes its tests" in pr.item("cuda-tests").text
    assert pr.item("rocm-tests").state == "open"
    assert "no CI job builds or tests ROCm" in pr.item("rocm-tests").text


async def test_built_is_told_from_tested(repo):
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.run_ci({"build (linux.test-runner.8x)": "success"}, name="ROCm")
    assert pr.item("rocm-tests").state == "passed"
    assert "**ROCm** built; not shown to run on hardware: " in pr.item("rocm-tests").text


@pytest.mark.parametrize(
    ("jobs", "state", "words"),
    [
        ({"cuda build": "success", "cuda test": "skipped"}, "open", "skipped, which is not a pass"),
        ({"cuda build": "failure", "cuda test": "skipped"}, "failed", "failed"),
        ({"cuda build": "skipped"}, "open", "skipped"),
        ({"cuda test (1)": "success", "cuda test (2)": "cancelled"}, "open", "cancelled"),
        ({"test (default, 1, 4, linux.g5.nvidia.gpu)": "success"}, "open", "no CI job"),
        ({"cuda / lint": "success", "cuda / upload test stats": "success"}, "open", "no CI job"),
    ],
)
async def test_what_is_no_pass(repo, jobs, state, words):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci(jobs)
    assert pr.item("cuda-tests").state == state
    assert words in pr.item("cuda-tests").text


async def test_a_build_is_no_pass_while_its_run_may_still_start_tests(repo):
    pr = await repo.open_pr(KERNEL)
    run = await pr.start_ci(["cuda build"])
    await run.finish_job("cuda build")
    await pr.comment("@backendbot refresh")
    assert pr.item("cuda-tests").state == "running"


async def test_outside_ci_counts(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.report_status("ci/buildkite: cuda tests")
    await pr.comment("@backendbot refresh")
    assert pr.item("cuda-tests").state == "passed"


async def test_an_architecture_needs_a_job_for_it_or_its_family(repo):
    await repo.commit(skipping())
    pr = await repo.open_pr(skipping("gfx942"))
    await pr.run_ci({"Linux gfx1100 / Build": "success"})
    assert "no CI job builds or tests gfx942" in pr.item("rocm-tests").text
    await pr.run_ci({"Linux gfx94X-dcgpu / Build": "success"}, workflow="other.yml")
    assert pr.item("rocm-tests").state == "passed"


async def test_a_version_guard_needs_a_job_on_each_side(repo):
    pr = await repo.open_pr({"src/multicast.cu": GUARDED})
    await pr.run_ci({"cuda12.8-py3.10 / build": "success"})
    assert "no CI job builds below 12.3" in pr.item("cuda-toolkit").text
    await pr.run_ci({"wheel-cu118 / build": "success"}, workflow="wheels.yml")
    assert pr.item("cuda-toolkit").state == "passed"


async def test_runs_that_may_build_other_code_count_only_when_named(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda test": "success"}, event="pull_request_target")
    await pr.run_ci({"cuda test": "success"}, workflow="manual.yml", event="workflow_dispatch")
    assert pr.item("cuda-tests").state == "open"
    await repo.configure("checklist: [{id: cuda-tests, checks: cuda test}]")
    await pr.comment("@backendbot refresh")
    assert pr.item("cuda-tests").state == "passed"


async def test_named_checks_must_all_pass_and_the_newest_attempt_counts(repo):
    await with_item(repo, "checks: ['smoke *', package]")
    pr = await repo.open_pr(KERNEL)
    run = await pr.run_ci({"smoke 1": "success", "smoke 2": "failure"})
    assert pr.item("gpu").state == "failed"
    await run.rerun(failed_only=True)
    await run.finish("success")
    assert "no CI job matches `package`" in pr.item("gpu").text
    await pr.run_ci({"package": "success"}, workflow="package.yml")
    assert pr.check.conclusion == "success"


async def test_a_pass_on_push_does_not_hide_a_failure_on_pull_request(repo):
    await with_item(repo, "checks: test")
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"test": "failure"})
    await pr.run_ci({"test": "success"}, event="push")
    assert pr.item("gpu").state == "failed"


async def test_a_forks_run_finds_its_pull_request_by_commit(repo):
    pr = await repo.open_pr(KERNEL, by=repo.contributor)
    await pr.run_ci({"cuda test": "success"})
    assert pr.item("cuda-tests").state == "passed"


async def test_proof_carries_over_documentation_alone(repo):
    await repo.configure("gate: required")
    pr = await repo.open_pr(KERNEL)
    proved = pr.head
    await pr.run_ci({"cuda test": "success"})
    await pr.push(DOCUMENT)
    assert f"carried over from `{proved[:7]}`" in pr.item("cuda-tests").text
    assert pr.check.conclusion == "success"
    await pr.push({"CMakeLists.txt": "project(x)\n"})
    assert (pr.item("cuda-tests").state, pr.check.conclusion) == ("stale", "action_required")


async def test_a_rebase_onto_other_code_makes_proof_stale_though_the_diff_is_the_same(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda test": "success"})
    await repo.commit({"src/other.py": "x = 1\n"})
    await pr.rebase()
    assert pr.item("cuda-tests").state == "stale"


async def test_a_failure_on_the_same_code_ends_the_carrying_over(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda test": "success"})
    await pr.push(DOCUMENT)
    await pr.run_ci({"cuda test": "failure"})
    await pr.push({"docs/b.md": "b\n"})
    assert pr.item("cuda-tests").state == "open"


async def test_a_change_of_base_makes_proof_stale(repo):
    await repo.create_branch("release/2.5")
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda test": "success"})
    await pr.edit(base="release/2.5")
    assert pr.item("cuda-tests").state == "stale"
    assert "ran against the old base" in pr.item("cuda-tests").text
    await pr.run_ci({"cuda test": "success"})
    assert pr.item("cuda-tests").state == "passed"


async def test_a_pattern_waits_for_jobs_that_do_not_exist_yet(repo):
    await with_item(repo, "checks: 'cuda *'")
    pr = await repo.open_pr(KERNEL)
    run = await pr.start_ci(["cuda build"])
    await run.finish_job("cuda build")
    await pr.comment("@backendbot refresh")
    assert pr.item("gpu").state == "running"
    await run.finish()
    assert pr.item("gpu").state == "passed"


async def test_a_build_is_no_pass_while_another_workflow_may_still_test(repo):
    pr = await repo.open_pr(KERNEL)
    other = await pr.start_ci(["generate-matrix"], workflow="test.yml", name="Nightly")
    await pr.run_ci({"cuda build": "success"}, workflow="build.yml")
    assert pr.item("cuda-tests").state == "running"
    await other.finish()
    assert pr.item("cuda-tests").state == "passed"


@pytest.mark.parametrize("conclusion", ["startup_failure", "cancelled", "action_required"])
async def test_a_build_is_no_pass_when_the_test_workflow_never_got_going(repo, conclusion):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({}, workflow="test.yml", name="CUDA tests", conclusion=conclusion)
    await pr.run_ci({"cuda build": "success"}, workflow="build.yml")
    assert "did not get to its jobs" in pr.item("cuda-tests").text


async def test_code_in_a_folder_of_documents_does_not_carry_proof(repo):
    pr = await repo.open_pr(KERNEL)
    await pr.run_ci({"cuda test": "success"})
    await pr.push({"src/doc/parser.cu": "__global__ void broken( {\n"})
    assert pr.item("cuda-tests").state == "stale"
