"""Workflow files for conversation tests, in the shapes that real projects use."""

import json

GPU = "linux.g5.4xlarge.nvidia.gpu"
CHECKOUT = {"uses": "actions/checkout@v4"}
BUILD_STEP = {"name": "Compile", "run": "cmake -B out -DUSE_CUDA=ON && cmake --build out"}
TEST_STEP = {"name": "Run the suite", "run": "ctest --test-dir out"}


def job(*steps, runner="ubuntu-latest", **keys):
    """`if_` stands for `if`."""
    return {"runs-on": runner, "steps": [CHECKOUT, *steps], **{key.rstrip("_"): value for key, value in keys.items()}}


def cuda_build(**keys):
    return job(BUILD_STEP, **keys)


def cuda_tests(*steps, **keys):
    return job(BUILD_STEP, *(steps or [TEST_STEP]), runner=GPU, **keys)


def workflow(filename, jobs, on="pull_request", **keys):
    """JSON is YAML too."""
    document = {"name": filename.partition(".")[0], "on": on, **{key.replace("_", "-"): v for key, v in keys.items()}}
    return {f".github/workflows/{filename}": json.dumps(document | {"jobs": jobs}, indent=1)}


def passes_its_tests(pr, item="cuda-tests"):
    return pr.item(item).state == "passed" and "passes its tests" in pr.item(item).text


def is_only_built(pr, item="cuda-tests"):
    text = pr.item(item).text
    return pr.item(item).state == "passed" and "passes its tests" not in text and "tested on hardware" not in text
