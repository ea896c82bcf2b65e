"""The small repositories in which the stories play: one for each flow, so that flows cannot race each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchmarks.faults.project import FILES, JOBS, KEYED_WORKFLOW
from bot.sandbox import World
from bot.sandbox.driver.landing import protect
from bot.sandbox.driver.repo import CONFIG_PATH, RepoHandle
from bot.sandbox.landing.state import Protection
from bot.sandbox.state import JSON

RELEASE_BRANCH = "release/1"
GPU_LABEL = "run-gpu"
LANDING = "gate: required\nmerge: {enabled: true, timeout_minutes: 10080}\n"
CIFLOW_ITEM = "checklist:\n  - {id: big, text: It runs on an H100, ciflow: h100, allow_forks: true}\n"
RELEASE_ITEM = """\
  - id: release
    text: The release builds
    workflow: keyed.yml
    inputs: {commit: "{sha}", key: "{key}"}
    allow_forks: true
"""
GPU_WORKFLOW = """\
name: GPU
on: {{{triggers}}}
jobs:
  gpu:
    if: {condition}
    runs-on: linux.g5.4xlarge.nvidia.gpu
    steps:
      - uses: actions/checkout@v4
      - run: cmake -B out -DUSE_CUDA=ON && cmake --build out
      - run: ctest --test-dir out
"""
FILTERED = "pull_request: {paths: ['kernels/**']}"


@dataclass(frozen=True)
class Flow:
    files: Mapping[str, str] = field(default_factory=dict)
    config: str = LANDING
    has_queue: bool = False


def _route(triggers: str, condition: str = "true") -> Flow:
    """The config names no way to start the GPU job, so `verify` has to find one in the workflow."""
    return Flow({".github/workflows/gpu.yml": GPU_WORKFLOW.format(triggers=triggers, condition=condition)})


FLOWS = {
    "fork": Flow({".github/workflows/keyed.yml": KEYED_WORKFLOW}, LANDING + CIFLOW_ITEM + RELEASE_ITEM),
    "ciflow": Flow(config=LANDING + CIFLOW_ITEM),
    "label-route": _route(
        "pull_request: {types: [opened, synchronize, labeled]}",
        f"contains(github.event.pull_request.labels.*.name, '{GPU_LABEL}')",
    ),
    "tag-route": _route(FILTERED + ", push: {tags: ['ciflow/gpu/*']}"),
    "dispatch-route": _route(FILTERED + ", workflow_dispatch: {}"),
    "tested": Flow(),
    "ghstack": Flow(),
    "native-stack": Flow(),
    "queue": Flow(has_queue=True),
    "rebase": Flow(),
    "pick-and-revert": Flow(),
}


async def create_flow(world: World, name: str) -> RepoHandle:
    flow = FLOWS[name]
    code = {path: text for path, text in FILES.items() if not path.startswith(".github/")}
    repo = await world.create_repo(f"acme/{name}", {**code, CONFIG_PATH: flow.config, **flow.files})
    repo.state.refs.set(f"refs/heads/{RELEASE_BRANCH}", repo.sha())
    if flow.has_queue:
        protect(repo, Protection(merge_queue=True))

    def start_ci_after_the_bots_push(event: str, payload: JSON) -> None:
        """As on GitHub. A merge waits only five minutes for CI to start, which is less than a round."""
        is_push = payload.get("action") == "synchronize" and payload["repository"]["id"] == repo.id
        if is_push and payload["sender"]["type"] == "Bot":
            repo.pull(payload["number"]).start_ci_now(JOBS)

    world.webhooks.observers.append(start_ci_after_the_bots_push)
    return repo
