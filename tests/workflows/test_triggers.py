import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.workflows.events import Event
from bot.workflows.planning.filters import filter_matches
from tests.support.planning import planner, pull

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def run(on, event):
    return planner(ci=f"on: {on}\njobs: {{a: {{runs-on: x}}}}").plan("ci.yml", event)


def push(ref, **changes):
    return Event("push", ref=f"refs/{ref}", **changes)


@pytest.mark.parametrize(
    ("patterns", "yes", "no"),
    [
        (["src/*"], "src/a.cu", "src/k/a.cu"),
        (["**.cu"], "src/k/a.cu", "a.cuh"),
        (["**/*.cu"], "a.cu", "a.cpp"),
        (["docs/**/*.md"], "docs/a.md", "a/docs/a.md"),
        (["*.cuh?"], "a.cu", "a.cux"),
        (["v[12].[0-9]+"], "v2.10", "v3.1"),
        (["a\\+b"], "a+b", "aab"),
        (["src/**", "!**.md"], "src/a.c", "src/a.md"),
        (["src/**", "!**.md", "src/keep.md"], "src/keep.md", "src/a.md"),
    ],
)
def test_filters_have_githubs_own_syntax(patterns, yes, no):
    assert (filter_matches(patterns, yes), filter_matches(patterns, no)) == (True, False)


_PIECES = {"a": "a", "b?": "b?", "c+": "c+", ".": r"\.", "-*": "-[^/]*", "x**y": "x.*y", "/": "/", "[a-c]": "[a-c]"}


@seeded
@given(st.lists(st.sampled_from(list(_PIECES)), min_size=1, max_size=4), st.text("abc./-xy", max_size=5))
def test_a_filter_agrees_with_the_regular_expression_that_it_stands_for(pieces, name):
    pattern = "".join(pieces)
    expected = re.fullmatch("".join(_PIECES[piece] for piece in pieces), name) is not None
    assert filter_matches([pattern], name) is expected
    assert filter_matches(["**", f"!{pattern}"], name) is not expected


@pytest.mark.parametrize(
    ("on", "event", "starts", "kind"),
    [
        ("pull_request", pull(), True, None),
        ("[push, schedule]", pull(), False, "event"),
        ("pull_request", pull(action="labeled"), False, "event"),
        ("{pull_request: {types: [closed]}}", pull(), False, "event"),
        ("{pull_request: {types: [opened]}}", pull(), None, None),
        ("{pull_request: {branches: ['release/**']}}", pull(), False, "branch"),
        ("{pull_request: {branches: [main]}}", pull(base=None), None, None),
        ("{pull_request: {branches-ignore: [main]}}", pull(), False, "branch"),
        ("{pull_request: {paths: ['src/**']}}", pull(), False, "paths"),
        ("{pull_request: {paths: ['src/**']}}", pull(changed=None), None, None),
        ("{pull_request: {paths-ignore: ['**.md']}}", pull(), False, "paths"),
        ("{pull_request: {paths-ignore: ['**.md']}}", pull(changed=("a.md", "a.c")), True, None),
        ("push", push("tags/v1"), True, None),
        ("{push: {branches: ['**']}}", push("tags/v1"), False, "branch"),
        ("{push: {tags: ['**']}}", push("heads/main"), False, "branch"),
        ("{push: {tags: ['ciflow/a/*'], paths: [x]}}", push("tags/ciflow/a/7", changed=()), True, None),
    ],
)
def test_whether_an_event_starts_a_workflow(on, event, starts, kind):
    planned = run(on, event)
    assert (planned.starts, planned.obstacle and planned.obstacle.kind) == (starts, kind)
    assert [(job.runs, job.obstacle) for job in planned.jobs] == [(starts, planned.obstacle)]


def test_the_obstacle_quotes_the_filter_and_its_line():
    obstacle = run("\n  pull_request:\n    paths-ignore: ['**.md']", pull()).obstacle
    assert (obstacle.details, obstacle.file, obstacle.line) == (("!**.md",), ".github/workflows/ci.yml", 3)
