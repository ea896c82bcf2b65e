"""Finds what somebody meant to type."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches


def nearest(
    word: str, choices: Iterable[str], key: Callable[[str], str] = str.lower, cutoff: float = 0.6
) -> str | None:
    """The choice most like the word, or None if none is close. `key` gives the form in which they are compared."""
    by_key = {key(choice): choice for choice in choices}
    found = get_close_matches(key(word), by_key, n=1, cutoff=cutoff)
    return by_key[found[0]] if found else None
