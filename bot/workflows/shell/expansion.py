"""Turns a script's words into text, with UNKNOWN_TEXT for the parts that cannot be known."""

import re
from collections.abc import Callable

from msgspec import Struct

from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.conditions import glob_matches
from bot.workflows.shell.state import ShellState, ShellValue
from bot.workflows.shell.syntax import ArrayLiteral, Block, Parameter, Plain, ShellWord, Substitution

MAX_VALUE_CHARS = 20_000
MAX_WORDS = 500
_LONGEST_TRIMMED = 200
_BLANKS_AS_NUL = str.maketrans(" \t\n", "\0\0\0")
_SLICE = re.compile(r"(\d{1,4})(?::(\d{1,4}))?")


class Expander(Struct):
    state: ShellState
    # Reads the commands of a $(...), and gives what they print.
    output_of: Callable[[Block], str]

    def text(self, word: ShellWord) -> str:
        """As in an assignment, where a value is not split."""
        text = "".join([part.text if isinstance(part, Plain) else _joined(self._value(part)) for part in word])
        return text if len(text) <= MAX_VALUE_CHARS else UNKNOWN_TEXT

    def fields(self, words: tuple[ShellWord, ...]) -> list[str]:
        fields: list[str] = []
        for word in words:
            if len(word) == 1 and isinstance(word[0], Plain):
                fields.append(word[0].text)
            else:
                fields += self._split(word)
            if len(fields) > MAX_WORDS:
                return [*fields[:MAX_WORDS], UNKNOWN_TEXT]
        return fields

    def _split(self, word: ShellWord) -> list[str]:
        # A NUL marks where the word splits, and \1 keeps an empty quoted word.
        text = ""
        for part in word:
            value = part.text if isinstance(part, Plain) else self._value(part)
            if isinstance(part, ArrayLiteral) or part.quoted:
                text += f"\1{value}" if isinstance(value, str) else "\0".join(f"\1{item}" for item in value)
            else:
                text += _joined(value).translate(_BLANKS_AS_NUL)
            if len(text) > MAX_VALUE_CHARS:
                return [UNKNOWN_TEXT]
        return [field.replace("\1", "") for field in text.split("\0") if field]

    def _value(self, part: Parameter | ArrayLiteral | Substitution) -> ShellValue:
        if isinstance(part, Parameter):
            return self._parameter(part)
        if isinstance(part, ArrayLiteral):
            return tuple(self.fields(part.items))
        return self.output_of(part.body)

    def _parameter(self, part: Parameter) -> ShellValue:
        value = self._element(part)
        if part.prefix == "#":
            return UNKNOWN_TEXT if UNKNOWN_TEXT in _joined(value or "") else str(len(value or ""))
        if part.prefix:
            return UNKNOWN_TEXT
        if part.name == "*" or part.index == "*":
            value = _joined(value or "")
        if part.operator[-1:] in ("-", "=", "+", "?"):
            return self._defaulted(part, value)
        if part.operator:
            return _edited(value or "", part.operator, self.text(part.operand))
        return UNKNOWN_TEXT if part.operand else value if value is not None else ""

    def _element(self, part: Parameter) -> ShellValue | None:
        value = self.state.get(part.name)
        if part.index in ("@", "*") or part.name in ("@", "*"):
            return (value,) if isinstance(value, str) else value or ()
        if part.index not in ("", "0") and not (part.index.isdecimal() and isinstance(value, tuple)):
            return UNKNOWN_TEXT
        return next(iter(value[int(part.index or 0) :]), None) if isinstance(value, tuple) else value

    def _defaulted(self, part: Parameter, value: ShellValue | None) -> ShellValue:
        missing = value in (None, ()) or (value == "" and part.operator[0] == ":")
        if part.operator[-1] == "?":
            return value or UNKNOWN_TEXT
        if part.operator[-1] == "+":
            return () if missing else UNKNOWN_TEXT if value == UNKNOWN_TEXT else self._operand(part)
        if value is not None and not missing:
            return value
        default = self._operand(part)
        if part.operator[-1] == "=":
            self.state.assign(part.name, default)
        return default

    def _operand(self, part: Parameter) -> ShellValue:
        only = part.operand[0] if len(part.operand) == 1 else None
        return self._parameter(only) if isinstance(only, Parameter) else self.text(part.operand)


def _joined(value: ShellValue) -> str:
    return value if isinstance(value, str) else " ".join(value)


def _edited(value: ShellValue, operator: str, operand: str) -> ShellValue:
    if operator == ":" and (found := _SLICE.fullmatch(operand.strip())):
        # Slices of the arguments count from one.
        start = max(int(found[1]) - isinstance(value, tuple), 0)
        return value[start:][: int(found[2])] if found[2] else value[start:]
    text = _joined(value)
    if operator[0] in ",^":
        return text.lower() if operator[0] == "," else text.upper()
    old, _, new = operand.partition("/")
    if operator[0] == "/" and old and not re.search(rf"[*?\[{UNKNOWN_TEXT}]", old):
        grows_too_long = text.count(old) * len(new) > MAX_VALUE_CHARS
        return UNKNOWN_TEXT if grows_too_long else text.replace(old, new, 1 if operator == "/" else -1)
    if operator[0] in "#%" and UNKNOWN_TEXT not in operand and len(text) <= _LONGEST_TRIMMED:
        return _trimmed(text, operator, operand)
    return UNKNOWN_TEXT


def _trimmed(text: str, operator: str, pattern: str) -> str:
    lengths = range(len(text) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(text) - length
        removed, kept = (text[:cut], text[cut:]) if operator[0] == "#" else (text[cut:], text[:cut])
        if glob_matches(pattern, removed):
            return kept or (UNKNOWN_TEXT if UNKNOWN_TEXT in text else "")
    return text
