"""What one step of a job printed, sorted into what failed it and what it got past."""

import hashlib
import re
from dataclasses import dataclass, field

from bot.features.ci.rules.patterns import Match

MAX_TESTS = 500
MAX_ERRORS = 50
MAX_TEXT = 300
# An exception that is followed by more output than this did not end the step.
_LAST_WORDS_BYTES = 16 << 10

# Where a file was checked out, line numbers, addresses, temporary names, durations, and ids of devices and processes.
_VARIABLE = re.compile(
    r"(?<![\w.:+-])(?:[A-Za-z]:|\.\.?)?[/\\](?:[\w.+-]+[/\\])+|(?<=\w):\d+(?::\d+)?\b|(?<=\w)\(\d+(?:,\d+)?\)(?= ?:)"
    r"|0x[0-9a-fA-F]+|\btmpxft_[\w-]+|\bcc\w{6}(?=\.[os]\b)|\b\d+(?:\.\d+)? ?(?:ms|s|seconds)\b"
    r"|\b(?:node-|pid[ =]|rank ?)\d+|\[\d+,\d+,\d+\]"
)
_MAX_COMPARED = 2000


def signature(error: str) -> str:
    """An error without the parts that differ between two runs of the same fault."""
    return _shortened(" ".join(_VARIABLE.sub("", error[:_MAX_COMPARED]).split()))


def _shortened(text: str) -> str:
    """Texts that differ only past the cut stay different."""
    if len(text) <= MAX_TEXT:
        return text
    return f"{text[: MAX_TEXT - 9]}…{hashlib.sha256(text.encode()).hexdigest()[:8]}"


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
    exception: str = ""
    exception_age: int = 0
    generic: str = ""
    driver: str = ""
    exit_line: str = ""
    infrastructure: str = ""
    counted: int = 0
    recovered: int = 0
    overflowed: bool = False

    def note(self, match: Match, *, annotated: bool) -> None:
        kind, text = match.kind, match.text[:MAX_TEXT]
        if kind in ("test", "test_heading", "suite"):
            names = {"test": self.tests, "test_heading": self.headings, "suite": self.suites}[kind]
            self.keep(names, _shortened(match.text), match.reason[:MAX_TEXT], MAX_TESTS)
        elif kind in ("error", "crash"):
            self.keep(self.errors if kind == "error" else self.crashes, signature(match.text), text, MAX_ERRORS)
        elif kind == "exception":
            self.exception, self.exception_age = match.text, 0
        elif kind == "count":
            self.counted = max(self.counted, match.count)
        elif kind == "retried":
            self._forget(re.findall(r"'([^']+)'", match.text) or [match.text])
        elif kind == "infrastructure":
            self.infrastructure = text
        elif kind in ("generic", "driver"):
            self._note_last_resort(kind, text, annotated=annotated)
        if kind in ("test", "error", "crash") or (kind == "count" and (self.tests or self.headings)):
            # The exception was part of that failure's report.
            self.exception = ""

    def _note_last_resort(self, kind: str, text: str, *, annotated: bool) -> None:
        if annotated:
            self.exit_line = self.exit_line or text
        elif kind == "generic":
            self.generic = self.generic or text
        else:
            self.driver = self.driver or text

    def _forget(self, passed: list[str]) -> None:
        for name in passed[:MAX_TESTS]:
            if test := next(filter(self.tests.__contains__, _spellings(name)), None):
                del self.tests[test]
                self.headings.clear()
                self.recovered += 1

    def keep(self, found: dict[str, str], key: str, value: str, limit: int) -> None:
        if key in found or len(found) < limit:
            found[key] = found.get(key) or value
        else:
            self.overflowed = True

    @property
    def has_suspects(self) -> bool:
        return not self.exit_line and bool(self.errors or self.crashes or self.exception or self.generic)

    def go_on(self, size: int, *, passed: bool) -> None:
        """It printed `size` more bytes, in which something may have passed."""
        self.exception_age += size
        if passed or self.exception_age > _LAST_WORDS_BYTES:
            self.exception = ""
        if passed:
            for key, line in (self.errors | self.crashes).items():
                self.keep(self.noise, key, line, MAX_ERRORS)
            self.errors, self.crashes, self.generic = {}, {}, ""

    def settle(self) -> None:
        """Fall back on weaker signs where the step gave no stronger one."""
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

    @property
    def telling(self) -> bool:
        return bool(self.tests or self.errors or self.crashes)

    @property
    def best_line(self) -> str:
        lines = (*self.errors.values(), *self.crashes.values(), self.generic, *self.noise.values(), self.driver)
        return next(filter(None, lines), "")

    def absorb(self, later: "LoggedStep") -> None:
        for name, reason in later.tests.items():
            self.keep(self.tests, name, reason, MAX_TESTS)
        for mine, theirs in ((self.errors, later.errors), (self.crashes, later.crashes), (self.noise, later.noise)):
            for key, line in theirs.items():
                self.keep(mine, key, line, MAX_ERRORS)
        self.generic = self.generic or later.generic
        self.driver = self.driver or later.driver
        self.exit_line = self.exit_line or later.exit_line
        self.infrastructure = self.infrastructure or later.infrastructure
        self.failed |= later.failed
        self.overflowed |= later.overflowed
