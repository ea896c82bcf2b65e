import itertools
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.workflows.planned import UNKNOWN_TEXT
from tests.support.planning import jobs, planner, pull

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def workflow(matrix, name="t"):
    return f"on: pull_request\njobs:\n  t:\n    name: {name}\n    strategy:\n      matrix: {matrix}\n"


def legs(matrix):
    return planner(ci=workflow(matrix)).plan("ci.yml", pull()).jobs


def test_include_extends_the_combinations_that_it_leaves_alone_and_otherwise_adds_one():
    found = legs(
        "{os: [linux, mac], cc: [gcc], include: [{opt: 1}, {os: mac, opt: 2}, {os: win}, {os: win, cc: msvc}]}"
    )
    assert [(job.name, job.matrix) for job in found] == [
        ("t (linux, gcc)", {"os": "linux", "cc": "gcc", "opt": 1}),
        ("t (mac, gcc)", {"os": "mac", "cc": "gcc", "opt": 2}),
        ("t (win)", {"os": "win"}),
        ("t (win, msvc)", {"os": "win", "cc": "msvc"}),
    ]


def test_objects_are_listed_by_their_values_and_excluded_by_a_part():
    found = legs(
        "{host: [{arch: x86, size: 4}, {arch: arm, size: 2}], flag: ['', true], exclude: [{host: {arch: arm}}]}"
    )
    assert [job.name for job in found] == ["t (x86, 4)", "t (x86, 4, true)"]


def test_a_name_that_uses_the_matrix_gets_no_brackets():
    assert list(jobs(workflow("{v: [12.4], os: [a]}", "CUDA ${{ matrix.v }}"))) == ["CUDA 12.4"]


def test_an_expression_can_choose_the_values():
    matrix = """{v: "${{ fromJSON(github.event_name == 'push' && '[1, 2]' || '[3]') }}"}"""
    assert [job.name for job in legs(matrix)] == ["t (3)"]


def test_an_unknown_axis_leaves_the_others_known():
    found = legs("{os: [a, b], v: '${{ fromJSON(vars.V) }}'}")
    assert [(job.name, job.counted) for job in found] == [(f"t ({os}, {UNKNOWN_TEXT})", False) for os in "ab"]


_KEYS = st.sampled_from("abc")
_ROWS = st.lists(st.dictionaries(st.sampled_from("abcd"), st.integers(1, 4), min_size=1), max_size=3)


@seeded
@given(st.dictionaries(_KEYS, st.lists(st.integers(1, 3), min_size=1, unique=True), min_size=1), _ROWS, _ROWS)
def test_a_matrix_has_what_it_includes_and_lacks_only_what_it_excludes(axes, include, exclude):
    reader = planner(ci=workflow(json.dumps({**axes, "include": include, "exclude": exclude})))
    found = [job for job in reader.plan("ci.yml", pull()).jobs if job.counted]
    combinations = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    kept = [one for one in combinations if not any(rule.items() <= one.items() for rule in exclude)]
    assert [{key: job.matrix[key] for key in axes} for job in found[: len(kept)]] == kept
    assert all(job.matrix in include for job in found[len(kept) :])
    assert not include or any(include[-1].items() <= job.matrix.items() for job in found)
    for job in found:
        assert job.matrix in [one.matrix for one in reader.definitions("ci.yml", job.name)]
