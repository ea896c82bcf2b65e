"""Saying no to a command."""

import difflib
from collections.abc import Iterable


class Refusal(Exception):
    """The message is one short line of Markdown: the cause, and what to type instead."""


def nearest(word: str, names: Iterable[str]) -> str | None:
    by_key = {name.lower(): name for name in names}
    matches = difflib.get_close_matches(word.lower(), by_key, n=1)
    return by_key[matches[0]] if matches else None
