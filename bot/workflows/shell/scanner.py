"""Splits shell text into words, in one pass.

shlex forgets which parts of a word were quoted, which expansion needs, and tree-sitter-bash takes quadratic time on
some broken scripts.
"""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager

from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.syntax import (
    ArrayLiteral,
    Block,
    Parameter,
    Plain,
    Redirect,
    ScriptError,
    ShellWord,
    Substitution,
)

MAX_NESTING = 30

_Part = Plain | Parameter | Substitution | ArrayLiteral
_BLANKS = re.compile(r"(?:[ \t\r]++|\\\n)*+(?:#[^\n]*+)?")
_BARE = re.compile(r"""[^\s'"`$\\;&|<>()]+""")
_WHOLE_WORD = re.compile(r"""[^\s'"`$\\;&|<>()]*+(?=[\s;&|)]|\Z)""")
_IN_QUOTES = re.compile(r'[^"`$\\]+')
_IN_BRACES = re.compile(r"""[^}'"`$\\]+""")
_IN_HEREDOC = re.compile(r"[^`$\\]+")
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?!$-]")
_BRACED = re.compile(r"([#!](?=[\w@]))?(\w+|[@*#?!$-])?(?:\[([^\]\n]{0,80})\])?(:?[-=+?]|##?|%%?|//?|,,?|\^\^?|:)?")
_ANSI_STRING = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.S)
_PARENTHESIS = re.compile(r"[()]")


class WordScanner(ABC):
    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.heredocs: list[tuple[Redirect, ShellWord]] = []
        self._line_ends = [found.start() for found in re.finditer("\n", text)]
        self._backquoted = False

    @abstractmethod
    def block(self) -> Block: ...

    @property
    def line(self) -> int:
        return bisect_left(self._line_ends, self.at) + 1

    def take(self, pattern: re.Pattern[str]) -> str:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found[0] if found else ""

    def skip(self, text: str) -> bool:
        if found := self.text.startswith(text, self.at):
            self.at += len(text)
        return found

    def expect(self, text: str) -> None:
        if not self.skip(text):
            raise ScriptError(f"the script lacks a {text}", self.line)

    def blanks(self) -> None:
        self.take(_BLANKS)

    def blank_lines(self) -> None:
        self.blanks()
        while self.skip("\n"):
            self._read_heredocs()
            self.blanks()

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ScriptError(f"the script nests more than {MAX_NESTING} deep", self.line)
        yield
        self.depth -= 1

    def word(self) -> ShellWord:
        """Empty when no word starts here."""
        # Most words are plain text, and one match reads those.
        if found := _WHOLE_WORD.match(self.text, self.at):
            self.at = found.end()
            return (Plain(found[0]),) if found[0] else ()
        parts: list[_Part] = []
        while True:
            if text := self.take(_BARE):
                parts.append(Plain(text))
                if text[-1] in "=@?*+!" and self.text.startswith("(", self.at):
                    parts.append(self._array() if text[-1] == "=" else self.parenthesised())
            elif self.text.startswith(("<(", ">("), self.at):
                self.at += 2
                parts.append(self._substitution(quoted=True))
            elif special := self._special(quoted=False):
                parts += special
            else:
                return tuple(parts)

    def parenthesised(self) -> Plain:
        """Skips arithmetic or a pattern group, whose value is not worked out."""
        depth = 0
        for found in _PARENTHESIS.finditer(self.text, self.at):
            depth += 1 if found[0] == "(" else -1
            if not depth:
                self.at = found.end()
                return Plain(UNKNOWN_TEXT)
        raise ScriptError("the script lacks a )", self.line)

    def _array(self) -> ArrayLiteral:
        self.expect("(")
        items = []
        with self.nested():
            self.blank_lines()
            while item := self.word():
                items.append(item)
                self.blank_lines()
        self.expect(")")
        return ArrayLiteral(tuple(items))

    def _special(self, *, quoted: bool) -> list[_Part]:
        """A quotation, an escape or an expansion."""
        first = self.text[self.at : self.at + 1]
        if first == "$":
            return [self._dollar(quoted=quoted)]
        if first == "\\":
            escaped = self.text[self.at + 1 : self.at + 2]
            self.at += 2
            kept = "\\" if quoted and escaped not in '$`"\\' else ""
            return [Plain("") if escaped == "\n" else Plain(kept + escaped, quoted=True)]
        if first == "`" and not self._backquoted:
            self.at += 1
            self._backquoted = True
            part = self._substitution(quoted=quoted, end="`")
            self._backquoted = False
            return [part]
        if first == "'":
            start, self.at = self.at + 1, self.text.find("'", self.at + 1) % (len(self.text) + 1)
            self.expect("'")
            return [Plain(self.text[start : self.at - 1], quoted=True)]
        if self.skip('"'):
            parts = self._until('"', _IN_QUOTES, quoted=True)
            return parts or [Plain("", quoted=True)]
        return []

    def _until(self, end: str, plain: re.Pattern[str], *, quoted: bool) -> list[_Part]:
        parts: list[_Part] = []
        while self.at < len(self.text) and not (end and self.text.startswith(end, self.at)):
            text = self.take(plain)
            if not (found := [Plain(text, quoted)] if text else self._special(quoted=quoted)):
                break
            parts += found
        self.expect(end)
        return parts

    def _dollar(self, *, quoted: bool) -> _Part:
        if not quoted and (text := self.take(_ANSI_STRING)):
            return Plain(text[2:-1].replace("\\n", "\n"), quoted=True)
        self.at += 1
        if self.text.startswith("((", self.at):
            return self.parenthesised()
        if self.skip("("):
            return self._substitution(quoted=quoted)
        if self.skip("{") and (found := _BRACED.match(self.text, self.at)):
            self.at = found.end()
            prefix, name, index, operator = found.groups("")
            with self.nested():
                operand = tuple(self._until("}", _IN_BRACES, quoted=False))
            return Parameter(name, quoted, prefix, index, operator, operand)
        name = self.take(_NAME)
        return Parameter(name, quoted) if name else Plain("$", quoted)

    def _substitution(self, *, quoted: bool, end: str = ")") -> Substitution:
        body = self.block()
        self.expect(end)
        return Substitution(body, quoted)

    def _read_heredocs(self) -> None:
        waiting, self.heredocs = self.heredocs, []
        for redirect, marker in waiting:
            plain = [part for part in marker if isinstance(part, Plain)]
            body = self._lines_until("".join(part.text for part in plain))
            redirect.target = (Plain(body, quoted=True),)
            if not any(part.quoted for part in plain):
                try:
                    inner = type(self)(body, self.depth + 1)
                    redirect.target = tuple(inner._until("", _IN_HEREDOC, quoted=True))
                except ScriptError:
                    redirect.target = (Plain(UNKNOWN_TEXT),)

    def _lines_until(self, marker: str) -> str:
        start = self.at
        while self.at < len(self.text):
            line_start, end = self.at, self.text.find("\n", self.at) % (len(self.text) + 1)
            self.at = min(end + 1, len(self.text))
            if self.text[line_start:end].strip() == marker:
                return self.text[start:line_start]
        return self.text[start:]
