import pytest

from bot.detect.catalogue import load_catalogue
from bot.workflows.by_name import toolkit_side
from bot.workflows.files import MemoryFiles
from bot.workflows.reader import CiReader


def read(workflow, name, runner=()):
    return CiReader(MemoryFiles({}), load_catalogue()).read_job("gone.yml", name, runner=runner, workflow_name=workflow)


@pytest.mark.parametrize(
    ("workflow", "name", "expected"),
    [
        ("CI", "cuda test", {"cuda": "tested"}),
        ("CI", "unittest-cuda / linux-job", {"cuda": "tested"}),
        ("pull", "linux-jammy-rocm-py3.10 / build", {"rocm": "built"}),
        ("pull", "linux-jammy-cuda12.8-py3.10 / test (default, 1, 5, linux.g6.4xlarge.nvidia.gpu)", {"cuda": "tested"}),
        ("pull", "linux-jammy-py3.10 / test (default, 1, 5, linux.rocm.gpu)", {}),
        ("GPU-ROCm CI", "test_and_publish_artifact (linux.24xlarge, 3.12)", {"rocm": "tested"}),
        ("CUDA and ROCm", "test", {}),
        ("ROCm", "cuda-build", {"cuda": "built"}),
        ("CI", "ubuntu-22-vulkan", {"vulkan": "built"}),
        ("Tests", "vulkan", {"vulkan": "tested"}),
        ("GPU ROCm CI", "test_artifact (x86, linux.rocm.gpu.2, 3.13)", {"rocm": "tested"}),
        ("CI", "x64-nvidia-vulkan", {"vulkan": "built"}),
        ("CI", "test-metal (nvidia, nvfp4)", {"mps": "tested"}),
        ("CI", "cuda and vulkan tests", {"cuda": "tested", "vulkan": "tested"}),
        ("", "outside-ci/project.linux.cuda120", {"cuda": "built"}),
        ("CI", "linux-cuda12.8 / test (nogpu_AVX512, 1, 3, linux.2xlarge)", {"cuda": "built"}),
        ("CI", "CPU (linux-aarch64, 2.13.0) / test", {"arm": "tested"}),
        ("CI", "Build tests (sycl)", {"xpu": "built"}),
        ("CI", "build (cuda, my-test-runner)", {"cuda": "built"}),
    ],
)
def test_what_a_name_says(workflow, name, expected):
    reading = read(workflow, name)
    assert (reading.backends, reading.suspects, reading.source) == (expected, set(expected), "name")


@pytest.mark.parametrize(
    ("workflow", "name"),
    [
        *(("CUDA", name) for name in ("test (cuda=off)", "build (no-cuda)", "cpu-only, USE_CUDA=0", "test (cpu)")),
        *(("CUDA", name) for name in ("pr-test-finish", "should-run-cuda-tests", "Start CUDA runner", "CodeQL (cuda)")),
        *(("CUDA", name) for name in ("get-label-type", "check-all-cuda-builds", "cuda test results")),
        ("CPU and CUDA tests", "test (cpu)"),
        ("pull", "linux-jammy-rocm-py3.10 / target-determination"),
        ("CI", "Test gfx94X / Tracker - completed - test ROCm artifacts"),
        ("Lint", "cuda"),
    ],
)
def test_a_name_that_proves_and_blocks_nothing(workflow, name):
    reading = read(workflow, name)
    assert (reading.backends, reading.suspects) == ({}, set())


def test_a_hosted_runner_cannot_test_a_device():
    assert read("CI", "cuda test", ("ubuntu-latest",)).backends == {"cuda": "built"}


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
    assert toolkit_side(read("CI", name).version_text, macro, "12.3") == side
