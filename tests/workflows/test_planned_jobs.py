import pytest

from bot.workflows.events import Event
from bot.workflows.planned import UNKNOWN_TEXT
from tests.support.planning import jobs, planner, pull

CALLED = """
on:
  workflow_call:
    inputs:
      device: {type: string, default: cpu}
      upload: {type: boolean}
    outputs:
      used: {value: "${{ jobs.test.outputs.used }}"}
jobs:
  test:
    runs-on: {group: lab, labels: ["${{ inputs.device }}"]}
    outputs: {used: "${{ inputs.device }}"}
    steps:
      - run: pytest --device ${{ inputs.device }}
      - {if: inputs.upload, run: upload}
"""


def test_a_skipped_job_skips_all_after_it_unless_a_status_function_says_otherwise():
    found = jobs("""
        on: pull_request
        jobs:
          late: {needs: always}
          off: {if: false}
          next: {needs: off}
          always: {needs: off, if: always()}
          checked: {needs: off, if: "!cancelled() && needs.off.result == 'skipped'"}
          failed: {needs: checked, if: failure()}
          maybe: {if: vars.X}
          after: {needs: maybe}
    """)
    assert {name: job.runs for name, job in found.items()} == {
        **dict.fromkeys(("late", "off", "next", "failed"), False),
        **dict.fromkeys(("always", "checked"), True),
        **dict.fromkeys(("maybe", "after"), None),
    }
    assert (found["next"].obstacle.kind, found["next"].obstacle.details) == ("needs", ("off",))


def test_with_any_outcome_what_follows_a_failure_may_run():
    reader = planner(ci="on: push\njobs: {a: {steps: [{if: failure(), run: x}]}, b: {needs: a, if: failure()}}")
    for any_outcome, expected in ((False, False), (True, None)):
        first, second = reader.plan("ci.yml", Event("push"), any_outcome=any_outcome).jobs
        assert (first.steps[0].runs, second.runs) == (expected, expected)


def test_plain_outputs_are_known_and_computed_ones_are_not():
    found = jobs("""
        on: pull_request
        jobs:
          setup:
            outputs:
              event: ${{ github.event_name }}
              fixed: ${{ steps.fixed.outputs.list }}
              computed: ${{ steps.computed.outputs.x }}
            steps:
              - id: fixed
                run: echo 'list=["a"]' >> "$GITHUB_OUTPUT"
              - id: computed
                run: echo "x=$(date)" >> "$GITHUB_OUTPUT"
          use:
            needs: setup
            name: ${{ needs.setup.outputs.event }} ${{ needs.setup.outputs.computed }} ${{ matrix.v }}
            strategy: {matrix: {v: "${{ fromJSON(needs.setup.outputs.fixed) }}"}}
    """)
    assert list(found) == ["setup", f"pull_request {UNKNOWN_TEXT} a"]


@pytest.mark.parametrize("uses", ["./.github/workflows/called.yml", "acme/lib/.github/workflows/called.yml@main"])
@pytest.mark.parametrize("home", ["acme/lib", None])
def test_a_called_workflow_gets_its_inputs_and_gives_its_outputs(uses, home):
    text = f"""
        on: pull_request
        jobs:
          gpu:
            strategy: {{matrix: {{d: [cuda]}}}}
            uses: {uses}
            with: {{device: "${{{{ matrix.d }}}}"}}
          after: {{needs: gpu, if: "needs.gpu.outputs.used == 'cuda'"}}
    """
    found = jobs(text, pull(repository=home), called=CALLED)
    job = found["gpu (cuda) / test"]
    assert (job.job_id, job.runner, job.inputs) == ("gpu", ("cuda", "lab"), {"device": "cuda", "upload": "false"})
    assert [(step.run, step.runs) for step in job.steps] == [("pytest --device cuda", True), ("upload", False)]
    assert job.files == {".github/workflows/ci.yml", ".github/workflows/called.yml"}
    assert found["after"].runs is True


def test_a_workflow_in_another_repository_keeps_what_it_is_given():
    text = "on: pull_request\njobs: {a: {uses: x/y/.github/workflows/called.yml@v1, with: {device: cuda}}}"
    job = jobs(text, pull(repository="acme/lib"), called=CALLED)["a"]
    assert (job.calls, job.inputs, job.steps) == ("x/y/.github/workflows/called.yml@v1", {"device": "cuda"}, ())


def test_a_composite_action_is_inlined_also_from_a_checkout_in_a_folder():
    action = """
        inputs: {flags: {default: -O2}, test: {default: 'false'}}
        runs:
          using: composite
          steps:
            - {run: "make ${{ inputs.flags }} ${{ env.CC }}", shell: bash}
            - {if: "inputs.test == 'true'", run: ctest, shell: bash}
    """
    text = """
        on: pull_request
        env: {CC: gcc}
        jobs:
          a:
            steps:
              - {uses: actions/checkout@v4, with: {path: src}}
              - {name: Build, uses: ./src/tools/build, continue-on-error: true}
    """
    job = jobs(text, others={"tools/build/action.yml": action})["a"]
    assert [(step.name, step.run, step.runs, step.continue_on_error) for step in job.steps[1:]] == [
        ("Build", "make -O2 gcc", True, True),
        ("Build", "ctest", False, True),
    ]
    assert "tools/build/action.yml" in job.files


def test_a_variable_that_a_step_rewrites_becomes_unknown():
    steps = "[{if: env.UP == 1, run: a}, {run: 'echo UP=1 >> $GITHUB_ENV'}, {if: env.UP == 1, run: b}]"
    job = jobs(f"on: pull_request\nenv: {{UP: 0}}\njobs: {{a: {{steps: {steps}}}}}")["a"]
    assert [step.runs for step in job.steps] == [False, True, None]


@pytest.mark.parametrize(("inputs", "runs"), [((), False), ((("go", "true"),), True), (None, None)])
def test_a_dispatch_has_typed_inputs_and_their_text(inputs, runs):
    text = """
        on: {workflow_dispatch: {inputs: {go: {type: boolean, default: false}}}}
        jobs: {typed: {if: inputs.go}, text: {if: "github.event.inputs.go == 'true'"}}
    """
    assert [job.runs for job in jobs(text, Event("workflow_dispatch", inputs=inputs)).values()] == [runs, runs]


LABELS = "github.event.pull_request.labels.*.name"


@pytest.mark.parametrize(
    ("condition", "event", "kind", "details"),
    [
        (f"contains({LABELS}, 'gpu') || contains({LABELS}, 'all')", pull(), "label", ("gpu", "all")),
        ("github.event.label.name == 'gpu'", pull(), "label", ("gpu",)),
        (f"!contains({LABELS}, 'skip')", pull(labels=("skip",)), "condition", None),
        ("!github.event.pull_request.draft", pull(draft=True, fork=True), "draft", None),
        ("github.event.pull_request.head.repo.full_name == github.repository", pull(fork=True), "fork", None),
        ("github.event_name == 'schedule'", pull(), "event", ("schedule",)),
        ("github.base_ref == 'main'", pull(base="old"), "branch", ("main",)),
        ("github.repository == 'acme/lib'", pull(repository="copy/lib"), "condition", None),
    ],
)
def test_the_obstacle_is_what_would_have_to_change(condition, event, kind, details):
    text = f"""
        on: {{pull_request: {{types: [synchronize, labeled]}}, schedule: []}}
        jobs:
          gate:
            if: "{condition}"
          test: {{needs: gate}}
    """
    found = jobs(text, event)
    obstacle = found["gate"].obstacle
    assert (obstacle.kind, obstacle.details, obstacle.line) == (kind, details or (condition,), 4)
    assert found["test"].obstacle.kind == ("needs" if kind == "condition" else kind)


def test_a_workflow_that_only_a_label_starts_names_the_label():
    text = "on: {pull_request: {types: [labeled]}}\njobs: {a: {if: \"github.event.label.name == 'gpu'\"}}"
    obstacle = jobs(text)["a"].obstacle
    assert (obstacle.kind, obstacle.details) == ("label", ("gpu",))


@pytest.mark.parametrize(
    ("step", "output"),
    [
        ("{id: f, uses: dorny/paths-filter@v3, with: {filters: \"a: ['hip/**']\\nb: ['x/**']\"}}", "a"),
        ("{id: f, uses: dorny/paths-filter@v3, with: {filters: filters.yml}}", "a"),
        ("{id: f, uses: tj-actions/changed-files@v45, with: {files: 'hip/**'}}", "any_changed"),
    ],
)
def test_a_filtering_action_decides_by_the_changed_files(step, output):
    text = f"""
        on: pull_request
        jobs:
          changes:
            outputs: {{rocm: "${{{{ steps.f.outputs.{output} }}}}"}}
            steps: [{step}]
          test: {{needs: changes, if: "needs.changes.outputs.rocm == 'true'"}}
    """
    others = {"filters.yml": "a: ['hip/**']\nb: ['x/**']"}
    hit, miss, unknown = (jobs(text, pull(changed=paths), others)["test"] for paths in (("hip/a.c",), ("b.c",), None))
    assert (hit.runs, miss.runs, unknown.runs) == (True, False, None)
    assert (miss.obstacle.kind, miss.obstacle.details) == ("paths", ("hip/**",))
