"""The parts of a parsed shell script. Scripts have very many, and a Struct is quicker to make than a dataclass."""

import re

from msgspec import Struct

from bot.errors import UserError

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^\]]*\])?(\+?)=")


class ScriptError(UserError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class Plain(Struct, frozen=True):
    text: str
    quoted: bool = False


class Parameter(Struct, frozen=True):
    """`${name[index] operator operand}`. The prefix is # for a length and ! for an indirect name."""

    name: str
    quoted: bool
    prefix: str = ""
    index: str = ""
    operator: str = ""
    operand: "ShellWord" = ()


class Substitution(Struct, frozen=True):
    body: "Block"
    quoted: bool


class ArrayLiteral(Struct, frozen=True):
    items: tuple["ShellWord", ...]


ShellWord = tuple[Plain | Parameter | Substitution | ArrayLiteral, ...]


def is_assignment(word: ShellWord) -> bool:
    return isinstance(word[0], Plain) and not word[0].quoted and bool(ASSIGNMENT.match(word[0].text))


class Redirect(Struct):
    operator: str
    # For a heredoc this is its body, which is filled in when its line ends.
    target: ShellWord


class Simple(Struct, frozen=True):
    words: tuple[ShellWord, ...]
    redirects: tuple[Redirect, ...]
    line: int
    # How many of the first words are assignments.
    assignments: int = 0
    # It is an `echo` or the like, which matters only where its output is kept.
    only_prints: bool = False


class AndOr(Struct, frozen=True):
    first: "Statement"
    # Each statement with the && or || before it.
    rest: tuple[tuple[str, "Statement"], ...]


class Pipeline(Struct, frozen=True):
    stages: tuple["Statement", ...]
    negated: bool


class Grouped(Struct, frozen=True):
    body: "Block"
    subshell: bool = False
    redirects: tuple[Redirect, ...] = ()


class IfElse(Struct, frozen=True):
    condition: "Block"
    then: "Block"
    otherwise: "Block"


class CaseOf(Struct, frozen=True):
    subject: ShellWord
    arms: tuple[tuple[tuple[ShellWord, ...], "Block"], ...]


class ForLoop(Struct, frozen=True):
    name: str
    items: tuple[ShellWord, ...]
    body: "Block"


class WhileLoop(Struct, frozen=True):
    condition: "Block"
    body: "Block"


class FunctionDefinition(Struct, frozen=True):
    name: str
    body: "Statement"


Statement = Simple | AndOr | Pipeline | Grouped | IfElse | CaseOf | ForLoop | WhileLoop | FunctionDefinition
Block = tuple[Statement, ...]
