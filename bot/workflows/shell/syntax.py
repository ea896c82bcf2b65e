"""The parts of a parsed shell script."""

import re
from dataclasses import dataclass

from bot.errors import UserError

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^\]]*\])?(\+?)=")


class ScriptError(UserError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True, slots=True)
class Plain:
    text: str
    quoted: bool = False


@dataclass(frozen=True, slots=True)
class Parameter:
    """`${name[index] operator operand}`. The prefix is # for a length and ! for an indirect name."""

    name: str
    quoted: bool
    prefix: str = ""
    index: str = ""
    operator: str = ""
    operand: "ShellWord" = ()


@dataclass(frozen=True, slots=True)
class Substitution:
    body: "Block"
    quoted: bool


@dataclass(frozen=True, slots=True)
class ArrayLiteral:
    items: tuple["ShellWord", ...]


ShellWord = tuple[Plain | Parameter | Substitution | ArrayLiteral, ...]


def is_assignment(word: ShellWord) -> bool:
    return isinstance(word[0], Plain) and not word[0].quoted and bool(ASSIGNMENT.match(word[0].text))


@dataclass(slots=True)
class Redirect:
    operator: str
    # For a heredoc this is its body, which is filled in when its line ends.
    target: ShellWord


@dataclass(frozen=True, slots=True)
class Simple:
    words: tuple[ShellWord, ...]
    redirects: tuple[Redirect, ...]
    line: int
    # How many of the first words are assignments.
    assignments: int = 0
    # It is an `echo` or the like, which matters only where its output is kept.
    only_prints: bool = False


@dataclass(frozen=True, slots=True)
class AndOr:
    first: "Statement"
    # Each statement with the && or || before it.
    rest: tuple[tuple[str, "Statement"], ...]


@dataclass(frozen=True, slots=True)
class Pipeline:
    stages: tuple["Statement", ...]
    negated: bool


@dataclass(frozen=True, slots=True)
class Grouped:
    body: "Block"
    subshell: bool = False
    redirects: tuple[Redirect, ...] = ()


@dataclass(frozen=True, slots=True)
class IfElse:
    condition: "Block"
    then: "Block"
    otherwise: "Block"


@dataclass(frozen=True, slots=True)
class CaseOf:
    subject: ShellWord
    arms: tuple[tuple[tuple[ShellWord, ...], "Block"], ...]


@dataclass(frozen=True, slots=True)
class ForLoop:
    name: str
    items: tuple[ShellWord, ...]
    body: "Block"


@dataclass(frozen=True, slots=True)
class WhileLoop:
    condition: "Block"
    body: "Block"


@dataclass(frozen=True, slots=True)
class FunctionDefinition:
    name: str
    body: "Statement"


Statement = Simple | AndOr | Pipeline | Grouped | IfElse | CaseOf | ForLoop | WhileLoop | FunctionDefinition
Block = tuple[Statement, ...]
