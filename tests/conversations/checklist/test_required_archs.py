"""`require mi300` is settled only by proof on that architecture."""

import pytest

from tests.support.actions import is_only_built, job, passes_its_tests, workflow
from tests.support.code import DOCUMENT, HIP_KERNEL

GREEN = "success"


@pytest.mark.parametrize("config", ["", "checklist: [{id: rocm-tests, checks: 'rocm *'}]"])
async def test_a_job_must_be_shown_to_run_on_it(repo, config):
    await repo.configure(f"gate: required\n{config}")
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.run_ci({"rocm test": GREEN})
    await pr.comment("@backendbot require mi300 please", by=repo.maintainer)
    await pr.comment("@backendbot require rocm-tests", by=repo.maintainer)
    assert pr.check.conclusion == "action_required"
    assert "is shown to run on gfx942" in pr.item("rocm-tests").text
    await pr.run_ci({"rocm build (gfx942)": GREEN}, "build.yml")
    assert is_only_built(pr, "rocm-tests")
    await pr.run_ci({"rocm test (mi300)": GREEN}, "mi300.yml")
    assert passes_its_tests(pr, "rocm-tests")


async def test_a_pass_that_only_may_have_covered_it_is_not_carried_over(repo):
    pr = await repo.open_pr({"src/add.hip": "#if defined(__gfx942__)\nint fast;\n#endif\n"})
    await pr.run_ci({"rocm test": GREEN})
    await pr.push(DOCUMENT)
    assert "(gfx942) passes its tests" in pr.item("rocm-tests").text
    await pr.comment("@backendbot require gfx942", by=repo.maintainer)
    assert pr.item("rocm-tests").state == "stale"


async def test_a_test_by_hand_must_name_it(repo):
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.comment("@backendbot tested rocm MI250", by=repo.maintainer)
    await pr.comment("@backendbot require mi300", by=repo.maintainer)
    assert pr.item("rocm-tests").state != "passed"
    assert "does not name gfx942" in pr.item("rocm-tests").text
    await pr.comment("@backendbot tested rocm MI300X", by=repo.reviewer)
    assert pr.item("rocm-tests").state == "passed"


@pytest.mark.parametrize("config", ["", "checklist: [{id: rocm-tests, checks: 'rocm *'}]"])
async def test_a_job_on_other_hardware_has_only_built_for_it(repo, config):
    build = {"run": 'cmake -B out -DUSE_ROCM=ON -DGPU_TARGETS="gfx90a;gfx942" && cmake --build out'}
    test = job(build, {"run": "ctest"}, name="rocm test") | {"runs-on": "linux.rocm.gpu.mi250"}
    await repo.commit({".github/backendbot.yml": config} | workflow("rocm.yml", {"test": test}))
    pr = await repo.open_pr(HIP_KERNEL)
    await pr.run_ci({"rocm test": GREEN}, "rocm.yml")
    assert passes_its_tests(pr, "rocm-tests")
    await pr.comment("@backendbot require mi300", by=repo.maintainer)
    assert is_only_built(pr, "rocm-tests")
