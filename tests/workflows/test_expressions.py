import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.workflows.expressions.evaluator import Evaluator
from bot.workflows.expressions.syntax import ExpressionError, parse_expression, parse_template
from bot.workflows.expressions.values import UNKNOWN, OpenObject, Unknown, is_known, truth
from bot.workflows.planned import UNKNOWN_TEXT
from tests.support.contract import github_files

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def evaluate(text, **contexts):
    return Evaluator(contexts).evaluate(parse_expression(text))


def agrees(case):
    contexts = {name.lower(): value for name, value in case.get("contexts", {}).items()}
    try:
        value = evaluate(case["expr"], **contexts)
    except ExpressionError:
        return "err" in case
    kinds = {"Null": type(None), "Boolean": bool, "Number": int | float, "String": str, "Array": list, "Object": dict}
    result = case.get("result")
    return bool(result) and isinstance(value, kinds[result["kind"]]) and value == result["value"]


@pytest.mark.skipif(github_files() is None, reason="BACKENDBOT_GITHUB_FILES is not set")
def test_every_case_of_githubs_own_suite_passes():
    files = sorted((github_files() / "expressions").glob("*.json"))
    cases = [case for file in files for group in json.loads(file.read_text()).values() for case in group]
    assert len(cases) > 800
    assert [case["expr"][:200] for case in cases if not agrees(case)] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("false && x", False),
        ("x && false", False),
        ("x || true", True),
        ("x && true", None),
        ("!x", None),
        ("!(x && 'on' || 'off')", False),
        ("x.a[0].b == 1", None),
        ("part == 'linux-gpu'", None),
        ("part == 'macos-gpu'", False),
        ("part != ''", True),
        ("startsWith(part, 'LINUX')", True),
        ("startsWith(part, 'mac')", False),
        ("endsWith(part, 'gpu')", None),
        ("contains(part, 'nux')", True),
        ("contains(part, 'gpu')", None),
        ("contains(fromJSON('[]'), x)", False),
        ("open.known == 1", True),
        ("open.other == 1", None),
        ("fromJSON(x).a", None),
        ("case(x, 1, 0)", None),
        ("hashFiles('a') == ''", None),
    ],
)
def test_an_unknown_value_decides_only_what_depends_on_it(text, expected):
    assert truth(evaluate(text, x=UNKNOWN, part=f"linux-{UNKNOWN_TEXT}", open=OpenObject(known=1))) is expected


def test_text_stays_partly_known():
    assert evaluate("format('cuda-{0}-{1}', x, 12)", x=UNKNOWN) == f"cuda-{UNKNOWN_TEXT}-12"
    assert evaluate("fromJSON(toJSON(m))", m={"a": f"gfx{UNKNOWN_TEXT}"}) == {"a": f"gfx{UNKNOWN_TEXT}"}


def test_braces_inside_a_string_do_not_end_an_expression():
    before, inside, after = parse_template("a ${{ format('{{0}}') }} b")
    assert (before, Evaluator({}).evaluate(inside), after) == ("a ", "{0}", " b")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(" * 5000 + "1" + ")" * 5000, "nested more than 50"),
        ("1" + " == 1" * 100, "nested more than 50"),
        ("'" + "a" * 30_000 + "'", "longer than 21,000"),
        ("format('{0}{0}{0}{0}', " * 20 + "'ab'" + ")" * 20, "more than 256,000 characters"),
        ("fromJSON('" + "[" * 200 + "]" * 200 + "')", "more than 50 levels"),
    ],
    ids=["brackets", "chain", "length", "growth", "json"],
)
def test_an_expression_past_a_limit_is_refused(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        evaluate(text)


@seeded
@given(st.lists(st.sampled_from([*"()[].,*!'<1x- ", "&&", "||", "==", "format", "join", "fromJSON", "{0}", "1e999"])))
def test_any_text_gives_a_value_or_an_expression_error(tokens):
    try:
        value = evaluate("".join(tokens), x={"x": [1, UNKNOWN]})
    except ExpressionError as error:
        assert str(error)
    else:
        assert value is None or isinstance(value, bool | float | int | str | list | dict | Unknown)


_FORMS = ["({} && {})", "({} || {})", "({} == {})", "({} != {})", "({} <= {})", "(!{} || {})", "contains({}, {})"]
_FORMS += ["startsWith({}, {})", "endsWith({}, {})", "format('a{{0}}b{{1}}', {}, {})", "join({}, {})"]
_TREES = st.recursive(
    st.sampled_from(["x", "x", "true", "false", "null", "0", "1", "''", "'a'", "'ab'"]),
    lambda inner: st.builds(str.format, st.sampled_from(_FORMS), inner, inner),
    max_leaves=8,
)


@seeded
@given(_TREES)
def test_what_is_known_without_a_value_holds_for_every_value(text):
    guess = evaluate(text, x=UNKNOWN)
    for value in (None, True, False, 0, 2, math.nan, "", "a", "B", ["a"]):
        actual = evaluate(text, x=value)
        assert truth(guess) in (None, truth(actual))
        assert not is_known(guess) or guess == actual
