import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot import markdown
from bot.features.commands.rules.lines import addressed_lines

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    "@bot ",
    "`",
    "``",
    "*",
    "_",
    "[",
    "](x)",
    "<!--",
    "<b>",
    "\n",
    "\\",
    "&amp;",
    "#1",
    "https://a.b",
    "|",
    "~",
    "a",
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)
quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def inline_tokens(rendered):
    return PARSER.parseInline(f"x {rendered} y")[0].children


@quick
@given(hostile)
def test_text_reads_as_written_and_links_to_nothing(value):
    [token] = inline_tokens(markdown.text(value))
    assert token.content.replace(markdown.ZERO_WIDTH_SPACE, "") == f"x {markdown.one_line(value)} y"
    assert not re.search(r"@\w|#\d|://", token.content)


@quick
@given(hostile)
def test_code_stays_one_span_without_a_marker(value):
    rendered = markdown.code(value)
    assert [token.type for token in inline_tokens(rendered)] == ["text", "code_inline", "text"]
    assert "<!--" not in rendered


@quick
@given(hostile)
def test_nothing_becomes_a_command(value):
    for render in (markdown.text, markdown.code, markdown.inline):
        assert addressed_lines(f"x\n{render(value)}", ["bot"]) == []


@quick
@given(hostile)
def test_an_address_cannot_leave_its_link(value):
    tokens = inline_tokens(markdown.link("job", f"https://ci.example/{value}"))
    assert [token.type for token in tokens] == ["text", "link_open", "text", "link_close", "text"]


def test_only_web_addresses_are_linked():
    assert markdown.link("job", "javascript:alert(1)") == "job"
