"""Walks a script's statements, deciding what it can and taking both ways where it cannot."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal

from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.conditions import any_holds, glob_matches, negate
from bot.workflows.shell.expansion import Expander
from bot.workflows.shell.state import ShellState
from bot.workflows.shell.syntax import (
    AndOr,
    Block,
    CaseOf,
    ForLoop,
    FunctionDefinition,
    Grouped,
    IfElse,
    Pipeline,
    Plain,
    Redirect,
    Simple,
    Statement,
    WhileLoop,
)

MAX_LOOP_TURNS = 40
MAX_LOOP_STATEMENTS = 300
MAX_STATEMENTS = 20_000
_MAX_OPEN_STATEMENTS = 90
_VARIABLES_PER_STATEMENT = 200
_HARMLESS = tuple((Plain(word),) for word in ("true", ":", "echo"))
_FAILED_ONLY = tuple((Plain(word),) for word in ("--last-failed", "--lf", "--rerun-failed"))

Truth = bool | None


class LeftEarly(Exception):
    """An `exit`, `return`, `break` or `continue`."""

    def __init__(self, scope: Literal["exit", "return", "break", "continue"], status: Truth) -> None:
        self.scope = scope
        self.status = status


class TooMuchScript(Exception):
    pass


class ScriptWalker(ABC):
    def __init__(self, state: ShellState) -> None:
        self.state = state
        self.surely = True
        self.tolerated = False
        self.masked = False
        # What has been printed, for $(...) and for `>> $GITHUB_ENV`.
        self.output: list[str] = []
        self.capturing = False
        # What the command before the current one in a pipeline printed.
        self.piped = UNKNOWN_TEXT
        self.file = ""
        self.line_offset = 0
        self.statements_left = MAX_STATEMENTS
        # The scopes that a path which may have been taken has left.
        self.maybe_left: frozenset[str] = frozenset()
        self._open = 0

    @abstractmethod
    def simple(self, statement: Simple) -> Truth: ...

    @abstractmethod
    def redirected(self, redirects: tuple[Redirect, ...], run: Callable[[], Truth]) -> Truth: ...

    @abstractmethod
    def note_failing_exit(self) -> None: ...

    @property
    def expander(self) -> Expander:
        return Expander(self.state, self._output_of)

    @property
    def is_sure(self) -> bool:
        return self.surely and not self.maybe_left

    def block(self, block: Block) -> Truth:
        status: Truth = True
        for statement in block:
            status = self.statement(statement)
        return status

    def statement(self, statement: Statement) -> Truth:
        # Branches and commands copy the variables, so a statement costs more when there are very many.
        self.statements_left -= 1 + (len(self.state.exported) + len(self.state.private)) // _VARIABLES_PER_STATEMENT
        if self.statements_left < 0 or self._open > _MAX_OPEN_STATEMENTS:
            raise TooMuchScript
        self._open += 1
        try:
            return self.simple(statement) if isinstance(statement, Simple) else self._compound(statement)
        finally:
            self._open -= 1

    def scope(self, run: Callable[[], Truth], *scopes: str) -> Truth:
        """Runs up to the end, or to an early exit from one of these scopes."""
        before, self.maybe_left = self.maybe_left, self.maybe_left.difference(scopes)
        surely, self.surely = self.surely, self.surely and not before
        try:
            status = run()
        except LeftEarly as left:
            if left.scope not in scopes:
                raise
            status = left.status
        finally:
            unsure, self.surely = self.maybe_left.intersection(scopes), surely
            self.maybe_left = before | self.maybe_left.difference(scopes)
        return None if unsure else status

    def subshell(self, run: Callable[[], Truth], state: ShellState | None = None) -> Truth:
        outer, self.state = self.state, state or self.state.copy()
        try:
            return self.scope(run, "exit", "return", "break", "continue")
        finally:
            self.state = outer

    def captured(self, run: Callable[[], Truth]) -> tuple[Truth, str]:
        outer = self.output, self.capturing
        self.output, self.capturing = [], True
        try:
            return run(), "\n".join(self.output)
        finally:
            self.output, self.capturing = outer

    def _output_of(self, block: Block) -> str:
        return self.captured(lambda: self.subshell(lambda: self.block(block)))[1]

    def _compound(self, statement: Statement) -> Truth:
        match statement:
            case AndOr():
                return self._and_or(statement)
            case IfElse(condition, then, otherwise):
                truth = self._tolerating(lambda: self.block(condition), _is_question(statement), masked=True)
                return self._branch(truth, lambda: self.block(then), lambda: self.block(otherwise))
            case Pipeline():
                return self._pipeline(statement)
            case Grouped(body, subshell, redirects):
                run = (lambda: self.subshell(lambda: self.block(body))) if subshell else lambda: self.block(body)
                return self.redirected(redirects, run)
            case CaseOf():
                return self._case(self.expander.text(statement.subject), statement)
            case ForLoop():
                self.scope(lambda: self._for(statement), "break")
            case WhileLoop():
                self.scope(lambda: self._while(statement), "break")
            case FunctionDefinition():
                self.state.functions = {
                    **self.state.functions,
                    statement.name: (statement.body, self.file, self.line_offset),
                }
        return None

    def _tolerating(self, run: Callable[[], Truth], tolerated: bool = False, *, masked: bool = False) -> Truth:
        before = self.tolerated, self.masked
        self.tolerated, self.masked = self.tolerated or tolerated, self.masked or masked
        try:
            return run()
        finally:
            self.tolerated, self.masked = before

    def _branch(self, truth: Truth, then: Callable[[], Truth], otherwise: Callable[[], Truth]) -> Truth:
        if truth is not None:
            return then() if truth else otherwise()
        start, surely, printed = self.state, self.surely, len(self.output)
        ends: list[ShellState] = []
        exits: list[LeftEarly] = []
        self.surely = False
        try:
            for way in (then, otherwise):
                self.state = start.copy()
                try:
                    way()
                    ends.append(self.state)
                except LeftEarly as left:
                    exits.append(left)
        finally:
            self.surely, self.state = surely, start
        self.output[printed:] = [UNKNOWN_TEXT] * (len(self.output) > printed)
        # A path that fails ends the job, so a job that passed took the other one.
        self.maybe_left |= {left.scope for left in exits if left.status is not False}
        if not ends:
            raise LeftEarly(exits[0].scope, None)
        ends[0].merge(ends[-1])
        self.state = ends[0]
        return None

    def _and_or(self, chain: AndOr) -> Truth:
        sign, last = chain.rest[-1]
        ignored = sign == "||" and isinstance(last, Simple) and any(word in _HARMLESS for word in last.words[:1])
        return self._tolerating(lambda: self._chain(chain), ignored)

    def _chain(self, chain: AndOr) -> Truth:
        masked = chain.rest[0][0] == "||" and not _tries_again(chain)
        status = self._tolerating(lambda: self.statement(chain.first), masked=masked)
        # After `make && make test` a passing job has run both, but not after `[ -f x ] && make`.
        asked = _is_test(chain.first) or any(sign == "||" for sign, _ in chain.rest[:-1])
        for sign, statement in chain.rest:
            if sign == "&&" and status is None and not asked:
                self.statement(statement)
            else:
                status = self._joined(status, sign, statement)
            asked |= _is_test(statement)
        return status

    def _joined(self, status: Truth, sign: str, statement: Statement) -> Truth:
        return self._branch(
            status if sign == "&&" else negate(status), lambda: self.statement(statement), lambda: status
        )

    def _pipeline(self, pipeline: Pipeline) -> Truth:
        if len(pipeline.stages) == 1:
            return negate(self.statement(pipeline.stages[0]))
        printed = ""
        last = pipeline.stages[-1]
        is_logged = isinstance(last, Simple) and last.words[:1] == ((Plain("tee"),),)
        outer, self.masked = self.masked, self.masked or (is_logged and self.state.is_off("pipefail"))
        try:
            for stage in pipeline.stages:
                self.piped = printed
                printed = self._output_of((stage,))
        finally:
            self.masked = outer
        self.piped = UNKNOWN_TEXT
        self.output += [printed] * self.capturing
        return None

    def _case(self, subject: str, statement: CaseOf, start: int = 0) -> Truth:
        for index, (patterns, body) in enumerate(statement.arms[start:], start):
            truth = any_holds(glob_matches(self.expander.text(pattern), subject) for pattern in patterns)
            if truth is not False:
                rest = CaseOf((Plain(subject),), statement.arms[index + 1 :])
                return self._branch(truth, lambda: self.block(body), lambda: self.statement(rest))  # noqa: B023
        return True

    def _for(self, loop: ForLoop) -> None:
        until = self.statements_left - MAX_LOOP_STATEMENTS
        for item in self.expander.fields(loop.items)[:MAX_LOOP_TURNS]:
            # The remaining turns are read as one, for an unknown item.
            if is_last := self.statements_left < until:
                item = UNKNOWN_TEXT
            self.state.assign(loop.name, item.replace("*", UNKNOWN_TEXT))
            self._turn(loop.body, None if UNKNOWN_TEXT in item else True)
            if is_last:
                return

    def _while(self, loop: WhileLoop) -> None:
        for _ in range(MAX_LOOP_TURNS):
            before = self.state.arguments
            truth = self.block(loop.condition)
            self._turn(loop.body, truth)
            # Only a loop over the arguments is followed past its first turn.
            if not truth or self.state.arguments == before:
                # A later turn may take another branch, now that the counters have changed.
                if truth is not False and self.state.cautious:
                    self._turn(loop.body, None)
                return

    def _turn(self, body: Block, truth: Truth) -> None:
        self._branch(truth, lambda: self.scope(lambda: self.block(body), "continue"), lambda: True)


def _is_test(statement: Statement) -> bool:
    asking = tuple((Plain(word),) for word in ("[", "[[", "test", "command", "which", "type", "grep"))
    return isinstance(statement, Pipeline) or (
        isinstance(statement, Simple) and any(word in asking for word in statement.words[:1])
    )


def _tries_again(chain: AndOr) -> bool:
    """In `pytest || pytest --last-failed` the last try decides."""
    first, last = chain.first, chain.rest[-1][1]
    if not isinstance(first, Simple) or not isinstance(last, Simple):
        return False
    tried, retried = (one.words[one.assignments :] for one in (first, last))
    asks_for_failures = tried[:1] == retried[:1] and any(word in _FAILED_ONLY for word in retried)
    return asks_for_failures or tried == retried


def _is_question(statement: IfElse) -> bool:
    """In `if pytest; then ...; else exit 1; fi` and `if ! pytest; ...` a failure is handled, not ignored."""
    last = statement.condition[-1] if statement.condition else None
    return not statement.otherwise and not (isinstance(last, Pipeline) and last.negated)
