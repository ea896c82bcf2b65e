"""Text from a repository, written into a proposed config so that it stays one value or one comment."""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence

from bot.config.reader import BOOLEANS

WIDTH = 116


def value(text: str) -> str:
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_./-]*", text) and text.lower() not in (*BOOLEANS, "null"):
        return text
    return json.dumps(_printable(text), ensure_ascii=False)


def listing(key: str, texts: Sequence[str], indent: int) -> list[str]:
    margin = " " * indent
    line = f"{margin}{key}: [{', '.join(map(value, texts))}]"
    return [line] if len(line) <= WIDTH else [f"{margin}{key}:", *(f"{margin}  - {value(text)}" for text in texts)]


def comment(text: str, indent: int = 0) -> list[str]:
    lines = textwrap.wrap(_printable(text), WIDTH - indent, break_on_hyphens=False, break_long_words=False)
    return [f"{' ' * indent}# {line}" for line in lines]


def remark(line: str, text: str) -> str:
    return f"{line}  # {_printable(text)}"


def disabled(lines: Iterable[str]) -> list[str]:
    """Deleting each "# " gives the lines back."""
    return [f"  # {line.removeprefix('  ')}" for line in lines]


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
