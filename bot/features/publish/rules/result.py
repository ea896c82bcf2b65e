"""One pull request's result, as the comment and the check both show it."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.features.checklist.rules.items import Item
from bot.model.detection import Backend, Detection


@dataclass(frozen=True, slots=True)
class Result:
    head_sha: str
    repository_url: str
    detection: Detection
    backends: Mapping[str, Backend]
    items: tuple[Item, ...]
    # Markdown: the evaluation's doubts that nobody has waived. Any one of them holds a required gate.
    doubts: tuple[str, ...] = ()
    # Markdown: anything else that a reader should know.
    notices: tuple[str, ...] = ()
    # Markdown: errors in the config as the pull request edits it.
    proposed_config_errors: tuple[str, ...] = ()
