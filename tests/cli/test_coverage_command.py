import json

import pytest
from typer.testing import CliRunner

from bot.cli import app
from tests.support.local_repo import LocalRepo

FILES = {
    "src/a.cu": "",
    "src/a.metal": "",
    "ci/build.sh": "cmake -DUSE_$1=ON . && make",
    ".gitlab-ci.yml": "sycl-job:\n  script: make  # not vulkan\n",
    ".github/workflows/build.yml": "on: push\njobs: {compile: {runs-on: ubuntu, steps: [run: ci/build.sh CUDA]}}",
    ".github/workflows/gpu.yml": (
        "on: {pull_request: {paths: ['src/**']}, schedule: [cron: '0 0 * * *']}\n"
        "jobs: {suite: {runs-on: [self-hosted, nvidia], steps: [run: pytest]}}"
    ),
    ".github/workflows/amd.yml": (
        "on: {pull_request: {types: [labeled, synchronize]}, workflow_dispatch: }\njobs:\n  amd:\n"
        "    if: github.event_name != 'pull_request' || contains(github.event.pull_request.labels.*.name, 'run-amd')\n"
        "    runs-on: mi300\n    steps: [run: pytest]"
    ),
    ".github/workflows/broken.yml": "on: push\njobs: [",
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    repo = LocalRepo(tmp_path_factory.mktemp("coverage") / "widgets")
    repo.commit(FILES)
    return repo.path


def run(path, *arguments, stdin=None):
    return CliRunner().invoke(app, ["coverage", str(path), *arguments], input=stdin, catch_exceptions=False)


def test_each_backends_level_and_other_occasions(path):
    backends = json.loads(run(path, "--changed", "src/a.cu", "--json").stdout)["backends"]
    assert backends["cuda"] == {"on_pull_request": "tested", "otherwise": ["tag", "schedule", "push"]}
    assert backends["rocm"] == {"on_pull_request": "none", "otherwise": ["label", "dispatch"]}
    assert backends["xpu"] == {"on_pull_request": "none", "otherwise": ["outside"]}
    assert backends["vulkan"] == {"on_pull_request": "none", "otherwise": []}


def test_the_report_says_why_a_test_does_not_run(path):
    text = run(path, "--changed", "README.md").stdout
    assert 'CUDA: built\n  build.yml, "compile". It builds with USE_CUDA=ON' in text
    assert 'Not run: gpu.yml, "suite". It runs only for src/** (.github/workflows/gpu.yml:1)' in text
    assert "It needs the label run-amd" in text
    assert ": nothing. There are files, but no job." in text
    assert ".github/workflows/broken.yml:2" in text


def test_it_answers_the_jobs_that_it_is_asked_in_order(path):
    asked = [{"workflow": "gpu.yml", "name": "suite"}, {"name": "rocm build"}, {"workflow": "build.yml", "name": "x"}]
    result = run(path, "--jobs", "-", "--json", stdin="\n".join(map(json.dumps, asked)))
    assert [job["backends"] for job in json.loads(result.stdout)["jobs"]] == [{"cuda": "tested"}, {"rocm": "built"}, {}]


@pytest.mark.parametrize(("arguments", "message"), [(["--jobs", "-"], "-:2: expected"), (["--commit", "gone"], "gone")])
def test_bad_input_is_one_line(path, arguments, message):
    result = run(path, *arguments, stdin='{"name": "a"}\n[]')
    assert result.exit_code == 1
    assert message in result.stderr
