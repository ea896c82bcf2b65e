"""YAML into a model, forgiving how people spell things and giving a line for everything else.

The model's annotations drive this, so a new key needs nothing here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import islice
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.config.base import PatternBudget
from bot.config.problems import MAX_PROBLEMS, ConfigError, Problem, advice, either, fold, quoted
from bot.config.yaml_file import YamlList, YamlMap, load_yaml

Location = tuple[str | int, ...]

BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KINDS: dict[Any, str] = {str: "text", int: "a whole number", float: "a number", tuple: "a list", list: "a list"}
# Marks a value to leave out of the model, because it is empty or its problem has been reported.
_NOTHING: Any = object()
# Annotates the keys of a mapping in which two spellings of one key are no mistake.
ANY_CASE = object()


@dataclass(frozen=True, slots=True)
class Lines:
    """The line of each value in a file, looked up by the keys and indexes that lead to the value."""

    file: str
    by_location: dict[Location, int]

    def known(self, location: Location) -> Location:
        """Returns the parts of a location that exist in the file. Pydantic adds parts for unions and missing keys."""
        found: Location = ()
        for part in location:
            if (*found, part) in self.by_location:
                found = (*found, part)
        return found

    def problem(self, location: Location, message: str) -> Problem:
        return Problem(self.file, self.by_location.get(self.known(location), 1), message)


def read_file(shape: Any, data: bytes, name: str) -> tuple[Any, Lines]:
    """A file as `shape`, such as a model or `Many[Model]`. Raises ConfigError."""
    return read_value(shape, load_yaml(data, name), name)


def read_value(shape: Any, value: Any, name: str) -> tuple[Any, Lines]:
    """The same for a value from `load_yaml`."""
    reader = _Reader(name)
    plain = reader.conform(value, shape, (), 1)
    if plain is _NOTHING and reader.problems:
        raise ConfigError(reader.problems)
    if plain is _NOTHING:
        plain = {} if any(map(_is_mapping, _options(shape))) else ()
    try:
        result = _adapter(shape).validate_python(plain, context=PatternBudget())
    except ValidationError as error:
        raise ConfigError([*reader.problems, *islice(reader.explain(error), MAX_PROBLEMS)]) from None
    if reader.problems:
        raise ConfigError(reader.problems)
    return result, reader.lines


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _options(shape: Any) -> list[Any]:
    if get_origin(shape) is Annotated:
        return _options(get_args(shape)[0])
    if get_origin(shape) in (Union, UnionType):
        return [option for member in get_args(shape) for option in _options(member)]
    return [] if shape is NoneType else [shape]


def _is_model(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, BaseModel)


def _is_mapping(shape: Any) -> bool:
    return get_origin(shape) is dict or _is_model(shape)


def _choices(options: list[Any]) -> Iterator[Any]:
    for option in options:
        if option is bool:
            yield from (True, False)
        elif get_origin(option) is Literal:
            yield from get_args(option)
        elif isinstance(option, type) and issubclass(option, Enum):
            yield from (member.value for member in option)


def as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _expected(options: list[Any]) -> str:
    kinds = ["keys with values" if _is_mapping(one) else _KINDS.get(get_origin(one) or one) for one in options]
    return either(dict.fromkeys([*map(as_text, _choices(options)), *filter(None, kinds)]))


def _subject(location: Location) -> str:
    key = next((part for part in reversed(location) if isinstance(part, str)), None)
    whole = "the file" if key is None else quoted(key)
    return f"an entry of {whole}" if location and isinstance(location[-1], int) else whole


def _scalar(value: Any, options: list[Any]) -> Any:
    if {bool, int, str} <= set(options):
        return value
    word = fold(as_text(value))
    choices = {fold(as_text(choice)): choice for choice in _choices(options)}
    for spelling in (word, as_text(BOOLEANS.get(word, word))):
        if spelling in choices:
            return choices[spelling]
    if "false" in choices and BOOLEANS.get(word):
        return None  # `label: true` asks for the default label, not for one named "true"
    for kind in (int, float):
        if kind in options and len(word) < 30:
            try:
                return kind(as_text(value))
            except ValueError:
                continue
    return as_text(value) if str in options else _NOTHING


class _Reader:
    def __init__(self, name: str) -> None:
        self.lines = Lines(name, {})
        self.problems: list[Problem] = []
        self._troubled: set[Location] = set()

    def _report(self, location: Location, line: int, message: str) -> Any:
        self.problems.append(Problem(self.lines.file, line, message))
        self._troubled.add(location)
        if len(self.problems) >= MAX_PROBLEMS:
            raise ConfigError(self.problems)
        return _NOTHING

    def conform(self, value: Any, shape: Any, location: Location, line: int) -> Any:
        self.lines.by_location[location] = line
        options = _options(shape)
        if Any in options:
            return value
        if value is None:
            return _NOTHING
        mapping = next(filter(_is_mapping, options), None)
        if isinstance(value, YamlMap) and mapping:
            return (self._model if _is_model(mapping) else self._dict)(value, mapping, location)
        if not isinstance(value, YamlMap | YamlList) and (scalar := _scalar(value, options)) is not _NOTHING:
            return scalar
        if sequence := next((option for option in options if get_origin(option) in (tuple, list)), None):
            return self._sequence(value, get_args(sequence)[0], location, line)
        return self._mismatch(value, options, location, line)

    def _mismatch(self, value: Any, options: list[Any], location: Location, line: int) -> Any:
        message = f"{_subject(location)} takes {_expected(options)}, not "
        if isinstance(value, YamlList):
            return self._report(location, line, message + "a list") if value else _NOTHING
        if isinstance(value, YamlMap):
            hint = '; put quotes around text that holds ": " or starts with {' if str in options else ""
            return self._report(location, line, f"{message}keys with values{hint}") if value else _NOTHING
        hint = advice(as_text(value), map(as_text, _choices(options)))
        return self._report(location, line, message + quoted(value) + (hint if hint.endswith("?") else ""))

    def _sequence(self, value: Any, shape: Any, location: Location, line: int) -> list[Any]:
        entries: list[Any] = []
        for entry, at in zip(value, value.lines, strict=True) if isinstance(value, YamlList) else [(value, line)]:
            if (result := self.conform(entry, shape, (*location, len(entries)), at)) is not _NOTHING:
                entries.append(result)
        return entries

    def _is_repeat(self, key: str, seen: dict[str, int], location: Location, line: int, forgiven: bool = False) -> bool:
        if repeat := key.lower() in seen and not forgiven:
            self._report(location, line, f"duplicate key {quoted(key)}; it is also on line {seen[key.lower()]}")
        seen.setdefault(key.lower(), line)
        return repeat

    def _model(self, value: YamlMap, model: type[BaseModel], location: Location) -> dict[str, Any]:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        # Without the underscores, so that dryRun is dry_run too.
        names = {fold(name).replace("_", ""): name for name in fields}
        result: dict[str, Any] = {}
        seen: dict[str, int] = {}
        for key, line in value.lines.items():
            name = names.get(fold(key).replace("_", ""))
            if name is None:
                if model.model_config.get("extra") == "forbid":
                    self._report(location, line, f"unknown key {quoted(key)}{advice(key, fields)}")
            elif not self._is_repeat(name, seen, location, line):
                result[name] = self.conform(value[key], fields[name].annotation, (*location, name), line)
        return {name: entry for name, entry in result.items() if entry is not _NOTHING}

    def _dict(self, value: YamlMap, shape: Any, location: Location) -> dict[str, Any]:
        key_shape, value_shape = get_args(shape)
        sections = any(map(_is_mapping, _options(value_shape)))
        result: dict[str, Any] = {}
        seen: dict[str, int] = {}
        for written, line in value.lines.items():
            try:
                key = _adapter(key_shape).validate_python(written)
            except ValidationError as error:
                self._report(location, line, _reason(error.errors()[0]))
                continue
            may_repeat = ANY_CASE in get_args(key_shape) and key not in result
            if self._is_repeat(key, seen, location, line, forgiven=may_repeat):
                continue
            entry = self.conform(value[written], value_shape, (*location, key), line)
            if entry is not _NOTHING or sections:
                result[key] = {} if entry is _NOTHING else entry
            elif (*location, key) not in self._troubled:
                self._report(location, line, f"{quoted(written)} needs a value")
        return result

    def explain(self, error: ValidationError) -> Iterator[Problem]:
        """Reports one problem for each value. Pydantic gives several for a union, and our validators' messages win."""
        told: set[Location] = set()
        details = sorted(error.errors(), key=lambda detail: detail["type"] != "value_error")
        for detail in details:
            location = detail["loc"]
            known = self.lines.known(location)
            if detail["type"] == "missing":
                if not {known, location[:-1]} & self._troubled:
                    yield self.lines.problem(location, f"{quoted(location[-1])} is missing")
            elif known not in told:
                told.update(known[:length] for length in range(len(known) + 1))
                prefix = "" if detail["type"] == "value_error" else f"{_subject(known)}: "
                yield self.lines.problem(location, prefix + _reason(detail))


def _reason(detail: Any) -> str:
    if detail["type"] == "too_long":
        return f"it may have at most {detail['ctx']['max_length']} entries"
    if detail["type"] == "too_short":
        return "it needs a value"
    return str(detail["msg"]).removeprefix("Value error, ").replace("Input should", "it should")
