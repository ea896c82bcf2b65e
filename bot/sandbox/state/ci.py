"""Checks, statuses and workflow runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bot.sandbox.state.accounts import JSON, Account, App

if TYPE_CHECKING:
    from bot.sandbox.state.repo import Repo


@dataclass(eq=False)
class Suite:
    id: int
    repo: Repo = field(repr=False)
    app: App
    head_sha: str
    head_branch: str | None
    created_at: int
    checks: list[Check] = field(default_factory=list, repr=False)
    run: Run | None = field(default=None, repr=False)
    # "Re-run" puts the suite back to queued, until its App creates a check run.
    rerequested: bool = False

    @property
    def latest(self) -> list[Check]:
        others = {check.name: check for check in self.checks if not check.is_job}
        return [*(self.run.jobs if self.run else ()), *others.values()]


@dataclass(frozen=True)
class Log:
    """A log of about `size` bytes that is made as it is read: `head`, `filler` over and over, then `tail`."""

    head: str | bytes = ""
    filler: str | bytes = "[ 42%] Building CXX object src/CMakeFiles/widgets.dir/widget.cpp.o\n"
    size: int = 0
    tail: str | bytes = ""

    def chunks(self) -> Iterator[bytes]:
        head, filler, tail = (p.encode() if isinstance(p, str) else p for p in (self.head, self.filler, self.tail))
        yield head
        repeats, batch = self.size // len(filler), max(1, 65536 // len(filler))
        for done in range(0, repeats, batch):
            yield filler * min(batch, repeats - done)
        yield tail


@dataclass(eq=False)
class Check:
    """A check run. A workflow run's job is one too, under the same id."""

    id: int
    suite: Suite = field(repr=False)
    name: str
    started_at: int
    status: str = "queued"
    conclusion: str | None = None
    completed_at: int | None = None
    external_id: str = ""
    details_url: str | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations: list[JSON] = field(default_factory=list)
    actions: list[JSON] = field(default_factory=list)
    is_job: bool = False
    attempt: int = 1
    runner: str | None = None
    # The job's `runs-on`.
    labels: list[str] = field(default_factory=list)
    # The conclusion of each step, by name.
    steps: dict[str, str] = field(default_factory=dict)
    log: Log | None = field(default=None, repr=False)

    @property
    def buttons(self) -> list[str]:
        return [action["label"] for action in self.actions]


@dataclass(eq=False)
class Status:
    id: int
    context: str
    state: str
    description: str | None
    target_url: str | None
    creator: Account
    created_at: int


@dataclass(eq=False)
class Workflow:
    id: int
    filename: str
    name: str
    created_at: int
    state: str = "active"
    run_count: int = 0

    @property
    def path(self) -> str:
        return f".github/workflows/{self.filename}"


@dataclass(eq=False)
class Attempt:
    number: int
    actor: Account
    started_at: int
    updated_at: int
    status: str = "queued"
    conclusion: str | None = None
    jobs: list[Check] = field(default_factory=list)


@dataclass(eq=False)
class Run:
    id: int
    suite: Suite
    workflow: Workflow
    number: int
    event: str
    title: str
    head_repo: Repo = field(repr=False)
    head_branch: str | None
    inputs: JSON
    attempts: list[Attempt]
    # Whether the title is the workflow's rendered `run-name`.
    has_run_name: bool = False

    @property
    def name(self) -> str:
        return self.title if self.has_run_name else self.workflow.name

    @property
    def repo(self) -> Repo:
        return self.suite.repo

    @property
    def newest(self) -> Attempt:
        return self.attempts[-1]

    @property
    def jobs(self) -> list[Check]:
        return self.newest.jobs

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/actions/runs/{self.id}"
