"""Which items a change gets: indirect backends, a repository's own backends, and the release."""

from hashlib import sha1

import pytest

from tests.support.actions import job, workflow
from tests.support.code import KERNEL, skipping

GATE = {".github/backendbot.yml": "gate: required\n"}
LAYOUT = {f"backends/{name}/ops.cpp": "int ops;\n" for name in ("cuda", "vulkan", "nxp", "qualcomm")}
NXP_EDIT = {"backends/nxp/ops.cpp": "int ops = 1;\n"}
NXP_JOB = {"test-nxp": job({"run": "cmake -B out -DBUILD_NXP=ON && cmake --build out"})}
# ROCm is built from CUDA's sources.
HIPIFIED = KERNEL | {
    "CMakeLists.txt": "if(USE_ROCM)\n  enable_language(HIP)\n  hipify(CUDA_SOURCE_DIR src)\nendif()\n",
    "src/mul.cu": "#ifdef USE_ROCM\n#include <hip/hip_runtime.h>\n#endif\n",
    "src/sub.hip": "int sub;\n",
}
KERNEL_EDIT = {"src/add.cu": "__global__ void add(float* x) { x[0] += 2; }\n"}
ROCM_JOB = {"build": job({"run": "cmake -B out -DUSE_ROCM=ON && cmake --build out"})}


def config(*items):
    return {".github/backendbot.yml": f"gate: required\nchecklist: [{', '.join(items)}]\n"}


@pytest.mark.parametrize(
    ("on", "from_fork", "is_asked"),
    [
        ("pull_request", False, False),
        ("push", False, False),
        ("push", True, True),
        ({"pull_request": {"paths": ["**.hip"]}}, False, True),
        ("workflow_dispatch", False, True),
    ],
)
async def test_an_indirect_backend_is_asked_for_unless_this_pull_requests_ci_covers_it(repo, on, from_fork, is_asked):
    await repo.commit(HIPIFIED | workflow("rocm.yml", ROCM_JOB, on=on))
    pr = await repo.open_pr(KERNEL_EDIT, by=repo.contributor if from_fork else repo.author)
    assert {name: item.required for name, item in pr.items.items()} == {"cuda-tests": True} | (
        {"rocm-tests": False} if is_asked else {}
    )
    assert ("Also built for ROCm" in pr.sticky) != is_asked


async def test_the_folded_line_is_no_reason_to_comment_but_a_reviewer_or_the_config_can_ask(repo):
    quiet = "builtin_items: [rocm-tests]\n"
    await repo.commit(HIPIFIED | workflow("rocm.yml", ROCM_JOB) | {".github/backendbot.yml": quiet})
    pr = await repo.open_pr(KERNEL_EDIT)
    assert (pr.sticky, pr.check.conclusion) == (None, "success")
    await pr.comment("@backendbot require rocm", by=repo.maintainer)
    assert pr.item("rocm-tests").required
    await repo.commit(config("{id: rocm-tests, when: {paths: 'src/**'}}"))
    assert "rocm-tests" in (await repo.open_pr(KERNEL_EDIT)).items


@pytest.mark.parametrize(
    ("ci", "required"),
    [
        ({}, False),
        (workflow("nxp.yml", NXP_JOB, on={"schedule": [{"cron": "0 0 * * *"}]}), False),
        (workflow("nxp.yml", NXP_JOB), True),
        (workflow("nxp.yml", NXP_JOB, on="push"), True),
        (workflow("nxp.yml", NXP_JOB, on={"pull_request": {"types": ["labeled"]}}), True),
        ({".gitlab-ci.yml": "test-nxp:\n  script: pytest\n"}, True),
        (config("{id: tests, approval: lead, required: true}"), False),
    ],
)
async def test_a_learned_backend_is_required_only_where_ci_has_a_job(repo, ci, required):
    await repo.commit(GATE | LAYOUT | ci)
    pr = await repo.open_pr(NXP_EDIT)
    assert (pr.labels, pr.item("nxp-tests").required) == ({"backend: nxp"}, required)
    assert (pr.check.conclusion == "success") != required


async def test_a_learned_backend_is_proved_required_and_waived_like_any_other(repo):
    await repo.commit(GATE | LAYOUT | workflow("nxp.yml", NXP_JOB))
    pr = await repo.open_pr(NXP_EDIT)
    await pr.run_ci({"test-nxp": "success"}, "nxp.yml")
    assert (pr.item("nxp-tests").state, pr.check.conclusion) == ("passed", "success")
    await pr.comment("@backendbot require qualcomm", by=repo.maintainer)
    assert (pr.item("qnn-tests").required, pr.check.conclusion) == (True, "action_required")
    await pr.comment("@backendbot waive qnn no phone at hand", by=repo.maintainer)
    assert pr.check.conclusion == "success"


@pytest.mark.parametrize(
    ("jobs", "outcome", "passes"),
    [
        ({"test-nxp": job({"run": "pytest"})}, "failure", False),
        ({"test-nxp": job({"run": "pytest"})}, "success", True),
        ({"test-nxp": NXP_JOB["test-nxp"] | {"if": "github.event_name == 'schedule'"}}, "skipped", True),
    ],
)
async def test_a_job_that_cannot_prove_a_learned_backend_blocks_only_by_failing(repo, jobs, outcome, passes):
    await repo.commit(GATE | LAYOUT | workflow("ci.yml", jobs))
    pr = await repo.open_pr(NXP_EDIT)
    await pr.run_ci({"test-nxp": outcome}, "ci.yml")
    assert (pr.check.conclusion == "success") == passes


async def test_deleting_a_backends_job_does_not_make_it_optional(repo):
    await repo.commit(GATE | LAYOUT | workflow("nxp.yml", NXP_JOB))
    pr = await repo.open_pr(NXP_EDIT | {".github/workflows/nxp.yml": None})
    assert (pr.item("nxp-tests").required, pr.check.conclusion) == (True, "action_required")


async def test_an_unread_workflow_may_hold_a_learned_backends_job(repo):
    await repo.commit(GATE | LAYOUT | {".github/workflows/all.yml": "on: pull_request\n" + "# padding\n" * 60_000})
    pr = await repo.open_pr(NXP_EDIT)
    assert (pr.check.conclusion, "waive unread-workflows" in pr.sticky) == ("action_required", True)


@pytest.mark.parametrize("file", ["CMakeLists.txt", ".github/workflows/nxp.yml"])
async def test_a_failed_read_of_the_layout_or_the_workflows_holds_the_gate(world, repo, file):
    world.allow("errors")
    files = GATE | LAYOUT | workflow("nxp.yml", NXP_JOB) | {"CMakeLists.txt": "project(widgets)\n"}
    await repo.commit(files)
    blob = sha1(f"blob {len(files[file])}\0{files[file]}".encode()).hexdigest()
    world.faults.fail(f"GET */git/blobs/{blob}", 500, times=None)
    pr = await repo.open_pr(NXP_EDIT)
    await world.advance(60)
    assert (pr.check.conclusion, "waive failed-read" in pr.sticky) == ("action_required", True)
    await pr.comment("@backendbot require samsung", by=repo.maintainer)
    await world.advance(120)
    assert "An error kept me from reading" in pr.reply()
    world.faults.clear()
    await world.advance(900)
    assert (pr.item("nxp-tests").required, "failed-read" in pr.sticky) == (True, False)


async def test_the_config_turns_a_learned_backend_off_or_makes_it_its_own(repo):
    await repo.commit(LAYOUT | {".github/backendbot.yml": "backends: {nxp: {enabled: false}}"})
    assert (await repo.open_pr(NXP_EDIT)).sticky is None
    await repo.configure(
        "backends: {nxp: {paths: 'backends/nxp/**'}}\nchecklist: [{id: board, text: Boots, when: {backends: nxp}}]"
    )
    pr = await repo.open_pr(NXP_EDIT)
    assert {name: item.required for name, item in pr.items.items()} == {"nxp-tests": True, "board": True}


@pytest.mark.parametrize("change", [{"backends/qualcomm/ops.cpp": "int ops = 1;\n"}, NXP_EDIT])
async def test_an_item_that_a_config_had_before_its_id_was_built_in_still_blocks(repo, change):
    await repo.commit(LAYOUT | config("{id: qnn-tests, text: It ran on a phone}"))
    pr = await repo.open_pr(change)
    assert pr.check.conclusion == "action_required"
    await pr.tick("qnn-tests")
    assert pr.check.conclusion == "success"


def releases(*names):
    jobs = {"wheel": job({"run": "USE_ROCM=1 python setup.py bdist_wheel"})}
    return {path: text for name in names for path, text in workflow(name, jobs, on="workflow_dispatch").items()}


async def test_the_release_item_names_one_workflow_that_fits_the_changed_file(repo):
    names = ("release_all.yml", "release_win_torch.yml", "release_linux_torch.yml")
    await repo.commit(releases(*names) | {"torch/build.py": "UNSUPPORTED_ARCHS = []\n"})
    pr = await repo.open_pr({"torch/build.py": "UNSUPPORTED_ARCHS = ['gfx900']\n"})
    assert "(`release_linux_torch.yml`) to verify the ROCm build for gfx900" in pr.item("release").text
    assert [name for name in names if name in pr.item("release").text] == ["release_linux_torch.yml"]
    assert "workflow: release_linux_torch.yml" in pr.sticky


async def test_a_workflow_is_not_named_for_a_backend_that_it_does_not_build(repo):
    await repo.commit(releases("release.yml") | skipping())
    pr = await repo.open_pr(skipping("gfx900") | {"setup.py": "TORCH_CUDA_ARCH_LIST = '8.0;9.0'\n"})
    assert "(`release.yml` for ROCm) to verify the CUDA and ROCm build" in pr.item("release").text


async def test_no_workflow_is_guessed_when_the_config_names_one(repo):
    await repo.commit(releases("release.yml", "ship.yml") | skipping() | config("{id: release, workflow: ship.yml}"))
    pr = await repo.open_pr(skipping("gfx900"))
    assert "release.yml" not in pr.item("release").text
