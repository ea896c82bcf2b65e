"""Splits a command into words. Quotes group words, curly ones too, and an apostrophe is only an apostrophe."""

import re

from bot.commands.refusal import Refusal

MAX_COMMAND_LENGTH = 1000
_END = r"(?=[\s,.]|$)[,.]?"
_WORD = re.compile(
    rf"""(?P<flag>--?[\w-]+=)?(?:["“„”](?P<double>.*?)["”“]{_END}|['‘](?P<single>.*?)['’]{_END}|`(?P<code>[^`]*)`{_END})"""
    r"|(?P<bare>\S+)"
)


class Quoted(str):
    """A word that was written in quotes."""

    __slots__ = ()


def split_words(line: str) -> tuple[str, ...]:
    if len(line) > MAX_COMMAND_LENGTH:
        raise Refusal(f"A command may have at most {MAX_COMMAND_LENGTH} characters.")
    words: list[str] = []
    for match in _WORD.finditer(line):
        if bare := match["bare"]:
            if bare[0] in '"“„':
                raise Refusal("A quotation mark is not closed.")
            words.append(bare)
        else:
            words += [match["flag"].removesuffix("=")] if match["flag"] else []
            words.append(Quoted(match["double"] or match["single"] or match["code"] or ""))
    return tuple(words)


def join_words(words: tuple[str, ...]) -> str:
    return " ".join(_as_typed(word) for word in words)


def _as_typed(word: str) -> str:
    if not isinstance(word, Quoted) and " " not in word:
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'
