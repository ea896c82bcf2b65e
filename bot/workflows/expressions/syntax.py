"""Parses an expression, or text with ${{ expressions }} in it, into a tree."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from bot.config.problems import quoted
from bot.workflows.expressions.values import to_number

# These two are GitHub's own limits.
MAX_EXPRESSION_CHARS = 21_000
MAX_EXPRESSION_DEPTH = 50

STATUS_FUNCTIONS = frozenset({"success", "failure", "cancelled", "always"})
_ARGUMENT_COUNTS = {
    **dict.fromkeys(("contains", "startswith", "endswith"), range(2, 3)),
    **dict.fromkeys(("tojson", "fromjson"), range(1, 2)),
    **dict.fromkeys(("format", "hashfiles"), range(1, 256)),
    **dict.fromkeys(STATUS_FUNCTIONS, range(256)),
    "join": range(1, 3),
    "case": range(3, 256, 2),
}
_CONSTANTS = {"null": None, "true": True, "false": False, "NaN": math.nan, "Infinity": math.inf}
_PRECEDENCE = {"||": 1, "&&": 2, "==": 3, "!=": 3, "<": 4, "<=": 4, ">": 4, ">=": 4}
_TOKEN = re.compile(
    r"'(?:[^']++|'')*+'|[=!<>]=|&&|\|\||(?:[0-9+-]|(?<![\w)\]*])\.(?=[0-9]))[\w.+-]*+|[^\W\d][\w-]*+|\S"
)
_NAME = re.compile(r"[^\W\d][\w-]*+")
_EMBEDDED = re.compile(r"\$\{\{((?:[^'}]++|'[^']*+'|\}(?!\}))*+)(\}\})?")


class ExpressionError(ValueError):
    """An expression that GitHub would refuse."""


@dataclass(frozen=True, slots=True)
class Expression:
    # `value` holds a constant, or the name of a context, function or operator in lower case.
    kind: Literal["constant", "context", "index", "star", "call", "operator"]
    value: Any = None
    parts: tuple["Expression", ...] = ()
    depth: int = 1

    def walk(self) -> Iterator["Expression"]:
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.parts)

    @property
    def path(self) -> tuple[str, ...]:
        """("github", "ref") for github.ref and GitHub['ref']. It is empty for anything but a plain reference."""
        if self.kind == "context":
            return (self.value,)
        if self.kind == "star":
            key = "*"
        elif self.kind == "index" and self.parts[1].kind == "constant" and isinstance(self.parts[1].value, str):
            key = self.parts[1].value.lower()
        else:
            return ()
        above = self.parts[0].path
        return (*above, key) if above else ()

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions


@lru_cache(maxsize=8192)
def parse_expression(text: str) -> Expression:
    if len(text) > MAX_EXPRESSION_CHARS:
        raise ExpressionError(f"an expression is longer than {MAX_EXPRESSION_CHARS:,} characters")
    return _Parser(text).whole()


def parse_template(text: str) -> tuple[str | Expression, ...]:
    """The plain text and the expressions, in order. An expression that is not valid raises ExpressionError."""
    return tuple(parse_expression(piece) if embedded else piece for piece, embedded in split_template(text))


def split_template(text: str) -> Iterator[tuple[str, bool]]:
    """Each piece, and whether it was inside ${{ }}."""
    position = 0
    while found := _EMBEDDED.search(text, position):
        if not found[2]:
            raise ExpressionError("an expression has no closing }}")
        if found.start() > position:
            yield text[position : found.start()], False
        yield found[1], True
        position = found.end()
    if position < len(text):
        yield text[position:], False


def expressions_in(text: str, *, condition: bool = False) -> list[Expression]:
    """Every node of the text's valid expressions. An `if:` is an expression even without ${{ }}."""
    nodes: list[Expression] = []
    try:
        for piece, embedded in [(text, True)] if condition and "${{" not in text else split_template(text):
            if embedded:
                nodes += _nodes(piece)
    except ExpressionError:
        pass
    return nodes


def _nodes(text: str) -> list[Expression]:
    try:
        return list(parse_expression(text).walk())
    except ExpressionError:
        return []


def _too_deep() -> ExpressionError:
    return ExpressionError(f"an expression is nested more than {MAX_EXPRESSION_DEPTH} levels deep")


def _node(kind: Any, value: Any, *parts: Expression) -> Expression:
    depth = 1 + max((part.depth for part in parts), default=0)
    if depth > MAX_EXPRESSION_DEPTH:
        raise _too_deep()
    return Expression(kind, value, parts, depth)


class _Parser:
    def __init__(self, text: str) -> None:
        # The tokens are reversed so that the next one is the last. The empty one marks the end.
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]
        self._nesting = 0

    def whole(self) -> Expression:
        tree = self._binary(1) if self._tokens[-1] else _node("constant", None)
        self._expect("")
        return tree

    def _take(self, token: str) -> bool:
        found = self._tokens[-1] == token
        if found:
            self._tokens.pop()
        return found

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected()

    def _unexpected(self) -> ExpressionError:
        token = self._tokens[-1]
        return ExpressionError(f"an expression has an unexpected {quoted(token) if token else 'end'}")

    def _binary(self, lowest: int) -> Expression:
        left = self._unary()
        while (precedence := _PRECEDENCE.get(operator := self._tokens[-1], 0)) >= lowest:
            self._tokens.pop()
            operands = [left, self._binary(precedence + 1)]
            # A chain of && or of || is one node, so its length does not count as depth.
            while operator in ("&&", "||") and self._take(operator):
                operands.append(self._binary(precedence + 1))
            left = _node("operator", operator, *operands)
        return left

    def _unary(self) -> Expression:
        self._nesting += 1
        if self._nesting > MAX_EXPRESSION_DEPTH:
            raise _too_deep()
        tree = _node("operator", "!", self._unary()) if self._take("!") else self._indexed(self._primary())
        self._nesting -= 1
        return tree

    def _indexed(self, tree: Expression) -> Expression:
        while True:
            if self._take("."):
                star = self._take("*")
                tree = (
                    _node("star", None, tree) if star else _node("index", None, tree, _node("constant", self._name()))
                )
            elif self._take("["):
                tree = _node("star", None, tree) if self._take("*") else _node("index", None, tree, self._binary(1))
                self._expect("]")
            else:
                return tree

    def _name(self) -> str:
        if not _NAME.fullmatch(self._tokens[-1]):
            raise self._unexpected()
        return self._tokens.pop()

    def _primary(self) -> Expression:
        token = self._tokens[-1]
        if self._take("("):
            tree = self._binary(1)
            self._expect(")")
            return tree
        if len(token) > 1 and token.startswith("'"):
            return _node("constant", self._tokens.pop()[1:-1].replace("''", "'"))
        if token in _CONSTANTS:
            return _node("constant", _CONSTANTS[self._tokens.pop()])
        if token and not math.isnan(to_number(token)):
            return _node("constant", to_number(self._tokens.pop()))
        name = self._name()
        return self._call(name) if self._take("(") else _node("context", name.lower())

    def _call(self, name: str) -> Expression:
        if name.lower() not in _ARGUMENT_COUNTS:
            raise ExpressionError(f"an expression calls the unknown function {quoted(name)}")
        arguments: list[Expression] = []
        while not self._take(")"):
            if arguments:
                self._expect(",")
            arguments.append(self._binary(1))
        if len(arguments) not in _ARGUMENT_COUNTS[name.lower()]:
            raise ExpressionError(f"{name}() cannot take {len(arguments)} arguments")
        return _node("call", name.lower(), *arguments)
