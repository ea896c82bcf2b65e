"""Splits a command into words. Straight and curly quotes group words, but an apostrophe does not."""

import re

from bot.features.commands.rules.refusal import Refusal
from bot.features.pull.rules.command_text import Quoted

MAX_COMMAND_LENGTH = 1000
_END = r"(?=[\s,.]|$)[,.]?"
_WORD = re.compile(
    rf"""(?P<flag>--?[\w-]+=)?(?:["“„”](?P<double>.*?)["”“]{_END}|['‘](?P<single>.*?)['’]{_END}|`(?P<code>[^`]*)`{_END})"""
    r"|(?P<bare>\S+)"
)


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
