"""Reuses the reading of a step, a script or a function wherever the variables that it used are the same.

Matrix legs mostly call the same scripts in the same way, and reading each afresh takes several times as long.
"""

from collections.abc import Callable, Hashable, Mapping

from cachetools import LRUCache
from msgspec import Struct, structs

from bot.config.problems import Problem
from bot.workflows.planned import PlannedStep
from bot.workflows.shell.command import ShellCommand
from bot.workflows.shell.flow import Truth
from bot.workflows.shell.state import ShellState, ShellValue
from bot.workflows.shell.statements import StatementReader

MAX_REMEMBERED_COMMANDS = 100_000
_MAX_READINGS_OF_A_CALL = 6

# A variable's exported value and its private one.
_Values = Mapping[str, tuple[str | None, ShellValue | None]]


class CallReading(Struct, frozen=True):
    before: _Values
    after: ShellState
    commands: tuple[ShellCommand, ...]
    output: tuple[str, ...]
    files: tuple[str, ...]
    problems: tuple[Problem, ...]
    for_later_steps: tuple[tuple[str, str], ...]
    status: Truth
    may_exit_failing: bool


CallMemory = LRUCache[Hashable, tuple[CallReading, ...]]


def call_memory() -> CallMemory:
    def size(readings: tuple[CallReading, ...]) -> int:
        return min(sum(len(one.commands) + 10 for one in readings), MAX_REMEMBERED_COMMANDS)

    return LRUCache(MAX_REMEMBERED_COMMANDS, size)


class RememberingReader(StatementReader):
    def __init__(self, state: ShellState, step: PlannedStep, memory: CallMemory) -> None:
        super().__init__(state)
        self.step = step
        self.commands: list[ShellCommand] = []
        self.files: list[str] = []
        self.problems: list[Problem] = []
        self._memory = memory
        # How many commands came before the current call's last `exit` or `return` that may report a failure.
        self._before_exit: int | None = None

    def note_failing_exit(self) -> None:
        self._before_exit = len(self.commands)

    def remembered(self, call: Hashable, run: Callable[[], Truth]) -> Truth:
        state = self.state
        key = (
            call,
            state.folder,
            state.sourced,
            state.cautious,
            self.is_sure,
            self.tolerated,
            self.masked,
            self.capturing,
            self.piped,
        )
        known = self._memory.get(key, ())
        for reading in known:
            if all((state.exported.get(name), state.private.get(name)) == one for name, one in reading.before.items()):
                return self._replay(reading)
        maybe_left = self.maybe_left
        reading = self._record(run)
        if self.maybe_left == maybe_left:
            self._memory[key] = (reading, *known)[:_MAX_READINGS_OF_A_CALL]
        return reading.status

    def _record(self, run: Callable[[], Truth]) -> CallReading:
        start = self.state.copy()
        commands, output, files = len(self.commands), len(self.output), len(self.files)
        problems, for_later_steps = len(self.problems), len(self.for_later_steps)
        start.used.append(set())
        earlier_exit, self._before_exit = self._before_exit, None
        try:
            status = run()
        finally:
            used = start.used.pop()
            start.used[-1] |= used
            exits = self._before_exit is not None
            self._unmask(commands, self._before_exit or 0)
            self._before_exit = commands if exits else earlier_exit
        distinct = {
            (one.words, one.surely, one.tolerated, one.masked, id(one.variables)): one
            for one in self.commands[commands:]
        }
        self.commands[commands:] = distinct.values()
        return CallReading(
            {name: (start.exported.get(name), start.private.get(name)) for name in used},
            self.state.copy(),
            tuple(self.commands[commands:]),
            tuple(self.output[output:]),
            tuple(set(self.files[files:])),
            tuple(self.problems[problems:]),
            tuple(self.for_later_steps[for_later_steps:]),
            status,
            exits,
        )

    def _unmask(self, start: int, end: int) -> None:
        """A later exit may be how the script reports a failure that it put aside."""
        self.commands[start:end] = [
            structs.replace(one, masked=False) if one.masked else one for one in self.commands[start:end]
        ]

    def _replay(self, reading: CallReading) -> Truth:
        state, used, after = self.state, reading.before, reading.after
        state.used[-1].update(used)
        unused = {name: value for name, value in state.exported.items() if name not in used}
        environments: dict[int, Mapping[str, str]] = {}

        def rebased(variables: Mapping[str, str]) -> Mapping[str, str]:
            if id(variables) not in environments:
                merged = unused | {name: value for name, value in variables.items() if name in used}
                environments[id(variables)] = state.exported if merged == state.exported else merged
            return environments[id(variables)]

        if reading.may_exit_failing:
            self.note_failing_exit()
        self.commands += [
            structs.replace(one, variables=rebased(one.variables), step=self.step) for one in reading.commands
        ]
        state.exported = rebased(after.exported)
        state.private = {name: value for name, value in state.private.items() if name not in used}
        state.private |= {name: value for name, value in after.private.items() if name in used}
        if after.sourced != state.sourced:
            state.functions = {**state.functions, **after.functions}
        state.folder, state.sourced = after.folder, after.sourced
        self.output += reading.output
        self.files += reading.files
        self.problems += reading.problems
        self.for_later_steps += reading.for_later_steps
        return reading.status
