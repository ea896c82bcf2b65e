"""The patterns in signs.toml."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files

_TABLES = tomllib.loads(files(__package__).joinpath("signs.toml").read_text("utf-8"))
_BETWEEN_SEPARATORS = r"(?<![a-z0-9])(?:{})(?![a-z0-9])"


def _patterns(table: str, frame: str = "{}") -> Mapping[str, re.Pattern[str]]:
    lists = {key: re.split(r"(?<!\\)\s+", value.strip()) for key, value in _TABLES[table].items()}
    return {key: re.compile(frame.format("|".join(patterns)), re.I) for key, patterns in lists.items()}


PROGRAMS = _patterns("programs")
WORDS = _patterns("words")
OPTIONS = _patterns("options")
SETTINGS = _patterns("settings")
TEXT = _patterns("text")
RUNNERS = _patterns("runners", _BETWEEN_SEPARATORS)
DEVICES = _patterns("devices", _BETWEEN_SEPARATORS)
CONTAINERS = _patterns("containers")
SOFTWARE = _patterns("software")
REMOTE = _patterns("remote")
VAGUE = re.compile(_BETWEEN_SEPARATORS.format(TEXT["vague"].pattern) + "(?![-_ ]?(?:gpu|smi))", re.I)


def found_in(table: Mapping[str, re.Pattern[str]], text: str) -> frozenset[str]:
    return frozenset(key for key, pattern in table.items() if pattern.search(text))
