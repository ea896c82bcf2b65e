"""Where functions are defined, by layout rather than by parsing, so that macros and templates do no harm."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from bot.detect.filekinds import language_of

# Each pattern starts at a line break, which the regular expression engine finds quickly.
_PYTHON = re.compile(r"\n(?:[ \t]*+(?:async |c|cp)?def (?:[\w.*]++ ){0,3}(\w++)\([^()]*+|class |\w++ =)")
# A definition starts in the first column and reaches "{" before any ";". A "}" in the first column ends it.
_C = re.compile(r"\n(?:([A-Za-z_][^;{}#]*+)(\{)?|\})")
_CALL = re.compile(r"\b(\w++)\s*+(?:<[^<>()]{0,200}+>\s*+)?\(")
_NOT_A_NAME = re.compile(r"__\w+__|[A-Z0-9_]+|if|for|while|switch|return|decltype|sizeof|alignas|layout|operator")
_COMMENT = re.compile(r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")


class Function(NamedTuple):
    name: str
    # Line numbers: its first, the last of its signature, and its last.
    first: int
    opens: int
    last: int
    text: str


class Functions:
    def __init__(self, path: str, text: str) -> None:
        self.text = text
        self.length = text.count("\n")
        self.all = list(_find("\n" + text, python=language_of(path) == "python"))
        self._firsts = [function.first for function in self.all]

    def at(self, line: int) -> Function | None:
        index = bisect_right(self._firsts, line) - 1
        return self.all[index] if index >= 0 and line <= self.all[index].last else None


def _find(text: str, python: bool) -> Iterator[Function]:
    marks = list((_PYTHON if python else _C).finditer(text))
    line, position = 1, 0
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        if name := mark[1] if python else mark[2] and _c_name(mark[1]):
            line += text.count("\n", position, mark.start())
            position = mark.start()
            end = len(text) if following is None else following.end() if following[0] == "\n}" else following.start()
            body = text[position + 1 : end].rstrip()
            yield Function(name, line, line + mark[0].count("\n") - 1, line + body.count("\n"), body)


def _c_name(head: str) -> str | None:
    return next((name for name in _CALL.findall(_COMMENT.sub("", head)) if not _NOT_A_NAME.fullmatch(name)), None)
