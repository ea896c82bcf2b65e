import pytest

from bot.detect.catalogue import load_catalogue
from bot.workflows.reader import CiReader
from bot.workflows.readings import JobLevel
from bot.workflows.routes import find_routes
from tests.support.planning import pull, repository

PULL = pull(number=7, head_branch="fix")
LABELLED = "contains(github.event.pull_request.labels.*.name, 'gpu')"
ON_LABEL = "{pull_request: {types: [synchronize, labeled]}}"
FILTERED = "pull_request: {paths: ['cuda/**']}"
DISPATCHABLE = f"{{{FILTERED}, workflow_dispatch: }}"


def cuda(on, condition="true", *, last="{run: ls}", runner="linux.g5.4xlarge.nvidia.gpu"):
    tests = " && ctest --test-dir build" if "gpu" in runner else ""
    return f"""
        on: {on}
        jobs:
          setup:
            outputs: {{go: "${{{{ steps.pick.outputs.go }}}}"}}
            steps: [{{id: pick, run: ./pick}}]
          gpu:
            needs: setup
            if: "{condition}"
            runs-on: {runner}
            strategy: {{matrix: {{n: [1, 2]}}}}
            steps:
              - uses: actions/checkout@v4
              - run: cmake -B build -DUSE_CUDA=ON && cmake --build build{tests}
              - {last}
    """


def routes(event=PULL, workflow=None, others=None, backend="cuda", **workflows):
    return find_routes(CiReader(repository(others, **workflows), load_catalogue()), backend, event, workflow)


def test_labels_come_before_tags_and_dispatches_and_tests_before_builds():
    found = routes(
        by_hand=cuda(DISPATCHABLE),
        built=cuda(ON_LABEL, LABELLED.replace("gpu", "build"), runner="ubuntu-24.04"),
        tagged=cuda("{push: {tags: ['ciflow/cuda/*']}}"),
        wanted=cuda("{pull_request: {types: [labeled]}}", "github.event.label.name == 'gpu'"),
    )
    assert [(route.kind, route.workflow, route.label, route.level, route.refusal) for route in found] == [
        ("label", "wanted.yml", "gpu", JobLevel.TESTED, ""),
        ("tag", "tagged.yml", "ciflow/cuda", JobLevel.TESTED, ""),
        ("dispatch", "by_hand.yml", "", JobLevel.TESTED, ""),
        ("label", "built.yml", "build", JobLevel.BUILT, ""),
    ]
    assert (found[0].jobs, found[0].workflows) == (4, ("built.yml", "wanted.yml"))


def test_ordinary_ci_comes_before_a_benchmark():
    assert [route.workflow for route in routes(bench=cuda(DISPATCHABLE), ci=cuda(DISPATCHABLE))] == [
        "ci.yml",
        "bench.yml",
    ]


def test_another_backend_has_no_route():
    assert routes(ci=cuda(DISPATCHABLE), backend="rocm") == ()
    (asked,) = routes(ci=cuda(DISPATCHABLE), backend="rocm", workflow="ci.yml")
    assert "no job would build or test rocm" in asked.refusal


@pytest.mark.parametrize(("default", "safe"), [("false", True), ("true", False)])
def test_a_dispatch_is_judged_with_its_default_inputs(default, safe):
    inputs = f"{{publish: {{type: boolean, default: {default}}}, ref: {{default: ''}}}}"
    on = f"{{{FILTERED}, workflow_dispatch: {{inputs: {inputs}}}}}"
    (route,) = routes(ci=cuda(on, last="{if: inputs.publish, run: twine upload a}"))
    assert (not route.refusal, route.jobs) == (safe, 3)


@pytest.mark.parametrize(
    ("text", "event", "cause"),
    [
        (cuda(DISPATCHABLE, "needs.setup.outputs.go"), PULL, "a value that cannot be known"),
        (cuda(DISPATCHABLE, "github.ref == 'refs/heads/main'"), PULL, "would not run"),
        (cuda(DISPATCHABLE), pull(fork=True), "fork"),
        (cuda(f"{{{FILTERED}, workflow_dispatch: {{inputs: {{arch: {{required: true}}}}}}}}"), PULL, '"arch" needs'),
        (cuda("pull_request", LABELLED), PULL, "would not run"),
    ],
    ids=["unknown", "branch", "fork", "input", "label that starts nothing"],
)
def test_a_route_that_may_not_run_the_job_is_refused(text, event, cause):
    (route,) = routes(event, ci=text)
    assert route.refusal.startswith(".github/workflows/ci.yml:") and cause in route.refusal


@pytest.mark.parametrize("on", ["{push: {tags: ['ciflow/**']}}", "{pull_request_target: {types: [labeled]}}"])
def test_a_tag_is_refused_for_any_workflow_that_it_or_its_label_starts(on):
    other = f"on: {on}\njobs: {{a: {{steps: [{{run: 'aws s3 cp a s3://b/'}}]}}}}"
    (route,) = routes(ci=cuda("{push: {tags: ['ciflow/trunk/*']}}"), other=other)
    assert route.refusal.startswith(".github/workflows/other.yml:")


def test_a_nightly_is_offered_only_when_asked_for_and_not_when_it_posts_to_a_chat():
    on = "{schedule: [], workflow_dispatch: }"
    assert routes(nightly=cuda(on)) == ()
    assert [route.refusal for route in routes(workflow="nightly.yml", nightly=cuda(on))] == [""]
    chatty = cuda(on, last="{if: failure(), run: python report.py, env: {T: '${{ secrets.SLACK_TOKEN }}'}}")
    assert "chat" in routes(workflow="nightly.yml", nightly=chatty)[0].refusal
