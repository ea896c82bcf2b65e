"""Fills in the expressions of one place in a file. What cannot be worked out is reported, and becomes unknown."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from bot.workflows.documents import line_of, mapping
from bot.workflows.expressions.evaluator import Evaluator
from bot.workflows.expressions.functions import UnusableValueError, concatenate
from bot.workflows.expressions.syntax import (
    STATUS_FUNCTIONS,
    Expression,
    ExpressionError,
    expressions_in,
    parse_expression,
    split_template,
)
from bot.workflows.expressions.values import UNKNOWN, OpenObject, all_true, is_known, to_text, truth
from bot.workflows.planning.sources import Sources


@dataclass(frozen=True, slots=True)
class ExpressionScope:
    sources: Sources
    file: str
    evaluator: Evaluator

    def context(self, name: str) -> Any:
        return self.evaluator.contexts[name]

    def having(self, **contexts: Any) -> "ExpressionScope":
        old = self.evaluator
        return ExpressionScope(
            self.sources, self.file, Evaluator({**old.contexts, **contexts}, old.status, old.bound, old.meter)
        )

    def evaluating(self, **changes: Any) -> "ExpressionScope":
        return ExpressionScope(self.sources, self.file, replace(self.evaluator, **changes))

    def report(self, line: int, message: str) -> None:
        # Once the work limit is passed, everything after it fails too, and only the first place is worth naming.
        meter = self.evaluator.meter
        if not meter.reported:
            self.sources.report(self.file, line, message)
        meter.reported = meter.exhausted

    def affords(self, units: int, line: int) -> bool:
        try:
            self.evaluator.meter.spend(units)
        except ExpressionError as error:
            self.report(line, str(error))
            return False
        return True

    def value(self, parent: Mapping[str, Any], key: str) -> Any:
        """The entry with all of its expressions filled in. One that is a single expression keeps its type."""
        return self._resolve(parent[key], line_of(parent, key)) if key in parent else None

    def text(self, parent: Mapping[str, Any], key: str) -> str:
        return to_text(self.value(parent, key))

    def texts(self, parent: Mapping[str, Any], key: str) -> dict[str, str]:
        """For `env` and `with`."""
        return {name: to_text(entry) for name, entry in mapping(self.value(parent, key)).items()}

    def switch(self, parent: Mapping[str, Any], key: str) -> bool | None:
        value = self.value(parent, key)
        return value.strip().lower() == "true" if isinstance(value, str) and is_known(value) else truth(value)

    def condition(self, parent: Mapping[str, Any]) -> bool | None:
        """The answer of its `if:`. Without a status function, GitHub also requires success()."""
        written, succeeded = to_text(parent.get("if")), self.evaluator.status.get("success")
        if not written.strip():
            return succeeded
        line = line_of(parent, "if")
        # Text around ${{ }} makes the whole condition text, which is always true. GitHub reads it that way too.
        answer = truth(self._resolve(written.strip(), line) if "${{" in written else self._evaluate(written, line)[0])
        if any(node.calls(*STATUS_FUNCTIONS) for node in expressions_in(written, condition=True)):
            return answer
        return all_true((succeeded, answer))

    def pieces(self, text: str, line: int) -> list[tuple[Any, Expression | None]]:
        """The value of each piece of the text, with the expression that gave it."""
        try:
            return [self._evaluate(piece, line) if inside else (piece, None) for piece, inside in split_template(text)]
        except ExpressionError as error:
            self.report(line, str(error))
            return [(UNKNOWN, None)]

    def _evaluate(self, text: str, line: int) -> tuple[Any, Expression | None]:
        try:
            node = parse_expression(text)
            return self.evaluator.evaluate(node), node
        except UnusableValueError:
            return UNKNOWN, None
        except ExpressionError as error:
            self.report(line, str(error))
            return UNKNOWN, None

    def _resolve(self, value: Any, line: int) -> Any:
        if isinstance(value, dict | list) and not self.affords(len(value), line):
            return UNKNOWN
        if isinstance(value, dict):
            entries = {key: self.value(value, key) for key in value if "${{" not in key}
            return entries if len(entries) == len(value) else OpenObject(entries)
        if isinstance(value, list):
            return self._entries(value, line)
        if not isinstance(value, str) or "${{" not in value:
            return value
        if not self.affords(len(value) // 100, line):
            return UNKNOWN
        pieces = self.pieces(value, line)
        filled = [piece for piece, node in pieces if node or not isinstance(piece, str) or piece.strip()]
        if len(filled) == 1:
            return filled[0]
        try:
            return concatenate(to_text(piece) for piece, _ in pieces)
        except ExpressionError as error:
            self.report(line, str(error))
            return UNKNOWN

    def _entries(self, written: list[Any], line: int) -> list[Any]:
        entries = []
        for entry in written:
            value = self._resolve(entry, line)
            # GitHub splices a list that an expression gives into the list around it.
            entries += value if isinstance(entry, str) and isinstance(value, list) else [value]
        return entries
