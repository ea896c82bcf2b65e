"""pytorchbot's `.github/merge_rules.yaml`, read unchanged."""

import re
from collections.abc import Iterable

from bot.config.base import ForeignSection, Many, NamePattern, Text
from bot.config.globs import compile_regex
from bot.config.problems import ConfigError, Problem
from bot.config.reader import read_file

MERGE_RULES_PATH = ".github/merge_rules.yaml"
_TOKEN = re.compile(r"\*\*[A-Za-z]+(?=\*\*)|\*\*|.", re.DOTALL)


class PytorchRule(ForeignSection):
    name: Text
    patterns: Many[NamePattern]
    approved_by: Many[Text]
    mandatory_checks_name: Many[Text] = ()
    ignore_flaky_failures: bool = True


class PrefixPatterns:
    """Only the start is anchored, `**` crosses slashes anywhere, and a leading `-` excludes."""

    def __init__(self, patterns: Iterable[str]) -> None:
        patterns = tuple(patterns)
        self._includes = [compile_regex(_translate(one, True)) for one in patterns if not one.startswith("-")]
        self._excludes = [compile_regex(_translate(one[1:], False)) for one in patterns if one.startswith("-")]

    def matches(self, path: str) -> bool:
        encoded = path.encode(errors="replace")
        included = any(pattern.match(encoded) for pattern in self._includes)
        return included and not any(pattern.match(encoded) for pattern in self._excludes)


def _translate(pattern: str, word_starts: bool) -> bytes:
    parts = ["(?s)"]
    for token in _TOKEN.findall(pattern):
        if token.startswith("**"):
            # `**hip**` must match "hipify" but not "membership", so it matches only at the start of a word.
            starts_word = word_starts and token[2:3].islower()
            parts.append(("(?:.*[^a-z])?" if starts_word else ".*") + token[2:])
        elif token == "*":
            parts.append("[^/]*")
        else:
            parts.append(token if token.isalnum() or not token.isascii() else f"\\x{ord(token):02x}")
    return "".join(parts).encode(errors="replace")


def parse_merge_rules(data: bytes) -> tuple[PytorchRule, ...]:
    rules: tuple[PytorchRule, ...] = read_file(Many[PytorchRule], data, MERGE_RULES_PATH)[0]
    if not rules:
        raise ConfigError([Problem(MERGE_RULES_PATH, 1, "the file holds no rule")])
    return rules
