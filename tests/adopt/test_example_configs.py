"""Each config in examples/ does its job through the real server, with workflows shaped like its repository's."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
WHEELS = "multi_arch_release_linux_pytorch_wheels.yml"


async def adopt(repo, name, workflows=None, files=None):
    in_place = {f".github/workflows/{filename}": text for filename, text in (workflows or {}).items()}
    await repo.commit({**in_place, **(files or {})})
    await repo.configure((EXAMPLES / name).read_text())


def dispatchable(inputs):
    return f"on: {{workflow_dispatch: {{inputs: {{{inputs}}}}}}}\n"


async def test_therock_follows_a_release_to_its_wheels(repo):
    release = dispatchable(
        "release_type: {type: choice, options: [dev]}, linux_amdgpu_families: {}, windows_amdgpu_families: {}, "
        "build_pytorch: {type: boolean}, python_version: {}"
    )
    await adopt(repo, "therock.yml", {"multi_arch_release.yml": release, WHEELS: dispatchable("")})
    pr = await repo.open_pr({"external-builds/pytorch/build.py": 'UNSUPPORTED_ARCHS = ["gfx942"]\n'})
    assert pr.labels == set()
    await pr.comment("@backendbot verify", by=repo.maintainer)
    assert repo.last_run.inputs == {
        "release_type": "dev",
        "linux_amdgpu_families": "gfx94x",
        "windows_amdgpu_families": "none",
        "build_pytorch": "true",
        "python_version": "3.12",
    }
    await repo.last_run.finish("success", jobs={"setup": "success"})
    assert pr.item("release").state == "running"
    title = f"Release Linux PyTorch Wheels (dev, 7.0.0.dev0+{pr.head}, gfx94X-dcgpu)"
    wheels = await repo.start_run(WHEELS, title=title, ref=pr.branch)
    await wheels.finish("success", jobs={"Build | py 3.12 | torch nightly / Build": "success"})
    assert pr.item("release").state == "passed"


async def test_fbgemm_proves_rocm_by_its_jobs_and_never_publishes(repo):
    release = dispatchable("pytorch-channel: {type: choice, options: [test]}, publish-to-pypi: {type: boolean}")
    await adopt(repo, "fbgemm.yml", {"fbgemm_gpu_release_cuda.yml": release})
    pr = await repo.open_pr({"fbgemm_gpu/src/a.hip": "int a;\n"})
    assert pr.labels == {"module: rocm"}
    jobs = {"build_artifact (x86, 3.12)": "success", "test_and_publish_artifact (x86, 3.12)": "success"}
    await pr.run_ci(jobs, name="FBGEMM GPU/GenAI ROCm CI")
    assert pr.item("rocm-tests").state == "passed"
    pr = await repo.open_pr({"fbgemm_gpu/CMakeLists.txt": "find_package(CUDAToolkit)\n"})
    await pr.comment("@backendbot verify release", by=repo.maintainer)
    assert repo.last_run.inputs == {"pytorch-channel": "test", "publish-to-pypi": "false"}


async def test_pytorch_applies_the_labeler_file_and_starts_ciflow(repo):
    await adopt(repo, "pytorch.yml", files={".github/labeler.yml": "'module: inductor': [torch/_inductor/**]"})
    pr = await repo.open_pr({"torch/_inductor/a.py": "if torch.version.hip:\n    WARP = 64\n"})
    assert pr.labels == {"module: rocm", "module: inductor"}
    await pr.comment("@backendbot verify inductor-rocm", by=repo.maintainer)
    assert repo.tags == {f"ciflow/inductor-rocm/{pr.number}": pr.head}
