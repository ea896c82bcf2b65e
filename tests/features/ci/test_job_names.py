import pytest

from bot.detect.catalogue import load_catalogue
from bot.features.ci.rules.job_names import read_job_name, toolkit_side
from bot.model.ci import Job, Outcome, Run


def read(workflow, name):
    run = Run(1, workflow, "ci.yml", "", "push", "a" * 40, "main", Outcome.PASSED, 1, "", 0, 0)
    return read_job_name(Job("key", name, Outcome.PASSED, "", run=run), load_catalogue())


@pytest.mark.parametrize(
    ("workflow", "name", "backends", "activity"),
    [
        ("pull", "linux-jammy-rocm-py3.10 / build", ("rocm",), "build"),
        ("pull", "linux-jammy-cuda12.8-py3.10 / test (default, 1, 5, linux.g6.4xlarge.nvidia.gpu)", ("cuda",), "test"),
        ("pull", "linux-jammy-py3.10 / test (default, 1, 5, linux.rocm.gpu)", (), "test"),
        ("pull", "linux-jammy-rocm-py3.10 / target-determination", ("rocm",), None),
        ("GPU-ROCm CI", "test_and_publish_artifact (linux.24xlarge, 3.12)", ("rocm",), "test"),
        ("GPU-ROCm CI", "get-label-type", ("rocm",), None),
        ("CUDA and ROCm", "test", (), "test"),
        ("ROCm", "cuda-build", ("cuda",), "build"),
        ("CI", "ubuntu-22-vulkan", ("vulkan",), "build"),
        ("GPU ROCm CI", "test_artifact (x86, linux.rocm.gpu.2, 3.13)", ("rocm",), "test"),
        ("CI", "x64-nvidia-vulkan", ("vulkan",), "build"),
        ("CI", "cuda and vulkan tests", ("cuda", "vulkan"), "test"),
        ("", "outside-ci/project.linux.cuda120", ("cuda",), "build"),
        ("CI", "Test gfx94X / Tracker - completed - test ROCm artifacts", ("rocm",), None),
        ("CI", "linux-cuda12.8 / test (nogpu_AVX512, 1, 3, linux.2xlarge)", ("cuda",), "build"),
        ("CI", "linux-aarch64 / test", ("arm",), "test"),
        ("Lint", "cuda", ("cuda",), None),
        ("CI", "Build tests (sycl)", ("xpu",), "build"),
        ("CI", "build (cuda, my-test-runner)", ("cuda",), "build"),
    ],
)
def test_what_a_name_says(workflow, name, backends, activity):
    assert (read(workflow, name).backends, read(workflow, name).activity) == (backends, activity)


@pytest.mark.parametrize(
    ("name", "macro", "side"),
    [
        ("cuda12.1-py3.13", "CUDART_VERSION", "below"),
        ("manywheel-cuda12_3", "CUDA_VERSION", "above"),
        ("cuda (12.10)", "__CUDACC_VER_MAJOR__", "above"),
        ("wheel-cu118", "torch.version.cuda", "below"),
        ("cuda13", "CUDA_VERSION", "above"),
        ("cuda12", "CUDA_VERSION", None),
        ("cuda12.8", "CUDNN_VERSION", None),
        ("cuda-py3.12", "CUDA_VERSION", None),
    ],
)
def test_which_side_of_12_3_a_job_builds(name, macro, side):
    assert toolkit_side(read("CI", name), macro, "12.3") == side
