"""A job's log, fed in chunks, reduced to its failing tests and errors. Memory does not grow with the log."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.features.ci.patterns import SCRIPT_ENDS, STEP_BEGINS, STEP_FAILED, Match, Patterns
from bot.model.findings import Findings

MAX_LOG_BYTES = 512 << 20
MAX_MATCHING_LINES = 100_000
MAX_TESTS = 500
MAX_ERRORS = 50
MAX_TEXT = 300
_BLOCK = 256 << 10
_MAX_LINE = 16 << 10
# Held back from each block, so that a message can continue on its next lines.
_LOOKAHEAD = 2 << 10

_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\([A-Z])?")
_TIMESTAMPS = re.compile(rb"\n\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z ?")
_BYTE_ORDER_MARK = "\ufeff".encode()
# Where a file was checked out, line numbers, addresses, temporary names, durations, and ids of devices and processes.
_VARIABLE = re.compile(
    r"(?<![\w.:+-])(?:[A-Za-z]:|\.\.?)?[/\\](?:[\w.+-]+[/\\])+|(?<=\w):\d+(?::\d+)?\b|(?<=\w)\(\d+(?:,\d+)?\)(?= ?:)"
    r"|0x[0-9a-fA-F]+|\btmpxft_[\w-]+|\bcc\w{6}(?=\.[os]\b)|\b\d+(?:\.\d+)? ?(?:ms|s|seconds)\b"
    r"|\b(?:node-|pid[ =]|rank ?)\d+|\[\d+,\d+,\d+\]"
)


def signature(error: str) -> str:
    """An error without the parts that differ between two runs of the same fault."""
    return " ".join(_VARIABLE.sub("", error).split())


@dataclass(slots=True)
class _Step:
    """What one step of a job printed. Errors and crashes map a signature to the line as printed."""

    command: str = ""
    failed: bool = False
    tests: dict[str, str] = field(default_factory=dict)
    headings: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    crashes: dict[str, str] = field(default_factory=dict)
    exception: str = ""
    generic: str = ""
    exit_line: str = ""
    counted: int = 0
    overflowed: bool = False

    def note(self, match: Match, *, annotated: bool) -> None:
        text = match.text[:MAX_TEXT]
        if match.kind in ("test", "test_heading"):
            self.keep(self.tests if match.kind == "test" else self.headings, text, match.reason[:MAX_TEXT], MAX_TESTS)
        elif match.kind in ("error", "crash"):
            self.keep(self.errors if match.kind == "error" else self.crashes, signature(text), text, MAX_ERRORS)
        elif match.kind == "exception":
            self.exception = text
        elif match.kind == "count":
            self.counted = max(self.counted, match.count)
        elif match.kind == "generic" and annotated:
            self.exit_line = self.exit_line or text
        elif match.kind == "generic":
            self.generic = self.generic or text

    def keep(self, found: dict[str, str], key: str, value: str, limit: int) -> None:
        if key in found or len(found) < limit:
            found[key] = found.get(key) or value
        else:
            self.overflowed = True

    def settle(self) -> None:
        """Fall back on weaker signs where the step gave no stronger one."""
        self.tests = self.tests or self.headings
        if self.exception and not (self.tests or self.errors or self.crashes):
            self.errors[signature(self.exception)] = self.exception
        self.overflowed |= self.counted > len(self.tests)

    @property
    def telling(self) -> bool:
        return bool(self.tests or self.errors or self.crashes)

    def absorb(self, later: "_Step") -> None:
        for name, reason in later.tests.items():
            self.keep(self.tests, name, reason, MAX_TESTS)
        for mine, theirs in ((self.errors, later.errors), (self.crashes, later.crashes)):
            for key, line in theirs.items():
                self.keep(mine, key, line, MAX_ERRORS)
        self.generic = self.generic or later.generic
        self.exit_line = self.exit_line or later.exit_line
        self.failed |= later.failed
        self.overflowed |= later.overflowed


class LogReader:
    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._raw = bytearray()
        self._held = b""
        self._bytes = 0
        self._matching_lines = 0
        self._step = _Step()
        self._failed_steps = _Step()
        self._passed_steps = _Step()
        self._silent_steps: dict[str, str] = {}
        self._in_script = False
        self._running_test = ""
        self._infrastructure = ""

    @property
    def full(self) -> bool:
        """True once a limit is reached, and the rest of the log would go unread."""
        return self._bytes > MAX_LOG_BYTES or self._matching_lines > MAX_MATCHING_LINES

    def feed(self, chunk: bytes) -> None:
        for start in range(0, len(chunk), _BLOCK):
            if self.full:
                return
            piece = chunk[start : start + _BLOCK]
            self._bytes += len(piece)
            self._raw += piece
            if len(self._raw) >= _BLOCK:
                cut = self._raw.rfind(b"\n", -_MAX_LINE) + 1 or len(self._raw)
                self._scan(bytes(self._raw[:cut]), hold=_LOOKAHEAD)
                del self._raw[:cut]

    def finish(self, *, cut_short: bool = False) -> Findings:
        self._scan(bytes(self._raw), hold=0)
        self._end_step()
        # A step that passed may have printed anything. It is shown for want of better, but never trusted.
        borrowed = self._failed_steps.failed and not self._failed_steps.telling and bool(self._passed_steps.tests)
        found = self._failed_steps if self._failed_steps.failed and not borrowed else self._passed_steps
        lines = (*found.errors.values(), *found.crashes.values(), found.generic, self._failed_steps.exit_line)
        return Findings(
            tests=found.tests,
            errors=tuple(found.errors),
            crashes=tuple(found.crashes),
            silent_steps=tuple(self._silent_steps),
            error=next(filter(None, lines), ""),
            infrastructure=self._infrastructure,
            partial=cut_short or self.full or borrowed or found.overflowed,
        )

    def _scan(self, raw: bytes, *, hold: int) -> None:
        block = self._held + _clean(raw)
        end = block.rfind(b"\n", 0, max(len(block) - hold, 0)) + 1
        end = end or (len(block) if len(block) > _BLOCK else 0)
        position = 0
        while position < end and self._matching_lines <= MAX_MATCHING_LINES:
            found = self._patterns.next_candidate(block, position, end)
            if found is None or found >= end:
                break
            start, stop = max(block.rfind(b"\n", position, found) + 1, position), block.index(b"\n", found) + 1
            self._follow_tests(block, position, stop)
            self._read_line(block[max(start, found - _MAX_LINE) : stop - 1][: 2 * _MAX_LINE].rstrip(), block, stop)
            position = stop
        self._follow_tests(block, position, end)
        self._held = block[end:]

    def _read_line(self, line: bytes, block: bytes, next_line: int) -> None:
        self._matching_lines += 1
        annotated = line.startswith(STEP_FAILED)
        if line.startswith(STEP_BEGINS) and _is_step_header(line, block[next_line : next_line + _LOOKAHEAD]):
            self._end_step()
            self._step.command = line.removeprefix(STEP_BEGINS)[:MAX_TEXT].decode(errors="replace")
            self._in_script = True
        elif line.startswith(SCRIPT_ENDS) or annotated:
            self._in_script = False
        self._step.failed |= annotated
        # Actions prints a step's script before it runs it.
        match = None if self._in_script else self._patterns.match(line)
        if match is None:
            return
        if match.kind == "infrastructure":
            self._infrastructure = match.text[:MAX_TEXT]
        if match.continues:
            following = block[next_line : next_line + _LOOKAHEAD].decode(errors="replace").strip("\n")
            paragraph = [part for part in following.split("\n")[: match.continues] if "  " in part[:40]]
            match = Match(match.kind, " ".join(" ".join([match.text, *paragraph]).split()))
        self._step.note(match, annotated=annotated)

    def _follow_tests(self, block: bytes, start: int, end: int) -> None:
        begun = block.rfind(self._patterns.test_begins, start, end)
        if begun >= 0:
            start = begun + len(self._patterns.test_begins)
            self._running_test = block[start : start + MAX_TEXT].partition(b"\n")[0].decode(errors="replace").strip()
        if self._running_test and any(block.find(mark, start, end) >= 0 for mark in self._patterns.test_ends):
            self._running_test = ""

    def _end_step(self) -> None:
        step, self._step = self._step, _Step()
        # A lost runner stops whichever test happens to be running.
        if self._running_test and not self._infrastructure:
            step.keep(step.tests, self._running_test, "did not finish", MAX_TESTS)
        self._running_test = ""
        step.settle()
        if step.failed and not step.telling and not self._infrastructure:
            step.keep(self._silent_steps, signature(step.command), "", MAX_ERRORS)
        (self._failed_steps if step.failed else self._passed_steps).absorb(step)


def read_log(chunks: Iterable[bytes], patterns: Patterns) -> Findings:
    reader = LogReader(patterns)
    for chunk in chunks:
        reader.feed(chunk)
    return reader.finish()


def _is_step_header(line: bytes, following: bytes) -> bool:
    """A script can open a group called "Run ..." too. The runner's goes on with the script, or the action's inputs."""
    after = following.lstrip().partition(b"\n")[0].strip()
    return after == line.removeprefix(STEP_BEGINS).strip() or after.startswith(
        (b"with:", b"env:", b"shell:", SCRIPT_ENDS)
    )


def _clean(raw: bytes) -> bytes:
    """Valid UTF-8 in whole lines, without colour codes or timestamps. Dropping NULs makes UTF-16 readable too."""
    text = b"\n" + raw.replace(b"\x00", b"")
    if not text.isascii():
        text = text.removeprefix(b"\n\xff\xfe").decode(errors="replace").encode().replace(_BYTE_ORDER_MARK, b"")
        text = text if text.startswith(b"\n") else b"\n" + text
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\x1b" in text:
        text = _ESCAPES.sub(b"", text)
    text = _TIMESTAMPS.sub(b"\n", text)[1:]
    return text if text.endswith(b"\n") else text + b"\n"
