"""A job's log, fed in chunks, reduced to its failing tests and errors. Memory does not grow with the log."""

import re
from collections.abc import Iterable

from bot.features.ci.rules.findings import LogFindings
from bot.features.ci.rules.log_steps import MAX_ERRORS, MAX_TESTS, MAX_TEXT, LoggedStep, signature
from bot.features.ci.rules.patterns import SCRIPT_ENDS, STEP_BEGINS, STEP_FAILED, Match, Patterns

MAX_LOG_BYTES = 512 << 20
MAX_MATCHING_LINES = 100_000
_BLOCK = 256 << 10
_MAX_LINE = 16 << 10
# Held back from each block, so that a message can continue on its next lines.
_LOOKAHEAD = 2 << 10

_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\([A-Z])?")
_TIMESTAMPS = re.compile(rb"\n\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z ?")
_BYTE_ORDER_MARK = "\ufeff".encode()


class LogReader:
    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._raw = bytearray()
        self._held = b""
        self._bytes = 0
        self._matching_lines = 0
        self._step = LoggedStep()
        self._failed_steps = LoggedStep()
        self._passed_steps = LoggedStep()
        self._silent_steps: dict[str, str] = {}
        self._in_script = False
        self._running_test = ""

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

    def finish(self, *, cut_short: bool = False) -> LogFindings:
        self._scan(bytes(self._raw), hold=0)
        # A log in which no step failed breaks off in the one that did.
        self._end_step(broken_off=not self._failed_steps.failed)
        failed = self._failed_steps
        # A step that passed may have printed anything. It is shown for want of better, but never trusted.
        borrowed = not (failed.telling or failed.infrastructure) and bool(self._passed_steps.tests)
        found = self._passed_steps if borrowed else failed
        return LogFindings(
            tests=found.tests,
            errors=tuple(found.errors),
            crashes=tuple(key for key in found.crashes | found.noise if key not in found.errors),
            silent_steps=tuple(self._silent_steps),
            error=found.best_line or failed.exit_line,
            infrastructure=failed.infrastructure,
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
            self._follow_progress(block, position, stop)
            self._read_line(block[max(start, found - _MAX_LINE) : stop - 1][: 2 * _MAX_LINE].rstrip(), block, stop)
            position = stop
        self._follow_progress(block, position, end)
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
        if match.continues:
            following = block[next_line : next_line + _LOOKAHEAD].decode(errors="replace").strip("\n")
            paragraph = [part for part in following.split("\n")[: match.continues] if "  " in part[:40]]
            match = Match(match.kind, " ".join(" ".join([match.text, *paragraph]).split()))
        self._step.note(match, annotated=annotated)

    def _follow_progress(self, block: bytes, start: int, end: int) -> None:
        if self._step.has_suspects:
            self._step.go_on(end - start, passed=self._patterns.shows_a_pass(block, start, end))
        begun = block.rfind(self._patterns.test_begins, start, end)
        if begun >= 0:
            start = begun + len(self._patterns.test_begins)
            self._running_test = block[start : start + MAX_TEXT].partition(b"\n")[0].decode(errors="replace").strip()
        if self._running_test and any(block.find(mark, start, end) >= 0 for mark in self._patterns.test_ends):
            self._running_test = ""

    def _end_step(self, *, broken_off: bool = False) -> None:
        step, self._step = self._step, LoggedStep()
        # A lost runner stops whichever test happens to be running.
        if self._running_test and not step.infrastructure:
            step.keep(step.tests, self._running_test, "did not finish", MAX_TESTS)
        self._running_test = ""
        step.settle()
        if step.failed and not step.telling and not step.infrastructure:
            step.keep(self._silent_steps, f"{signature(step.command)}: {step.exit_line}", "", MAX_ERRORS)
        (self._failed_steps if step.failed or broken_off else self._passed_steps).absorb(step)


def read_log(chunks: Iterable[bytes], patterns: Patterns) -> LogFindings:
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
