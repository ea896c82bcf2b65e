"""Made-up CI: workflows that call a shared one, which uses a local action and scripts, and the jobs that they run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.sandbox.driver.runs import RunHandle

# Platform -> its runner, and the options that CMake gets.
PLATFORMS = {
    "linux-cuda12.4": ("linux.g5.4xlarge.nvidia.gpu", "-DUSE_CUDA=ON"),
    "linux-rocm6.2": ("linux.rocm.gpu", "-DUSE_CUDA=OFF -DUSE_ROCM=ON"),
    "linux-cpu": ("ubuntu-latest", "-DUSE_CUDA=OFF"),
    "macos-arm64": ("macos-14", "-DUSE_CUDA=OFF"),
    "windows-cpu": ("windows-latest", "-DUSE_CUDA=OFF"),
}
GREEN_LOG = "".join(f"test/test_ops.py::test_case_{line} PASSED\n" for line in range(500)) + (
    "========== 500 passed, 3 skipped in 81.20s ==========\n"
)

_CALLER = """\
name: {name}
on:
  pull_request:
    paths-ignore: ["docs/**"]
  push:
    branches: [main]
concurrency:
  group: ${{{{ github.workflow }}}}-${{{{ github.event.pull_request.number || github.sha }}}}
  cancel-in-progress: true
jobs:
  suites:
    name: {platform}
    uses: ./.github/workflows/_test.yml
    with:
      runner: {runner}
      options: {options}
      suites: "{suites}"
"""
_SHARED = {
    ".github/workflows/_test.yml": """\
name: Build and test
on:
  workflow_call:
    inputs:
      runner: {type: string, required: true}
      options: {type: string, required: true}
      suites: {type: string, required: true}
jobs:
  test:
    name: test suite-${{ matrix.suite }}
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        suite: ${{ fromJSON(inputs.suites) }}
    steps:
      - name: Check out
        uses: actions/checkout@v4
      - name: Install
        uses: ./.github/actions/install
      - name: Build
        run: .ci/build.sh ${{ inputs.options }}
      - name: Test
        run: .ci/test.sh ${{ matrix.suite }}
""",
    ".github/actions/install/action.yml": """\
name: Install
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
    - run: pip install cmake ninja pytest
      shell: bash
""",
    ".ci/common.sh": 'set -euo pipefail\nexport BUILD_DIR="${BUILD_DIR:-build}"\n',
    ".ci/build.sh": 'source .ci/common.sh\ncmake -S . -B "$BUILD_DIR" -G Ninja "$@"\ncmake --build "$BUILD_DIR"\n',
    ".ci/test.sh": 'source .ci/common.sh\npython -m pytest -v "test/suite_$1"\n',
}


@dataclass(frozen=True)
class Pipeline:
    """One workflow, which runs some test suites on one platform."""

    filename: str
    platform: str
    suites: Sequence[int]

    @property
    def jobs(self) -> list[str]:
        return [f"{self.platform} / test suite-{suite}" for suite in self.suites]

    @property
    def text(self) -> str:
        runner, options = PLATFORMS[self.platform]
        name, suites = self.filename.removesuffix(".yml"), list(self.suites)
        return _CALLER.format(name=name, platform=self.platform, runner=runner, options=options, suites=suites)

    def end_job(self, run: RunHandle, name: str, failure_log: str | None = None) -> None:
        conclusion = "failure" if failure_log else "success"
        steps = dict.fromkeys(("Set up job", "Check out", "Install", "Build"), "success") | {"Test": conclusion}
        run.end_job(name, conclusion, failure_log or GREEN_LOG, steps=steps, labels=PLATFORMS[self.platform][:1])


def one_for_each_platform(jobs: int) -> list[Pipeline]:
    return [Pipeline(f"ci-{at}.yml", name, range(at, jobs, len(PLATFORMS))) for at, name in enumerate(PLATFORMS)]


def ci_files(pipelines: Iterable[Pipeline]) -> dict[str, str]:
    return _SHARED | {f".github/workflows/{pipeline.filename}": pipeline.text for pipeline in pipelines}
