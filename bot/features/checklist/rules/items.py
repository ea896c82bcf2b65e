"""The checklist: what would prove each backend still works, and how far that has come."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, Literal, Self

from bot.model.ci import Job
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


class ProofBasis(Enum):
    CI = auto()  # the jobs that ran on the head
    DISPATCH = auto()  # a workflow run that was started for the item
    PERSON = auto()  # somebody's word
    PAPERWORK = auto()  # the pull request's own text or labels, which say nothing about a backend


class ProofKind(StrEnum):
    """Each kind has a module in `checklist/proofs/`. Other features ask only for its basis and its verb."""

    basis: ProofBasis
    # The command that asks for this proof. Without one, the proof is read afresh each time and nobody has to ask.
    verb: Literal["verify", "check"] | None

    def __new__(cls, name: str, basis: ProofBasis, verb: Literal["verify", "check"] | None) -> Self:
        kind = str.__new__(cls, name)
        kind._value_, kind.basis, kind.verb = name, basis, verb
        return kind

    JOBS = "jobs", ProofBasis.CI, None
    TOOLKIT = "toolkit", ProofBasis.CI, None
    CHECKS = "checks", ProofBasis.CI, None
    CIFLOW = "ciflow", ProofBasis.CI, "verify"
    WORKFLOW = "workflow", ProofBasis.DISPATCH, "verify"
    APPROVAL = "approval", ProofBasis.PERSON, None
    MANUAL = "manual", ProofBasis.PERSON, "check"
    DESCRIPTION = "description", ProofBasis.PAPERWORK, None
    LABEL = "label", ProofBasis.PAPERWORK, None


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
    # The green jobs that it rests on, and the workflows, actions and scripts that say what those jobs do.
    jobs: tuple[Job, ...] = ()
    files: frozenset[str] = frozenset()
    # True when a job failed, even if trunk or a flake explains that.
    has_failure: bool = False
    # True when the jobs that would prove it did not run, so that `verify` may have a way to start them.
    not_run: bool = False
    # The ids of pending runs. Unless a job fails or is cancelled, the item keeps running until all of them have ended.
    awaited_runs: tuple[int, ...] = ()
    # Plain text: who tested it by hand, and on what. Empty for any other proof.
    by_hand: str = ""

    @property
    def is_held_by_failure(self) -> bool:
        """No other proof may outweigh it."""
        return self.state is ItemState.FAILED or (self.has_failure and self.state is not ItemState.PASSED)


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    # One line of Markdown in which all outside text is already escaped.
    text: str
    kind: ProofKind
    required: bool
    backends: tuple[str, ...] = ()
    archs: tuple[str, ...] = ()
    # Those of `archs` that a reviewer asked for by name. Proof must be shown to cover them.
    required_archs: tuple[str, ...] = ()
    # The workflows that probably build what a `release` item asks for.
    likely_workflows: tuple[str, ...] = ()
    # The changed files that raised it; empty when the whole change did.
    paths: tuple[str, ...] = ()
    guards: tuple[VersionGuard, ...] = ()
    config: "ItemConfig | None" = None
    status: Status = field(default_factory=Status)

    @property
    def entry(self) -> "ItemConfig":
        """The item's config, for the kinds of proof that only a config can ask for."""
        assert self.config is not None
        return self.config

    @property
    def tested_backend(self) -> str | None:
        """The backend, when this is its built-in `<backend>-tests` item, however the config has it proved."""
        return next((backend for backend in self.backends if self.id == f"{backend}-tests"), None)

    @property
    def is_ticked_by_hand(self) -> bool:
        return self.kind.verb == "check"

    @property
    def done(self) -> bool:
        return self.status.state in (ItemState.PASSED, ItemState.WAIVED)
