"""Toolkit version tests that a change adds or moves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.detect.catalogue import Catalogue
from bot.detect.conditions import MAX_CONDITION_LENGTH
from bot.detect.lexicon import IDENTIFIER, parts_of
from bot.detect.outline import ChangedLine, Passage
from bot.model.detection import VersionGuard

_NAME = r"(?<![\w.])(?P<name>[A-Za-z_][\w.]*+)"
_OPERATOR = r"(?P<operator>[<>]=?|(?:VERSION_)?(?:LESS|GREATER)(?:_EQUAL)?\b|-[lg][te]\b)"
_VALUE = r"(?:[\w.]++\()?[(\[\"' ]*+(?:(?P<value>\d{1,9}(?:(?:\.|, ?)\d{1,9}){0,2})|[$A-Za-z_])"
_TEST = re.compile(rf"{_NAME}[()}}\"' ]*+(?:\[:\d\] *+)?{_OPERATOR} *+{_VALUE}")
_MIRRORED_TEST = re.compile(rf"(?<![\w.])(?P<value>\d{{1,9}}) *+(?P<operator>[<>]=?) *+{_NAME}")
_MIRROR = str.maketrans("<>", "><")
# With these operators the compared value belongs to the older side: `> 12020` first holds for the next version.
_ABOVE = re.compile(r">|<=|(?:VERSION_)?(?:GREATER|LESS_EQUAL)|-gt|-le")
_DEFINITION = re.compile(r"\s*+#\s*+define\s++(\w++)(.*)")


@dataclass(frozen=True, slots=True)
class _Test:
    backend: str
    macro: str
    version: str | None


def version_guards(path: str, lines: list[ChangedLine], catalogue: Catalogue) -> list[VersionGuard]:
    macros: dict[Passage, dict[str, list[_Test]]] = {}
    found: list[tuple[ChangedLine, _Test]] = []
    for line in lines:
        found += ((line, test) for test in _tests(line.code, catalogue))
        if line.is_directive:
            if line.passage not in macros:
                macros[line.passage] = _defined_by_version(line.passage, catalogue)
            names = IDENTIFIER.findall(line.code)
            found += ((line, test) for name in names for test in macros[line.passage].get(name, ()))
    kept = {(line.edit, test) for line, test in found if not line.added}
    guards: dict[_Test, VersionGuard] = {}
    for line, test in found:
        if line.added and (line.edit, test) not in kept:
            guards.setdefault(test, VersionGuard(test.backend, test.macro, test.version, path, line.number))
    return list(guards.values())


def _tests(code: str, catalogue: Catalogue) -> Iterator[_Test]:
    code = code[:MAX_CONDITION_LENGTH]
    if "ver" not in code.lower():
        return
    for pattern in (_TEST, _MIRRORED_TEST):
        for found in pattern.finditer(code):
            name, parts = found["name"], set(parts_of(found["name"]))
            backends = set(catalogue.named_in(name))
            if not backends or parts.isdisjoint({"version", "ver"}) or not parts.isdisjoint({"minor", "patch"}):
                continue
            backend = catalogue.in_order(backends - catalogue.borrowed_by(backends))[0]
            operator = found["operator"] if pattern is _TEST else found["operator"].translate(_MIRROR)
            numbers = _numbers(found["value"], catalogue.version_scale(backend, name), major="major" in parts)
            yield _Test(backend, name, _first_above(numbers, bool(_ABOVE.fullmatch(operator))) if numbers else None)


def _numbers(value: str | None, scale: tuple[int, int] | None, *, major: bool) -> tuple[int, ...] | None:
    numbers = tuple(int(number) for number in re.findall(r"\d+", value or ""))
    if not numbers or not numbers[0]:
        return None
    if len(numbers) > 1 or major or numbers[0] < 100:
        return numbers
    if not scale or numbers[0] < scale[0]:
        return None
    first, rest = divmod(numbers[0], scale[0])
    minor, patch = divmod(rest, scale[1])
    return (first, minor, patch) if scale[1] > 10 else (first, minor)


def _first_above(numbers: tuple[int, ...], exclusive: bool) -> str:
    major, minor, patch = (*numbers[:-1], numbers[-1] + exclusive, 0, 0)[:3]
    return f"{major}.{minor}.{patch}" if patch else f"{major}.{minor}"


def _defined_by_version(passage: Passage, catalogue: Catalogue) -> dict[str, list[_Test]]:
    """Macros that stand for a version test: defined as one, or directly under one."""
    macros: dict[str, list[_Test]] = {}
    conditionals = passage.directives.conditionals
    conditions = {branch.last: branch.text for conditional in conditionals for branch in conditional.branches}
    condition = ""
    for index in sorted({*conditions, *(index for index, code in enumerate(passage.code) if "#" in code)}):
        if passage.directives.is_directive(index):
            condition = conditions.get(index, "")
        elif found := _DEFINITION.match(passage.code[index]):
            tests = [*_tests(condition, catalogue), *_tests(found[2], catalogue)]
            macros.setdefault(found[1], []).extend(_Test(test.backend, found[1], test.version) for test in tests)
    return macros
