"""A job's log, fed in chunks, reduced to its failing tests and errors. Memory does not grow with the log."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from bot.features.ci.rules.findings import FORMAT, LogFindings
from bot.features.ci.rules.log_steps import MAX_ERRORS, MAX_TESTS, LoggedStep
from bot.features.ci.rules.log_text import clean, lines_after, lines_before, without_prefix
from bot.features.ci.rules.patterns import SCRIPT_ENDS, STEP_BEGINS, STEP_FAILED, Match, Patterns
from bot.features.ci.rules.signatures import MAX_COMPARED, MAX_TEXT, shortened, signature
from bot.features.ci.rules.signs import without_zero_counts

MAX_LOG_BYTES = 512 << 20
MAX_MATCHING_LINES = 100_000
_BLOCK = 256 << 10
_MAX_LINE = 16 << 10
# Held back from each block, so that a message can continue on its next lines.
_LOOKAHEAD = 2 << 10
# How many of its last lines are shown for a step that no pattern explains, and how much of its command.
_LAST_LINES = 3
_MAX_COMMAND = 60


class LogReader:
    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._raw = bytearray()
        self._held = b""
        self._behind = b"\n"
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
            signs=found.signs.signs(),
            error=found.best_line or failed.exit_line,
            infrastructure=failed.infrastructure,
            partial=cut_short or self.full or borrowed or found.overflowed,
            format=FORMAT,
        )

    def _scan(self, raw: bytes, *, hold: int) -> None:
        block = self._held + clean(raw)
        end = block.rfind(b"\n", 0, max(len(block) - hold, 0)) + 1
        end = end or (len(block) if len(block) > _BLOCK else 0)
        position = 0
        while position < end and self._matching_lines <= MAX_MATCHING_LINES:
            found = self._patterns.next_candidate(block, position, end)
            if found is None or found >= end:
                break
            start, stop = max(block.rfind(b"\n", position, found) + 1, position), block.index(b"\n", found) + 1
            self._follow_progress(block, position, stop)
            line = block[max(start, found - _MAX_LINE) : stop - 1][: 2 * _MAX_LINE].rstrip()
            if line.startswith(STEP_FAILED) and not (self._step.failed or self._in_script):
                self._keep_last_lines(self._text_before(block, start))
            self._read_line(line, block[stop : stop + _LOOKAHEAD])
            # What was cut off the line cannot be compared.
            self._step.overflowed |= found - start > _MAX_LINE or stop - start > 2 * _MAX_LINE
            position = stop
        self._follow_progress(block, position, end)
        self._behind, self._held = self._text_before(block, end), block[end:]

    def _text_before(self, block: bytes, end: int) -> bytes:
        return (self._behind + block[max(end - _LOOKAHEAD, 0) : end])[-_LOOKAHEAD:]

    def _read_line(self, line: bytes, following: bytes) -> None:
        # A long line takes longer to compare, so it counts as several.
        self._matching_lines += 1 + min(len(line), MAX_COMPARED) // 200
        annotated = line.startswith(STEP_FAILED)
        if line.startswith(STEP_BEGINS) and _is_step_header(line, following):
            self._end_step()
            self._step.command = line.removeprefix(STEP_BEGINS)[:MAX_TEXT].decode(errors="replace")
            self._in_script = True
        elif line.startswith(SCRIPT_ENDS) or annotated:
            self._in_script = False
        self._step.failed |= annotated
        # Actions prints a step's script before it runs it.
        match = None if self._in_script else self._match(line)
        if match is None:
            return
        if match.kind == "test_list":
            self._read_list(following)
            return
        if match.continues:
            more = lines_after(following, match.continues, indented=match.indented)
            match = replace(match, text=" ".join([*match.text.split(), *more]))
        shown = without_prefix(line).removeprefix(STEP_FAILED).decode(errors="replace").strip()
        self._step.note(match, shown, annotated=annotated)

    def _match(self, line: bytes) -> Match | None:
        match = self._patterns.match(without_prefix(line), line)
        if match and match.kind in ("sign", "verdict"):
            rest = without_zero_counts(match.text)
            if rest != match.text and self._patterns.match(rest.encode()) is None:
                return None
        return match

    def _read_list(self, following: bytes) -> None:
        entries = lines_after(following, MAX_TESTS, indented=True)
        listed = [entry.removesuffix(")").partition(" (") for entry in entries]
        # A list can be longer than the text at hand. That loses nothing where its tests were named before.
        cut = len(following) == _LOOKAHEAD and entries == lines_after(following, len(entries) + 1, indented=False)
        self._step.overflowed |= cut and any(shortened(name) not in self._step.tests for name, _, _ in listed)
        for name, _, reason in listed:
            self._step.note(Match("test", name, reason), name, annotated=False)

    def _keep_last_lines(self, preceding: bytes) -> None:
        """For a tool that no pattern knows: the step's command, its last sign of failure, and its last lines."""
        own = (line for line in lines_before(preceding) if not self._only_repeats(line))
        lines = [" ".join(line.decode(errors="replace").split()) for line in islice(own, _LAST_LINES)][::-1]
        if (sign := " ".join(self._step.last_sign.split())) and not any(sign in line for line in lines):
            lines = [sign, *lines[-1:]]
        if lines:
            command = self._step.command[:_MAX_COMMAND]
            self._step.last_lines = _fitted(f"{command}: " if command else "", lines)

    def _only_repeats(self, line: bytes) -> bool:
        match = self._patterns.match(line)
        return match is not None and match.kind in ("driver", "repeat")

    def _follow_progress(self, block: bytes, start: int, end: int) -> None:
        patterns, signs = self._patterns, self._step.signs
        if self._step.has_suspects:
            self._step.go_on(end - start, passed=patterns.shows_a_pass(block, start, end))
        if self._running_test and signs.report == self._running_test:
            name = self._running_test.encode()
            if any(block.find(mark + name, start, end) >= 0 for mark in patterns.test_passes):
                signs.end_report(passed=True)
            elif block.find(patterns.test_fails + name, start, end) >= 0:
                signs.end_report()
        elif signs.report is not None and patterns.ends_a_report(block, start, end):
            signs.end_report()
        begun = block.rfind(patterns.test_begins, start, end)
        if begun >= 0:
            start = begun + len(patterns.test_begins)
            self._running_test = block[start : start + MAX_TEXT].partition(b"\n")[0].decode(errors="replace").strip()
            signs.begin_report(self._running_test)
        ends = (*patterns.test_passes, patterns.test_fails)
        if self._running_test and any(block.find(mark, start, end) >= 0 for mark in ends):
            self._running_test = ""
            signs.end_report(whole=False)

    def _end_step(self, *, broken_off: bool = False) -> None:
        step, self._step = self._step, LoggedStep()
        # A lost runner stops whichever test happens to be running.
        if self._running_test and not step.infrastructure:
            step.keep(step.tests, self._running_test, "did not finish", MAX_TESTS)
        self._running_test = ""
        step.settle()
        if step.failed and step.command:
            step.signs.note_failed_step(step.command)
        if step.failed and not step.telling and not step.infrastructure:
            step.keep(self._silent_steps, f"{signature(step.command)}: {step.exit_line}", "", MAX_ERRORS)
        (self._failed_steps if step.failed or broken_off else self._passed_steps).absorb(step)


def read_log(chunks: Iterable[bytes], patterns: Patterns) -> LogFindings:
    reader = LogReader(patterns)
    for chunk in chunks:
        reader.feed(chunk)
    return reader.finish()


def _fitted(start: str, lines: list[str]) -> str:
    """Shortens the longest lines first, so that every line shows."""
    width = MAX_TEXT
    while len(text := start + " … ".join(line[:width] for line in lines)) > MAX_TEXT:
        width -= 5
    return text


def _is_step_header(line: bytes, following: bytes) -> bool:
    """A script can open a group called "Run ..." too. The runner's goes on with the script, or the action's inputs."""
    after = following.lstrip().partition(b"\n")[0].strip()
    return after == line.removeprefix(STEP_BEGINS).strip() or after.startswith(
        (b"with:", b"env:", b"shell:", SCRIPT_ENDS)
    )
