import json

import pytest

from bot.workflows.events import Event
from tests.support.job_readings import AMD, BUILD_CUDA, HOSTED, LINUX_JOB, NVIDIA, PULL, devices, job, read, reader_of


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        # Builds.
        (job(HOSTED, "cmake -B b -DAPP_CUDA=ON -DENABLE_TESTS=ON", "cmake --build b"), "cuda:built"),
        (job(HOSTED, BUILD_CUDA, "ctest"), "cuda:built"),
        (job(HOSTED, "cmake -DKokkos_ENABLE_HIP=ON -DKokkos_ENABLE_CUDA=OFF .; make"), "rocm:built"),
        (job(HOSTED, "cmake -DAPP_CUDA=ON -DAPP_CUDA=OFF .; make"), ""),
        (job(HOSTED, "cmake -DAPP_CUDA=ON -DUSE_CUDNN=OFF -DAPP_CUDA_GRAPHS=OFF .; make"), "cuda:built"),
        (
            job(HOSTED, "cmake -DGPU_BACKEND=SYCL -DCUDA_ARCH=sm_80 -DCMAKE_CXX_FLAGS=-fsycl-targets=nvptx64 .; make"),
            "xpu:built",
        ),
        (job(HOSTED, "cmake -DCMAKE_CXX_COMPILER=/opt/intel/oneapi/bin/icpx .; make; ctest"), ""),
        (job(HOSTED, "cmake -DCMAKE_CXX_COMPILER=hipcc .; ninja"), "rocm:built"),
        (job(HOSTED, "cmake --preset ci-vulkan; cmake --build b"), "vulkan:built"),
        (job(HOSTED, "./configure --with-cuda=/usr/local/cuda --without-hip; make"), "cuda:built"),
        (job(HOSTED, "meson setup b -Dopencl=enabled -Dcuda=disabled; meson compile -C b"), "opencl:built"),
        (job("macos-15", "cmake -DAPP_METAL_EMBED=ON .; make"), "mps:built"),
        (job("macos-15", "cmake -DAPP_METAL_EMBED=ON -DAPP_METAL=OFF .; make"), ""),
        (job(NVIDIA, "pip install torch -i https://x.test/whl/cpu", "pytest"), ""),
        (
            job(NVIDIA, "pip install torch -i https://x.test/whl/cpu", "pip install 'jax[cuda12]'", "pytest"),
            "cuda:tested",
        ),
        (job(NVIDIA, {"name": "Run the tests", "run": "make test_core"}), "cuda:tested"),
        (job(NVIDIA, {"name": "Build", "run": "make USE_CUDA=1 tests"}), "cuda:built"),
        (job(HOSTED, "cargo build --features cuda,serde"), "cuda:built"),
        (job(HOSTED, "cargo test --features cuda"), "cuda:built"),
        (job(HOSTED, "bazel build --config=rocm //..."), "rocm:built"),
        (job(HOSTED, "CMAKE_ARGS='-DAPP_METAL=ON -DX=1' pip install -e ."), "mps:built"),
        (job(HOSTED, "make", container="nvidia/cuda:12.4.0-devel-ubuntu22.04"), "cuda:built"),
        (job(HOSTED, {"uses": "someone/cuda-toolkit@v1"}, "cmake .; make"), "cuda:built"),
        (job(HOSTED, {"uses": "pypa/cibuildwheel@v2", "env": {"CIBW_ENVIRONMENT": "USE_CUDA=1"}}), "cuda:built"),
        (job(HOSTED, "pip install torch --index-url https://x.test/whl/cu126", "pip install -e .", "pytest"), ""),
        (job(HOSTED, "pytest tests/cuda"), ""),
        (job(HOSTED, "hipcc a.cpp"), "rocm:built"),
        (job(HOSTED, "cmake -DCMAKE_CUDA_ARCHITECTURES=80 .; make"), "cuda:built"),
        (job(HOSTED, {"uses": "pypa/cibuildwheel@v2", "env": {"CIBW_BEFORE_ALL": "yum install cuda"}}), "cuda:built"),
        # Devices.
        (job(["self-hosted", "8xH100"], "pytest"), "cuda:tested"),
        (job(["self-hosted", "gpu"], "pytest", env={"PYTORCH_ENABLE_MPS_FALLBACK": "1"}), "cuda:tested"),
        (job("self-hosted", "pytest -m gpu"), "cuda:tested"),
        (job("self-hosted", "docker create --gpus all x", "docker exec c pytest"), "cuda:tested"),
        (job("big-box", "python -c 'import torch; assert torch.cuda.is_available()'", "pytest"), "cuda:tested"),
        (job(NVIDIA, "cmake -DAPP_SYCL=ON -DAPP_SYCL_TARGET=NVIDIA .; make; ctest"), "xpu:tested"),
        (job(NVIDIA, "pip install -e .", "pytest"), "cuda:tested"),
        (job(AMD, "pytest --device cuda"), "rocm:tested"),
        (job(AMD, BUILD_CUDA, "ctest"), "rocm:tested"),
        (job({"group": "aws-g6-4xlarge"}, "tox -e py312"), "cuda:tested"),
        (job("linux-amd64-gpu-l4-latest-1", "nox -s tests"), "cuda:tested"),
        (job("Standard_NC6s_v3", "julia -e 'using Pkg; Pkg.test()'"), "cuda:tested"),
        (job(["self-hosted", "gpu"], "make test"), "cuda:tested"),
        (job(["self-hosted", "gpu"], "make test", container="rocm/pytorch"), "rocm:tested"),
        (job(["self-hosted", "amd", "gpu"], "pytest"), "rocm:tested"),
        (job(["self-hosted", "intel", "gpu"], "pytest"), "xpu:tested"),
        (job(["self-hosted", "gaudi2"], "pytest"), "hpu:tested"),
        (job("linux-aarch64-npu-1", "pytest"), "npu:tested"),
        (job("linux-x86-ct6e-44-1tpu", "bazel test //..."), "tpu:tested"),
        (job("big-box", "pytest", container={"image": "x", "options": "--gpus all"}), "cuda:tested"),
        (job("big-box", "docker run --device=/dev/kfd x pytest"), "rocm:tested"),
        (job("big-box", "nvidia-smi", "pytest"), "cuda:tested"),
        (job("big-box", "nvidia-smi || true", "pytest"), ""),
        (job("rocm-team-pool", "make USE_HIP=1", "ctest"), "rocm:built"),
        (job(NVIDIA, "cmake -DAPP_VULKAN=1 .; make; ctest"), "vulkan:tested"),
        (job(NVIDIA, "cmake -DAPP_CUDA=1 -DAPP_HIP=1 .; make; ctest"), "cuda:tested rocm:built"),
        (job(NVIDIA, BUILD_CUDA, "./b/bin/solver input.txt"), "cuda:tested"),
        (job(HOSTED, "apt-get install mesa-vulkan-drivers", "make USE_VULKAN=1", "ctest"), "vulkan:tested"),
        (job(HOSTED, "apt-get install pocl-opencl-icd", "cmake -DWITH_OPENCL=ON .; make test"), "opencl:tested"),
        (job(HOSTED, "apt-get install mesa-vulkan-drivers", "pytest"), ""),
        (job(HOSTED, "modal run ci.tests"), "cuda:tested"),
        (job("login-node", "make USE_HIP=1", "srun --gres=gpu:1 ctest"), "rocm:tested"),
        (job("macos-15", "cmake -DAPP_METAL=ON .; make; ctest"), "mps:tested"),
        (job("macos-13", "cmake -DAPP_METAL=ON .; make; ctest"), "mps:built"),
        (job("macos-15", "make; ctest"), ""),
        # A device, and nothing that tests on it.
        (job(NVIDIA, BUILD_CUDA, "ctest -N", "./b/app --version", "pip install pytest", "echo pytest"), "cuda:built"),
        (job(NVIDIA, BUILD_CUDA, "ctest || true"), "cuda:built"),
        (job(NVIDIA, BUILD_CUDA, {"run": "ctest", "if": "github.event_name == 'schedule'"}), "cuda:built"),
        (job(NVIDIA, BUILD_CUDA, "CUDA_VISIBLE_DEVICES= ctest"), "cuda:built"),
        (job(NVIDIA, "cargo test --no-run --features cuda"), "cuda:built"),
        (job(NVIDIA, "pytest -m 'not gpu'"), ""),
        (job(NVIDIA, "pytest -m 'not gpu'", "pytest -m gpu"), "cuda:tested"),
        (job(NVIDIA, "pytest", env={"TEST_DEVICE": "cpu"}), ""),
        (job(NVIDIA, "make USE_CUDA=0", "ctest"), ""),
        (job(NVIDIA, "nvidia-smi", "python -c 'import torch'"), ""),
        (job(HOSTED, {"uses": "github/codeql-action/init@v3"}, BUILD_CUDA), ""),
        # Another repository's workflow.
        ({"uses": "org/infra/.github/workflows/run-tests.yml@v1", "with": {"runner_group": AMD}}, "rocm:tested"),
        ({"uses": LINUX_JOB, "with": {"runner": NVIDIA, "gpu-arch-type": "cuda", "script": "pytest"}}, "cuda:tested"),
        ({"uses": LINUX_JOB, "with": {"gpu-arch-type": "cuda", "script": f"{BUILD_CUDA}; ctest"}}, "cuda:built"),
        (
            {
                "uses": LINUX_JOB,
                "with": {"runner": NVIDIA, "gpu-arch-type": "cuda", "script": "make USE_VULKAN=1 test"},
            },
            "vulkan:tested",
        ),
        (
            {"uses": "rapidsai/shared-workflows/.github/workflows/wheels-test.yaml@main", "with": {"script": "pytest"}},
            "cuda:tested",
        ),
    ],
)
def test_what_a_definition_does(definition, expected):
    assert devices(read(definition)) == expected


@pytest.mark.parametrize(
    ("name", "definition", "expected", "suspects"),
    [
        ("cuda test", job(NVIDIA, "./ci/missing.sh"), "cuda:tested", {"cuda"}),
        ("cuda test", job(HOSTED, "./ci/missing.sh"), "cuda:built", {"cuda"}),
        ("cuda test", job(NVIDIA, BUILD_CUDA, "./ci/missing.sh"), "cuda:tested", {"cuda"}),
        ("cuda test", job(NVIDIA, "./ci/missing.sh", BUILD_CUDA), "cuda:built", {"cuda"}),
        ("cuda", job(NVIDIA, "./ci/missing.sh"), "", {"cuda"}),
        ("test-cuda-build", job(NVIDIA, "./ci/missing.sh"), "cuda:built", {"cuda"}),
        ("cuda test", job(HOSTED, "echo done"), "", {"cuda"}),
        ("cuda test", job("self-hosted", "pytest"), "cuda:tested", {"cuda"}),
        ("cuda", job("self-hosted", BUILD_CUDA, "ctest"), "cuda:tested", {"cuda"}),
        ("build cuda", job("self-hosted", BUILD_CUDA, "ctest"), "cuda:built", {"cuda"}),
        ("GPU", job("big-box", "pytest"), "cuda:tested", {"cuda"}),
        ("GPU", job(HOSTED, "pytest"), "", set()),
        ("non-GPU tests", job("self-hosted", "pytest"), "", set()),
        ("cuda test", {"uses": LINUX_JOB, "with": {"script": "pytest"}}, "", {"cuda"}),
        ("build-cuda12_6", {"uses": LINUX_JOB, "with": {"pre-script": "pip install x"}}, "cuda:built", {"cuda"}),
        ("CPU and GPU tests", job(NVIDIA, "pytest"), "cuda:tested", {"cuda"}),
        ("number format tests", job(NVIDIA, "pytest"), "cuda:tested", {"cuda"}),
        ("cuda test", job(HOSTED, "make USE_CUDA=0", "ctest"), "", set()),
        ("test (cpu)", job(NVIDIA, "pytest"), "", set()),
        ("clang-tidy (cuda)", job(HOSTED, BUILD_CUDA), "", set()),
        ("check-all-cuda-builds", job(HOSTED, "exit 0"), "", set()),
        ("Start CUDA runner", job(HOSTED, {"uses": "someone/ec2-runner@v2"}), "", set()),
    ],
)
def test_the_name_is_the_last_sign(name, definition, expected, suspects):
    reading = read(definition, name)
    assert (devices(reading), reading.suspects - {"x86"}) == (expected, suspects)


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        (job(HOSTED, "make", "ctest"), {"x86": "tested"}),
        (job("ubuntu-24.04-arm", "pytest"), {"arm": "tested"}),
        (job(HOSTED, "cmake -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ .; make"), {"arm": "built"}),
        (job(HOSTED, "cmake -DANDROID_ABI=arm64-v8a .; make"), {"arm": "built"}),
        (job(HOSTED, BUILD_CUDA, "ctest"), {"cuda": "built"}),
        (job(HOSTED, "ruff check"), {}),
        (
            job(HOSTED, {"uses": "docker/setup-qemu-action@v3"}, "docker run --platform linux/arm64 x ctest"),
            {"arm": "tested"},
        ),
        (job(HOSTED, "docker run --platform linux/amd64 x ctest"), {"x86": "tested"}),
    ],
)
def test_a_processor_has_the_jobs_that_are_no_other_backends(definition, expected):
    assert read(definition).backends == expected


PRESETS = {
    "configurePresets": [
        {"name": "base", "inherits": "ci", "cacheVariables": {"APP_VULKAN": True, "APP_HIP": "ON"}},
        {"name": "ci", "inherits": ["base"], "cacheVariables": {"APP_HIP": {"type": "BOOL", "value": "OFF"}}},
    ],
    "workflowPresets": [{"name": "all", "steps": [{"type": "configure", "name": "ci"}, {"type": "test", "name": "t"}]}],
}


@pytest.mark.parametrize(
    ("script", "presets", "expected"),
    [
        ("cmake --preset=ci && cmake --build b", PRESETS, "vulkan:built"),
        ("cmake --workflow --preset all", PRESETS, "vulkan:tested"),
        ("cmake --preset ci -DAPP_VULKAN=OFF -DAPP_CUDA=ON && make", PRESETS, "cuda:built"),
        ("cmake --preset ci -DAPP_CUDA=ON && make", {"configurePresets": 1}, "cuda:built"),
    ],
)
def test_a_cmake_preset_gives_its_flags(script, presets, expected):
    assert devices(read(job(NVIDIA, script), files={"CMakePresets.json": json.dumps(presets)})) == expected


def test_the_real_runner_settles_an_unknown_one():
    definition = job("${{ vars.RUNNER }}", BUILD_CUDA, "ctest")
    assert devices(read(definition, "cuda test", runner=(HOSTED,))) == "cuda:built"
    assert devices(read(definition, "cuda", runner=(NVIDIA,))) == "cuda:tested"


def test_a_job_tests_the_artifact_of_the_job_that_it_needs():
    download = {"uses": "actions/download-artifact@v4"}
    reader = reader_of(
        {
            "apple": job("macos-15", "make USE_METAL=1"),
            "run-on-device": job(["self-hosted", "macOS"], download, "./out/suite", needs="apple"),
            "pack": job(HOSTED, download, "zip -r all.zip out", needs="apple"),
        }
    )
    assert devices(reader.read_job("ci.yml", "run-on-device", PULL)) == "mps:tested"
    assert reader.read_job("ci.yml", "pack", PULL).suspects == set()


def test_the_steps_architectures_versions_and_files_behind_a_reading():
    steps = [{"name": "Build", "run": "ci/build.sh"}, {"name": "Test", "run": "ctest", "continue-on-error": True}]
    files = {"ci/build.sh": "cmake -DUSE_HIP=ON -DGPU_TARGETS='gfx1030;gfx90a' . && make", "ci/other.sh": ""}
    reading = read(job(AMD, *steps, env={"ROCM_VERSION": "6.4"}), files=files)
    assert [(step.name, step.tests, step.continue_on_error) for step in reading.steps] == [("Test", True, True)]
    assert reading.archs == {"gfx1030", "gfx90a", "gfx942"}
    assert "ROCM 6.4" in reading.version_text
    assert reading.files == {".github/workflows/ci.yml", "ci/build.sh"}


def checkout(**inputs):
    return {"uses": "actions/checkout@v4", "with": inputs}


@pytest.mark.parametrize(
    ("event", "steps", "cause"),
    [
        ("pull_request", [checkout()], ""),
        ("pull_request", [checkout(ref="${{ github.head_ref }}")], ""),
        ("pull_request", [checkout(), checkout(repository="acme/data", ref="v1", path="data")], ""),
        ("pull_request", [checkout(ref="nightly")], "checks out nightly"),
        ("pull_request_target", [checkout()], "does not check out the pull request"),
        ("pull_request_target", [checkout(ref="${{ github.event.pull_request.head.sha }}")], ""),
        ("pull_request", [checkout(), "pip install --pre widgets-nightly"], "published widgets package"),
        ("pull_request", [{"uses": "actions/download-artifact@v4"}, "pip install -f dist widgets"], ""),
        (
            "pull_request",
            [{"uses": "actions/download-artifact@v4", "if": "vars.OWN"}, "pip install widgets"],
            "published",
        ),
        ("pull_request", ["c++ -dM -E -x c++ /dev/null", "pip install widgets"], "published"),
        ("pull_request", [checkout(), "pip install widgets", "pip install -e ."], ""),
    ],
)
def test_a_job_that_exercises_other_code_proves_nothing(event, steps, cause):
    event = Event(event, sha="a" * 40, head_branch="topic", repository="acme/widgets")
    reading = read(job(NVIDIA, *steps, "pytest"), event=event, on=event.name, files={"widgets/__init__.py": ""})
    assert cause in reading.other_code
    assert devices(reading) == ("" if cause else "cuda:tested")


def test_an_unknown_input_may_pick_the_code():
    on = {"workflow_dispatch": {"inputs": {"ref": {"default": ""}}}}
    definition = job(NVIDIA, checkout(ref="${{ inputs.ref }}"), "pytest")
    assert read(definition, event=Event("workflow_dispatch", inputs=None), on=on).may_build_other_ref
    assert not read(definition, event=Event("workflow_dispatch"), on=on).may_build_other_ref


def test_legs_with_one_name_claim_only_what_they_share():
    definition = job("${{ matrix.on }}", BUILD_CUDA, "ctest", strategy={"matrix": {"on": [HOSTED, NVIDIA]}})
    assert devices(read(definition, "${{ vars.NAME }}-${{ matrix.none }}job")) == "cuda:built"


def test_the_config_wins_and_can_add_a_backend():
    config = (
        "backends: {acme: {words: [acmert]}}\n"
        "ci: {jobs: [{name: 'CI / st*', backend: rocm, level: tested}, {name: 'no*', level: none}]}"
    )
    stated = read(job(HOSTED, BUILD_CUDA), "stated", config=config)
    assert (stated.backends, stated.suspects, stated.source) == ({"rocm": "tested"}, {"rocm"}, "config")
    assert read(job(NVIDIA, "pytest"), "nothing", config=config).suspects == set()
    assert devices(read(job(HOSTED, "make USE_ACMERT=1"), config=config)) == "acme:built"
    assert devices(read(job(["self-hosted", "acme"], "pytest"), config=config)) == "acme:tested"


def test_the_workflows_name_comes_from_its_file():
    reader = reader_of({"test": job(HOSTED, "pytest")})
    assert devices(reader.read_job("ci.yml", "tests gone", PULL, workflow_name="Fix CUDA add")) == ""
