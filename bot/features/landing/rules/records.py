"""What landing remembers, each under its request's key.

A pull request's work and a branch's work run at the same time, so only one of them writes each kind of record.
"""

from typing import ClassVar, Literal

import msgspec

from bot.features.landing.rules.flags import Options
from bot.model.pull import Account, PullRequest
from bot.model.record import Record

LandingVerb = Literal["merge", "revert", "rebase", "cherry-pick"]


class Pin(msgspec.Struct, frozen=True):
    """A pull request's head and base at the time of the landing command."""

    number: int
    head: str
    base: str
    base_sha: str
    # The failures that `-i` ignores.
    ignored: tuple[str, ...] = ()

    def holds_for(self, pull: PullRequest) -> bool:
        return (self.head, self.base) == (pull.head_sha, pull.base_ref)


class LandingRequest(Record, frozen=True, kw_only=True):
    """Written once by the command, in the pull request's scope."""

    KIND: ClassVar[str] = "landing.request"

    key: str
    verb: LandingVerb
    number: int
    asker: Account
    at: float
    # The branch that the request writes to. That branch's job carries it out.
    branch: str
    options: Options
    # The creation time of the database that stored this. After a restore it differs, and the request is cancelled.
    database: float = 0.0
    # Bottom first, ending with the pull request itself.
    pins: tuple[Pin, ...] = ()
    stack: Literal["", "ghstack", "native"] = ""

    @property
    def watch(self) -> "StackWatch":
        # A fork's branch is often called "main", and its rebase must not hold up merges into ours.
        branch = f"refs/pull/{self.number}" if self.verb == "rebase" else self.branch
        return StackWatch(branch=branch, number=self.number, at=self.at)


class Cancellation(Record, frozen=True, kw_only=True):
    KIND: ClassVar[str] = "landing.cancellation"

    by: str
    # The key of the command that asked.
    command: str
    replaced: bool = False


class StackWatch(Record, frozen=True, kw_only=True):
    """Stored under a lower stack member, so that its events wake the request that would land it."""

    KIND: ClassVar[str] = "landing.watch"

    branch: str
    number: int
    at: float


class PendingWrite(msgspec.Struct, frozen=True):
    """A write that is about to be made, or whose result is not known yet."""

    kind: Literal["direct", "async", "queue", "push", "rebase"]
    number: int
    at: float
    uuid: str = ""
    # True once GitHub has been seen to hold it in the merge queue.
    queued: bool = False
    # True once the bot has set out to take it out of the queue, so that its absence there is no failure.
    leaving: bool = False
    trailers: tuple[str, ...] = ()
    # For a push or a rebase: pull request -> its new commit.
    commits: dict[int, str] = msgspec.field(default_factory=dict)

    @property
    def merge_in_doubt(self) -> bool:
        return self.kind != "rebase" and not self.queued


class Landing(msgspec.Struct, frozen=True):
    commit: str
    at: float
    ours: bool
    trailers: tuple[str, ...] = ()
    # False when the commit's message could not hold the trailers.
    recorded: bool = True


class Progress(Record, frozen=True, kw_only=True):
    """Written by the branch's work, in the pull request's scope."""

    KIND: ClassVar[str] = "landing.progress"

    started: bool = False
    # The request's pins, updated when the landing itself moves a head.
    pins: tuple[Pin, ...] = ()
    rebased: bool = False
    moved_at: float | None = None
    # Pull request -> the workflows that ran on it before it was moved.
    workflows: dict[int, tuple[str, ...]] = msgspec.field(default_factory=dict)
    call: PendingWrite | None = None
    landed: dict[int, Landing] = msgspec.field(default_factory=dict)
    # For a revert or a cherry-pick: what was pushed to the new branch, and the pull requests that it reverts.
    pushed: str = ""
    reverts: tuple[int, ...] = ()
    # Errors in a row, and writes that had to be made again.
    errors: int = 0
    retries: int = 0
    # The final reply. It is stored before it is posted, so that a restart cannot post a different one.
    outcome: str = ""
    ended: bool = False


class Comparison(Record, frozen=True, kw_only=True):
    """Whether two versions of a pull request have the same diff. The key names the four commits."""

    KIND: ClassVar[str] = "landing.comparison"

    # None when it cannot be worked out.
    same: bool | None


class Reverted(Record, frozen=True, kw_only=True):
    """Marks a head commit as reverted, since a new pull request may offer the same commit again."""

    KIND: ClassVar[str] = "landing.reverted"

    at: float
    by_pull: int


class BranchQueueEntry(Record, frozen=True, kw_only=True):
    """A request in a branch's queue. A new stamp tells the branch's job to look at it again."""

    KIND: ClassVar[str] = "landing.entry"

    number: int
    at: float
    stamp: str


class BranchQueueVisit(Record, frozen=True, kw_only=True):
    """The branch's work has looked at the entry with this stamp."""

    KIND: ClassVar[str] = "landing.looked"

    stamp: str
    due: float
    # True while GitHub may still be merging this request. No other merge may start meanwhile.
    exclusive: bool = False
