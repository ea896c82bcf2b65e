"""Finds the catalogue's signs in names and text, by whole parts and in linear time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

MAX_NAME_LENGTH = 200
_LONGEST_SIGN = 4  # In parts.
_CACHE_SIZE = 1 << 15

IDENTIFIER = re.compile(r"\w+")
_CHUNK = re.compile(r"[^\W_]+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z0-9_]+|[0-9]+")
_SWITCH_WORDS = frozenset({"use", "with", "has", "have", "enable", "enabled", "build", "is", "on", "target", "arch"})


@dataclass(frozen=True, slots=True)
class Sign:
    backend: str
    # A hint has other meanings too.
    hint: bool = False
    arch: str | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    pattern: str
    # None for a word that only hides the signs inside it. An arch may refer to the pattern's groups.
    sign: Sign | None
    # Matches only from one separator to another.
    standalone: bool = False


@dataclass(frozen=True, slots=True)
class _Part:
    text: str
    opens: bool
    closes: bool


def parts_of(name: str) -> list[str]:
    """`skipIfRocm_v2` -> skip, if, rocm, v, 2."""
    return [part.lower() for part in _PART.findall(name)]


def _split(text: str) -> Iterator[_Part]:
    for chunk in _CHUNK.findall(text):
        parts = parts_of(chunk) if len(chunk) <= MAX_NAME_LENGTH else []
        if not parts or (len(chunk) > 24 and len(chunk) < 2.6 * len(parts)):  # A hash or base64.
            parts = ["?"]
        for index, part in enumerate(parts):
            yield _Part(part, index == 0, index == len(parts) - 1)


class _Rules:
    """The first rule that matches a whole string."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = list(rules)
        self._any = re.compile("|".join(f"(?P<r{n}>{rule.pattern})" for n, rule in enumerate(self._rules)) or "(?!)")

    def match(self, text: str) -> Rule | None:
        found = self._any.fullmatch(text)
        return self._rules[int(found.lastgroup[1:])] if found and found.lastgroup else None


class Lexicon:
    def __init__(self, words: Iterable[Rule], symbols: Iterable[Rule]) -> None:
        self._word = lru_cache(_CACHE_SIZE)(_Rules(words).match)
        self._symbol = _Rules(symbols).match
        self._identifier = lru_cache(_CACHE_SIZE)(self._read_identifier)

    def in_text(self, text: str) -> list[Sign]:
        """Signs in a title, a path or a job's name, where a sign may span separators."""
        parts = list(_split(text))
        signs = []
        start = 0
        while start < len(parts):
            length, sign = self._longest(parts[start : start + _LONGEST_SIGN])
            if sign:
                signs.append(sign)
            start += length
        return signs

    def in_identifier(self, name: str) -> tuple[Sign, ...]:
        return self._identifier(name) if len(name) <= MAX_NAME_LENGTH else ()

    def in_code(self, code: str) -> list[tuple[str, Sign]]:
        """Each sign in a line of code, with the identifier that holds it."""
        return [(name, sign) for name in IDENTIFIER.findall(code) for sign in self.in_identifier(name)]

    def _read_identifier(self, name: str) -> tuple[Sign, ...]:
        signs = self.in_text(name)
        if name.startswith("D") and name.isupper() and not signs:  # -DCUDA_ARCH=...
            signs = self.in_text(name[1:]) if "_" in name else []
        if any(sign.hint for sign in signs) and not _SWITCH_WORDS.isdisjoint(parts_of(name.removeprefix("D"))):
            signs = [Sign(sign.backend, arch=sign.arch) for sign in signs]
        if all(sign.hint for sign in signs) and (rule := self._symbol(name)) and rule.sign:
            signs = [rule.sign]
        return tuple(dict.fromkeys(signs))

    def _longest(self, parts: list[_Part]) -> tuple[int, Sign | None]:
        """The longest sign that starts at the first part, and how many parts it takes."""
        best: tuple[int, Sign | None] = (1, None)
        word = ""
        for length, part in enumerate(parts, 1):
            word += f"_{part.text}" if part.opens and word else part.text
            rule = self._word(word)
            if rule and (not rule.standalone or (parts[0].opens and part.closes)):
                best = (length, _expand(rule, word))
        return best


def _expand(rule: Rule, word: str) -> Sign | None:
    if rule.sign and rule.sign.arch and (found := re.fullmatch(rule.pattern, word)):
        return Sign(rule.sign.backend, arch=found.expand(rule.sign.arch))
    return rule.sign
