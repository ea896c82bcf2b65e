"""GitHub's filter patterns for branches, tags and paths. They compile to RE2, so matching takes linear time."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from bot.config.globs import MAX_PATTERN_CHARS, PatternError, compile_regex

_TOKEN = re.compile(r"\*\*/|\*\*|\\.|\[[A-Za-z0-9._-]++\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> tuple[str, Any]:
    """The plain text that every match starts with, and the expression."""
    if len(pattern) > MAX_PATTERN_CHARS:
        raise PatternError(f"it is longer than {MAX_PATTERN_CHARS} characters")
    parts: list[str] = []
    for token in _TOKEN.findall(pattern):
        # Unlike in a shell, ? and + repeat the character before them.
        if token in "?+" and parts:
            parts[-1] = f"(?:{parts[-1]}){token}"
        elif token.startswith("[") and len(token) > 1:
            parts.append(token)
        else:
            parts.append(_WILDCARDS.get(token) or f"\\x{{{ord(token[-1]):x}}}")
    start = re.split(r"[*\\\[+]|.?\?", pattern, maxsplit=1, flags=re.DOTALL)[0]
    return start[:-1], compile_regex(("(?s)" + "".join(parts)).encode())


def filter_matches(patterns: Sequence[str], name: str) -> bool:
    """The last pattern that matches decides, and one with a leading ! says no. Raises PatternError."""
    for pattern in reversed(patterns):
        start, expression = _compile(pattern.removeprefix("!"))
        if name.startswith(start) and expression.fullmatch(name.encode(errors="replace")):
            return not pattern.startswith("!")
    return False
