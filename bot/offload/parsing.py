"""Parsing Markdown that anyone can write. Short text is parsed in the server, since its cost is bounded."""

from collections.abc import Callable
from typing import TypeVar

from bot.offload.lanes import Offload

T = TypeVar("T")

# The costliest text of this weight takes under a tenth of a second.
MAX_LIGHT_MARKDOWN = 4000


def is_light_markdown(text: str) -> bool:
    # The parser fills a table's short rows with empty cells, so a table can cost its columns times its lines.
    cells = text.count("|") * (text.count("\n") + text.count("\r"))
    return len(text) + cells <= MAX_LIGHT_MARKDOWN


async def parse_markdown(offload: Offload, parse: Callable[..., T], text: str, *arguments: object) -> T:
    """Returns `parse(text, *arguments)`. An argument that is text counts as Markdown too. Raises Overrun."""
    if all(is_light_markdown(each) for each in (text, *arguments) if isinstance(each, str)):
        return parse(text, *arguments)
    return await offload.run(parse, text, *arguments)
