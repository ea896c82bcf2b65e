"""The values of expressions, and GitHub's rules for converting and comparing them.

A value is plain data, or an Unknown. Text may also be partly known: UNKNOWN_TEXT stands for each missing part.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bot.workflows.planned import UNKNOWN_TEXT

_DECIMAL = re.compile(r"[+-]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?|Infinity)")
_RADIX = re.compile(r"0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}")


@dataclass(frozen=True, slots=True)
class Unknown:
    # `unknown || 'text'` has no known value, but it is certainly true.
    truth: bool | None = None


UNKNOWN = Unknown()


class OpenObject(dict[str, Any]):
    """An object of which only some keys are known. Any other key gives UNKNOWN, where a plain object gives null."""


class UnknownName(str):
    """A repository or an owner whose name is unknown, although we know whether it is the workflows' home."""

    is_home: bool

    def __new__(cls, *, is_home: bool) -> "UnknownName":
        name = super().__new__(cls, UNKNOWN_TEXT)
        name.is_home = is_home
        return name


def or_unknown(value: Any) -> Any:
    return UNKNOWN if value is None else value


def is_known(value: Any) -> bool:
    return UNKNOWN_TEXT not in value if isinstance(value, str) else not isinstance(value, Unknown | OpenObject)


def all_true(answers: Iterable[bool | None]) -> bool | None:
    seen = set(answers)
    return False if False in seen else None if None in seen else True


def any_true(answers: Iterable[bool | None]) -> bool | None:
    seen = set(answers)
    return True if True in seen else None if None in seen else False


def negate(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def truth(value: Any) -> bool | None:
    if isinstance(value, Unknown):
        return value.truth
    if isinstance(value, list | dict | UnknownName):
        return True
    if isinstance(value, str) and value and not value.strip(UNKNOWN_TEXT):
        return None
    return bool(value) and value == value


def to_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Unknown):
        return UNKNOWN_TEXT
    if isinstance(value, list | dict):
        return "Array" if isinstance(value, list) else "Object"
    spelled = f"{value + 0:.15G}"
    return {"INF": "Infinity", "-INF": "-Infinity", "NAN": "NaN"}.get(spelled, spelled)


def to_number(value: Any) -> float:
    if isinstance(value, str):
        text = value.strip()
        if _DECIMAL.fullmatch(text):
            return float(text)
        return float(int(text, 0)) if _RADIX.fullmatch(text) else math.nan if text else 0.0
    return math.nan if isinstance(value, list | dict) else float(value or 0)


def to_plain(value: Any) -> Any:
    """The value with UNKNOWN_TEXT in place of each Unknown."""
    if isinstance(value, dict):
        return {key: to_plain(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [to_plain(entry) for entry in value]
    return UNKNOWN_TEXT if isinstance(value, Unknown) else value


def upper(text: str) -> str:
    """GitHub ignores letter case by changing each letter on its own, and leaves the dotless i alone."""
    if text.isascii():
        return text.upper()
    return "".join(letter if letter == "ı" or len(letter.upper()) > 1 else letter.upper() for letter in text)


def find_key(mapping: Mapping[str, Any], name: str) -> str | None:
    if name in mapping:
        return name
    wanted = name.lower()
    return next((key for key in mapping if key.lower() == wanted), None)


def fill_gaps(pattern: str, text: str) -> list[str] | None:
    """What each UNKNOWN_TEXT stands for if the pattern is this text, with the earlier ones as short as they can be."""
    first, *parts = pattern.split(UNKNOWN_TEXT)
    if not parts:
        return [] if first == text else None
    start, end = len(first), len(text) - len(parts[-1])
    if start > end or not text.startswith(first) or not text.endswith(parts[-1]):
        return None
    gaps = []
    for part in parts[:-1]:
        found = text.find(part, start, end)
        if found < 0:
            return None
        gaps.append(text[start:found])
        start = found + len(part)
    return [*gaps, text[start:end]]


def equal(left: Any, right: Any) -> bool | None:
    if not is_known(left) or not is_known(right):
        return _equal_in_part(left, right) if is_known(right) else _equal_in_part(right, left)
    if isinstance(left, str) and isinstance(right, str):
        return upper(left) == upper(right)
    if isinstance(left, list | dict) or isinstance(right, list | dict):
        return left is right
    return to_number(left) == to_number(right)


def _equal_in_part(one: Any, other: Any) -> bool | None:
    names = [value for value in (one, other) if isinstance(value, UnknownName)]
    if len(names) == 2:
        return all(name.is_home for name in names)
    if not is_known(one) and not is_known(other):
        return None
    if names:
        return names[0].is_home and isinstance(other, str) and bool(other)
    if isinstance(one, OpenObject):
        return False
    if isinstance(one, str) and isinstance(other, str):
        return None if fill_gaps(upper(one), upper(other)) is not None else False
    return None


def less(left: Any, right: Any) -> bool | None:
    if not is_known(left) or not is_known(right):
        return None
    if isinstance(left, str) and isinstance(right, str):
        return upper(left) < upper(right)
    return to_number(left) < to_number(right)
