"""Finds the labels that a workflow's expressions test."""

import re
from collections.abc import Iterable, Iterator

from bot.workflows.expressions.syntax import Expression

_TEXT_TESTS = {"contains": "*{}*", "startswith": "{}*", "endswith": "*{}"}


def tested_labels(nodes: Iterable[Expression]) -> tuple[str, ...]:
    """Patterns for name_matches."""
    return tuple(dict.fromkeys(pattern for node in nodes for pattern in _patterns(node)))


def _patterns(node: Expression) -> Iterator[str]:
    compares = node.kind == "operator" and node.value in ("==", "!=")
    if not compares and not node.calls(*_TEXT_TESTS):
        return
    left, right = node.parts
    if _reads_labels(left):
        exact = compares or (node.calls("contains") and "*" in left.path)
        yield from map(("{}" if exact else _TEXT_TESTS[node.value]).format, _names(right))
    elif _reads_labels(right):
        yield from _names(left)


def _reads_labels(node: Expression) -> bool:
    if node.kind == "operator" and node.value not in ("&&", "||"):
        return False
    paths = (part.path for part in node.walk())
    return any(path[-2:] == ("label", "name") or path[-1:] == ("labels",) for path in paths)


def _names(node: Expression) -> Iterator[str]:
    if node.calls("fromjson"):
        yield from _names(node.parts[0])
    elif node.calls("format"):
        yield from (re.sub(r"\{[0-9]+\}", "*", name) for name in _names(node.parts[0]))
    elif node.kind == "constant" and isinstance(node.value, str):
        # One text may list several, as in '|a|b|' and '["a", "b"]'.
        yield from filter(None, (name.strip() for name in re.split(r'[|,"\[\]]', node.value)))
