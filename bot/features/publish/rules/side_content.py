"""What the CI, people and context stages add to the one comment and to the labels."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from bot.features.checklist.rules.items import Item
from bot.model.pull import Label


@dataclass(frozen=True, slots=True)
class SideContent:
    # Takes the number of bytes left for it, and gives Markdown.
    summary: Callable[[int], str] | None = None
    # One line of Markdown each, a few thousand characters in all.
    lines: tuple[str, ...] = ()
    # True when this content is worth a comment even without a checklist.
    notable: bool = False
    # Wanted by automatic rules, and withdrawn again when no longer wanted.
    labels: tuple[Label, ...] = ()
    # Item id -> the note that the comment already shows. A change in the awaited jobs is not worth an edit.
    held_notes: Mapping[str, str] = field(default_factory=dict)
    # True while CI runs and no command asked for an update. The check is then written only if its verdict changes.
    ci_under_way: bool = False

    def as_shown(self, items: Iterable[Item]) -> tuple[Item, ...]:
        return tuple(
            replace(item, status=replace(item.status, note=self.held_notes.get(item.id, item.status.note)))
            for item in items
        )
