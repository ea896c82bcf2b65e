"""Reads one step, and reuses that reading for the other matrix legs in which the step does the same."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cachetools import LRUCache

from bot.config.problems import Problem
from bot.workflows.planned import PlannedStep
from bot.workflows.shell.command import ShellCommand
from bot.workflows.shell.flow import MAX_STATEMENTS, TooMuchScript
from bot.workflows.shell.interpreter import Interpreter
from bot.workflows.shell.scripts import ScriptFinder
from bot.workflows.shell.state import ShellState

MAX_CACHED_COMMANDS = 40_000
_MAX_READINGS_OF_A_STEP = 8


@dataclass(frozen=True, slots=True)
class StepReading:
    # The variables that it was read with, and those of them that mattered.
    start: Mapping[str, str]
    used: frozenset[str]
    commands: tuple[ShellCommand, ...]
    files: frozenset[str]
    problems: tuple[Problem, ...]
    for_later_steps: Mapping[str, str]
    statements: int

    def holds_for(self, start: Mapping[str, str]) -> bool:
        return self.used.isdisjoint(name for name, _ in self.start.items() ^ start.items())

    def commands_for(self, step: PlannedStep, start: Mapping[str, str]) -> Iterator[ShellCommand]:
        """The commands, with the variables that did not matter taken from this leg."""
        unused = {name: value for name, value in start.items() if name not in self.used}
        environments: dict[int, Mapping[str, str]] = {}
        for words, kind, variables, surely, tolerated, _, file, line in self.commands:
            if id(variables) not in environments:
                own = {name: value for name, value in variables.items() if name in self.used}
                environments[id(variables)] = unused | own
            yield ShellCommand(words, kind, environments[id(variables)], surely, tolerated, step, file, line)


class StepReader:
    def __init__(self, scripts: ScriptFinder) -> None:
        self._scripts = scripts
        self._known: LRUCache[object, tuple[StepReading, ...]] = LRUCache(MAX_CACHED_COMMANDS, _size)

    def read(
        self, text: str, step: PlannedStep, start: Mapping[str, str], folder: str, *, cautious: bool
    ) -> StepReading:
        key = (text, step.file, step.line, step.runs, folder, cautious)
        known = self._known.get(key, ())
        if found := next((reading for reading in known if reading.holds_for(start)), None):
            return found
        reading = self._read(text, step, ShellState(start, folder=folder, cautious=cautious))
        self._known[key] = (reading, *known)[:_MAX_READINGS_OF_A_STEP]
        return reading

    def _read(self, text: str, step: PlannedStep, state: ShellState) -> StepReading:
        start = state.exported
        shell = Interpreter(self._scripts)
        shell.step, shell.surely, shell.file, shell.line = step, step.runs is True, step.file, step.line
        try:
            shell.subshell(lambda: shell.run_text(text, step.file, step.line), state)
        except (TooMuchScript, RecursionError):
            message = f"the step's scripts nest too deeply or run more than {MAX_STATEMENTS:,} statements"
            shell.give_up(Problem(step.file, step.line, message))
        distinct = {(one.words, one.surely, one.tolerated, id(one.variables)): one for one in reversed(shell.commands)}
        return StepReading(
            start,
            frozenset(state.used),
            tuple(
                one
                for one in shell.commands
                if distinct[one.words, one.surely, one.tolerated, id(one.variables)] is one
            ),
            frozenset(shell.files),
            tuple(shell.problems),
            shell.for_later_steps,
            MAX_STATEMENTS - shell.statements_left,
        )


def _size(readings: tuple[StepReading, ...]) -> int:
    return min(sum(len(reading.commands) + 5 for reading in readings), MAX_CACHED_COMMANDS)
