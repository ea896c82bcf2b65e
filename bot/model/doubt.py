"""What a limit or an error left unread. docs/limits.md lists every cause."""

from dataclasses import dataclass
from enum import StrEnum


class DoubtId(StrEnum):
    """People type these after `waive`, and merges record them, so they never change."""

    UNLISTED_FILES = "unlisted-files"
    UNREAD_FILES = "unread-files"
    UNREAD_WORKFLOWS = "unread-workflows"
    INVALID_CONFIG = "invalid-config"
    FAILED_READ = "failed-read"


@dataclass(frozen=True, slots=True)
class Doubt:
    """A reason why the checklist may be incomplete. Until it is waived, it holds a required gate and a merge."""

    id: DoubtId
    # Both are whole sentences of Markdown, in which all outside text is already escaped.
    cause: str
    step: str
    waived_by: str | None = None
    # Markdown: who waived it, and why.
    waiver_note: str = ""

    @property
    def holds(self) -> bool:
        return self.waived_by is None
