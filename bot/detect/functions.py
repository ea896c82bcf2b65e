"""Where functions are defined, by layout rather than by parsing, so that macros and templates do no harm."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from bot.detect.filekinds import language_of

_PYTHON = re.compile(r"^[ \t]*+(?:async |c|cp)?def (?:[\w.*]++ ){0,3}(?P<name>\w++)\(|^(?:class |\w++ =)", re.M)
# A definition starts in the first column and reaches "{" before any ";". A "}" in the first column ends it.
_C = re.compile(r"^(?P<head>[A-Za-z_][^;{}#]{0,2000}+)\{|^\}", re.M)
_CALL = re.compile(r"\b(\w++)\s*+(?:<[^<>()]{0,200}+>\s*+)?\(")
_NOT_A_NAME = re.compile(r"__\w+__|[A-Z0-9_]+|if|for|while|switch|return|decltype|sizeof|alignas|layout|operator")
_COMMENT = re.compile(r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")


@dataclass(frozen=True, slots=True)
class Functions:
    # The line where each stretch of the file starts, and its function; None between functions.
    starts: list[int]
    names: list[str | None]

    def at(self, line: int) -> str | None:
        return self.names[bisect_right(self.starts, line) - 1]

    @property
    def defined(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.names)))


def find_functions(path: str, text: str) -> Functions:
    python = language_of(path) == "python"
    if not python:
        text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    functions = Functions([0], [None])
    line, position = 1, 0
    for found in (_PYTHON if python else _C).finditer(text):
        line += text.count("\n", position, found.start())
        position = found.start()
        functions.starts.append(line + (found[0] == "}"))
        functions.names.append(found["name"] if python else _c_name(found["head"] or ""))
    return functions


def _c_name(head: str) -> str | None:
    return next((name for name in _CALL.findall(head) if not _NOT_A_NAME.fullmatch(name)), None)
