"""Decides `test`, `[ ]`, `[[ ]]` and `case`. None means unknown."""

import operator
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from bot.config.globs import PatternError, compile_regex
from bot.workflows.planned import UNKNOWN_TEXT

_LONGEST_PATTERN = 200
_LONGEST_TEST = 80
_NUMERIC = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def negate(truth: bool | None) -> bool | None:
    return None if truth is None else not truth


def any_holds(truths: Iterable[bool | None]) -> bool | None:
    seen = set(truths)
    return True if True in seen else None if None in seen else False


def glob_matches(pattern: str, text: str) -> bool | None:
    if UNKNOWN_TEXT in pattern or len(pattern) > _LONGEST_PATTERN:
        return None
    if fnmatchcase(text, pattern):
        return True
    return None if UNKNOWN_TEXT in text else False


def decide_test(words: Sequence[str], *, patterns: bool) -> bool | None:
    """`patterns` is for `[[ ]]`, where the right side of == is a glob."""
    if len(words) > _LONGEST_TEST:
        return None
    if len(parts := _split(words, ("||", "-o"))) > 1:
        return any_holds(decide_test(part, patterns=patterns) for part in parts)
    if len(parts := _split(words, ("&&", "-a"))) > 1:
        return negate(any_holds(negate(decide_test(part, patterns=patterns)) for part in parts))
    match words:
        case ["!", _, *_]:
            return negate(decide_test(words[1:], patterns=patterns))
        case ["(", *inner, ")"]:
            return decide_test(inner, patterns=patterns)
        case [left, "=~", *pieces]:
            return _searches("".join(pieces), left)
        case [left, sign, right]:
            return _compare(left, sign, right, patterns=patterns)
        case ["-z" | "-n" as sign, value]:
            return _is_filled(value) if sign == "-n" else negate(_is_filled(value))
    return _is_filled("".join(words)) if len(words) < 2 else None


def _split(words: Sequence[str], signs: tuple[str, str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if word in signs and not depth and len(words) > 3 - (word[0] != "-"):
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _is_filled(value: str) -> bool | None:
    return True if value.strip(UNKNOWN_TEXT) else None if value else False


def _compare(left: str, sign: str, right: str, *, patterns: bool) -> bool | None:
    if sign in ("=", "==", "!="):
        unknown = UNKNOWN_TEXT in left + right
        same = glob_matches(right, left) if patterns else None if unknown else left == right
        if not right:
            same = negate(_is_filled(left))
        return negate(same) if sign == "!=" else same
    numbers = [side or "0" for side in (left, right)]
    if sign in _NUMERIC and all(side.isdecimal() and len(side) < 20 for side in numbers):
        return bool(_NUMERIC[sign](*map(int, numbers)))
    return None


@lru_cache(1024)
def _searches(pattern: str, text: str) -> bool | None:
    if UNKNOWN_TEXT in pattern + text or len(pattern) > _LONGEST_PATTERN:
        return None
    try:
        return compile_regex(pattern).search(text) is not None
    except PatternError:
        return None
