"""The pull request that `demo` plays, after ROCm/TheRock 4001: one architecture joins a list in a build script."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from bot.sandbox.driver.pull import PullHandle
from bot.sandbox.driver.repo import RepoHandle

SCRIPT = "external-builds/pytorch/build_prod_wheels.py"

CONFIG = """\
gate: required
checklist:
  - id: release
    text: Trigger a release workflow to verify the PyTorch build for {arch}
    when: {backends: [rocm], paths: ["external-builds/pytorch/**"]}
    workflow: release.yml
    inputs: {families: "{arch}", build_pytorch: true}
    then: {workflow: wheels.yml, title: "*{sha}*{arch}*", jobs: ["Build | *"]}
merge: {enabled: true}
"""

RELEASE = """\
name: Release
run-name: Release ${{ inputs.families }}
on:
  workflow_dispatch:
    inputs:
      families: {type: string, required: true}
      build_pytorch: {type: boolean, default: false}
jobs:
  build: {runs-on: ubuntu-latest, steps: [{run: ./build.sh}]}
"""

WHEELS = """\
name: Wheels
on: workflow_dispatch
jobs:
  build: {runs-on: ubuntu-latest, steps: [{run: ./wheels.sh}]}
"""


def script(*archs: str, reason: str = "no flash attention here") -> dict[str, str]:
    listed = ", ".join(f'"{arch}"' for arch in (*archs, "gfx906", "gfx908", "gfx101X", "gfx103X"))
    return {SCRIPT: f"UNSUPPORTED_ARCHS = [{listed}]\nSKIP_REASON = {reason!r}\nTESTED = ['gfx942', 'gfx1151']\n"}


FILES = {
    ".github/backendbot.yml": CONFIG,
    ".github/workflows/release.yml": RELEASE,
    ".github/workflows/wheels.yml": WHEELS,
    **script(),
}


@dataclass(frozen=True, slots=True)
class Step:
    happened: str
    pull: PullHandle


async def play(repo: RepoHandle) -> AsyncIterator[Step]:
    """The repository holds FILES. Each step is yielded once the bot has dealt with it."""
    pull = await repo.open_pr(script("gfx900"), title="Skip flash attention on one more target")
    await pull.run_ci({"Linux gfx94X / Build": "success", "Linux gfx94X / Test": "success"})
    yield Step("The author adds gfx900 to a list in a build script. CI is green, but it never built gfx900", pull)

    await pull.comment("@backendbot verify", by=repo.maintainer)
    yield Step("A maintainer comments: @backendbot verify", pull)

    await _finish_release(repo)
    yield Step("The release run passes, and starts the wheels", pull)

    await _finish_wheels(repo)
    yield Step("The wheels build", pull)

    await pull.push(script("gfx900", reason="flash attention needs newer hardware"))
    await pull.run_ci({"Linux gfx94X / Build": "success", "Linux gfx94X / Test": "success"})
    yield Step("The author pushes again, so the proof is for other code", pull)

    await pull.review("approved", by=repo.reviewer)
    await pull.comment("@backendbot verify\n@backendbot merge", by=repo.maintainer)
    yield Step("A reviewer approves. The maintainer comments: @backendbot verify, and @backendbot merge", pull)

    await _finish_release(repo)
    await _finish_wheels(repo)
    yield Step("Both runs pass on the new commit", pull)


async def _finish_release(repo: RepoHandle) -> None:
    release = repo.dispatches[-1]
    await release.finish("success", jobs={"Linux gfx900 / Build": "success"})
    await repo.start_run("wheels.yml", f"Wheels {release.head_sha} gfx900", ref=release.ref)


async def _finish_wheels(repo: RepoHandle) -> None:
    await repo.last_run.finish("success", jobs={"Build | py3.12": "success"})
