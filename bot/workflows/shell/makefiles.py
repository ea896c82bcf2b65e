"""The recipes that `make TARGET` would run, as Bash. Make's own conditions and functions are not worked out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.syntax import ASSIGNMENT

MAX_TARGETS = 30
_MAX_EXPANDED_CHARS = 5_000
_USUAL_TOOLS = {"MAKE": "make", "CC": "cc", "CXX": "c++", "NVCC": "nvcc", "HIPCC": "hipcc", "PYTHON": "python"}
_VARIABLE = re.compile(r"(?:export\s++|override\s++)?([\w.]++)\s*+([:?+]{0,2})=\s*+(.*)")
_RULE = re.compile(r"([^\s:=#][^:=#]*+)::?+(?!=)([^#;=]*+)$")
_REFERENCE = re.compile(r"\$\$|\$[({]([^(){}]*+)[)}]|\$[@<^*?]")


@dataclass(slots=True)
class _MakeRule:
    needs: list[str] = field(default_factory=list)
    # The line number, the text, and whether it is inside a condition.
    recipe: list[tuple[int, str, bool]] = field(default_factory=list)


class MakeCall(NamedTuple):
    folder: str
    file: str
    targets: list[str]
    variables: dict[str, str]


def read_make_call(words: Sequence[str]) -> MakeCall:
    options = dict(pairwise(words))
    variables = {found[1]: found.string[found.end() :] for found in map(ASSIGNMENT.match, words) if found}
    operands = [word for before, word in pairwise(words) if before not in ("-C", "-f") and "-n" not in words]
    targets = [word for word in operands if word[:1].isalpha() and "=" not in word]
    return MakeCall(options.get("-C", ""), options.get("-f", "Makefile"), targets, variables)


def recipes(text: str, targets: Sequence[str], given: Mapping[str, str]) -> list[tuple[int, str]] | None:
    """Each line's number and text. None when the Makefile does not spell out one of the targets."""
    variables, rules = _parse_makefile(text)
    targets = targets or [name for name in rules if name[:1] != "." and "%" not in name][:1]
    if not targets or any(target not in rules for target in targets):
        return None
    known = {**_USUAL_TOOLS, **variables, **given}
    known |= {name: tool for name, tool in _USUAL_TOOLS.items() if UNKNOWN_TEXT in known[name]}
    lines = []
    for rule in _in_order(targets, rules, set()):
        for number, line, conditional in rule.recipe:
            command = _expand(line.lstrip("@+ \t"), known)
            command = f"{command[1:]} || true" if command.startswith("-") else command
            lines.append((number, f"if [[ {UNKNOWN_TEXT} ]]; then {command}\nfi" if conditional else command))
    return lines


def _in_order(targets: Sequence[str], rules: Mapping[str, _MakeRule], seen: set[str]) -> Iterator[_MakeRule]:
    for target in targets:
        if target in rules and target not in seen and len(seen) < MAX_TARGETS:
            seen.add(target)
            yield from _in_order(rules[target].needs, rules, seen)
            yield rules[target]


def _expand(text: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return "\0" if found[0] == "$$" else variables.get(found[1], UNKNOWN_TEXT)[:_MAX_EXPANDED_CHARS]

    for _ in range(5):
        text = _REFERENCE.sub(value, text, count=50)[:_MAX_EXPANDED_CHARS]
    return text.replace("\0", "$")


@lru_cache(16)
def _parse_makefile(text: str) -> tuple[dict[str, str], dict[str, _MakeRule]]:
    variables: dict[str, str] = {}
    rules: dict[str, _MakeRule] = {}
    current = _MakeRule()
    conditions = number = 0
    for line in text.replace("\r", "").replace("\\\n", "\0").split("\n"):
        start, number = number + 1, number + 1 + line.count("\0")
        line = line.replace("\0", " ")
        if line.startswith("\t"):
            current.recipe.append((start, line, conditions > 0))
        elif line.lstrip().startswith(("ifeq", "ifneq", "ifdef", "ifndef", "endif")):
            conditions += -1 if line.lstrip().startswith("endif") else 1
        elif found := _VARIABLE.match(line.lstrip()):
            value = UNKNOWN_TEXT if conditions else found[3].partition("#")[0].strip()
            before = variables.get(found[1], "")[:_MAX_EXPANDED_CHARS] + " " if found[2] == "+" else ""
            variables[found[1]] = before + value
        elif found := _RULE.match(line.partition("#")[0]):
            current = _MakeRule(found[2].split())
            rules |= {name: current for name in found[1].split() if not (name in rules and rules[name].recipe)}
    return variables, rules
