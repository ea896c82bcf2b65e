"""The made-up repository of the fault run, with one item for each way of proving something."""

from bot.sandbox import World
from bot.sandbox.driver.repo import RepoHandle

PROJECT = "widgets"
# Pull requests branch from here, so that their commits do not depend on the order of earlier merges.
ROOT = "root"
PLAIN_LABELS = ("bug", "performance", "needs docs")
UNTOUCHED_BACKEND_LABEL = "backend: vulkan"
JOBS = ("linux-cuda12.4 / test", "linux-rocm6.2 / test", "lint")

CONFIG = """\
gate: required
merge: {enabled: true, timeout_minutes: 10080}
checklist:
  - id: release
    text: The release builds
    when: {backends: [rocm]}
    workflow: keyed.yml
    inputs: {commit: "{sha}", key: "{key}"}
  - id: wheels
    text: The wheels build
    when: {backends: [cuda]}
    workflow: plain.yml
  - id: notes
    text: The release notes say so
    when: {paths: ["src/**"]}
"""
KEYED_WORKFLOW = """\
name: Release
run-name: Release ${{ inputs.key }}
on:
  workflow_dispatch:
    inputs: {commit: {type: string}, key: {type: string}}
jobs: {build: {runs-on: x, steps: [{run: make}]}}
"""
PLAIN_WORKFLOW = "name: Wheels\non: workflow_dispatch\njobs: {build: {runs-on: x, steps: [{run: make}]}}\n"
FILES = {
    ".github/backendbot.yml": CONFIG,
    ".github/workflows/keyed.yml": KEYED_WORKFLOW,
    ".github/workflows/plain.yml": PLAIN_WORKFLOW,
    "CMakeLists.txt": "project(kernels CXX)\noption(USE_CUDA ON)\noption(USE_ROCM OFF)\n",
    # A pair from the start, so that no merge changes what the bot has learnt about the repository.
    "src/fill.cu": "__global__ void fill(float* x) { x[0] = 0; }\n",
    "src/fill.hip": "__global__ void fill(float* x) { x[0] = 0; }\n",
}
SOURCES = {
    "src/op_{}.cu": "__global__ void op(float* x) {{ x[0] += {}; }}\n",
    "src/op_{}.hip": "__global__ void op(float* x) {{ x[0] += {}; }}\n",
    "src/op_{}.py": "SIZE = {}\n",
    "docs/op_{}.md": "Version {}.\n",
}


async def create_project(world: World) -> RepoHandle:
    repo = await world.create_repo(f"acme/{PROJECT}", FILES)
    await repo.create_branch(ROOT)
    for name in (*PLAIN_LABELS, UNTOUCHED_BACKEND_LABEL):
        repo.create_label(name)
    return repo


def failure_log(serial: int) -> str:
    """Each failure is of another test, so that no pull request's CI excuses another's."""
    name = "".join(chr(ord("a") + int(digit)) for digit in str(serial))
    return f"FAILED test/test_ops.py::test_{name} - AssertionError\n##[error]Process completed with exit code 1.\n"
