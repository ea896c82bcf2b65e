"""The checklist: what would prove each backend still works, and how far that has come."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from bot.model.detection import VersionGuard

if TYPE_CHECKING:
    from bot.config.checklist import ItemConfig


class ItemState(StrEnum):
    OPEN = "open"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    STALE = "stale"
    WAIVED = "waived"


class ProofKind(StrEnum):
    JOBS = "jobs"  # CI jobs matched to the backend by name
    TOOLKIT = "toolkit"  # a CI job on each side of a version guard
    CHECKS = "checks"
    WORKFLOW = "workflow"
    CIFLOW = "ciflow"
    APPROVAL = "approval"
    DESCRIPTION = "description"
    LABEL = "label"
    MANUAL = "manual"


@dataclass(frozen=True, slots=True)
class Status:
    state: ItemState = ItemState.OPEN
    # One line of Markdown in which all outside text is already escaped.
    note: str = ""
    who: str | None = None
    commit: str | None = None
    url: str | None = None
    # True when the proof built the code but ran no test.
    built_only: bool = False
    # Markdown that is folded away below the list.
    advice: str = ""
    # True when `verify` would start something.
    startable: bool = False
    # The workflow files whose runs this rests on.
    workflows: tuple[str, ...] = ()
    # What a writer has to confirm before it counts.
    unconfirmed: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    # One line of Markdown in which all outside text is already escaped.
    text: str
    kind: ProofKind
    required: bool
    backends: tuple[str, ...] = ()
    archs: tuple[str, ...] = ()
    # The changed files that raised it; empty when the whole change did.
    paths: tuple[str, ...] = ()
    guards: tuple[VersionGuard, ...] = ()
    config: "ItemConfig | None" = None
    status: Status = field(default_factory=Status)

    @property
    def done(self) -> bool:
        return self.status.state in (ItemState.PASSED, ItemState.WAIVED)
