"""Path globs and name patterns. Both compile to RE2, so matching takes linear time whatever the input."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import bracex
import re2

MAX_PATTERN_CHARS = 1000
MAX_BRACE_EXPANSIONS = 256
MAX_EXPANDED_CHARS = 20_000
MAX_NEGATED_GROUPS = 16
MAX_BRACKETS = 32

_TOKEN = re.compile(r"\\.|[?*+@!]\(|\[[!^]?+\]?+(?:\[:[a-z]+:\]|\\.|[^\]])*+\]|.", re.DOTALL)
_SPECIAL = re.compile(r"[\\?*+@!\[]|(?<=/)/")
_CLASS_PART = re.compile(r"\[:[a-z]+:\]|\\.|.", re.DOTALL)
_REPEATS = {"?(": "?", "*(": "*", "+(": "+", "@(": "", "!(": ""}
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}


class PatternError(ValueError):
    """A glob or regular expression that cannot be compiled."""


def compile_regex(pattern: str | bytes, *, ignore_case: bool = False) -> Any:
    """An RE2 pattern, which has `search`, `match` and `fullmatch` like one of the `re` module."""
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0]
        raise PatternError(reason.decode(errors="replace") if isinstance(reason, bytes) else str(reason)) from None


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def _literal(character: str) -> str:
    return character if character.isalnum() or not character.isascii() else f"\\x{ord(character):02x}"


def _character_class(token: str) -> str:
    body = token[1:-1]
    negated = body[0] in "!^"
    parts = _CLASS_PART.findall(body[negated:])
    members = "".join(part if part == "-" or part.startswith("[:") else _literal(part[-1]) for part in parts)
    return f"[^{members}/]" if negated else f"[{members}]"


def _groups(tokens: list[str]) -> dict[int, int]:
    """Where each of the `@(a|b)` groups opens and closes. One that never closes is plain text."""
    pairs, waiting = {}, []
    for index, token in enumerate(tokens):
        if token in _REPEATS:
            waiting.append(index)
        elif token == ")" and waiting:
            pairs[waiting.pop()] = index
    return pairs


def _plain(token: str) -> str:
    if token in _REPEATS:
        return _plain(token[0]) + _literal("(")
    if token.startswith("[") and len(token) > 1:
        return _character_class(token)
    return _WILDCARDS.get(token) or _literal(token[-1])


def _segment(segment: str, spelled_out: bool) -> str:
    """RE2 has no lookahead, so `!(a|b)` compiles in two ways: as any text, and as the text that it excludes."""
    tokens = _TOKEN.findall(segment)
    groups = _groups(tokens)
    parts: list[str] = []
    inside: list[tuple[int, int]] = []
    for index, token in enumerate(tokens):
        if index in groups:
            inside.append((index, len(parts)))
            parts.append("(?:")
        elif inside and index == groups[inside[-1][0]]:
            opening, start = inside.pop()
            parts.append(")" + _REPEATS[tokens[opening]])
            if tokens[opening] == "!(" and not spelled_out:
                parts[start:] = ["[^/]*"]
        else:
            parts.append("|" if inside and token == "|" else _plain(token))
    return "".join(parts)


def _translate(segments: list[str], spelled_out: int | None = None) -> str:
    parts = []
    for index, segment in enumerate(segments):
        last = index == len(segments) - 1
        if segment == "**":
            parts.append(".+" if last else "(?:[^/]+/)*")
        else:
            parts.append(_segment(segment, index == spelled_out) + ("" if last else "/"))
    return "".join(parts)


def _expand_braces(pattern: str) -> list[str]:
    if "{" not in pattern:
        return [pattern]
    try:
        return bracex.expand(pattern, keep_escapes=True, limit=MAX_BRACE_EXPANSIONS)
    except (bracex.ExpansionLimitException, OverflowError, ValueError):
        raise PatternError(f"its braces give more than {MAX_BRACE_EXPANSIONS} patterns") from None


def _any_of(expressions: list[str]) -> Any:
    return compile_regex(_utf8("(?s)" + "|".join(expressions)))


class GlobMatcher:
    """One glob in minimatch's syntax, without a leading `!`. Wildcards match names that start with a dot."""

    def __init__(self, pattern: str) -> None:
        if len(pattern) > MAX_PATTERN_CHARS:
            raise PatternError(f"it is longer than {MAX_PATTERN_CHARS} characters")
        if pattern.count("[") + pattern.count("{") > MAX_BRACKETS:
            raise PatternError(f"it opens more than {MAX_BRACKETS} brackets and braces")
        alternatives = _expand_braces(pattern)
        self.size = sum(map(len, alternatives))
        if self.size > MAX_EXPANDED_CHARS:
            raise PatternError(f"its braces give more than {MAX_EXPANDED_CHARS:,} characters")
        if sum(alternative.count("!(") for alternative in alternatives) > MAX_NEGATED_GROUPS:
            raise PatternError(f"it has more than {MAX_NEGATED_GROUPS} !(...) groups")
        # Comparing a path's prefix rules out most paths, and is far faster than the regular expression.
        self._starts = tuple(_SPECIAL.split(alternative, maxsplit=1)[0] for alternative in alternatives)
        plain = []
        self._rules: list[tuple[Any, Any]] = []
        for alternative in alternatives:
            segments = re.split("/+", alternative)
            ruled_out = [
                _translate(segments, index)
                for index, segment in enumerate(segments)
                if "!(" in segment and _segment(segment, True) != _segment(segment, False)
            ]
            if ruled_out:
                self._rules.append((_any_of([_translate(segments)]), _any_of(ruled_out)))
            else:
                plain.append(_translate(segments))
        if plain:
            self._rules.append((_any_of(plain), None))

    def matches(self, path: str) -> bool:
        if not path.startswith(self._starts):
            return False
        encoded = _utf8(path)
        return any(
            wanted.fullmatch(encoded) and not (unwanted and unwanted.fullmatch(encoded))
            for wanted, unwanted in self._rules
        )

    def select(self, paths: Iterable[str]) -> set[str]:
        return {path for path in paths if path.startswith(self._starts) and self.matches(path)}


@lru_cache(maxsize=4096)
def compile_glob(pattern: str) -> GlobMatcher:
    return GlobMatcher(pattern)


def compile_path_glob(pattern: str) -> GlobMatcher:
    """Like `compile_glob`, but `./src/`, `/src/` and `src/` all mean everything under src."""
    pattern = pattern.removeprefix("./").lstrip("/")
    return compile_glob(pattern + "**" if pattern.endswith("/") else pattern)


class PathFilter:
    """A path matches when some pattern includes it and no pattern with a leading `!` excludes it."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = tuple(patterns)
        self._includes = [compile_path_glob(glob) for glob in self.patterns if not glob.startswith("!")]
        self._excludes = [compile_path_glob(glob.lstrip("!")) for glob in self.patterns if glob.startswith("!")]

    def matches(self, path: str) -> bool:
        return any(glob.matches(path) for glob in self._includes) and not self.excludes(path)

    def excludes(self, path: str) -> bool:
        return any(glob.matches(path) for glob in self._excludes)


@lru_cache(maxsize=1024)
def _name_pattern(pattern: str) -> Any:
    parts = [{"*": ".*", "?": "."}.get(character) or _literal(character) for character in pattern]
    return compile_regex(_utf8("(?s)" + "".join(parts)), ignore_case=True)


def name_matches(pattern: str, name: str) -> bool:
    """For jobs, titles and labels: letter case is ignored, only * and ? are special, and * crosses slashes."""
    return _name_pattern(pattern).fullmatch(_utf8(name)) is not None
