"""The one YAML reader: bounded in size, depth and aliases, and it remembers lines.

The result is plain data. A bare scalar becomes a bool or a number only when that loses nothing, so `3.10`, `010`,
`on` and `no` stay text; the models turn text into what they need.
"""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from bot.config.problems import ConfigError, Problem, quoted
from bot.decoding import decode_text

MAX_YAML_BYTES = 256_000
MAX_DEPTH = 32
MAX_VALUES = 50_000
MAX_EXPANDED_CHARS = 2_000_000

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]{1,15})?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NEEDS_QUOTES = 'put quotes around text that starts with *, !, @, { or &, as in "**/*.cu" and "@acme/team"'


class YamlMap(dict[str, Any]):
    """`lines` holds the line of each key."""

    def __init__(self, line: int) -> None:
        super().__init__()
        self.line = line
        self.lines: dict[str, int] = {}


class YamlList(list[Any]):
    """`lines` holds the line of each entry."""

    def __init__(self, line: int) -> None:
        super().__init__()
        self.line = line
        self.lines: list[int] = []


def load_yaml(data: bytes, name: str, limit: int = MAX_YAML_BYTES) -> Any:
    """The file as YamlMap, YamlList, str, bool, int, float and None. Raises ConfigError."""
    if len(data) > limit:
        line = data.count(b"\n", 0, limit) + 1
        raise ConfigError([Problem(name, line, f"the file is larger than {limit // 1000} kB")])
    text = decode(data)
    if found := _UNPRINTABLE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ConfigError([Problem(name, line, f"the control character U+{ord(found[0]):04X} is not allowed")])
    try:
        return _Builder(YAML(typ="safe").parse(text), name).document()
    except YAMLError as error:
        raise ConfigError([_syntax_problem(error, text, name)]) from None
    except (UnicodeError, ValueError, OverflowError):
        raise ConfigError([Problem(name, 1, "not valid YAML: an escape names no character")]) from None


def decode(data: bytes) -> str:
    text = re.sub(r"\r\r?\n|\r", "\n", _characters(data)).lstrip("\ufeff").rstrip("\x1a")
    # Text pasted from a web page or a chat has no-break spaces, and sometimes the fence around it.
    text = text.replace("\xa0", " ")
    return re.sub(r"(?m)^```\w* *$", "", text) if text.lstrip().startswith("```") else text


def _characters(data: bytes) -> str:
    try:
        return decode_text(data, "strict")
    except UnicodeDecodeError as error:
        # Older Windows editors save cp1252.
        return error.object.decode("cp1252" if error.encoding == "utf-8" else error.encoding, "replace")


def _syntax_problem(error: YAMLError, text: str, name: str) -> Problem:
    reason = " ".join(str(getattr(error, "problem", None) or error).split())
    context = getattr(error, "context", None) or ""
    # The parser notices an unclosed quote or bracket far below it, so we report the line where it opens.
    unclosed = any(word in context for word in ("quoted", "flow", "simple key"))
    mark = getattr(error, "context_mark" if unclosed else "problem_mark", None)
    lines = text.rstrip("\n").split("\n")
    number = min(mark.line + 1, len(lines)) if mark else 1
    line = lines[number - 1]
    if "\t" in line[: len(line) - len(line.lstrip())]:
        reason = "indent with spaces, not tabs"
    elif re.search(r"(?:[:-] +|[\[,] *)[*!@{`%]", line[:1000]):
        reason += f"; {_NEEDS_QUOTES}"
    elif "mapping values" in reason:
        reason += '; check the indentation, and put quotes around text that holds ": "'
    return Problem(name, number, f"not valid YAML: {reason}")


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style or event.tag:
        return text
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if found := _NUMBER.fullmatch(text):
        number = float(text) if found[1] else int(text)
        return number if str(number) == text else text
    return text


class _Builder:
    """Builds from the parser's events, so that a limit stops the work as soon as it is passed."""

    def __init__(self, stream: Iterator[Any], name: str) -> None:
        self._stream = stream
        self._name = name
        # Anchor -> its value, and the values, characters and levels that each use of it adds.
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        self._values = 0
        self._characters = 0
        self._deepest = 0

    def document(self) -> Any:
        result = None
        for event in self._stream:
            if isinstance(event, events.NodeEvent):
                value = self._node(event, 1)
                if result is not None and value is not None:
                    self._fail(event, "a second document starts here; remove the --- line above")
                result = result if value is None else value
        return result

    def _fail(self, event: Any, message: str) -> NoReturn:
        raise ConfigError([Problem(self._name, event.start_mark.line + 1, message)])

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            self._fail(event, f"nested more than {MAX_DEPTH} levels deep")
        if self._values > MAX_VALUES:
            self._fail(event, f"the file holds more than {MAX_VALUES:,} values, counting each use of an alias")
        if self._characters > MAX_EXPANDED_CHARS:
            self._fail(event, f"aliases expand the file to more than {MAX_EXPANDED_CHARS:,} characters")

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, events.AliasEvent):
            return self._alias(event, depth)
        if event.tag and not str(event.tag).startswith("tag:yaml.org,2002:"):
            self._fail(event, f"{quoted(event.tag)} reads as a YAML tag; {_NEEDS_QUOTES}")
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        value = self._content(event, depth)
        if event.anchor:
            added = (self._values - values, self._characters - characters, self._deepest - depth)
            self._anchors[event.anchor] = (value, *added)
        self._deepest = max(self._deepest, deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            self._fail(event, f"{quoted('*' + event.anchor)} reads as an alias of nothing; {_NEEDS_QUOTES}")
        value, values, characters, levels = self._anchors[event.anchor]
        self._count(event, values, characters, depth + levels)
        return value

    def _content(self, event: Any, depth: int) -> Any:
        if isinstance(event, events.ScalarEvent):
            self._count(event, 1, len(event.value), depth)
            return _scalar(event)
        self._count(event, 1, 0, depth)
        if isinstance(event, events.MappingStartEvent):
            return self._mapping(event, depth)
        entries = YamlList(event.start_mark.line + 1)
        for child in self._children():
            entries.lines.append(child.start_mark.line + 1)
            entries.append(self._node(child, depth + 1))
        return entries

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    def _mapping(self, start: Any, depth: int) -> YamlMap:
        mapping = YamlMap(start.start_mark.line + 1)
        merged: list[YamlMap] = []
        for event in self._children():
            if not isinstance(event, events.ScalarEvent):
                self._fail(event, f"a key must be plain text; {_NEEDS_QUOTES}")
            self._node(event, depth + 1)
            key, value = event.value, self._node(next(self._stream), depth + 1)
            if key == "<<" and not event.style:
                sources = value if isinstance(value, list) else [value]
                if not all(isinstance(source, YamlMap) for source in sources):
                    self._fail(event, "<< takes a mapping or a list of mappings")
                merged += sources
            elif key in mapping:
                self._fail(event, f"duplicate key {quoted(key)}; it is also on line {mapping.lines[key]}")
            else:
                mapping[key], mapping.lines[key] = value, event.start_mark.line + 1
        for source in merged:
            for key in source:
                if key not in mapping:
                    mapping[key], mapping.lines[key] = source[key], source.lines[key]
        return mapping
