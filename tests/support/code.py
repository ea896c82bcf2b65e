"""Small changes and workflow files that conversation tests share."""

KERNEL = {"src/add.cu": "__global__ void add(float* x) { x[0] += 1; }\n"}
HIP_KERNEL = {"src/add.hip": "__global__ void add(float* x) { x[0] += 1; }\n"}
DOCUMENT = {"docs/guide.md": "How to add.\n"}

RELEASE_WORKFLOW = """\
name: Release
run-name: Release ${{ inputs.family }}
on:
  workflow_dispatch:
    inputs:
      family: {type: choice, options: [gfx900, gfx906, gfx94x], default: gfx906}
      wheels: {type: boolean, default: false}
jobs:
  build:
    runs-on: ubuntu-latest
    steps: [{run: make}]
"""

RELEASE_OF_A_COMMIT = """\
name: Release
run-name: Release ${{ inputs.family }} ${{ inputs.ref }} ${{ inputs.token }}
on:
  workflow_dispatch:
    inputs:
      family: {type: string}
      ref: {type: string}
      token: {type: string}
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {ref: "${{ inputs.ref }}"}
"""

WHEELS_WORKFLOW = "name: Wheels\non: workflow_dispatch\njobs: {build: {runs-on: x, steps: [{run: make}]}}\n"


def skipping(*archs):
    return {"build.py": f"UNSUPPORTED_ARCHS = {list(archs)!r}\n"}


async def with_release_item(repo, item="", *, workflow=RELEASE_WORKFLOW, inputs='{family: "{arch}"}', top=""):
    """A required gate whose only item is `release`. `item` holds more of its keys, one a line."""
    keys = "".join(f"\n    {line}" for line in item.splitlines())
    config = (
        f"gate: required\nbuiltin_items: false\n{top}\n"
        f"checklist:\n  - id: release\n    workflow: release.yml\n    inputs: {inputs}{keys}\n"
    )
    await repo.commit(
        {
            ".github/backendbot.yml": config,
            ".github/workflows/release.yml": workflow,
            ".github/workflows/wheels.yml": WHEELS_WORKFLOW,
            **skipping(),
        }
    )


async def with_item(repo, item, top=""):
    """A required gate whose only item is `gpu`, raised by any change under src/."""
    keys = "".join(f"\n    {line}" for line in item.splitlines())
    await repo.configure(
        f"gate: required\nbuiltin_items: false\n{top}\n"
        f"checklist:\n  - id: gpu\n    text: It works on a GPU\n    when: {{paths: ['src/**']}}{keys}\n"
    )
