import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.workflows import documents
from tests.support.planning import planner, pull

CI = ".github/workflows/ci.yml"
TEN = list(range(10))


def planned(job, others=None, **called):
    reader = planner(others, ci=f"on: pull_request\njobs:\n  fine: {{}}\n  odd: {job}\n", **called)
    found = reader.plan("ci.yml", pull()).jobs
    assert (found[0].name, found[0].runs) == ("fine", True)
    for job in found:
        assert isinstance(job.steps, tuple)
    return found[1:], [str(problem) for problem in reader.problems]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("{if: 'a ==='}", "unexpected"),
        ("{name: '${{ open'}", "no closing"),
        ("{if: nothing.here}", "unknown name"),
        ("{needs: odd}", "loop"),
        ("{needs: absent}", "not a job"),
        ("{uses: ./.github/workflows/ci.yml}", "loop"),
        ("{uses: ./.github/workflows/absent.yml}", "missing"),
        ("{steps: [{uses: ./absent}]}", "missing"),
        (json.dumps({"strategy": {"matrix": dict.fromkeys("abc", TEN)}}), "more than 256 jobs"),
        (json.dumps({"strategy": {"matrix": dict.fromkeys("abcdefghijklmnop", TEN)}}), "more than 256 jobs"),
    ],
)
def test_a_bad_job_is_reported_and_the_rest_still_works(job, message):
    _, (problem,) = planned(job)
    assert problem.startswith(f"{CI}:") and message in problem


def test_a_file_that_does_not_parse_is_unknown():
    reader = planner(bad="on: push\njobs: [", good="on: push")
    assert list(reader.workflows) == ["good.yml"]
    assert reader.plan("bad.yml", pull()).starts is None
    assert reader.definitions("bad.yml", "a") == ()
    assert [(problem.file, problem.line) for problem in reader.problems] == [(".github/workflows/bad.yml", 2)]


def test_calls_that_multiply_stop_at_the_limit():
    def calling(level):
        return json.dumps({"strategy": {"matrix": {"a": TEN}}, "uses": f"./.github/workflows/w{level}.yml"})

    called = {f"w{level}": f"on: workflow_call\njobs: {{a: {calling(level + 1)}}}" for level in range(8)}
    found, problems = planned(calling(0), **called, w8="on: workflow_call\njobs: {a: {}}")
    assert [job.counted for job in found] == [False]
    assert any("more than 5,000 jobs" in problem for problem in problems)


def test_actions_that_multiply_stop_at_the_limit():
    others = {
        f"a{level}/action.yml": json.dumps({"runs": {"using": "composite", "steps": [{"uses": f"./a{level + 1}"}] * 9}})
        for level in range(8)
    }
    (job,), problems = planned("{steps: [{uses: ./a0}]}", {**others, "a8/action.yml": "runs: {using: node20}"})
    assert not job.body.complete
    assert any("more than 1,000 steps" in problem for problem in problems)


def test_a_long_chain_of_outputs_that_double_stops_at_the_limit():
    chain = {
        f"j{at}": {"needs": f"j{at - 1}", "outputs": {"x": f"${{{{ needs.j{at - 1}.outputs.x }}}}" * 2}}
        for at in range(1, 1200)
    }
    reader = planner(ci=json.dumps({"on": "pull_request", "jobs": {"j0": {"outputs": {"x": "ab"}}, **chain}}))
    assert len(reader.plan("ci.yml", pull()).jobs) == 1200
    assert any("256,000 characters" in problem.message for problem in reader.problems)


def test_an_unchanged_file_is_parsed_once(monkeypatch):
    parsed, load = [], documents.load_yaml
    monkeypatch.setattr(documents, "load_yaml", lambda *arguments: parsed.append(1) or load(*arguments))
    for _ in range(2):
        reader = planner(once="name: Parsed once\non: pull_request\njobs: {a: {}}")
        assert reader.workflows and reader.plan("once.yml", pull()).jobs
    assert len(parsed) == 1


_KEYS = "if name needs uses with strategy matrix include exclude steps run env outputs runs-on container id secrets"
_SCALARS = [None, True, 1, "a", "./.github/workflows/ci.yml", "./x", "${{ vars.X }}", "${{ matrix }}", "${{ needs.* }}"]
_VALUES = st.recursive(
    st.sampled_from(_SCALARS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=5),
    max_leaves=15,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(_VALUES, _VALUES)
def test_a_job_of_any_shape_is_planned(job, trigger):
    reader = planner(ci=json.dumps({"on": {"pull_request": trigger}, "jobs": {"a": job, "b": {"needs": "a"}}}))
    for one in reader.plan("ci.yml", pull()).jobs:
        assert (one.obstacle is not None) == (one.runs is False)
        assert one.files and reader.definitions("ci.yml", one.name)
