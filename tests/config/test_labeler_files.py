import pytest

from bot.config.labeler import parse_labeler
from bot.config.nitpicks import parse_nitpicks
from bot.config.problems import ConfigError


def labels(text, *paths, head="topic", base="main", draft=False):
    return parse_labeler(text.encode()).labels_for(paths, head, base, draft)


def v5(mode, globs):
    return f"x:\n- changed-files:\n  - {mode}: {globs}"


@pytest.mark.parametrize(
    ("text", "matching", "other"),
    [
        ("x: gpu/*", ["a", "gpu/.b"], ["gpu/a/b"]),
        ("x: [gpu/*, cpu/*]", ["cpu/a"], ["a"]),
        ("x: ['!docs/**']", ["docs/a", "b"], ["docs/a"]),
        ("x: [{any: [gpu/**, '!**/*.md']}]", ["gpu/a.cu", "b.md"], ["gpu/a.md", "b.cu"]),
        ("x: [{all: [docs/**]}]", ["docs/a", "docs/b"], ["docs/a", "b"]),
        ("x: [{any: [gpu/*], all: ['!gpu/main']}]", ["gpu/a", "b"], ["gpu/a", "gpu/main"]),
        ("x: [{any: [gpu/*]}, {all: [docs/*]}]", ["gpu/a"], ["docs/a", "b"]),
        (v5("any-glob-to-any-file", "[a/*, b/*]"), ["b/1", "c"], ["c"]),
        (v5("any-glob-to-all-files", "[a/*, b/*]"), ["b/1", "b/2"], ["a/1", "b/1"]),
        (v5("all-globs-to-any-file", "[a/*, '!**/*.md']"), ["a/1", "c"], ["a/1.md", "c"]),
        (v5("all-globs-to-all-files", "[a/*, '**/*.c']"), ["a/1.c", "a/2.c"], ["a/1.c", "b/2.c"]),
        ("x: {globs: [gpu/**]}", ["gpu/a"], ["a"]),
    ],
)
def test_each_form(text, matching, other):
    assert labels(text, *matching) == ("x",)
    assert labels(text, *other) == ()
    assert labels(text) == ()


@pytest.mark.parametrize("form", ["x: {}", "x: {{globs: {}}}", v5("any-glob-to-any-file", "{}")])
def test_a_negated_glob_in_an_any_of_list_does_not_match_everything_else(form):
    text = form.format("[cuda/**, '!cuda/docs/**']")
    assert labels(text, "README.md", "cuda/docs/a.md") == ()
    assert labels(text, "cuda/a.cu", "cuda/docs/a.md") == ("x",)


def test_conditions_outside_a_group_are_alternatives():
    text = "x:\n- head-branch: ['^gpu/', rocm]\n- base-branch: ^release/\n- changed-files: [any-glob-to-any-file: g/*]"
    assert labels(text, "a", head="fix-rocm-ci") == labels(text, "a", base="release/2") == labels(text, "g/a") == ("x",)
    assert labels(text, "a", head="my/gpu/a") == ()


def test_every_group_must_hold():
    text = "x:\n- any: [head-branch: a, head-branch: b]\n- all: [base-branch: [^release, '2$']]"
    assert labels(text, "f", head="b", base="release/2") == ("x",)
    assert labels(text, "f", head="b", base="release/1") == labels(text, "f", head="c", base="release/2") == ()


def test_a_rule_with_only_unknown_keys_matches_nothing():
    assert labels("x:\n- all: [something-new: 1]\ny:\n- something-new: 1", "a") == ()


def test_pytorchbots_draft_key():
    text = "ready: {globs: '*', draft: false}\ndrafts: {globs: '*', draft: true}\nboth: {globs: '*'}"
    assert labels(text, "a") == ("ready", "both")
    assert labels(text, "a", draft=True) == ("drafts", "both")


@pytest.mark.parametrize("limit", ["max-files-changed: 1", "changed-files-labels-limit: 1"])
def test_limits_drop_the_labels_that_come_from_files(limit):
    text = f"{limit}\na: a\nb: b\nbranch: [head-branch: topic]"
    assert labels(text, "a") == ("a", "branch")
    assert labels(text, "a", "b") == ("branch",)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (v5("any-glob-to-any-files", "a"), ':3: unknown key .*did you mean "any.glob.to.any.file"'),
        (v5("any-glob-to-any-file", "'[z-a]'"), ":3: the glob"),
        ("x:\n- head-branch: '^(?!main)'", ":2: the RE2 expression"),
        ("x: a\nx: b", ":2: duplicate key"),
        ("max-files-changed: -1", ":1: "),
        ("- a", ":1: the file takes keys with values"),
    ],
)
def test_labeler_errors(text, error):
    with pytest.raises(ConfigError, match=error) as caught:
        parse_labeler(text.encode())
    assert len(caught.value.problems) == 1


NITPICKS = [
    "- markdown: |\n    ## Schema changed!\n    - [ ] Run\n    ```\n    make gen\n    ```\n"
    "  pathFilter: ['+schema/**', '-schema/docs/**', gen.py]\n",
    "- {markdown: Mind the ABI, pathFilter: a/*}\n",
    "- {markdown: Mind the ABI, pathFilter: b/*}\n",
]


def test_a_nitpick_is_an_optional_manual_item():
    [item] = parse_nitpicks(NITPICKS[0].encode())
    assert (item.id, item.text, item.required) == ("nit-schema-changed", "**Schema changed!** • Run `make gen`", False)
    assert item.when.paths == ("schema/**", "!schema/docs/**", "gen.py")


def test_nitpick_ids_are_distinct_and_outlast_reordering():
    forward, backward = (parse_nitpicks("".join(order).encode()) for order in (NITPICKS, NITPICKS[::-1]))
    assert forward == backward[::-1]
    assert len({item.id for item in forward}) == 3


def test_a_nitpick_without_paths_is_an_error():
    with pytest.raises(ConfigError, match=r'nitpicks\.yml:2: "pathFilter" is missing'):
        parse_nitpicks(b"\n- markdown: Hello")


@pytest.mark.parametrize(
    ("pattern", "warned"),
    [
        *((regex, True) for regex in (r"/\baudio\b/i", "/audio/i", "(crash|hang)", "^fix", r"\bslow\b")),
        *((glob, False) for glob in ("/docs/", "src/**/*.@(cu|hip)", "app/(shop)/**", "!a/{b,c}/[xy].*")),
    ],
)
def test_a_regular_expression_in_place_of_a_glob_is_a_warning(pattern, warned):
    assert [problem.line for problem in parse_labeler(f"a: a\nb: '{pattern}'".encode()).warnings] == [2] * warned
