"""Whether an event starts a workflow: its `on:`, with the types and the filters."""

from collections.abc import Sequence
from typing import Any

from bot.config.globs import PatternError
from bot.workflows.documents import line_of, mapping, triggers_of, words
from bot.workflows.events import Event
from bot.workflows.expressions.values import all_true
from bot.workflows.planned import Obstacle, ObstacleKind
from bot.workflows.planning.filters import filter_matches
from bot.workflows.planning.sources import Sources

# The number of changed files times the number of patterns in one filter.
MAX_FILTER_MATCHES = 1_000_000

_DEFAULT_PULL_REQUEST_TYPES = ("opened", "synchronize", "reopened")

_Answer = tuple[bool | None, Obstacle | None]


def trigger_types(document: dict[str, Any], event_name: str) -> list[str]:
    return words(mapping(triggers_of(document).get(event_name)).get("types"))


class Trigger:
    def __init__(self, sources: Sources, file: str, document: dict[str, Any], event: Event) -> None:
        self._sources = sources
        self._file = file
        self._document = document
        self._event = event
        self._settings = mapping(triggers_of(document).get(event.name))

    def starts(self) -> _Answer:
        triggers = triggers_of(self._document)
        if self._event.name not in triggers:
            return False, Obstacle("event", tuple(triggers), self._file, line_of(self._document, "on"))
        answers = (self._ref(), self._type(), self._paths())
        return all_true(answer for answer, _ in answers), next((why for _, why in answers if why), None)

    def _no(self, kind: ObstacleKind, details: Sequence[str], key: str) -> _Answer:
        return False, Obstacle(kind, tuple(details), self._file, line_of(self._settings, key))

    def _type(self) -> _Answer:
        event, types = self._event, words(self._settings.get("types"))
        if not event.is_pull_request and (not types or event.action is None):
            return True, None
        types = types or list(_DEFAULT_PULL_REQUEST_TYPES)
        if (event.action or "synchronize") in types:
            return True, None
        if event.action is None and "opened" in types:
            return None, None
        return self._no("event", [f"{event.name}: {kind}" for kind in types], "types")

    def _ref(self) -> _Answer:
        event = self._event
        if event.is_pull_request or event.name == "merge_group":
            return self._filter("branch", "branches", None if event.base is None else [event.base])
        if event.name == "workflow_run":
            return self._filter("branch", "branches", None if event.head_branch is None else [event.head_branch])
        filtered = [key for key in ("branches", "tags") if {key, f"{key}-ignore"} & self._settings.keys()]
        if event.name != "push" or not filtered:
            return True, None
        if event.ref is None:
            return None, None
        key = "tags" if event.ref.startswith("refs/tags/") else "branches"
        if key not in filtered:
            return self._no("branch", self._described(filtered[0]), filtered[0])
        return self._filter("branch", key, [event.ref.split("/", 2)[-1]])

    def _paths(self) -> _Answer:
        event = self._event
        # GitHub does not apply path filters to a tag.
        if event.is_pull_request or (event.name == "push" and not (event.ref or "").startswith("refs/tags/")):
            return self._filter("paths", "paths", event.changed)
        return True, None

    def _described(self, key: str) -> list[str]:
        ignored = words(self._settings.get(f"{key}-ignore"))
        return words(self._settings.get(key)) + [one[1:] if one.startswith("!") else f"!{one}" for one in ignored]

    def _filter(self, kind: ObstacleKind, key: str, names: Sequence[str] | None) -> _Answer:
        written = key if key in self._settings else f"{key}-ignore"
        patterns = words(self._settings.get(written))
        if not patterns:
            return True, None
        if names is None:
            return (True if written == key and patterns == ["**"] else None), None
        try:
            if len(names) * len(patterns) > MAX_FILTER_MATCHES:
                raise PatternError(f"it takes more than {MAX_FILTER_MATCHES:,} comparisons")
            if any(filter_matches(patterns, name) == (written == key) for name in names):
                return True, None
        except PatternError as error:
            self._sources.report(self._file, line_of(self._settings, written), f"a filter cannot be used: {error}")
            return None, None
        return self._no(kind, self._described(key), written)
