from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.features.commands.rules.help import command_table
from bot.features.commands.rules.lines import addressed_lines
from bot.features.commands.rules.refusal import Refusal
from bot.features.commands.rules.table import VERBS
from bot.features.commands.rules.words import split_words
from bot.features.commands.verbs import HANDLERS
from bot.features.pull.rules.command_text import Quoted, join_words

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("@bot merge", ["merge"]),
        ("LGTM\r\n  @BOT label a_b*c*\r\n@bot: merge\rthanks", ["label a_b*c*", "merge"]),
        ("@bot[bot] merge <!-- soon -->", ["merge"]),
        ("- a point\n@bot merge", ["merge"]),
        ("@bot merge\n---", ["merge"]),
        ("<details>\n\nlog\n\n</details>\n\n@bot merge", ["merge"]),
        ("@bot label `a b`", ["label `a b`"]),
        ("@bot", [""]),
    ],
)
def test_visible_lines_that_begin_with_the_handle(body, lines):
    assert addressed_lines(body, ["bot"]) == lines


@pytest.mark.parametrize(
    "body",
    [
        "> @bot merge",
        "> quoted\n@bot merge",
        "~~~\n@bot merge\n~~~",
        "```\n@bot merge",
        "    @bot merge",
        "`@bot merge`",
        "`code\n@bot merge\n`",
        "text <!--\n@bot merge\n-->",
        "<div>\n<!--\n\n@bot merge\n\n-->",
        "<details>\n\n@bot merge\n\n</details>",
        "<blockquote>\n\n@bot merge",
        "a <code>\n@bot merge\n</code>",
        '[a](b "\n@bot merge\n")',
        "![\n@bot merge\n](b)",
        "- @bot merge",
        "# @bot merge",
        "a | b\n-|-\n@bot merge | c",
        "please @bot merge",
        "@botany merge",
        "@bot/team merge",
    ],
)
def test_lines_that_are_no_commands(body):
    assert addressed_lines(body, ["bot"]) == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("-m it's broken", ("-m", "it's", "broken")),
        ("-m “it’s broken” -c weird", ("-m", "it’s broken", "-c", "weird")),
        ("-m 'it's broken'", ("-m", "it's broken")),
        ('--message="a b" c', ("--message", "a b", "c")),
        ('"a", `b c`', ("a", "b c")),
        ("$(rm x) \\", ("$(rm", "x)", "\\")),
    ],
)
def test_words(line, words):
    assert split_words(line) == words


@pytest.mark.parametrize("line", ['"open', "x" * 1001])
def test_lines_that_cannot_be_split(line):
    with pytest.raises(Refusal):
        split_words(line)


@quick
@given(st.lists(st.text("ab :-/é*_", min_size=1).map(str.strip).filter(bool).map(Quoted), max_size=5))
def test_joined_words_split_back(words):
    assert split_words(join_words(tuple(words))) == tuple(words)


@quick
@given(st.lists(st.sampled_from(["@bot merge", "text", "", "<b>", "-->", "`", "- a", "> a", "[a](", "#"]), max_size=8))
def test_nothing_in_a_fence_or_a_quote_is_a_command(lines):
    assert addressed_lines("\n".join(["~~~~", *lines, "~~~~"]), ["bot"]) == []
    assert addressed_lines("\n".join(f"> {line}" for line in lines), ["bot"]) == []


@quick
@given(st.text())
def test_any_text_gives_words_or_a_refusal(line):
    try:
        words = split_words(line)
    except Refusal as refusal:
        assert "quotation mark" in str(refusal)
    else:
        assert all(word in line for word in words)


def test_every_verb_has_a_handler_and_its_row_in_the_docs():
    assert HANDLERS.keys() == {verb.name for verb in VERBS}
    assert command_table(VERBS) in (Path(__file__).parents[3] / "docs/commands.md").read_text(encoding="utf-8")
