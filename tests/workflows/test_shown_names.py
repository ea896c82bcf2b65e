import pytest

from bot.workflows.planned import UNKNOWN_TEXT
from tests.support.planning import planner, pull

LONG = "x" * 120
CI = """
on: [pull_request, schedule]
jobs:
  plain:
    strategy: {matrix: {os: [linux, mac], include: [{os: mac, metal: true}]}}
  named:
    name: CUDA ${{ matrix.v }}
    strategy: {matrix: {v: [11, 12]}}
  long:
    strategy: {matrix: {a: [one, two], flags: [LONG]}}
  nightly:
    if: github.event_name == 'schedule'
    strategy:
      matrix:
        gpu: ${{ fromJSON(github.event_name == 'schedule' && '["h100"]' || '["none"]') }}
  outside:
    uses: other/infra/.github/workflows/job.yml@main
  generated:
    strategy: {matrix: "${{ fromJSON(vars.MATRIX) }}"}
    runs-on: ${{ matrix.host.label }}
    steps: [{run: "test ${{ matrix.python }} ${{ matrix.cuda-version }} ${{ matrix.suite }}"}]
  axis:
    strategy: {matrix: {os: [linux], device: "${{ fromJSON(vars.DEVICES) }}"}}
  caller:
    name: On ${{ matrix.target.device }}
    strategy: {matrix: {target: "${{ fromJSON(vars.TARGETS) }}"}}
    uses: ./.github/workflows/called.yml
    with: {device: "${{ matrix.target.device }}"}
""".replace("LONG", LONG)
CALLED = """
on: {workflow_call: {inputs: {device: {type: string}}}}
jobs:
  build: {}
  test:
    steps: [{if: "inputs.device == 'rocm'", run: rocm-test}, {if: "inputs.device == 'cuda'", run: cuda-test}]
"""


def definitions(name, event=None):
    return planner(ci=CI, called=CALLED).definitions("ci.yml", name, event)


@pytest.mark.parametrize(
    ("shown", "names"),
    [
        ("plain (mac)", ["plain (mac)"]),
        ("plain (mac, true)", ["plain (mac)"]),
        ("plain", ["plain (linux)", "plain (mac)"]),
        ("plain (windows)", []),
        ("CUDA 12", ["CUDA 12"]),
        ("CUDA ${{ matrix.v }}", ["CUDA 11", "CUDA 12"]),
        (f"long (two, {LONG}"[:97] + "...", [f"long (two, {LONG})"]),
        (f"long (two, {LONG}"[:100], [f"long (two, {LONG})"]),
        ("nightly (h100)", ["nightly (h100)"]),
        ("outside / inner / job (1)", ["outside"]),
        ("On ${{ matrix.target.device }}", [f"On {UNKNOWN_TEXT} / build", f"On {UNKNOWN_TEXT} / test"]),
        ("no such job", []),
        ("", []),
    ],
)
def test_a_shown_name_finds_its_legs(shown, names):
    assert [job.name for job in definitions(shown)] == names


def test_values_in_a_name_reach_the_called_workflow():
    (job,) = definitions("On rocm / test", pull())
    assert (job.matrix, job.inputs) == ({"target": {"device": "rocm"}}, {"device": "rocm"})
    assert [step.run for step in job.steps if step.runs is not False] == ["rocm-test"]


def test_a_generated_axis_is_bound_by_its_place():
    (job,) = definitions("axis (linux, xpu)")
    assert job.matrix == {"os": "linux", "device": "xpu"}


@pytest.mark.parametrize("values", ["3.12, linux.g5.gpu, 12.8, ops", "ops, 12.8, linux.g5.gpu, 3.12"])
def test_a_generated_matrix_is_bound_by_the_look_of_its_values_in_any_order(values):
    (job,) = definitions(f"generated ({values})")
    assert (job.runner, job.steps[0].run) == (("linux.g5.gpu",), f"test 3.12 12.8 {UNKNOWN_TEXT}")
    assert job.shown_values == tuple(values.split(", "))


def test_a_key_stays_unknown_when_two_values_could_be_its_own():
    (job,) = definitions("generated (ubuntu-22.04, linux.g5.gpu, 12.8, 2.9)")
    assert (job.runner, job.matrix) == ((UNKNOWN_TEXT,), {})
