"""What `coverage` takes an ordinary pull request to start."""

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
