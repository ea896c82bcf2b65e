"""The five pull requests again: their CI summaries, cc lines, export notices and landings."""

from bot.sandbox.driver.landing import open_ghstack
from tests.scenarios import pulls
from tests.support.ci_logs import failing, step
from tests.support.summaries import cc_lines, entry, headline

OWNERS = """
backends:
  cuda: {owners: ["@maintainer"]}
  rocm: {owners: ["@acme/rocm"]}
"""
EXPORTED = "This pull request was **exported** from Phabricator. Differential Revision: D33231489"


async def land_by_push(repo, pr):
    """As pytorchmergebot and facebook-github-bot do, which GitHub shows as closed."""
    sha = await repo.commit({"landed.txt": pr.head}, message=f"{pr.title}\n\nPull Request resolved: {pr.url}")
    assert (pr.state, pr.merged) == ("closed", False)
    assert "Merged" in pr.labels
    assert f"landed as [{sha[:7]}]" in pr.sticky


async def test_therock_4001_green_ci_that_never_built_gfx900(repo):
    pr = await pulls.therock_4001(repo)
    await repo.configure(
        repo.file(".github/backendbot.yml").decode() + "people: {owners: {'backend: rocm': reviewer}}\n"
    )
    await pr.run_ci({"Linux gfx94X-dcgpu / build": "success", "pre-commit": "success"})
    assert pr.reply().startswith("cc @reviewer\n")
    assert headline(pr) == "No failures"
    assert "- ROCm: 1 passed" in pr.sticky
    assert pr.item("rocm-tests").state == "open"
    await pr.merge()
    assert "Merged" not in pr.labels and "landed as" not in pr.sticky


async def test_fbgemm_846_is_exported_three_times_and_landed(repo):
    await repo.configure(OWNERS + "people: {cla_check: Facebook CLA Check, cla_label: cla signed}")
    exporter = repo.user("facebook-github-bot", type="Bot")
    pr = await pulls.fbgemm_846(repo, branch="export-D33231489")
    for export in range(3):
        await pr.push({"fbgemm_gpu/setup.py": f"VERSION = {export}\n"}, force=True)
        await pr.comment(EXPORTED, by=exporter)
    await pr.report_check("Facebook CLA Check", app="facebook-github-tools")
    await pr.run_ci({"build_and_test_cuda": "success"})
    assert pr.sticky.count("[D33231489]") == 1 and pr.replies() == []
    assert cc_lines(pr) == ["cc @maintainer @acme/rocm"]
    assert "- CUDA: 1 passed\n- ROCm: no job ran for it" in pr.sticky
    assert "cla signed" in pr.labels
    await land_by_push(repo, pr)


async def test_pytorch_161166_reaches_rocms_owners_from_the_prose(repo):
    await repo.configure(OWNERS)
    pr = await pulls.pytorch_161166(repo)
    body, on_trunk, ours = (
        pr.body,
        "rocm-mi300 / test (inductor, 1, 2, gpu.a)",
        "rocm-mi300 / test (inductor, 2, 2, gpu.b)",
    )
    await repo.run_ci({on_trunk: "failure"}, logs={on_trunk: failing("test_fp8", "test_older")})
    await pr.run_ci({ours: "failure"}, logs={ours: failing("test_older")})
    assert (cc_lines(pr), pr.body) == (["cc @acme/rocm"], body)
    assert "This fixes forward #152198" in pr.sticky
    assert "- ROCm: 1 broken trunk" in pr.sticky
    await land_by_push(repo, pr)


async def test_pytorch_160499_shows_the_old_toolkits_error_until_the_force_push(repo):
    await repo.configure(OWNERS)
    pr = await pulls.pytorch_160499(repo)
    error = f'{pulls.SYMMETRIC_MEMORY}(9): error: class "DriverAPI" has no member "cuMulticastUnbind_"'
    jobs = {"linux-cuda11.8 / build": "failure", "linux-cuda12.8 / build": "success"}
    await pr.run_ci(jobs, logs={"linux-cuda11.8 / build": step(error, "ninja: build stopped: subcommand failed.")})
    assert error in entry(pr, "New failure")
    await pr.push(pulls.symmetric_memory("#if CUDART_VERSION >= 12030\n  unbind();\n#endif\n"), force=True)
    assert headline(pr) == "no results yet"
    await pr.run_ci(dict.fromkeys(jobs, "success"))
    assert (headline(pr), cc_lines(pr)) == ("No failures", ["cc @maintainer"])
    await land_by_push(repo, pr)


async def test_pytorch_55563_blames_the_sinh_pull_request_below_it(repo):
    await repo.configure(OWNERS)
    await repo.commit(pulls.unary_kernels("TensorIterator"))
    changes = {
        "Port sinh to structured": {f"{pulls.NATIVE}/UnaryOps.h": "DECLARE_DISPATCH(structured_fn, sinh_stub);\n"},
        "Port cosh to structured": pulls.unary_kernels("TensorIteratorBase"),
    }
    sinh, cosh = await open_ghstack(repo, changes, "Differential Revision: D27700000")
    log = step(f"{pulls.NATIVE}/cuda/UnaryOpsKernel.cu(88): error: no instance of RegisterDispatch matches sinh_stub")
    for pr in (cosh, sinh):
        await pr.run_ci({"linux-cuda11.1 / build": "failure"}, logs={"linux-cuda11.1 / build": log})
    assert f"comes from #{sinh.number}" in entry(cosh, "New failure")
    assert (cc_lines(cosh), cosh.sticky.count("[D27700000]")) == (["cc @maintainer"], 1)
    await land_by_push(repo, sinh)
    assert f"#{sinh.number} (merged), **this one**" in cosh.sticky
    await land_by_push(repo, cosh)
