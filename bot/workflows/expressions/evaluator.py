"""Works out the value of a parsed expression."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.config.problems import quoted
from bot.workflows.expressions.functions import FUNCTIONS, UnusableValueError, children
from bot.workflows.expressions.syntax import STATUS_FUNCTIONS, Expression, ExpressionError
from bot.workflows.expressions.values import (
    UNKNOWN,
    OpenObject,
    Unknown,
    any_true,
    equal,
    find_key,
    is_known,
    less,
    negate,
    or_unknown,
    to_number,
    to_text,
    truth,
)

# One unit is about one node of an expression, one entry of a list, or 100 characters of text.
MAX_WORK = 1_000_000

_COMPARISONS: dict[str, Callable[[Any, Any], bool | None]] = {
    "==": equal,
    "!=": lambda left, right: negate(equal(left, right)),
    "<": less,
    ">": lambda left, right: less(right, left),
    "<=": lambda left, right: any_true((less(left, right), equal(left, right))),
    ">=": lambda left, right: any_true((less(right, left), equal(left, right))),
}


class WorkMeter:
    """Counts the work for one plan, so that files which multiply each other's size cannot take long."""

    def __init__(self, limit: int = MAX_WORK) -> None:
        self._limit = self._left = limit
        self.reported = False

    @property
    def exhausted(self) -> bool:
        return self._left < 0

    def spend(self, units: int) -> None:
        self._left -= units
        if self._left < 0:
            raise ExpressionError(f"working out the jobs takes more than {self._limit:,} operations")


class _Filtered(list[Any]):
    """The result of `.*`. An index that follows applies to each of its entries."""


@dataclass(frozen=True, slots=True)
class Evaluator:
    # By their names in lower case.
    contexts: Mapping[str, Any]
    # The answers of success(), failure(), cancelled() and always(). A missing one is unknown.
    status: Mapping[str, bool | None] = field(default_factory=dict)
    # Values that a job's shown name gave for expressions which are otherwise unknown.
    bound: Mapping[Expression, Any] = field(default_factory=dict)
    meter: WorkMeter = field(default_factory=WorkMeter)

    def evaluate(self, node: Expression) -> Any:
        """Raises ExpressionError."""
        value = self._value(node)
        self.meter.spend(1 + len(value) // 100 if isinstance(value, str) else 1)
        return self.bound.get(node, value) if self.bound and not is_known(value) else value

    def _value(self, node: Expression) -> Any:
        if node.kind == "constant":
            return node.value
        if node.kind == "context":
            if node.value not in self.contexts:
                raise ExpressionError(f"an expression uses the unknown name {quoted(node.value)}")
            return self.contexts[node.value]
        if node.kind == "operator":
            return self._operator(node)
        if node.kind == "call":
            return self._call(node)
        target = self.evaluate(node.parts[0])
        if node.kind == "star" or isinstance(target, _Filtered):
            self.meter.spend(size_of(target))
        elif isinstance(target, dict) and len(target) > 100:
            # A key that is missing is compared with every other, whatever its letter case.
            self.meter.spend(len(target) // 20)
        return _star(target) if node.kind == "star" else _index(target, self.evaluate(node.parts[1]))

    def _operator(self, node: Expression) -> Any:
        if node.value == "!":
            return or_unknown(negate(truth(self.evaluate(node.parts[0]))))
        if node.value in _COMPARISONS:
            return or_unknown(_COMPARISONS[node.value](*map(self.evaluate, node.parts)))
        decisive, doubted = node.value == "||", False
        for part in node.parts[:-1]:
            value = self.evaluate(part)
            if truth(value) is decisive:
                break
            doubted = doubted or truth(value) is None
        else:
            value = self.evaluate(node.parts[-1])
        return Unknown(decisive if truth(value) is decisive else None) if doubted else value

    def _call(self, node: Expression) -> Any:
        if node.value in STATUS_FUNCTIONS:
            return or_unknown(self.status.get(node.value))
        if node.value == "case":
            return self._case(node.parts)
        arguments = [self.evaluate(part) for part in node.parts]
        self.meter.spend(size_of(arguments[0]))
        return FUNCTIONS[node.value](*arguments)

    def _case(self, parts: tuple[Expression, ...]) -> Any:
        for test, result in zip(parts[:-1:2], parts[1::2], strict=True):
            answer = self.evaluate(test)
            if not isinstance(answer, bool) and is_known(answer):
                raise UnusableValueError("case() is given a test that is neither true nor false")
            if truth(answer) is not False:
                return self.evaluate(result) if truth(answer) else UNKNOWN
        return self.evaluate(parts[-1])


def size_of(value: Any) -> int:
    """In the WorkMeter's units."""
    if isinstance(value, str):
        return len(value) // 20
    return sum(1 + size_of(entry) for entry in children(value))


def _star(target: Any) -> Any:
    sources = target if isinstance(target, _Filtered) else [target]
    if not all(map(is_known, sources)):
        return UNKNOWN
    return _Filtered(entry for source in sources for entry in children(source))


def _index(target: Any, key: Any) -> Any:
    found = [entry for one in (target if isinstance(target, _Filtered) else [target]) for entry in _entry(one, key)]
    return _Filtered(found) if isinstance(target, _Filtered) else found[0] if found else None


def _entry(target: Any, key: Any) -> list[Any]:
    """The entry in a list of its own, which is empty when there is no such entry."""
    if isinstance(key, list | dict):
        return []
    if not isinstance(target, list | dict):
        return [] if is_known(target) else [UNKNOWN]
    if not is_known(key):
        return [UNKNOWN]
    if isinstance(target, list):
        number = to_number(key)
        return [target[math.floor(number)]] if 0 <= number < len(target) else []
    name = find_key(target, to_text(key))
    return [target[name]] if name is not None else [UNKNOWN] if isinstance(target, OpenObject) else []
