"""The CI summary as the comment shows it, and what is kept to know when it needs another look."""

import hashlib
from typing import ClassVar

from msgspec import Struct

from bot.model.ci import FailureClass, Outcome, Run
from bot.model.record import Record

# After the commit id in the key of COMMIT work that may not be worth a look.
JOB_FAILED = "failure"
JOB_CANCELLED = "cancelled"
OUTSIDE_REPORT = "outside"


def run_state_key(run: Run) -> str:
    """Likewise: a run has reached this state, which a webhook may have told already."""
    return f"run {run.id} {run.attempt} {run.outcome}"


class SummaryLine(Struct, frozen=True):
    """A job that needs a line of its own. `job` and `detail` are outside text."""

    job: str
    url: str
    # A FailureClass, or the Outcome of a job that did not fail.
    kind: str
    detail: str = ""
    more: int = 0
    note: str = ""
    evidence_url: str | None = None
    # The lower member of the stack that has the same failure.
    from_pull: int | None = None


class BackendGroup(Struct, frozen=True):
    """The jobs of one backend, or of none when the name is empty."""

    name: str
    # By FailureClass or Outcome.
    counts: dict[str, int]
    entries: tuple[SummaryLine, ...] = ()


class Summary(Record, frozen=True, kw_only=True):
    KIND: ClassVar[str] = "ci.summary"

    sha: str
    merge_base: str | None = None
    groups: tuple[BackendGroup, ...] = ()
    complete: bool = True
    # There are workflow runs, and none is pending.
    runs_ended: bool = False
    # Stands for the rest of the comment when this was shown.
    beside: str = ""
    # Item id -> its note, for the items whose note lists jobs.
    notes: dict[str, str] = {}  # noqa: RUF012

    def count(self, *kinds: str) -> int:
        return sum(group.counts.get(kind, 0) for group in self.groups for kind in kinds)

    @property
    def failures(self) -> int:
        return self.count(*FailureClass)

    @property
    def is_verdict(self) -> bool:
        """Nothing more will happen unless somebody acts."""
        return self.complete and bool(self.groups) and not self.count(Outcome.PENDING)


class MergeBase(Record, frozen=True, kw_only=True):
    KIND: ClassVar[str] = "ci.merge_base"

    head: str
    trunk: str
    sha: str | None


class JobRef(Struct, frozen=True):
    """Enough to find a job's findings in the store."""

    identity: str
    run_id: int
    job_id: int


class StackMemberState(Record, frozen=True, kw_only=True):
    """What the other members of its stack show of a pull request."""

    KIND: ClassVar[str] = "ci.standing"

    sha: str
    state: str
    new_failures: tuple[JobRef, ...] = ()


class LastSeenCi(Record, frozen=True, kw_only=True):
    """What the latest reconcile saw of CI, which may be more than the comment shows."""

    KIND: ClassVar[str] = "ci.look"

    sha: str
    author_id: int
    saw_failure: bool
    # The pending jobs outside Actions, each by its OutsideJobEnded key.
    waiting: tuple[str, ...] = ()
    # The `run_news` of each run.
    runs: tuple[str, ...] = ()


class OutsideJobEnded(Record, frozen=True, kw_only=True):
    """From a webhook, in the commit's scope."""

    KIND: ClassVar[str] = "ci.ended"

    @staticmethod
    def key(job_name: str) -> str:
        return hashlib.sha256(job_name.lower().encode(errors="replace")).hexdigest()[:16]


class OutsideCiReads(Record, frozen=True, kw_only=True):
    """How many looks outside CI has caused before its end, and when the last was. In the commit's scope."""

    KIND: ClassVar[str] = "ci.outside_looks"

    count: int = 0
    at: float = 0.0


class Mute(Record, frozen=True, kw_only=True):
    """In a pull request's scope; or in the repository's, keyed by an author's id. The later of the two holds."""

    KIND: ClassVar[str] = "ci.mute"

    muted: bool
    at: float
