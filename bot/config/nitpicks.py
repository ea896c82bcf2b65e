"""`.github/nitpicks.yml` as optional manual checklist items."""

import hashlib
import re
from collections import Counter
from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.config.base import ForeignSection, Glob, Many, Text
from bot.config.checklist import ItemConfig, When
from bot.config.reader import read_file

NITPICKS_PATH = ".github/nitpicks.yml"
_ID_WORDS = 4


def _as_glob(pattern: str) -> str:
    return "!" + pattern[1:] if pattern.startswith("-") else pattern.removeprefix("+")


class _Nitpick(ForeignSection):
    markdown: Text
    path_filter: Many[Annotated[Glob, BeforeValidator(_as_glob)]] = Field(alias="pathFilter")


def parse_nitpicks(data: bytes, name: str = NITPICKS_PATH) -> tuple[ItemConfig, ...]:
    """An item's id comes from its text, so its tick survives a reordering of the file. Raises ConfigError."""
    entries, _ = read_file(Many[_Nitpick], data, name)
    paths = {entry: entry.path_filter for entry in entries if entry.path_filter}
    uses = Counter(map(_slug, paths))
    return tuple(
        ItemConfig(
            id=_slug(entry) if uses[_slug(entry)] == 1 else f"{_slug(entry)}-{_digest(entry)}",
            text=_one_line(entry.markdown),
            when=When(paths=patterns),
            required=False,
        )
        for entry, patterns in paths.items()
    )


def _slug(entry: _Nitpick) -> str:
    words = re.findall(r"[a-z0-9]+", entry.markdown.partition("\n")[0].lower())[:_ID_WORDS]
    return "nit-" + ("-".join(words)[:40] or _digest(entry))


def _digest(entry: _Nitpick) -> str:
    return hashlib.sha256("\0".join([entry.markdown, *entry.path_filter]).encode()).hexdigest()[:6]


def _one_line(markdown: str) -> str:
    """A checklist item is one line, so headings turn bold and code fences become spans."""
    parts, fenced = [], False
    for line in filter(None, map(str.strip, markdown.splitlines())):
        if line.startswith(("```", "~~~")):
            fenced = not fenced
        elif fenced:
            parts.append(f"`` {line} ``" if "`" in line else f"`{line}`")
        elif re.match(r"#{1,6} ", line):
            parts.append(f"**{line.strip('# *')}**")
        else:
            parts.append(re.sub(r"^[-*+] +(?:\[[ xX]\] +)?", "• ", line))
    return " ".join(parts) or markdown.split()[0]
