"""What one step of a job printed, sorted into what failed it and what it got past."""

import re
from dataclasses import dataclass, field
from functools import partial

from bot.features.ci.rules.findings import SignRole
from bot.features.ci.rules.patterns import Match
from bot.features.ci.rules.signatures import MAX_TEXT, shortened, signature
from bot.features.ci.rules.signs import SignBook, names_test

MAX_TESTS = 500
MAX_ERRORS = 50
# An exception that is followed by more output than this did not end the step.
_LAST_WORDS_BYTES = 16 << 10
_ROLES = {
    **dict.fromkeys(("error", "exception", "crash", "abort", "generic", "sign"), SignRole.MESSAGE),
    "verdict": SignRole.VERDICT,
    "driver": SignRole.ECHO,
}


def _spellings(test: str) -> list[str]:
    """`dir/test_ops.py::test_a` is also printed without its first folders."""
    path, colons, rest = test[:MAX_TEXT].partition("::")
    folders = path.split("/") if colons else [path]
    return ["/".join(folders[start:]) + colons + rest for start in range(len(folders))]


def _file_of(name: str) -> str:
    return name.partition(".py::")[0].rpartition("/")[2]


@dataclass(slots=True)
class LoggedStep:
    """Errors, crashes and noise map a signature to the line as printed."""

    command: str = ""
    failed: bool = False
    tests: dict[str, str] = field(default_factory=dict)
    headings: dict[str, str] = field(default_factory=dict)
    suites: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    crashes: dict[str, str] = field(default_factory=dict)
    # Errors and crashes after which something passed. They may be harmless, so they are no evidence of a cause.
    noise: dict[str, str] = field(default_factory=dict)
    signs: SignBook = field(default_factory=SignBook)
    # The lines that may be shown, from the most telling to the least. A pass clears those before `last_lines`.
    cause: str = ""
    exception: str = ""
    generic: str = ""
    abort: str = ""
    last_sign: str = ""
    last_lines: str = ""
    driver: str = ""
    exit_line: str = ""
    exception_age: int = 0
    section: str = ""
    infrastructure: str = ""
    counted: int = 0
    recovered: int = 0
    overflowed: bool = False

    def note(self, match: Match, line: str, *, annotated: bool) -> None:
        kind, text = match.kind, match.text[:MAX_TEXT]
        if kind in _ROLES:
            self.signs.note(match.text, line if match.text in line else text, _ROLES[kind])
        if kind == "section":
            self.section = text
        elif kind == "test_heading" and self.section == "PASSES":
            self.signs.begin_report(text, passed=True)
        elif kind in ("test", "test_heading", "suite"):
            self._note_test(match)
        elif kind in ("error", "crash", "abort"):
            self._note_end(match)
        elif kind == "exception":
            self.exception, self.exception_age = match.text, 0
        elif kind == "count":
            self.counted = max(self.counted, match.count)
        elif kind == "retried":
            self._forget(re.findall(r"'([^']+)'", match.text) or [match.text])
        elif kind == "infrastructure":
            self.infrastructure = text
        elif kind in _ROLES:
            self._note_last_resort(kind, text, annotated=annotated)
        if kind in ("test", "error", "crash", "abort") or (kind == "count" and (self.tests or self.headings)):
            # The exception was part of that failure's report.
            self.exception = ""

    def _note_test(self, match: Match) -> None:
        name = shortened(match.text)
        names = {"test": self.tests, "test_heading": self.headings, "suite": self.suites}[match.kind]
        self.keep(names, name, match.reason[:MAX_TEXT], MAX_TESTS)
        if match.kind == "test":
            self.signs.note_test(name, match.reason)
        if match.opens_report:
            self.signs.begin_report(name)

    def _note_end(self, match: Match) -> None:
        text = match.text[:MAX_TEXT]
        self.keep(self.errors if match.kind == "error" else self.crashes, signature(match.text), text, MAX_ERRORS)
        if match.kind == "abort":
            self.abort = self.abort or text
            self.cause = self.cause or self.exception[:MAX_TEXT]
        else:
            self.cause = self.cause or text

    def _note_last_resort(self, kind: str, text: str, *, annotated: bool) -> None:
        if annotated:
            self.exit_line = self.exit_line or text
        elif kind == "generic":
            self.generic = self.generic or text
        elif kind == "driver":
            self.driver = self.driver or text
        elif not (self.exit_line or self.abort):
            self.last_sign = text

    def _forget(self, passed: list[str]) -> None:
        for name in passed[:MAX_TESTS]:
            if test := next(filter(self.tests.__contains__, _spellings(name)), None):
                del self.tests[test]
                self.headings.clear()
                self.signs.forget(partial(names_test, test=test))
                self.recovered += 1

    def keep(self, found: dict[str, str], key: str, value: str, limit: int) -> None:
        if key in found or len(found) < limit:
            found[key] = found.get(key) or value
        else:
            self.overflowed = True

    @property
    def has_suspects(self) -> bool:
        return not self.exit_line and bool(
            self.errors or self.crashes or self.exception or self.generic or self.last_sign
        )

    def go_on(self, size: int, *, passed: bool) -> None:
        """It printed `size` more bytes, in which something may have passed."""
        self.exception_age += size
        if passed or self.exception_age > _LAST_WORDS_BYTES:
            self.exception = ""
        if passed:
            for key, line in (self.errors | self.crashes).items():
                self.keep(self.noise, key, line, MAX_ERRORS)
            self.errors, self.crashes = {}, {}
            self.cause = self.generic = self.abort = self.last_sign = ""

    def settle(self) -> None:
        """Fall back on weaker signs where the step gave no stronger one."""
        self.signs.end_report(whole=False)
        self.tests = self.tests or self.headings
        self.overflowed |= self.counted > len(self.tests) + self.recovered
        files = set(map(_file_of, self.tests))
        for suite in self.suites:
            if "::" in suite and not any(name in self.tests for name in _spellings(suite)):
                self.keep(self.tests, suite, "", MAX_TESTS)
                files.add(_file_of(suite))
            elif "::" not in suite and _file_of(suite) not in files:
                self.keep(self.crashes, f"{suite} failed", f"{suite} failed", MAX_ERRORS)
        if self.exception:
            self.keep(self.errors, signature(self.exception), self.exception[:MAX_TEXT], MAX_ERRORS)
            self.cause = self.cause or self.exception[:MAX_TEXT]

    @property
    def telling(self) -> bool:
        return bool(self.tests or self.errors or self.crashes)

    @property
    def best_line(self) -> str:
        if self.abort and not (self.cause or self.generic) and self.last_sign:
            return f"{self.last_sign[: MAX_TEXT // 2]} … {self.abort}"[:MAX_TEXT]
        lines = (self.cause, self.generic, *self.crashes.values(), self.last_lines, *self.noise.values(), self.driver)
        return next(filter(None, lines), "")

    def absorb(self, later: "LoggedStep") -> None:
        for name, reason in later.tests.items():
            self.keep(self.tests, name, reason, MAX_TESTS)
        for mine, theirs in ((self.errors, later.errors), (self.crashes, later.crashes), (self.noise, later.noise)):
            for key, line in theirs.items():
                self.keep(mine, key, line, MAX_ERRORS)
        self.signs.absorb(later.signs)
        self.cause = self.cause or later.cause
        self.generic = self.generic or later.generic
        self.abort = self.abort or later.abort
        self.last_sign = self.last_sign or later.last_sign
        self.last_lines = self.last_lines or later.last_lines
        self.driver = self.driver or later.driver
        self.exit_line = self.exit_line or later.exit_line
        self.infrastructure = self.infrastructure or later.infrastructure
        self.failed |= later.failed
        self.overflowed |= later.overflowed or self.signs.overflowed
