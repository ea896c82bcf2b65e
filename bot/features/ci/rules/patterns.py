"""The patterns of patterns.toml and of a repository's config, compiled for matching in linear time."""

import hashlib
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from importlib import resources
from typing import Any

import re2

from bot.config.ci_section import LogPattern

# The reader follows the steps of an Actions job by these lines.
STEP_BEGINS = b"##[group]Run "
SCRIPT_ENDS = b"##[endgroup]"
STEP_FAILED = b"##[error]"


@dataclass(frozen=True, slots=True)
class Match:
    kind: str
    text: str
    reason: str = ""
    count: int = 0
    continues: int = 0
    indented: bool = False
    opens_report: bool = False


@dataclass(frozen=True, slots=True)
class _Pattern:
    kind: str
    regex: str
    continues: int = 0
    indented: bool = False
    opens_report: bool = False


class Patterns:
    def __init__(self, custom: tuple[LogPattern, ...]) -> None:
        data = tomllib.loads(resources.files(__package__).joinpath("patterns.toml").read_text("utf-8"))
        self.test_begins: bytes = data["running"]["begins"].encode()
        self.test_passes: tuple[bytes, ...] = tuple(end.encode() for end in data["running"]["ends_well"])
        self.test_fails: bytes = data["running"]["ends_badly"].encode()
        self._passes = _any_of(data["running"]["passes"])
        self._report_ends = _any_of(data["running"]["report_ends"])
        self._patterns = [_Pattern(pattern.kind, pattern.regex) for pattern in custom] + [
            _Pattern(group["kind"], regex, group.get("continues", 0), "indented" in group, "report" in group)
            for group in data["patterns"]
            for regex in group["regexes"]
        ]
        self._compiled: dict[int, Any] = {}
        self._set = re2.Set.SearchSet(_options())
        for pattern in self._patterns:
            self._set.Add(pattern.regex.encode())
        self._set.Compile()
        wanted = [pattern.regex for pattern in self._patterns if pattern.kind not in ("ignore", "harmless")]
        # A pattern for the start of a line also applies behind a prefix.
        wanted = [r"(?:^|[ :>\]])" + regex[1:] if regex.startswith("^") else regex for regex in wanted]
        marks = ["^" + re2.escape(mark.decode()) for mark in (STEP_BEGINS, SCRIPT_ENDS, STEP_FAILED)]
        self._any = _any_of([*wanted, *marks])

    def next_candidate(self, block: bytes, start: int, end: int) -> int | None:
        """A position in the next line that may matter. One pass over the rest is what makes a huge log cheap."""
        found = self._any.search(block, start, end)
        return None if found is None else int(found.start())

    def shows_a_pass(self, block: bytes, start: int, end: int) -> bool:
        return self._passes.search(block, start, end) is not None

    def ends_a_report(self, block: bytes, start: int, end: int) -> bool:
        return self._report_ends.search(block, start, end) is not None

    def match(self, *spellings: bytes) -> Match | None:
        """The first pattern that matches any spelling of a line, such as with and without its prefix."""
        hits = [(min(indexes), line) for line in dict.fromkeys(spellings) if (indexes := self._set.Match(line))]
        if not hits:
            return None
        index, line = min(hits, key=lambda hit: hit[0])
        pattern = self._patterns[index]
        if index not in self._compiled:
            self._compiled[index] = re2.compile(pattern.regex.encode(), _options())
        found = self._compiled[index].search(line)
        if pattern.kind == "count":
            return Match("count", "", count=sum(int(number[:9]) for number in found.groups() if number))
        groups = {name if isinstance(name, str) else name.decode(): text for name, text in found.groupdict().items()}
        text, reason = groups.get("name") or line.removeprefix(STEP_FAILED), groups.get("reason") or b""
        return Match(
            pattern.kind, _decoded(text), _decoded(reason), 0, pattern.continues, pattern.indented, pattern.opens_report
        )


@lru_cache(maxsize=8)
def load_patterns(custom: tuple[LogPattern, ...] = ()) -> Patterns:
    return Patterns(custom)


def digest(custom: tuple[LogPattern, ...]) -> str:
    """Changes when a repository changes its patterns, which is a reason to read a log again."""
    listed = "\n".join(f"{pattern.kind} {pattern.regex}" for pattern in custom)
    return hashlib.sha256(listed.encode()).hexdigest()[:12] if custom else ""


def _any_of(regexes: list[str]) -> Any:
    return re2.compile(("(?m)" + "|".join(f"(?:{regex})" for regex in regexes)).encode(), _options(capture=False))


def _options(*, capture: bool = True) -> Any:
    options = re2.Options()
    options.never_nl = True
    options.never_capture = not capture
    options.log_errors = False
    options.max_mem = 32 << 20
    return options


def _decoded(text: bytes) -> str:
    return text.decode(errors="replace").strip()
