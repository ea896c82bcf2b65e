"""Workflow and action files as plain data. A part of the wrong shape reads as absent."""

from collections.abc import Iterator
from threading import Condition
from typing import Any

from cachetools import LRUCache, cached

from bot.config.problems import ConfigError, Problem
from bot.config.reader import as_text
from bot.config.yaml_file import load_yaml
from bot.workflows.expressions.syntax import Expression, expressions_in

WORKFLOWS_FOLDER = ".github/workflows"
MAX_WORKFLOW_BYTES = 512_000
MAX_CACHED_BYTES = 8_000_000


def load_document(data: bytes, path: str) -> dict[str, Any]:
    """Raises ConfigError when the file is not valid YAML. The result is shared, so callers must not change it."""
    document, problems, _ = _parse(data, path)
    if problems:
        raise ConfigError(problems)
    return document


# With a condition, a thread that wants a file waits for the thread that is parsing it.
@cached(LRUCache(MAX_CACHED_BYTES, getsizeof=lambda parsed: parsed[2] + 1000), condition=Condition())
def _parse(data: bytes, path: str) -> tuple[dict[str, Any], tuple[Problem, ...], int]:
    try:
        return mapping(load_yaml(data, path, MAX_WORKFLOW_BYTES)), (), len(data)
    except ConfigError as error:
        return {}, error.problems, len(data)


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def scalar(value: Any) -> str:
    return "" if value is None or isinstance(value, dict | list) else as_text(value).strip()


def words(value: Any) -> list[str]:
    return [scalar(entry) for entry in sequence(value)]


def line_of(parent: Any, key: str = "") -> int:
    """The line of the key, or else of the mapping itself."""
    lines = getattr(parent, "lines", None)
    return int(lines[key] if isinstance(lines, dict) and key in lines else getattr(parent, "line", 1))


def triggers_of(document: dict[str, Any]) -> dict[str, Any]:
    events = document.get("on")
    return events if isinstance(events, dict) else dict.fromkeys(words(events))


def declared_inputs(document: dict[str, Any], trigger: str) -> dict[str, dict[str, Any]]:
    declared = mapping(mapping(triggers_of(document).get(trigger)).get("inputs"))
    return {name: mapping(details) for name, details in declared.items()}


def action_name(uses: str) -> str:
    """In lower case and without its version."""
    return uses.partition("@")[0].lower()


def expressions_under(value: Any, key: str = "") -> Iterator[Expression]:
    """Every node of every expression in this part of a file."""
    if isinstance(value, dict):
        for name, entry in value.items():
            yield from expressions_under(entry, name)
    elif isinstance(value, list):
        for entry in value:
            yield from expressions_under(entry)
    elif isinstance(value, str) and (key == "if" or "${{" in value):
        yield from expressions_in(value, condition=key == "if")
