"""Keeps track of where the reader is while it follows calls, and notes the commands that it meets there."""

from collections.abc import Callable, Sequence

from bot.config.problems import Problem
from bot.workflows.planned import UNKNOWN_TEXT, PlannedStep
from bot.workflows.shell.command import CommandKind, ShellCommand
from bot.workflows.shell.flow import Truth
from bot.workflows.shell.parser import parse_script
from bot.workflows.shell.remembering import CallMemory, RememberingReader
from bot.workflows.shell.state import ShellState
from bot.workflows.shell.syntax import ScriptError

MAX_CALL_DEPTH = 16


class CallReader(RememberingReader):
    def __init__(self, state: ShellState, step: PlannedStep, memory: CallMemory) -> None:
        super().__init__(state, step, memory)
        self._calls = 0

    def run_text(self, text: str, file: str, line_offset: int) -> Truth:
        try:
            block = parse_script(text)
        except ScriptError as error:
            self.give_up(Problem(file, error.line + line_offset, str(error)))
            return None
        return self._at(file, line_offset, lambda: self.block(block))

    def give_up(self, problem: Problem, words: Sequence[str] = (UNKNOWN_TEXT,)) -> None:
        self.problems.append(problem)
        self._note(words, "unread")

    def _note(self, words: Sequence[str], kind: CommandKind, *, surely: bool = True) -> None:
        self.commands.append(
            ShellCommand(
                tuple(words),
                kind,
                self.state.exported,
                surely and self.is_sure,
                self.tolerated,
                self.step,
                self.file,
                self.line,
                self.state.folder,
                self.masked or self.state.is_off("errexit"),
            )
        )

    def _at(self, file: str, line_offset: int, run: Callable[[], Truth]) -> Truth:
        before = self.file, self.line_offset, self.line
        self.file, self.line_offset = file, line_offset
        try:
            return run()
        finally:
            self.file, self.line_offset, self.line = before

    def _deeper(self, words: Sequence[str], run: Callable[[], Truth]) -> Truth:
        if self._calls >= MAX_CALL_DEPTH:
            self.give_up(Problem(self.file, self.line, f"calls nest more than {MAX_CALL_DEPTH} deep"), words)
            return None
        self._calls += 1
        try:
            return run()
        finally:
            self._calls -= 1
