"""Every line of a step that looks like failure, whether or not a pattern knows its tool."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from bot.features.ci.rules.findings import FailureSign, SignRole
from bot.features.ci.rules.signatures import MAX_COMPARED, MAX_TEXT, fingerprint, outline, spelling

MAX_SIGNS = 2000
MAX_SPELLINGS = 20_000

_NUMBER = r"(?P<count>\d{1,9})"
_THINGS = r"(?:(?:sub)?tests?|test cases?|cases?|checks?|assertions?|examples?|targets?|suites?|files?)"
_FAILED = r"(?P<word>fail(?:s|ed|ing|ures?)?|error(?:s|ed)?|mismatch(?:es)?|timed out|timeouts?|crashe[sd])\b"
# "1 failed" is a count and "case 1 failed" is a name, so what comes before the number matters.
_LEAD = r"(?:^|(?<=[,;:|(\[=*])|(?<=\band )|(?<=\bwith )|(?<=\bfound )|(?<=\bhad )) {0,20}"
_COUNTS = [
    re.compile(rf"(?i){_LEAD}{_NUMBER}(?:(?:/| of | out of )\d+)? (?:{_THINGS} )?(?:ha(?:s|ve) )?{_FAILED}"),
    re.compile(
        rf"(?i)(?:{_LEAD}|(?<=\d )|(?<=tests ))(?P<word>fail(?:ed|ures)?|errors)(?: {_THINGS})?"
        rf" {{0,20}}[:=] {{0,20}}{_NUMBER}(?![\w.:])"
    ),
]
_SOME_PASSED = re.compile(rf"(?i)\b(\d{{1,9}})(?:/| of | out of )(\d{{1,9}}) (?:{_THINGS} )?passed")
# The words of a totals line that come and go with the number of tests that passed.
_TOTALS_WORDS = re.compile(
    rf"(?i)\b(?:{_THINGS}|x?pass\w*|x?fail\w*|errors?|skip\w*|warnings?|ok|and|out|of|in|total|was|were|actions?)\b"
)


def without_zero_counts(line: str) -> str:
    """A line that says "0 failed" is no sign of failure, unless the rest of it is."""
    start = line[:MAX_COMPARED]
    for count in _COUNTS:
        start = count.sub(lambda found: found[0] if int(found["count"]) else "", start)
    return _SOME_PASSED.sub(lambda found: "" if found[1] == found[2] else found[0], start) + line[MAX_COMPARED:]


def _with_rest(key: str, text: str) -> str:
    """Only the start of a long line is cleared of times and ids. The rest has to be the same to the letter."""
    return fingerprint(key + text[MAX_COMPARED:]) if len(text) > MAX_COMPARED else key


def _counts(line: str) -> Iterator[tuple[str, int]]:
    for count in _COUNTS:
        yield from ((found["word"][:4].lower(), int(found["count"])) for found in count.finditer(line))
    yield from (("fail", int(total) - int(passed)) for passed, total in _SOME_PASSED.findall(line))


@lru_cache(maxsize=256)
def _read(text: str, role: SignRole) -> list[tuple[str, SignRole, int, int]]:
    """The key, role, count and spelling of each sign in a line."""
    spelled = spelling(text)
    if counts := [each for each in _counts(spelled) if each[1] > 0]:
        subject = re.findall(r"[^\W\d]\w*", _TOTALS_WORDS.sub("", outline(spelled, numbers=False)))
        # Only the total of a known runner is known to count the tests that the log names.
        role = SignRole.TOTAL if role is SignRole.ECHO else SignRole.VERDICT
        return [(fingerprint(f"{word} {subject}"), role, count, 0) for word, count in counts]
    numbers = role is SignRole.VERDICT or (role is SignRole.MESSAGE and "failed" in spelled.lower()[-10:])
    return [(fingerprint(outline(spelled, numbers=numbers)), role, 1, hash(spelled))]


@dataclass(slots=True)
class _Seen:
    line: str
    role: SignRole
    count: int = 0
    spellings: set[int] = field(default_factory=set)


class SignBook:
    """A message counts once for each spelling, since ranks and parallel compilers repeat one fault at random."""

    def __init__(self) -> None:
        # By test, then key. The test is empty outside a report.
        self._seen: dict[tuple[str, str], _Seen] = {}
        self._in_report: dict[str, _Seen] = {}
        self._spellings = 0
        self.report: str | None = None
        self._of_a_pass = False
        self.overflowed = False

    def note(self, text: str, line: str, role: SignRole) -> None:
        """`text` is compared, and `line` is shown."""
        for start, found_role, count, spelled in _read(text[:MAX_COMPARED], role):
            key = _with_rest(start, text)
            seen = _Seen(line[:MAX_TEXT], found_role, count)
            if found_role not in (SignRole.TOTAL, SignRole.VERDICT):
                seen.count, seen.spellings = 0, {spelled}
            if self.report is None:
                self._add(("", key), seen)
            elif key in self._in_report:
                self._merge(self._in_report[key], seen)
            elif self._has_room(len(self._in_report)):
                self._in_report[key] = seen

    def note_test(self, test: str, reason: str) -> None:
        """A test that fails for another reason, or once more, is another failure."""
        key = _with_rest(fingerprint(f"{test} {outline(spelling(reason), numbers=False)}"), reason)
        self._add((test, key), _Seen(f"{test} {reason}".strip()[:MAX_TEXT], SignRole.VERDICT, 1))

    def note_failed_step(self, command: str) -> None:
        """A test that fails in another step, such as the one for another device, is another failure."""
        key = fingerprint(f"step {outline(spelling(command), numbers=False)}")
        self._add(("", key), _Seen(f"another step failed: {command}"[:MAX_TEXT], SignRole.ECHO, 1))

    def begin_report(self, test: str, *, passed: bool = False) -> None:
        self.end_report()
        self.report, self._of_a_pass = test, passed

    def end_report(self, *, passed: bool = False, whole: bool = True) -> None:
        """The lines of a report that never ended may be anyone's. Those of a test that passed are harmless."""
        passed = whole and (passed or self._of_a_pass)
        for key, seen in self._in_report.items():
            if not passed or seen.role in (SignRole.VERDICT, SignRole.TOTAL):
                self._add(((self.report or "") if whole and not passed else "", key), seen)
        self.report, self._in_report = None, {}

    def forget(self, is_its_name: Callable[[str], bool]) -> None:
        self._seen = {place: seen for place, seen in self._seen.items() if not (place[0] and is_its_name(place[0]))}

    def absorb(self, later: "SignBook") -> None:
        for place, seen in later._seen.items():
            # The same message from a second step is a second failure.
            self._add(place, _Seen(seen.line, seen.role, seen.count + len(seen.spellings)))
        self.overflowed |= later.overflowed

    def signs(self) -> tuple[FailureSign, ...]:
        return tuple(
            FailureSign(key=key, line=seen.line, role=seen.role, count=seen.count + len(seen.spellings), test=test)
            for (test, key), seen in self._seen.items()
        )

    def _add(self, place: tuple[str, str], seen: _Seen) -> None:
        if place in self._seen:
            self._merge(self._seen[place], seen)
        elif self._has_room(len(self._seen)):
            self._seen[place] = seen

    def _merge(self, kept: _Seen, seen: _Seen) -> None:
        kept.count += seen.count
        new = seen.spellings - kept.spellings
        self._spellings += len(new)
        if self._spellings > MAX_SPELLINGS:
            self.overflowed = True
        else:
            kept.spellings |= new

    def _has_room(self, size: int) -> bool:
        self.overflowed |= size >= MAX_SIGNS
        return size < MAX_SIGNS


def names_test(reported: str, test: str) -> bool:
    """The heading of a report spells `test_ops.py::Suite::test_a` as `Suite.test_a`."""
    return bool(reported) and (test == reported or f".{test.replace('::', '.')}".endswith(f".{reported}"))
