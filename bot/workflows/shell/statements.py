"""Reads one simple statement: its assignments, its redirections and then its command."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.builtins import BUILTINS
from bot.workflows.shell.conditions import decide_test
from bot.workflows.shell.expansion import MAX_VALUE_CHARS, MAX_WORDS
from bot.workflows.shell.flow import ScriptWalker, Truth
from bot.workflows.shell.state import ShellState, ShellValue
from bot.workflows.shell.syntax import (
    ASSIGNMENT,
    ArrayLiteral,
    Parameter,
    Plain,
    Redirect,
    ShellWord,
    Simple,
    is_assignment,
)

_DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")
_GITHUB_ENV = (Parameter("GITHUB_ENV", quoted=False),), (Parameter("GITHUB_ENV", quoted=True),)


class StatementReader(ScriptWalker):
    def __init__(self, state: ShellState) -> None:
        super().__init__(state)
        self.line = 1
        # What the script writes to $GITHUB_ENV, for the job's later steps.
        self.for_later_steps: list[tuple[str, str]] = []
        # The values that the running function's `local` hides.
        self.hidden: dict[str, ShellValue | None] = {}
        # A heredoc given to the current command.
        self.stdin: ShellWord = ()

    @abstractmethod
    def command(self, words: Sequence[str]) -> Truth: ...

    def simple(self, statement: Simple) -> Truth:
        words, count = statement.words, statement.assignments
        if statement.only_prints and not self.capturing:
            return True
        if count == len(words):
            for word in words:
                self.state.assign(*self._assignment(word))
            return None
        first = words[count][0]
        name = first.text if isinstance(first, Plain) and len(words[count]) == 1 else ""
        if name == "[[":
            return decide_test([self.expander.text(word) for word in words[count + 1 : -1]], patterns=True)
        if name in _DECLARATIONS:
            return self._declare(name, words[count + 1 :])
        given = {key: value for key, value in map(self._assignment, words[:count]) if isinstance(value, str)}
        fields = self.expander.fields(words[count:])
        self.line = statement.line + self.line_offset
        self.stdin = next((one.target for one in statement.redirects if one.operator.startswith("<<")), ())
        if self.state.cautious and self.stdin:
            # A heredoc runs the commands that are substituted into it.
            self.expander.text(self.stdin)
        if not statement.redirects and not given:
            return self.command(fields)
        return self.redirected(statement.redirects, lambda: self.with_variables(given, fields))

    def with_variables(self, given: dict[str, str], words: Sequence[str]) -> Truth:
        if not given:
            return self.command(words)
        self.state.used[-1].update(given)
        before = {name: (self.state.exported.get(name), self.state.private.pop(name, None)) for name in given}
        self.state.exported = {**self.state.exported, **given}
        try:
            return self.command(words)
        finally:
            for name, (exported, private) in before.items():
                self.state.unset(name)
                if (value := private if exported is None else exported) is not None:
                    self.state.assign(name, value, export=exported is not None)

    def builtin(self, words: Sequence[str]) -> Truth:
        if words[0] in ("[", "test"):
            return decide_test(words[1 : -1 if words[0] == "[" else None], patterns=False)
        return BUILTINS[words[0]](self, words)

    def redirected(self, redirects: tuple[Redirect, ...], run: Callable[[], Truth]) -> Truth:
        targets = [one.target for one in redirects if one.operator in (">", ">>", ">&", "&>", "1>")]
        if not targets or not (self.capturing or targets[0] in _GITHUB_ENV):
            return run()
        status, printed = self.captured(run)
        if targets[0] in _GITHUB_ENV:
            for found in filter(None, map(ASSIGNMENT.match, printed.splitlines())):
                self.for_later_steps.append((found[1], found.string[found.end() :] if self.is_sure else UNKNOWN_TEXT))
        return status

    def _declare(self, keyword: str, words: tuple[ShellWord, ...]) -> Truth:
        export = keyword == "export" or (Plain("-x"),) in words
        for word in words:
            for name, value in [self._assignment(word)] if is_assignment(word) else self._named(word):
                if keyword == "local":
                    self.hidden.setdefault(name, self.state.get(name))
                kept = self.state.get(name) if keyword != "local" else ""
                if (value := kept if value is None else value) is not None:
                    self.state.assign(name, value, export=export)
        return True

    def _named(self, word: ShellWord) -> Sequence[tuple[str, ShellValue | None]]:
        fields = (field.partition("=") for field in self.expander.fields((word,)))
        return [(name, value if equals else None) for name, equals, value in fields if name.isidentifier()]

    def _assignment(self, word: ShellWord) -> tuple[str, ShellValue]:
        found = ASSIGNMENT.match(word[0].text) if isinstance(word[0], Plain) else None
        assert found
        name, index, adds = found.groups("")
        before = (self.state.get(name) or "") if adds else ""
        if index:
            return name, (UNKNOWN_TEXT,)
        if isinstance(word[-1], ArrayLiteral):
            items = self.expander.fields(word[-1].items)
            return name, (*(before if isinstance(before, tuple) else filter(None, [before])), *items)[:MAX_WORDS]
        text = found.string[found.end() :] + self.expander.text(word[1:])
        if isinstance(before, tuple):
            return name, (*before, text)[:MAX_WORDS]
        return name, before + text if len(before) < MAX_VALUE_CHARS else UNKNOWN_TEXT
