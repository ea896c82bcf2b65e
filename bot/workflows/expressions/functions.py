"""The functions that an expression may call. Each takes values and gives a value."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from bot.workflows.expressions.syntax import MAX_EXPRESSION_DEPTH, ExpressionError
from bot.workflows.expressions.values import (
    UNKNOWN,
    OpenObject,
    Unknown,
    UnknownName,
    any_true,
    equal,
    is_known,
    or_unknown,
    to_text,
    upper,
)
from bot.workflows.planned import UNKNOWN_TEXT

MAX_TEXT_CHARS = 256_000

_PLACEHOLDER = re.compile(r"(\{\{|\}\}|\{[0-9]{1,3}\}|[{}])")


class UnusableValueError(ExpressionError):
    """A valid expression met a value that it cannot use, as in fromJSON(''). The file itself may be fine."""


def concatenate(pieces: Iterable[str]) -> str:
    kept, size = [], 0
    for piece in pieces:
        kept.append(piece)
        size += len(piece)
        if size > MAX_TEXT_CHARS:
            raise ExpressionError(f"an expression gives more than {MAX_TEXT_CHARS:,} characters")
    return "".join(kept)


def _contains(whole: Any, part: Any) -> Any:
    if isinstance(whole, list):
        return or_unknown(any_true(equal(entry, part) for entry in whole))
    return _text_test(whole, part, lambda text, wanted: wanted in text or (False if is_known(text) else None))


def _starts_with(whole: Any, part: Any) -> Any:
    return _text_test(whole, part, _has_start)


def _ends_with(whole: Any, part: Any) -> Any:
    return _text_test(whole, part, lambda text, wanted: _has_start(text[::-1], wanted[::-1]))


def _has_start(text: str, wanted: str) -> bool | None:
    known, gap, _ = text.partition(UNKNOWN_TEXT)
    return known.startswith(wanted) or (None if gap and wanted.startswith(known) else False)


def _text_test(whole: Any, part: Any, test: Callable[[str, str], bool | None]) -> Any:
    if isinstance(whole, list | dict) or isinstance(part, list | dict):
        return False
    if isinstance(whole, Unknown):
        return UNKNOWN
    if isinstance(whole, UnknownName) and is_known(part):
        return whole.is_home
    return or_unknown(test(upper(to_text(whole)), upper(to_text(part)))) if is_known(part) else UNKNOWN


def _format(template: Any, *arguments: Any) -> Any:
    def filled(piece: str) -> str:
        if not _PLACEHOLDER.fullmatch(piece):
            return piece
        if piece in ("{{", "}}"):
            return piece[0]
        if len(piece) == 1 or int(piece[1:-1]) >= len(arguments):
            raise UnusableValueError("format() has a brace or a number that fits no argument")
        return to_text(arguments[int(piece[1:-1])])

    return concatenate(map(filled, _PLACEHOLDER.split(to_text(template))))


def _join(entries: Any, separator: Any = ",") -> Any:
    if not isinstance(entries, list):
        return "" if isinstance(entries, dict) else to_text(entries)
    between = "," if isinstance(separator, list | dict) else to_text(separator)
    return concatenate((between if index else "") + to_text(entry) for index, entry in enumerate(entries))


def _to_json(value: Any) -> Any:
    encoder = json.JSONEncoder(indent=2, ensure_ascii=False)
    # An unknown value is written without quotes, because it may be of any type.
    pieces = (piece.replace(f'"{UNKNOWN_TEXT}"', UNKNOWN_TEXT) for piece in encoder.iterencode(_for_json(value)))
    return concatenate(pieces)


def _for_json(value: Any) -> Any:
    if isinstance(value, Unknown | OpenObject):
        return UNKNOWN_TEXT
    if isinstance(value, dict):
        return {key: _for_json(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_for_json(entry) for entry in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _from_json(value: Any) -> Any:
    text = to_text(value)
    try:
        parsed = json.loads(text, parse_int=float, strict=False)
    except (ValueError, RecursionError):
        if is_known(text):
            raise UnusableValueError("fromJSON() is given text that is not JSON") from None
        return UNKNOWN
    level = [parsed]
    for _ in range(MAX_EXPRESSION_DEPTH):
        level = [entry for outer in level for entry in children(outer)]
    if level:
        raise ExpressionError(f"fromJSON() is given more than {MAX_EXPRESSION_DEPTH} levels")
    return parsed


def children(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "contains": _contains,
    "startswith": _starts_with,
    "endswith": _ends_with,
    "format": _format,
    "join": _join,
    "tojson": _to_json,
    "fromjson": _from_json,
    "hashfiles": lambda *_: UNKNOWN,
}
