from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.features.publish.rules.owners import cc_line, copied_in, parse_tracking_issue
from bot.features.pull.rules.references import differential_revision, listed_stack, related_changes

HOME = "https://github.com/acme/widgets"


def pull(title="A change", body="", head_ref="topic"):
    return SimpleNamespace(number=9, title=title, body=body, head_ref=head_ref, repository_url=HOME)


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        ("forward fix of #152198", "", [("fixes forward", 152198)]),
        ("[inductor] Fix-forward for acme/widgets#4", "Forward fix #4", [("fixes forward", 4)]),
        ("x", f"Forward fixes {HOME}/pull/5.", [("fixes forward", 5)]),
        ('Revert "Add cosh (#7)"', "Reverts acme/widgets#7\r\n", [("reverts", 7)]),
        ('Back out "Add cosh (#7)"', "", [("reverts", 7)]),
        ("x", f"This reverts commit {'a' * 40}.", [("reverts", "a" * 40)]),
        ('Revert "Revert "Add cosh (#7)" (#8)"', "Reverts acme/widgets#8", [("reverts", 8)]),
        ("x", "Fixes #3. We may have to revert #4.", []),
        ("x", "Reverts other/widgets#7", []),
        ("x", f"forward fix of https://elsewhere.test/?u={HOME}/pull/5", []),
        ("x", "<!-- Reverts #1 -->\n```\nReverts #2\n```\n> forward fix of #3", []),
        ("forward fix of #9", "", []),
    ],
)
def test_what_it_fixes_or_reverts(title, body, expected):
    assert [(each.relation, each.target) for each in related_changes(pull(title, body))] == expected


@pytest.mark.parametrize(
    ("body", "branch", "expected"),
    [
        ("Summary: x\r\n\r\nDifferential Revision: D123\r\n", "topic", "D123"),
        ("Differential Revision: [D123](https://elsewhere.test/D9)", "topic", "D123"),
        ("**Differential Revision:** D123", "topic", "D123"),
        ("", "export-D77", "D77"),
        ("Like the Differential Revision: D123 one", "topic", None),
    ],
)
def test_differential_revision(body, branch, expected):
    assert differential_revision(pull(body=body, head_ref=branch)) == expected


def test_ghstacks_list_is_read_bottom_first():
    body = (
        "Stack from [ghstack](https://x.test) (oldest at bottom):\r\n* #3\r\n* __->__ #2\r\n* #1\r\n\r\n* #8 is prose"
    )
    assert listed_stack(pull(body=body)) == [1, 2, 3]


def test_tracking_issue_rows():
    body = (
        "\ufeff* Module: ROCm @reviewer @acme/rocm.\r\n- `module: cuda` @maintainer, me@example.test\r\n"
        "Ask @admin to add you.\r\n<!--\n* example @someone\n-->\n* module: rocm @triager\n* nobody"
    )
    assert parse_tracking_issue(body) == {
        "module: rocm": ["@reviewer", "@acme/rocm", "@triager"],
        "module: cuda": ["@maintainer"],
    }


@settings(derandomize=True, max_examples=100)
@given(st.text(alphabet="*- @/ab[]`<>!.#1\n", max_size=60))
def test_owners_from_any_issue_read_back_from_the_line_that_mentions_them(body):
    for people in parse_tracking_issue(f"* label @{body}").values():
        assert copied_in(cc_line(people)) == people
