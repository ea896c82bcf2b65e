"""The bot's own Markdown as plain text, for places that cannot show Markdown."""

from functools import lru_cache

from markdown_it import MarkdownIt

from bot.markdown import ZERO_WIDTH_SPACE, one_line

_PARSER = MarkdownIt("commonmark", {"html": False})


@lru_cache(maxsize=1024)
def plain(markdown: str) -> str:
    tokens = [child for token in _PARSER.parseInline(markdown) for child in token.children or ()]
    words = "".join(" " if token.type.endswith("break") else token.content for token in tokens)
    return one_line(words.replace(ZERO_WIDTH_SPACE, ""), 1000)
