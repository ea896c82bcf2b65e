"""Commands as the bot quotes them, for a person to copy."""

from bot import markdown


def quote_command(handle: str, *words: str) -> str:
    """A command to copy. Being code, it is never run and notifies nobody."""
    return markdown.code(" ".join(filter(None, (f"@{handle}", *words))), limit=1100)


class Quoted(str):
    """A word that was written in quotes."""

    __slots__ = ()


def join_words(words: tuple[str, ...]) -> str:
    return " ".join(_as_typed(word) for word in words)


def _as_typed(word: str) -> str:
    if not isinstance(word, Quoted) and " " not in word:
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'
