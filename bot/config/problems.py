"""What is wrong with a file, and where."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from bot.errors import UserError
from bot.spelling import nearest

MAX_PROBLEMS = 20
MAX_CHOICES_SHOWN = 16


@dataclass(frozen=True, slots=True)
class Problem:
    file: str
    line: int
    # Plain text that may quote the file, so renderers escape it.
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class ConfigError(UserError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        ordered = sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line))
        self.problems = tuple(ordered[:MAX_PROBLEMS])
        more = f" (and {len(ordered) - 1} more)" if len(ordered) > 1 else ""
        super().__init__(f"{ordered[0]}{more}")


def fold(name: str) -> str:
    """The form in which keys and choices are compared."""
    return unicodedata.normalize("NFKC", name).strip().lower().replace("-", "_").replace(" ", "_")


def quoted(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    shown = "".join(character if character.isprintable() else " " for character in text[:60])
    return f'"{shown}{"…" if len(text) > 60 else ""}"'


def either(words: Iterable[str], last: str = "or") -> str:
    *first, final = words
    return f"{', '.join(first)} {last} {final}" if first else final


def advice(word: str, choices: Iterable[str]) -> str:
    """The end of a message: the nearest valid word or, failing that, the valid ones."""
    choices = list(choices)
    if close := nearest(word[:100], choices, key=fold):
        return f'; did you mean "{close}"?'
    if len(choices) > MAX_CHOICES_SHOWN:
        choices = [*choices[:MAX_CHOICES_SHOWN], f"{len(choices) - MAX_CHOICES_SHOWN} others"]
    return f"; use {either(choices)}" if choices else ""
