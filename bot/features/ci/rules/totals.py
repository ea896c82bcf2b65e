"""The totals that test tools print, read from a log in chunks. Memory does not grow with the log."""

import re
from collections import Counter

from bot.config.globs import compile_regex

MAX_FAILED_STEPS = 20
_MAX_LINE = 2000
# One pass with this finds the few lines that are worth a closer look.
_CANDIDATE = compile_regex(
    rb"\d (?:passed|failed|skipped|deselected|errors?\b|tests?\b)|[Nn]o tests|tests passed|test cases:|\*\*\*Skipped"
    rb"|(?:OK|FAILED) \(|##\[group\]Run |##\[error\]"
)
_DECORATION = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;]{0,20}m")
_COUNT = re.compile(r"(\d{1,9}) (passed|failed|skipped|ignored|errors?|xfailed|xpassed|deselected)\b")
# pytest and cargo; then Catch2, doctest and Jest.
_COUNTING_LINE = re.compile(
    r"(?:\d (?:passed|failed|skipped|deselected|errors?|warnings?|xfailed|xpassed|rerun)|no tests ran)"
    r" in \d[\d.]{0,12} ?s"
    r"|test result: |test cases: +\d|Tests: +\d"
)
_MEANING = {"ignored": "skipped", "deselected": "skipped", "error": "failed", "errors": "failed"}
_MEANING |= {"xfailed": "skipped", "xpassed": "passed"}
_GTEST = re.compile(r"\[  (PASSED|FAILED|SKIPPED) +\] (\d{1,9}) tests?\b")
_CTEST = re.compile(r"% tests passed, (\d{1,9}) tests? failed out of (\d{1,9})")
_CTEST_SKIP = re.compile(r"Test +#\d+: .{0,300}\*\*\*Skipped")
_UNITTEST_RAN = re.compile(r"\bRan (\d{1,9}) tests? in \d")
_UNITTEST_END = re.compile(r"(?:^|\s)(?:OK|FAILED) \(([a-z =,\d]{1,200})\)$")
_UNITTEST_COUNT = re.compile(r"(?<!expected )(failures|errors|skipped)=(\d{1,9})")
_CATCH_PASSED = re.compile(r"All tests passed \(\d+ assertions? in (\d{1,9}) test cases?\)")
_BAZEL = re.compile(r"Executed \d+ out of \d+ tests?: ")
_BAZEL_COUNT = re.compile(r"(\d{1,9}) (?:tests? |were |was )?(pass|fail|skip)")
_NOTHING_FOUND = re.compile(r"No tests were found!!!|No tests ran$")
_STEP_BEGINS = "##[group]Run "
_STEP_FAILED = re.compile(
    r"##\[error\](?:Process completed with exit code|The (?:action|process) .{0,300}(?:timed out|fail))"
)


class TotalsReader:
    """Adds up the totals of pytest, unittest, GoogleTest, CTest, Catch2, doctest, cargo, Bazel and Jest."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        # False while no tool has printed totals, which is not the same as totals of zero.
        self.found = False
        # The first line of each step that failed. In a green job those ran under `continue-on-error`.
        self.failed_steps: list[str] = []
        self.size = 0
        self._step = ""
        self._rest = b""

    def feed(self, chunk: bytes) -> None:
        self.size += len(chunk)
        block, _, rest = (self._rest + chunk).replace(b"\r", b"\n").rpartition(b"\n")
        self._rest, position = rest[:_MAX_LINE], 0
        while position < len(block) and (found := _CANDIDATE.search(block, position)):
            start = max(block.rfind(b"\n", position, found.start()) + 1, position)
            position = block.find(b"\n", found.start()) + 1 or len(block)
            self._read_line(_DECORATION.sub("", block[start:position][:_MAX_LINE].decode(errors="replace")).strip())

    def finish(self) -> None:
        self.feed(b"\n")

    def _read_line(self, line: str) -> None:
        if line.startswith(_STEP_BEGINS):
            self._step = line.removeprefix(_STEP_BEGINS)[:200]
        elif _STEP_FAILED.match(line):
            # One nameless entry stands for all the steps past the limit.
            is_past_limit = len(self.failed_steps) >= MAX_FAILED_STEPS
            self.failed_steps = [*self.failed_steps[:MAX_FAILED_STEPS], "" if is_past_limit else self._step]
        elif (counts := _totals(line)) is not None:
            self.found = True
            for kind, number in counts:
                self.counts[kind] += number


def _totals(line: str) -> list[tuple[str, int]] | None:
    """CTest and unittest count a skipped test as run, so a line that names skipped ones takes them off the passes."""
    if _COUNTING_LINE.search(line):
        return [(_MEANING.get(kind, kind), int(number)) for number, kind in _COUNT.findall(line)]
    if found := _GTEST.search(line):
        return [(found[1].lower(), int(found[2]))]
    if found := _CTEST.search(line):
        return [("failed", int(found[1])), ("passed", int(found[2]) - int(found[1]))]
    if _CTEST_SKIP.search(line):
        return [("skipped", 1), ("passed", -1)]
    if found := _UNITTEST_RAN.search(line) or _CATCH_PASSED.search(line):
        return [("passed", int(found[1]))]
    if found := _UNITTEST_END.search(line):
        named = [
            ("skipped" if kind == "skipped" else "failed", int(n)) for kind, n in _UNITTEST_COUNT.findall(found[1])
        ]
        return [*named, ("passed", -sum(number for _, number in named))]
    if found := _BAZEL.search(line):
        words = {"pass": "passed", "fail": "failed", "skip": "skipped"}
        return [(words[kind], int(number)) for number, kind in _BAZEL_COUNT.findall(line[found.end() :])]
    return [] if _NOTHING_FOUND.search(line) else None
