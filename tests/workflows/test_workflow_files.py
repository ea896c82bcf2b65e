import pytest

from bot.config.problems import ConfigError
from bot.workflows.workflow import check_inputs, dispatch_inputs, likely_release_workflows, parse_workflow

RELEASE = """
name: Release
run-name: Release ${{ inputs.family }}
on:
  push: {tags: [ciflow/rocm/*]}
  workflow_dispatch:
    inputs:
      family: {type: choice, required: true, options: [gfx900, gfx94X]}
      python: {type: choice, required: true, default: 3.10, options: [3.10, 3.12]}
      run-tests: {type: boolean, default: false}
      shards: {type: number}
      publish_to_pypi: {type: boolean}
      ship: {type: boolean, description: Upload the wheels}
      skip_upload: {type: boolean}
      source:
      fetched:
      passed_on:
      git_ref:
      prefix:
jobs:
  build:
    name: Build ${{ inputs.family }}
    if: contains(github.event.pull_request.labels.*.name, 'ci:full') || startsWith(github.event.label.name, 'gfx')
    env: {WANTED: "${{ inputs.fetched }}", PREFIX: "${{ inputs.prefix }}"}
    steps:
      - uses: actions/checkout@v4
        with: {ref: "${{ github.event.inputs.source }}"}
      - run: |
          git fetch origin "$WANTED"
          make install PREFIX=$PREFIX
  test:
    uses: ./.github/workflows/test.yml
    with: {commit: "${{ inputs.passed_on }}"}
"""


def workflow(text, name="a.yml"):
    return parse_workflow(text.encode(), name)


@pytest.fixture(scope="module")
def release():
    return workflow(RELEASE, ".github/workflows/release.yml")


def test_what_a_workflow_declares(release):
    assert (release.filename, release.name) == ("release.yml", "Release")
    assert (release.triggers, release.dispatchable) == (("push", "workflow_dispatch"), True)
    assert (release.inputs["python"].default, release.inputs["python"].options) == ("3.10", ("3.10", "3.12"))
    assert (release.job_names, release.calls) == (("Build ${{ inputs.family }}", "test"), ("test.yml",))
    assert release.condition_labels == ("ci:full", "gfx*")
    assert release.push_tags == ("ciflow/rocm/*",)


def test_inputs_that_can_change_what_is_checked_out(release):
    assert release.ref_inputs == ("source", "fetched", "passed_on", "git_ref")


def test_inputs_that_publish(release):
    assert release.publishing_inputs == ("publish_to_pypi", "ship")


@pytest.mark.parametrize("triggers", ["workflow_dispatch", "[push, workflow_dispatch]", "{workflow_dispatch: }"])
def test_each_way_to_write_triggers(triggers):
    assert workflow(f"on: {triggers}").dispatchable


@pytest.mark.parametrize("text", ["", "- a", "on: 3\njobs: [a]", "jobs: {a: 1, b: {steps: [1, {with: 2, run: [3]}]}}"])
def test_parts_of_the_wrong_shape_read_as_absent(text):
    assert check_inputs(workflow(text), {}) == ["a.yml has no workflow_dispatch trigger"]


def test_invalid_yaml_names_the_file_and_line():
    with pytest.raises(ConfigError, match=r"\.github/workflows/a\.yml:2: duplicate key"):
        workflow("on: push\non: push")


@pytest.mark.parametrize(
    ("on", "rest", "restarts"),
    [
        ("pull_request: {types: [opened, labeled]}", "concurrency: {cancel-in-progress: true}", True),
        ("pull_request_target: {types: unlabeled}", "concurrency: {cancel-in-progress: '${{ a != b }}'}", True),
        ("pull_request: {types: [labeled]}", "jobs: {a: {concurrency: {cancel-in-progress: true}}}", True),
        ("pull_request: {types: [labeled]}", "concurrency: {cancel-in-progress: false}", False),
        ("pull_request: {types: [labeled]}", "concurrency: group", False),
        ("pull_request: ", "concurrency: {cancel-in-progress: true}", False),
        ("issues: {types: [labeled]}", "concurrency: {cancel-in-progress: true}", False),
    ],
)
def test_restarts_on_label(on, rest, restarts):
    assert workflow(f"on: {{{on}}}\n{rest}").restarts_on_label is restarts


def test_inputs_are_sent_as_the_workflow_spells_them(release):
    inputs = {"Family": "gfx94x", "run_tests": "yes", "ship": False, "shards": 2, "python": "3.10"}
    assert check_inputs(release, inputs) == []
    expected = {"family": "gfx94X", "run-tests": "true", "ship": "false", "shards": "2", "python": "3.10"}
    assert dispatch_inputs(release, inputs) == expected


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"shard": 1}, 'no input "shard"; did you mean "shards"?'),
        ({"family": "gfx1100"}, 'no choice "gfx1100"'),
        ({"run-tests": "all"}, "takes true or false"),
        ({"shards": "two"}, "takes a number"),
        ({"prefix": " "}, "is empty"),
        ({"prefix": "x" * 70_000}, "65,535 characters"),
    ],
)
def test_inputs_that_do_not_fit(release, inputs, words):
    [message] = check_inputs(release, {"family": "gfx900", **inputs})
    assert words in message


def test_only_a_required_input_without_a_default_is_missed(release):
    assert check_inputs(release, {}) == ['release.yml requires the input "family"']


def test_too_many_inputs():
    inputs = {f"i{number}": "x" for number in range(26)}
    wide = workflow(f"on: {{workflow_dispatch: {{inputs: {{{', '.join(inputs)}}}}}}}")
    assert check_inputs(wide, inputs) == ["GitHub takes at most 25 inputs, not 26"]


def test_likely_release_workflows(release):
    names = ["wheels.yml", "ci.yml", "release-notes.yml", "make-release.yml", "release_all.yml"]
    others = [workflow("on: workflow_dispatch", name) for name in names] + [workflow("on: push", "release2.yml")]
    found = likely_release_workflows([release, *others])
    assert [one.filename for one in found] == ["release_all.yml", "wheels.yml", "release.yml"]
