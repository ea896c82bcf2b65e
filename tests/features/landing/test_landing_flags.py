import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.features.landing.rules.flags import (
    FlagError,
    Options,
    parse_cherry_pick,
    parse_merge,
    parse_rebase,
    parse_revert,
)


@pytest.mark.parametrize(
    ("parse", "line", "expected"),
    [
        (parse_merge, "", {}),
        (parse_merge, "-i", {"ignore_current": True}),
        (parse_merge, "--force lint is down -r", {"force": True, "reason": "lint is down", "rebase": True}),
        (parse_merge, "-r viable/strict", {"rebase": True, "onto": ("viable/strict",)}),
        (parse_merge, "--rebase=main", {"rebase": True, "onto": ("main",)}),
        (parse_revert, "-m it's broken -c NoSignal", {"reason": "it's broken", "classification": "nosignal"}),
        (parse_rebase, "-s", {"rebase": True, "stable": True}),
        (parse_cherry_pick, "--into r/1,r/2 --onto r/1 r/3", {"onto": ("r/1", "r/2", "r/3")}),
    ],
)
def test_pytorchbots_spellings(parse, line, expected):
    assert parse(line.split()) == Options(**expected)


@pytest.mark.parametrize(
    ("parse", "line", "error"),
    [
        (parse_merge, "-f urgent", "two words"),
        (parse_merge, "-i -f lint is down", "cannot be combined"),
        (parse_merge, "-ic", "understand `-ic`"),
        (parse_merge, "after lunch", "understand `after`"),
        (parse_revert, "-c weird", "needs a reason"),
        (parse_revert, "-m broken -c odd", "`nosignal`"),
        (parse_rebase, "-b", "needs a value"),
        (parse_rebase, "-b main -s", "cannot be combined"),
        (parse_rebase, "-b --upload-pack=x", "understand"),
        (parse_cherry_pick, "", "Name the branch"),
        (parse_cherry_pick, "--onto a..b", "not a branch name"),
        (parse_cherry_pick, "--onto r/1 -c critical", "needs `--fixes"),
        (parse_cherry_pick, "--onto " + " ".join("abcdefghijk"), "at most 10"),
    ],
)
def test_mistakes_are_named(parse, line, error):
    with pytest.raises(FlagError, match=error):
        parse(line.split())


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from(["-f", "-r", "-b", "-m", "-c", "--onto", "--onto="]) | st.text(max_size=6), max_size=5))
def test_no_input_crashes_or_yields_a_branch_that_git_would_misread(words):
    for parse in (parse_merge, parse_revert, parse_rebase, parse_cherry_pick):
        with contextlib.suppress(FlagError):
            options = parse(words)
            assert "\n" not in options.reason
            assert not any(not name or name[0] == "-" or set(name) & set(" :~^*") for name in options.onto)
