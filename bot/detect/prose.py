"""The part of a description that its author wrote about the change."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

# GitHub allows no longer description, but a commit message can be longer.
MAX_DESCRIPTION_LENGTH = 65_536

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<(details|pre)\b.*?(?:</\1>|\Z)", re.S | re.I)
_ADDRESS = re.compile(r"(?<!\S)\S*?(?:://|www\.|@)\S*+")
_NOT_PROSE = re.compile(
    r"\s*+(?:\[ \]"  # An unticked box of a template.
    r"|[^:]{0,60}:\s*+(?:n/?a|no|none|-)\W*+$"  # A template's field that is answered with "n/a" or "no".
    r"|/?cc\b|(?:[\w-]++-by|reviewed by|reviewers|subscribers|tags|differential revision|ghstack[\w-]*+):"
    r"|\[?\d{4}-\d\d-\d\d|\[?\d\d:\d\d:\d\d|\$ |Traceback |File \"|\S++:\d++:|\w+(?:Error|Exception):"
    r"|\[?(?:(?-i:INFO|WARNING|DEBUG|ERROR|FAILED|PASSED))\b"
    r"|(?:->\s*+)?#\d++(?:\s*+$|\s++\[))",  # Another pull request of a stack.
    re.I,
)


def own_prose(description: str) -> str:
    """Leaves out comments, headings, quotes, tables, code blocks, logs, links, cc lists and unticked boxes."""
    tokens = _MARKDOWN.parse(_HIDDEN.sub(" ", description[:MAX_DESCRIPTION_LENGTH]))
    lines = (line for paragraph in _paragraphs(tokens) for line in (*paragraph.split("\n"), ""))
    return "\n".join(without_addresses(line) for line in lines if not _NOT_PROSE.match(line))


def without_addresses(text: str) -> str:
    """Drops URLs, mentions and mail addresses."""
    return _ADDRESS.sub(" ", text)


def _paragraphs(tokens: list[Token]) -> Iterator[str]:
    quoted = 0
    for previous, token in pairwise(tokens):
        quoted += previous.nesting if previous.tag == "blockquote" else 0
        if previous.type == "paragraph_open" and not quoted:
            yield "".join(_words(token.children or []))


def _words(children: list[Token]) -> Iterator[str]:
    linked = 0
    for child in children:
        linked += child.nesting if child.tag == "a" else 0
        if child.type in ("softbreak", "hardbreak"):
            yield "\n"
        elif child.type in ("text", "code_inline") and not linked:
            yield child.content
