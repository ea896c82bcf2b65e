"""What `explain` and `replay` show for one change."""

from dataclasses import dataclass

from bot.features.checklist.rules.items import Item
from bot.model.detection import Detection


@dataclass(frozen=True, slots=True)
class Report:
    # None for a diff file.
    commit: str | None
    title: str
    committed_at: int | None
    files: int
    # False when some files or their contents could not be read.
    complete: bool
    detection: Detection
    labels: tuple[str, ...]
    items: tuple[Item, ...]
    # The backends that the changed paths name by themselves.
    by_path: frozenset[str]
    # Every changed path, with both names of a rename.
    paths: tuple[str, ...] = ()

    @property
    def affected(self) -> tuple[str, ...]:
        return (*self.detection.direct, *self.detection.mentioned)

    @property
    def missed_by_paths(self) -> tuple[str, ...]:
        return tuple(backend for backend in self.affected if backend not in self.by_path)
