"""Triggers, logs and shorthands for tests of a backend's verdict."""

GREEN, RED, SKIPPED = "success", "failure", "skipped"
FILTERED = {"pull_request": {"paths": ["kernels/**"]}}
DISPATCHABLE = FILTERED | {"workflow_dispatch": None}
ALWAYS_AND_BY_HAND = {"pull_request": None, "workflow_dispatch": None}
ON_TAG = {"push": {"tags": ["ciflow/gpu/*"]}}
ON_LABELS = {"pull_request": {"types": ["opened", "synchronize", "labeled"]}}
WITH_TRUNK = {"pull_request": None, "push": {"branches": ["main"]}}
HAS_LABEL = "contains(github.event.pull_request.labels.*.name, 'run-gpu')"
JUST_LABELLED = "github.event.label.name == 'run-gpu'"
UPLOAD = {"run": "twine upload dist/*"}
ONE_FAILED = "FAILED t/a.py::test_a - assert 0\n=== 1 failed, 9 passed in 1.20s ===\n"
ALL_SKIPPED = "=== 14 skipped in 0.31s ===\n"
EXIT_1 = "##[error]Process completed with exit code 1.\n"
MERGE = "merge: {enabled: true}\n"
PLAIN = {"a.py": "x = 1\n"}


async def say(pr, words, by=None):
    await pr.comment(f"@backendbot {words}", by=by or pr.github.account("maintainer"))


def cuda(pr):
    return pr.item("cuda-tests")
