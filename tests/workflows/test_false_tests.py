"""A job on a machine with a device may still run none of the backend's code."""

import pytest

from tests.support.job_readings import BUILD_CUDA, HOSTED, LINUX_JOB, NVIDIA, devices, job, read


@pytest.mark.parametrize(
    "step",
    [
        "tox -e typing,flake8",
        "nox -s pylint",
        "tox -e py311-cpu",
        "npm run check",
        "cargo install cargo-nextest",
        "cargo nextest archive",
        "bazel query tests",
        "go test -c ./...",
        "make -C tests",
        "make -n test",
        "cmake --build b -t check-format",
        "chmod +x devicefarm-cli",
        "ctest -LE gpu",
        "ctest --preset cpu",
        "pytest -m cpu",
        "pytest -v tests/cpu",
        "pytest --ignore=tests/gpu tests",
        "pytest -q tools/lint_tests",
        "python -m pytest .github/scripts",
        "TRITON_INTERPRET=1 pytest",
        "NVIDIA_VISIBLE_DEVICES=void pytest",
        "./toolkit.run --silent",
        "tox -e package",
        "nox -s build_wheel",
        "ctest -E 'gpu|cuda'",
        "pytest -m 'not (slow or gpu)'",
        "pytest --no-gpu",
        "bazel test --test_tag_filters=-gpu,-slow //...",
        "./b/unit_tests --gtest_filter=-*GPU*",
        "./deviceQuery",
        "./b/app version",
        {"uses": "someone/pytest-results-action@v1"},
        {"name": "Upload the logs", "run": "./missing.sh"},
    ],
)
def test_a_step_that_only_looks_like_a_test_of_the_device(step):
    assert devices(read(job(NVIDIA, BUILD_CUDA, step), "cuda test")) == "cuda:built"


@pytest.mark.parametrize(
    "step",
    [
        "uv run --only-group test --env-file .env pytest",
        "uv run -m unittest",
        "pixi run -e cuda test-gpu",
        "pdm run test",
        "hatch run test:cov",
        "make -C build test",
        "cmake --build b -t check-all",
        "tox -e lint,py312",
        "pytest -m 'gpu and not multi_gpu'",
        "pytest tests/cpu tests/ops",
        "pytest tests/test_cpu_offload.py",
        "pytest --ignore tests/gpu/test_slow.py",
        "pytest --junitxml ci/report.xml",
        "pytest ci/gpu_tests",
        "python -W ignore -m pytest",
        "python -m coverage run -m pytest",
        "python -c 'import app; app.test()'",
        "docker compose -f ci.yml --profile gpu run --build app pytest",
        "ctest -E multi_gpu",
        "bazel test --test_tag_filters=gpu,-slow //...",
        "CUDA_VISIBLE_DEVICES=$GPU_ID pytest",
        "HIP_VISIBLE_DEVICES= pytest",
    ],
)
def test_a_step_that_does_test_the_device(step):
    assert devices(read(job(NVIDIA, step))) == "cuda:tested"


@pytest.mark.parametrize("step", [".venv/bin/whatever", "./tools/free_memory", "modal run ci/build_image.py"])
def test_an_installed_tool_or_a_remote_errand_is_no_test(step):
    assert devices(read(job(NVIDIA, BUILD_CUDA, step))) == "cuda:built"


@pytest.mark.parametrize("install", ["uv sync --extra cpu", "pip install -e '.[dev,cpu]'"])
def test_an_install_for_the_processor_leaves_the_device_unused(install):
    assert devices(read(job(NVIDIA, install, "pytest"))) == ""


@pytest.mark.parametrize(
    "labels", [["self-hosted", "non-gpu"], "0-gpu-runner", "nvidia-builder", ["self-hosted", "linux", "metal"]]
)
def test_labels_that_name_no_device(labels):
    assert devices(read(job(labels, "pytest"))) == ""


def test_other_tests_cannot_stand_in_for_a_device_step_that_may_be_skipped():
    gpu = {"name": "GPU tests", "run": "pytest tests/ops", "if": "vars.FULL"}
    reading = read(job(NVIDIA, {"name": "Unit tests", "run": "pytest tests/unit"}, gpu))
    assert [step.name for step in reading.steps] == ["GPU tests"]


def test_the_real_runner_replaces_an_unknown_one_even_when_its_labels_say_nothing():
    definition = job("${{ vars.RUNNER }}", BUILD_CUDA, "ctest")
    assert devices(read(definition, "cuda test", runner=("big-box",))) == "cuda:built"


@pytest.mark.parametrize(
    ("script", "expected"),
    [("sbatch --wait t.sbatch", "cuda:tested"), ("sbatch t.sbatch; sacct", "cuda:tested"), ("sbatch t.sbatch", "")],
)
def test_a_batch_job_counts_only_if_the_step_waits_for_it(script, expected):
    files = {"t.sbatch": "#!/bin/bash\n#SBATCH --gres=gpu:1\npytest"}
    assert devices(read(job("self-hosted", script), "gpu tests", files=files)) == expected


def test_an_unknown_runner_is_not_named():
    assert read(job("${{ vars.RUNNER }}", "pytest"), "x86 test").why == "It runs pytest on its runner."


def test_a_python_package_is_compiled_for_the_architectures_that_it_is_given():
    image = "nvidia/cuda:12.4.0-devel"
    assert devices(read(job(HOSTED, "TORCH_CUDA_ARCH_LIST=8.0 pip install .", container=image))) == "cuda:built"


@pytest.mark.parametrize(
    ("script", "may_hide_a_failure"),
    [
        ("ctest || CODE=$?", True),
        ("ctest || exit 0", True),
        ("ctest | tee log", True),
        ("set +e; ctest; echo done", True),
        ("if ! ctest; then echo failed; fi", True),
        ("[ -d b ] || exit 1; ctest || cat log", True),
        ("ctest -L a || ctest -L b", True),
        ("ctest", False),
        ("ctest || ctest --rerun-failed", False),
        ("pytest a || pytest a", False),
        ("ctest || CODE=$?; exit $CODE", False),
        ("ctest || (cat log; exit 1)", False),
        ("set -euo pipefail; ctest | tee log", False),
        ("set +e; ls; set -e; ctest", False),
        ("die() { exit 1; }; [ -d b ] || die; ctest || die", False),
        ("one() { ctest || FAILED=1; }; one; exit $FAILED", False),
    ],
)
def test_a_script_that_drops_the_exit_code_of_its_tests_needs_its_log_read(script, may_hide_a_failure):
    assert [step.continue_on_error for step in read(job(NVIDIA, script)).steps] == [may_hide_a_failure]


def test_so_does_such_a_script_in_another_repositorys_workflow():
    reading = read({"uses": LINUX_JOB, "with": {"runner": NVIDIA, "script": "pytest || CODE=$?"}})
    assert [step.continue_on_error for step in reading.steps] == [True]


def test_a_program_whose_exit_code_is_dropped_proves_nothing():
    assert devices(read(job(NVIDIA, BUILD_CUDA, "./b/solver | tee log"))) == "cuda:built"
    assert devices(read(job(NVIDIA, BUILD_CUDA, {"run": "./b/solver | tee log", "shell": "bash"}))) == "cuda:tested"
