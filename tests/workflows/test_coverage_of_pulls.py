"""What `coverage` takes an ordinary pull request to start."""

import json

import pytest

from bot.workflows.coverage import coverage, ordinary_pull
from tests.support.job_readings import NVIDIA, job, reader_of


def level(reader):
    return coverage(reader, ordinary_pull("main"))["cuda"].on_pull_request


@pytest.mark.parametrize(("negation", "expected"), [("", None), ("!", "tested")])
def test_its_title_has_no_keyword(negation, expected):
    condition = {"if": f"{negation}contains(github.event.pull_request.title, '[gpu]')"}
    assert level(reader_of({"a": job(NVIDIA, "pytest", **condition)})) == expected


@pytest.mark.parametrize(("files", "expected"), [({}, None), ({".github/copy-pr-bot.yaml": "enabled: true"}, "tested")])
def test_a_bot_may_copy_it_to_a_branch(files, expected):
    on = {"push": {"branches": ["pull-request/[0-9]+"]}}
    assert level(reader_of({"a": job(NVIDIA, "pytest")}, files, on=on)) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('legs=$(cat ci/legs.json | jq -c .)\necho "legs=$legs" >> $GITHUB_OUTPUT', "tested"),
        ('echo "legs=$(jq -c . ci/legs.json)" >> "$GITHUB_OUTPUT"', "tested"),
        ('echo "legs=$(jq -c . ci/missing.json)" >> "$GITHUB_OUTPUT"', None),
        ('./thin_out ci/legs.json\necho "legs=$(jq -c . ci/legs.json)" >> "$GITHUB_OUTPUT"', None),
    ],
)
def test_a_matrix_that_is_copied_from_a_file(script, expected):
    load = {
        "runs-on": "ubuntu-latest",
        "outputs": {"legs": "${{ steps.load.outputs.legs }}"},
        "steps": [{"uses": "actions/checkout@v4"}, {"id": "load", "run": script}],
    }
    strategy = {"matrix": "${{ fromJSON(needs.load.outputs.legs) }}"}
    test = job("${{ matrix.runner }}", "pytest", needs="load", strategy=strategy)
    files = {"ci/legs.json": json.dumps({"include": [{"runner": NVIDIA}]})}
    found = coverage(reader_of({"load": load, "test": test}, files), ordinary_pull("main"))["cuda"]
    assert found.on_pull_request == expected
    # An outsider's edit to that file then needs a maintainer's confirmation.
    assert all("ci/legs.json" in one.reading.files for one in found.jobs)
