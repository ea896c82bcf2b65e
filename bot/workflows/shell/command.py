"""What the shell reading gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from bot.config.problems import Problem
from bot.workflows.planned import PlannedStep

# script: a file of the repository that was read. The commands in it come next.
# function: likewise, for a shell function or a Makefile's target.
# launcher: it starts the next command, as `docker run` does.
# unread: a script that is missing, does not parse or is past a limit, or a command whose name is unknown.
# program: anything else.
CommandKind = Literal["program", "script", "function", "unread", "launcher"]


class ShellCommand(Struct, frozen=True):
    # After expansion, without assignments and redirections. An unknown part is UNKNOWN_TEXT.
    words: tuple[str, ...]
    kind: CommandKind
    # The environment that it inherits.
    variables: Mapping[str, str]
    # False when it, or its step, depends on something unknown.
    surely: bool
    # Its failure is ignored, as with `|| true`, or it is only the condition of an `if`.
    tolerated: bool
    step: PlannedStep
    file: str
    line: int
    # Where it runs, from the repository's root. It starts with / in a folder of the system.
    folder: str = ""
    # The step may pass although it fails, as after `set +e` or with `|| CODE=$?` and no later `exit`.
    masked: bool = False

    @property
    def program(self) -> str:
        return program_name(self.words[0])


@dataclass(frozen=True, slots=True)
class JobCommands:
    # In order. Assignments, tests, `cd`, `echo` and the like are left out.
    commands: tuple[ShellCommand, ...] = ()
    # The steps that were read. For another repository's workflow they are made from its script inputs.
    steps: tuple[PlannedStep, ...] = ()
    # The repository's files that were followed.
    files: frozenset[str] = frozenset()
    problems: tuple[Problem, ...] = ()


def python_operand(words: Sequence[str]) -> int | None:
    """Where a Python command has its script, or the -m, -c or - that takes the script's place."""
    for at, word in enumerate(words[1:], 1):
        if (word[:1] != "-" or word in ("-m", "-c", "-")) and words[at - 1] not in ("-W", "-X"):
            return at
    return None


@lru_cache(4096)
def program_name(word: str) -> str:
    """`/usr/bin/Python3.12.exe` -> python."""
    name = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
    stem = name.rstrip("0123456789.").rstrip("-")
    return stem if stem in ("python", "pip", "cmake", "ctest", "pytest", "gcc", "g++", "clang", "clang++") else name
