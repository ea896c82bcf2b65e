from bot.sandbox.story import FILES, play
from tests.scenarios import pulls


async def test_therock_4001_names_the_one_architecture_that_was_added(repo):
    pr = await pulls.therock_4001(repo)
    assert pr.labels == {"backend: rocm"}
    assert "**0 of 1 backend proved, 1 other item open**" in pr.sticky
    assert "**ROCm** (gfx900)" in pr.item("rocm-tests").text
    assert "verify the PyTorch build for gfx900: a maintainer can start it" in pr.item("release").text
    assert "`@backendbot verify release`" in pr.item("release").text
    assert "gfx906" not in pr.sticky


async def test_therock_4001_plays_from_label_to_merge(world):
    repo = await world.create_repo(files=FILES)
    seen = []
    async for step in play(repo):
        pr = step.pull
        seen.append((pr.item("release").state, pr.item("rocm-tests").state, pr.check.conclusion or pr.check.status))
    assert seen == [
        ("open", "open", "action_required"),
        ("running", "running", "in_progress"),
        ("running", "passed", "in_progress"),
        ("passed", "passed", "success"),
        ("stale", "stale", "action_required"),
        ("running", "running", "in_progress"),
        ("passed", "passed", "success"),
    ]
    assert "built; not shown to run on hardware" in pr.item("rocm-tests").text
    assert "Merged" in pr.replies()[-1]
    assert pr.merged


async def test_fbgemm_846_asks_for_both_backends_and_lists_the_exclusion(repo):
    pr = await pulls.fbgemm_846(repo)
    await pr.run_ci({"build_and_test_cuda": "success"})
    assert pr.labels == {"backend: cuda", "backend: rocm"}
    assert pr.item("cuda-tests").state == "passed"
    assert "no CI job builds or tests ROCm" in pr.item("rocm-tests").text
    assert pulls.MERGE_POOLED in pr.item("rocm-compiled-out").text


async def test_pytorch_161166_suggests_rocm_from_the_prose_alone(repo):
    pr = await pulls.pytorch_161166(repo)
    assert pr.labels == {"backend: rocm"}
    assert not pr.item("rocm-tests").required
    assert "no CI job builds or tests gfx942" in pr.item("rocm-tests").text


async def test_pytorch_160499_needs_a_build_on_each_side_and_loses_proof_on_a_force_push(repo):
    pr = await pulls.pytorch_160499(repo)
    assert pr.labels == {"backend: cuda"}
    await pr.run_ci({"linux-cuda12.8-sm90 / build": "success", "linux-cuda12.8-sm90 / test (h100)": "success"})
    assert "no CI job builds below 12.3" in pr.item("cuda-toolkit").text
    await pr.run_ci({"linux-cuda11.8 / build": "success"}, workflow="periodic.yml")
    assert pr.item("cuda-toolkit").state == "passed"
    reworded = {path: f"{text}void more() {{}}\n" for path, text in pulls.symmetric_memory().items()}
    await pr.push(reworded, force=True)
    assert (pr.item("cuda-toolkit").state, pr.item("cuda-tests").state) == ("stale", "stale")


async def test_pytorch_55563_shows_that_cuda_did_change(repo):
    pr = await pulls.pytorch_55563(repo)
    assert pr.labels == {"backend: cuda"}
    assert "parity" not in pr.items
    assert "and so did its" in pr.sticky


async def test_pytorch_55563_without_its_cuda_half_names_the_sibling(repo):
    pr = await pulls.pytorch_55563(repo, cuda=False)
    assert "cuda/UnaryOpsKernel.cu" in pr.item("parity").text
    assert not pr.item("parity").required
